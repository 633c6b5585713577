//! One row at a time with 16-bit products, or four with `sdot`.

use std::arch::aarch64::*;
use std::arch::asm;

use bytemuck::cast;

use crate::depthwise::bytes::{Kernel, Products};
use crate::parts::Part;
use crate::Isa;
use crate::arch::aarch64::neon::{Neon, Dot, I32, read};
use crate::arch::intrinsics::intrinsics;
use crate::simd::{unrolled};
use crate::window::Window;

pub(crate) fn byte_depthwise(isa: Isa, signed: bool, window: &Window) -> Option<Kernel> {
    match (signed, Dot::new(isa)) {
        (true, Some(_)) => Kernel::with::<Dot>(window),
        (true, None) => Kernel::with::<Shorts<true>>(window),
        // Less their zero point, the weights need nine bits.
        (false, _) => Kernel::with::<Shorts<false>>(window),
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

// For each channel, the places of its four bytes, lowest first. A lookup saves interleaving a last row with
// nothing, and gives zero for a place past its table.
const ONE_ROW: [[u32; 4]; 2] = [[0xffff_ff00, 0xffff_ff01, 0xffff_ff02, 0xffff_ff03], [0xffff_ff04, 0xffff_ff05, 0xffff_ff06, 0xffff_ff07]];
const THREE_ROWS: [[u32; 4]; 2] = [[0xff10_0100, 0xff11_0302, 0xff12_0504, 0xff13_0706], [0xff14_0908, 0xff15_0b0a, 0xff16_0d0c, 0xff17_0f0e]];

/// Interleaves up to four rows, with zeros for the missing ones.
#[inline(always)]
fn quads(rows: &[&[u8]]) -> I32 {
    // SAFETY: every arm64 CPU has NEON.
    unsafe {
        let mut bytes = [vdupq_n_u8(0); 4];
        unrolled!(row < 4, {
            if let Some(values) = rows.get(row) {
                bytes[row] = vcombine_u8(read(values), vdup_n_u8(0));
            }
        });
        let upper = vzip1q_u8(bytes[0], bytes[1]);
        let halves = match rows.len() {
            1 => [vqtbl1q_u8(bytes[0], cast(ONE_ROW[0])), vqtbl1q_u8(bytes[0], cast(ONE_ROW[1]))],
            3 => {
                let table = uint8x16x2_t(upper, bytes[2]);
                [vqtbl2q_u8(table, cast(THREE_ROWS[0])), vqtbl2q_u8(table, cast(THREE_ROWS[1]))]
            }
            _ => {
                let upper = cast(upper);
                let lower = cast(vzip1q_u8(bytes[2], bytes[3]));
                [cast(vzip1q_u16(upper, lower)), cast(vzip2q_u16(upper, lower))]
            }
        };
        I32(cast(halves[0]), cast(halves[1]))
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
        fn inputs(rows: &[&[u8]]) -> I32 { quads(rows) }
        fn weights(rows: &[&[u8]], _zero_point: u8) -> I32 { quads(rows) }
    }
}
