//! An output that is a picture.

use image::{Rgb, RgbImage};

use super::Output;
use crate::array::range;
use crate::input::{Framing, Preset};
use crate::model::Normalization;

pub struct Painting {
    pub pixels: RgbImage,
    /// The values that were taken for black and for white, if no metadata gives them.
    pub assumed: Option<[f64; 2]>,
}

/// An output with one channel or three.
pub struct Planes<'a> {
    output: Output<'a>,
    height: usize,
    width: usize,
    pub channels: usize,
    channels_first: bool,
}

impl<'a> Planes<'a> {
    pub fn of(output: Output<'a>) -> Option<Self> {
        let (height, width, channels, channels_first) = match *output.shape() {
            [1, height, width, channels @ (1 | 3)] | [height, width, channels @ (1 | 3)] => {
                (height, width, channels, false)
            }
            [1, channels @ (1 | 3), height, width] | [channels @ (1 | 3), height, width] => {
                (height, width, channels, true)
            }
            _ => return None,
        };
        (height > 1 && width > 1).then_some(Self { output, height, width, channels, channels_first })
    }

    /// `framing` is that of the picture that the model was given.
    pub fn paint(&self, framing: Option<&Framing>) -> Painting {
        let values = self.output.reals();
        let port = self.output.port;
        // Some files state a deviation of 1 or of 1/255 for values of 0 to 1, which says nothing of their range.
        let is_telling = |stated: &Normalization| !port.is_whole() && stated.std.iter().any(|&std| std > 1.0);
        let stated = port.hints.normalization.clone().filter(is_telling);
        let is_stated = stated.is_some();
        let normalization = stated.unwrap_or_else(|| self.likeliest(&values, framing));
        let is_bgr = framing.is_some_and(|framing| framing.bgr);
        let level = |pixel: usize, colour: usize| {
            let channel = (if is_bgr { 2 - colour } else { colour }) % self.channels;
            let index = match self.channels_first {
                true => channel * self.height * self.width + pixel,
                false => pixel * self.channels + channel,
            };
            normalization.undo(channel, values[index]).round() as u8
        };
        let pixel = |x, y| Rgb([0, 1, 2].map(|colour| level(y as usize * self.width + x as usize, colour)));
        Painting {
            pixels: RgbImage::from_fn(self.width as u32, self.height as u32, pixel),
            assumed: (!is_stated).then(|| [0.0, 255.0].map(|level| normalization.apply(0, level))),
        }
    }

    /// The narrowest of the usual ranges that holds nearly all values, or else their own.
    fn likeliest(&self, values: &[f64], framing: Option<&Framing>) -> Normalization {
        const LEAST_SHARE: f64 = 0.95;
        /// Models overshoot black and white a little.
        const LEVELS: std::ops::Range<f64> = -16.0..272.0;
        let between = |black: f64, white: f64| {
            let std = 255.0 / (white - black).max(f64::from(f32::EPSILON));
            Normalization { mean: vec![(-black * std) as f32], std: vec![std as f32] }
        };
        let port = self.output.port;
        if port.is_whole() && port.dtype.bits() == 8 {
            let (black, white) = range(port.dtype);
            return between(black as f64, white as f64);
        }
        let mut usual = vec![Preset::Unit.normalization(), Preset::Signed.normalization()];
        usual.extend(framing.and_then(|framing| framing.normalization.clone()));
        // A single channel beyond those is rather a depth or a heat map.
        usual.extend((self.channels == 3).then(|| Preset::Raw.normalization()));
        let holds = |normalization: &Normalization| {
            let inside = values.iter().filter(|&&value| LEVELS.contains(&normalization.undo(0, value)));
            inside.count() as f64 >= LEAST_SHARE * values.len() as f64
        };
        usual.into_iter().find(holds).unwrap_or_else(|| {
            let finite = || values.iter().copied().filter(|value| value.is_finite());
            between(finite().reduce(f64::min).unwrap_or(0.0), finite().reduce(f64::max).unwrap_or(1.0))
        })
    }
}
