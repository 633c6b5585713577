//! STABLEHLO_GATHER: stacks slices of an operand. A start that does not fit moves to the nearest that does.

use flintlite_kernels::copy::{Strided, View};

use super::axes::{others, per_axis, width};
use super::slices::Slices;
use super::tiles::offset;
use crate::ops::prelude::*;

pub(super) struct Gather {
    slices: Slices,
    in_operand: View,
    corners: View,
    /// Copies the first slice from the operand's origin.
    plan: Strided,
    width: usize,
}

impl Kernel for Gather {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let options::StablehloGather {
            offset_dims,
            collapsed_slice_dims,
            start_index_map,
            index_vector_dim,
            slice_sizes,
            ..
        } = node.options()?;
        let TensorInfo { dtype, shape, .. } = node.input(0)?;
        let slices =
            Slices::new(node, 1, &offset_dims, &collapsed_slice_dims, &start_index_map, index_vector_dim)?;
        let sizes = per_axis("slice sizes", &slice_sizes, shape.rank(), 0)?;
        node.set_output(0, *dtype, &slices.stack_shape(&sizes))?;
        let collapses = others(&slices.kept, shape.rank()).iter().all(|&axis| sizes[axis] == 1);
        ensure!(
            collapses || slices.count() == 0,
            "slices of shape {sizes} cannot lose dimensions {collapsed_slice_dims:?}"
        );
        let [in_operand, in_stack, corners] = slices.views(shape, &sizes)?;
        let width = width(node, *dtype)?;
        Ok(Self { plan: Strided::new(&in_operand, &in_stack, width), slices, in_operand, corners, width })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let operand = io.input_bytes(0)?;
        let indices = io.ints(1)?;
        let output = io.output_bytes(0)?;
        let shape = &io.input_info(0)?.shape;
        let along = |(axis, index): (usize, i64)| {
            let (size, stride) = self.in_operand.axes[axis];
            index.clamp(0, (shape[axis] - size) as i64) as usize * stride as usize
        };
        for slice in 0..self.slices.count() {
            let from: usize = self.slices.start(indices, slice).map(along).sum();
            let to = offset(&self.corners.axes, slice);
            self.plan.run(io.cpu(), &operand[from * self.width..], &mut output[to * self.width..]);
        }
        Ok(())
    }
}
