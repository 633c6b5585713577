//! 32-bit ARM: the portable kernels, with NEON in the inner loops of matrix products.
//!
//! Stable Rust has neither NEON's intrinsics nor its registers as operands here, so those loops are assembly.

mod gemm;

use std::ffi::c_ulong;

pub(crate) use gemm::microkernels;

use super::LevelRow;
pub use super::fallback::*;

/// An instruction set that kernels are written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    Portable,
    Neon,
}

pub(crate) const LEVELS: &[LevelRow] = &[row(Level::Portable, "portable", || true), row(Level::Neon, "neon", has_neon)];

const fn row(level: Level, name: &'static str, is_detected: fn() -> bool) -> LevelRow {
    LevelRow { level, name, lanes: 4, has_vectors: false, for_short_rows: level, is_detected }
}

fn has_neon() -> bool {
    const AT_HWCAP: c_ulong = 16;
    const HWCAP_NEON: c_ulong = 1 << 12;
    // SAFETY: this is its signature in glibc, musl and bionic, and it only reads.
    unsafe extern "C" {
        safe fn getauxval(kind: c_ulong) -> c_ulong;
    }
    getauxval(AT_HWCAP) & HWCAP_NEON != 0
}
