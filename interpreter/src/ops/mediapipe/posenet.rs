//! PosenetDecoderOp: poses from heat maps and offsets, by PersonLab's greedy decoding.
//!
//! Each peak of a heat map may be the root of a pose, which grows along the skeleton. Points are `[y, x]`, in cells.

use bytemuck::Pod;
use flintlite_kernels::reduce::{Ranked, sort_ranked};
use flintlite_kernels::{Number, Quantized};

use crate::ops::prelude::*;
use crate::ops::signal::Settings;

const KEYPOINTS: usize = 17;
/// The skeleton's edges, from the nose outwards, in COCO's numbering of keypoints.
#[rustfmt::skip]
const EDGES: [[usize; 2]; 16] = [
    [0, 1], [1, 3], [0, 2], [2, 4],
    [0, 5], [5, 7], [7, 9], [5, 11], [11, 13], [13, 15],
    [0, 6], [6, 8], [8, 10], [6, 12], [12, 14], [14, 16],
];
/// Of the inputs: logits; offsets to the nearest keypoints; offsets along the edges, outwards and inwards.
const CHANNELS: [usize; 3] = [KEYPOINTS, 2 * KEYPOINTS, 4 * EDGES.len()];
const REFINEMENTS: usize = 5;

type Point = [f32; 2];
/// The y, x and score of each keypoint.
type Pose = [[f32; 3]; KEYPOINTS];

pub(super) struct Decoder {
    size: [usize; 2],
    most_poses: usize,
    threshold: f32,
    /// Pixels in a cell.
    stride: f32,
    /// Two poses' keypoints within this many cells are the same.
    radius: f32,
}

impl Kernel for Decoder {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let [_, height, width, _] = node.input(0)?.shape.dims("the heat map")?;
        for (index, channels) in CHANNELS.into_iter().enumerate() {
            let input = node.input(index)?;
            let wanted = [1, height, width, channels];
            ensure!(
                input.shape[..] == wanted,
                "input {index} has shape {}, but must have {wanted:?}",
                input.shape
            );
            match input.dtype {
                DataType::F32 => {}
                DataType::U8 => drop(input.quantized()?),
                _ => return Err(node.unsupported_types()),
            }
        }
        let settings = Settings::of(node)?;
        let most_poses = settings.count("max_detections", 1)?;
        let stride = settings.count("stride", 1)? as f32;
        node.set_output(0, DataType::F32, &[1, most_poses, KEYPOINTS, 2])?;
        node.set_output(1, DataType::F32, &[1, most_poses, KEYPOINTS])?;
        node.set_output(2, DataType::F32, &[1, most_poses])?;
        node.set_output(3, DataType::F32, &[1])?;
        node.reserve::<Ranked>(node.input(0)?.elements());
        node.reserve::<Pose>(most_poses);
        node.reserve::<Ranked>(most_poses);
        node.reserve::<f32>(most_poses);
        let threshold = settings.float("score_threshold");
        Ok(Self {
            size: [height, width],
            most_poses,
            threshold,
            stride,
            radius: settings.float("nms_radius") / stride,
        })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let maps = Maps {
            logits: self.map(io, 0, 1.0)?,
            short: self.map(io, 1, self.stride.recip())?,
            mid: self.map(io, 2, self.stride.recip())?,
        };
        let roots = io.scratch(io.input_info(0)?.elements())?;
        let least_logit = -((f64::from(self.threshold) + 1e-6).recip() - 1.0).ln() as f32;
        let poses = io.scratch::<Pose>(self.most_poses)?;
        let mut count = 0;
        for root in indices(maps.peaks(least_logit, roots)) {
            io.context.canceller.check()?;
            let keypoint = root % KEYPOINTS;
            let point = maps.refined(maps.logits.cell_of(root).map(|place| place as f32), keypoint);
            if !poses[..count].iter().any(|pose| self.is_near(pose, keypoint, point)) {
                poses[count] = maps.grow(keypoint, point);
                count += usize::from(mean_score(&poses[count], |_| true) >= self.threshold);
            }
            if count == self.most_poses {
                break;
            }
        }
        self.report(io, &poses[..count])
    }
}

fn mean_score(pose: &Pose, counts: impl Fn(usize) -> bool) -> f32 {
    (0..KEYPOINTS).filter(|&keypoint| counts(keypoint)).map(|keypoint| pose[keypoint][2]).sum::<f32>()
        / KEYPOINTS as f32
}

/// It sorts from the highest score down, and in order among equals.
fn ranked(score: f32, index: usize) -> Ranked {
    [!Number::F32.total_key(bytemuck::bytes_of(&score), 0), index as u64]
}

fn indices(entries: &[Ranked]) -> impl Iterator<Item = usize> {
    entries.iter().map(|&[_, index]| index as usize)
}

fn zeroed<'a, T: Pod>(io: &mut Eval<'a>, index: usize) -> Result<&'a mut [T]> {
    let output = io.output_as(index)?;
    output.fill(T::zeroed());
    Ok(output)
}

impl Decoder {
    fn map<'a>(&self, io: &mut Eval<'a>, index: usize, scale: f32) -> Result<Map<'a>> {
        let info = io.input_info(index)?;
        let values = match info.dtype {
            DataType::U8 => Values::Bytes(io.input(index)?, info.quantized()?),
            _ => Values::Floats(io.input(index)?),
        };
        Ok(Map { values, scale, size: self.size, channels: CHANNELS[index] })
    }

    fn is_near(&self, pose: &Pose, keypoint: usize, [y, x]: Point) -> bool {
        (pose[keypoint][0] - y).powi(2) + (pose[keypoint][1] - x).powi(2) <= self.radius.powi(2)
    }

    /// Scores each pose without the keypoints that a better one has too, and writes those that still pass.
    fn report(&self, io: &mut Eval, poses: &[Pose]) -> Result<()> {
        let order = &mut io.scratch::<Ranked>(self.most_poses)?[..poses.len()];
        let scores = io.scratch::<f32>(self.most_poses)?;
        for (index, (entry, pose)) in order.iter_mut().zip(poses).enumerate() {
            *entry = ranked(mean_score(pose, |_| true), index);
        }
        sort_ranked(order);
        for (place, index) in indices(order).enumerate() {
            scores[index] = mean_score(&poses[index], |keypoint| {
                let [y, x, _] = poses[index][keypoint];
                !indices(&order[..place]).any(|better| self.is_near(&poses[better], keypoint, [y, x]))
            });
            io.context.canceller.check()?;
        }
        order.iter_mut().enumerate().for_each(|(index, entry)| *entry = ranked(scores[index], index));
        sort_ranked(order);
        let count = indices(order).take_while(|&index| scores[index] >= self.threshold).count();
        let points = zeroed::<[Point; KEYPOINTS]>(io, 0)?;
        let keypoint_scores = zeroed::<[f32; KEYPOINTS]>(io, 1)?;
        let pose_scores = zeroed::<f32>(io, 2)?;
        for (place, index) in indices(&order[..count]).enumerate() {
            points[place] = poses[index].map(|[y, x, _]| [y * self.stride, x * self.stride]);
            keypoint_scores[place] = poses[index].map(|[_, _, score]| score);
            pose_scores[place] = scores[index];
        }
        io.output(3)?[0] = count as f32;
        Ok(())
    }
}

enum Values<'a> {
    Floats(&'a [f32]),
    Bytes(&'a [u8], Quantized),
}

struct Map<'a> {
    values: Values<'a>,
    scale: f32,
    size: [usize; 2],
    channels: usize,
}

impl Map<'_> {
    fn get(&self, index: usize) -> f32 {
        self.scale
            * match self.values {
                Values::Floats(values) => values[index],
                Values::Bytes(values, it) => (i32::from(values[index]) - it.zero_point) as f32 * it.scale,
            }
    }

    fn at(&self, [y, x]: [usize; 2], channel: usize) -> f32 {
        self.get((y * self.size[1] + x) * self.channels + channel)
    }

    fn cell_of(&self, index: usize) -> [usize; 2] {
        let cell = index / self.channels;
        [cell / self.size[1], cell % self.size[1]]
    }

    /// Between the four nearest cells.
    fn sample(&self, [y, x]: Point, channel: usize) -> f32 {
        let blend = |place: f32, axis: usize, value: &dyn Fn(usize) -> f32| {
            let [low, high] =
                [place, place.ceil()].map(|cell| value((cell as usize).min(self.size[axis] - 1)));
            (1.0 - place.fract()) * low + place.fract() * high
        };
        blend(y, 0, &|row| blend(x, 1, &|column| self.at([row, column], channel)))
    }

    /// A point after the offset that two channels give there, kept on the map.
    fn moved(&self, point: Point, channels: [usize; 2]) -> Point {
        [0, 1].map(|axis| {
            (point[axis] + self.sample(point, channels[axis])).clamp(0.0, self.size[axis] as f32 - 1.0)
        })
    }
}

struct Maps<'a> {
    logits: Map<'a>,
    short: Map<'a>,
    mid: Map<'a>,
}

impl Maps<'_> {
    /// The logits that no neighbouring cell exceeds, from the highest down.
    fn peaks<'a>(&self, least: f32, found: &'a mut [Ranked]) -> &'a [Ranked] {
        let logits = &self.logits;
        let mut count = 0;
        for index in (0..found.len()).filter(|&index| logits.get(index) >= least) {
            let cell = logits.cell_of(index);
            let around = |axis: usize| cell[axis].saturating_sub(1)..logits.size[axis].min(cell[axis] + 2);
            let exceeds = |y, x| logits.at([y, x], index % KEYPOINTS) > logits.get(index);
            if !around(0).any(|y| around(1).any(|x| exceeds(y, x))) {
                found[count] = ranked(logits.get(index), index);
                count += 1;
            }
        }
        sort_ranked(&mut found[..count]);
        &found[..count]
    }

    fn refined(&self, point: Point, keypoint: usize) -> Point {
        self.short.moved(point, [keypoint, KEYPOINTS + keypoint])
    }

    /// The skeleton is a tree, so each keypoint follows from its one neighbour on the way to the root.
    fn grow(&self, root: usize, point: Point) -> Pose {
        let mut points = [None; KEYPOINTS];
        points[root] = Some(point);
        let inwards =
            EDGES.iter().enumerate().rev().map(|(edge, &[to, from])| (2 * EDGES.len() + edge, from, to));
        let outwards = EDGES.iter().enumerate().map(|(edge, &[from, to])| (edge, from, to));
        for (channel, from, to) in inwards.chain(outwards) {
            if let (Some(source), None) = (points[from], points[to]) {
                let guess = self.mid.moved(source, [channel, EDGES.len() + channel]);
                points[to] = Some((0..REFINEMENTS).fold(guess, |point, _| self.refined(point, to)));
            }
        }
        std::array::from_fn(|keypoint| {
            let [y, x] = points[keypoint].expect("the skeleton is connected");
            [y, x, (1.0 + (-self.logits.sample([y, x], keypoint)).exp()).recip()]
        })
    }
}
