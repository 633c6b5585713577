//! SignalOverlapAdd, which joins frames into one signal again.

use super::state::State;
use crate::ir::{view, view_mut};
use crate::ops::prelude::*;
use crate::ops::signal::Settings;

pub(super) struct OverlapAdd {
    add: fn(sums: &mut [u8], frame: &[u8]),
    /// The frames in a row.
    count: usize,
    /// Both in bytes.
    frame: usize,
    step: usize,
    /// For each row, a frame's worth of sums that later frames will add to.
    sums: State,
}

fn add_each<T: bytemuck::Pod>(sums: &mut [u8], frame: &[u8], add: impl Fn(T, T) -> T) {
    view_mut(sums).iter_mut().zip(view(frame)).for_each(|(sum, &sample)| *sum = add(*sum, sample));
}

impl Kernel for OverlapAdd {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let TensorInfo { dtype, shape, .. } = node.input(0)?;
        let add: fn(&mut [u8], &[u8]) = match dtype {
            DataType::I16 => |sums, frame| add_each(sums, frame, i16::saturating_add),
            DataType::F32 => |sums, frame| add_each(sums, frame, |sum: f32, sample| sum + sample),
            _ => return Err(node.unsupported_types()),
        };
        let &[ref batch @ .., count @ (1..), frame] = &shape[..] else {
            bail!("the input of shape {shape} has no frames")
        };
        let step = Settings::of(node)?.count("frame_step", 1)?;
        ensure!(step <= frame, "a step of {step} is longer than a frame of {frame}");
        node.set_output(0, *dtype, &[batch, &[count.saturating_mul(step)]].concat())?;
        Ok(Self {
            add,
            count,
            frame: dtype.bytes_for(frame),
            step: dtype.bytes_for(step),
            sums: State::default(),
        })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let Self { add, count, frame, step, .. } = *self;
        let input = io.input_bytes(0)?;
        let all = self.sums.values::<u8>(io, input.len() / count)?;
        let results = io.output_bytes(0)?.chunks_exact_mut(step);
        for (index, (samples, result)) in input.chunks_exact(frame).zip(results).enumerate() {
            let sums = &mut all[index / count * frame..][..frame];
            add(sums, samples);
            result.copy_from_slice(&sums[..step]);
            sums.copy_within(step.., 0);
            sums[frame - step..].fill(0);
        }
        Ok(())
    }
}
