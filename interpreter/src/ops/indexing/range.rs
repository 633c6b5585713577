//! RANGE: evenly spaced numbers from a start up to, but without, a limit.

use crate::ops::prelude::*;

pub(super) enum Range {
    Floats { start: f32, delta: f32 },
    Integers { start: i64, delta: i64 },
}

impl Kernel for Range {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let dtype = node.input(0)?.dtype;
        if !matches!(dtype, DataType::F32 | DataType::I32 | DataType::I64) {
            return Err(node.unsupported_types());
        }
        for index in 0..3 {
            node.input_of(index, dtype)?;
            single_element(node, index)?;
        }
        let (range, count) = if dtype == DataType::F32 {
            let value = |index| node.value(index).map(bytemuck::pod_read_unaligned::<f32>);
            let start = value(0)?;
            let limit = value(1)?;
            let delta = value(2)?;
            let steps = (limit - start) / delta;
            ensure!(delta != 0.0 && steps >= 0.0, "steps of {delta} do not lead from {start} to {limit}");
            (Self::Floats { start, delta }, steps.ceil() as u64)
        } else {
            let value = |index| node.ints(index)?.scalar();
            let start = value(0)?;
            let limit = value(1)?;
            let delta = value(2)?;
            let leads = delta != 0 && (start == limit || (start < limit) == (delta > 0));
            ensure!(leads, "steps of {delta} do not lead from {start} to {limit}");
            (Self::Integers { start, delta }, start.abs_diff(limit).div_ceil(delta.unsigned_abs()))
        };
        node.set_output(0, dtype, &[count.try_into().unwrap_or(usize::MAX)])?;
        Ok(range)
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        match (&*self, io.output_info(0)?.dtype) {
            // Summing, where a product would be more exact, gives LiteRT's values.
            (&Self::Floats { start, delta }, _) => count_from(io.output(0)?, start, |x| x + delta),
            (&Self::Integers { start, delta }, DataType::I32) => {
                count_from(io.output(0)?, start as i32, |x| x.wrapping_add(delta as i32));
            }
            (&Self::Integers { start, delta }, _) => {
                count_from(io.output(0)?, start, |x| x.wrapping_add(delta))
            }
        }
        Ok(())
    }
}

fn count_from<T: Copy>(output: &mut [T], mut value: T, next: impl Fn(T) -> T) {
    for element in output {
        (*element, value) = (value, next(value));
    }
}
