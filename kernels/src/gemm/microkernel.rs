//! Microkernels: each is a weight format, and the functions that pack, dot and tile it on an instruction set.
//!
//! Each architecture lists its own in a table, best first.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;

use super::block::{Block, Runs};
use super::epilogue::Target;
use super::mac::{Flush, Mac, Word};
use super::pack::Matrix;
use super::sweep::{SweepFn, sweep};
use super::tile::Job;
use super::{Input, Order, Output, Problem, WeightFormat};
use crate::parts::Part;
use crate::simd::Simd;
use crate::{Isa, NoKernel, arch};

/// Computes some of a job's rows with a panel: a whole number of tiles.
pub(crate) type TileFn = unsafe fn(Isa, &Job, &[u32], Range<usize>);

/// Fills a panel with some columns.
pub(crate) type PackFn = fn(Isa, &Matrix, Range<usize>, &mut [u32]);
/// Computes a job from unpacked weights.
pub(crate) type DotFn = unsafe fn(Isa, &Job, &Matrix);
/// For each height, tallest first and down to 1, the tiles of 1, 2 and more vectors.
pub(crate) type TileTable = &'static [(usize, &'static [TileFn])];

/// The rows of a block that the tiles of each height in a [`TileTable`] take.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cover([u32; 6]);

/// A weight format together with the arithmetic that it takes part in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Scheme {
    F32,
    F16,
    WeightOnly,
    /// Either kind of float, with sums in `f16`.
    Halves,
    /// Signed bytes whose zero point is 0.
    Int8,
    /// Any other bytes.
    Uint8,
    /// As the two above, for [wide](Problem::is_wide) sums.
    WideInt8,
    WideUint8,
    Int4,
}

impl Scheme {
    fn of(problem: &Problem) -> Self {
        match problem.format {
            _ if problem.input == Input::Halves => Self::Halves,
            WeightFormat::F32 => Self::F32,
            WeightFormat::F16 => Self::F16,
            WeightFormat::ScaledBytes => Self::WeightOnly,
            WeightFormat::Nibbles { .. } => Self::Int4,
            WeightFormat::Bytes(weights) => match (problem.is_wide(), weights.is_symmetric()) {
                (false, true) => Self::Int8,
                (false, false) => Self::Uint8,
                (true, true) => Self::WideInt8,
                (true, false) => Self::WideUint8,
            },
        }
    }

    const fn part(self) -> Part {
        match self {
            Self::F32 => Part::GemmF32,
            Self::F16 => Part::GemmF16,
            Self::WeightOnly => Part::GemmWeightOnly,
            Self::Halves => Part::HalfArithmetic,
            Self::Int8 => Part::GemmInt8,
            Self::Uint8 => Part::GemmUint8,
            Self::WideInt8 | Self::WideUint8 => Part::GemmInt16,
            Self::Int4 => Part::GemmInt4,
        }
    }
}

/// How stored weights become the words that a [`Mac`] takes.
pub(crate) trait Reader {
    /// Fills a panel with these columns, as `[words][vectors][lanes]`.
    fn pack<M: Mac>(isa: Isa, matrix: &Matrix, columns: Range<usize>, panel: &mut [u32]);

    /// # Safety
    /// The target's part must be this job's alone.
    unsafe fn dot<M: Mac>(isa: Isa, job: &Job, matrix: &Matrix);
}

/// The tiles of one [`Mac`], which any number of weight formats share.
pub(crate) struct Tiles<M> {
    pub name: &'static str,
    pub table: TileTable,
    pub mac: PhantomData<M>,
}

/// [`Tiles`] from a name, a [`Mac`], the tiles' heights, and their widths in vectors.
macro_rules! tiles {
    ($name:literal, $mac:ty, [$($height:literal)*], $vectors:tt) => {
        $crate::gemm::microkernel::Tiles::<$mac> {
            name: $name,
            table: &[$(($height, tiles!(@height $mac, $height, $vectors))),*],
            mac: std::marker::PhantomData,
        }
    };
    (@height $mac:ty, $height:literal, [$($vectors:literal)*]) => {
        &[$($crate::gemm::tile::tile::<$mac, $height, $vectors>),*]
    };
}
pub(crate) use tiles;

impl<M: Mac> Tiles<M> {
    /// The table row for weights that `R` reads.
    pub const fn row<R: Reader>(&self, scheme: Scheme) -> Microkernel {
        Microkernel {
            name: self.name,
            scheme,
            runs_on: |isa| M::of(isa).is_some(),
            suits: |_| true,
            word: M::WORD,
            flush: M::FLUSH,
            narrow: M::NARROW,
            compact: M::COMPACT,
            lanes: M::S::LANES,
            tiles: self.table,
            pack: R::pack::<M>,
            dot: R::dot::<M>,
            sweep: None,
        }
    }

    /// The same for tiles of one row by four vectors. A single row needs so many sums in flight to keep up with
    /// memory.
    #[allow(dead_code, reason = "not every architecture has them")]
    pub const fn for_one_row<R: Reader>(&self, scheme: Scheme) -> Microkernel {
        let suits = |problem: &Problem| problem.window.pixels() == 1;
        Microkernel { suits, sweep: Some(sweep::<M>), ..self.row::<R>(scheme) }
    }
}

/// Blanks the rows that this build leaves out, so that their functions are not linked.
pub(crate) const fn built<const N: usize>(rows: [Microkernel; N]) -> [Option<Microkernel>; N] {
    let mut kept = [None; N];
    let mut index = 0;
    while index < N {
        if rows[index].scheme.part().is_built() {
            kept[index] = Some(rows[index]);
        }
        index += 1;
    }
    kept
}

/// A row of an architecture's table.
#[derive(Clone, Copy)]
pub(crate) struct Microkernel {
    pub name: &'static str,
    pub scheme: Scheme,
    pub runs_on: fn(Isa) -> bool,
    /// Whether it beats the later rows on a shape.
    pub suits: fn(&Problem) -> bool,
    pub word: Word,
    pub flush: Flush,
    pub narrow: bool,
    pub compact: bool,
    pub lanes: usize,
    pub tiles: TileTable,
    pub pack: PackFn,
    pub dot: DotFn,
    pub sweep: Option<SweepFn>,
}

impl Microkernel {
    /// The first row that serves the problem on this CPU.
    pub fn find(isa: Isa, problem: &Problem) -> Result<&'static Self, NoKernel> {
        // The other tiles store floats whatever the output is, and rely on its alignment for that.
        let is_quantized = matches!(problem.output, Output::Bytes(_) | Output::Shorts(_));
        if is_quantized && !matches!(problem.format, WeightFormat::Bytes(_)) {
            return Err(NoKernel::ForTypes);
        }
        let scheme = Scheme::of(problem);
        let narrows = matches!(problem.format, WeightFormat::F32 | WeightFormat::F16)
            && problem.order != Order::ByDepth;
        if matches!(problem.output, Output::Halves(_)) != (scheme == Scheme::Halves)
            || scheme == Scheme::Halves && !narrows
        {
            return Err(NoKernel::ForTypes);
        }
        scheme.part().require()?;
        if !is_quantized && !problem.format.is_float() {
            Part::GemmDequantize.require()?;
        }
        if problem.is_dynamic() {
            Part::GemmDynamic.require()?;
        }
        arch::microkernels()
            .find(|row| row.scheme == scheme && (row.runs_on)(isa) && (row.suits)(problem))
            .ok_or(NoKernel::ForTypes)
    }

    /// The columns of a full panel.
    pub fn width(&self) -> usize {
        self.lanes * self.tiles[0].1.len()
    }

    /// The rows of the tallest tile.
    pub fn height(&self) -> usize {
        self.tiles[0].0
    }

    /// Shares rows out among its tiles.
    pub fn cover(&self, mut rows: usize) -> Cover {
        let mut cover = Cover::default();
        for (index, &(height, _)) in self.tiles.iter().enumerate() {
            if rows < height {
                continue;
            }
            let rest = rows % height;
            // A tile of one row waits on its own sums, so a few middling ones are faster.
            let shorter = if rest > 0 { coverable(&self.tiles[index + 1..]) >> rest } else { 1 };
            let left = if shorter & 1 == 0 && shorter >> height & 1 == 1 { rest + height } else { rest };
            cover.0[index] = (rows - left) as u32;
            rows = left;
        }
        cover
    }

    /// Computes a job with a panel. The cover is for its rows.
    ///
    /// # Safety
    /// As for [`tile`](super::tile::tile).
    #[inline(always)]
    pub unsafe fn multiply(&self, isa: Isa, job: &Job, cover: &Cover, panel: &[u32]) {
        let last_vector = (job.columns.len() - 1) >> self.lanes.trailing_zeros();
        let mut done = 0;
        for (&(_, tiles), &rows) in self.tiles.iter().zip(&cover.0).filter(|(_, rows)| **rows > 0) {
            // SAFETY: by the caller's promise.
            unsafe { tiles[last_vector.min(tiles.len() - 1)](isa, job, panel, done..done + rows as usize) };
            done += rows as usize;
        }
    }

    /// Finishes sums, as `[rows][vectors]`, that were made some other way.
    ///
    /// # Safety
    /// The target's part must be this call's alone.
    pub unsafe fn finish(&self, isa: Isa, sums: &[u32], rows: usize, columns: Range<usize>, target: Target) {
        const OFFSETS: &[u32] = &[0; 96];
        let runs = Runs { counts: [0; 2], steps: [0; 2], values: 0, words: 0, span: 0 };
        for first in (0..rows).step_by(OFFSETS.len()) {
            let offsets = &OFFSETS[..OFFSETS.len().min(rows - first)];
            let block = Block { values: &[], offsets, runs, ranges: &[], corrections: &[], zero: 0 };
            let partial = &sums[first * columns.len().next_multiple_of(self.lanes)..];
            let columns = columns.clone();
            let target = Target { row: target.row + first, ..target };
            let job = Job { block, columns, target, ahead: &[], partial };
            // SAFETY: a block without runs reads nothing, and the caller promises the rest.
            unsafe { self.multiply(isa, &job, &self.cover(offsets.len()), &[]) };
        }
    }
}

/// The small numbers of rows that tiles of several rows can cover, as a set of bits.
fn coverable(tiles: &[(usize, &[TileFn])]) -> u64 {
    let repeated = |set: u64, height| [1, 2, 4].iter().fold(set, |set, times| set | set << (times * height));
    tiles.iter().map(|tiles| tiles.0).filter(|&height| height > 1).fold(1, repeated)
}
