//! What recurrent cells do between their matrix products.
//!
//! Integer cells also compute in floats, and round where their formats do. On their way no
//! product is fused with a sum and no sum is reordered, so every CPU gives the same bits.
//!
//! Their loops are never inlined: in a caller that is built for size they would not be vectorised.

mod lstm;
pub mod small;
pub mod svdf;
#[cfg(test)]
mod tests;

pub use lstm::{Cell, Gate};

use crate::post::{Clamp, Requantize};
use crate::simd::Simd;
use crate::{Isa, dispatch};

#[derive(Clone, Copy, Debug)]
pub enum Activation {
    Clamp(Clamp),
    /// Within 4e-7, as is the logistic function.
    Tanh,
    Logistic,
    SignBit,
}

impl Activation {
    #[inline(never)]
    pub fn apply(self, isa: Isa, values: &mut [f32]) {
        match self {
            Self::Clamp(clamp) => values.iter_mut().for_each(|x| *x = within(*x, clamp.low, clamp.high)),
            Self::SignBit => values.iter_mut().for_each(|x| *x = x.is_sign_negative().into()),
            Self::Tanh | Self::Logistic => {
                let scale = if let Self::Tanh = self { 1.0 } else { 0.5 };
                dispatch!(isa, |s| scaled_tanh(s, scale, values));
            }
        }
    }
}

/// Unlike `f32::clamp`, it cannot panic, and so vectorises.
#[inline(always)]
fn within(value: f32, low: f32, high: f32) -> f32 {
    let value = if value < low { low } else { value };
    if value > high { high } else { value }
}

/// `scale * tanh(scale * x) + 1 - scale`, by a minimax ratio of polynomials.
#[inline(always)]
fn scaled_tanh<S: Simd>(s: S, scale: f32, values: &mut [f32]) {
    const ABOVE: [f32; 4] = [1.433_297_9e-8, 2.129_935_5e-5, 3.537_076_8e-3, 0.134_158_58];
    const BELOW: [f32; 4] = [8.171_871e-7, 3.353_769_4e-4, 2.603_448_4e-2, 0.467_491_84];
    for chunk in values.chunks_mut(S::LANES) {
        let x = s.clamp(s.load(chunk) * s.splat(scale), -8.5, 8.5);
        let square = x * x;
        let mut above = s.splat(ABOVE[0]);
        let mut below = s.splat(BELOW[0]);
        for power in 1..4 {
            (above, below) = (above * square + s.splat(ABOVE[power]), below * square + s.splat(BELOW[power]));
        }
        let tanh = x * (above * square + s.splat(1.0)) / (below * square + s.splat(1.0));
        s.store(tanh * s.splat(scale) + s.splat(1.0 - scale), chunk);
    }
}

/// The step of a plain RNN: `sums` become the new state.
#[inline(never)]
pub fn rnn(isa: Isa, activation: Activation, from_input: &[f32], sums: &mut [f32]) {
    sums.iter_mut().zip(from_input).for_each(|(sum, x)| *sum += x);
    activation.apply(isa, sums);
}

/// How a tensor holds real values. Integers have their scale and their rounding.
#[derive(Clone, Copy)]
pub enum Format {
    Floats,
    Bytes(f32, Requantize),
    Shorts(f32, Requantize),
}

impl Format {
    /// The bytes of one value.
    pub fn width(self) -> usize {
        match self {
            Self::Floats => 4,
            Self::Bytes(..) => 1,
            Self::Shorts(..) => 2,
        }
    }

    pub fn store(self, isa: Isa, values: &[f32], to: &mut [u8]) {
        match self {
            Self::Floats => to.copy_from_slice(bytemuck::cast_slice(values)),
            _ => dispatch!(isa, |s| self.store_integers(s, values, to)),
        }
    }

    #[inline(always)]
    fn store_integers<S: Simd>(self, s: S, values: &[f32], to: &mut [u8]) {
        let (Self::Bytes(scale, rule) | Self::Shorts(scale, rule)) = self else { return };
        for (values, to) in values.chunks(S::LANES).zip(to.chunks_mut(S::LANES * self.width())) {
            let steps = s.load(values) * s.splat(1.0 / scale);
            // Absurd scales can give NaN, which CPUs round differently.
            let integers = rule.apply(s, s.select(s.equal(steps, steps), steps, s.splat(0.0)));
            match self {
                Self::Shorts(..) => s.store_i16(integers, bytemuck::cast_slice_mut(to)),
                _ => s.store_bytes(integers, to),
            }
        }
    }
}
