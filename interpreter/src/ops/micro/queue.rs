//! SignalFramer, SignalStacker and SignalDelay, which queue their samples until there is a frame of them.

use super::state::State;
use super::{FRAMER, STACKER, frames, vector};
use crate::ops::prelude::*;
use crate::ops::signal::Settings;

/// One queue for each row of the input. All lengths are in samples.
#[derive(Default)]
pub(super) struct Queues {
    row: usize,
    /// What joins a queue at a time. Each such block gives a frame, which is zeros while the queue is too short.
    block: usize,
    frame: usize,
    /// What leaves a queue after a frame.
    step: usize,
    /// What precedes the first sample: zeros, or copies of the first block.
    lead: usize,
    repeats_first: bool,
    /// The length of every queue.
    queued: usize,
    samples: State,
}

fn framer(node: &mut Prepare) -> Result<Queues> {
    let (batch, row) = frames(&node.input_of(0, DataType::I16)?.shape)?;
    let settings = Settings::of(node)?;
    let frame = settings.count("frame_size", 1)?;
    let step = settings.count("frame_step", 1)?;
    ensure!(row.is_multiple_of(step), "{row} samples are no whole number of steps of {step}");
    let lead = if settings.flag("prefill") { frame.saturating_sub(step) } else { 0 };
    node.set_output(0, DataType::I16, &[batch, &[row / step, frame]].concat())?;
    node.set_output(1, DataType::Bool, &[])?;
    Ok(Queues { row, block: step, frame, step, lead, ..Queues::default() })
}

fn stacker(node: &mut Prepare) -> Result<Queues> {
    let settings = Settings::of(node)?;
    let row = settings.count("num_channels", 1)?;
    let len = vector(node, 0, DataType::I16)?;
    ensure!(len == row, "the input has {len} channels, not {row}");
    let before = settings.count("stacker_left_context", 0)?;
    let stacked = before + 1 + settings.count("stacker_right_context", 0)?;
    let step = settings.count("stacker_step", 1)?;
    ensure!(step <= stacked, "a step of {step} is longer than the stack of {stacked}");
    let [frame, step, lead] = [stacked, step, before].map(|count| count.saturating_mul(row));
    node.set_output(0, DataType::I16, &[frame])?;
    node.set_output(1, DataType::Bool, &[])?;
    Ok(Queues { row, block: row, frame, step, lead, repeats_first: true, ..Queues::default() })
}

fn delay(node: &mut Prepare) -> Result<Queues> {
    let shape = &node.input_of(0, DataType::I16)?.shape;
    let (_, row) = frames(shape)?;
    let lead = Settings::of(node)?.count("delay_length", 0)?;
    node.set_output(0, DataType::I16, shape)?;
    Ok(Queues { row, block: row, frame: row, step: row, lead, ..Queues::default() })
}

impl Kernel for Queues {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        match node.node.key().name() {
            FRAMER => framer(node),
            STACKER => stacker(node),
            _ => delay(node),
        }
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let Self { row, block, frame, step, lead, .. } = *self;
        let is_new = self.samples.is_new(io);
        let at_start = if is_new { lead } else { self.queued };
        let input = io.input::<i16>(0)?;
        let capacity = frame.max(lead).saturating_add(block);
        let queues = self.samples.values::<i16>(io, capacity.saturating_mul(input.len() / row))?;
        let mut results = io.output::<i16>(0)?.chunks_exact_mut(frame);
        let mut is_valid = true;
        for (samples, queue) in input.chunks_exact(row).zip(queues.chunks_exact_mut(capacity)) {
            if is_new && self.repeats_first {
                queue[..lead].chunks_exact_mut(row).for_each(|copy| copy.copy_from_slice(samples));
            }
            self.queued = at_start;
            for (samples, result) in samples.chunks_exact(block).zip(&mut results) {
                queue[self.queued..][..block].copy_from_slice(samples);
                self.queued += block;
                if self.queued < frame {
                    result.fill(0);
                    is_valid = false;
                } else {
                    result.copy_from_slice(&queue[..frame]);
                    queue.copy_within(step..self.queued, 0);
                    self.queued -= step;
                }
            }
        }
        if io.output_count() > 1 {
            io.output_bytes(1)?[0] = is_valid.into();
        }
        Ok(())
    }
}
