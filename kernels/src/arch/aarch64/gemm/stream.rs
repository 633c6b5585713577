//! Reads a panel one vector ahead of its use, so that an in-order core does not wait for loads.
//!
//! The multiplies are assembly that is not marked pure, so they and the loads keep their order. The compiler would
//! otherwise put each load just before its use, and the products of one sum back to back.

use std::arch::aarch64::*;
use std::arch::asm;

use bytemuck::cast;

use crate::arch::aarch64::neon::{I32, Neon};
use crate::simd::Simd;

/// The vectors of a panel's next few words.
pub(super) struct Stream<const WORDS: usize, const V: usize> {
    start: *const i32,
    /// The vectors are pairs, whose first values are to be parted from their second ones.
    parts: bool,
    ahead: I32,
    loaded: usize,
}

impl<const WORDS: usize, const V: usize> Stream<WORDS, V> {
    /// # Safety
    /// The panel must hold `V` vectors for each word.
    #[inline(always)]
    pub unsafe fn new(panel: *const i32, parts: bool) -> Self {
        let mut this = Self { start: panel, parts, ahead: Neon.splat_int(0), loaded: 0 };
        this.next();
        this
    }

    #[inline(always)]
    pub fn next(&mut self) -> I32 {
        let vector = self.ahead;
        if self.loaded < WORDS * V {
            // SAFETY: `new` was promised this vector.
            self.ahead = unsafe {
                let from = self.start.add(self.loaded * Neon::LANES);
                if self.parts {
                    let int16x8x2_t(first, second) = vld2q_s16(from.cast());
                    I32(cast(first), cast(second))
                } else {
                    I32(vld1q_s32(from), vld1q_s32(from.add(4)))
                }
            };
            self.loaded += 1;
        }
        vector
    }

    /// The rest of the panel. The compiler would work it out before the loads, and so need a copy of the pointer.
    #[inline(always)]
    #[allow(clippy::pointers_in_nomem_asm_block)]
    pub fn end(mut self) -> *const i32 {
        // SAFETY: it touches only its operand.
        unsafe {
            asm!("add {0}, {0}, #{1}", inout(reg) self.start, const WORDS * V * size_of::<I32>(),
                options(nomem, nostack, preserves_flags));
        }
        self.start
    }
}
