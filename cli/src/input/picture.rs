//! A picture, resized, laid out and normalised for an input.

use std::io::Cursor;

use anyhow::{Context, Result, bail, ensure};
use flintlite::DataType;
use image::imageops::{self, FilterType};
use image::{DynamicImage, ImageBuffer, ImageDecoder, ImageReader, Rgba};

use super::{Feed, InputArgs};
use crate::array::{Array, Number};
use crate::model::Port;
use crate::terminal;

pub struct Picture {
    /// Upright, at its own size.
    pub pixels: ImageBuffer<Rgba<u16>, Vec<u16>>,
    /// The height and width that the model saw.
    pub fed: [usize; 2],
    pub channels_first: bool,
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

pub fn read(bytes: &[u8], port: &Port, args: &InputArgs, memory: usize) -> Result<Feed> {
    let layout = Layout::of(port)?;
    let channels = layout.channels.map_or(1, |axis| port.shape[axis]);
    let mut pixels = decode(bytes).context("cannot decode the picture")?.into_rgba16();
    if channels != 4 {
        pixels.pixels_mut().for_each(over_white);
    }

    let mut shape = port.shape.clone();
    for (axis, own) in [(layout.height, pixels.height()), (layout.width, pixels.width())] {
        // A dynamic axis with a real length keeps it: that is the size that the model was made for.
        if args.resize || port.dynamic[axis] && shape[axis] <= 1 {
            shape[axis] = own as usize;
        }
    }
    let (height, width) = (shape[layout.height], shape[layout.width]);
    if shape.len() == 4 && (port.dynamic[0] || args.resize) {
        shape[0] = 1;
    }
    super::check_size(port, &shape, memory)?;
    let one = height * width * channels;
    ensure!(
        one > 0 && one == shape.iter().product::<usize>(),
        "it is one picture, but the input takes {shape:?}; try --resize"
    );

    let resized = imageops::resize(&pixels, width as u32, height as u32, FilterType::Triangle);
    let channels_first = layout.channels.is_some_and(|axis| axis < layout.height);
    let levels = (0..one).map(|index| {
        let (pixel, channel) = match channels_first {
            true => (index % (height * width), index / (height * width)),
            false => (index / channels, index % channels),
        };
        let rgba =
            resized[((pixel % width) as u32, (pixel / width) as u32)].0.map(|level| f64::from(level) / 257.0);
        (
            channel,
            if channels == 1 { 0.299 * rgba[0] + 0.587 * rgba[1] + 0.114 * rgba[2] } else { rgba[channel] },
        )
    });
    let array = match normalization(port, args, channels)? {
        Some([mean, std]) => {
            let whole = port.is_whole();
            let values = levels.map(|(channel, level)| (level - mean[channel]) / std[channel]);
            Array::for_port(
                port,
                &shape,
                values.map(|value| Number::Real(if whole { value.round() } else { value })),
            )?
        }
        None => {
            let shift = if port.dtype == DataType::I8 { 128.0 } else { 0.0 };
            Array::encode(port.dtype, &shape, levels.map(|(_, level)| Number::Real(level.round() - shift)))?
        }
    };
    Ok(Feed::Picture(array, Picture { pixels, fed: [height, width], channels_first }))
}

fn decode(bytes: &[u8]) -> Result<DynamicImage> {
    ensure!(!is_cut_jpeg(bytes), "the JPEG file is cut off");
    let mut decoder = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?.into_decoder()?;
    image::Limits::default().reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    let mut picture = DynamicImage::from_decoder(decoder)?;
    picture.apply_orientation(orientation);
    Ok(picture)
}

/// The decoder would fill the missing part with grey, and say nothing.
fn is_cut_jpeg(bytes: &[u8]) -> bool {
    let Some(mut rest) = bytes.strip_prefix(b"\xff\xd8") else { return false };
    // Skips the segments before the first scan, since a thumbnail in one has an end mark of its own.
    while let [0xff, 0xc0..=0xcf | 0xdb..=0xfe, high, low, ..] = *rest {
        rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default();
    }
    !rest.windows(2).any(|mark| mark == b"\xff\xd9")
}

/// The colour under a transparent pixel is arbitrary.
fn over_white(Rgba([red, green, blue, alpha]): &mut Rgba<u16>) {
    for level in [red, green, blue] {
        let darkness = u32::from(u16::MAX - *level) * u32::from(*alpha) / u32::from(u16::MAX);
        *level = u16::MAX - darkness as u16;
    }
    *alpha = u16::MAX;
}

/// The mean and the deviation of each channel, or `None` where pixels are the input's own integers.
fn normalization(port: &Port, args: &InputArgs, channels: usize) -> Result<Option<[Vec<f64>; 2]>> {
    let assume = |what: &str| {
        terminal::note(&format!("no metadata says how to normalise {:?}; assuming {what}", port.name));
    };
    let (mean, std) = match &port.hints.normalization {
        _ if !args.mean.is_empty() || !args.std.is_empty() => (&args.mean[..], &args.std[..]),
        Some(_) if port.is_whole() => return Ok(None),
        Some((mean, std)) => (&mean[..], &std[..]),
        None if port.is_whole() || port.dtype.bits() == 8 => {
            let range = if port.dtype == DataType::I8 { "-128 to 127" } else { "0 to 255" };
            assume(&format!("pixels stored as {range} (see --mean and --std)"));
            return Ok(None);
        }
        None => {
            assume("pixels from -1 to 1 (--mean 127.5 --std 127.5)");
            (&[127.5][..], &[127.5][..])
        }
    };
    ensure!(!std.contains(&0.0), "a standard deviation of 0 cannot divide");
    let each = |what: &str, values: &[f32], default: f64| match *values {
        [] => Ok(vec![default; channels]),
        [value] => Ok(vec![value.into(); channels]),
        _ if values.len() == channels => Ok(values.iter().map(|&value| value.into()).collect()),
        _ => bail!(
            "the {what} has {} values, but the input has {}",
            values.len(),
            terminal::counted(channels, "channel")
        ),
    };
    Ok(Some([each("mean", mean, 0.0)?, each("standard deviation", std, 1.0)?]))
}
