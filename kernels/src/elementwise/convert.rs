//! Changes of type and of quantization.

use bytemuck::{cast_slice, cast_slice_mut};
use half::{bf16, f16};

use super::plain::{Loop, plain};
use crate::post::Requantize;
use crate::reduce::lanes::{in_pieces, inlined};
use crate::simd::Simd;
use crate::{Isa, Number, dispatch};

/// From `i8`, `u8` or `i16` to `f32`.
pub(super) fn dequantize(isa: Isa, number: Number, scale: f32, zero_point: i32, from: &[u8], to: &mut [u8]) {
    dispatch!(isa, |s| dequantize_on(s, number, scale, zero_point, from, to));
}

#[inline(always)]
fn dequantize_on<S: Simd>(s: S, number: Number, scale: f32, zero_point: i32, from: &[u8], to: &mut [u8]) {
    macro_rules! with {
        ($load:ident) => {
            inlined!(in_pieces(s, cast_slice(from), cast_slice_mut(to)), |from, to| {
                s.store(s.to_float(s.$load(from) - s.splat_int(zero_point)) * s.splat(scale), to)
            })
        };
    }
    match number {
        Number::I8 => with!(load_i8),
        Number::U8 => with!(load_u8),
        _ => with!(load_i16),
    }
}

/// From `f32` to integers of one or two bytes. NaN gives the zero point.
pub(super) fn quantize(isa: Isa, per_unit: f32, rule: Requantize, from: &[u8], to: &mut [u8]) {
    dispatch!(isa, |s| quantize_on(s, per_unit, rule, from, to));
}

#[inline(always)]
fn quantize_on<S: Simd>(s: S, per_unit: f32, rule: Requantize, from: &[u8], to: &mut [u8]) {
    macro_rules! with {
        ($store:ident) => {
            inlined!(in_pieces(s, cast_slice(from), cast_slice_mut(to)), |from, to| {
                let steps = s.load(from) * s.splat(per_unit);
                s.$store(rule.apply(s, s.select(s.equal(steps, steps), steps, s.splat(0.0))), to)
            })
        };
    }
    if to.len() == from.len() / 4 { with!(store_bytes) } else { with!(store_i16) }
}

/// The loop from one type to another as `as` does it, for the pairs that need no step between.
pub(super) fn cast(from: Number, to: Number) -> Option<Loop> {
    use Number::*;
    macro_rules! from {
        ($type:ty) => {{
            #[allow(clippy::unnecessary_cast, reason = "each type meets itself")]
            match to {
                Bool => plain!(|x: $type| u8::from(x != 0 as $type)),
                I8 => plain!(|x: $type| x as i8),
                U8 => plain!(|x: $type| x as u8),
                I16 => plain!(|x: $type| x as i16),
                U16 => plain!(|x: $type| x as u16),
                I32 => plain!(|x: $type| x as i32),
                U32 => plain!(|x: $type| x as u32),
                I64 => plain!(|x: $type| x as i64),
                U64 => plain!(|x: $type| x as u64),
                F32 => plain!(|x: $type| x as f32),
                F64 => plain!(|x: $type| x as f64),
                _ => return None,
            }
        }};
    }
    Some(match (from, to) {
        (Bool, I32) => plain!(|x: u8| i32::from(x != 0)),
        (I8, I32) => plain!(|x: i8| i32::from(x)),
        (U8, I32) => plain!(|x: u8| i32::from(x)),
        (I16, I32) => plain!(|x: i16| i32::from(x)),
        (U16, I32) => plain!(|x: u16| i32::from(x)),
        (U32, I64) => plain!(|x: u32| i64::from(x)),
        (F8E4M3, F32) => plain!(|x: u8| from_e4m3(x)),
        (F8E5M2, F32) => plain!(|x: u8| f16::from_bits(u16::from(x) << 8).to_f32()),
        (Bf16, F32) => plain!(|x: u16| u32::from(x) << 16),
        (F32, Bf16) => plain!(|x: f32| bf16::from_f32(x)),
        (F32, F8E4M3) => plain!(|x: f32| to_float8(x, 3, 0x7f)),
        (F32, F8E5M2) => plain!(|x: f32| to_float8(x, 2, 0x7c)),
        (F32, Complex64) => plain!(|x: f32| [x, 0.0]),
        (F64, Complex128) => plain!(|x: f64| [x, 0.0]),
        (Complex64, F32) => plain!(|x: [f32; 2]| x[0]),
        (Complex128, F64) => plain!(|x: [f64; 2]| x[0]),
        (Complex64, Complex128) => plain!(|x: [f32; 2]| x.map(f64::from)),
        (Complex128, Complex64) => plain!(|x: [f64; 2]| x.map(|part| part as f32)),
        (I32, _) => from!(i32),
        (I64, _) => from!(i64),
        (U64, _) => from!(u64),
        (F32, _) => from!(f32),
        (F64, _) => from!(f64),
        _ => return None,
    })
}

/// Four exponent bits biased by 7, and no infinities.
fn from_e4m3(bits: u8) -> f32 {
    if bits & 0x7f == 0x7f {
        return f32::NAN;
    }
    f16::from_bits(u16::from(bits & 0x80) << 8 | u16::from(bits & 0x7f) << 7).to_f32() * 256.0
}

/// The nearest 8-bit float with this many fraction bits. Values out of range give the code `beyond`.
fn to_float8(x: f32, fraction_bits: i32, beyond: u32) -> u8 {
    let least_exponent = 2 - (1 << (6 - fraction_bits));
    let exponent = ((x.abs().to_bits() >> 23) as i32 - 127).clamp(least_exponent, 16);
    let steps = (x.abs() * 2f32.powi(fraction_bits - exponent)).round_ties_even() as u32;
    let code = (((exponent - least_exponent) << fraction_bits) as u32).saturating_add(steps);
    u8::from(x.is_sign_negative()) << 7 | if x.is_nan() { 0x7f } else { code.min(beyond) as u8 }
}
