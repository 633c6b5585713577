//! EQUAL and NOT_EQUAL on strings.

use flintlite_kernels::elementwise::{Binary, Broadcast};

use super::broadcast_shape;
use crate::ops::prelude::*;

pub(super) struct CompareStrings {
    broadcast: Broadcast,
    /// The result for equal strings.
    equal: bool,
}

impl Kernel for CompareStrings {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let shapes =
            [node.input_of(0, DataType::String)?.shape(), node.input_of(1, DataType::String)?.shape()];
        let shape = broadcast_shape(&shapes)?;
        node.set_output(0, DataType::Bool, &shape)?;
        Ok(Self {
            broadcast: Broadcast::new(&shape, &shapes),
            equal: node.node.function() == Some(Binary::Equal.into()),
        })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let left = io.strings(0)?;
        let right = io.strings(1)?;
        for (index, result) in io.output_bytes(0)?.iter_mut().enumerate() {
            let [a, b, ..] = self.broadcast.sources(index);
            *result = u8::from((left.get(a) == right.get(b)) == self.equal);
        }
        Ok(())
    }
}
