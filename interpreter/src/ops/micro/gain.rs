//! SignalFilterBankSpectralSubtraction and SignalPCAN, which take out steady noise and even out loudness.

use super::state::State;
use super::{shift, significant_bits, vector};
use crate::ops::prelude::*;
use crate::ops::signal::Settings;

pub(super) struct Subtraction {
    /// The weights of the signal and of the last estimate, in even and in odd channels.
    weights: [[u64; 2]; 2],
    least_kept: u64,
    /// Of fraction: in the estimates, and in the three numbers above.
    estimate_bits: u32,
    weight_bits: u32,
    clamps: bool,
    /// Each channel's noise.
    estimates: State,
}

impl Kernel for Subtraction {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let settings = Settings::of(node)?;
        let channels = settings.count("num_channels", 1)?;
        let len = vector(node, 0, DataType::U32)?;
        ensure!(len == channels, "the input has {len} channels, not {channels}");
        node.set_output(0, DataType::U32, &[channels])?;
        node.set_output(1, DataType::U32, &[channels])?;
        let weight = |key| settings.count(key, 0).map(|weight| weight as u64);
        Ok(Self {
            weights: [
                [weight("smoothing")?, weight("one_minus_smoothing")?],
                [weight("alternate_smoothing")?, weight("alternate_one_minus_smoothing")?],
            ],
            least_kept: weight("min_signal_remaining")?,
            estimate_bits: shift(node, "smoothing_bits")?,
            weight_bits: shift(node, "spectral_subtraction_bits")?,
            clamps: settings.flag("clamping"),
            estimates: State::default(),
        })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let signals = io.input::<u32>(0)?;
        let estimates = self.estimates.values::<u32>(io, signals.len())?;
        for (channel, slot) in io.output::<u32>(0)?.iter_mut().enumerate() {
            let [new, old] = self.weights[channel % 2];
            let signal = signals[channel] << self.estimate_bits;
            let noise =
                ((u64::from(signal) * new + u64::from(estimates[channel]) * old) >> self.weight_bits) as u32;
            estimates[channel] = if self.clamps { noise.min(signal) } else { noise };
            let floor = (u64::from(signals[channel]) * self.least_kept) >> self.weight_bits;
            *slot = (signal.saturating_sub(noise) >> self.estimate_bits).max(floor as u32);
        }
        io.output(1)?.copy_from_slice(estimates);
        Ok(())
    }
}

/// Three gains, then a parabola in four entries for each octave of noise, less the last entry.
const TABLE_LEN: usize = 125;
/// Of fraction: in a signal-to-noise ratio, and in the result.
const RATIO_BITS: u32 = 12;
const RESULT_BITS: u32 = 6;

/// Per-channel amplitude normalization.
pub(super) struct Pcan {
    shift: u32,
}

fn gain(noise: u32, table: &[i16]) -> i16 {
    if noise <= 2 {
        return table[noise as usize];
    }
    let octave = significant_bits(noise);
    let [start, slope, bend] = [0, 1, 2].map(|term| i32::from(table[4 * octave as usize - 6 + term]));
    let fraction = ((u64::from(noise) << 11 >> octave) & 0x3ff) as i32;
    let rise = (((bend * fraction) >> 5) + (slope << 5)).wrapping_mul(fraction);
    (start + (rise.wrapping_add(1 << 14) >> 15)) as i16
}

impl Kernel for Pcan {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let channels = vector(node, 0, DataType::U32)?;
        let estimates = vector(node, 1, DataType::U32)?;
        ensure!(estimates == channels, "there are {estimates} estimates of noise for {channels} channels");
        let len = vector(node, 2, DataType::I16)?;
        ensure!(len >= TABLE_LEN, "the table of gains has {len} entries, but needs {TABLE_LEN}");
        node.set_output(0, DataType::U32, &[channels])?;
        Ok(Self { shift: shift(node, "snr_shift")? })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let table = io.input(2)?;
        let channels = io.input::<u32>(0)?.iter().zip(io.input::<u32>(1)?);
        for (slot, (&signal, &noise)) in io.output::<u32>(0)?.iter_mut().zip(channels) {
            let ratio = ((u64::from(signal) * u64::from(gain(noise, table) as u32)) >> self.shift) as u32;
            // A quarter of its square below 2, and one less than itself from there on.
            *slot = if ratio < 2 << RATIO_BITS {
                (ratio * ratio) >> (2 + 2 * RATIO_BITS - RESULT_BITS)
            } else {
                (ratio >> (RATIO_BITS - RESULT_BITS)) - (1 << RESULT_BITS)
            };
        }
        Ok(())
    }
}
