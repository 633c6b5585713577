//! 32-bit ARM: the portable kernels, with NEON in the loops where models spend their time.
//!
//! Stable Rust has neither NEON's intrinsics nor its registers as operands here, so those loops are assembly.

/// `asm!` that may use NEON, and change any of its registers.
macro_rules! neon {
    ($($rest:tt)*) => {
        std::arch::asm!(
            ".arch armv7-a",
            ".fpu neon",
            $($rest)*
            // Calls keep these, and the compiler knows them only by these names.
            out("d8") _, out("d9") _, out("d10") _, out("d11") _,
            out("d12") _, out("d13") _, out("d14") _, out("d15") _,
            clobber_abi("C"),
            options(nostack),
        )
    };
}

mod depthwise;
mod elementwise;
mod epilogue;
mod gemm;

use std::ffi::c_ulong;

pub(crate) use elementwise::{ByteKernels, PreparedTable};
pub(crate) use gemm::microkernels;

use super::LevelRow;
pub use super::fallback::*;
use crate::Isa;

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

/// The values that a turn of each loop takes.
const WIDTH: usize = 8;

/// Proves that the CPU has NEON.
#[derive(Clone, Copy)]
pub(crate) struct Loops(());

impl Loops {
    pub fn new(isa: Isa) -> Option<Self> {
        (isa.level() == Level::Neon).then_some(Self(()))
    }
}
