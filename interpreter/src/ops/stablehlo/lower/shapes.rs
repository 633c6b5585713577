//! The StableHLO ops that only move elements.

use super::Sequence;
use crate::graph::TensorId;
use crate::ops::layout::View;
use crate::ops::prelude::*;
use crate::ops::stablehlo::axes::{axes, per_axis};

pub(super) fn reshape(sequence: &mut Sequence) -> Result<TensorId> {
    let shape = sequence.list(&sequence.output.shape.clone())?;
    sequence.finish(Builtin::Reshape, &[0, shape], ())
}

pub(super) fn transpose(sequence: &mut Sequence) -> Result<TensorId> {
    let options::StablehloTranspose { permutation } = sequence.options()?;
    let order = sequence.list(&axes("permutation", &permutation, sequence.shape(0).rank())?)?;
    sequence.finish(Builtin::Transpose, &[0, order], ())
}

pub(super) fn concatenate(sequence: &mut Sequence) -> Result<TensorId> {
    let options::StablehloConcatenate { dimension } = sequence.options()?;
    let axis = axes("concatenation", &[dimension], sequence.shape(0).rank())?[0] as i32;
    let inputs: Vec<_> = (0..sequence.tensors.len()).collect();
    sequence.finish(Builtin::Concatenation, &inputs, options::Concatenation { axis, ..Default::default() })
}

pub(super) fn slice(sequence: &mut Sequence) -> Result<TensorId> {
    let (options, shape) = (sequence.options::<options::StablehloSlice>()?, sequence.shape(0));
    let starts = per_axis("starts", &options.start_indices, shape.rank(), 0)?;
    let limits = per_axis("limits", &options.limit_indices, shape.rank(), 0)?;
    let strides = per_axis("strides", &options.strides, shape.rank(), 1)?;
    let mut view = View::dense(&shape);
    for (axis, &len) in shape.iter().enumerate() {
        let (start, limit, stride) = (starts[axis], limits[axis], strides[axis]);
        ensure!(
            start <= limit && limit <= len,
            "{start} to {limit} is no slice of axis {axis} of length {len}"
        );
        view = view.sliced(axis, start, (limit - start).div_ceil(stride), stride as isize);
    }
    let shape: Shape = view.lengths().collect();
    sequence.view(0, view, &shape)
}

pub(super) fn broadcast_in_dim(sequence: &mut Sequence) -> Result<TensorId> {
    let options::StablehloBroadcastInDim { broadcast_dimensions } = sequence.options()?;
    let places = axes("broadcast", &broadcast_dimensions, sequence.output.shape.rank())?;
    spread(sequence, 0, &places)
}

/// Repeats a tensor over the result's shape. `places` has the result's axis for each of its own.
fn spread(sequence: &mut Sequence, id: TensorId, places: &Shape) -> Result<TensorId> {
    let (from, to) = (sequence.shape(id), sequence.output.shape.clone());
    let fits = places.len() == from.rank()
        && from.iter().zip(places.iter()).all(|(&len, &at)| len == 1 || len == to[at]);
    ensure!(fits, "shape {from} cannot become dimensions {places} of shape {to}");
    let mut view = View::repeated(&View::dense(&to));
    for (&axis, &at) in View::dense(&from).axes.iter().zip(places.iter()).filter(|(axis, _)| axis.0 != 1) {
        view.axes[at] = axis;
    }
    sequence.view(id, view, &to)
}

pub(super) fn iota(sequence: &mut Sequence) -> Result<TensorId> {
    let (options::StablehloIota { iota_dimension }, output) = (sequence.options()?, sequence.output.clone());
    let place = axes("iota", &[iota_dimension], output.shape.rank())?;
    let [start, limit, step] = [0, output.shape[place[0]] as i32, 1].map(|n| sequence.constant(&[], &[n]));
    let counts = sequence.then(Builtin::Range, &[start?, limit?, step?], ())?;
    let counts = sequence.converted(counts, &output)?;
    spread(sequence, counts, &place)
}

/// The scalar inputs from `first` on, one for each axis of the operand, as a vector.
fn starts(sequence: &mut Sequence, first: usize) -> Result<TensorId> {
    let (ids, shape): (Vec<_>, _) = ((first..sequence.node.inputs.len()).collect(), sequence.shape(0));
    let fit = ids.len() == shape.rank() && ids.iter().all(|&id| sequence.shape(id).is_empty());
    ensure!(fit, "shape {shape} needs {} scalars to start from", shape.rank());
    if ids.is_empty() { sequence.list(&[]) } else { sequence.then(Builtin::Pack, &ids, ()) }
}

pub(super) fn dynamic_slice(sequence: &mut Sequence) -> Result<TensorId> {
    let options::StablehloDynamicSlice { slice_sizes } = sequence.options()?;
    let starts = starts(sequence, 1)?;
    let all: Vec<_> = (0..sequence.shape(0).rank() as i64).collect();
    let options = options::StablehloGather {
        offset_dims: all.clone(),
        start_index_map: all,
        slice_sizes,
        ..Default::default()
    };
    sequence.finish(Builtin::StablehloGather, &[0, starts], options)
}

pub(super) fn dynamic_update_slice(sequence: &mut Sequence) -> Result<TensorId> {
    let starts = starts(sequence, 2)?;
    sequence.finish(Builtin::DynamicUpdateSlice, &[0, 1, starts], ())
}
