//! Arithmetic that multiplies by one lane of a register, so that one load serves four words of a row.

use std::arch::aarch64::*;
use std::arch::asm;

use bytemuck::cast;

use super::stream::Stream;
use crate::Isa;
use crate::gemm::mac::{Prefetcher, Floats, Flush, Mac, Pairs, Word};
use crate::arch::aarch64::neon::{Neon, Dot, I32};
use crate::simd::{Simd, opaque, unrolled};

pub(super) trait ByLane: Mac<S = Neon> {
    /// Its weights are pairs, which loads must part.
    const PARTS: bool = false;

    fn by_lane<const LANE: i32>(self, words: int32x4_t, weights: I32, sums: I32) -> I32;
}

/// `M`, with the inner loop that goes by lanes.
#[derive(Clone, Copy)]
pub(super) struct Laned<M>(M);

impl<M: ByLane> Mac for Laned<M> {
    type S = Neon;
    const WORD: Word = M::WORD;
    const FLUSH: Flush = M::FLUSH;

    fn of(isa: Isa) -> Option<Self> {
        M::of(isa).map(Self)
    }

    fn simd(self) -> Neon {
        Neon
    }

    #[inline(always)]
    fn enter<T>(self, body: impl FnOnce() -> T) -> T {
        self.0.enter(body)
    }

    #[inline(always)]
    fn mac(self, activations: I32, weights: I32, sums: I32) -> I32 {
        self.0.mac(activations, weights, sums)
    }

    #[inline(always)]
    unsafe fn accumulate<const R: usize, const V: usize>(
        self,
        sums: &mut [[I32; V]; R],
        rows: &[*const u8; R],
        (mut at, words): (usize, usize),
        panel: &mut *const i32,
        _: &mut Prefetcher,
    ) {
        let mut values = [Neon.splat_int(0).0; R];
        let whole = at + words / 4 * 16;
        // SAFETY: the loops take `words` words of each row, and as many rows of the panel.
        unsafe {
            while at != whole {
                let mut stream = Stream::<4, V>::new(*panel, M::PARTS);
                unrolled!(r < R, { values[r] = cast(vld1q_u8(rows[r].add(at))) });
                step::<M, R, V, 0, _>(self.0, sums, &values, &mut stream);
                step::<M, R, V, 1, _>(self.0, sums, &values, &mut stream);
                step::<M, R, V, 2, _>(self.0, sums, &values, &mut stream);
                step::<M, R, V, 3, _>(self.0, sums, &values, &mut stream);
                *panel = stream.end();
at = opaque(at + 16);
            }
            for _ in 0..words % 4 {
                let mut stream = Stream::<1, V>::new(*panel, M::PARTS);
                unrolled!(r < R, {
                    let word = rows[r].add(at).cast::<i32>().read_unaligned();
                    values[r] = vsetq_lane_s32::<0>(word, vdupq_n_s32(0));
                });
                step::<M, R, V, 0, _>(self.0, sums, &values, &mut stream);
                *panel = stream.end();
at = opaque(at + 4);
            }
        }
    }
}

/// Adds the products of one word.
#[inline(always)]
fn step<M: ByLane, const R: usize, const V: usize, const LANE: i32, const WORDS: usize>(
    m: M,
    sums: &mut [[I32; V]; R],
    values: &[int32x4_t; R],
    stream: &mut Stream<WORDS, V>,
) {
    unrolled!(v < V, {
        let weights = stream.next();
        unrolled!(r < R, { sums[r][v] = m.by_lane::<LANE>(values[r], weights, sums[r][v]) });
    });
}

/// Applies an instruction to both registers of a vector, in the order that a [`Stream`] needs.
macro_rules! by_lane {
    ($instruction:literal, $lanes:literal, $word:literal, $sums:ident, $weights:ident, $words:ident) => {
        asm!(
            concat!($instruction, " {0:v}.4s, {2:v}.", $lanes, ", {4:v}.", $word, "[{5}]"),
            concat!($instruction, " {1:v}.4s, {3:v}.", $lanes, ", {4:v}.", $word, "[{5}]"),
            inout(vreg) $sums.0, inout(vreg) $sums.1, in(vreg) $weights.0, in(vreg) $weights.1, in(vreg) $words,
            const LANE, options(nomem, nostack, preserves_flags),
        )
    };
}

impl ByLane for Floats<Neon> {
    #[inline(always)]
    fn by_lane<const LANE: i32>(self, words: int32x4_t, weights: I32, mut sums: I32) -> I32 {
        // SAFETY: it touches only its operands.
        unsafe { by_lane!("fmla", "4s", "s", sums, weights, words) };
        sums
    }
}

impl<const WIDE: bool> ByLane for Pairs<Neon, WIDE> {
    const PARTS: bool = true;

    #[inline(always)]
    fn by_lane<const LANE: i32>(self, words: int32x4_t, weights: I32, mut sums: I32) -> I32 {
        let pairs: [i16; 8] = cast(words);
        for (weights, value) in
            [(weights.0, pairs[2 * LANE as usize]), (weights.1, pairs[2 * LANE as usize + 1])]
        {
            let weights: int16x8_t = cast(weights);
            // SAFETY: every arm64 CPU has NEON.
            sums = unsafe {
                I32(
                    vmlal_n_s16(sums.0, vget_low_s16(weights), value),
                    vmlal_high_n_s16(sums.1, weights, value),
                )
            };
        }
        sums
    }
}

/// Four signed bytes at a time, with `sdot`.
#[derive(Clone, Copy)]
pub(super) struct Dots<const NIBBLES: bool>(Dot);

impl<const NIBBLES: bool> ByLane for Dots<NIBBLES> {
    #[inline(always)]
    fn by_lane<const LANE: i32>(self, words: int32x4_t, weights: I32, sums: I32) -> I32 {
        // SAFETY: `self` proves the feature.
        unsafe { sdot::<LANE>(words, weights, sums) }
    }
}

#[inline]
#[target_feature(enable = "dotprod")]
fn sdot<const LANE: i32>(words: int32x4_t, weights: I32, mut sums: I32) -> I32 {
    // SAFETY: it touches only its operands.
    unsafe { by_lane!("sdot", "16b", "4b", sums, weights, words) };
    sums
}

impl<const NIBBLES: bool> Mac for Dots<NIBBLES> {
    type S = Neon;
    const WORD: Word = Word::Quad { offset: 0 };
    const FLUSH: Flush = if NIBBLES { Flush::Blocks } else { Flush::Never };

    fn of(isa: Isa) -> Option<Self> {
        Dot::new(isa).map(Self)
    }

    fn simd(self) -> Neon {
        Neon
    }

    #[inline(always)]
    fn enter<T>(self, body: impl FnOnce() -> T) -> T {
        self.0.enter(body)
    }

    #[inline(always)]
    fn mac(self, activations: I32, weights: I32, sums: I32) -> I32 {
        self.0.dot(activations, weights, sums)
    }
}
