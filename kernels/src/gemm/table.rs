//! The one list of kernels, which drives dispatch and tests.

#![allow(unsafe_code)]

use std::ops::Range;

use super::block::{Block, Runs};
use super::finish::Target;
use super::mac::{Flush, Word};
use super::pack::Matrix;
use super::tile::Job;
use super::{Format, Problem};
use crate::Isa;
#[cfg(target_arch = "x86_64")]
use crate::Level;

/// Computes some of a job's rows with a panel: a whole number of tiles.
pub(super) type TileFn = unsafe fn(Isa, &Job, &[u32], Range<usize>);

/// Everything that one kind of arithmetic needs on one instruction set.
pub(super) struct Kernel {
    pub name: &'static str,
    pub word: Word,
    pub flush: Flush,
    pub compact: bool,
    pub lanes: usize,
    /// For each height, tallest first and down to 1, the tiles of 1, 2 and more vectors.
    pub tiles: &'static [(usize, &'static [TileFn])],
    pub pack: fn(Isa, &Matrix, Range<usize>, &mut [u32]),
    /// Computes a job from unpacked weights.
    pub dot: unsafe fn(Isa, &Job, &Matrix),
}

impl Kernel {
    /// The columns of a full panel.
    pub fn width(&self) -> usize {
        self.lanes * self.tiles[0].1.len()
    }

    /// The rows of the tallest tile.
    pub fn height(&self) -> usize {
        self.tiles[0].0
    }

    /// Covers a job's rows with tiles.
    ///
    /// # Safety
    /// As for [`tile`](super::tile::tile).
    pub unsafe fn multiply(&self, isa: Isa, job: &Job, panel: &[u32]) {
        let (vectors, rows, mut done) = (job.columns.len().div_ceil(self.lanes), job.block.offsets.len(), 0);
        for (index, &(height, tiles)) in self.tiles.iter().enumerate() {
            if rows - done < height {
                continue;
            }
            let (mut count, rest) = ((rows - done) / height, (rows - done) % height);
            // A tile of one row waits on its own sums, so a few middling ones are faster.
            if rest > 0 {
                let shorter = coverable(&self.tiles[index + 1..]) >> rest;
                count -= usize::from(shorter & 1 == 0 && shorter >> height & 1 == 1);
            }
            if count > 0 {
                // SAFETY: by the caller's promise.
                unsafe { tiles[vectors - 1](isa, job, panel, done..done + count * height) };
                done += count * height;
            }
        }
    }

    /// Finishes sums, as `[rows][vectors]`, that were made some other way.
    ///
    /// # Safety
    /// The target's part must be this call's alone.
    pub unsafe fn finish(&self, isa: Isa, sums: &[u32], rows: usize, columns: Range<usize>, target: Target) {
        const OFFSETS: &[u32] = &[0; 96];
        let runs = Runs { counts: [0; 2], steps: [0; 2], values: 0, words: 0 };
        for first in (0..rows).step_by(OFFSETS.len()) {
            let offsets = &OFFSETS[..OFFSETS.len().min(rows - first)];
            let block = Block { values: &[], offsets, runs, ranges: &[], corrections: &[], zero: 0 };
            let partial = &sums[first * columns.len().next_multiple_of(self.lanes)..];
            let (columns, target) = (columns.clone(), Target { row: target.row + first, ..target });
            // SAFETY: a block without runs reads nothing, and the caller promises the rest.
            unsafe { self.multiply(isa, &Job { block, columns, target, ahead: &[], partial }, &[]) };
        }
    }
}

/// The small numbers of rows that tiles of several rows can cover, as a set of bits.
fn coverable(tiles: &[(usize, &[TileFn])]) -> u64 {
    let repeated = |set: u64, height| [1, 2, 4].iter().fold(set, |set, times| set | set << (times * height));
    tiles.iter().map(|tiles| tiles.0).filter(|&height| height > 1).fold(1, repeated)
}

/// A [`Kernel`] from its name, its [`Mac`](super::mac::Mac), and its tiles' heights and vectors.
macro_rules! kernel {
    ($name:literal, $mac:ty, $heights:tt, $vectors:tt) => {
        kernel!($name, $mac, $heights, $vectors, dots by $mac)
    };
    ($name:literal, $mac:ty, [$($height:literal)*], $vectors:tt, dots by $dot:ty) => {
        $crate::gemm::table::Kernel {
            name: $name,
            word: <$mac as Mac>::WORD,
            flush: <$mac as Mac>::FLUSH,
            compact: <$mac as Mac>::COMPACT,
            lanes: <<$mac as Mac>::S as Simd>::LANES,
            tiles: &[$(($height, kernel!(@tiles $mac, $height, $vectors))),*],
            pack: $crate::gemm::pack::pack::<$mac>,
            dot: $crate::gemm::dot::dot::<$dot>,
        }
    };
    (@tiles $mac:ty, $height:literal, [$($vectors:literal)*]) => {
        &[$($crate::gemm::tile::tile::<$mac, $height, $vectors>),*]
    };
}
pub(super) use kernel;

/// An instruction set's kernels.
pub(super) struct Kernels {
    pub floats: &'static Kernel,
    pub bytes: &'static Kernel,
    pub wide: &'static Kernel,
    pub nibbles: &'static Kernel,
}

pub(super) fn kernel_for(isa: Isa, problem: &Problem) -> &'static Kernel {
    #[cfg(target_arch = "aarch64")]
    let kernels = super::arm::kernels(isa, problem);
    #[cfg(target_arch = "x86_64")]
    if let Some(kernel) = super::x86::row_kernel(isa, problem) {
        return kernel;
    }
    #[cfg(not(target_arch = "aarch64"))]
    let kernels = match isa.level() {
        #[cfg(target_arch = "x86_64")]
        Level::Avx2 => &super::x86::AVX2,
        #[cfg(target_arch = "x86_64")]
        Level::AvxVnni => &super::x86::AVX_VNNI,
        #[cfg(target_arch = "x86_64")]
        Level::Avx512 => &super::x86::AVX512,
        #[cfg(target_arch = "x86_64")]
        Level::Avx512Vnni => &super::x86::AVX512_VNNI,
        _ => &super::portable::PORTABLE,
    };
    match problem.format {
        Format::F32 | Format::F16 => kernels.floats,
        Format::Nibbles => kernels.nibbles,
        Format::Bytes(_) if problem.is_wide() => kernels.wide,
        Format::Bytes(_) => kernels.bytes,
    }
}
