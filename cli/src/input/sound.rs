//! A WAV file, cut into the windows that an input takes.

use anyhow::{Context, Result, ensure};
use flintlite::DataType;
use hound::{SampleFormat, WavReader};

use crate::array::{Array, Number};
use crate::model::Port;
use crate::terminal;

pub struct Windows {
    /// Silence fills the last.
    pub arrays: Vec<Array>,
    /// For as long as another input's sound goes on.
    pub silence: Array,
    length: usize,
    samples: usize,
    rate: u32,
}

impl Windows {
    /// A window's start and end, in seconds.
    pub fn span(&self, window: usize) -> [f64; 2] {
        [window, window + 1].map(|edge| (edge * self.length).min(self.samples) as f64 / f64::from(self.rate))
    }
}

pub fn read(bytes: &[u8], port: &Port, resize: bool, memory: usize) -> Result<Windows> {
    let (rate, samples) = decode(bytes).context("cannot decode the WAV file")?;
    ensure!(!samples.is_empty(), "it holds no samples");
    let long: Vec<_> = (0..port.shape.len()).filter(|&axis| port.shape[axis] != 1).collect();
    let time = match long[..] {
        [] => port.dynamic.iter().rposition(|&dynamic| dynamic),
        [axis] => Some(axis),
        _ => None,
    };
    let full_scale = match port.dtype {
        _ if port.is_real() => Some(1.0),
        DataType::I16 => Some(32768.0),
        _ => None,
    };
    let (time, full_scale) = time.zip(full_scale).with_context(|| {
        format!(
            "it is sound, but {} {} is no waveform; compute the model's features first",
            port.dtype,
            port.shape_text()
        )
    })?;
    match port.hints.sample_rate {
        Some(wanted) => {
            ensure!(rate == wanted, "it is sampled at {rate} Hz, but the model takes {wanted} Hz")
        }
        None => terminal::note(&format!(
            "no metadata describes {:?}; assuming a waveform at {rate} Hz",
            port.name
        )),
    }

    let mut shape = port.shape.clone();
    if resize || port.dynamic[time] {
        shape[time] = samples.len();
    }
    let length = shape[time];
    ensure!(length > 0, "the input has no room for samples");
    super::check_size(port, &shape, memory)?;
    let value = |&sample: &f32| match f64::from(sample) * full_scale {
        value if full_scale > 1.0 => Number::Real(value.round().clamp(-full_scale, full_scale - 1.0)),
        value => Number::Real(value),
    };
    let window = |samples: &[f32]| {
        Array::for_port(port, &shape, samples.iter().chain(std::iter::repeat(&0.0)).take(length).map(value))
    };
    let arrays = samples.chunks(length).map(window).collect::<Result<_>>()?;
    Ok(Windows { arrays, silence: window(&[])?, length, samples: samples.len(), rate })
}

/// The sample rate, and the mean of the channels from -1 to 1.
fn decode(bytes: &[u8]) -> Result<(u32, Vec<f32>)> {
    let reader = WavReader::new(bytes)?;
    let spec = reader.spec();
    let step = 0.5f32.powi(i32::from(spec.bits_per_sample) - 1);
    let samples: Vec<f32> = match spec.sample_format {
        SampleFormat::Float => reader.into_samples().collect::<Result<_, _>>()?,
        SampleFormat::Int => reader
            .into_samples()
            .map(|sample| sample.map(|n: i32| n as f32 * step))
            .collect::<Result<_, _>>()?,
    };
    let mean = |frame: &[f32]| frame.iter().sum::<f32>() / frame.len() as f32;
    Ok((spec.sample_rate, samples.chunks(spec.channels.into()).map(mean).collect()))
}
