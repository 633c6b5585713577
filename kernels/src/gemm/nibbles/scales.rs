//! Reads columns' scales as vectors, with a lane for each block of 32 weights.

use super::BLOCK;
use crate::gemm::mac::Lanes;
use crate::gemm::pack::Matrix;
use crate::gemm::{BlockScales, WeightFormat};
use crate::simd::{Simd, prefetch_line};

/// The columns between one whose scales are read and one whose scales are prefetched.
const AHEAD: usize = 32;

#[derive(Clone, Copy)]
pub(super) struct Scales<'a> {
    stored: BlockScales<'a>,
    /// The weights that share a stored scale, and those of a column.
    size: usize,
    depth: usize,
}

/// Where the stored scales of a vector of blocks lie, in any column.
#[derive(Clone, Copy)]
pub(super) struct Places<S: Simd> {
    /// The stored scales of a column.
    pitch: usize,
    first: usize,
    /// For each lane, from `first`.
    lanes: S::I32,
}

impl<'a> Scales<'a> {
    #[inline(always)]
    pub fn new(matrix: &Matrix<'a>) -> Self {
        let size = if let WeightFormat::Nibbles { block } = matrix.format { block } else { BLOCK };
        Self { stored: matrix.blocks, size, depth: matrix.depth }
    }

    /// Each lane stands for the block that is so many after `block`, within a vector of stored scales.
    #[inline(always)]
    pub fn places<S: Simd>(&self, s: S, block: usize, lanes: S::F32) -> Places<S> {
        let repeats = self.size / BLOCK;
        if repeats == 1 {
            return Places { pitch: self.depth / BLOCK, first: block, lanes: s.round_to_int(lanes) };
        }
        // Measured from the middle of a scale's blocks, each block's place rounds to that scale.
        let count = repeats as i32 as f32;
        let blocks = lanes + s.splat((block % repeats) as i32 as f32 - (count - 1.0) / 2.0);
        let lanes = s.round_to_int(blocks * s.splat(count.recip()));
        Places { pitch: self.depth / self.size, first: block / repeats, lanes }
    }

    /// Gives each column from this one on its scales times `factors`. Lanes past a column's end are arbitrary.
    #[inline(always)]
    pub fn load<S: Lanes>(&self, s: S, column: usize, places: Places<S>, factors: S::F32, to: &mut [S::F32]) {
        match self.stored {
            BlockScales::None => to.fill(factors),
            BlockScales::F16(all) => places.load(
                s,
                all,
                column,
                factors,
                to,
                #[inline(always)]
                |from| s.load_f16(from),
            ),
            BlockScales::F32(all) => places.load(
                s,
                all,
                column,
                factors,
                to,
                #[inline(always)]
                |from| s.load(from),
            ),
        }
    }
}

impl<S: Lanes> Places<S> {
    #[inline(always)]
    fn load<T>(
        self,
        s: S,
        all: &[T],
        column: usize,
        factors: S::F32,
        to: &mut [S::F32],
        load: impl Fn(&[T]) -> S::F32,
    ) {
        let mut first = column * self.pitch + self.first;
        for to in to {
            let from = &all[first..];
            prefetch_line(from.as_ptr().wrapping_add(AHEAD * self.pitch));
            let stored = if from.len() >= S::LANES { load(&from[..S::LANES]) } else { load(from) };
            *to = s.with_bits(s.permute(s.to_bits(stored), self.lanes)) * factors;
            first += self.pitch;
        }
    }
}
