//! A picture, resized, laid out and normalised for an input.

mod file;
mod normalize;
mod placement;

use anyhow::{Context, Result, bail, ensure};
use flintlite::DataType;
use image::{Rgba, imageops};

pub use file::Photo;
pub use normalize::Preset;
pub use placement::{Fit, Placement};

use super::InputArgs;
use crate::array::{Array, Number};
use crate::model::{Normalization, Port};
use file::Pixels;

/// The grey of the bars that YOLO models are trained with.
const BAR_LEVEL: u16 = 114 * 257;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum FourthChannel {
    Alpha,
    Zero,
}

pub struct Picture {
    pub photo: Photo,
    pub framing: Framing,
}

/// How a picture was given to the model, which is needed to read the outputs.
#[derive(Clone)]
pub struct Framing {
    pub placement: Placement,
    pub channels_first: bool,
    pub bgr: bool,
    pub normalization: Option<Normalization>,
}

/// Which axes of an input are which.
struct Layout {
    height: usize,
    width: usize,
    channels: Option<usize>,
}

impl Layout {
    fn of(port: &Port) -> Result<Self> {
        let colours = |axis: usize| matches!(port.shape[axis], 1 | 3 | 4) && !port.dynamic[axis];
        let long = |axis: usize| port.shape[axis] > 1 || port.dynamic[axis];
        let (height, channels) = match port.shape.len() {
            rank @ (3 | 4) if colours(rank - 1) => (rank - 3, Some(rank - 1)),
            rank @ (3 | 4) if colours(rank - 3) => (rank - 2, Some(rank - 3)),
            3 if !long(0) || port.dynamic[0] => (1, None),
            2 if port.shape[0] > 1 && long(1) => (0, None),
            _ => bail!("it is a picture, but shape {} is neither NHWC nor NCHW", port.shape_text()),
        };
        Ok(Self { height, width: height + 1, channels })
    }
}

/// The width and height that the file stores for an input, if it could take a picture.
pub fn picture_size(port: &Port) -> Option<[u32; 2]> {
    let layout = Layout::of(port).ok()?;
    Some([layout.width, layout.height].map(|axis| port.shape[axis] as u32))
}

pub fn read(bytes: &[u8], port: &Port, args: &InputArgs, memory: usize) -> Result<(Array, Picture)> {
    let layout = Layout::of(port)?;
    let channels = layout.channels.map_or(1, |axis| port.shape[axis]);
    // The channels that come from the picture.
    let colours = match (channels, args.fourth_channel) {
        (4, None) => bail!(
            "the input has a fourth channel; add --fourth-channel alpha for the picture's own, \
             or zero for one such as an earlier mask"
        ),
        (4, Some(FourthChannel::Zero)) => 3,
        _ => channels,
    };
    let normalization = normalize::choose(port, args, colours)?;
    let photo = Photo::decode(bytes).context("cannot decode the picture")?;
    let shape = shape_for(photo.size(), port, &layout, args.resize);
    super::check_size(port, &shape, memory)?;
    let area = shape[layout.height] * shape[layout.width];
    ensure!(
        area > 0 && area * channels == shape.iter().product::<usize>(),
        "it is one picture, but the input takes {shape:?}; try --resize"
    );

    let size = [shape[layout.width] as u32, shape[layout.height] as u32];
    let placement = Placement::new(args.fit, photo.size(), size);
    let mut pixels = Pixels::from_pixel(size[0], size[1], Rgba([BAR_LEVEL, BAR_LEVEL, BAR_LEVEL, u16::MAX]));
    let [left, top] = placement.bars().map(i64::from);
    imageops::replace(&mut pixels, &photo.resized(placement.part, placement.inner, colours == 4), left, top);

    let channels_first = layout.channels.is_some_and(|axis| axis < layout.height);
    let rgba = pixels.as_raw().as_chunks::<4>().0;
    let levels = (0..area * channels).map(|index| -> Option<(usize, f64)> {
        let pixel = if channels_first { index % area } else { index / channels };
        let channel = if channels_first { index / area } else { index % channels };
        let [red, green, blue, alpha] = rgba[pixel].map(|level| f64::from(level) / 257.0);
        let level = match colours {
            1 => 0.299 * red + 0.587 * green + 0.114 * blue,
            _ if args.bgr => [blue, green, red, alpha][channel],
            _ => [red, green, blue, alpha][channel],
        };
        (channel < colours).then_some((channel, level))
    });
    let array = encode(port, &shape, levels, normalization.as_ref())?;
    let framing = Framing { placement, channels_first, bgr: args.bgr, normalization };
    Ok((array, Picture { photo, framing }))
}

fn shape_for([width, height]: [u32; 2], port: &Port, layout: &Layout, resize: bool) -> Vec<usize> {
    let mut shape = port.shape.clone();
    for (axis, own) in [(layout.height, height), (layout.width, width)] {
        // A dynamic axis with a real length keeps it: that is the size that the model was made for.
        if resize || port.dynamic[axis] && shape[axis] <= 1 {
            shape[axis] = own as usize;
        }
    }
    if shape.len() == 4 && (port.dynamic[0] || resize) {
        shape[0] = 1;
    }
    shape
}

/// Takes each element's channel and level, or `None` for a zero.
fn encode(
    port: &Port,
    shape: &[usize],
    levels: impl Iterator<Item = Option<(usize, f64)>>,
    normalization: Option<&Normalization>,
) -> Result<Array> {
    let Some(normalization) = normalization else {
        let shift = if port.dtype == DataType::I8 { 128.0 } else { 0.0 };
        let zero = port.scales.as_ref().map_or(0.0, |scales| scales.pairs[0].1.into());
        let stored = levels.map(|level| level.map_or(zero, |(_, level)| level.round() - shift));
        return Array::encode(port.dtype, shape, stored.map(Number::Real));
    };
    let values =
        levels.map(|level| level.map_or(0.0, |(channel, level)| normalization.apply(channel, level)));
    let whole = port.is_whole();
    Array::for_port(port, shape, values.map(|value| Number::Real(if whole { value.round() } else { value })))
}
