//! A classifier's scores.

use super::{Class, Output};
use crate::labels::Names;

pub struct Ranking {
    pub output: usize,
    pub row: usize,
    pub best: Vec<(Class, f64)>,
}

/// An output whose shape is that of a score for each class, in one row or several.
pub struct Scores<'a> {
    output: Output<'a>,
    pub classes: usize,
}

impl<'a> Scores<'a> {
    pub fn of(output: Output<'a>) -> Option<Self> {
        let long: Vec<_> = output.shape().iter().copied().filter(|&length| length > 1).collect();
        match long[..] {
            [classes] => Some(Self { output, classes }),
            [_, classes] if output.shape().len() == 2 => Some(Self { output, classes }),
            _ => None,
        }
    }

    pub fn is_one_real_row(&self) -> bool {
        self.output.port.is_real() && self.output.array.len() == self.classes
    }

    /// To 1, within what quantization loses.
    pub fn add_up(&self) -> bool {
        let scores = || self.output.array.values(self.output.port).map(|score| score.real());
        scores().all(|score| score >= 0.0) && (scores().sum::<f64>() - 1.0).abs() < 0.05
    }

    /// ImageNet has 1000 classes, to which some models add a background.
    pub fn fit_imagenet(&self) -> bool {
        matches!(self.classes, 1000 | 1001)
    }

    pub fn rank(&self, top: usize, names: &Names) -> Vec<Ranking> {
        let rank = |(row, scores): (usize, &[f64])| {
            let mut order: Vec<_> = (0..self.classes).collect();
            order.sort_by(|&a, &b| {
                scores[a].is_nan().cmp(&scores[b].is_nan()).then(scores[b].total_cmp(&scores[a]))
            });
            let best = order.into_iter().take(top).map(|index| (Class::new(index, names), scores[index]));
            Ranking { output: self.output.index, row, best: best.collect() }
        };
        self.output.reals().chunks_exact(self.classes).enumerate().map(rank).collect()
    }
}
