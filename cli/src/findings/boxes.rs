//! Boxes, and the detectors that list them ready for use.

use super::{Class, Output};
use crate::input::Placement;
use crate::labels::Names;

pub struct Detection {
    pub class: Class,
    pub score: f64,
    /// Left, top, right and bottom, as shares of the picture.
    pub edges: [f64; 4],
}

/// A box as the model sees it.
pub struct Candidate {
    pub class: usize,
    pub score: f64,
    /// Left, top, right and bottom, as shares of the input.
    pub edges: [f64; 4],
}

impl Candidate {
    pub fn into_detection(self, names: &Names, placement: Option<Placement>) -> Detection {
        let place = |point| placement.map_or(point, |placement| placement.to_picture(point));
        let [left, top, right, bottom] = self.edges;
        let [left, top] = place([left, top]);
        let [right, bottom] = place([right, bottom]);
        Detection {
            class: Class::new(self.class, names),
            score: self.score,
            edges: [left, top, right, bottom],
        }
    }
}

/// The four results of `TFLite_Detection_PostProcess` and its like.
pub struct Lists<'a> {
    boxes: Output<'a>,
    pub classes: Output<'a>,
    scores: Output<'a>,
    count: usize,
}

impl<'a> Lists<'a> {
    /// They may be in any order.
    pub fn find(outputs: &[Output<'a>]) -> Option<Self> {
        let shaped =
            |shape: Vec<usize>| outputs.iter().copied().filter(move |output| output.shape() == shape);
        let boxes = *outputs.iter().find(|output| matches!(output.shape(), [1, _, 4]))?;
        let room = boxes.shape()[1];
        let count = room.min(*shaped(vec![1]).next()?.reals().first()? as usize);
        let mut lists: [Output; 2] = shaped(vec![1, room]).collect::<Vec<_>>().try_into().ok()?;
        // Classes are whole numbers and scores at most 1. Where that does not tell, classes come first.
        lists.sort_by_key(|list| {
            let values = &list.reals()[..count];
            let could_be_classes = values.iter().all(|value| (value - value.round()).abs() < 1e-3);
            let could_be_scores = values.iter().all(|&value| value <= 1.0);
            (!could_be_classes, could_be_scores, list.port.tensor)
        });
        let [classes, scores] = lists;
        Some(Self { boxes, classes, scores, count })
    }

    pub fn candidates(&self) -> Vec<Candidate> {
        const TOP_FIRST: [usize; 4] = [1, 0, 3, 2];
        let order = self.boxes.port.hints.box_order.unwrap_or(TOP_FIRST);
        let candidate = |((edges, class), score): ((&[f64], f64), f64)| Candidate {
            class: class.round() as usize,
            score,
            edges: order.map(|edge| edges[edge]),
        };
        let boxes = self.boxes.reals();
        let rows = boxes.chunks_exact(4).zip(self.classes.reals()).zip(self.scores.reals());
        rows.take(self.count).map(candidate).collect()
    }
}
