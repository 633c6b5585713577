//! REVERSE_SEQUENCE: reverses the start of each batch's sequence.

use super::picks::Picks;
use crate::ops::prelude::*;

pub(super) struct ReverseSequence {
    picks: Picks,
    /// The length of each of the two axes, and its stride in slices.
    batches: (usize, usize),
    steps: (usize, usize),
}

impl Kernel for ReverseSequence {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let options::ReverseSequence { seq_dim, batch_dim } = node.options()?;
        let shape = &node.input(0)?.shape;
        let lengths = node.input(1)?;
        let time = shape.axis(seq_dim)?;
        let batch = shape.axis(batch_dim)?;
        ensure!(time != batch, "axis {time} cannot hold both the sequences and the batch");
        check_integers(lengths)?;
        let [given] = lengths.shape.dims("the list of lengths")?;
        let batches = shape[batch];
        ensure!(given == batches, "it has {given} lengths for a batch of {batches}");

        let inner = time.max(batch) + 1;
        let count = shape.span(..inner);
        let axis = |axis: usize| (shape[axis], shape.span(axis + 1..inner));
        let picks = Picks::once(0, count, shape.span(inner..)).finish(node, count, shape)?;
        Ok(Self { picks, batches: axis(batch), steps: axis(time) })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let Self { picks, batches: (batches, batch_stride), steps: (steps, stride) } = *self;
        let lengths = io.ints(1)?;
        let positions = io.scratch(picks.picks)?;
        if let Some(length) = lengths.iter().find(|length| !(0..=steps as i64).contains(length)) {
            bail!("the length {length} is outside a sequence of {steps}");
        }
        for (at, position) in positions.iter_mut().enumerate() {
            let length = lengths.get(at / batch_stride % batches) as usize;
            let step = at / stride % steps;
            *position = if step < length { at - step * stride + (length - 1 - step) * stride } else { at };
        }
        picks.run(io, positions)
    }
}
