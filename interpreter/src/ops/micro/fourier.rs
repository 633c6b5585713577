//! SignalRfft, which rounds at each step as the 16-bit KISS FFT does, and SignalEnergy.

use std::array::from_fn;
use std::f64::consts::PI;

use super::vector;
use crate::ops::prelude::*;
use crate::ops::signal::{Settings, Table};

/// Real and imaginary parts, with 15 bits of fraction.
type Complex = [i16; 2];

fn rounded(product: i64) -> i16 {
    ((product + (1 << 14)) >> 15) as i16
}

fn root(angle: f64) -> Complex {
    [angle.cos(), angle.sin()].map(|part| (0.5 + f64::from(i16::MAX) * part).floor() as i16)
}

fn divided(z: Complex, divisor: usize) -> Complex {
    z.map(|part| rounded(i64::from(part) * (i64::from(i16::MAX) / divisor as i64)))
}

fn product(a: Complex, b: Complex) -> Complex {
    let [a, b] = [a, b].map(|z| z.map(i64::from));
    [rounded(a[0] * b[0] - a[1] * b[1]), rounded(a[0] * b[1] + a[1] * b[0])]
}

fn sum_and_difference(a: Complex, b: Complex) -> [Complex; 2] {
    [from_fn(|part| a[part].wrapping_add(b[part])), from_fn(|part| a[part].wrapping_sub(b[part]))]
}

/// Transforms every `stride`th input by decimation in time, in radix 4 for as long as it can.
fn transform(input: &[Complex], stride: usize, twiddles: &[Complex], output: &mut [Complex]) {
    if let [only] = output {
        *only = input[0];
        return;
    }
    let radix = output.len().min(4);
    let len = output.len() / radix;
    for (phase, part) in output.chunks_exact_mut(len).enumerate() {
        transform(&input[phase * stride..], stride * radix, twiddles, part);
    }
    for bin in 0..len {
        let first = divided(output[bin], radix);
        let turned =
            |phase: usize| product(divided(output[phase * len + bin], radix), twiddles[phase * bin * stride]);
        if radix == 2 {
            [output[bin], output[len + bin]] = sum_and_difference(first, turned(1));
        } else {
            let [even_sum, even_difference] = sum_and_difference(first, turned(2));
            let [odd_sum, [real, imaginary]] = sum_and_difference(turned(1), turned(3));
            [output[bin], output[2 * len + bin]] = sum_and_difference(even_sum, odd_sum);
            [output[len + bin], output[3 * len + bin]] =
                sum_and_difference(even_difference, [imaginary, real.wrapping_neg()]);
        }
    }
}

/// From the transform of pairs of samples, in all bins but the last, to that of the samples.
fn untangle(bins: &mut [Complex], twiddles: &[Complex]) {
    let half = bins.len() - 1;
    let [real, imaginary] = divided(bins[0], 2);
    bins[0] = [real.wrapping_add(imaginary), 0];
    bins[half] = [real.wrapping_sub(imaginary), 0];
    for bin in 1..=half / 2 {
        let [real, imaginary] = bins[half - bin];
        let [even, odd] =
            sum_and_difference(divided(bins[bin], 2), divided([real, imaginary.wrapping_neg()], 2));
        let [even, odd] = [even, product(odd, twiddles[bin])].map(|z| z.map(i32::from));
        bins[bin] = [even[0] + odd[0], even[1] + odd[1]].map(|part| (part >> 1) as i16);
        bins[half - bin] = [even[0] - odd[0], odd[1] - even[1]].map(|part| (part >> 1) as i16);
    }
}

pub(super) struct Rfft {
    /// The samples in a frame, and half the transform's length.
    frame: usize,
    half: usize,
    /// For [`transform`], then for [`untangle`].
    twiddles: Table,
}

impl Kernel for Rfft {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let shape = &node.input_of(0, DataType::I16)?.shape;
        let length = Settings::of(node)?.count("fft_length", 4)?;
        let known = length.is_power_of_two() && length <= 1 << 16;
        ensure!(known, Unsupported, "the length {length} is no power of two up to 65536");
        let [batch @ .., frame @ (1..)] = &shape[..] else {
            bail!("the input of shape {shape} has no frames")
        };
        ensure!(*frame <= length, "a frame of {frame} is longer than the transform of {length}");
        node.set_output(0, DataType::I16, &[batch, &[length + 2]].concat())?;
        node.reserve::<Complex>(length / 2);
        Ok(Self { frame: *frame, half: length / 2, twiddles: Table::default() })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let half = self.half;
        let table = self.twiddles.get(io, 2 * half, |table: &mut [Complex]| {
            for index in 0..half {
                table[index] = root(-2.0 * PI * index as f64 / half as f64);
                table[half + index] = root(-PI * (index as f64 / half as f64 + 0.5));
            }
        })?;
        let pairs = io.scratch::<Complex>(half)?;
        let spectra = io.output_as::<Complex>(0)?.chunks_exact_mut(half + 1);
        for (frame, bins) in io.input::<i16>(0)?.chunks_exact(self.frame).zip(spectra) {
            pairs.fill([0; 2]);
            pairs.as_flattened_mut()[..frame.len()].copy_from_slice(frame);
            transform(pairs, 1, &table[..half], &mut bins[..half]);
            untangle(bins, &table[half..]);
            io.context.canceller.check()?;
        }
        Ok(())
    }
}

/// Bins outside the range are zero.
pub(super) struct Energy(std::ops::Range<usize>);

impl Kernel for Energy {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let len = vector(node, 0, DataType::I16)?;
        let settings = Settings::of(node)?;
        let bins = settings.count("start_index", 0)?..settings.count("end_index", 0)?;
        ensure!(
            len % 2 == 0 && bins.end <= len / 2,
            "the bins {bins:?} do not fit a spectrum of {len} parts"
        );
        node.set_output(0, DataType::U32, &[len / 2])?;
        Ok(Self(bins))
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let spectrum = io.input_as::<Complex>(0)?;
        let energies = io.output::<u32>(0)?;
        energies.fill(0);
        for bin in self.0.clone() {
            energies[bin] = spectrum[bin].iter().map(|part| u32::from(part.unsigned_abs()).pow(2)).sum();
        }
        Ok(())
    }
}
