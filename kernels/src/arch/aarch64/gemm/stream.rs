//! Reads a panel one vector ahead of its use, so that an in-order core does not wait for loads.
//!
//! The multiplies are assembly that is not marked pure, so they and the loads keep their order. The compiler would
//! otherwise put each load just before its use, and the products of one sum back to back.

use std::arch::aarch64::*;

use bytemuck::cast;

use crate::arch::aarch64::neon::{I32, Neon};
use crate::simd::Simd;

/// The next few vectors of a panel.
pub(super) struct Stream<'a> {
    panel: &'a mut *const i32,
    /// The vectors are pairs, whose first values are to be parted from their second ones.
    parts: bool,
    loaded: I32,
    unloaded: usize,
}

impl<'a> Stream<'a> {
    /// # Safety
    /// The panel must hold `count` vectors, at least one.
    #[inline(always)]
    pub unsafe fn new(panel: &'a mut *const i32, count: usize, parts: bool) -> Self {
        let mut this = Self { panel, parts, loaded: Neon.splat_int(0), unloaded: count };
        this.next();
        this
    }

    #[inline(always)]
    pub fn next(&mut self) -> I32 {
        let (vector, from) = (self.loaded, *self.panel);
        if self.unloaded > 0 {
            // SAFETY: `new` was promised this vector.
            self.loaded = unsafe {
                if self.parts {
                    let int16x8x2_t(first, second) = vld2q_s16(from.cast());
                    I32(cast(first), cast(second))
                } else {
                    I32(vld1q_s32(from), vld1q_s32(from.add(4)))
                }
            };
            *self.panel = from.wrapping_add(Neon::LANES);
            self.unloaded -= 1;
        }
        vector
    }
}
