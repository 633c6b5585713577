//! SignalOverlapAdd, which joins frames into one signal again.

use super::state::State;
use crate::ops::prelude::*;
use crate::ops::signal::Settings;

pub(super) struct OverlapAdd {
    dtype: DataType,
    /// The frames in a row.
    count: usize,
    frame: usize,
    step: usize,
    /// For each row, a frame's worth of sums that later frames will add to.
    sums: State,
}

impl OverlapAdd {
    fn run<T: bytemuck::Pod>(&mut self, io: &mut Eval, add: impl Fn(T, T) -> T) -> Result<()> {
        let Self { count, frame, step, .. } = *self;
        let input = io.input_as::<T>(0)?;
        let all = self.sums.values::<T>(io, input.len() / count)?;
        let results = io.output_as::<T>(0)?.chunks_exact_mut(step);
        for (index, (samples, result)) in input.chunks_exact(frame).zip(results).enumerate() {
            let sums = &mut all[index / count * frame..][..frame];
            sums.iter_mut().zip(samples).for_each(|(sum, &sample)| *sum = add(*sum, sample));
            result.copy_from_slice(&sums[..step]);
            sums.copy_within(step.., 0);
            sums[frame - step..].fill(T::zeroed());
        }
        Ok(())
    }
}

impl Kernel for OverlapAdd {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let TensorInfo { dtype, shape, .. } = node.input(0)?;
        if !matches!(dtype, DataType::I16 | DataType::F32) {
            return Err(node.unsupported_types());
        }
        let &[ref batch @ .., count @ (1..), frame] = &shape[..] else {
            bail!("the input of shape {shape} has no frames")
        };
        let step = Settings::of(node)?.count("frame_step", 1)?;
        ensure!(step <= frame, "a step of {step} is longer than a frame of {frame}");
        node.set_output(0, *dtype, &[batch, &[count.saturating_mul(step)]].concat())?;
        Ok(Self { dtype: *dtype, count, frame, step, sums: State::default() })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        match self.dtype {
            DataType::I16 => self.run(io, i16::saturating_add),
            _ => self.run(io, |sum: f32, sample| sum + sample),
        }
    }
}
