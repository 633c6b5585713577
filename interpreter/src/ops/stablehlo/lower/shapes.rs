//! The StableHLO ops that only move elements.

use crate::ir::TensorId;
use crate::op::Builder;
use crate::ops::layout::View;
use crate::ops::prelude::*;
use crate::ops::stablehlo::axes::{axes, per_axis};

pub(crate) fn reshape(builder: &mut Builder) -> Result<TensorId> {
    let shape = builder.list(&builder.output.shape.clone())?;
    builder.finish(Builtin::Reshape, &[0, shape], ())
}

pub(crate) fn transpose(builder: &mut Builder) -> Result<TensorId> {
    let options::StablehloTranspose { permutation } = builder.options()?;
    let order = builder.list(&axes("permutation", &permutation, builder.shape(0).rank())?)?;
    builder.finish(Builtin::Transpose, &[0, order], ())
}

pub(crate) fn concatenate(builder: &mut Builder) -> Result<TensorId> {
    let options::StablehloConcatenate { dimension } = builder.options()?;
    let axis = axes("concatenation", &[dimension], builder.shape(0).rank())?[0] as i32;
    let inputs: Vec<_> = (0..builder.tensors.len()).collect();
    builder.finish(Builtin::Concatenation, &inputs, options::Concatenation { axis, ..Default::default() })
}

pub(crate) fn slice(builder: &mut Builder) -> Result<TensorId> {
    let options = builder.options::<options::StablehloSlice>()?;
    let shape = builder.shape(0);
    let starts = per_axis("starts", &options.start_indices, shape.rank(), 0)?;
    let limits = per_axis("limits", &options.limit_indices, shape.rank(), 0)?;
    let strides = per_axis("strides", &options.strides, shape.rank(), 1)?;
    let mut view = View::dense(&shape);
    for (axis, &len) in shape.iter().enumerate() {
        let start = starts[axis];
        let limit = limits[axis];
        let stride = strides[axis];
        ensure!(
            start <= limit && limit <= len,
            "{start} to {limit} is no slice of axis {axis} of length {len}"
        );
        view = view.sliced(axis, start, (limit - start).div_ceil(stride), stride as isize);
    }
    let shape: Shape = view.lengths().collect();
    builder.view(0, view, &shape)
}

pub(crate) fn broadcast_in_dim(builder: &mut Builder) -> Result<TensorId> {
    let options::StablehloBroadcastInDim { broadcast_dimensions } = builder.options()?;
    let places = axes("broadcast", &broadcast_dimensions, builder.output.shape.rank())?;
    spread(builder, 0, &places)
}

/// Repeats a tensor over the result's shape. `places` has the result's axis for each of its own.
fn spread(builder: &mut Builder, id: TensorId, places: &Shape) -> Result<TensorId> {
    let from = builder.shape(id);
    let to = builder.output.shape.clone();
    let fits = places.len() == from.rank()
        && from.iter().zip(places.iter()).all(|(&len, &at)| len == 1 || len == to[at]);
    ensure!(fits, "shape {from} cannot become dimensions {places} of shape {to}");
    let mut view = View::repeated(&View::dense(&to));
    for (&axis, &at) in View::dense(&from).axes.iter().zip(places.iter()).filter(|(axis, _)| axis.0 != 1) {
        view.axes[at] = axis;
    }
    builder.view(id, view, &to)
}

pub(crate) fn iota(builder: &mut Builder) -> Result<TensorId> {
    let options::StablehloIota { iota_dimension } = builder.options()?;
    let output = builder.output.clone();
    let place = axes("iota", &[iota_dimension], output.shape.rank())?;
    let [start, limit, step] = [0, output.shape[place[0]] as i32, 1].map(|n| builder.constant(&[], &[n]));
    let counts = builder.then(Builtin::Range, &[start?, limit?, step?], ())?;
    let counts = builder.converted(counts, &output)?;
    spread(builder, counts, &place)
}

/// The scalar inputs from `first` on, one for each axis of the operand, as a vector.
fn starts(builder: &mut Builder, first: usize) -> Result<TensorId> {
    let (ids, shape): (Vec<_>, _) = ((first..builder.input_count()).collect(), builder.shape(0));
    let fit = ids.len() == shape.rank() && ids.iter().all(|&id| builder.shape(id).is_empty());
    ensure!(fit, "shape {shape} needs {} scalars to start from", shape.rank());
    if ids.is_empty() { builder.list(&[]) } else { builder.then(Builtin::Pack, &ids, ()) }
}

pub(crate) fn dynamic_slice(builder: &mut Builder) -> Result<TensorId> {
    let options::StablehloDynamicSlice { slice_sizes } = builder.options()?;
    let starts = starts(builder, 1)?;
    let all: Vec<_> = (0..builder.shape(0).rank() as i64).collect();
    let options = options::StablehloGather {
        offset_dims: all.clone(),
        start_index_map: all,
        slice_sizes,
        ..Default::default()
    };
    builder.finish(Builtin::StablehloGather, &[0, starts], options)
}

pub(crate) fn dynamic_update_slice(builder: &mut Builder) -> Result<TensorId> {
    let starts = starts(builder, 2)?;
    builder.finish(Builtin::DynamicUpdateSlice, &[0, 1, starts], ())
}
