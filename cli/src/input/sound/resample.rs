//! Changes the rate of a stream of samples.

use anyhow::{Result, ensure};
use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{
    Async, FixedAsync, Resampler as _, SincInterpolationParameters, SincInterpolationType, WindowFunction,
};

const CHUNK: usize = 1024;
const FILTER_LENGTH: usize = 256;
/// Bounds what a chunk grows to, and keeps the filter longer than a period of the lower rate.
const MOST_RATIO: f64 = 64.0;

pub struct Resampler {
    filter: Async<f32>,
    from: u32,
    to: u32,
    waiting: Vec<f32>,
    /// Results that come before the first sample's, and are still to be dropped.
    delay: usize,
    taken: u64,
    given: u64,
}

impl Resampler {
    pub fn new(from: u32, to: u32) -> Result<Self> {
        let ratio = f64::from(to) / f64::from(from);
        ensure!(
            ratio.max(ratio.recip()) <= MOST_RATIO,
            "it is sampled at {from} Hz, more than {MOST_RATIO} times from the model's {to} Hz"
        );
        let sinc = SincInterpolationParameters::new(FILTER_LENGTH, WindowFunction::BlackmanHarris2)
            .oversampling_factor(256)
            .interpolation(SincInterpolationType::Linear);
        let filter = Async::new_sinc(ratio, 1.0, &sinc, CHUNK, 1, FixedAsync::Input)?;
        Ok(Self { delay: filter.output_delay(), filter, from, to, waiting: Vec::new(), taken: 0, given: 0 })
    }

    /// Takes samples, and appends the results that they complete.
    pub fn push(&mut self, samples: &[f32], results: &mut Vec<f32>) -> Result<()> {
        self.taken += samples.len() as u64;
        self.waiting.extend(samples);
        while self.waiting.len() >= CHUNK {
            self.step(results)?;
        }
        Ok(())
    }

    /// Appends the rest, so that the sound lasts as long as it did.
    pub fn finish(&mut self, results: &mut Vec<f32>) -> Result<()> {
        let total = (self.taken * u64::from(self.to)).div_ceil(self.from.into());
        while self.given < total {
            self.waiting.resize(CHUNK, 0.0);
            self.step(results)?;
        }
        results.truncate(results.len().saturating_sub((self.given - total) as usize));
        Ok(())
    }

    fn step(&mut self, results: &mut Vec<f32>) -> Result<()> {
        let chunk = InterleavedSlice::new(&self.waiting[..CHUNK], 1, CHUNK)?;
        let output = self.filter.process(&chunk, None)?.take_data();
        self.waiting.drain(..CHUNK);
        let early = self.delay.min(output.len());
        self.delay -= early;
        self.given += (output.len() - early) as u64;
        results.extend(&output[early..]);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A tenth of a second of a tone, resampled to 16 kHz.
    fn resampled(rate: u32, pitch: f32) -> Vec<f32> {
        let tone = (0..rate / 10).map(|at| (at as f32 / rate as f32 * pitch * std::f32::consts::TAU).sin());
        let mut resampler = Resampler::new(rate, 16_000).unwrap();
        let mut results = Vec::new();
        tone.collect::<Vec<_>>().chunks(700).for_each(|part| resampler.push(part, &mut results).unwrap());
        resampler.finish(&mut results).unwrap();
        results
    }

    #[test]
    fn a_tone_keeps_its_length_pitch_and_place() {
        for rate in [8_000, 44_100, 48_000] {
            let results = resampled(rate, 100.0);
            assert_eq!(results.len(), 1600);
            for (at, result) in results.iter().enumerate().take(1500).skip(100) {
                let wanted = (at as f32 / 160.0 * std::f32::consts::TAU).sin();
                // The tone may be up to two samples early or late.
                assert!((result - wanted).abs() < 0.08, "{rate} Hz, sample {at}: {result}, not {wanted}");
            }
        }
    }

    #[test]
    fn a_tone_too_high_for_the_new_rate_is_removed() {
        assert!(resampled(48_000, 10_000.0)[100..1500].iter().all(|result| result.abs() < 1e-3));
    }
}
