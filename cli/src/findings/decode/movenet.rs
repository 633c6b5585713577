//! MoveNet: the keypoints of one person, or of several with their boxes.

use super::Decoded;
use crate::findings::Output;
use crate::findings::boxes::{BODY, Candidate, Keypoint};

const POINTS: usize = BODY.len();
/// The keypoints, then the box's top, left, bottom and right, and its score.
const MULTIPOSE_COLUMNS: usize = 3 * POINTS + 5;

pub fn decode(outputs: &[Output], threshold: f64) -> Option<Decoded> {
    outputs.iter().find_map(|output| {
        let mut boxes: Vec<_> = match output.shape() {
            [1, 1, POINTS, 3] | [1, POINTS, 3] => alone(&output.reals(), threshold).into_iter().collect(),
            [1, _, MULTIPOSE_COLUMNS] => output.reals().as_chunks().0.iter().map(one_of_several).collect(),
            _ => return None,
        };
        boxes.retain(|found| found.score >= threshold);
        boxes.sort_by(|a, b| b.score.total_cmp(&a.score));
        Some(Decoded { boxes, output: output.index, classes: 1 })
    })
}

fn keypoints(values: &[f64]) -> Vec<Keypoint> {
    values.as_chunks().0.iter().map(|&[y, x, score]| Keypoint { at: [x, y], score: Some(score) }).collect()
}

/// The box and the score are those of the keypoints that were seen.
fn alone(values: &[f64], threshold: f64) -> Option<Candidate> {
    let keypoints = keypoints(values);
    let seen = || keypoints.iter().filter(|point| point.is_seen(threshold));
    let edge = |axis: usize, pick: fn(f64, f64) -> f64| seen().map(|point| point.at[axis]).reduce(pick);
    let edges = [edge(0, f64::min)?, edge(1, f64::min)?, edge(0, f64::max)?, edge(1, f64::max)?];
    let score = seen().filter_map(|point| point.score).sum::<f64>() / seen().count() as f64;
    Some(Candidate { class: 0, score, edges, keypoints })
}

fn one_of_several(row: &[f64; MULTIPOSE_COLUMNS]) -> Candidate {
    let [ref points @ .., top, left, bottom, right, score] = *row;
    Candidate { class: 0, score, edges: [left, top, right, bottom], keypoints: keypoints(points) }
}
