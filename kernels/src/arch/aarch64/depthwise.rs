//! One row at a time with 16-bit products, or four with `sdot`.

use std::arch::aarch64::*;
use std::arch::asm;

use crate::depthwise::sliding::{Products, SlidingWindow};
use crate::parts::Part;
use crate::Isa;
use crate::arch::aarch64::neon::{Neon, Dot, I32, read};
use crate::arch::intrinsics::intrinsics;
use crate::simd::{unrolled};
use crate::window::Axis;

pub(crate) fn sliding_window(isa: Isa, signed: bool, x: Axis) -> Option<SlidingWindow> {
    match (signed, Dot::new(isa)) {
        (true, Some(_)) => SlidingWindow::with::<Dot>(x),
        (true, None) => SlidingWindow::with::<Shorts<true>>(x),
        // Less their zero point, the weights need nine bits.
        (false, _) => SlidingWindow::with::<Shorts<false>>(x),
    }
}

/// A word is eight 16-bit values in its first register.
#[derive(Clone, Copy)]
struct Shorts<const SIGNED: bool>;

impl<const SIGNED: bool> Shorts<SIGNED> {
    intrinsics! {
        fn word(row: &[u8], zero_point: u8) -> I32 {
            let shorts = match SIGNED {
                true => vreinterpretq_s32_s16(vmovl_s8(read(row))),
                false => vreinterpretq_s32_u16(vsubl_u8(read(row), vdup_n_u8(zero_point))),
            };
            I32(shorts, shorts)
        }
    }
}

impl<const SIGNED: bool> Products for Shorts<SIGNED> {
    type S = Neon;
    const ROWS: usize = 1;
    const PART: Part = if SIGNED { Part::DepthwiseInt8 } else { Part::DepthwiseUint8 };

    #[inline(always)]
    fn enter(_: Isa, body: impl FnOnce(Self)) {
        body(Self);
    }

    intrinsics! {
        fn simd() -> Neon { Neon }
        fn inputs(rows: &[&[u8]]) -> I32 { Self.word(rows[0], 0) }
        fn weights(rows: &[&[u8]], zero_point: u8) -> I32 { Self.word(rows[0], zero_point) }
    }

    /// With intrinsics the compiler widens the weights ahead of the loop, and multiplies 32 bits.
    #[inline(always)]
    fn dot(self, inputs: I32, weights: I32, mut sum: I32) -> I32 {
        // SAFETY: it touches only its operands.
        unsafe {
            asm!("smlal {0:v}.4s, {2:v}.4h, {3:v}.4h", "smlal2 {1:v}.4s, {2:v}.8h, {3:v}.8h",
                inout(vreg) sum.0, inout(vreg) sum.1, in(vreg) inputs.0, in(vreg) weights.0,
                options(pure, nomem, nostack, preserves_flags));
        }
        sum
    }
}

/// Interleaves four rows, with `filler` for the missing ones.
#[inline(always)]
fn quads(rows: &[&[u8]], filler: int8x8_t) -> I32 {
    let mut bytes = [filler; 4];
    unrolled!(row < 4, {
        if let (Some(bytes), Some(row)) = (bytes.get_mut(row), rows.get(row)) {
            *bytes = read(row);
        }
    });
    // SAFETY: every arm64 CPU has NEON.
    unsafe {
        let zero = vdup_n_s8(0);
        let upper = vreinterpretq_s16_s8(vzip1q_s8(vcombine_s8(bytes[0], zero), vcombine_s8(bytes[1], zero)));
        let lower = vreinterpretq_s16_s8(vzip1q_s8(vcombine_s8(bytes[2], zero), vcombine_s8(bytes[3], zero)));
        I32(vreinterpretq_s32_s16(vzip1q_s16(upper, lower)), vreinterpretq_s32_s16(vzip2q_s16(upper, lower)))
    }
}

impl Products for Dot {
    type S = Neon;
    const ROWS: usize = 4;
    const PART: Part = Part::DepthwiseInt8;

    #[inline(always)]
    fn enter(isa: Isa, body: impl FnOnce(Self)) {
        let dot = Self::new(isa).expect("the level that chose the kernel");
        dot.enter(
            #[inline(always)]
            || body(dot),
        );
    }

    #[inline(always)]
    fn dot(self, inputs: I32, weights: I32, sum: I32) -> I32 {
        Dot::dot(self, inputs, weights, sum)
    }

    intrinsics! {
        fn simd() -> Neon { Neon }
        fn inputs(rows: &[&[u8]]) -> I32 { quads(rows, read(rows[0])) }
        fn weights(rows: &[&[u8]], _zero_point: u8) -> I32 { quads(rows, vdup_n_s8(0)) }
    }
}
