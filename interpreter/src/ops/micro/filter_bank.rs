//! SignalFilterBank, and its channels' square roots and logarithms.

use super::{shift, vector};
use crate::ops::prelude::*;
use crate::ops::signal::Settings;

/// The inputs after the energies. A band's bins fall in one channel and rise in the next.
const FALLING: usize = 1;
const RISING: usize = 2;
const FIRST_BINS: usize = 3;
const FIRST_WEIGHTS: usize = 4;
const WIDTHS: usize = 5;

pub(super) struct FilterBank;

impl Kernel for FilterBank {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        vector(node, 0, DataType::U32)?;
        let channels = Settings::of(node)?.count("num_channels", 1)?;
        for index in FALLING..=WIDTHS {
            let len = vector(node, index, DataType::I16)?;
            ensure!(
                index <= RISING || len > channels,
                "input {index} lists {len} bands for {channels} channels"
            );
        }
        node.set_output(0, DataType::U64, &[channels])?;
        Ok(Self)
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let energies = io.input::<u32>(0)?;
        let [falling, rising] = [io.input::<i16>(FALLING)?, io.input(RISING)?];
        let [first_bins, first_weights, widths] =
            [io.input::<i16>(FIRST_BINS)?, io.input(FIRST_WEIGHTS)?, io.input(WIDTHS)?];
        let weighted = |weights: &[i16], band: usize| {
            let width = widths[band].max(0) as usize;
            let bins = energies.get(first_bins[band] as usize..)?.get(..width)?;
            let weights = weights.get(first_weights[band] as usize..)?.get(..width)?;
            let terms =
                bins.iter().zip(weights).map(|(&energy, &weight)| i64::from(energy) * i64::from(weight));
            Some(terms.sum::<i64>())
        };
        for (channel, slot) in io.output::<u64>(0)?.iter_mut().enumerate() {
            let Some((lower, upper)) = weighted(rising, channel).zip(weighted(falling, channel + 1)) else {
                bail!("channel {channel} reaches outside the spectrum or the weights");
            };
            *slot = (lower + upper) as u64;
            io.context.canceller.check()?;
        }
        Ok(())
    }
}

pub(super) struct SquareRoot;

impl Kernel for SquareRoot {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        node.input_of(1, DataType::I32)?;
        single_element(node, 1)?;
        node.set_output(0, DataType::U32, &[vector(node, 0, DataType::U64)?])?;
        Ok(Self)
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let bits = io.input::<i32>(1)?[0];
        ensure!((0..32).contains(&bits), "the shift is {bits}, but must be from 0 to 31");
        for (slot, &value) in io.output::<u32>(0)?.iter_mut().zip(io.input::<u64>(0)?) {
            let floor = value.isqrt();
            let nearest = floor + u64::from(value - floor * floor > floor);
            // The root of a 32-bit value stays within 16 bits.
            let most = if value >> 32 == 0 { u16::MAX.into() } else { u32::MAX.into() };
            *slot = nearest.min(most) as u32 >> bits;
        }
        Ok(())
    }
}

/// Of a logarithm, and of the part of it that picks a segment of the curve.
const FRACTION_BITS: u32 = 16;
const SEGMENT_BITS: u32 = 7;
const SEGMENTS: usize = 1 << SEGMENT_BITS;
const ONE: f64 = (1 << FRACTION_BITS) as f64;
const HALF: u32 = 1 << (FRACTION_BITS - 1);
const LN_2: u64 = (std::f64::consts::LN_2 * ONE) as u64;

pub(super) struct Log {
    correction: u32,
    scale: u32,
    /// `log2(1 + x) - x` at the segments' ends.
    bulges: [i32; SEGMENTS + 1],
}

impl Log {
    fn of(&self, value: u32) -> u32 {
        let whole = value.ilog2();
        let fraction = ((u64::from(value - (1 << whole)) << FRACTION_BITS) >> whole) as i32;
        let segment = fraction as usize >> (FRACTION_BITS - SEGMENT_BITS);
        let within = fraction % (1 << (FRACTION_BITS - SEGMENT_BITS));
        let rise = ((self.bulges[segment + 1] - self.bulges[segment]) * within) >> FRACTION_BITS;
        let binary = (whole << FRACTION_BITS) + (fraction + self.bulges[segment] + rise) as u32;
        let natural = (LN_2 * u64::from(binary) + u64::from(HALF)) >> FRACTION_BITS;
        self.scale.wrapping_mul(natural as u32).wrapping_add(HALF) >> FRACTION_BITS
    }
}

impl Kernel for Log {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        node.set_output(0, DataType::I16, &[vector(node, 0, DataType::U32)?])?;
        let bulge = |x: f64| (((1.0 + x).log2() - x) * ONE).round() as i32;
        Ok(Self {
            correction: shift(node, "input_correction_bits")?,
            scale: Settings::of(node)?.count("output_scale", 0)? as u32,
            bulges: std::array::from_fn(|end| bulge(end as f64 / SEGMENTS as f64)),
        })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        for (slot, value) in io.output::<i16>(0)?.iter_mut().zip(io.input::<u32>(0)?) {
            *slot = self.of((value << self.correction).max(1)).try_into().unwrap_or(i16::MAX);
        }
        Ok(())
    }
}
