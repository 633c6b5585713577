//! Dot products on unpacked weights, for so few rows that packing would cost more than it saves.

#![allow(unsafe_code)]

use std::ops::Range;
use std::slice;

use super::block::Runs;
use super::epilogue::{Columns, finish, prefetch_columns};
use super::mac::{Flush, Ints, Lanes, Mac, Word};
use super::pack::{Decode, Matrix, Quads, Singles};
use super::tile::{Job, add};
use crate::simd::{MOST_LANES, Simd, unrolled};
use crate::{Isa, Number, Quantized};

/// Hardware prefetches a few long streams best. So this many columns are read side by side, from places
/// far apart, and each stream goes on with the next column.
const STREAMS: usize = 4;

/// How a weight format multiplies a row by columns.
pub(crate) trait LaneSums: Copy {
    /// It reads columns that lie far apart side by side, and wants their lines.
    const STREAMS: bool;

    /// For each column, a vector whose lanes add up to its product with the window.
    fn lane_sums<M: Mac>(
        self,
        m: M,
        window: &[u8],
        matrix: &Matrix,
        columns: Range<usize>,
        lines: &[&[u8]],
        sums: &mut [Ints<M>],
    );
}

impl<D: Decode> LaneSums for D {
    const STREAMS: bool = true;

    #[inline(always)]
    fn lane_sums<M: Mac>(
        self,
        m: M,
        window: &[u8],
        matrix: &Matrix,
        _: Range<usize>,
        lines: &[&[u8]],
        sums: &mut [Ints<M>],
    ) {
        lane_sums(m, self, window, matrix, &matrix.runs, lines, sums);
    }
}

/// # Safety
/// The target's part must be this job's alone.
pub(crate) unsafe fn dot<M: Mac>(isa: Isa, job: &Job, matrix: &Matrix, format: impl LaneSums) {
    // Wide sums must be flushed at the same places on every CPU, which only tiles do.
    assert!(M::FLUSH != Flush::Wide && !M::S::PORTABLE);
    let m = M::of(isa).expect("the table gives a CPU its own kernels");
    m.enter(
        #[inline(always)]
        // SAFETY: by the caller's promise.
        || unsafe { dot_with(m, job, matrix, format) },
    );
}

#[inline(always)]
unsafe fn dot_with<M: Mac, L: LaneSums>(m: M, job: &Job, matrix: &Matrix, format: L) {
    let (s, lanes, Range { start, end }) = (m.simd(), M::S::LANES, job.columns.clone());
    let mut sums = [s.splat_int(0); STREAMS * MOST_LANES];
    let mut lines = [&[][..]; STREAMS * MOST_LANES];
    // A turn takes a vector of columns for each stream. The vectors that are left take a turn each.
    let turns = if L::STREAMS { (end - start) / (STREAMS * lanes) } else { 0 };
    for turn in 0..(end - start).div_ceil(lanes) - (STREAMS - 1) * turns {
        let (first, vectors) = if turn < turns { (turn, STREAMS) } else { (turn + (STREAMS - 1) * turns, 1) };
        let columns_of = |vector: usize| {
            let first = start + (first + vector * turns) * lanes;
            first..end.min(first + lanes)
        };
        let (sums, lines) = (&mut sums[..vectors * lanes], &mut lines[..vectors * lanes]);
        for (vector, lines) in lines.chunks_exact_mut(lanes).enumerate() {
            prefetch_columns(&job.target, columns_of(vector).start);
            if L::STREAMS {
                matrix.find(columns_of(vector), lines);
            }
        }
        for (row, &offset) in job.block.offsets.iter().enumerate() {
            let window = &job.block.values[offset as usize..];
            format.lane_sums(m, window, matrix, columns_of(0), lines, sums);
            for (vector, sums) in sums.chunks_exact(lanes).enumerate() {
                let columns = Columns::<M, 1>::load(m, job, columns_of(vector));
                // SAFETY: by the caller's promise.
                unsafe { finish(m, [[add::<M>(s, columns.start[0], totals(m, sums))]], job, &columns, row) };
            }
        }
    }
}

/// In each lane, the sum of one vector's lanes.
#[inline(always)]
fn totals<M: Mac>(m: M, vectors: &[Ints<M>]) -> Ints<M> {
    let (s, lanes) = (m.simd(), M::S::LANES);
    let mut sums = [s.splat_int(0); MOST_LANES];
    sums[..lanes].copy_from_slice(vectors);
    s.transpose(&mut sums);
    unrolled!(level < 4, {
        let half = lanes >> (level + 1);
        for lane in 0..half {
            sums[lane] = add::<M>(s, sums[lane], sums[lane + half]);
        }
    });
    sums[0]
}

/// For each column's line of weights, a vector whose lanes add up to its sum.
#[inline(always)]
fn lane_sums<M: Mac, D: Decode>(
    m: M,
    decode: D,
    window: &[u8],
    matrix: &Matrix,
    runs: &Runs,
    lines: &[&[u8]],
    sums: &mut [Ints<M>],
) {
    let (s, lanes, len) = (m.simd(), M::S::LANES, matrix.format.bytes_for(runs.values));
    let (step, each) = (lanes * D::BYTES, lines.len() / STREAMS);
    let whole = len / step;
    for (run, start) in runs.starts().enumerate() {
        let (row, rest) = window[start..][..4 * runs.words].split_at(whole * 4 * lanes);
        for slot in 0..each {
            let (mut held, mut columns) = ([s.splat_int(0); STREAMS], [std::ptr::null(); STREAMS]);
            unrolled!(stream < STREAMS, {
                columns[stream] = lines[stream * each + slot][run * len..][..len].as_ptr();
                if run > 0 {
                    held[stream] = sums[stream * each + slot];
                }
            });
            for (index, activations) in row.chunks_exact(4 * lanes).enumerate() {
                let activations = s.load_words(activations);
                unrolled!(stream < STREAMS, {
                    // SAFETY: each column has `whole` steps in this run.
                    let weights = unsafe { slice::from_raw_parts(columns[stream].add(index * step), step) };
                    held[stream] = m.mac(activations, decode.whole(s, weights), held[stream]);
                });
            }
            unrolled!(stream < STREAMS, { sums[stream * each + slot] = held[stream] });
        }
        if !rest.is_empty() {
            let activations = if M::WORD == Word::Float {
                Singles.part(s, rest)
            } else {
                Quads(Quantized::plain(Number::I8)).part(s, rest)
            };
            for (sum, line) in sums.iter_mut().zip(lines) {
                *sum = m.mac(activations, decode.part(s, &line[run * len..][whole * step..len]), *sum);
            }
        }
    }
}
