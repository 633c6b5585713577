//! MaxPoolGrad and AvgPoolGrad.

use std::ops::Range;

use flintlite_kernels::window::Axis;

use crate::ops::flex::node_def::NodeDef;
use crate::ops::flex::windows::{padding, spatial};
use crate::ops::prelude::*;
use crate::ops::window::axis;

/// The first input is the pool's input for a maximum, and its shape for a mean. The last is the result's gradient.
pub(super) struct PoolGradient {
    y: Axis,
    x: Axis,
    channels: usize,
    is_maximum: bool,
}

/// The inputs under a window.
fn covered(axis: Axis, window: usize) -> Range<usize> {
    let start = window * axis.stride;
    start.saturating_sub(axis.before)..(start + axis.taps - axis.before).min(axis.input)
}

impl Kernel for PoolGradient {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let attributes = NodeDef::parse(node.custom_options())?;
        attributes.check_format("NHWC")?;
        let taps = spatial::<4>(attributes, "ksize")?;
        let strides = spatial::<4>(attributes, "strides")?;
        let is_maximum = node.input_count() == 3;
        let gradient = &node.input_of(node.input_count() - 1, DataType::F32)?.shape;
        let shape =
            if is_maximum { node.input_of(0, DataType::F32)?.shape.clone() } else { shape_in(node, 0)? };
        let [batch, _, _, channels] = shape.dims("the input")?;
        let along = |at: usize| axis(shape[at], taps[at] as usize, strides[at], 1, padding(attributes)?);
        let [y, x] = [along(1)?, along(2)?];
        let wanted = [batch, y.output, x.output, channels];
        ensure!(gradient[..] == wanted, "the gradient has shape {gradient}, but must have {wanted:?}");
        node.set_output(0, DataType::F32, &shape)?;
        Ok(Self { y, x, channels, is_maximum })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let Self { y, x, channels, is_maximum } = *self;
        let gradients = io.input::<f32>(io.input_count() - 1)?;
        let input = if is_maximum { io.input::<f32>(0)? } else { &[] };
        let output = io.output::<f32>(0)?;
        output.fill(0.0);
        for (window, gradients) in gradients.chunks_exact(channels).enumerate() {
            let image = window / x.output / y.output;
            let rows = covered(y, window / x.output % y.output);
            let columns = covered(x, window % x.output);
            let count = rows.len() * columns.len();
            let start = |row: usize, column: usize| ((image * y.input + row) * x.input + column) * channels;
            let pixels = rows.flat_map(|row| columns.clone().map(move |column| start(row, column)));
            for (channel, gradient) in gradients.iter().enumerate() {
                let places = pixels.clone().map(|pixel| pixel + channel);
                if !is_maximum {
                    places.for_each(|at| output[at] += gradient / count as f32);
                } else if let Some(first) =
                    places.reduce(|best, at| if input[at] > input[best] { at } else { best })
                {
                    output[first] += gradient;
                }
            }
            io.context.canceller.check()?;
        }
        Ok(())
    }
}
