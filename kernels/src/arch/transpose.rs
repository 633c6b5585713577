//! Transposes in registers. Zipping each half of `N` vectors with the other, log2(`N`) times over,
//! transposes them; a 256-bit register does that for two tiles side by side.

use crate::copy::{Block, TILE_BYTES};

/// Columns in one sweep over the rows: their cache lines stay in L1 until they are used up.
const STRIP: usize = 32;
/// So many take one sweep, which writes the destination in order.
const MOST_WHOLE: usize = 128;
/// Columns that are a multiple of so many bytes apart share a few cache sets.
const CLASHING_STEP: usize = 512;

/// A register of 16-byte lanes. Every method needs the register's instruction set.
pub(crate) trait Register: Copy {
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

/// Transposes a block with `R`, unless it is smaller than a tile. `from` starts at its first element.
///
/// # Safety
/// The CPU must have `R`.
#[inline(always)]
pub(crate) unsafe fn transpose_with<R: Register>(block: Block, from: &[u8], to: &mut [u8]) -> bool {
    let Block { rows, columns, run, .. } = block;
    if rows.len * run < TILE_BYTES || columns.len * run < R::LANES * TILE_BYTES {
        return false;
    }
    let within = |len: usize, count: usize, stride: usize, last: usize| {
        (count - 1).checked_mul(stride).and_then(|first| len.checked_sub(first)) >= Some(last)
    };
    assert!(within(from.len(), columns.len, columns.from as usize, rows.len * run));
    assert!(within(to.len(), rows.len, rows.to, columns.len * run));
    let from = from.as_ptr();
    let to = to.as_mut_ptr();
    // SAFETY: the block is in bounds and at least one tile large, and its runs have 1, 2, 4 or 8 bytes.
    unsafe {
        match run {
            1 => sweep::<R, 16>(block, from, to),
            2 => sweep::<R, 8>(block, from, to),
            4 => sweep::<R, 4>(block, from, to),
            _ => sweep::<R, 2>(block, from, to),
        }
    }
    true
}

/// Covers the block with tiles of `N` rows. Those at the edges overlap their neighbours.
///
/// # Safety
/// The CPU must have `R`, and the block must be in bounds and at least one tile large.
#[inline(always)]
unsafe fn sweep<R: Register, const N: usize>(block: Block, from: *const u8, to: *mut u8) {
    let Block { rows, columns, .. } = block;
    let width = 16 / N;
    let across = N * R::LANES;
    let from_step = columns.from as usize;
    let to_step = rows.to;
    let is_narrow = columns.len <= MOST_WHOLE && !from_step.is_multiple_of(CLASHING_STEP);
    let each = if is_narrow { MOST_WHOLE } else { STRIP };
    for strip in 0..columns.len.div_ceil(each) {
        let tiles = strip * each / across..columns.len.min((strip + 1) * each).div_ceil(across);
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

/// Implements [`Register`] from its load, its store, and its two zips for each width.
macro_rules! register {
    ($type:ty, $lanes:literal, |$from:ident, $apart:ident| $load:expr, |$value:ident, $to:ident| $store:expr,
     $($width:pat => $low:ident $high:ident),*) => {
        impl $crate::arch::transpose::Register for $type {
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

pub(crate) use register;
