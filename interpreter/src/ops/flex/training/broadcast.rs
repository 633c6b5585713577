//! BroadcastGradientArgs: the axes along which each of two shapes is stretched.

use crate::ops::elementwise::broadcast_shape;
use crate::ops::prelude::*;
use crate::ops::reduction::store_integer;

pub(super) struct StretchedAxes([Vec<usize>; 2]);

impl Kernel for StretchedAxes {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let dtype = node.input(0)?.dtype;
        if !matches!(dtype, DataType::I32 | DataType::I64) {
            return Err(node.unsupported_types());
        }
        let shapes = [shape_in(node, 0)?, shape_in(node, 1)?];
        let rank = broadcast_shape(&[&shapes[0], &shapes[1]])?.rank();
        // As in TensorFlow, an axis of length 1 on both sides counts, unless the shapes are the same.
        let differ = shapes[0] != shapes[1];
        let axes = shapes.map(|shape| {
            let added = rank - shape.rank();
            (0..rank).filter(|&axis| differ && (axis < added || shape[axis - added] == 1)).collect::<Vec<_>>()
        });
        for (index, axes) in axes.iter().enumerate() {
            node.set_output(index, dtype, &[axes.len()])?;
        }
        Ok(Self(axes))
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        for (index, axes) in self.0.iter().enumerate() {
            let width = io.output_info(index)?.dtype.bytes_for(1);
            for (slot, &axis) in io.output_bytes(index)?.chunks_exact_mut(width).zip(axes) {
                store_integer(axis as i64, slot);
            }
        }
        Ok(())
    }
}
