//! Eight lanes in two NEON registers.
//!
//! Pairs load and store in one instruction, halve the cost of loops, narrow to a whole register of
//! 16-bit values, and give in-order cores two independent chains.

use std::arch::aarch64::*;
use std::arch::asm;

use bytemuck::{Pod, cast};
use half::f16;

use crate::arch::intrinsics::{intrinsics, with_features};
use crate::simd::{Simd, padded, truncated};
use crate::post::Requantize;
use crate::{Isa, Level};

#[derive(Clone, Copy)]
pub struct Neon;

#[derive(Clone, Copy)]
pub struct F32(pub(crate) float32x4_t, pub(crate) float32x4_t);
#[derive(Clone, Copy)]
pub struct I32(pub(crate) int32x4_t, pub(crate) int32x4_t);
#[derive(Clone, Copy)]
pub struct Mask(uint32x4_t, uint32x4_t);

/// Applies an intrinsic to both registers of its operands.
macro_rules! both {
    ($result:ident, $intrinsic:ident($($operand:expr),*)) => {
        $result($intrinsic($($operand.0),*), $intrinsic($($operand.1),*))
    };
}

/// Negative lanes of this shape times their slope. With intrinsics the compiler starts all of a tile's comparisons and
/// products first, and spills them.
macro_rules! prelu {
    ($lanes:literal, $value:expr, $slopes:expr) => {{
        let mut value = $value;
        std::arch::asm!(
            concat!("fmul {product:v}.", $lanes, ", {value:v}.", $lanes, ", {slopes:v}.", $lanes),
            concat!("fcmlt {mask:v}.", $lanes, ", {value:v}.", $lanes, ", #0.0"),
            "bit {value:v}.16b, {product:v}.16b, {mask:v}.16b",
            value = inout(vreg) value, slopes = in(vreg) $slopes, product = out(vreg) _, mask = out(vreg) _,
            options(pure, nomem, nostack, preserves_flags),
        );
        value
    }};
}
pub(super) use prelu;

macro_rules! operators {
    ($name:ident: $($trait:ident $method:ident $intrinsic:ident),*) => {$(
        impl std::ops::$trait for $name {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                // SAFETY: every arm64 CPU has NEON.
                unsafe { both!(Self, $intrinsic(self, other)) }
            }
        }
    )*};
}

operators!(F32: Add add vaddq_f32, Sub sub vsubq_f32, Mul mul vmulq_f32, Div div vdivq_f32);
operators!(I32: Add add vaddq_s32, Sub sub vsubq_s32, Mul mul vmulq_s32);
operators!(I32: BitAnd bitand vandq_s32, BitOr bitor vorrq_s32, BitXor bitxor veorq_s32);

/// Eight elements as registers. Casting in each arm keeps a whole vector off the stack.
#[inline(always)]
pub fn read<T: Pod, V: Pod>(from: &[T]) -> V {
    match from.first_chunk::<8>() {
        Some(whole) => cast(*whole),
        None => cast(padded::<T, 8>(from)),
    }
}

#[inline(always)]
pub fn write<T: Pod, V: Pod>(value: V, to: &mut [T]) {
    match to.first_chunk_mut::<8>() {
        Some(whole) => *whole = cast(value),
        None => truncated::<T, 8>(cast(value), to),
    }
}

impl Neon {
    #[inline(always)]
    pub fn round_to_bytes(self, rule: Requantize, steps: [F32; 2]) -> uint8x16_t {
        // Counted from the lower bound, the steps fit a byte, and narrowing saturates at that bound.
        let low = rule.clamp.low as i32;
        let high = rule.clamp.high as i32;
        // SAFETY: every arm64 CPU has NEON.
        unsafe {
            let first = vqsubq_s16(self.round_to_i16(steps[0]), vdupq_n_s16(low as i16));
            let second = vqsubq_s16(self.round_to_i16(steps[1]), vdupq_n_s16(low as i16));
            let bytes =
                vminq_u8(vqmovun_high_s16(vqmovun_s16(first), second), vdupq_n_u8((high - low) as u8));
            vaddq_u8(bytes, vdupq_n_u8((rule.zero_point + low) as u8))
        }
    }

    /// [`Neon::round_to_bytes`] for a rule whose bounds are those of `i8`, as most are.
    #[inline(always)]
    pub fn saturate_to_i8(self, zero_point: i32, steps: [F32; 2]) -> uint8x16_t {
        // SAFETY: every arm64 CPU has NEON.
        unsafe {
            let first = vqaddq_s16(self.round_to_i16(steps[0]), vdupq_n_s16(zero_point as i16));
            let second = vqaddq_s16(self.round_to_i16(steps[1]), vdupq_n_s16(zero_point as i16));
            vreinterpretq_u8_s8(vqmovn_high_s16(vqmovn_s16(first), second))
        }
    }

    intrinsics! {
        fn widen(value: int16x8_t) -> I32 { I32(vmovl_s16(vget_low_s16(value)), vmovl_high_s16(value)) }
        fn narrow(value: I32) -> int16x8_t {
            vuzp1q_s16(vreinterpretq_s16_s32(value.0), vreinterpretq_s16_s32(value.1))
        }
        fn round_to_i16(value: F32) -> int16x8_t {
            vqmovn_high_s32(vqmovn_s32(vcvtnq_s32_f32(value.0)), vcvtnq_s32_f32(value.1))
        }
        fn pair_sums(a: int32x4_t, b: int32x4_t) -> int32x4_t {
            let a = vreinterpretq_s16_s32(a);
            let b = vreinterpretq_s16_s32(b);
            vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)), vmull_high_s16(a, b))
        }
    }
}

impl Simd for Neon {
    const LANES: usize = 8;
    type F32 = F32;
    type I32 = I32;
    type Mask = Mask;

    #[inline(always)]
    fn enter<R>(self, body: impl FnOnce() -> R) -> R {
        // SAFETY: every arm64 CPU has NEON.
        unsafe { with_features!("neon", body) }
    }

    intrinsics! {
        fn splat(value: f32) -> F32 { F32(vdupq_n_f32(value), vdupq_n_f32(value)) }
        fn splat_int(value: i32) -> I32 { I32(vdupq_n_s32(value), vdupq_n_s32(value)) }

        fn load(from: &[f32]) -> F32 {
            if from.len() >= 8 {
                return F32(vld1q_f32(from.as_ptr()), vld1q_f32(from.as_ptr().add(4)));
            }
            let [low, high] = cast(padded::<_, 8>(from));
            F32(low, high)
        }
        fn load_f16(from: &[f16]) -> F32 {
            let halves = vreinterpretq_f16_u16(read(from));
            F32(vcvt_f32_f16(vget_low_f16(halves)), vcvt_high_f32_f16(halves))
        }
        fn load_i8(from: &[i8]) -> I32 { Neon.widen(vmovl_s8(read(from))) }
        fn load_u8(from: &[u8]) -> I32 { Neon.widen(vreinterpretq_s16_u16(vmovl_u8(read(from)))) }
        fn load_i16(from: &[i16]) -> I32 { Neon.widen(read(from)) }
        fn store(value: F32, to: &mut [f32]) {
            if to.len() < 8 {
                return truncated::<_, 8>(cast([value.0, value.1]), to);
            }
            vst1q_f32(to.as_mut_ptr(), value.0);
            vst1q_f32(to.as_mut_ptr().add(4), value.1);
        }
        fn store_f16(value: F32, to: &mut [f16]) {
            write(vreinterpretq_u16_f16(vcvt_high_f16_f32(vcvt_f16_f32(value.0), value.1)), to)
        }
        fn store_bytes(value: I32, to: &mut [u8]) { write(vmovn_s16(Neon.narrow(value)), to) }
        fn store_i16(value: I32, to: &mut [i16]) { write(Neon.narrow(value), to) }
        fn store_rounded(rule: Requantize, steps: [F32; 2], to: [&mut [u8]; 2]) {
            let bytes = Neon.round_to_bytes(rule, steps);
            write(vget_low_u8(bytes), to[0]);
            write(vget_high_u8(bytes), to[1]);
        }

        fn mul_add(a: F32, b: F32, c: F32) -> F32 { both!(F32, vfmaq_f32(c, a, b)) }
        fn min(value: F32, bound: F32) -> F32 { both!(F32, vminq_f32(value, bound)) }
        fn max(value: F32, bound: F32) -> F32 { both!(F32, vmaxq_f32(value, bound)) }
        fn prelu(value: F32, slopes: F32) -> F32 { F32(prelu!("4s", value.0, slopes.0), prelu!("4s", value.1, slopes.1)) }
        fn sqrt(value: F32) -> F32 { both!(F32, vsqrtq_f32(value)) }
        fn floor(value: F32) -> F32 { both!(F32, vrndmq_f32(value)) }
        fn sum(value: F32) -> f32 { vaddvq_f32(vaddq_f32(value.0, value.1)) }

        fn less(a: F32, b: F32) -> Mask { both!(Mask, vcltq_f32(a, b)) }
        fn equal(a: F32, b: F32) -> Mask { both!(Mask, vceqq_f32(a, b)) }
        fn mask_bits(mask: Mask) -> u32 {
            let [low, high]: [uint32x4_t; 2] = cast([1u32, 2, 4, 8, 16, 32, 64, 128]);
            vaddvq_u32(vorrq_u32(vandq_u32(mask.0, low), vandq_u32(mask.1, high)))
        }
        fn select(mask: Mask, then: F32, otherwise: F32) -> F32 { both!(F32, vbslq_f32(mask, then, otherwise)) }

        fn round_to_int(value: F32) -> I32 { both!(I32, vcvtnq_s32_f32(value)) }
        fn to_float(value: I32) -> F32 { both!(F32, vcvtq_f32_s32(value)) }
        fn to_bits(value: F32) -> I32 { both!(I32, vreinterpretq_s32_f32(value)) }
        fn with_bits(bits: I32) -> F32 { both!(F32, vreinterpretq_f32_s32(bits)) }
        fn shift_left(value: I32, bits: u32) -> I32 { both!(I32, vshlq_s32(value, Neon.splat_int(bits as i32))) }
        fn shift_right(value: I32, bits: u32) -> I32 { both!(I32, vshlq_s32(value, Neon.splat_int(-(bits as i32)))) }
        fn max_int(a: I32, b: I32) -> I32 { both!(I32, vmaxq_s32(a, b)) }
        fn greatest_int(value: I32) -> i32 { vmaxvq_s32(vmaxq_s32(value.0, value.1)) }
        fn shuffle_bytes(bytes: [u8; 16], places: [u8; 16]) -> [u8; 16] { cast(vqtbl1q_u8(cast(bytes), cast(places))) }
        fn dot_pairs(a: I32, b: I32, sum: I32) -> I32 { sum + I32(Neon.pair_sums(a.0, b.0), Neon.pair_sums(a.1, b.1)) }
    }
}

/// The dot product extension. A value of it proves that the CPU has it.
#[derive(Clone, Copy)]
pub struct Dot(());

impl Dot {
    pub fn new(isa: Isa) -> Option<Self> {
        (isa.level() >= Level::NeonDot).then_some(Self(()))
    }

    /// Calls `body` in a function that may use the extension.
    #[inline(always)]
    pub fn enter<R>(self, body: impl FnOnce() -> R) -> R {
        // SAFETY: `self` proves the feature.
        unsafe { with_features!("dotprod", body) }
    }

    /// Takes each lane of `a` and `b` as four `i8`s, and adds their products to `sum`.
    #[inline(always)]
    pub fn dot(self, a: I32, b: I32, sum: I32) -> I32 {
        // SAFETY: `self` proves the feature.
        unsafe { both!(I32, sdot(sum, a, b)) }
    }
}

/// The intrinsic is not stable yet.
#[inline]
#[target_feature(enable = "dotprod")]
fn sdot(mut sum: int32x4_t, a: int32x4_t, b: int32x4_t) -> int32x4_t {
    // SAFETY: it touches only its operands.
    unsafe {
        asm!("sdot {:v}.4s, {:v}.16b, {:v}.16b", inout(vreg) sum, in(vreg) a, in(vreg) b,
            options(pure, nomem, nostack, preserves_flags));
    }
    sum
}
