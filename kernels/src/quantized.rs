//! Between stored numbers and the floats that kernels compute with.

use bytemuck::{cast_slice, cast_slice_mut};
use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

use crate::post::Requantize;
use crate::reduce::lanes::{Lane, in_pieces, inlined, update};
use crate::simd::Simd;
use crate::{Isa, Number, dispatch};

/// A stored `x` stands for `(x - zero_point) * scale`. Every CPU converts it to the same bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quantized {
    pub number: Number,
    pub scale: f32,
    pub zero_point: i32,
}

impl Quantized {
    /// Numbers that stand for themselves.
    pub const fn plain(number: Number) -> Self {
        Self::unscaled(number, 0)
    }

    /// Integers that count steps from their zero point.
    pub const fn unscaled(number: Number, zero_point: i32) -> Self {
        Self { number, scale: 1.0, zero_point }
    }

    /// Whether it is `i8` with a zero point of 0.
    pub(crate) fn is_symmetric(self) -> bool {
        self.number == Number::I8 && self.zero_point == 0
    }

    /// What makes a byte signed, by exclusive or.
    pub(crate) fn flip(self) -> u8 {
        if self.number == Number::U8 { 0x80 } else { 0 }
    }

    /// The zero point of the flipped bytes.
    pub(crate) fn signed_zero(self) -> i32 {
        self.zero_point - i32::from(self.flip())
    }

    pub fn decode(self, isa: Isa, stored: &[u8], values: &mut [f32]) {
        match self.number {
            _ if values.is_empty() => return,
            Number::F32 => values.copy_from_slice(cast_slice(stored)),
            Number::F16 => widen_halves(isa, cast_slice(stored), values),
            Number::Bf16 => cast_slice::<_, bf16>(stored).convert_to_f32_slice(values),
            Number::I8 => return dispatch!(isa, |s| self.dequantize::<_, i8>(s, stored, values)),
            Number::U8 => return dispatch!(isa, |s| self.dequantize::<_, u8>(s, stored, values)),
            Number::I16 => return dispatch!(isa, |s| self.dequantize::<_, i16>(s, stored, values)),
            Number::I32 => return dispatch!(isa, |s| self.dequantize::<_, i32>(s, stored, values)),
            number => {
                for (index, value) in values.iter_mut().enumerate() {
                    *value = number.integer(stored, index).wrapping_sub(self.zero_point.into()) as f32;
                }
            }
        }
        if self.scale != 1.0 {
            dispatch!(isa, |s| inlined!(update(s, values), |_, x| x * s.splat(self.scale)));
        }
    }

    /// Stores floats of up to 32 bits, which have no scale, or quantizes to `i8`, `u8` or `i16`.
    pub fn encode(self, isa: Isa, values: &[f32], stored: &mut [u8]) {
        let (low, high) = match self.number {
            _ if values.is_empty() => return,
            Number::F32 => return stored.copy_from_slice(cast_slice(values)),
            Number::F16 => return narrow_to_halves(isa, values, cast_slice_mut(stored)),
            Number::Bf16 => return cast_slice_mut::<_, bf16>(stored).convert_from_f32_slice(values),
            Number::I8 => (-128, 127),
            Number::U8 => (0, 255),
            _ => (-32768, 32767),
        };
        let rule = Requantize::new(self.zero_point, low, high);
        let factor = self.scale.recip();
        dispatch!(isa, |s| {
            let factor = s.splat(factor);
            if self.number == Number::I16 {
                inlined!(in_pieces(s, values, cast_slice_mut(stored)), |from, to| {
                    s.store_i16(rule.apply(s, s.load(from) * factor), to)
                });
            } else {
                inlined!(in_pieces(s, values, stored), |from, to| {
                    s.store_bytes(rule.apply(s, s.load(from) * factor), to)
                });
            }
        });
    }

    /// Decodes `stored`, and encodes it as `target`.
    pub fn convert(self, isa: Isa, stored: &[u8], target: Self, output: &mut [u8]) {
        const BLOCK: usize = 256;
        let mut values = [0.0; BLOCK];
        let blocks = stored.chunks(BLOCK * self.number.width());
        for (from, to) in blocks.zip(output.chunks_mut(BLOCK * target.number.width())) {
            let values = &mut values[..from.len() / self.number.width()];
            self.decode(isa, from, values);
            target.encode(isa, values, to);
        }
    }

    #[inline(always)]
    fn dequantize<S: Simd, T: Lane>(self, s: S, stored: &[u8], values: &mut [f32]) {
        let zero = s.splat_int(self.zero_point);
        let scale = s.splat(self.scale);
        inlined!(in_pieces(s, cast_slice(stored), values), |from, to| {
            s.store(s.to_float(T::ints(s, from) - zero) * scale, to)
        });
    }
}

pub(crate) fn widen_halves(isa: Isa, from: &[f16], to: &mut [f32]) {
    dispatch!(isa, |s| inlined!(in_pieces(s, from, to), |from, to| s.store(s.load_f16(from), to)));
}

pub(crate) fn narrow_to_halves(isa: Isa, from: &[f32], to: &mut [f16]) {
    dispatch!(isa, |s| inlined!(in_pieces(s, from, to), |from, to| s.store_f16(s.load(from), to)));
}
