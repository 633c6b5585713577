//! Turns activations into the values of words: bytes are widened or shifted, and floats quantized.

use super::mac::Word;
use crate::parts::Part;
use crate::post::Requantize;
use crate::reduce::lanes::{across, greatest};
use crate::simd::Simd;
use crate::{Isa, Quantized, dispatch};

pub(crate) fn convert_bytes(isa: Isa, quantized: Quantized, word: Word, from: &[u8], to: &mut [u8]) {
    let (flip, zero) = (quantized.flip(), quantized.signed_zero() as i16);
    dispatch!(isa, |_s| match word {
        Word::Quad { offset } => {
            for (to, from) in to.iter_mut().zip(from) {
                *to = from ^ flip ^ offset;
            }
        }
        _ => {
            for (to, from) in bytemuck::cast_slice_mut::<_, i16>(to).iter_mut().zip(from) {
                *to = i16::from((from ^ flip) as i8) - zero;
            }
        }
    });
}

/// The scale and zero point that fit the values, and zero, to signed bytes.
pub(crate) fn range_of(isa: Isa, values: &[f32]) -> [f32; 2] {
    Part::GemmDynamic.assert_built();
    dispatch!(isa, |s| range_with(s, values))
}

#[inline(always)]
fn range_with<S: Simd>(s: S, values: &[f32]) -> [f32; 2] {
    let (low, high) = extremes(s, values);
    let scale = high / 255.0 - low / 255.0;
    // Values too small to scale count as zeros. A NaN scale passes on to the results.
    if scale < f32::MIN_POSITIVE {
        [0.0; 2]
    } else {
        [scale, (-low / scale).round_ties_even().clamp(0.0, 255.0) - 128.0]
    }
}

/// The least and greatest of the values and zero. The greatest is NaN unless all are finite.
#[inline(always)]
fn extremes<S: Simd>(s: S, values: &[f32]) -> (f32, f32) {
    let zero = s.splat(0.0);
    let mut low = [zero; 2];
    let mut high = [zero; 2];
    // Sums of products with zero, which keep a NaN where `min` and `max` may drop it.
    let mut nans = [zero; 2];
    let pairs = values.chunks_exact(2 * S::LANES);
    for rest in pairs.remainder().chunks(S::LANES) {
        let value = s.load(rest);
        low[0] = s.min(low[0], value);
        high[0] = s.max(high[0], value);
        nans[0] = s.mul_add(value, zero, nans[0]);
    }
    for pair in pairs {
        for half in 0..2 {
            let value = s.load(&pair[half * S::LANES..]);
            low[half] = s.min(low[half], value);
            high[half] = s.max(high[half], value);
            nans[half] = s.mul_add(value, zero, nans[half]);
        }
    }
    let least = across(s, s.min(low[0], low[1]), |a, b| if a < b { a } else { b });
    (least.min(0.0), greatest(s, s.max(high[0], high[1])).max(0.0) + s.sum(nans[0] + nans[1]))
}

pub(crate) fn quantize(isa: Isa, range: [f32; 2], word: Word, from: &[f32], to: &mut [u8]) {
    Part::GemmDynamic.assert_built();
    dispatch!(isa, |s| quantize_with(s, range, word, from, to));
}

#[inline(always)]
fn quantize_with<S: Simd>(s: S, [scale, zero]: [f32; 2], word: Word, from: &[f32], to: &mut [u8]) {
    let (factor, rule) =
        (if scale > 0.0 { scale.recip() } else { 0.0 }, Requantize::new(zero as i32, -128, 127));
    let (factor, whole) = (s.splat(factor), from.len() / S::LANES * S::LANES);
    if let Word::Quad { offset } = word {
        let rule = Requantize { zero_point: rule.zero_point + i32::from(offset), ..rule };
        let (mut from, mut to) =
            (from.chunks_exact(2 * S::LANES), to[..from.len()].chunks_exact_mut(2 * S::LANES));
        for (from, to) in from.by_ref().zip(to.by_ref()) {
            let steps = [s.load(from) * factor, s.load(&from[S::LANES..]) * factor];
            s.store_rounded(rule, steps, to.split_at_mut(S::LANES).into());
        }
        for (from, to) in from.remainder().chunks(S::LANES).zip(to.into_remainder().chunks_mut(S::LANES)) {
            s.store_bytes(rule.apply(s, s.load(from) * factor), to);
        }
    } else {
        let (rule, to) = (Requantize { zero_point: 0, ..rule }, bytemuck::cast_slice_mut::<_, i16>(to));
        for (from, to) in from.chunks_exact(S::LANES).zip(to.chunks_exact_mut(S::LANES)) {
            s.store_i16(rule.apply(s, s.load(from) * factor), to);
        }
        if whole < from.len() {
            s.store_i16(rule.apply(s, s.load(&from[whole..]) * factor), &mut to[whole..]);
        }
    }
}

/// Quantizes to bytes, with all the even values before the odd ones.
pub(crate) fn quantize_apart(isa: Isa, range: [f32; 2], word: Word, from: &[f32], to: &mut [u8]) {
    let ((evens, odds), mut pairs) = (to.split_at_mut(from.len() / 2), [0u16; 128]);
    for (from, (evens, odds)) in from.chunks(256).zip(evens.chunks_mut(128).zip(odds.chunks_mut(128))) {
        quantize(isa, range, word, from, bytemuck::cast_slice_mut(&mut pairs[..from.len() / 2]));
        for ((even, odd), pair) in evens.iter_mut().zip(odds).zip(&pairs) {
            [*even, *odd] = [pair.to_le() as u8, (pair.to_le() >> 8) as u8];
        }
    }
}
