//! Bytes with the matrix multiply extension: `smmla` takes eight values of two rows and of two columns.
//!
//! So each two words of a run are interleaved in the panel. An odd last word is left for `sdot`.

use std::arch::aarch64::*;
use std::arch::asm;
use std::ops::Range;

use bytemuck::cast;

use super::by_lane::{Dots, Laned};
use crate::gemm::mac::{Prefetcher, Mac, Word};
use crate::gemm::pack::{Matrix, Quads};
use crate::gemm::microkernel::{Microkernel, Reader, Scheme, tiles};
use crate::arch::aarch64::neon::{Neon, I32};
use crate::simd::{Simd, opaque, unrolled};
use crate::arch::intrinsics::with_features;
use crate::{Isa, Level};

type Words = Laned<Dots<false>>;

/// Shorter runs do not repay moving the sums into the order of `smmla` and back.
const LEAST_RUN: usize = 32;

pub(super) const fn row(scheme: Scheme) -> Microkernel {
    Microkernel {
        suits: |problem| problem.window.channels / problem.groups >= LEAST_RUN,
        pack,
        dot: Quads::dot::<Words>,
        ..tiles!("i8 6x16 i8mm", Matrices, [6 4 1], [1 2]).row::<Quads>(scheme)
    }
}

fn pack(isa: Isa, matrix: &Matrix, columns: Range<usize>, panel: &mut [u32]) {
    let pitch = columns.len().next_multiple_of(Neon::LANES);
    Quads::pack::<Words>(isa, matrix, columns, panel);
    for run in panel.chunks_exact_mut((matrix.runs.words * pitch).max(1)) {
        for words in run.chunks_exact_mut(2 * pitch) {
            let (first, second) = words.split_at_mut(pitch);
            for (first, second) in first.as_chunks_mut::<4>().0.iter_mut().zip(second.as_chunks_mut::<4>().0)
            {
                let [a, b, c, d] = *first;
                let [e, f, g, h] = *second;
                (*first, *second) = ([a, e, b, f], [c, g, d, h]);
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Matrices(Words);

impl Mac for Matrices {
    type S = Neon;
    const WORD: Word = Word::Quad { offset: 0 };

    fn of(isa: Isa) -> Option<Self> {
        Words::of(isa).filter(|_| isa.level() == Level::NeonI8mm).map(Self)
    }

    fn simd(self) -> Neon {
        Neon
    }

    #[inline(always)]
    fn enter<T>(self, body: impl FnOnce() -> T) -> T {
        // SAFETY: `self` proves these features.
        unsafe { with_features!("dotprod,i8mm", body) }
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
        ahead: &mut Prefetcher,
    ) {
        // For each pair of rows: the first two of each four columns, and the last two. An odd row pairs with itself.
        let mut blocks = [[[Neon.splat_int(0); 2]; V]; R];
        let partner = |pair: usize| (2 * pair + 1).min(R - 1);
        unrolled!(pair < R.div_ceil(2), {
            unrolled!(v < V, { blocks[pair][v] = swap_corners(sums[2 * pair][v], sums[partner(pair)][v]) });
        });
        let whole = at + words / 2 * 8;
        while at != whole {
            // SAFETY: `self` proves the instruction. By the caller's promise, rows and panel have two more words.
            unsafe {
                let mut values = [vdupq_n_s32(0); R];
                unrolled!(pair < R.div_ceil(2), {
                    let upper = vld1_u8(rows[2 * pair].add(at));
                    let lower = vld1_u8(rows[partner(pair)].add(at));
                    values[pair] = cast(vcombine_u8(upper, lower));
                });
                unrolled!(part < 2 * V, {
                    let weights = Neon.load_i32(std::slice::from_raw_parts(*panel, Neon::LANES));
                    unrolled!(pair < R.div_ceil(2), {
                        let block = &mut blocks[pair][part % V][part / V];
                        *block = I32(
                            smmla(block.0, values[pair], weights.0),
                            smmla(block.1, values[pair], weights.1),
                        );
                    });
                    *panel = panel.add(Neon::LANES);
                });
            }
            at = opaque(at + 8);
        }
        unrolled!(pair < R.div_ceil(2), {
            unrolled!(v < V, {
                [sums[2 * pair][v], sums[partner(pair)][v]] =
                    swap_corners(blocks[pair][v][0], blocks[pair][v][1]);
            });
        });
        // SAFETY: by the caller's promise.
        unsafe { self.0.accumulate(sums, rows, (at, words % 2), panel, ahead) }
    }
}

/// Transposes the 64-bit halves of matching registers. It is its own inverse.
#[inline(always)]
fn swap_corners(a: I32, b: I32) -> [I32; 2] {
    let [a0, a1, b0, b1]: [int64x2_t; 4] = [cast(a.0), cast(a.1), cast(b.0), cast(b.1)];
    // SAFETY: every arm64 CPU has NEON.
    unsafe {
        [
            I32(cast(vzip1q_s64(a0, b0)), cast(vzip1q_s64(a1, b1))),
            I32(cast(vzip2q_s64(a0, b0)), cast(vzip2q_s64(a1, b1))),
        ]
    }
}

/// The intrinsic is not stable yet.
#[inline]
#[target_feature(enable = "i8mm")]
fn smmla(mut sums: int32x4_t, rows: int32x4_t, columns: int32x4_t) -> int32x4_t {
    // SAFETY: it touches only its operands.
    unsafe {
        asm!("smmla {:v}.4s, {:v}.16b, {:v}.16b", inout(vreg) sums, in(vreg) rows, in(vreg) columns,
            options(pure, nomem, nostack, preserves_flags));
    }
    sums
}
