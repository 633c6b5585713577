//! What a layer does to its sums before it stores them.

use crate::math;
use crate::simd::{self, Simd};

/// Bounds on float results.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Clamp {
    pub low: f32,
    pub high: f32,
}

impl Clamp {
    pub const NONE: Self = Self { low: f32::NEG_INFINITY, high: f32::INFINITY };

    #[inline(always)]
    pub fn apply<S: simd::Arithmetic>(self, s: S, value: S::Vector) -> S::Vector {
        s.clamp(value, self.low, self.high)
    }
}

/// How layers turn a real value, in output steps, into an integer: clamp, round ties to
/// even, add the zero point. Callers scale with one unfused `f32` product, so every CPU agrees.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Requantize {
    /// The integer bounds, less the zero point.
    pub clamp: Clamp,
    pub zero_point: i32,
}

impl Requantize {
    pub fn new(zero_point: i32, low: i32, high: i32) -> Self {
        let steps = |bound: i32| (i64::from(bound) - i64::from(zero_point)) as f32;
        Self { clamp: Clamp { low: steps(low), high: steps(high) }, zero_point }
    }

    #[inline(always)]
    pub fn apply<S: Simd>(self, s: S, steps: S::F32) -> S::I32 {
        s.round_to_int(self.clamp.apply(s, steps)) + s.splat_int(self.zero_point)
    }

    #[inline(always)]
    pub fn scalar(self, steps: f32) -> i32 {
        (steps.max(self.clamp.low).min(self.clamp.high).round_ties_even() as i32)
            .wrapping_add(self.zero_point)
    }
}

/// A float activation function that a layer applies after its [`Clamp`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Curve<'a> {
    #[default]
    None,
    HardSwish,
    /// x * logistic(x).
    Swish,
    Logistic,
    /// Negative values times their channel's slope.
    Prelu(&'a [f32]),
}

impl Curve<'_> {
    /// `value` holds the channels from `channel` on.
    #[inline(always)]
    pub fn apply<S: simd::Arithmetic>(self, s: S, value: S::Vector, channel: usize) -> S::Vector {
        match self {
            Self::None => value,
            Self::HardSwish => math::hard_swish(s, value),
            Self::Swish => value * s.logistic(value),
            Self::Logistic => s.logistic(value),
            Self::Prelu(slopes) => s.prelu(value, s.load_f32(&slopes[channel..])),
        }
    }
}
