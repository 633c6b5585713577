//! HASHTABLE_LOOKUP: picks rows by sorted keys. A miss gives zeros, or the empty string.

use crate::ops::prelude::*;

pub(super) struct Lookup {
    row_bytes: usize,
}

impl Kernel for Lookup {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let [count] = node.input_of(0, DataType::I32)?.shape.dims("the list to look up")?;
        let [rows] = node.input_of(1, DataType::I32)?.shape.dims("the list of keys")?;
        let TensorInfo { dtype, shape, .. } = node.input(2)?;
        ensure!(shape.first() == Some(&rows), "{rows} keys have values of shape {shape}");
        if dtype.bits() < 8 && (*dtype, shape.rank()) != (DataType::String, 1) {
            return Err(node.unsupported_types());
        }
        let mut picked = shape.clone();
        picked[0] = count;
        node.set_output(0, *dtype, &picked)?;
        node.set_output(1, DataType::U8, &[count])?;
        Ok(Self { row_bytes: dtype.bytes_for(shape.span(1..)) })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let keys = io.input::<i32>(1)?;
        let rows = io.input::<i32>(0)?.iter().zip(io.output::<u8>(1)?).map(|(key, hit)| {
            let row = keys.binary_search(key).ok();
            *hit = row.is_some().into();
            row
        });
        if io.input_info(2)?.dtype == DataType::String {
            let values = io.strings(2)?;
            let picked: Vec<_> = rows.map(|row| row.map_or(&[][..], |row| values.get(row))).collect();
            return io.set_strings(0, &picked);
        }
        let values = io.input_bytes(2)?;
        let output = io.output_bytes(0)?;
        let width = self.row_bytes;
        for (index, row) in rows.enumerate() {
            let to = &mut output[index * width..][..width];
            match row {
                Some(row) => to.copy_from_slice(&values[row * width..][..width]),
                None => to.fill(0),
            }
        }
        Ok(())
    }
}
