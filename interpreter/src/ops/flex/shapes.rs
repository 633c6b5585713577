//! TensorFlow ops that are a builtin op once a shape or an axis is known.

use super::convolution::Format;
use super::node_def::NodeDef;
use crate::ir::{Ints, TensorId};
use crate::op::Builder;
use crate::ops::prelude::*;

pub(super) const RESHAPE: &[OpKey] = &[OpKey::Builtin(Builtin::Reshape)];
pub(super) const BIAS_OPS: &[OpKey] = &[OpKey::Builtin(Builtin::Add), OpKey::Builtin(Builtin::Reshape)];
pub(super) const SIZE_OPS: &[OpKey] = &[OpKey::Builtin(Builtin::Cast)];

/// An input whose values a lowering depends on.
pub(super) fn stated<'a>(builder: &'a Builder, input: TensorId) -> Result<Ints<'a>> {
    let values = builder.tensors[input].ints();
    values.ok_or_else(|| {
        error!(Unsupported, "input {input} must be integers that only constants and shapes decide")
    })
}

pub(super) fn stated_shape(builder: &Builder, input: TensorId) -> Result<Shape> {
    Shape::from_signed(&stated(builder, input)?.to_list()?)
}

/// The axis of the first input that another names.
fn stated_axis(builder: &Builder, input: TensorId) -> Result<i32> {
    Ok(builder.shape(0).axis(stated(builder, input)?.scalar()?)? as i32)
}

pub(super) fn identity(builder: &mut Builder) -> Result<TensorId> {
    builder.reshape(0, &builder.shape(0))
}

pub(super) fn size(builder: &mut Builder) -> Result<TensorId> {
    let count = builder.constant(&[], &[builder.shape(0).elements() as i64])?;
    builder.finish(Builtin::Cast, &[count], ())
}

pub(super) fn concatenate(builder: &mut Builder) -> Result<TensorId> {
    let last = builder.input_count() - 1;
    let options = options::Concatenation { axis: stated_axis(builder, last)?, ..Default::default() };
    builder.then(Builtin::Concatenation, &(0..last).collect::<Vec<_>>(), options)
}

pub(super) fn gather(builder: &mut Builder) -> Result<TensorId> {
    let batch_dims = NodeDef::parse(&builder.node.custom_options)?.int_or("batch_dims", 0)?;
    builder.then(Builtin::Gather, &[0, 1], options::Gather { axis: stated_axis(builder, 2)?, batch_dims })
}

/// The axis of the first input that a bias lies along.
pub(super) fn channel_axis(builder: &Builder) -> Result<usize> {
    let shape = builder.shape(0);
    ensure!(shape.rank() >= 2, "the input has shape {shape}, but needs two axes or more");
    let format = Format::of(NodeDef::parse(&builder.node.custom_options)?)?;
    Ok(if format == Format::Nchw { 1 } else { shape.rank() - 1 })
}

pub(super) fn add_bias(builder: &mut Builder) -> Result<TensorId> {
    let axis = channel_axis(builder)?;
    let [input, bias] = [0, 1].map(|id| builder.shape(id));
    ensure!(bias[..] == [input[axis]], "a bias of shape {bias} does not fit {} channels", input[axis]);
    let mut column = vec![1; input.rank() - axis];
    column[0] = input[axis];
    let bias = builder.reshape(1, &column)?;
    builder.then(Builtin::Add, &[0, bias], ())
}
