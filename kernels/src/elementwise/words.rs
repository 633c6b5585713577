//! Sums and products of quantized `i16`s, in one pass.

use bytemuck::{cast_slice, cast_slice_mut};

use super::recipes::requantize;
use super::{Binary, Format, Operand};
use crate::parts::Part;
use crate::post::{Clamp, Requantize};
use crate::simd::Simd;
use crate::{Isa, Number, Quantized, dispatch};

/// Each operand is less its zero point and times its weight. Their sum or product is in output steps.
#[derive(Clone, Copy)]
pub(super) struct Words {
    zero_points: [i32; 2],
    weights: [f32; 2],
    multiplies: bool,
    rule: Requantize,
}

impl Words {
    /// Keeps infinities, and so NaN, out of the arithmetic.
    const MOST_WEIGHT: f32 = 1e20;

    pub fn new(function: Binary, clamp: Clamp, [a, b]: [Format; 2], to: Format) -> Option<Self> {
        let affine = |format| match format {
            Format::Quantized(Quantized { number: Number::I16, scale, zero_point }) => {
                Some((scale, zero_point))
            }
            _ => None,
        };
        let (scale_a, zero_a) = affine(a)?;
        let (scale_b, zero_b) = affine(b)?;
        let (scale, _) = affine(to)?;
        let weights = match function {
            Binary::Add => [scale_a / scale, scale_b / scale],
            Binary::Sub => [scale_a / scale, -scale_b / scale],
            Binary::Mul => [scale_a / scale * scale_b, 1.0],
            _ => return None,
        };
        let multiplies = function == Binary::Mul;
        let rule = requantize(to, clamp)?;
        let words = Self { zero_points: [zero_a, zero_b], weights, multiplies, rule };
        weights.iter().all(|weight| weight.abs() < Self::MOST_WEIGHT).then_some(words)
    }

    pub fn run(self, isa: Isa, operands: [Operand; 2], out: &mut [u8]) {
        Part::BinaryInt16.assert_built();
        let [a, b] = operands.map(|operand| operand.map(cast_slice));
        let out = cast_slice_mut::<_, i16>(out);
        dispatch!(isa, |s| self.run_on(s, a, b, out));
    }

    #[inline(always)]
    fn run_on<S: Simd>(self, s: S, a: Option<&[i16]>, b: Option<&[i16]>, out: &mut [i16]) {
        let len = out.len();
        let mut at = 0;
        while len - at >= S::LANES {
            let x = &a.unwrap_or(out)[..len][at..];
            let y = &b.unwrap_or(out)[..len][at..];
            s.store_i16(self.of(s, &x[..S::LANES], &y[..S::LANES]), &mut out[at..][..S::LANES]);
            at += S::LANES;
        }
        s.store_i16(self.of(s, &a.unwrap_or(out)[at..], &b.unwrap_or(out)[at..]), &mut out[at..]);
    }

    #[inline(always)]
    fn of<S: Simd>(self, s: S, a: &[i16], b: &[i16]) -> S::I32 {
        let a = s.to_float(s.load_i16(a) - s.splat_int(self.zero_points[0])) * s.splat(self.weights[0]);
        let b = s.to_float(s.load_i16(b) - s.splat_int(self.zero_points[1])) * s.splat(self.weights[1]);
        self.rule.apply(s, if self.multiplies { a * b } else { a + b })
    }
}
