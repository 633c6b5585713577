//! Recognises outputs as classes, boxes or a mask.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use flintlite::Model;

use super::OutputArgs;
use super::labels::Labels;
use crate::array::{Array, Number};
use crate::input::Picture;
use crate::model::Port;

#[derive(Default)]
pub struct Findings {
    /// The best classes of each row of each output that holds scores.
    pub rankings: Vec<Ranking>,
    /// `None` unless the model is a detector.
    pub boxes: Option<Vec<Detection>>,
    pub mask: Option<Mask>,
}

pub struct Class {
    pub index: usize,
    pub label: Option<String>,
}

impl Class {
    pub fn name(&self) -> String {
        self.label.clone().unwrap_or_else(|| format!("class {}", self.index))
    }
}

pub struct Ranking {
    pub output: usize,
    pub row: usize,
    pub best: Vec<(Class, f64)>,
}

pub struct Detection {
    pub class: Class,
    pub score: f64,
    /// Left, top, right and bottom, as shares of the picture.
    pub edges: [f64; 4],
}

pub struct Mask {
    pub height: usize,
    pub width: usize,
    /// The class of each pixel, row by row.
    pub pixels: Vec<usize>,
    /// The classes that occur and their shares of the pixels, largest first.
    pub shares: Vec<(Class, f64)>,
}

pub struct Reader<'a> {
    ports: &'a [Port],
    args: &'a OutputArgs,
    /// Those that the metadata ties to each output.
    own_labels: Vec<Option<Labels>>,
    /// From `--labels`, else a file in the model that no output claims.
    other_labels: Option<Labels>,
}

impl<'a> Reader<'a> {
    pub fn new(model: &Model, ports: &'a [Port], args: &'a OutputArgs) -> Result<Self> {
        let own = |port| args.labels.is_none().then(|| Labels::of_port(model, port)).flatten();
        let own_labels: Vec<_> = ports.iter().map(own).collect();
        let other_labels = match &args.labels {
            Some(path) => Some(Labels::open(path)?),
            None => Labels::of_model(model).filter(|_| own_labels.iter().all(Option::is_none)),
        };
        Ok(Self { ports, args, own_labels, other_labels })
    }

    pub fn read(&self, arrays: &[Array], picture: Option<&Picture>) -> Result<Findings> {
        let outputs = || (0..arrays.len()).filter(|&index| arrays[index].numbers().next().is_some());
        let boxes = self.boxes(arrays);
        let mask =
            picture.and_then(|picture| outputs().find_map(|index| self.mask(index, &arrays[index], picture)));
        let classifies = picture.is_some() && arrays.len() == 1;
        let scored = outputs().filter(|_| boxes.is_none() && mask.is_none());
        let rankings: Vec<_> =
            scored.flat_map(|index| self.rankings(index, &arrays[index], classifies)).collect();

        let classes = rankings
            .iter()
            .flat_map(|ranking| &ranking.best)
            .chain(mask.iter().flat_map(|mask| &mask.shares));
        let unused = boxes.is_none()
            && self.args.top > 0
            && classes.into_iter().all(|(class, _)| class.label.is_none());
        if let (Some(path), Some(labels), true) = (&self.args.labels, &self.other_labels, unused) {
            let shapes: Vec<_> = arrays.iter().map(|array| format!("{:?}", array.shape)).collect();
            bail!(
                "{} names {} classes, but the outputs have shape {}",
                path.display(),
                labels.count,
                shapes.join(", ")
            );
        }
        Ok(Findings { rankings, boxes, mask })
    }

    fn reals(&self, output: usize, array: &Array) -> Vec<f64> {
        array.values(&self.ports[output]).map(Number::real).collect()
    }

    /// An output's labels and where class 0 is among them. Where the number of classes is known, they must fit it.
    fn labels(&self, output: usize, classes: Option<usize>) -> Option<(&Labels, isize)> {
        let labels = self.own_labels[output].as_ref().or(self.other_labels.as_ref())?;
        Some((labels, classes.map_or(Some(0), |classes| labels.offset_for(classes))?))
    }

    /// Scores have labels that fit, add up to 1, or are all that the model says about a picture.
    fn rankings(&self, output: usize, array: &Array, classifies: bool) -> Vec<Ranking> {
        let is_real = self.ports[output].is_real();
        let long: Vec<_> = array.shape.iter().copied().filter(|&length| length > 1).collect();
        let count = match long[..] {
            [count] => count,
            [_, count] if array.shape.len() == 2 => count,
            _ => return Vec::new(),
        };
        let (scores, labels) = (self.reals(output, array), self.labels(output, Some(count)));
        let adds_up = |row: &[f64]| {
            row.iter().all(|&score| score >= 0.0) && (row.iter().sum::<f64>() - 1.0).abs() < 0.05
        };
        if labels.is_none() && !(is_real && long.len() == 1 && (classifies || adds_up(&scores))) {
            return Vec::new();
        }
        let rank = |(row, scores): (usize, &[f64])| {
            let mut order: Vec<_> = (0..count).collect();
            order.sort_by(|&a, &b| {
                scores[a].is_nan().cmp(&scores[b].is_nan()).then(scores[b].total_cmp(&scores[a]))
            });
            let best =
                order.into_iter().take(self.args.top).map(|index| (class(index, labels), scores[index]));
            Ranking { output, row, best: best.collect() }
        };
        scores.chunks_exact(count).enumerate().map(rank).collect()
    }

    /// The four results of `TFLite_Detection_PostProcess` and its like, in any order.
    fn boxes(&self, arrays: &[Array]) -> Option<Vec<Detection>> {
        let shaped = |shape: Vec<usize>| (0..arrays.len()).filter(move |&index| arrays[index].shape == shape);
        let boxes = arrays.iter().position(|array| matches!(array.shape[..], [1, _, 4]))?;
        let room = arrays[boxes].shape[1];
        let count = shaped(vec![1]).next()?;
        let mut lists: [usize; 2] = shaped(vec![1, room]).collect::<Vec<_>>().try_into().ok()?;
        let found = room.min(*self.reals(count, &arrays[count]).first()? as usize);

        // Classes are whole numbers and scores at most 1. Where that does not tell, classes come first.
        let could_be_scores = |index| self.reals(index, &arrays[index]).iter().take(found).all(|&x| x <= 1.0);
        let could_be_classes = |index| {
            self.reals(index, &arrays[index]).iter().take(found).all(|x| (x - x.round()).abs() < 1e-3)
        };
        lists.sort_by_key(|&index| {
            (!could_be_classes(index), could_be_scores(index), self.ports[index].tensor)
        });
        let order = self.ports[boxes].hints.box_order.unwrap_or([1, 0, 3, 2]);
        let labels = self.labels(lists[0], None);
        let [boxes, classes, scores] =
            [boxes, lists[0], lists[1]].map(|index| self.reals(index, &arrays[index]));
        let detections =
            boxes.chunks_exact(4).zip(classes).zip(scores).take(found).map(|((edges, index), score)| {
                Detection {
                    class: class(index.round() as usize, labels),
                    score,
                    edges: order.map(|edge| edges[edge]),
                }
            });
        Some(detections.filter(|detection| detection.score >= self.args.threshold).collect())
    }

    /// A class, a score, or a score for each class, at each point of a grid like the picture's.
    fn mask(&self, output: usize, array: &Array, picture: &Picture) -> Option<Mask> {
        let (height, width, depth) = match array.shape[..] {
            [1, depth, height, width] if picture.channels_first => (height, width, depth),
            [1, height, width, depth] => (height, width, depth),
            [1, height, width] => (height, width, 1),
            _ => return None,
        };
        let [across, down] = [picture.fed[1] as f64 / width as f64, picture.fed[0] as f64 / height as f64];
        let holds_classes = depth == 1 && self.ports[output].is_whole();
        let labels = match depth {
            1 if holds_classes => self.labels(output, None),
            _ => self.labels(output, Some(depth.max(2))),
        };
        // Three channels without three labels are more likely a picture.
        if across > 4.5 || (across / down - 1.0).abs() > 0.05 || depth == 3 && labels.is_none() {
            return None;
        }
        let (values, area) = (self.reals(output, array), height * width);
        let (pixel_step, class_step) = if picture.channels_first { (1, area) } else { (depth, 1) };
        let middle = if values.iter().any(|&value| value < 0.0) { 0.0 } else { 0.5 };
        let winner = |pixel: usize| match depth {
            1 if holds_classes => values[pixel] as usize,
            1 => usize::from(values[pixel] > middle),
            _ => {
                let score = |class: &usize| values[pixel * pixel_step + class * class_step];
                (0..depth).rev().max_by(|a, b| score(a).total_cmp(&score(b))).unwrap_or(0)
            }
        };
        let pixels: Vec<_> = (0..area).map(winner).collect();
        let mut counts = BTreeMap::<usize, usize>::new();
        pixels.iter().for_each(|&index| *counts.entry(index).or_default() += 1);
        let mut shares: Vec<_> = counts
            .into_iter()
            .map(|(index, count)| (class(index, labels), count as f64 / area as f64))
            .collect();
        shares.sort_by(|a, b| b.1.total_cmp(&a.1));
        Some(Mask { height, width, pixels, shares })
    }
}

fn class(index: usize, labels: Option<(&Labels, isize)>) -> Class {
    let label = labels.and_then(|(labels, offset)| labels.get(index.checked_add_signed(offset)?));
    Class { index, label: label.map(String::from) }
}
