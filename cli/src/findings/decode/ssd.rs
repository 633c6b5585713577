//! Single-shot detectors, whose boxes are relative to anchors: MediaPipe's, and TensorFlow's SSD.

use anyhow::{Context, Result, ensure};
use flintlite_schema::Subgraph;

use super::{Decoded, best, edges, suppress};
use crate::findings::Output;
use crate::findings::boxes::{Candidate, Keypoint};
use crate::model::anchors::{Anchor, Anchors, Coding, KeypointColumns, Sizes};
use crate::model::graph;

/// The defaults of TensorFlow for objects, and of MediaPipe for faces and hands, which hardly overlap.
const MOST_OBJECT_OVERLAP: f64 = 0.6;
const MOST_BLAZE_OVERLAP: f64 = 0.3;
const BOX_COLUMNS: usize = 4;
const CELL_CENTRE: [f64; 2] = [0.5; 2];

/// The two outputs, each with a row for each anchor.
#[derive(Clone, Copy)]
pub struct Heads<'a> {
    boxes: Output<'a>,
    scores: Output<'a>,
}

/// A feature map, with anchors of these sizes at each cell.
struct Layer {
    columns: usize,
    rows: usize,
    sizes: Vec<[f64; 2]>,
}

impl<'a> Heads<'a> {
    pub fn find(outputs: &[Output<'a>]) -> Option<Self> {
        let tables: Vec<_> =
            outputs.iter().copied().filter(|output| matches!(output.shape(), [1, _, _])).collect();
        let [first, second] = tables[..] else { return None };
        let orders = [Self { boxes: first, scores: second }, Self { boxes: second, scores: first }];
        let fitting = orders
            .into_iter()
            .filter(|heads| heads.width() >= BOX_COLUMNS && first.shape()[1] == second.shape()[1]);
        // Where both could be the boxes, the metadata, the width or the name tells.
        fitting.min_by_key(|Self { boxes, scores }| {
            let is_named = |word: &str| boxes.port.tensor_name.to_lowercase().contains(word);
            let is_said = boxes.port.hints.box_order.is_some() || scores.port.hints.labels.is_some();
            (!is_said, boxes.shape()[2] != BOX_COLUMNS, is_named("class") || is_named("score"))
        })
    }

    fn count(self) -> usize {
        self.boxes.shape()[1]
    }

    fn width(self) -> usize {
        self.boxes.shape()[2]
    }

    pub fn decode_as_stated(
        self,
        anchors: &Anchors,
        coding: &Coding,
        input: [u32; 2],
        threshold: f64,
    ) -> Result<Decoded> {
        let anchors = match anchors {
            Anchors::Listed(anchors) => anchors,
            Anchors::Strided { strides, offset, sizes } => {
                &self.spread(&strided(strides, sizes, input), *offset)
            }
        };
        self.decode(anchors, coding, threshold)
    }

    /// The feature maps that the boxes come from give the anchors' places; the family gives their sizes.
    pub fn decode_by_graph(self, graph: &Subgraph, input: [u32; 2], threshold: f64) -> Result<Decoded> {
        const UNKNOWN: &str =
            "no metadata gives the anchors, and the graph is neither a Blaze detector nor a plain SSD";
        let maps = graph::feature_maps(graph, self.boxes.port.tensor).context(UNKNOWN)?;
        // A stored shape is only a hint, and could ask for any amount of memory.
        let per_cell = |map: &graph::FeatureMap| (map.depth / self.width()).min(self.count());
        let layer = |map: &graph::FeatureMap, sizes| Layer { columns: map.width, rows: map.height, sizes };
        if self.width() > BOX_COLUMNS {
            let layers: Vec<_> = maps.iter().map(|map| layer(map, vec![[1.0; 2]; per_cell(map)])).collect();
            return self.decode(
                &self.spread(&layers, CELL_CENTRE),
                &blaze_coding(input, self.width()),
                threshold,
            );
        }
        let layers = maps.iter().enumerate().map(|(index, map)| layer(map, ssd_sizes(index, maps.len())));
        let layers: Vec<_> = layers.collect();
        ensure!(layers.iter().zip(&maps).all(|(layer, map)| layer.sizes.len() == per_cell(map)), UNKNOWN);
        self.decode(&self.spread(&layers, CELL_CENTRE), &SSD_CODING, threshold)
    }

    /// The layers' anchors, but at most one too many.
    fn spread(self, layers: &[Layer], [right, down]: [f64; 2]) -> Vec<Anchor> {
        let layers = layers.iter().filter(|layer| !layer.sizes.is_empty());
        let anchors = layers.flat_map(|&Layer { columns, rows, ref sizes }| {
            (0..rows.saturating_mul(columns)).flat_map(move |cell| {
                let x = ((cell % columns) as f64 + right) / columns as f64;
                let y = ((cell / columns) as f64 + down) / rows as f64;
                sizes.iter().map(move |&size| Anchor { centre: [x, y], size })
            })
        });
        anchors.take(self.count() + 1).collect()
    }

    fn decode(self, anchors: &[Anchor], coding: &Coding, threshold: f64) -> Result<Decoded> {
        let KeypointColumns { start, count, step } = coding.keypoints;
        let keypoints_end = if count == 0 { 0 } else { start.saturating_add(count.saturating_mul(step)) };
        ensure!(
            anchors.len() == self.count(),
            "the anchors do not match the {} boxes in number",
            self.count()
        );
        ensure!(
            keypoints_end.max(coding.box_start.saturating_add(BOX_COLUMNS)) <= self.width(),
            "the metadata describes more than a box's {} values",
            self.width()
        );
        let scores = self.scores.reals();
        let classes = self.scores.shape()[2];
        let first_class = usize::from(coding.has_background && classes > 1);
        let are_logits = || scores.iter().any(|&score| !(0.0..=1.0).contains(&score));
        let needs_sigmoid = coding.needs_sigmoid.unwrap_or_else(are_logits);
        let candidate = |((row, scores), anchor): ((&[f64], &[f64]), &Anchor)| {
            let (class, score) = best(&scores[first_class..])?;
            let score = if needs_sigmoid { 1.0 / (1.0 + (-score).exp()) } else { score };
            (score >= threshold).then(|| {
                let (edges, keypoints) = place(row, anchor, coding);
                Candidate { class, score, edges, keypoints }
            })
        };
        let boxes = self.boxes.reals();
        let rows = boxes.chunks_exact(self.width()).zip(scores.chunks_exact(classes)).zip(anchors);
        let most_overlap = if count > 0 { MOST_BLAZE_OVERLAP } else { MOST_OBJECT_OVERLAP };
        let boxes = suppress(rows.filter_map(candidate).collect(), most_overlap);
        Ok(Decoded { boxes, output: self.scores.index, classes: classes - first_class })
    }
}

/// A row's box and keypoints.
fn place(row: &[f64], anchor: &Anchor, coding: &Coding) -> ([f64; 4], Vec<Keypoint>) {
    let stored = |column: usize, axis: usize| row[column + if coding.is_x_first { axis } else { 1 - axis }];
    let point = |column: usize| {
        [0, 1].map(|axis| {
            anchor.centre[axis] + stored(column, axis) / coding.centre_scale[axis] * anchor.size[axis]
        })
    };
    let size = [0, 1].map(|axis| {
        let length = stored(coding.box_start + 2, axis) / coding.size_scale[axis];
        anchor.size[axis] * if coding.is_exponential { length.exp() } else { length }
    });
    let KeypointColumns { start, count, step } = coding.keypoints;
    let keypoints = (0..count).map(|index| Keypoint { at: point(start + index * step), score: None });
    (edges(point(coding.box_start), size), keypoints.collect())
}

fn strided(strides: &[u32], sizes: &Sizes, input: [u32; 2]) -> Vec<Layer> {
    let numbered: Vec<_> = strides.iter().map(|&stride| stride.max(1)).enumerate().collect();
    let layer = |run: &[(usize, u32)]| {
        let [columns, rows] = input.map(|length| length.div_ceil(run[0].1) as usize);
        Layer {
            columns,
            rows,
            sizes: run.iter().flat_map(|&(index, _)| sizes.of_layer(index, strides.len())).collect(),
        }
    };
    numbered.chunk_by(|a, b| a.1 == b.1).map(layer).collect()
}

/// BlazeFace, BlazePalm and BlazePose give pixels from the centre of a cell: a box, and then keypoints.
fn blaze_coding(input: [u32; 2], width: usize) -> Coding {
    Coding {
        centre_scale: input.map(f64::from),
        size_scale: input.map(f64::from),
        is_x_first: true,
        is_exponential: false,
        needs_sigmoid: None,
        box_start: 0,
        keypoints: KeypointColumns { start: BOX_COLUMNS, count: (width - BOX_COLUMNS) / 2, step: 2 },
        has_background: false,
    }
}

/// The defaults of TensorFlow's Object Detection API, as are the sizes below.
const SSD_CODING: Coding = Coding {
    centre_scale: [10.0; 2],
    size_scale: [5.0; 2],
    is_x_first: false,
    is_exponential: true,
    needs_sigmoid: None,
    box_start: 0,
    keypoints: KeypointColumns { start: 0, count: 0, step: 0 },
    has_background: true,
};

fn ssd_sizes(layer: usize, layers: usize) -> Vec<[f64; 2]> {
    let sizes = Sizes {
        least_scale: 0.2,
        most_scale: 0.95,
        aspect_ratios: vec![1.0, 2.0, 0.5, 3.0, 1.0 / 3.0],
        interpolated_ratio: Some(1.0),
        are_fixed: false,
    };
    match layer {
        0 => {
            vec![Sizes::one(0.1, 1.0), Sizes::one(sizes.least_scale, 2.0), Sizes::one(sizes.least_scale, 0.5)]
        }
        _ => sizes.of_layer(layer, layers),
    }
}
