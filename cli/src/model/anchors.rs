//! What MediaPipe's metadata says about a detector's anchors, and about the boxes that are relative to them.

use flintlite::Model;

use super::metadata;
use super::table::Table;

/// In shares of the input's width and height.
#[derive(Clone, Copy)]
pub struct Anchor {
    pub centre: [f64; 2],
    pub size: [f64; 2],
}

pub enum Anchors {
    Listed(Vec<Anchor>),
    /// A layer for each stride. Neighbours of one stride share their cells.
    Strided {
        strides: Vec<u32>,
        offset: [f64; 2],
        sizes: Sizes,
    },
}

/// The sizes of the anchors at each cell, which grow from layer to layer.
pub struct Sizes {
    pub least_scale: f64,
    pub most_scale: f64,
    pub aspect_ratios: Vec<f64>,
    /// That of one more anchor, between this layer's scale and the next's.
    pub interpolated_ratio: Option<f64>,
    /// Whether they all count as 1 by 1.
    pub are_fixed: bool,
}

/// How a row of the output gives a box and its keypoints.
pub struct Coding {
    /// What the offsets of the centre are divided by, across and down.
    pub centre_scale: [f64; 2],
    pub size_scale: [f64; 2],
    pub is_x_first: bool,
    pub is_exponential: bool,
    /// Whether the scores are logits. `None` if only their values show it.
    pub needs_sigmoid: Option<bool>,
    pub box_start: usize,
    pub keypoints: KeypointColumns,
    /// Whether the first score is for no object.
    pub has_background: bool,
}

#[derive(Clone, Copy)]
pub struct KeypointColumns {
    pub start: usize,
    pub count: usize,
    pub step: usize,
}

impl Sizes {
    pub fn of_layer(&self, layer: usize, layers: usize) -> Vec<[f64; 2]> {
        let scale = |layer: usize| match layers {
            _ if layer == layers => 1.0,
            1 => self.least_scale.midpoint(self.most_scale),
            _ => self.least_scale + (self.most_scale - self.least_scale) * layer as f64 / (layers - 1) as f64,
        };
        let between = self.interpolated_ratio.map(|ratio| ((scale(layer) * scale(layer + 1)).sqrt(), ratio));
        let all = self.aspect_ratios.iter().map(|&ratio| (scale(layer), ratio)).chain(between);
        all.map(|(scale, ratio)| if self.are_fixed { [1.0; 2] } else { Self::one(scale, ratio) }).collect()
    }

    pub fn one(scale: f64, aspect_ratio: f64) -> [f64; 2] {
        [scale * aspect_ratio.sqrt(), scale / aspect_ratio.sqrt()]
    }
}

/// Both of MediaPipe's schemas have the anchors and the coding in these slots.
const ANCHORS: usize = 1;
const CODING: usize = 2;

pub fn stated(model: &Model) -> Option<(Anchors, Coding)> {
    let objects = metadata::custom(model, "DETECTOR_METADATA").and_then(of_object_detector);
    objects.or_else(|| of_face_detector(metadata::custom(model, "FACE_DETECTOR_METADATA")?))
}

fn of_object_detector(root: Table) -> Option<(Anchors, Coding)> {
    let anchor = |table: Table| Anchor { centre: pair(table, 0), size: pair(table, 2) };
    let anchors = root.table(ANCHORS)?.table(0)?.all_tables(0).map(anchor).collect();
    let table = root.table(CODING)?;
    let coding = Coding {
        centre_scale: pair(table, 6),
        size_scale: pair(table, 8),
        is_x_first: false,
        is_exponential: table.flag(10),
        needs_sigmoid: Some(table.flag(11)),
        box_start: 0,
        keypoints: keypoint_columns(table, 3),
        has_background: false,
    };
    Some((Anchors::Listed(anchors), coding))
}

fn of_face_detector(root: Table) -> Option<(Anchors, Coding)> {
    let table = root.table(ANCHORS)?;
    let sizes = Sizes {
        least_scale: table.real(2),
        most_scale: table.real(3),
        aspect_ratios: table.words(7).map(|bits| f32::from_bits(bits).into()).collect(),
        interpolated_ratio: Some(table.real(9)).filter(|&ratio| ratio > 0.0),
        are_fixed: table.flag(8),
    };
    let anchors = Anchors::Strided { strides: table.words(6).collect(), offset: pair(table, 4), sizes };
    let table = root.table(CODING)?;
    let coding = Coding {
        centre_scale: pair(table, 7),
        size_scale: pair(table, 9),
        is_x_first: table.flag(12),
        is_exponential: false,
        needs_sigmoid: Some(table.flag(13)),
        box_start: table.word(3).unwrap_or(0) as usize,
        keypoints: keypoint_columns(table, 4),
        has_background: false,
    };
    Some((anchors, coding))
}

fn pair(table: Table, first_slot: usize) -> [f64; 2] {
    [table.real(first_slot), table.real(first_slot + 1)]
}

fn keypoint_columns(table: Table, first_slot: usize) -> KeypointColumns {
    let field = |offset: usize| table.word(first_slot + offset).unwrap_or(0) as usize;
    KeypointColumns { start: field(0), count: field(1), step: field(2).max(2) }
}
