//! From rows of eight sums, which follow each other in memory, to the output.

use super::Loops;
use crate::math::ROUNDER;
use crate::post::{Clamp, Requantize};

/// Where each row of an operand starts.
#[derive(Clone, Copy)]
pub(super) struct Rows {
    pub first: *const u8,
    /// In bytes.
    pub pitch: usize,
}

/// What becomes of the sums.
#[derive(Clone, Copy)]
pub(super) enum Finish<'a> {
    /// In this order.
    Floats { clamp: Clamp, addend: Option<(Rows, Clamp)>, hard_swish: bool },
    Bytes { scales: &'a [f32; 8], rule: Requantize },
}

impl Loops {
    /// # Safety
    /// There must be `count` rows, at least one, of sums, of the output, which must be writable, and of any addend.
    #[inline(always)]
    pub(super) unsafe fn finish(self, finish: Finish, sums: *const u8, count: usize, to: Rows) {
        // SAFETY: `self` proves NEON, and the caller promises the rest.
        unsafe {
            match finish {
                Finish::Bytes { scales, rule } => bytes(scales, rule, sums, count, to),
                Finish::Floats { clamp, addend, hard_swish } => {
                    let added = addend.unwrap_or((to, Clamp::NONE));
                    match (addend.is_some(), hard_swish) {
                        (false, false) => floats::<0, 0>(clamp, added, sums, count, to),
                        (false, true) => floats::<0, 1>(clamp, added, sums, count, to),
                        (true, false) => floats::<1, 0>(clamp, added, sums, count, to),
                        (true, true) => floats::<1, 1>(clamp, added, sums, count, to),
                    }
                }
            }
        }
    }
}

#[inline(always)]
unsafe fn floats<const ADDS: u8, const HARD_SWISH: u8>(
    clamp: Clamp,
    (addend, sum_clamp): (Rows, Clamp),
    sums: *const u8,
    count: usize,
    to: Rows,
) {
    let constants = [clamp.low, clamp.high, sum_clamp.low, sum_clamp.high, 1.0 / 6.0];
    // SAFETY: as for `finish`.
    unsafe {
        neon!(
            "vld4.32 {{d16[], d18[], d20[], d22[]}}, [r12]",
            "vld4.32 {{d17[], d19[], d21[], d23[]}}, [r12]!",
            ".if {hard_swish}",
            "vld1.32 {{d24[], d25[]}}, [r12]",
            "vmov.f32 q13, #0.5",
            "vmov.i32 q14, #0",
            "vmov.f32 q15, #1.0",
            ".endif",
            "2:",
            "vld1.32 {{q0, q1}}, [r0]!",
            "subs r1, r1, #1",
            "vmax.f32 q0, q0, q8", "vmax.f32 q1, q1, q8",
            "vmin.f32 q0, q0, q9", "vmin.f32 q1, q1, q9",
            ".if {adds}",
            "vld1.32 {{q2, q3}}, [r4], r5",
            "vadd.f32 q0, q0, q2", "vadd.f32 q1, q1, q3",
            "vmax.f32 q0, q0, q10", "vmax.f32 q1, q1, q10",
            "vmin.f32 q0, q0, q11", "vmin.f32 q1, q1, q11",
            ".endif",
            ".if {hard_swish}",
            "vmul.f32 q2, q0, q12", "vmul.f32 q3, q1, q12",
            "vadd.f32 q2, q2, q13", "vadd.f32 q3, q3, q13",
            "vmax.f32 q2, q2, q14", "vmax.f32 q3, q3, q14",
            "vmin.f32 q2, q2, q15", "vmin.f32 q3, q3, q15",
            "vmul.f32 q0, q0, q2", "vmul.f32 q1, q1, q3",
            ".endif",
            "vst1.32 {{q0, q1}}, [r2], r3",
            "bne 2b",
            adds = const ADDS,
            hard_swish = const HARD_SWISH,
            inout("r0") sums => _,
            inout("r1") count => _,
            inout("r2") to.first => _,
            in("r3") to.pitch,
            inout("r4") addend.first => _,
            in("r5") addend.pitch,
            inout("r12") constants.as_ptr() => _,
        );
    }
}

/// Gives the bits of [`Requantize::apply`]. NEON converts only towards zero, so an addition does the rounding.
#[inline(always)]
unsafe fn bytes(scales: &[f32; 8], rule: Requantize, sums: *const u8, count: usize, to: Rows) {
    let constants = [rule.clamp.low, rule.clamp.high, ROUNDER];
    // SAFETY: as for `finish`.
    unsafe {
        neon!(
            "vld3.32 {{d16[], d18[], d20[]}}, [r12]",
            "vld3.32 {{d17[], d19[], d21[]}}, [r12]",
            "vld1.32 {{q12, q13}}, [r4]",
            "vdup.8 d22, r5",
            "2:",
            "vld1.32 {{q0, q1}}, [r0]!",
            "subs r1, r1, #1",
            "vcvt.f32.s32 q0, q0", "vcvt.f32.s32 q1, q1",
            "vmul.f32 q0, q0, q12", "vmul.f32 q1, q1, q13",
            "vmax.f32 q0, q0, q8", "vmax.f32 q1, q1, q8",
            "vmin.f32 q0, q0, q9", "vmin.f32 q1, q1, q9",
            "vadd.f32 q0, q0, q10", "vadd.f32 q1, q1, q10",
            "vuzp.16 q0, q1",
            "vmovn.i16 d0, q0",
            "vadd.i8 d0, d0, d22",
            "vst1.8 {{d0}}, [r2], r3",
            "bne 2b",
            inout("r0") sums => _,
            inout("r1") count => _,
            inout("r2") to.first => _,
            in("r3") to.pitch,
            in("r4") scales,
            in("r5") rule.zero_point,
            in("r12") constants.as_ptr(),
        );
    }
}
