//! ADD_N: the sum of any number of tensors of one shape.

use flintlite_kernels::elementwise::{Binary, Broadcast, Row};

use crate::ir::Function;
use crate::ops::prelude::*;

pub(super) struct AddN {
    add: Row,
    broadcast: Broadcast,
    count: usize,
}

impl Kernel for AddN {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let first = node.input(0)?;
        for index in 1..node.input_count() {
            let shape = &node.input_of(index, first.dtype)?.shape;
            ensure!(*shape == first.shape, "input {index} has shape {shape}, not {}", first.shape);
        }
        node.set_output(0, first.dtype, &first.shape)?;
        node.may_overwrite(0);
        let plain = TensorInfo::new(first.dtype, &[]);
        let add = Function::from(Binary::Add).row(&[&plain; 2], &plain)?;
        // Sums of quantized values would need a rounding after each term.
        let add = add.filter(|_| first.dtype.bits() > 16 || first.quantization().is_none());
        Ok(Self {
            add: add.ok_or_else(|| node.unsupported_types())?,
            broadcast: Broadcast::new(&first.shape, &[first.shape(); 2]),
            count: node.input_count(),
        })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        if self.count == 1 {
            return io.output_from_input(0).map(drop);
        }
        let mut partial = if io.overwrites(0) { None } else { Some(io.input_bytes(0)?) };
        let sum = io.output_bytes(0)?;
        for index in 1..self.count {
            self.broadcast.run(io.cpu(), &self.add, &[partial.take(), Some(io.input_bytes(index)?)], sum);
        }
        Ok(())
    }
}
