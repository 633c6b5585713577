//! Boxes and poses from the raw outputs of detectors.

mod movenet;
mod ssd;
mod yolo;

use anyhow::{Context, Result, bail};
use flintlite::Model;
use flintlite_schema::Subgraph;

use super::Output;
use super::boxes::Candidate;
use crate::model::Port;
use crate::model::anchors::{self, Anchors, Coding};

/// The most boxes that suppression keeps, which also bounds its time.
const MOST_BOXES: usize = 300;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Family {
    Yolov8,
    Yolox,
    Ssd,
    Movenet,
}

pub struct Decoder<'a> {
    family: Family,
    graph: &'a Subgraph,
    stated: Option<(Anchors, Coding)>,
}

pub struct Decoded {
    /// The best first.
    pub boxes: Vec<Candidate>,
    /// The output that holds the scores.
    pub output: usize,
    pub classes: usize,
}

impl<'a> Decoder<'a> {
    /// `None` unless a family is asked for, or the metadata shows one.
    pub fn new(asked: Option<Family>, model: &Model, graph: &'a Subgraph, ports: &[Port]) -> Option<Self> {
        /// How MediaPipe's older face detectors, which state no anchors, describe their output.
        const BLAZE_OUTPUT: &str = "raw boxes/keypoints";
        let stated = anchors::stated(model);
        let is_ssd = stated.is_some() || ports.iter().any(|port| port.hints.name == BLAZE_OUTPUT);
        Some(Self { family: asked.or(is_ssd.then_some(Family::Ssd))?, graph, stated })
    }

    /// `input` is the width and height of the picture that the model took.
    pub fn decode(&self, outputs: &[Output], input: [u32; 2], threshold: f64) -> Result<Decoded> {
        let (decoded, wanted) = match self.family {
            Family::Yolov8 => (yolo::v8(outputs, input, threshold), "[1, 4 + classes, cells]"),
            Family::Yolox => (yolo::x(outputs, input, threshold), "[1, cells, 5 + classes]"),
            Family::Movenet => (movenet::decode(outputs, threshold), "[1, 1, 17, 3] or [1, people, 56]"),
            Family::Ssd => {
                let decoded = ssd::Heads::find(outputs).map(|heads| match &self.stated {
                    Some((anchors, coding)) => heads.decode_as_stated(anchors, coding, input, threshold),
                    None => heads.decode_by_graph(self.graph, input, threshold),
                });
                (
                    decoded.transpose().context("cannot decode the boxes")?,
                    "[1, anchors, 4 or more] and [1, anchors, classes]",
                )
            }
        };
        let Some(decoded) = decoded else {
            let shapes: Vec<_> = outputs.iter().map(|output| format!("{:?}", output.shape())).collect();
            bail!("cannot decode outputs of shape {}; this family gives {wanted}", shapes.join(", "));
        };
        Ok(decoded)
    }
}

/// The index and the value of the greatest score.
fn best(scores: &[f64]) -> Option<(usize, f64)> {
    scores
        .iter()
        .copied()
        .enumerate()
        .filter(|(_, score)| !score.is_nan())
        .rev()
        .max_by(|a, b| a.1.total_cmp(&b.1))
}

fn edges([x, y]: [f64; 2], [width, height]: [f64; 2]) -> [f64; 4] {
    [x - width / 2.0, y - height / 2.0, x + width / 2.0, y + height / 2.0]
}

/// Non-maximum suppression: drops each box that overlaps a better one of its class by more than `most_overlap`.
fn suppress(mut boxes: Vec<Candidate>, most_overlap: f64) -> Vec<Candidate> {
    boxes.sort_by(|a, b| b.score.total_cmp(&a.score));
    let mut kept = Vec::<Candidate>::new();
    for found in boxes {
        let hides = |better: &Candidate| {
            better.class == found.class && overlap(better.edges, found.edges) > most_overlap
        };
        if kept.len() < MOST_BOXES && !kept.iter().any(hides) {
            kept.push(found);
        }
    }
    kept
}

/// Intersection over union.
fn overlap(a: [f64; 4], b: [f64; 4]) -> f64 {
    let area = |[left, top, right, bottom]: [f64; 4]| (right - left).max(0.0) * (bottom - top).max(0.0);
    let shared = area([a[0].max(b[0]), a[1].max(b[1]), a[2].min(b[2]), a[3].min(b[3])]);
    shared / (area(a) + area(b) - shared)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_box_is_hidden_only_by_a_better_one_of_its_class_that_is_kept() {
        let at = |class, score, left: f64| Candidate {
            class,
            score,
            edges: [left, 0.0, left + 4.0, 1.0],
            keypoints: Vec::new(),
        };
        let kept = suppress(vec![at(0, 0.8, 1.0), at(0, 0.9, 0.0), at(1, 0.6, 0.0), at(0, 0.7, 2.0)], 0.5);
        assert_eq!(kept.iter().map(|found| found.score).collect::<Vec<_>>(), [0.9, 0.7, 0.6]);
    }
}
