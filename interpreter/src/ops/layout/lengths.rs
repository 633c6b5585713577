//! SHAPE, RANK and BROADCAST_ARGS: integers that prepare works out.

use crate::ops::elementwise::broadcast_shape;
use crate::ops::prelude::*;
use crate::ops::reduction::store_integer;

pub(super) struct Lengths(Shape);

impl Kernel for Lengths {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        if !matches!(node.output(0)?.dtype, DataType::I32 | DataType::I64) {
            return Err(node.unsupported_types());
        }
        let input = &node.input(0)?.shape;
        if node.code() == Some(Builtin::Rank) {
            node.reads_only_shapes();
            node.set_output_shape(0, &[])?;
            return Ok(Self([input.rank()][..].into()));
        }
        let lengths = if node.code() == Some(Builtin::BroadcastArgs) {
            broadcast_shape(&[&shape_in(node, 0)?, &shape_in(node, 1)?])?
        } else {
            node.reads_only_shapes();
            input.clone()
        };
        node.set_output_shape(0, &[lengths.rank()])?;
        Ok(Self(lengths))
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let width = io.output_info(0)?.dtype.bytes_for(1);
        for (to, &len) in io.output_bytes(0)?.chunks_exact_mut(width).zip(self.0.iter()) {
            store_integer(len as i64, to);
        }
        Ok(())
    }
}
