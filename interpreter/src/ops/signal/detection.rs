//! TFLite_Detection_PostProcess: from an SSD's anchors and scores to its best boxes.
//!
//! Scores are compared as they are stored, and a box is decoded only when its turn comes.

use std::cmp::Reverse;

use flintlite_kernels::Quantized;
use flintlite_kernels::signal::boxes::{Corners, Scores, overlap, rank, score_of};

use super::queue::Queue;
use super::settings::Settings;
use crate::ir::view;
use crate::ops::prelude::*;

pub(super) struct Detection {
    anchors: usize,
    classes: usize,
    /// 1 if each row of scores starts with the background's.
    background: usize,
    most_boxes: usize,
    /// The rows of the outputs for each box.
    labels: usize,
    /// Set if only boxes of one class suppress each other: the most boxes of a class.
    per_class: Option<usize>,
    least_rank: i32,
    most_overlap: f32,
    /// What the encodings of y, x, height and width were multiplied by.
    scales: [f64; 4],
    /// For each input, unless it holds floats.
    affines: [Option<Quantized>; 3],
    queue: Queue,
}

fn dequantize(Quantized { scale, zero_point, .. }: Quantized, value: i32) -> f32 {
    (value - zero_point) as f32 * scale
}

impl Kernel for Detection {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let settings = Settings::of(node)?;
        let encodings = &node.input(0)?.shape;
        let scores = &node.input(1)?.shape;
        let priors = &node.input(2)?.shape;
        let [batch, anchors, width] = encodings.dims("the boxes")?;
        let classes = settings.count("num_classes", 1)?;
        let fits = (batch == 1 && width >= 4)
            && matches!(scores[..], [1, rows, columns] if rows == anchors && columns.wrapping_sub(classes) <= 1)
            && matches!(priors[..], [rows, 4] if rows >= anchors);
        ensure!(fits, "boxes {encodings}, scores {scores} and anchors {priors} do not fit {classes} classes");
        let affine = |index: usize| match node.input(index)?.dtype {
            DataType::F32 => Ok(None),
            DataType::U8 => node.input(index)?.quantized().map(Some),
            _ => Err(node.unsupported_types()),
        };
        let affines = [affine(0)?, affine(1)?, affine(2)?];

        let most_boxes = settings.count("max_detections", 0)?;
        let labels = settings.count("max_classes_per_detection", 1)?;
        let rows = most_boxes.saturating_mul(labels);
        for (index, shape) in [&[1, rows, 4][..], &[1, rows], &[1, rows], &[1]].into_iter().enumerate() {
            node.set_output(index, DataType::F32, shape)?;
        }
        let per_class = match (settings.flag("use_regular_nms"), settings.int("detections_per_class")) {
            (false, _) => None,
            (true, None) => Some(100),
            (true, Some(_)) => Some(settings.count("detections_per_class", 1)?),
        };
        let floor = settings.float("nms_score_threshold");
        let most_overlap = settings.float("nms_iou_threshold");
        ensure!(most_overlap > 0.0 && most_overlap <= 1.0, "nms_iou_threshold is {most_overlap}");
        let least_rank = match affines[1] {
            Some(affine) => (0..256).find(|&byte| dequantize(affine, byte) >= floor).unwrap_or(256),
            None => rank(floor).max(rank(f32::NEG_INFINITY)),
        };
        Ok(Self {
            anchors,
            classes,
            background: scores[2] - classes,
            most_boxes,
            labels: if per_class.is_some() { 1 } else { labels },
            per_class,
            least_rank,
            most_overlap,
            scales: ["y_scale", "x_scale", "h_scale", "w_scale"].map(|key| settings.float(key).into()),
            affines,
            queue: Queue::default(),
        })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let Self { classes, background, labels, per_class, least_rank, affines, scales, .. } = *self;
        let encodings = io.input_bytes(0)?;
        let width = io.input_info(0)?.shape[2];
        let priors = io.input_bytes(2)?;
        let scores =
            if affines[1].is_some() { Scores::Bytes(io.input(1)?) } else { Scores::Floats(io.input(1)?) };
        let boxes = io.output_as::<Corners>(0)?;
        let box_classes = io.output::<f32>(1)?;
        let box_scores = io.output::<f32>(2)?;
        for output in [boxes.as_flattened_mut(), box_classes, box_scores] {
            output.fill(0.0);
        }

        // An anchor's best class, or the best after `previous`.
        let next_class = |anchor: u32, previous: Option<(i32, Reverse<u32>)>| {
            let first = anchor as usize * (background + classes) + background;
            let ranked = (0..classes).map(|class| (scores.rank(first + class), Reverse(class as u32)));
            ranked.filter(|&entry| previous.is_none_or(|previous| entry < previous)).max()
        };
        // A candidate's numbers are 1 + its class, or 0 until that is looked up, and its anchor.
        let queue = self.queue.filled(io, self.anchors, |list| {
            let mut add = |anchor: usize, best| list.push((best, Reverse([0, anchor as u32])));
            scores.best_of_rows(background + classes, background, least_rank, &mut add);
        })?;
        let mut count = 0;
        while count < self.most_boxes
            && let Some((rank, Reverse([turn, anchor]))) = queue.pop()
        {
            io.context.canceller.check()?;
            let mut label = turn.checked_sub(1).map(|class| (rank, Reverse(class)));
            if per_class.is_some() {
                let next = next_class(anchor, label).filter(|next| next.0 >= least_rank);
                queue.extend(next.map(|(rank, Reverse(class))| (rank, Reverse([class + 1, anchor]))));
                if label.is_none() {
                    continue;
                }
            }
            let encoding = four_reals(encodings, anchor as usize * width, affines[0]);
            let corners = decode(encoding, four_reals(priors, anchor as usize * 4, affines[2]), scales);
            let is_rival =
                |&row: &usize| label.is_none_or(|(_, Reverse(class))| box_classes[row] == class as f32);
            let mut rivals = (0..count).map(|index| index * labels).filter(is_rival);
            if per_class.is_some_and(|most| rivals.clone().count() >= most)
                || rivals.any(|row| overlap(&boxes[row], &corners) > self.most_overlap)
            {
                continue;
            }
            for row in (count * labels..).take(labels.min(classes)) {
                label = if per_class.is_some() { label } else { next_class(anchor, label) };
                let Some((rank, Reverse(class))) = label else { break };
                (boxes[row], box_classes[row]) = (corners, class as f32);
                box_scores[row] = affines[1].map_or(score_of(rank), |affine| dequantize(affine, rank));
                io.context.canceller.check()?;
            }
            count += 1;
        }
        io.output(3)?.fill(count as f32);
        Ok(())
    }
}

/// Four elements of a tensor as real numbers.
fn four_reals(bytes: &[u8], first: usize, affine: Option<Quantized>) -> [f64; 4] {
    std::array::from_fn(|offset| match affine {
        Some(affine) => dequantize(affine, bytes[first + offset].into()).into(),
        None => view::<f32>(bytes)[first + offset].into(),
    })
}

/// Both the encoding and the anchor are a centre's y and x, a height and a width.
fn decode(encoding: [f64; 4], anchor: [f64; 4], scales: [f64; 4]) -> Corners {
    let [(top, bottom), (left, right)] = [0, 1].map(|axis| {
        let centre = (encoding[axis] / scales[axis] * anchor[axis + 2] + anchor[axis]) as f32;
        let half = (0.5 * (encoding[axis + 2] / scales[axis + 2]).exp() * anchor[axis + 2]) as f32;
        (centre - half, centre + half)
    });
    [top, left, bottom, right]
}
