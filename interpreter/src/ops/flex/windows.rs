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

/// An attribute with a positive entry for each of `N` axes, of which the first and last are 1.
fn spatial<const N: usize>(attributes: NodeDef, name: &str) -> Result<[i32; N]> {
    let values = attributes.ints::<N>(name)?;
    let fit = values.iter().all(|value| (1..=i32::MAX.into()).contains(value));
    ensure!(fit, "the {name} {values:?} must be from 1 to 2^31");
    ensure!(
        [values[0], values[N - 1]] == [1, 1],
        Unsupported,
        "the {name} {values:?} span batches or channels"
    );
    Ok(values.map(|value| value as i32))
}

fn padding(attributes: NodeDef) -> Result<Padding> {
    match attributes.text("padding").unwrap_or_default() {
        "SAME" => Ok(Padding::Same),
        "VALID" => Ok(Padding::Valid),
        other => bail!(Malformed, "the padding {other:?} is neither SAME nor VALID"),
    }
}

/// MaxPool3D or AvgPool3D. Both separate: each slice is pooled by itself, then the slices together.
pub(super) fn pool(builder: &mut Builder, code: Builtin) -> Result<TensorId> {
    let attributes = NodeDef::parse(&builder.node.custom_options)?;
    let format = attributes.text("data_format").unwrap_or("NDHWC");
    ensure!(format == "NDHWC", Unsupported, "it has the data format {format:?}");
    let (taps, strides) = (spatial::<5>(attributes, "ksize")?, spatial::<5>(attributes, "strides")?);
    let (input, padding) = (builder.shape(0), padding(attributes)?);
    let mut shape = input.dims::<5>("the input")?;
    for at in 1..4 {
        shape[at] = axis(input[at], taps[at] as usize, strides[at], 1, padding)?.output;
    }
    let mut pool = |input, shape: [usize; 4], y: usize, x: usize| {
        let (filter_height, filter_width, stride_h, stride_w) = (taps[y], taps[x], strides[y], strides[x]);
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
    let (taps, strides, rates, padding) = (taps?, strides?, rates?, padding(attributes)?);
    let input @ [batch, .., channels] = builder.shape(0).dims::<4>("the input")?;
    let along = |at: usize| axis(input[at], taps[at] as usize, strides[at], rates[at], padding);
    let (y, x) = (along(1)?, along(2)?);

    let len = |axis: Axis| axis.padded().max(axis.before + axis.input);
    let edges = |axis: Axis| [axis.before, len(axis) - axis.before - axis.input].map(|amount| amount as i64);
    let amounts = builder.constant(&[4, 2], [[0, 0], edges(y), edges(x), [0, 0]].as_flattened())?;
    let padded = builder.then(Builtin::Pad, &[0, amounts], ())?;
    let windows = View::dense(&[batch, len(y), len(x), channels])
        .permuted(&[0, 1, 2, 1, 2, 3])
        .sliced(1, 0, y.output, y.stride as isize)
        .sliced(2, 0, x.output, x.stride as isize)
        .sliced(3, 0, y.taps, y.dilation as isize)
        .sliced(4, 0, x.taps, x.dilation as isize);
    let depth = y.taps.saturating_mul(x.taps).saturating_mul(channels);
    builder.view(padded, windows, &[batch, y.output, x.output, depth])
}
