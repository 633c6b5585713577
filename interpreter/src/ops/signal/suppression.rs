//! NON_MAX_SUPPRESSION_V4, and V5, which can lower the scores of overlapping boxes instead.

use std::cmp::Reverse;

use flintlite_kernels::signal::boxes::{Corners, overlap, rank, score_of};

use super::queue::Queue;
use crate::ops::prelude::*;

pub(super) struct Suppression {
    gives_scores: bool,
    queue: Queue,
}

impl Kernel for Suppression {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let boxes = &node.input_of(0, DataType::F32)?.shape;
        let scores = &node.input_of(1, DataType::F32)?.shape;
        let [count] = scores.dims("the list of scores")?;
        ensure!(boxes[..] == [count, 4], "{count} scores have boxes of shape {boxes}");
        for index in 3..node.input_count() {
            ensure!(node.input_of(index, DataType::F32)?.elements() == 1, "input {index} must be one value");
        }
        let gives_scores = node.output_count() == 3;
        let limit = Shape::from_signed(&[node.ints(2)?.scalar()?])?;
        node.set_output(0, DataType::I32, &limit)?;
        if gives_scores {
            node.set_output(1, DataType::F32, &limit)?;
        }
        node.set_output(node.output_count() - 1, DataType::I32, &[])?;
        node.reserve::<Corners>(count);
        Ok(Self { gives_scores, queue: Queue::default() })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let (boxes, scores) = (io.input_as::<Corners>(0)?, io.input::<f32>(1)?);
        let (overlap_limit, floor) = (io.input::<f32>(3)?[0], io.input::<f32>(4)?[0]);
        let sigma = io.optional_input::<f32>(5)?.map_or(0.0, |sigma| sigma[0]);
        ensure!(sigma >= 0.0, "sigma is {sigma}, but must not be negative");
        let chosen = io.output::<i32>(0)?;
        let chosen_scores = if self.gives_scores { io.output::<f32>(1)? } else { &mut [] };
        chosen.fill(0);
        chosen_scores.fill(0.0);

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
        let (wanted, mut count) = (chosen.len().min(queue.len()), 0);
        'candidates: while count < wanted
            && let Some((before, Reverse([index, met]))) = queue.pop()
        {
            io.context.canceller.check()?;
            let (own, mut score) = (ordered[index as usize], score_of(before));
            for &other in chosen[met as usize..count].iter().rev() {
                let shared = overlap(&own, &ordered[other as usize]);
                if sigma > 0.0 && shared != 0.0 {
                    score *= (-0.5 / sigma * shared * shared).exp();
                }
                if shared >= overlap_limit || score <= floor || score.is_nan() {
                    continue 'candidates;
                }
            }
            // As in LiteRT a chosen box queues again, unless it would suppress itself: one with no area does not.
            if rank(score) != before || overlap(&own, &own) < overlap_limit {
                queue.push((rank(score), Reverse([index, count as u32])));
            }
            if rank(score) == before {
                chosen[count] = index as i32;
                if self.gives_scores {
                    chosen_scores[count] = score;
                }
                count += 1;
            }
        }
        io.output(1 + usize::from(self.gives_scores))?.fill(count as i32);
        Ok(())
    }
}
