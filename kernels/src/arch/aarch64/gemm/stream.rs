//! Reads a panel four registers to a load.
//!
//! The loads, and the multiplies that take their results, are assembly that is not marked pure, and so keep their
//! order. That is what an in-order core needs: the compiler knows no latency for assembly, and would put the
//! products of one sum back to back.

use std::arch::aarch64::*;
use std::arch::asm;

use bytemuck::cast;

use crate::arch::aarch64::neon::{I32, Neon};
use crate::simd::Simd;

pub(super) struct Stream<'a> {
    panel: &'a mut *const i32,
    /// The second half of the last load, until it is taken.
    spare: Option<I32>,
}

impl<'a> Stream<'a> {
    #[inline(always)]
    pub fn new(panel: &'a mut *const i32) -> Self {
        Self { panel, spare: None }
    }

    /// Call it an even number of times.
    ///
    /// # Safety
    /// The panel must hold as many vectors.
    #[inline(always)]
    pub unsafe fn next(&mut self) -> I32 {
        if let Some(spare) = self.spare.take() {
            return spare;
        }
        let (a, b, c, d);
        // SAFETY: by the caller's promise. With intrinsics the compiler splits the load, and steps the pointer apart.
        unsafe {
            asm!("ld1 {{v28.4s-v31.4s}}, [{}], #64", inout(reg) *self.panel,
                out("v28") a, out("v29") b, out("v30") c, out("v31") d, options(readonly, nostack, preserves_flags));
        }
        self.spare = Some(I32(c, d));
        I32(a, b)
    }

    /// Takes one vector, where no second is sure to follow.
    ///
    /// # Safety
    /// The panel must hold it.
    #[inline(always)]
    pub unsafe fn single(&mut self) -> I32 {
        // SAFETY: by the caller's promise.
        unsafe {
            let from = self.skip();
            I32(vld1q_s32(from), vld1q_s32(from.add(4)))
        }
    }

    /// Takes one vector of pairs, and parts their first values from their second ones.
    ///
    /// # Safety
    /// The panel must hold it.
    #[inline(always)]
    pub unsafe fn parted(&mut self) -> I32 {
        // SAFETY: by the caller's promise.
        let int16x8x2_t(first, second) = unsafe { vld2q_s16(self.skip().cast()) };
        I32(cast(first), cast(second))
    }

    #[inline(always)]
    fn skip(&mut self) -> *const i32 {
        let from = *self.panel;
        *self.panel = from.wrapping_add(Neon::LANES);
        from
    }
}
