//! arm64: NEON, alone or with the `f16`, dot product and matrix multiply extensions.

mod bytes;
mod depthwise;
mod fp16;
mod gemm;
mod neon;
mod transpose;

use std::arch::{asm, is_aarch64_feature_detected as has};

pub(crate) use bytes::{ByteKernels, PreparedTable};
pub(crate) use depthwise::byte_depthwise;
pub(crate) use fp16::Fp16;
pub(crate) use gemm::microkernels;
pub use neon::Neon;
pub(crate) use transpose::transpose;

pub(crate) use super::intrinsics::{opaque, opaque_pointer};
use super::{LevelRow, Tuning};

/// An instruction set that kernels are written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    /// NEON all the same, without the paths that [need vectors](crate::Isa::has_vectors).
    Portable,
    Neon,
    NeonDot,
    NeonI8mm,
}

pub(crate) const LEVELS: &[LevelRow] = &[
    row(Level::Portable, "portable", || true),
    row(Level::Neon, "neon", || true),
    row(Level::NeonDot, "dotprod", || has!("dotprod")),
    row(Level::NeonI8mm, "i8mm", || has!("dotprod") && has!("i8mm")),
];

const fn row(level: Level, name: &'static str, is_detected: fn() -> bool) -> LevelRow {
    LevelRow { level, name, lanes: 8, has_vectors: !matches!(level, Level::Portable), for_short_rows: level, is_detected }
}

pub(crate) const TUNING: Tuning = Tuning::DEFAULT;

/// What every CPU of the architecture has. NEON is part of arm64, which so needs one copy of each kernel.
pub const BASELINE: Neon = Neon;

/// Runs the body, compiled once for each instruction set, with `s` bound to the best [`Simd`](crate::simd::Simd).
macro_rules! dispatch {
    ($isa:expr, |$s:ident| $body:expr) => {{
        let _: $crate::Isa = $isa;
        let $s = $crate::simd::BASELINE;
        $crate::simd::Simd::enter($s, #[inline(always)] || $body)
    }};
}
pub(crate) use dispatch;

/// Does nothing: no distances have been timed on arm64.
#[inline(always)]
pub(crate) fn prefetch_line<T>(_: *const T) {}

/// FPCR's flush-to-zero bit.
pub(crate) const FLUSH_DENORMALS: u32 = 1 << 24;

/// Changes the float control register, and returns its old value.
pub(crate) fn update_float_control(change: impl Fn(u32) -> u32) -> u32 {
    let old: u64;
    // SAFETY: FPCR is a user register, and only the handling of denormals changes.
    unsafe {
        asm!("mrs {}, fpcr", out(reg) old, options(nostack));
        asm!("msr fpcr, {}", in(reg) u64::from(change(old as u32)), options(nostack));
    }
    old as u32
}
