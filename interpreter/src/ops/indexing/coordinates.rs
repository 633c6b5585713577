//! GATHER_ND and SCATTER_ND, whose indices are coordinates in a tensor's leading axes.

use flintlite_kernels::reduce::{Fold, Reducer};

use super::picks::{Picks, inside};
use crate::ops::prelude::*;
use crate::ops::reduction::reducer_for;

struct Coordinates {
    /// The axes that each coordinate indexes.
    axes: Shape,
    count: usize,
    /// The shape of all the slices that they name.
    slices: Shape,
    /// Elements in a slice.
    slice: usize,
}

impl Coordinates {
    fn new(indices: &TensorInfo, tensor: &Shape) -> Result<Self> {
        check_integers(indices)?;
        let indices = &indices.shape;
        let Some((&depth, outer)) = indices.split_last().filter(|last| *last.0 <= tensor.rank()) else {
            bail!("indices of shape {indices} are no coordinates in shape {tensor}");
        };
        Ok(Self {
            axes: tensor[..depth].into(),
            count: indices.span(..outer.len()),
            slices: outer.iter().chain(&tensor[depth..]).copied().collect(),
            slice: tensor.span(depth..),
        })
    }

    /// Which of the tensor's slices coordinate `number` names.
    fn position(&self, indices: Ints, number: usize) -> Result<usize> {
        let first = number * self.axes.rank();
        self.axes.iter().enumerate().try_fold(0, |position: usize, (axis, &len)| {
            Ok(position.wrapping_mul(len).wrapping_add(inside(indices.get(first + axis), axis, len)?))
        })
    }
}

pub(super) struct GatherNd {
    coordinates: Coordinates,
    picks: Picks,
}

impl Kernel for GatherNd {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let coordinates = Coordinates::new(node.input(1)?, &node.input(0)?.shape)?;
        let Coordinates { count, ref slices, slice, .. } = coordinates;
        Ok(Self { picks: Picks::once(0, count, slice).finish(node, count, slices)?, coordinates })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let indices = io.ints(1)?;
        let positions = io.scratch(self.coordinates.count)?;
        for (number, position) in positions.iter_mut().enumerate() {
            *position = self.coordinates.position(indices, number)?;
        }
        self.picks.run(io, positions)
    }
}

/// Adds slices into a tensor of zeros.
pub(super) struct ScatterNd {
    coordinates: Coordinates,
    sum: Reducer,
}

impl Kernel for ScatterNd {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let updates = node.input(1)?;
        let sum = reducer_for(Fold::Sum, updates.dtype)?.ok_or_else(|| node.unsupported_types())?;
        let shape = shape_in(node, 2)?;
        let coordinates = Coordinates::new(node.input(0)?, &shape)?;
        let given = &updates.shape;
        let wanted = &coordinates.slices;
        ensure!(given == wanted, "the updates have shape {given}, but must have {wanted}");
        node.set_output(0, updates.dtype, &shape)?;
        Ok(Self { coordinates, sum })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let indices = io.ints(0)?;
        let updates = io.input_bytes(1)?;
        let output = io.output_bytes(0)?;
        let width = io.input_info(1)?.dtype.bytes_for(self.coordinates.slice);
        output.fill(0);
        for (number, update) in updates.chunks_exact(width).enumerate() {
            let position = self.coordinates.position(indices, number)?;
            self.sum.merge(io.cpu().isa, update, &mut output[position * width..][..width]);
        }
        Ok(())
    }
}
