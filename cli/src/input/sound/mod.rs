//! Sound, cut into the windows that an input takes as they are needed.

mod recording;
mod resample;

use anyhow::{Context, Result, bail, ensure};
use flintlite::DataType;

use super::InputArgs;
use crate::array::{Array, Number, is_float};
use crate::files::Opened;
use crate::model::Port;
use crate::terminal::real;
use recording::Recording;
use resample::Resampler;

const PCM_FULL_SCALE: f64 = 32768.0;

pub struct Windows {
    /// `None` after its end.
    recording: Option<Recording>,
    resampler: Option<Resampler>,
    /// The model's.
    rate: u32,
    /// What the input holds for a sample of 1.
    full_scale: f64,
    shape: Vec<usize>,
    /// Samples that are in no window yet. Empty only at the end.
    pending: Vec<f32>,
    /// Where the last window that was taken starts and ends, in samples.
    span: [usize; 2],
}

impl Windows {
    pub fn open(file: Opened, port: &Port, args: &InputArgs, memory: usize) -> Result<Self> {
        let recording = Recording::open(file).context("cannot decode the sound")?;
        let time = time_axis(port)?;
        let full_scale = full_scale(port)?;
        let rate =
            args.sample_rate.or(port.hints.sample_rate).filter(|&rate| rate > 0).with_context(|| {
                format!(
                    "no metadata gives the model's sample rate; if it takes a waveform, add --sample-rate HZ \
                 (the file has {} Hz)",
                    recording.rate
                )
            })?;
        let resampler = (rate != recording.rate).then(|| Resampler::new(recording.rate, rate)).transpose()?;
        let mut windows = Self {
            recording: Some(recording),
            resampler,
            rate,
            full_scale,
            shape: port.shape.clone(),
            pending: Vec::new(),
            span: [0; 2],
        };
        if args.resize || port.dynamic[time] {
            windows.fill(memory / port.dtype.bytes_for(1))?;
            windows.shape[time] = windows.pending.len();
        }
        windows.fill(0)?;
        ensure!(windows.has_more(), "it holds no samples");
        ensure!(windows.shape[time] > 0, "the input has no room for samples");
        super::check_size(port, &windows.shape, memory)?;
        Ok(windows)
    }

    /// The next window. Silence fills the last, and all after it.
    pub fn take(&mut self, port: &Port) -> Result<Array> {
        let length = self.shape.iter().product();
        self.fill(length)?;
        let count = length.min(self.pending.len());
        self.span = [self.span[1], self.span[1] + count];
        let full_scale = self.full_scale;
        let value = |sample: f32| match f64::from(sample) * full_scale {
            value if full_scale > 1.0 => Number::Real(value.round().clamp(-full_scale, full_scale - 1.0)),
            value => Number::Real(value),
        };
        let samples = self.pending.drain(..count).chain(std::iter::repeat(0.0));
        Array::for_port(port, &self.shape, samples.take(length).map(value))
    }

    pub fn has_more(&self) -> bool {
        !self.pending.is_empty()
    }

    /// The start and end in seconds of the last window that was taken.
    pub fn span(&self) -> [f64; 2] {
        self.span.map(|edge| edge as f64 / f64::from(self.rate))
    }

    /// Reads until more than `count` samples are pending, or to the end.
    fn fill(&mut self, count: usize) -> Result<()> {
        while let Some(recording) = self.recording.as_mut().filter(|_| self.pending.len() <= count) {
            let mut samples = Vec::new();
            let goes_on = recording.read(&mut samples).context("cannot decode the sound")?;
            match &mut self.resampler {
                Some(resampler) if goes_on => resampler.push(&samples, &mut self.pending)?,
                Some(resampler) => resampler.finish(&mut self.pending)?,
                None => self.pending.extend(samples),
            }
            if !goes_on {
                self.recording = None;
            }
        }
        Ok(())
    }
}

fn no_waveform(port: &Port, why: &str) -> String {
    format!(
        "it is sound, but {} {}{why} is no waveform; compute the model's features first",
        port.dtype,
        port.shape_text()
    )
}

fn time_axis(port: &Port) -> Result<usize> {
    let long: Vec<_> = (0..port.shape.len()).filter(|&axis| port.shape[axis] != 1).collect();
    let axis = match long[..] {
        [] => port.dynamic.iter().rposition(|&dynamic| dynamic),
        [axis] => Some(axis),
        _ => None,
    };
    axis.with_context(|| no_waveform(port, ""))
}

/// A quantized input shows by its range what it was calibrated on: a waveform swings about zero, as far as
/// 1 or as far as 16-bit PCM does. Spectra and their like have other ranges.
fn full_scale(port: &Port) -> Result<f64> {
    let Some([low, high]) = port.real_range() else {
        ensure!(is_float(port.dtype) || port.dtype == DataType::I16, no_waveform(port, ""));
        return Ok(if port.dtype == DataType::I16 { PCM_FULL_SCALE } else { 1.0 });
    };
    let swings = low < 0.0 && (0.25..4.0).contains(&(high / -low));
    match high.max(-low) {
        reach if swings && reach >= PCM_FULL_SCALE / 8.0 => Ok(PCM_FULL_SCALE),
        reach if swings && reach <= 2.0 || port.hints.sample_rate.is_some() => Ok(1.0),
        _ => bail!(no_waveform(port, &format!(" from {} to {}", real(low), real(high)))),
    }
}
