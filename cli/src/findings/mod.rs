//! What a model's outputs mean: classes, boxes, a mask or a picture. Nothing here parses flags or prints.

mod boxes;
mod classes;
mod decode;
mod mask;
mod naming;
mod picture;

use std::path::PathBuf;

use anyhow::{Context, Result};
use flintlite::Model;
use flintlite_schema::Subgraph;

pub use boxes::{Detection, Keypoint};
pub use classes::Ranking;
pub use decode::Family;
pub use mask::Mask;
pub use picture::Painting;

use crate::array::{Array, Number};
use crate::input::{self, Framing};
use crate::labels::Names;
use crate::model::{Entry, Port, graph};
use decode::Decoder;
use naming::Naming;

const DEFAULT_TOP: usize = 5;
const BOX_THRESHOLD: f64 = 0.5;
const POSE_THRESHOLD: f64 = 0.3;

pub struct Findings {
    /// The best classes of each row of each output that holds scores.
    pub rankings: Vec<Ranking>,
    /// `None` unless the model is a detector.
    pub boxes: Option<Vec<Detection>>,
    pub mask: Option<Mask>,
    /// The least score of a keypoint that counts as seen.
    pub keypoint_threshold: f64,
    /// How many outputs were read.
    outputs: usize,
}

impl Findings {
    /// Whether they say what this output holds.
    pub fn cover(&self, output: usize) -> bool {
        self.boxes.is_some() && output < self.outputs
            || self.mask.as_ref().is_some_and(|mask| mask.output == output)
            || self.rankings.iter().any(|ranking| ranking.output == output)
    }
}

pub struct Class {
    pub index: usize,
    pub label: Option<String>,
}

impl Class {
    fn new(index: usize, names: &Names) -> Self {
        Self { index, label: names.get(&index).map(|&name| name.into()) }
    }

    pub fn name(&self) -> String {
        self.label.clone().unwrap_or_else(|| format!("class {}", self.index))
    }
}

/// An output that holds numbers.
#[derive(Clone, Copy)]
struct Output<'a> {
    index: usize,
    port: &'a Port,
    array: &'a Array,
}

impl<'a> Output<'a> {
    fn shape(self) -> &'a [usize] {
        &self.array.shape
    }

    fn reals(self) -> Vec<f64> {
        self.array.values(self.port).map(Number::real).collect()
    }
}

/// What the user has said about the outputs.
pub struct Settings {
    pub labels: Option<PathBuf>,
    /// How many classes to give. To ask for some is to say that the outputs are scores.
    pub top: Option<usize>,
    pub threshold: Option<f64>,
    pub family: Option<Family>,
}

pub struct Reader<'a> {
    graph: &'a Subgraph,
    ports: &'a [Port],
    naming: Naming,
    decoder: Option<Decoder<'a>>,
    /// The size of the picture that the model takes, for one that is given as an array.
    stored_size: Option<[u32; 2]>,
    settings: Settings,
}

impl<'a> Reader<'a> {
    pub fn new(model: &'a Model, entry: &'a Entry, settings: Settings) -> Result<Self> {
        let naming = Naming::new(model, &entry.outputs, settings.labels.as_deref())?;
        let graph = &model.file().subgraphs[entry.subgraph];
        let decoder = Decoder::new(settings.family, model, graph, &entry.outputs);
        let stored_size = entry.inputs.iter().find_map(input::picture_size);
        Ok(Self { graph, ports: &entry.outputs, naming, decoder, stored_size, settings })
    }

    /// `framing` is that of the picture that the model was given.
    pub fn read(&self, arrays: &[Array], framing: Option<&Framing>) -> Result<Findings> {
        let outputs = self.outputs(arrays);
        let boxes = self.boxes(&outputs, framing)?;
        // What a raw detector gives beside its boxes are parts of masks, at most.
        let masked = framing.filter(|_| self.decoder.is_none());
        let mask = masked.and_then(|framing| outputs.iter().find_map(|&output| self.mask(output, framing)));
        let mask = mask.transpose()?;
        let is_spatial = boxes.is_some() || mask.is_some();
        let rankings = if is_spatial { Vec::new() } else { self.rankings(&outputs, framing.is_some())? };
        let keypoint_threshold = self.settings.threshold.unwrap_or(POSE_THRESHOLD);
        Ok(Findings { rankings, boxes, mask, keypoint_threshold, outputs: self.ports.len() })
    }

    /// The first output that is a picture, one in colour before a grey one.
    pub fn painting(&self, arrays: &[Array], framing: Option<&Framing>) -> Option<Painting> {
        let planes = self.outputs(arrays).into_iter().filter_map(picture::Planes::of);
        Some(planes.min_by_key(|planes| planes.channels == 1)?.paint(framing))
    }

    fn outputs<'s>(&'s self, arrays: &'s [Array]) -> Vec<Output<'s>> {
        let outputs = self.ports.iter().zip(arrays).enumerate();
        let outputs = outputs.map(|(index, (port, array))| Output { index, port, array });
        outputs.filter(|output| output.array.numbers().next().is_some()).collect()
    }

    fn boxes(&self, outputs: &[Output], framing: Option<&Framing>) -> Result<Option<Vec<Detection>>> {
        let placement = framing.map(|framing| framing.placement);
        let is_pose = self.settings.family == Some(Family::Movenet);
        let threshold =
            self.settings.threshold.unwrap_or(if is_pose { POSE_THRESHOLD } else { BOX_THRESHOLD });
        if let Some(lists) = boxes::Lists::find(outputs) {
            let classes = graph::class_count(self.graph, lists.classes.port.tensor);
            let names = self.naming.of_classes(lists.classes.index, classes)?;
            let found = lists.candidates().into_iter().filter(|candidate| candidate.score >= threshold);
            return Ok(Some(found.map(|candidate| candidate.into_detection(&names, placement)).collect()));
        }
        let Some(decoder) = &self.decoder else { return Ok(None) };
        let input = placement.map(|placement| placement.input).or(self.stored_size);
        let input = input.context("cannot decode the outputs: no input is a picture");
        let decoded = match input.and_then(|input| decoder.decode(outputs, input, threshold)) {
            // Metadata that does not fit its model must not keep the model from running.
            Err(_) if self.settings.family.is_none() => return Ok(None),
            decoded => decoded?,
        };
        let names = self.naming.of_classes(decoded.output, Some(decoded.classes))?;
        let within_picture =
            |found: Detection| Detection { edges: found.edges.map(|edge| edge.clamp(0.0, 1.0)), ..found };
        Ok(Some(
            decoded
                .boxes
                .into_iter()
                .map(|found| within_picture(found.into_detection(&names, placement)))
                .collect(),
        ))
    }

    fn mask(&self, output: Output, framing: &Framing) -> Option<Result<Mask>> {
        let grid = mask::Grid::of(output, framing)?;
        let classes = grid.classes().or_else(|| graph::class_count(self.graph, output.port.tensor));
        // Three channels without three labels are more likely a picture.
        if grid.depth == 3 && self.naming.of_scores(output.index, 3).is_none() {
            return None;
        }
        Some(self.naming.of_classes(output.index, classes).map(|names| grid.mask(&names, framing.placement)))
    }

    /// A vector may as well be an embedding, so something must show that it holds scores.
    fn rankings(&self, outputs: &[Output], is_of_picture: bool) -> Result<Vec<Ranking>> {
        let mut rankings = Vec::new();
        let mut is_named = false;
        for &output in outputs {
            let Some(scores) = classes::Scores::of(output) else { continue };
            let names = self.naming.of_scores(output.index, scores.classes);
            let is_only = outputs.len() == 1;
            let is_evident = graph::is_softmax(self.graph, output.port.tensor)
                || scores.add_up()
                || is_only && (self.settings.top.is_some() || is_of_picture && scores.fit_imagenet());
            if names.is_some() || scores.is_one_real_row() && is_evident {
                is_named |= names.is_some();
                rankings.extend(
                    scores.rank(self.settings.top.unwrap_or(DEFAULT_TOP), &names.unwrap_or_default()),
                );
            }
        }
        if !is_named {
            self.naming.refuse_unused(outputs)?;
        }
        Ok(rankings)
    }
}
