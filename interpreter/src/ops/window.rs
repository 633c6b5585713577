//! Window geometry from an op's options.

use flintlite_kernels::window::{Axis, Window};
use flintlite_schema::Shape;
use flintlite_schema::options::Padding;

use crate::Result;
use crate::ir::{FusedLayer, LayerKind};

/// Keeps every position in a padded axis within 31 bits.
const MOST_REACH: u64 = 1 << 24;

/// How a window of `taps` moves along an axis of length `input`.
pub(crate) fn axis(input: usize, taps: usize, stride: i32, dilation: i32, padding: Padding) -> Result<Axis> {
    ensure!(stride > 0 && dilation > 0, "the stride {stride} and the dilation {dilation} must be positive");
    ensure!(taps > 0, "the window is empty");
    let reach = (taps as u64 - 1).saturating_mul(dilation as u64).saturating_add(1);
    ensure!(reach <= MOST_REACH, Limit, "a window of {taps} taps, {dilation} apart, is past 2^24");
    let reach = reach as usize;
    let stride = stride as usize;
    let output = match padding {
        Padding::Same => input.div_ceil(stride),
        Padding::Valid => (input + 1).saturating_sub(reach).div_ceil(stride),
    };
    // A step or a gap that is never taken must not make a kernel's padded copy large.
    let stride = if output > 1 { stride } else { 1 };
    let dilation = if taps > 1 { dilation as usize } else { 1 };
    let axis = Axis { input, output, taps, stride, dilation, before: 0 };
    Ok(Axis {
        before: if padding == Padding::Same { axis.padded().saturating_sub(input) / 2 } else { 0 },
        ..axis
    })
}

/// The window of a convolution over an NHWC input. `taps` are for y, then x.
pub(crate) fn layer_window(layer: &FusedLayer, input: &Shape, taps: [usize; 2]) -> Result<Window> {
    let (strides, dilations, padding) = match &layer.kind {
        LayerKind::Conv(it) => ([it.stride_h, it.stride_w], [it.dilation_h, it.dilation_w], it.padding),
        LayerKind::Depthwise(it) => ([it.stride_h, it.stride_w], [it.dilation_h, it.dilation_w], it.padding),
        LayerKind::FullyConnected(_) | LayerKind::Pruned(_) => ([1; 2], [1; 2], Padding::Valid),
    };
    let [batch, height, width, channels] = input.dims("the input")?;
    let along = |at: usize, input: usize| {
        let [before, after] = layer.padding[at];
        let padded = axis(before + input + after, taps[at], strides[at], dilations[at], padding)?;
        Ok(Axis { input, before: padded.before + before, ..padded })
    };
    Ok(Window { batch, y: along(0, height)?, x: along(1, width)?, channels })
}
