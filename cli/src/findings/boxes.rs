//! Boxes, and the detectors that list them ready for use.

use super::{Class, Output};
use crate::input::Placement;
use crate::labels::Names;

/// COCO's keypoints of a person.
#[rustfmt::skip]
pub const BODY: [&str; 17] = [
    "nose", "left eye", "right eye", "left ear", "right ear", "left shoulder", "right shoulder", "left elbow",
    "right elbow", "left wrist", "right wrist", "left hip", "right hip", "left knee", "right knee", "left ankle",
    "right ankle",
];

/// The pairs of [`BODY`] that a skeleton joins.
#[rustfmt::skip]
const BONES: [[usize; 2]; 16] = [
    [0, 1], [0, 2], [1, 3], [2, 4], [5, 6], [5, 7], [7, 9], [6, 8], [8, 10], [5, 11], [6, 12], [11, 12], [11, 13],
    [13, 15], [12, 14], [14, 16],
];

pub struct Detection {
    pub class: Class,
    pub score: f64,
    /// Left, top, right and bottom, as shares of the picture.
    pub edges: [f64; 4],
    pub keypoints: Vec<Keypoint>,
}

#[derive(Clone, Copy)]
pub struct Keypoint {
    /// Across and down, in the same shares as its box.
    pub at: [f64; 2],
    pub score: Option<f64>,
}

impl Keypoint {
    pub fn is_seen(&self, threshold: f64) -> bool {
        self.score.is_none_or(|score| score >= threshold)
    }
}

impl Detection {
    fn is_body(&self) -> bool {
        self.keypoints.len() == BODY.len()
    }

    pub fn keypoint_name(&self, index: usize) -> String {
        if self.is_body() { BODY[index].into() } else { format!("point {index}") }
    }

    /// The keypoints at the ends of each bone, if it is a person.
    pub fn bones(&self) -> impl Iterator<Item = [Keypoint; 2]> {
        BONES.iter().filter(|_| self.is_body()).map(|ends| ends.map(|end| self.keypoints[end]))
    }
}

/// A box as the model sees it.
pub struct Candidate {
    pub class: usize,
    pub score: f64,
    /// Left, top, right and bottom, as shares of the input.
    pub edges: [f64; 4],
    pub keypoints: Vec<Keypoint>,
}

impl Candidate {
    pub fn into_detection(self, names: &Names, placement: Option<Placement>) -> Detection {
        let place = |point| placement.map_or(point, |placement| placement.to_picture(point));
        let [left, top, right, bottom] = self.edges;
        let [left, top] = place([left, top]);
        let [right, bottom] = place([right, bottom]);
        let mut found = Detection {
            class: Class::new(self.class, names),
            score: self.score,
            edges: [left, top, right, bottom],
            keypoints: self
                .keypoints
                .into_iter()
                .map(|point| Keypoint { at: place(point.at), ..point })
                .collect(),
        };
        if found.is_body() {
            found.class.label.get_or_insert_with(|| "person".into());
        }
        found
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
            keypoints: Vec::new(),
        };
        let boxes = self.boxes.reals();
        let rows = boxes.chunks_exact(4).zip(self.classes.reals()).zip(self.scores.reals());
        rows.take(self.count).map(candidate).collect()
    }
}
