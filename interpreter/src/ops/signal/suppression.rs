//! NON_MAX_SUPPRESSION_V4, and V5, which can lower the scores of overlapping boxes instead.

use std::cmp::Reverse;

use flintlite_kernels::signal::boxes::{Corners, overlap, rank, score_of};

use super::queue::Queue;
use crate::ops::prelude::*;

pub(super) struct Suppression {
    gives_scores: bool,
    selector: Selector,
}

impl Kernel for Suppression {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let selector = Selector::new(node)?;
        let gives_scores = node.output_count() == 3;
        let limit = Shape::from_signed(&[node.ints(2)?.scalar()?])?;
        node.set_output(0, DataType::I32, &limit)?;
        if gives_scores {
            node.set_output(1, DataType::F32, &limit)?;
        }
        node.set_output(node.output_count() - 1, DataType::I32, &[])?;
        Ok(Self { gives_scores, selector })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let rule = Rule::of(io)?;
        let chosen = io.output::<i32>(0)?;
        let chosen_scores = if self.gives_scores { io.output::<f32>(1)? } else { &mut [] };
        chosen.fill(0);
        chosen_scores.fill(0.0);
        let count = self.selector.select(io, rule, chosen, chosen_scores)?;
        io.output(1 + usize::from(self.gives_scores))?.fill(count as i32);
        Ok(())
    }
}

pub(in crate::ops) struct Rule {
    /// The least overlap that suppresses a box.
    pub overlap_limit: f32,
    /// A score must be above it.
    pub floor: f32,
    pub sigma: f32,
    /// As in LiteRT a chosen box queues again, unless it would suppress itself: one with no area does not.
    pub may_repeat: bool,
}

impl Rule {
    pub fn of(io: &mut Eval) -> Result<Self> {
        let sigma = io.optional_input::<f32>(5)?.map_or(0.0, |sigma| sigma[0]);
        ensure!(sigma >= 0.0, "sigma is {sigma}, but must not be negative");
        Ok(Self { overlap_limit: io.input(3)?[0], floor: io.input(4)?[0], sigma, may_repeat: true })
    }
}

/// Chooses among the boxes of a node's first input, by the scores in its second.
pub(in crate::ops) struct Selector {
    queue: Queue,
}

impl Selector {
    pub fn new(node: &mut Prepare) -> Result<Self> {
        let boxes = &node.input_of(0, DataType::F32)?.shape;
        let scores = &node.input_of(1, DataType::F32)?.shape;
        let [count] = scores.dims("the list of scores")?;
        ensure!(boxes[..] == [count, 4], "{count} scores have boxes of shape {boxes}");
        for index in 3..node.input_count() {
            ensure!(node.input_of(index, DataType::F32)?.elements() == 1, "input {index} must be one value");
        }
        node.reserve::<Corners>(count);
        Ok(Self { queue: Queue::default() })
    }

    /// Fills the start of `chosen`, and of `chosen_scores` unless that is empty, and gives the count.
    pub fn select(
        &mut self,
        io: &mut Eval,
        rule: Rule,
        chosen: &mut [i32],
        chosen_scores: &mut [f32],
    ) -> Result<usize> {
        let Rule { overlap_limit, floor, sigma, may_repeat } = rule;
        let boxes = io.input_as::<Corners>(0)?;
        let scores = io.input::<f32>(1)?;
        // The corners may come in either order.
        let ordered = io.scratch::<Corners>(boxes.len())?;
        for (ordered, &[y1, x1, y2, x2]) in ordered.iter_mut().zip(boxes) {
            *ordered = [y1.min(y2), x1.min(x2), y1.max(y2), x1.max(x2)];
        }
        // A candidate's numbers are its box, and how many of the chosen boxes it has met.
        let queue = self.queue.filled(io, scores.len(), |list| {
            let passing = (0..).zip(scores).filter(|entry| *entry.1 > floor);
            list.extend(passing.map(|(index, &score)| (rank(score), Reverse([index, 0]))));
        })?;
        let wanted = chosen.len().min(queue.len());
        let mut count = 0;
        'candidates: while count < wanted
            && let Some((before, Reverse([index, met]))) = queue.pop()
        {
            io.context.canceller.check()?;
            let own = ordered[index as usize];
            let mut score = score_of(before);
            for &other in chosen[met as usize..count].iter().rev() {
                let shared = overlap(&own, &ordered[other as usize]);
                if sigma > 0.0 && shared != 0.0 {
                    score *= (-0.5 / sigma * shared * shared).exp();
                }
                if shared >= overlap_limit || score <= floor || score.is_nan() {
                    continue 'candidates;
                }
            }
            if rank(score) != before || may_repeat && overlap(&own, &own) < overlap_limit {
                queue.push((rank(score), Reverse([index, count as u32])));
            }
            if rank(score) == before {
                chosen[count] = index as i32;
                if let Some(slot) = chosen_scores.get_mut(count) {
                    *slot = score;
                }
                count += 1;
            }
        }
        Ok(count)
    }
}
