//! The byte kernels for NEON.

use std::arch::aarch64::*;

use bytemuck::cast;

use crate::elementwise::Operand;
use crate::elementwise::bytes::{Add, Block, Mul, Range, each_block};
use crate::{Isa, Level};

/// NEON looks entries up as they are.
pub(crate) struct PreparedTable([u8; 256]);

impl PreparedTable {
    pub fn new(entries: &[u8; 256]) -> Self {
        Self(*entries)
    }
}

/// Proves that the CPU has NEON.
#[derive(Clone, Copy)]
pub(crate) struct ByteKernels(());

impl ByteKernels {
    pub fn new(isa: Isa) -> Option<Self> {
        (isa.level() >= Level::Neon).then_some(Self(()))
    }

    pub fn look_up(self, table: &PreparedTable, operand: Operand, out: &mut [u8]) {
        // SAFETY: `self` proves NEON.
        unsafe { look_up(table.0, operand, out) }
    }

    pub fn add(self, parameters: Add, operands: [Operand; 2], out: &mut [u8]) {
        // SAFETY: `self` proves NEON.
        unsafe { add(parameters, operands, out) }
    }

    pub fn mul(self, parameters: Mul, operands: [Operand; 2], out: &mut [u8]) {
        // SAFETY: `self` proves NEON.
        unsafe { mul(parameters, operands, out) }
    }
}

/// Applies a function of vectors to both halves of a block.
#[inline(always)]
fn by_halves(a: Block, b: Block, function: impl Fn(uint8x16_t, uint8x16_t) -> uint8x16_t) -> Block {
    let (a, b): ([uint8x16_t; 2], [uint8x16_t; 2]) = (cast(a), cast(b));
    cast([function(a[0], b[0]), function(a[1], b[1])])
}

/// A lookup covers a quarter of the table, and leaves alone the lanes whose index is beyond it.
#[target_feature(enable = "neon")]
fn look_up(entries: [u8; 256], operand: Operand, out: &mut [u8]) {
    let [first, second, third, fourth] =
        cast::<_, [[uint8x16_t; 4]; 4]>(entries).map(|q| uint8x16x4_t(q[0], q[1], q[2], q[3]));
    let entry = |index, _| {
        let moved = |start: u8| veorq_u8(index, vdupq_n_u8(start));
        let lower = vqtbx4q_u8(vqtbl4q_u8(first, index), second, moved(64));
        vqtbx4q_u8(vqtbx4q_u8(lower, third, moved(128)), fourth, moved(192))
    };
    each_block([operand; 2], out, |block, _| by_halves(block, block, entry));
}

impl Range {
    #[inline]
    #[target_feature(enable = "neon")]
    fn unsigned(self, bytes: uint8x16_t) -> uint8x16_t {
        veorq_u8(bytes, vdupq_n_u8(self.flip))
    }

    #[inline]
    #[target_feature(enable = "neon")]
    fn stored(self, low_words: int16x8_t, high_words: int16x8_t) -> uint8x16_t {
        let bytes = vqmovun_high_s16(vqmovun_s16(low_words), high_words);
        self.unsigned(vminq_u8(vmaxq_u8(bytes, vdupq_n_u8(self.low)), vdupq_n_u8(self.high)))
    }
}

#[target_feature(enable = "neon")]
fn add(
    Add { weights: [weight_a, weight_b], bias, shift, range }: Add,
    operands: [Operand; 2],
    out: &mut [u8],
) {
    let bias = vdupq_n_s32(bias);
    let shift = vdupq_n_s32(-(shift as i32));
    let words = |a, b| {
        let a = vreinterpretq_s16_u16(a);
        let b = vreinterpretq_s16_u16(b);
        let low = vmlal_n_s16(vmlal_n_s16(bias, vget_low_s16(a), weight_a), vget_low_s16(b), weight_b);
        let high = vmlal_high_n_s16(vmlal_high_n_s16(bias, a, weight_a), b, weight_b);
        vqmovn_high_s32(vqmovn_s32(vshlq_s32(low, shift)), vshlq_s32(high, shift))
    };
    let sum = |a, b| {
        let a = range.unsigned(a);
        let b = range.unsigned(b);
        let low = words(vmovl_u8(vget_low_u8(a)), vmovl_u8(vget_low_u8(b)));
        range.stored(low, words(vmovl_high_u8(a), vmovl_high_u8(b)))
    };
    each_block(operands, out, |a, b| by_halves(a, b, sum));
}

#[target_feature(enable = "neon")]
fn mul(
    Mul { zero_points: [zero_a, zero_b, zero_point], scale, range }: Mul,
    operands: [Operand; 2],
    out: &mut [u8],
) {
    let zero_a = vdupq_n_u8(zero_a as u8);
    let zero_b = vdupq_n_u8(zero_b as u8);
    let steps = |products| vcvtnq_s32_f32(vmulq_n_f32(vcvtq_f32_s32(products), scale));
    let words = |a, b| {
        let a = vreinterpretq_s16_u16(a);
        let b = vreinterpretq_s16_u16(b);
        let low = steps(vmull_s16(vget_low_s16(a), vget_low_s16(b)));
        let high = steps(vmull_high_s16(a, b));
        vqaddq_s16(vqmovn_high_s32(vqmovn_s32(low), high), vdupq_n_s16(zero_point))
    };
    let product = |a, b| {
        let a = range.unsigned(a);
        let b = range.unsigned(b);
        let low = |bytes, zero| vsubl_u8(vget_low_u8(bytes), vget_low_u8(zero));
        let high = words(vsubl_high_u8(a, zero_a), vsubl_high_u8(b, zero_b));
        range.stored(words(low(a, zero_a), low(b, zero_b)), high)
    };
    each_block(operands, out, |a, b| by_halves(a, b, product));
}
