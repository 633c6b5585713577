//! ARG_MAX and ARG_MIN: where along an axis the first extreme is.

use flintlite_kernels::Number;
use flintlite_kernels::reduce::{Extent, Extreme, arg_extreme};

use super::ordered_number;
use crate::ops::prelude::*;

pub(super) struct ArgExtreme {
    extreme: Extreme,
    number: Number,
    extent: Extent,
}

impl Kernel for ArgExtreme {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let input = node.input(0)?;
        let (Some(number), DataType::I32 | DataType::I64) =
            (ordered_number(input.dtype), node.output(0)?.dtype)
        else {
            return Err(node.unsupported_types());
        };
        let axis = input.shape.axis(node.ints(1)?.scalar()?)?;
        let mut shape = input.shape.clone();
        let len = shape.remove(axis);
        ensure!(len > 0, "axis {axis} of shape {} is empty, so it has no extreme", input.shape);
        node.set_output_shape(0, &shape)?;
        let extreme = if node.code() == Some(Builtin::ArgMax) { Extreme::Greatest } else { Extreme::Least };
        Ok(Self { extreme, number, extent: Extent::around(&input.shape, axis) })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        arg_extreme(io.cpu(), self.extreme, self.number, self.extent, io.input_bytes(0)?, io.output_as(0)?);
        Ok(())
    }
}
