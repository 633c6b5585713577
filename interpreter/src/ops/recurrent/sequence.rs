//! The RNN and LSTM ops: one step, a sequence, or a sequence in both directions.

use super::direction::Direction;
use super::inputs::{Clock, describe};
use super::parts::Products;
use crate::ops::prelude::*;

pub(super) struct Sequence {
    forward: Direction,
    backward: Option<Direction>,
    /// Both directions' values lie side by side in the first output.
    merged: bool,
    scratch: usize,
}

impl Kernel for Sequence {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let (settings, forward, backward) = describe(node)?;
        let input = node.input(0)?;
        let merged = settings.merge_outputs;
        let clock = match (settings.time_major, &input.shape[..]) {
            (None, &[batch, _]) => Clock { steps: 1, batch, time_major: true, backward: false },
            (Some(true), &[steps, batch, _]) => Clock { steps, batch, time_major: true, backward: false },
            (Some(false), &[batch, steps, _]) => Clock { steps, batch, time_major: false, backward: false },
            (timed, _) => {
                let rank = if timed.is_some() { 3 } else { 2 };
                bail!("the input has shape {}, but must have rank {rank}", input.shape)
            }
        };
        let mut products = Products::default();
        let mut plan = |places, clock| Direction::new(node, &mut products, &settings, places, clock);
        let forward = plan(forward, clock)?;
        let backward = backward.map(|places| plan(places, Clock { backward: true, ..clock })).transpose()?;

        let first = forward.width;
        let second = backward.as_ref().map(|direction| direction.width);
        let widths = if merged { [Some(first + second.unwrap_or(0)), None] } else { [Some(first), second] };
        let given = node.output_count();
        let wanted = widths.iter().flatten().count();
        ensure!(given == wanted, Malformed, "it has {given} outputs, but needs {wanted}");
        for (index, width) in widths.into_iter().flatten().enumerate() {
            let leading = input.shape[..input.shape.rank() - 1].iter().copied();
            node.set_output(index, input.dtype, &leading.chain([width]).collect::<Shape>())?;
        }
        Ok(Self { forward, backward, merged, scratch: products.reserve(node) })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let scratch = io.scratch(self.scratch)?;
        let mut output = io.output_bytes(0)?;
        self.forward.run(io, output, 0, scratch)?;
        let Some(backward) = &mut self.backward else { return Ok(()) };
        if !self.merged {
            output = io.output_bytes(1)?;
        }
        backward.run(io, output, if self.merged { self.forward.width } else { 0 }, scratch)
    }
}
