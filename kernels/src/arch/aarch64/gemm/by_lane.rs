//! Arithmetic that multiplies by one lane of a register, so that one load serves four words of a row.

use std::arch::aarch64::*;

use bytemuck::cast;

use crate::Isa;
use crate::gemm::mac::{Prefetcher, Floats, Flush, Mac, Pairs, Word};
use crate::arch::aarch64::neon::{Neon, Dot, I32};
use crate::simd::{Simd, opaque, unrolled};

pub(super) trait ByLane: Mac<S = Neon> {
    /// # Safety
    /// `from` must hold a vector.
    #[inline(always)]
    unsafe fn weights(self, from: *const i32) -> I32 {
        // SAFETY: by the caller's promise.
        unsafe { I32(vld1q_s32(from), vld1q_s32(from.add(4))) }
    }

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
        let (mut values, whole) = ([Neon.splat_int(0).0; R], at + words / 4 * 16);
        // SAFETY: the loops take `words` words of each row, and as many rows of the panel.
        unsafe {
            while at != whole {
                unrolled!(r < R, { values[r] = cast(vld1q_u8(rows[r].add(at))) });
                step::<M, R, V, 0>(self.0, sums, &values, panel);
                step::<M, R, V, 1>(self.0, sums, &values, panel);
                step::<M, R, V, 2>(self.0, sums, &values, panel);
                step::<M, R, V, 3>(self.0, sums, &values, panel);
                at = opaque(at + 16);
            }
            for _ in 0..words % 4 {
                unrolled!(r < R, {
                    let word = rows[r].add(at).cast::<i32>().read_unaligned();
                    values[r] = vsetq_lane_s32::<0>(word, vdupq_n_s32(0));
                });
                step::<M, R, V, 0>(self.0, sums, &values, panel);
                at = opaque(at + 4);
            }
        }
    }
}

/// # Safety
/// The panel must hold `V` more vectors.
#[inline(always)]
unsafe fn step<M: ByLane, const R: usize, const V: usize, const LANE: i32>(
    m: M,
    sums: &mut [[I32; V]; R],
    values: &[int32x4_t; R],
    panel: &mut *const i32,
) {
    unrolled!(v < V, {
        // SAFETY: by the caller's promise.
        let weights = unsafe { m.weights(panel.add(v * Neon::LANES)) };
        unrolled!(r < R, { sums[r][v] = m.by_lane::<LANE>(values[r], weights, sums[r][v]) });
    });
    *panel = panel.wrapping_add(V * Neon::LANES);
}

impl ByLane for Floats<Neon> {
    #[inline(always)]
    fn by_lane<const LANE: i32>(self, words: int32x4_t, weights: I32, sums: I32) -> I32 {
        // SAFETY: every arm64 CPU has NEON.
        let half =
            |sums, weights| unsafe { cast(vfmaq_laneq_f32::<LANE>(cast(sums), cast(weights), cast(words))) };
        I32(half(sums.0, weights.0), half(sums.1, weights.1))
    }
}

impl<const WIDE: bool> ByLane for Pairs<Neon, WIDE> {
    /// Parts the first values of the pairs from the second ones.
    #[inline(always)]
    unsafe fn weights(self, from: *const i32) -> I32 {
        // SAFETY: by the caller's promise.
        let int16x8x2_t(first, second) = unsafe { vld2q_s16(from.cast()) };
        I32(cast(first), cast(second))
    }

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
        self.0.dot_lane::<LANE>(weights, words, sums)
    }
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
