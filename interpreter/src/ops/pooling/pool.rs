//! AVERAGE_POOL_2D, L2_POOL_2D and MAX_POOL_2D.

use flintlite_kernels::Number;
use flintlite_kernels::pooling::{Kind, Pool};
use flintlite_kernels::post::Clamp;
use flintlite_kernels::window::Window;

use super::image_number;
use crate::ops::prelude::*;
use crate::ops::window::axis;

pub(super) struct Pooling(Pool);

impl Kernel for Pooling {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let (options, number): (options::Pool2d, _) = (node.options()?, image_number(node)?);
        let kind = match node.code() {
            Some(Builtin::AveragePool2d) => Kind::Average,
            Some(Builtin::MaxPool2d) => Kind::Max,
            _ if number == Number::F32 => Kind::L2,
            _ => return Err(node.unsupported_types()),
        };
        let window = plan_window(node, &options)?;
        let mut clamp = clamp_for(options.activation);
        if !matches!(number, Number::F32 | Number::F16) && clamp != Clamp::NONE {
            let rule = requantize_for(node.output(0)?, clamp)?;
            let zero_point = rule.zero_point as f32;
            clamp = Clamp { low: rule.clamp.low + zero_point, high: rule.clamp.high + zero_point };
        }
        let pool = Pool { kind, number, window, clamp };
        pool.check().map_err(no_kernel)?;
        node.reserve_per_thread::<f32>(pool.scratch());
        Ok(Self(pool))
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        self.0.run(io.cpu(), io.input_bytes(0)?, io.output_bytes(0)?, io.thread_scratch(self.0.scratch())?);
        Ok(())
    }
}

/// The window over the first input. Gives every output its shape, and the input's type.
pub(super) fn plan_window(node: &mut Prepare, options: &options::Pool2d) -> Result<Window> {
    let input = node.input(0)?;
    let [batch, height, width, channels] = input.shape.dims("the input")?;
    let along = |length, taps: i32, stride| axis(length, taps.max(0) as usize, stride, 1, options.padding);
    let y = along(height, options.filter_height, options.stride_h)?;
    let x = along(width, options.filter_width, options.stride_w)?;
    for index in 0..node.output_count() {
        node.set_output(index, input.dtype, &[batch, y.output, x.output, channels])?;
    }
    Ok(Window { batch, y, x, channels })
}
