//! MediaPipe's MaxPoolingWithArgmax2D, and MaxUnpooling2D, which puts its maxima back.

use flintlite_kernels::pooling::{max_with_taps, unpool};
use flintlite_kernels::post::Clamp;
use flintlite_kernels::window::Window;
use flintlite_schema::options::{Activation, Padding};

use super::pool::plan_window;
use crate::ops::prelude::*;

/// The options of both ops are the bytes of a C struct, `TfLitePoolParams`.
fn pool_options(bytes: &[u8]) -> Result<options::Pool2d> {
    let Some(fields) = bytes.as_chunks().0.first_chunk::<6>() else {
        bail!(Malformed, "its options have {} bytes, but need 24", bytes.len());
    };
    let [padding, stride_w, stride_h, filter_width, filter_height, activation] =
        fields.map(i32::from_le_bytes);
    let padding = match padding {
        1 => Padding::Same,
        2 => Padding::Valid,
        _ => bail!(Malformed, "there is no padding number {padding}"),
    };
    let clamps = [Activation::None, Activation::Relu, Activation::ReluN1To1, Activation::Relu6];
    let activation = clamps.get(activation as usize).copied().unwrap_or_default();
    Ok(options::Pool2d { padding, stride_w, stride_h, filter_width, filter_height, activation })
}

pub(super) struct ArgmaxPool {
    window: Window,
    clamp: Clamp,
}

impl Kernel for ArgmaxPool {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let options = pool_options(node.custom_options())?;
        node.input_of(0, DataType::F32)?;
        let window = plan_window(node, &options)?;
        check_block(window.y.taps, window.x.taps)?;
        Ok(Self { window, clamp: clamp_for(options.activation) })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        max_with_taps(io.cpu(), &self.window, self.clamp, io.input(0)?, io.output(0)?, io.output(1)?);
        Ok(())
    }
}

pub(super) struct Unpool {
    /// The input's width and channels.
    row: [usize; 2],
    taps: [usize; 2],
}

impl Kernel for Unpool {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let options = pool_options(node.custom_options())?;
        let shape = &node.input_of(0, DataType::F32)?.shape;
        let places = &node.input_of(1, DataType::F32)?.shape;
        ensure!(shape == places, "the values have shape {shape}, but their places {places}");
        let [batch, height, width, channels] = shape.dims("the input")?;
        let taps = [options.filter_height, options.filter_width];
        let strides = [options.stride_h, options.stride_w];
        ensure!(taps == strides, Unsupported, "the window {taps:?} must equal the strides {strides:?}");
        let taps = taps.map(|taps| taps.max(0) as usize);
        check_block(taps[0], taps[1])?;
        node.set_output(
            0,
            DataType::F32,
            &[batch, height.saturating_mul(taps[0]), width.saturating_mul(taps[1]), channels],
        )?;
        Ok(Self { row: [width, channels], taps })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        unpool(io.cpu(), self.row, self.taps, io.input(0)?, io.input(1)?, io.output(0)?);
        Ok(())
    }
}

/// The search is direct, so its cost grows with the window's area.
fn check_block(height: usize, width: usize) -> Result<()> {
    let taps = height.saturating_mul(width);
    ensure!((1..=4096).contains(&taps), Limit, "a window of {height} by {width} must have 1 to 4096 taps");
    Ok(())
}
