//! Bytes without the dot product extension, as on Cortex-A53: 8-bit multiplies with 16-bit results.
//!
//! Two such products are added before they are widened, unless a weight is -128: then, and only then,
//! their sum could overflow. Converters leave that value out, so the other tile is rare and kept small.

use std::arch::aarch64::*;
use std::arch::asm;
use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::cast;

use crate::Isa;
use crate::gemm::mac::{Prefetcher, Flush, Mac, Word};
use crate::gemm::microkernel::Tiles;
use crate::gemm::tile::{Job, tile};
use crate::arch::aarch64::neon::{Neon, I32};
use crate::simd::{Simd, opaque_pointer, unrolled};

pub(super) const TILES: Tiles<Bytes<false, false>> = Tiles {
    name: "i8 5x16 neon",
    table: &[
        (5, &[checked::<5, 1>, checked::<5, 2>]),
        (3, &[checked::<3, 1>, checked::<3, 2>]),
        (1, &[checked::<1, 1>, checked::<1, 2>]),
    ],
    mac: PhantomData,
};

/// # Safety
/// As for [`tile`].
unsafe fn checked<const R: usize, const V: usize>(isa: Isa, job: &Job, panel: &[u32], rows: Range<usize>) {
    // Looking through the panel pays only if several rows use it.
    let least = || bytemuck::cast_slice::<_, i8>(panel).iter().fold(0, |least, &weight| weight.min(least));
    let tile = if R > 1 && least() > i8::MIN {
        tile::<Bytes<true, false>, R, V>
    } else {
        tile::<Bytes<false, false>, 1, V>
    };
    // SAFETY: by the caller's promise.
    unsafe { tile(isa, job, panel, rows) }
}

pub(super) type Nibbles = Bytes<true, true>;

#[derive(Clone, Copy)]
pub(super) struct Bytes<const PAIRED: bool, const NIBBLES: bool>;

impl<const PAIRED: bool, const NIBBLES: bool> Mac for Bytes<PAIRED, NIBBLES> {
    type S = Neon;
    const WORD: Word = Word::Quad { offset: 0 };
    const FLUSH: Flush = if NIBBLES { Flush::Blocks } else { Flush::Never };
    const NARROW: bool = NIBBLES;

    fn of(_: Isa) -> Option<Self> {
        Some(Self)
    }

    fn simd(self) -> Neon {
        Neon
    }

    /// Products of bytes stay in their register but not in their lane, which is all that their dot products need.
    /// Those of nibbles have room to be paired first, and so keep their lanes.
    #[inline(always)]
    fn mac(self, activations: I32, weights: I32, sums: I32) -> I32 {
        let add = |sums, [low, high]: Products| {
            // SAFETY: every arm64 CPU has NEON.
            unsafe { if NIBBLES { vpadalq_s16(sums, vpaddq_s16(low, high)) } else { vpadalq_s16(vpadalq_s16(sums, low), high) } }
        };
        I32(
            add(sums.0, multiply(cast(activations.0), cast(weights.0))),
            add(sums.1, multiply(cast(activations.1), cast(weights.1))),
        )
    }

    #[inline(always)]
    unsafe fn accumulate<const R: usize, const V: usize>(
        self,
        sums: &mut [[I32; V]; R],
        rows: &[*const u8; R],
        (start, words): (usize, usize),
        panel: &mut *const i32,
        _: &mut Prefetcher,
    ) {
        let mut rows = rows.map(|row| row.wrapping_add(start));
        for _ in 0..words {
            // SAFETY: by the caller's promise. Both loads part the halves of words, and need no alignment.
            unsafe {
                let mut weights = [vld2q_s16(panel.cast()); V];
                unrolled!(v < V, { weights[v] = vld2q_s16(panel.add(v * Neon::LANES).cast()) });
                unrolled!(r < R, {
                    let int16x8x2_t(early, late) = vld2q_dup_s16(rows[r].cast());
                    let mut products = [[early; 2]; V];
                    unrolled!(v < V, { products[v] = multiply(early, weights[v].0) });
                    unrolled!(v < V, {
                        if PAIRED {
                            multiply_add(&mut products[v], late, weights[v].1);
                        } else {
                            widen_add(&mut sums[r][v], multiply(late, weights[v].1));
                        }
                    });
                    unrolled!(v < V, { widen_add(&mut sums[r][v], products[v]) });
                    rows[r] = opaque_pointer(rows[r].add(4));
                });
            }
            *panel = panel.wrapping_add(V * Neon::LANES);
        }
    }
}

/// Of the low and the high eight bytes of two registers.
type Products = [int16x8_t; 2];

// Assembly that is not marked pure keeps its order. With intrinsics the compiler starts all the products
// of a tile first, and spills the sums to make room.

#[inline(always)]
fn multiply(a: int16x8_t, b: int16x8_t) -> Products {
    let (low, high);
    // SAFETY: it touches only its operands, as do the two below.
    unsafe {
        asm!("smull {0:v}.8h, {2:v}.8b, {3:v}.8b", "smull2 {1:v}.8h, {2:v}.16b, {3:v}.16b",
            out(vreg) low, out(vreg) high, in(vreg) a, in(vreg) b, options(nomem, nostack, preserves_flags));
    }
    [low, high]
}

#[inline(always)]
fn multiply_add([low, high]: &mut Products, a: int16x8_t, b: int16x8_t) {
    // SAFETY: as above.
    unsafe {
        asm!("smlal {0:v}.8h, {2:v}.8b, {3:v}.8b", "smlal2 {1:v}.8h, {2:v}.16b, {3:v}.16b",
            inout(vreg) *low, inout(vreg) *high, in(vreg) a, in(vreg) b,
            options(nomem, nostack, preserves_flags));
    }
}

/// Adds each two neighbouring products to a sum.
#[inline(always)]
fn widen_add(sums: &mut I32, [low, high]: Products) {
    // SAFETY: as above.
    unsafe {
        asm!("sadalp {0:v}.4s, {2:v}.8h", "sadalp {1:v}.4s, {3:v}.8h", inout(vreg) sums.0, inout(vreg) sums.1,
            in(vreg) low, in(vreg) high, options(nomem, nostack, preserves_flags));
    }
}
