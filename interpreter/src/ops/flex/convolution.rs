//! TensorFlow's convolutions and pools over images, in either order of axes.

use flintlite_kernels::window::Axis;
use flintlite_schema::options::Padding;

use super::node_def::NodeDef;
use super::shapes::stated_shape;
use super::windows::{padded, padding, steps};
use crate::ir::TensorId;
use crate::op::Builder;
use crate::ops::layout::View;
use crate::ops::prelude::*;
use crate::ops::window::axis;

pub(super) const OPS: &[OpKey] = &[
    OpKey::Builtin(Builtin::AveragePool2d),
    OpKey::Builtin(Builtin::BatchMatmul),
    OpKey::Builtin(Builtin::Cast),
    OpKey::Builtin(Builtin::Conv2d),
    OpKey::Builtin(Builtin::DepthwiseConv2d),
    OpKey::Builtin(Builtin::Dilate),
    OpKey::Builtin(Builtin::MaxPool2d),
    OpKey::Builtin(Builtin::Pad),
    OpKey::Builtin(Builtin::Reshape),
    OpKey::Builtin(Builtin::Transpose),
    OpKey::Internal("STRIDED_COPY"),
];

/// How a filter's last two axes read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// The channels of a group, and all the filters.
    Grouped,
    /// All the channels, and the filters of each.
    Depthwise,
}

/// Where an op's images have their channels.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Nhwc,
    Nchw,
}

impl Format {
    pub fn of(attributes: NodeDef) -> Result<Self> {
        match attributes.text("data_format").unwrap_or("NHWC") {
            "NHWC" => Ok(Self::Nhwc),
            "NCHW" => Ok(Self::Nchw),
            other => bail!(Unsupported, "it has the data format {other:?}"),
        }
    }

    /// An entry for each axis, in the order NHWC.
    fn channels_last<T>(self, [a, b, c, d]: [T; 4]) -> [T; 4] {
        if self == Self::Nchw { [a, c, d, b] } else { [a, b, c, d] }
    }

    /// An attribute's entries for y and x.
    fn steps(self, attributes: NodeDef, name: &str) -> Result<[i32; 2]> {
        let [_, y, x, _] = steps(self.channels_last(attributes.ints(name)?), name)?;
        Ok([y, x])
    }

    pub fn shape_of(self, builder: &Builder, input: TensorId) -> Result<[usize; 4]> {
        Ok(self.channels_last(builder.shape(input).dims("the input")?))
    }

    /// An input as NHWC `f32`s.
    pub fn read(self, builder: &mut Builder, input: TensorId) -> Result<TensorId> {
        let image = widened(builder, input)?;
        self.transposed(builder, image, [0, 2, 3, 1])
    }

    /// The op's result, from NHWC `f32`s.
    fn write(self, builder: &mut Builder, image: TensorId) -> Result<TensorId> {
        let image = self.transposed(builder, image, [0, 3, 1, 2])?;
        narrowed(builder, image)
    }

    fn transposed(self, builder: &mut Builder, image: TensorId, order: [usize; 4]) -> Result<TensorId> {
        if self == Self::Nhwc {
            return Ok(image);
        }
        let order = builder.list(&order)?;
        builder.then(Builtin::Transpose, &[image, order], ())
    }
}

fn widened(builder: &mut Builder, input: TensorId) -> Result<TensorId> {
    let dtype = builder.tensors[input].dtype;
    let fits = matches!(dtype, DataType::F32 | DataType::F16 | DataType::Bf16);
    ensure!(fits, Unsupported, "input {input} has type {dtype}, but must be float32, float16 or bfloat16");
    builder.converted(input, &TensorInfo::new(DataType::F32, &[]))
}

pub(super) fn narrowed(builder: &mut Builder, result: TensorId) -> Result<TensorId> {
    builder.converted(result, &TensorInfo::new(builder.output.dtype, &[]))
}

/// A forward convolution, which its gradients share.
pub(super) struct Convolution {
    pub format: Format,
    pub batch: usize,
    /// Along y, then x.
    pub axes: [Axis; 2],
    strides: [i32; 2],
    pub groups: usize,
    /// The channels and the filters in one group.
    pub depth: usize,
    pub filters: usize,
}

impl Convolution {
    pub fn new(builder: &Builder, kind: Kind, input: &Shape, filter: &Shape) -> Result<Self> {
        let attributes = NodeDef::parse(&builder.node.custom_options)?;
        let format = Format::of(attributes)?;
        let [batch, height, width, channels] = format.channels_last(input.dims("the input")?);
        let [taps_y, taps_x, inputs, outputs] = filter.dims("the filter")?;
        let groups = channels.checked_div(inputs).filter(|&groups| groups > 0 && groups * inputs == channels);
        let (groups, depth, filters) = match (kind, groups) {
            (Kind::Depthwise, Some(1)) => (channels, 1, outputs),
            (Kind::Grouped, Some(groups)) if outputs % groups == 0 => (groups, inputs, outputs / groups),
            _ => bail!("a filter of shape {filter} does not fit {channels} channels"),
        };
        let strides = format.steps(attributes, "strides")?;
        let dilations =
            if attributes.has("dilations") { format.steps(attributes, "dilations")? } else { [1; 2] };
        let (padding, edges) = match attributes.text("padding") {
            Some("EXPLICIT") => (Padding::Valid, explicit_edges(attributes, format)?),
            _ => (padding(attributes)?, [[0; 2]; 2]),
        };
        let along = |at: usize, input: usize, taps: usize| {
            let [before, after] = edges[at];
            let whole = axis(before + input + after, taps, strides[at], dilations[at], padding)?;
            ensure!(whole.output > 0, "a window of {} does not fit an axis of length {input}", whole.reach());
            Ok(Axis { input, before: whole.before + before, ..whole })
        };
        let axes = [along(0, height, taps_y)?, along(1, width, taps_x)?];
        Ok(Self { format, batch, axes, strides, groups, depth, filters })
    }

    /// An input that must have the shape of the convolution's result, as NHWC `f32`s.
    pub fn gradient(&self, builder: &mut Builder, input: TensorId) -> Result<TensorId> {
        let [y, x] = self.axes;
        let wanted = [self.batch, y.output, x.output, self.groups.saturating_mul(self.filters)];
        let given = self.format.shape_of(builder, input)?;
        ensure!(given == wanted, "the gradient has the NHWC shape {given:?}, but must have {wanted:?}");
        self.format.read(builder, input)
    }

    /// Without padding.
    fn options(&self, [stride_h, stride_w]: [i32; 2]) -> options::Conv2d {
        let [dilation_h, dilation_w] = self.axes.map(|axis| axis.dilation as i32);
        let padding = Padding::Valid;
        options::Conv2d { padding, stride_h, stride_w, dilation_h, dilation_w, ..Default::default() }
    }
}

/// The padding before and after y, and then x.
fn explicit_edges(attributes: NodeDef, format: Format) -> Result<[[usize; 2]; 2]> {
    let amounts: [i64; 8] = attributes.ints("explicit_paddings")?;
    let [batch, y, x, channels] = format.channels_last([0, 2, 4, 6].map(|at| [amounts[at], amounts[at + 1]]));
    let fit = [batch, channels] == [[0; 2]; 2] && amounts.iter().all(|amount| (0..=1 << 24).contains(amount));
    ensure!(fit, "the paddings {amounts:?} must be from 0 to 2^24, and lie along y and x");
    Ok([y, x].map(|edges| edges.map(|amount| amount as usize)))
}

/// Conv2D or DepthwiseConv2dNative.
pub(super) fn forward(builder: &mut Builder, kind: Kind) -> Result<TensorId> {
    let layer = Convolution::new(builder, kind, &builder.shape(0), &builder.shape(1))?;
    let [y, x] = layer.axes;
    let count = layer.groups.saturating_mul(layer.filters);
    let image = layer.format.read(builder, 0)?;
    let image = padded(builder, image, layer.axes)?;
    let filter = widened(builder, 1)?;
    let options = layer.options(layer.strides);
    let result = if kind == Kind::Depthwise {
        let options::Conv2d { padding, stride_h, stride_w, dilation_h, dilation_w, .. } = options;
        let plain = options::DepthwiseConv2d { padding, ..Default::default() };
        let options = options::DepthwiseConv2d { stride_h, stride_w, dilation_h, dilation_w, ..plain };
        let filter = builder.reshape(filter, &[1, y.taps, x.taps, count])?;
        builder.then(Builtin::DepthwiseConv2d, &[image, filter], options)?
    } else {
        let filter = builder.arranged(filter, &[3, 0, 1, 2], &[count, y.taps, x.taps, layer.depth])?;
        builder.then(Builtin::Conv2d, &[image, filter], options)?
    };
    layer.format.write(builder, result)
}

/// The gradient of a convolution's input: that of its result is spread out by the strides, and convolved
/// with the mirrored filter.
pub(super) fn input_gradient(builder: &mut Builder, kind: Kind) -> Result<TensorId> {
    let layer = Convolution::new(builder, kind, &stated_shape(builder, 0)?, &builder.shape(1))?;
    let Convolution { batch, axes: [y, x], groups, depth, filters, .. } = layer;
    let gradient = layer.gradient(builder, 2)?;
    let gaps = builder.list(&[1, y.stride, x.stride, 1])?;
    let zero = builder.constant(&[], &[0f32])?;
    let spread = builder.then(Builtin::Dilate, &[gradient, gaps, zero], ())?;

    // The windows that give the padding's gradient come first, and are then cut off.
    let backwards = |axis: Axis| Axis {
        input: (axis.output - 1) * axis.stride + 1,
        output: axis.before + axis.input,
        stride: 1,
        before: axis.reach() - 1,
        ..axis
    };
    let whole = padded(builder, spread, layer.axes.map(backwards))?;
    let [height, width] = layer.axes.map(|axis| axis.input + axis.reach() - 1);
    let inner =
        View::dense(&builder.shape(whole)).sliced(1, y.before, height, 1).sliced(2, x.before, width, 1);
    let image = builder.view(whole, inner, &[batch, height, width, groups * filters])?;

    let mirrored = View::dense(&[y.taps, x.taps, depth, groups, filters])
        .sliced(0, y.taps - 1, y.taps, -1)
        .sliced(1, x.taps - 1, x.taps, -1)
        .permuted(&[3, 2, 0, 1, 4]);
    let filter = widened(builder, 1)?;
    let filter = builder.view(filter, mirrored, &[groups * depth, y.taps, x.taps, filters])?;
    let result = builder.then(Builtin::Conv2d, &[image, filter], layer.options([1; 2]))?;
    layer.format.write(builder, result)
}

/// MaxPool or AvgPool.
pub(super) fn pool(builder: &mut Builder, code: Builtin) -> Result<TensorId> {
    let attributes = NodeDef::parse(&builder.node.custom_options)?;
    let format = Format::of(attributes)?;
    let [filter_height, filter_width] = format.steps(attributes, "ksize")?;
    let [stride_h, stride_w] = format.steps(attributes, "strides")?;
    let plain = options::Pool2d { padding: padding(attributes)?, ..Default::default() };
    let options = options::Pool2d { stride_h, stride_w, filter_height, filter_width, ..plain };
    let image = format.read(builder, 0)?;
    let result = builder.then(code, &[image], options)?;
    format.write(builder, result)
}
