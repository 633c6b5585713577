//! `f16` arithmetic, which most CPUs have from ARMv8.2 on.

use std::arch::aarch64::*;
use std::arch::{asm, is_aarch64_feature_detected};

use half::f16;

use super::neon::{F32, Neon, prelu, read, write};
use crate::arch::intrinsics::with_features;
use crate::parts::Part;
use crate::simd::{self, Simd};
use crate::{Isa, math};

type Register = float16x8_t;

/// The lanes of a register.
const LANES: usize = 8;

/// Vectors of so many registers. A value of it proves that the CPU has the extension.
#[derive(Clone, Copy)]
pub(crate) struct Fp16<const REGISTERS: usize>(());

#[derive(Clone, Copy)]
pub(crate) struct F16<const REGISTERS: usize>(pub [Register; REGISTERS]);

/// The intrinsics may be called only from functions that have the feature. These then inline where it is enabled.
macro_rules! on_registers {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty $body:block)*) => {$(
        #[inline]
        #[target_feature(enable = "fp16")]
        fn $name($($argument: $type),*) -> $result $body
    )*};
}

on_registers! {
    fn splat(value: f32) -> Register { vdupq_lane_f16::<0>(vcvt_f16_f32(vdupq_n_f32(value))) }
    fn widened(value: Register) -> F32 { F32(vcvt_f32_f16(vget_low_f16(value)), vcvt_high_f32_f16(value)) }
    fn narrowed(value: F32) -> Register { vcvt_high_f16_f32(vcvt_f16_f32(value.0), value.1) }
    fn add(a: Register, b: Register) -> Register { vaddq_f16(a, b) }
    fn sub(a: Register, b: Register) -> Register { vsubq_f16(a, b) }
    fn mul(a: Register, b: Register) -> Register { vmulq_f16(a, b) }
    fn mul_add(a: Register, b: Register, c: Register) -> Register { vfmaq_f16(c, a, b) }
    fn min(a: Register, b: Register) -> Register { vminq_f16(a, b) }
    fn max(a: Register, b: Register) -> Register { vmaxq_f16(a, b) }
    fn prelu(value: Register, slopes: Register) -> Register {
        // SAFETY: it touches only its operands.
        unsafe { prelu!("8h", value, slopes) }
    }
}

/// Adds `weights * values[LANE]`, and keeps its place among a tile's loads.
#[inline]
#[target_feature(enable = "fp16")]
pub(super) fn add_by_lane<const LANE: i32>(sum: &mut Register, weights: int32x4_t, values: uint16x8_t) {
    // SAFETY: it touches only its operands.
    unsafe {
        asm!("fmla {:v}.8h, {:v}.8h, {:v}.h[{}]", inout(vreg) *sum, in(vreg) weights, in(vreg_low16) values, const LANE,
            options(nomem, nostack, preserves_flags));
    }
}

/// Makes each register of a vector.
macro_rules! each {
    (|$index:ident| $register:expr) => {{
        let mut registers = [vreinterpretq_f16_u16(vdupq_n_u16(0)); REGISTERS];
        for $index in 0..REGISTERS {
            registers[$index] = $register;
        }
        F16(registers)
    }};
}

macro_rules! operators {
    ($($trait:ident $method:ident),*) => {$(
        impl<const REGISTERS: usize> std::ops::$trait for F16<REGISTERS> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                // SAFETY: only an `Fp16` makes vectors.
                unsafe { each!(|at| $method(self.0[at], other.0[at])) }
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul);

impl<const REGISTERS: usize> Fp16<REGISTERS> {
    #[inline(always)]
    pub fn new(isa: Isa) -> Option<Self> {
        (Part::HalfArithmetic.is_built() && isa.has_vectors() && is_aarch64_feature_detected!("fp16"))
            .then_some(Self(()))
    }
}

/// A register's share of a vector's elements.
#[inline(always)]
fn share<T>(values: &[T], register: usize) -> &[T] {
    &values[values.len().min(register * LANES)..]
}

impl<const REGISTERS: usize> simd::Arithmetic for Fp16<REGISTERS> {
    type Element = f16;
    type Vector = F16<REGISTERS>;
    const LANES: usize = LANES * REGISTERS;

    #[inline(always)]
    fn enter<R>(self, body: impl FnOnce() -> R) -> R {
        // SAFETY: `self` proves the feature.
        unsafe { with_features!("fp16", body) }
    }

    #[inline(always)]
    fn splat(self, value: f32) -> Self::Vector {
        // SAFETY: `self` proves the feature.
        F16([unsafe { splat(value) }; REGISTERS])
    }

    #[inline(always)]
    fn load(self, from: &[f16]) -> Self::Vector {
        // SAFETY: `self` proves the feature, and a whole vector is within the slice.
        unsafe {
            match from.len() >= LANES * REGISTERS {
                true => each!(|at| vreinterpretq_f16_u16(vld1q_u16(from.as_ptr().add(at * LANES).cast()))),
                false => each!(|at| vreinterpretq_f16_u16(read(share(from, at)))),
            }
        }
    }

    #[inline(always)]
    fn load_f32(self, from: &[f32]) -> Self::Vector {
        // SAFETY: `self` proves the feature.
        unsafe { each!(|at| narrowed(Simd::load(Neon, share(from, at)))) }
    }

    #[inline(always)]
    fn store(self, value: Self::Vector, to: &mut [f16]) {
        for at in 0..REGISTERS {
            let start = to.len().min(at * LANES);
            // SAFETY: `self` proves the feature, and a whole vector is within the slice.
            unsafe {
                let bits = vreinterpretq_u16_f16(value.0[at]);
                match to.len() >= LANES * REGISTERS {
                    true => vst1q_u16(to.as_mut_ptr().add(start).cast(), bits),
                    false => write(bits, &mut to[start..]),
                }
            }
        }
    }

    #[inline(always)]
    fn mul_add(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector {
        // SAFETY: `self` proves the feature.
        unsafe { each!(|at| mul_add(a.0[at], b.0[at], c.0[at])) }
    }

    #[inline(always)]
    fn min(self, value: Self::Vector, bound: Self::Vector) -> Self::Vector {
        // SAFETY: `self` proves the feature.
        unsafe { each!(|at| min(value.0[at], bound.0[at])) }
    }

    #[inline(always)]
    fn max(self, value: Self::Vector, bound: Self::Vector) -> Self::Vector {
        // SAFETY: `self` proves the feature.
        unsafe { each!(|at| max(value.0[at], bound.0[at])) }
    }

    #[inline(always)]
    fn prelu(self, value: Self::Vector, slopes: Self::Vector) -> Self::Vector {
        // SAFETY: `self` proves the feature.
        unsafe { each!(|at| prelu(value.0[at], slopes.0[at])) }
    }

    /// In `f32`, whose exponent has the range for it.
    #[inline(always)]
    fn logistic(self, value: Self::Vector) -> Self::Vector {
        // SAFETY: `self` proves the feature.
        unsafe { each!(|at| narrowed(math::logistic(Neon, widened(value.0[at])))) }
    }
}
