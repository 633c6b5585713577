//! Transposes in NEON registers.

use std::arch::aarch64::*;

use crate::Isa;
use crate::arch::transpose::{register, transpose_with};
use crate::copy::Block;

/// Whether it took the block. `from` starts at its first element.
pub(crate) fn transpose(_: Isa, block: Block, from: &[u8], to: &mut [u8]) -> bool {
    // SAFETY: every arm64 CPU has NEON.
    unsafe { transpose_with::<uint8x16_t>(block, from, to) }
}

register!(
    uint8x16_t, 1, |from, _apart| vld1q_u8(from), |value, to| vst1q_u8(to, value),
    1 => vzip1q_u8 vzip2q_u8, 2 => vzip1q_u16 vzip2q_u16, 4 => vzip1q_u32 vzip2q_u32, _ => vzip1q_u64 vzip2q_u64
);
