//! AudioSpectrogram and Mfcc: the features that speech models start from.

use std::f64::consts::TAU;

use flintlite_kernels::signal::fft::{self, Bins, Frames, Point};
use flintlite_kernels::signal::mel;

use super::fourier::Table;
use super::settings::Settings;
use crate::memory::Buffer;
use crate::ops::prelude::*;

pub(super) struct Spectrogram {
    window: usize,
    stride: usize,
    channels: usize,
    frames: usize,
    bins: Bins,
    twiddles: Table,
    hann: Table,
}

impl Kernel for Spectrogram {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let settings = Settings::of(node)?;
        let window = settings.count("window_size", 2)?;
        let stride = settings.count("stride", 1)?;
        let [samples, channels] = node.input_of(0, DataType::F32)?.shape.dims("the sound")?;
        let frames = samples.checked_sub(window).map_or(0, |spare| spare / stride + 1);
        let frequencies = window.next_power_of_two() / 2 + 1;
        node.set_output(0, DataType::F32, &[channels, frames, frequencies])?;
        node.reserve_per_thread::<Point>(frequencies);
        let bins = if settings.flag("magnitude_squared") { Bins::Power } else { Bins::Magnitude };
        Ok(Self {
            window,
            stride,
            channels,
            frames,
            bins,
            twiddles: Table::default(),
            hann: Table::default(),
        })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let Self { window, stride, channels, frames, bins, .. } = *self;
        let twiddles = self.twiddles.twiddles(io, window.next_power_of_two())?;
        let hann = self.hann.get(io, window, |hann| {
            for (index, factor) in hann.iter_mut().enumerate() {
                *factor = 0.5 - 0.5 * (TAU * index as f64 / window as f64).cos();
            }
        })?;
        let start = &|row: usize| Some(row % frames * stride * channels + row / frames);
        let frames = Frames { samples: io.input(0)?, start, len: window, step: channels, window: hann };
        fft::real(io.cpu(), twiddles, &frames, bins, io.output(0)?, io.thread_scratch(twiddles.len() + 1)?);
        Ok(())
    }
}

pub(super) struct Mfcc {
    bins: usize,
    bands: usize,
    coefficients: usize,
    /// In hertz.
    limits: [f64; 2],
    cosines: Table,
    /// The last sample rate, its bins' positions, and whether they reach the upper limit.
    filters: Option<(i32, Buffer, bool)>,
}

impl Kernel for Mfcc {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let settings = Settings::of(node)?;
        let [channels, frames, bins] = node.input_of(0, DataType::F32)?.shape.dims("the spectrogram")?;
        ensure!(bins >= 2, "the spectrogram has {bins} frequencies, but needs 2");
        ensure!(node.input_of(1, DataType::I32)?.elements() == 1, "the sample rate must be one value");
        let coefficients = settings.count("dct_coefficient_count", 1)?;
        let bands = settings.count("filterbank_channel_count", coefficients as i64)?;
        let low = settings.count("lower_frequency_limit", 0)?;
        let limits = [low as f64, settings.count("upper_frequency_limit", low as i64 + 1)? as f64];
        node.set_output(0, DataType::F32, &[channels, frames, coefficients])?;
        node.reserve::<f64>(bands + 2);
        Ok(Self { bins, bands, coefficients, limits, cosines: Table::default(), filters: None })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let Self { bins, bands, coefficients, limits, .. } = *self;
        let rate = io.input::<i32>(1)?[0];
        ensure!(rate > 0, "the sample rate is {rate}");
        let (_, positions, complete) = match &mut self.filters {
            Some(filters) if filters.0 == rate => filters,
            stale => {
                let mut positions = Buffer::of::<mel::Position>(bins, &io.context.memory)?;
                let complete = mel::fill_positions(positions.values_mut(), rate.into(), limits, bands);
                stale.insert((rate, positions, complete))
            }
        };
        let output = io.output::<f32>(0)?;
        let edges = io.scratch(bands + 2)?;
        if !*complete {
            output.fill(0.0);
            return Ok(());
        }
        let cosines =
            self.cosines.get(io, bands.saturating_mul(coefficients), |all| mel::fill_cosines(all, bands))?;
        for (powers, out) in io.input(0)?.chunks_exact(bins).zip(output.chunks_exact_mut(coefficients)) {
            mel::cepstrum(powers, positions.values(), cosines, edges, out);
            io.context.canceller.check()?;
        }
        Ok(())
    }
}
