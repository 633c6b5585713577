//! SET_ROW: a tensor with one of its rows replaced, as loops gather their results.

use crate::ops::prelude::*;

#[derive(Clone, Copy)]
pub(super) struct SetRow {
    rows: usize,
    row_bytes: usize,
    same_size: bool,
}

impl Kernel for SetRow {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let list = node.input(0)?;
        let new = &node.input(2)?.shape;
        let (rows, added) = match (&list.shape[..], &new[..]) {
            ([rows @ (1..), row @ ..], [added, rest @ ..]) if row == rest => (*rows, *added),
            _ => bail!("shape {new} cannot replace a row of {}", list.shape),
        };
        ensure!(node.input(1)?.elements() == 1, "the row's number must be one value");
        let mut shape = list.shape.clone();
        shape[0] = rows - 1 + added;
        node.set_output(0, list.dtype, &shape)?;
        if added == 1 {
            node.may_overwrite(0);
        }
        Ok(Self { rows, row_bytes: list.dtype.bytes_for(shape.span(1..)), same_size: added == 1 })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let row = io.input::<i32>(1)?[0];
        let new = io.input_bytes(2)?;
        let Self { rows, row_bytes, same_size } = *self;
        ensure!((row as usize) < rows, "row {row} is outside {rows} rows");
        let start = row as usize * row_bytes;
        let output = if same_size { io.output_from_input(0)? } else { io.output_bytes(0)? };
        if !same_size {
            let list = io.input_bytes(0)?;
            output[..start].copy_from_slice(&list[..start]);
            output[start + new.len()..].copy_from_slice(&list[start + row_bytes..]);
        }
        output[start..][..new.len()].copy_from_slice(new);
        Ok(())
    }
}
