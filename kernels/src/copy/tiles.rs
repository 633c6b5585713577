//! Transposes in registers. Zipping each half of `N` vectors with the other, log2(`N`) times over,
//! transposes them; a 256-bit register does that for two tiles side by side.

#![allow(unsafe_code)]

#[cfg(target_arch = "aarch64")]
use std::arch::aarch64::*;
#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

use super::{Block, TILE_BYTES};
use crate::Isa;

/// Columns in one sweep over the rows: their cache lines stay in L1 until they are used up.
const STRIP: usize = 32;

/// A register of 16-byte lanes. Every method needs the register's instruction set.
trait Register: Copy {
    const LANES: usize;

    /// # Safety
    /// Each lane's 16 bytes, which are `apart` bytes from the last lane's, must be readable.
    unsafe fn load(from: *const u8, apart: usize) -> Self;
    /// # Safety
    /// The register's bytes must be writable.
    unsafe fn store(self, to: *mut u8);
    /// Interleaves the lanes' first halves, then their second halves, in elements of `width` bytes.
    ///
    /// # Safety
    /// The CPU must have the instruction set.
    unsafe fn zip(self, other: Self, width: usize) -> [Self; 2];
}

/// Whether it took the block. `from` starts at its first element.
pub(super) fn transpose(isa: Isa, block: Block, from: &[u8], to: &mut [u8]) -> bool {
    let Block { rows, columns, run, .. } = block;
    if rows.len.min(columns.len) * run < TILE_BYTES {
        return false;
    }
    let within = |len: usize, count: usize, stride: usize, last: usize| {
        (count - 1).checked_mul(stride).and_then(|first| len.checked_sub(first)) >= Some(last)
    };
    assert!(within(from.len(), columns.len, columns.from as usize, rows.len * run));
    assert!(within(to.len(), rows.len, rows.to, columns.len * run));
    let (from, to) = (from.as_ptr(), to.as_mut_ptr());
    match isa {
        #[cfg(target_arch = "x86_64")]
        isa if let Some(s) = crate::simd::Avx2::new(isa).filter(|_| columns.len * run >= 32) => {
            // SAFETY: `s` proves AVX2, and the block is in bounds and at least one tile large.
            crate::simd::Simd::enter(
                s,
                #[inline(always)]
                || unsafe { by_width::<__m256i>(block, from, to) },
            );
        }
        // SAFETY: as above, for the architecture's baseline.
        _ => unsafe { by_width::<Baseline>(block, from, to) },
    }
    true
}

/// # Safety
/// As for [`sweep`].
#[inline(always)]
unsafe fn by_width<R: Register>(block: Block, from: *const u8, to: *mut u8) {
    // SAFETY: the caller's promise. A transpose's runs have 1, 2, 4 or 8 bytes.
    unsafe {
        match block.run {
            1 => sweep::<R, 16>(block, from, to),
            2 => sweep::<R, 8>(block, from, to),
            4 => sweep::<R, 4>(block, from, to),
            _ => sweep::<R, 2>(block, from, to),
        }
    }
}

/// Covers the block with tiles of `N` rows. Those at the edges overlap their neighbours.
///
/// # Safety
/// The CPU must have `R`, and the block must be in bounds and at least one tile large.
#[inline(always)]
unsafe fn sweep<R: Register, const N: usize>(block: Block, from: *const u8, to: *mut u8) {
    let (Block { rows, columns, .. }, width, across) = (block, 16 / N, N * R::LANES);
    let (from_step, to_step) = (columns.from as usize, rows.to);
    for strip in 0..columns.len.div_ceil(STRIP) {
        let tiles = strip * STRIP / across..columns.len.min((strip + 1) * STRIP).div_ceil(across);
        for row in (0..rows.len.div_ceil(N)).map(|tile| (tile * N).min(rows.len - N)) {
            for column in tiles.clone().map(|tile| (tile * across).min(columns.len - across)) {
                // SAFETY: the tile ends within the block's rows and columns.
                unsafe {
                    let from = from.add(column * from_step + row * width);
                    tile::<R, N>(from, from_step, to.add(row * to_step + column * width), to_step);
                }
            }
        }
    }
}

/// # Safety
/// The CPU must have `R`, and the tile must be in bounds.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "closures and iterators may not inline into the dispatch")]
unsafe fn tile<R: Register, const N: usize>(from: *const u8, from_step: usize, to: *mut u8, to_step: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        let mut lines = [R::load(from, N * from_step); N];
        for line in 1..N {
            lines[line] = R::load(from.add(line * from_step), N * from_step);
        }
        for _ in 0..N.ilog2() {
            let old = lines;
            for pair in 0..N / 2 {
                [lines[2 * pair], lines[2 * pair + 1]] = old[pair].zip(old[pair + N / 2], 16 / N);
            }
        }
        for line in 0..N {
            lines[line].store(to.add(line * to_step));
        }
    }
}

macro_rules! register {
    ($type:ty, $lanes:literal, |$from:ident, $apart:ident| $load:expr, |$value:ident, $to:ident| $store:expr,
     $($width:pat => $low:ident $high:ident),*) => {
        impl Register for $type {
            const LANES: usize = $lanes;

            #[inline(always)]
            unsafe fn load($from: *const u8, $apart: usize) -> Self {
                // SAFETY: the caller's promise.
                unsafe { $load }
            }

            #[inline(always)]
            unsafe fn store(self, $to: *mut u8) {
                let $value = self;
                // SAFETY: the caller's promise.
                unsafe { $store }
            }

            #[inline(always)]
            #[allow(clippy::missing_transmute_annotations, clippy::useless_transmute)]
            unsafe fn zip(self, other: Self, width: usize) -> [Self; 2] {
                use std::mem::transmute as cast;
                // SAFETY: the caller's promise. The casts only relabel a register's elements.
                unsafe {
                    match width {
                        $($width => [cast($low(cast(self), cast(other))), cast($high(cast(self), cast(other)))],)*
                    }
                }
            }
        }
    };
}

#[cfg(target_arch = "x86_64")]
type Baseline = __m128i;
#[cfg(target_arch = "aarch64")]
type Baseline = uint8x16_t;

#[cfg(target_arch = "x86_64")]
register!(
    __m128i, 1, |from, _apart| _mm_loadu_si128(from.cast()), |value, to| _mm_storeu_si128(to.cast(), value),
    1 => _mm_unpacklo_epi8 _mm_unpackhi_epi8, 2 => _mm_unpacklo_epi16 _mm_unpackhi_epi16,
    4 => _mm_unpacklo_epi32 _mm_unpackhi_epi32, _ => _mm_unpacklo_epi64 _mm_unpackhi_epi64
);

#[cfg(target_arch = "x86_64")]
register!(
    __m256i, 2, |from, apart| _mm256_loadu2_m128i(from.add(apart).cast(), from.cast()),
    |value, to| _mm256_storeu_si256(to.cast(), value),
    1 => _mm256_unpacklo_epi8 _mm256_unpackhi_epi8, 2 => _mm256_unpacklo_epi16 _mm256_unpackhi_epi16,
    4 => _mm256_unpacklo_epi32 _mm256_unpackhi_epi32, _ => _mm256_unpacklo_epi64 _mm256_unpackhi_epi64
);

#[cfg(target_arch = "aarch64")]
register!(
    uint8x16_t, 1, |from, _apart| vld1q_u8(from), |value, to| vst1q_u8(to, value),
    1 => vzip1q_u8 vzip2q_u8, 2 => vzip1q_u16 vzip2q_u16, 4 => vzip1q_u32 vzip2q_u32, _ => vzip1q_u64 vzip2q_u64
);
