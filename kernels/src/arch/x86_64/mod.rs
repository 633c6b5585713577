//! x86-64: AVX2 and AVX-512, with and without VNNI. Older CPUs take the portable kernels.

mod avx2;
mod avx512;
mod bytes;
mod depthwise;
mod gemm;
mod transpose;

use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
use std::arch::{asm, is_x86_feature_detected as has};

pub use avx2::Avx2;
pub use avx512::Avx512;
pub(crate) use bytes::{ByteKernels, PreparedTable};
pub(crate) use depthwise::byte_depthwise;
pub(crate) use gemm::microkernels;
pub(crate) use transpose::transpose;

pub(crate) use super::intrinsics::{opaque, opaque_pointer};
use super::{LevelRow, ProductCosts, Tuning};
use crate::simd::Portable;

/// An instruction set that kernels are written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    Portable,
    /// With FMA, F16C and BMI2.
    Avx2,
    AvxVnni,
    /// F, BW, DQ and VL, as on Skylake.
    Avx512,
    Avx512Vnni,
}

pub(crate) const LEVELS: &[LevelRow] = {
    use Level::*;
    &[
        LevelRow { level: Portable, name: "portable", lanes: 4, has_vectors: false, for_short_rows: Portable, is_detected: || true },
        LevelRow { level: Avx2, name: "avx2", lanes: 8, has_vectors: true, for_short_rows: Avx2, is_detected: has_avx2 },
        LevelRow { level: AvxVnni, name: "avxvnni", lanes: 8, has_vectors: true, for_short_rows: AvxVnni, is_detected: || has_avx2() && has!("avxvnni") },
        LevelRow { level: Avx512, name: "avx512", lanes: 16, has_vectors: true, for_short_rows: Avx2, is_detected: has_avx512 },
        LevelRow { level: Avx512Vnni, name: "avx512vnni", lanes: 16, has_vectors: true, for_short_rows: Avx2, is_detected: || has_avx512() && has!("avx512vnni") },
    ]
};

fn has_avx2() -> bool {
    has!("avx2") && has!("fma") && has!("f16c") && has!("bmi2")
}

fn has_avx512() -> bool {
    has_avx2() && has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl")
}

pub(crate) const TUNING: Tuning = Tuning {
    prefetches: true,
    integer_winograd: true,
    // AVX2 reads half a cache line of each column at a time. Fewer are likelier to be cached for the other half.
    scattered_tile_pixels: 4,
    repacked_rows: 384,
    nibble_products: ProductCosts { packing: 7.0, dot: 1.5, shared_dot: 1.4, least_rows: 3.0 },
    slides: true,
    ..Tuning::DEFAULT
};

/// What every CPU of the architecture has.
pub const BASELINE: Portable = Portable;

/// Runs the body, compiled once for each instruction set, with `s` bound to the best [`Simd`].
macro_rules! dispatch {
    ($isa:expr, |$s:ident| $body:expr) => {
        match $isa {
            isa if let Some($s) = $crate::arch::Avx512::new(isa) => $crate::dispatch!(@enter $s, $body),
            isa if let Some($s) = $crate::arch::Avx2::new(isa) => $crate::dispatch!(@enter $s, $body),
            _ => {
                let $s = $crate::simd::BASELINE;
                $crate::dispatch!(@enter $s, $body)
            }
        }
    };
    (@enter $s:ident, $body:expr) => { $crate::simd::Simd::enter($s, #[inline(always)] || $body) };
}
pub(crate) use dispatch;

/// A hint that the line at `address`, which need not be valid, will soon be used.
#[inline(always)]
pub(crate) fn prefetch_line<T>(address: *const T) {
    // SAFETY: a prefetch never faults.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
}

/// MXCSR's flush-to-zero and denormals-are-zero bits.
pub(crate) const FLUSH_DENORMALS: u32 = 0x8040;

/// Changes the float control register, and returns its old value.
pub(crate) fn update_float_control(change: impl Fn(u32) -> u32) -> u32 {
    let mut old = 0;
    // SAFETY: both operands are live `u32`s, and only the handling of denormals changes.
    unsafe {
        asm!("stmxcsr [{}]", in(reg) &raw mut old, options(nostack));
        asm!("ldmxcsr [{}]", in(reg) &change(old), options(nostack));
    }
    old
}

/// Defines a vector type and its operators, each from one intrinsic.
macro_rules! vector {
    ($name:ident($inner:ty): $($trait:ident $method:ident $intrinsic:ident),*) => {
        /// Only its instruction set's token makes one.
        #[derive(Clone, Copy)]
        pub struct $name(pub(crate) $inner);

        $(impl std::ops::$trait for $name {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                // SAFETY: a vector proves its instruction set, as the token that made it does.
                Self(unsafe { $intrinsic(self.0, other.0) })
            }
        })*
    };
}
use vector;
