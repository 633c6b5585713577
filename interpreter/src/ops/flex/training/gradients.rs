//! The gradients that are a few builtin ops.

use Builtin::*;

use crate::ir::TensorId;
use crate::op::Builder;
use crate::ops::flex::convolution::{Convolution, Kind, narrowed};
use crate::ops::flex::node_def::NodeDef;
use crate::ops::flex::shapes::{channel_axis, stated_shape};
use crate::ops::flex::twins::leak;
use crate::ops::flex::windows::{padded, windows_of};
use crate::ops::prelude::*;

pub(super) const ELEMENTWISE_OPS: &[OpKey] = &[
    OpKey::Builtin(Add),
    OpKey::Builtin(Cast),
    OpKey::Builtin(Greater),
    OpKey::Builtin(Mul),
    OpKey::Builtin(SelectV2),
    OpKey::Builtin(Sub),
];

/// A constant of the inputs' type.
fn number(builder: &mut Builder, value: f32) -> Result<TensorId> {
    let constant = builder.constant(&[], &[value])?;
    builder.converted(constant, &TensorInfo::new(builder.tensors[0].dtype, &[]))
}

/// `then` where `high` exceeds `low`, else `otherwise`.
fn choose(
    builder: &mut Builder,
    [high, low]: [TensorId; 2],
    then: TensorId,
    otherwise: TensorId,
) -> Result<TensorId> {
    let exceeds = builder.apply(Greater, &[high, low], (), &TensorInfo::new(DataType::Bool, &[]))?;
    builder.finish(SelectV2, &[exceeds, then, otherwise], ())
}

/// Of the result's gradient and the input, as are the next two.
pub(super) fn relu(builder: &mut Builder) -> Result<TensorId> {
    let zero = number(builder, 0.0)?;
    choose(builder, [1, zero], 0, zero)
}

pub(super) fn relu6(builder: &mut Builder) -> Result<TensorId> {
    let zero = number(builder, 0.0)?;
    let six = number(builder, 6.0)?;
    let passed = choose(builder, [1, zero], 0, zero)?;
    choose(builder, [six, 1], passed, zero)
}

pub(super) fn leaky_relu(builder: &mut Builder) -> Result<TensorId> {
    let zero = number(builder, 0.0)?;
    let slope = number(builder, leak(NodeDef::parse(&builder.node.custom_options)?))?;
    let leaked = builder.then(Mul, &[0, slope], ())?;
    choose(builder, [1, zero], 0, leaked)
}

/// Of the result's gradient and the result.
pub(super) fn elu(builder: &mut Builder) -> Result<TensorId> {
    let zero = number(builder, 0.0)?;
    let one = number(builder, 1.0)?;
    let slope = builder.then(Add, &[1, one], ())?;
    let scaled = builder.then(Mul, &[0, slope], ())?;
    choose(builder, [zero, 1], scaled, 0)
}

/// Of the result and its gradient, as is the next.
pub(super) fn sigmoid(builder: &mut Builder) -> Result<TensorId> {
    let one = number(builder, 1.0)?;
    let rest = builder.then(Sub, &[one, 0], ())?;
    let slope = builder.then(Mul, &[0, rest], ())?;
    builder.then(Mul, &[1, slope], ())
}

pub(super) fn tanh(builder: &mut Builder) -> Result<TensorId> {
    let one = number(builder, 1.0)?;
    let square = builder.then(Mul, &[0, 0], ())?;
    let slope = builder.then(Sub, &[one, square], ())?;
    builder.then(Mul, &[1, slope], ())
}

pub(super) fn bias(builder: &mut Builder) -> Result<TensorId> {
    let channels = channel_axis(builder)?;
    let others: Vec<_> = (0..builder.shape(0).rank()).filter(|&axis| axis != channels).collect();
    let axes = builder.list(&others)?;
    builder.then(Sum, &[0, axes], ())
}

/// For each group, the product of the input's patches and the result's gradient, summed over all windows.
pub(super) fn filter(builder: &mut Builder, kind: Kind) -> Result<TensorId> {
    let shape = stated_shape(builder, 1)?;
    let layer = Convolution::new(builder, kind, &builder.shape(0), &shape)?;
    let Convolution { batch, axes: [y, x], groups, depth, filters, .. } = layer;
    let gradient = layer.gradient(builder, 2)?;
    let windows = batch.saturating_mul(y.output).saturating_mul(x.output);
    let gradient = builder.reshape(gradient, &[windows, groups, filters])?;
    let gradient = builder.arranged(gradient, &[1, 2, 0], &[groups, filters, windows])?;

    let image = layer.format.read(builder, 0)?;
    let image = padded(builder, image, layer.axes)?;
    let patches = windows_of(&builder.shape(image), layer.axes).split(5, groups, depth);
    let taps = y.taps.saturating_mul(x.taps).saturating_mul(depth);
    let patches = builder.view(image, patches.permuted(&[5, 0, 1, 2, 3, 4, 6]), &[groups, windows, taps])?;
    let products = builder.then(BatchMatmul, &[gradient, patches], ())?;
    let result = builder.arranged(products, &[2, 0, 1], &shape)?;
    narrowed(builder, result)
}
