//! Comparisons of floats in IEEE 754's total order, by integers that order as they do.

use flintlite_kernels::Number;
use flintlite_kernels::elementwise::{Broadcast, Row};

use super::broadcast_shape;
use crate::ir::{Binary, Function};
use crate::ops::prelude::*;
use crate::ops::reduction::ordered_number;

pub(super) struct TotalOrder {
    number: Number,
    row: Row,
    broadcast: Broadcast,
}

/// The kernel that compares two rows of keys.
pub(crate) fn compare_keys(comparison: Binary) -> Option<Row> {
    let keys = TensorInfo::new(DataType::I64, &[]);
    Function::binary(comparison).row(&[&keys; 2], &TensorInfo::new(DataType::Bool, &[])).ok()?
}

impl Kernel for TotalOrder {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let left = node.input(0)?;
        let right = node.input_of(1, left.dtype)?;
        let row = match node.node.function() {
            Some(Function::TotalOrder(comparison)) => compare_keys(comparison),
            _ => None,
        };
        let (number, row) = ordered_number(left.dtype).zip(row).ok_or_else(|| node.unsupported_types())?;
        let shapes = [left.shape(), right.shape()];
        let shape = broadcast_shape(&shapes)?;
        node.set_output(0, DataType::Bool, &shape)?;
        node.reserve::<i64>(left.elements());
        node.reserve::<i64>(right.elements());
        Ok(Self { number, row, broadcast: Broadcast::new(&shape, &shapes) })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let mut operands = [None; 2];
        for (index, operand) in operands.iter_mut().enumerate() {
            let keys = bytemuck::cast_slice_mut(io.scratch::<i64>(io.input_info(index)?.elements())?);
            self.number.total_keys(io.input_bytes(index)?, keys);
            *operand = Some(&*keys);
        }
        self.broadcast.run(io.cpu(), &self.row, &operands, io.output_bytes(0)?);
        Ok(())
    }
}
