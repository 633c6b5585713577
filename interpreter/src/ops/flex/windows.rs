//! Flex ops that slide a window: pooling over volumes, and ExtractImagePatches.

use flintlite_kernels::window::Axis;
use flintlite_schema::options::Padding;

use super::node_def::NodeDef;
use crate::ir::TensorId;
use crate::op::Builder;
use crate::ops::layout::View;
use crate::ops::prelude::*;
use crate::ops::window::axis;

pub(super) const POOL_OPS: &[OpKey] = &[
    OpKey::Builtin(Builtin::AveragePool2d),
    OpKey::Builtin(Builtin::MaxPool2d),
    OpKey::Builtin(Builtin::Reshape),
];
pub(super) const PATCH_OPS: &[OpKey] = &[OpKey::Builtin(Builtin::Pad), OpKey::Internal("STRIDED_COPY")];

/// An attribute that holds [`steps`].
pub(super) fn spatial<const N: usize>(attributes: NodeDef, name: &str) -> Result<[i32; N]> {
    steps(attributes.ints(name)?, name)
}

/// A positive entry for each of `N` axes, of which the first and last are 1.
pub(super) fn steps<const N: usize>(values: [i64; N], name: &str) -> Result<[i32; N]> {
    let fit = values.iter().all(|value| (1..=i32::MAX.into()).contains(value));
    ensure!(fit, "the {name} {values:?} must be from 1 to 2^31");
    ensure!(
        [values[0], values[N - 1]] == [1, 1],
        Unsupported,
        "the {name} {values:?} span batches or channels"
    );
    Ok(values.map(|value| value as i32))
}

pub(super) fn padding(attributes: NodeDef) -> Result<Padding> {
    match attributes.text("padding").unwrap_or_default() {
        "SAME" => Ok(Padding::Same),
        "VALID" => Ok(Padding::Valid),
        other => bail!(Malformed, "the padding {other:?} is neither SAME nor VALID"),
    }
}

/// MaxPool3D or AvgPool3D. Both separate: each slice is pooled by itself, then the slices together.
pub(super) fn pool(builder: &mut Builder, code: Builtin) -> Result<TensorId> {
    let attributes = NodeDef::parse(&builder.node.custom_options)?;
    attributes.check_format("NDHWC")?;
    let taps = spatial::<5>(attributes, "ksize")?;
    let strides = spatial::<5>(attributes, "strides")?;
    let input = builder.shape(0);
    let padding = padding(attributes)?;
    let mut shape = input.dims::<5>("the input")?;
    for at in 1..4 {
        shape[at] = axis(input[at], taps[at] as usize, strides[at], 1, padding)?.output;
    }
    let mut pool = |input, shape: [usize; 4], y: usize, x: usize| {
        let filter_height = taps[y];
        let filter_width = taps[x];
        let stride_h = strides[y];
        let stride_w = strides[x];
        let options = options::Pool2d {
            padding,
            stride_w,
            stride_h,
            filter_width,
            filter_height,
            ..Default::default()
        };
        let images = builder.reshape(input, &shape)?;
        builder.then(code, &[images], options)
    };
    let slices = pool(0, [input.span(..2), input[2], input[3], input[4]], 2, 3)?;
    let volumes = pool(slices, [input[0], input[1], shape[2].saturating_mul(shape[3]), input[4]], 1, 4)?;
    builder.reshape(volumes, &shape)
}

/// Each window's pixels become the channels of one pixel.
pub(super) fn patches(builder: &mut Builder) -> Result<TensorId> {
    let attributes = NodeDef::parse(&builder.node.custom_options)?;
    let [taps, strides, rates] = ["ksizes", "strides", "rates"].map(|name| spatial::<4>(attributes, name));
    let taps = taps?;
    let strides = strides?;
    let rates = rates?;
    let padding = padding(attributes)?;
    let input @ [batch, .., channels] = builder.shape(0).dims::<4>("the input")?;
    let along = |at: usize| axis(input[at], taps[at] as usize, strides[at], rates[at], padding);
    let y = along(1)?;
    let x = along(2)?;
    let image = padded(builder, 0, [y, x])?;
    let depth = y.taps.saturating_mul(x.taps).saturating_mul(channels);
    builder.view(image, windows_of(&builder.shape(image), [y, x]), &[batch, y.output, x.output, depth])
}

/// NHWC images with the zeros that their windows reach.
pub(super) fn padded(builder: &mut Builder, image: TensorId, axes: [Axis; 2]) -> Result<TensorId> {
    let after = |axis: Axis| axis.padded().saturating_sub(axis.before + axis.input);
    let [y, x] = axes.map(|axis| [axis.before as i64, after(axis) as i64]);
    if [y, x] == [[0; 2]; 2] {
        return Ok(image);
    }
    let amounts = builder.constant(&[4, 2], [[0, 0], y, x, [0, 0]].as_flattened())?;
    builder.then(Builtin::Pad, &[image, amounts], ())
}

/// [`padded`] images by batch, window's row and column, tap's row and column, and channel.
pub(super) fn windows_of(shape: &[usize], [y, x]: [Axis; 2]) -> View {
    View::dense(shape)
        .permuted(&[0, 1, 2, 1, 2, 3])
        .sliced(1, 0, y.output, y.stride as isize)
        .sliced(2, 0, x.output, x.stride as isize)
        .sliced(3, 0, y.taps, y.dilation as isize)
        .sliced(4, 0, x.taps, x.dilation as isize)
}
