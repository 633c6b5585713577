//! Dot products on unpacked weights, for so few rows that packing would cost more than it saves.

#![allow(unsafe_code)]

use std::ops::Range;
use std::slice;

use super::block::Runs;
use super::finish::{Columns, expect_columns, finish};
use super::mac::{Flush, Ints, Lanes, Mac, Word};
use super::pack::{Decode, Matrix, Quads, Singles, with_decode};
use super::tile::{Job, add};
use super::{Coding, Format, nibbles};
use crate::Isa;
use crate::simd::{MOST_LANES, Simd, unrolled};

/// Hardware prefetches a few long streams best. So this many columns are read side by side, from places
/// far apart, and each stream goes on with the next column.
const STREAMS: usize = 4;

/// # Safety
/// The target's part must be this job's alone.
pub(super) unsafe fn dot<M: Mac>(isa: Isa, job: &Job, matrix: &Matrix) {
    // Wide sums must be flushed at the same places on every CPU, which only tiles do.
    assert!(M::FLUSH != Flush::Wide && !M::S::PORTABLE);
    let m = M::of(isa).expect("the table gives a CPU its own kernels");
    m.enter(
        #[inline(always)]
        // SAFETY: by the caller's promise.
        || unsafe { dot_with(m, job, matrix) },
    );
}

#[inline(always)]
unsafe fn dot_with<M: Mac>(m: M, job: &Job, matrix: &Matrix) {
    let (s, lanes, Range { start, end }) = (m.simd(), M::S::LANES, job.columns.clone());
    let mut sums = [s.splat_int(0); STREAMS * MOST_LANES];
    let mut lines = [&[][..]; STREAMS * MOST_LANES];
    // A turn takes a vector of columns for each stream. The vectors that are left take a turn each.
    let turns = if M::FLUSH == Flush::Blocks { 0 } else { (end - start) / (STREAMS * lanes) };
    for turn in 0..(end - start).div_ceil(lanes) - (STREAMS - 1) * turns {
        let (first, vectors) = if turn < turns { (turn, STREAMS) } else { (turn + (STREAMS - 1) * turns, 1) };
        let columns_of = |vector: usize| {
            let first = start + (first + vector * turns) * lanes;
            first..end.min(first + lanes)
        };
        let (sums, lines) = (&mut sums[..vectors * lanes], &mut lines[..vectors * lanes]);
        for (vector, lines) in lines.chunks_exact_mut(lanes).enumerate() {
            expect_columns(&job.target, columns_of(vector).start);
            if M::FLUSH != Flush::Blocks {
                matrix.find(columns_of(vector), lines);
            }
        }
        for (row, &offset) in job.block.offsets.iter().enumerate() {
            let window = &job.block.values[offset as usize..];
            match M::FLUSH {
                Flush::Blocks => nibbles::dot(m, window, matrix, columns_of(0), sums),
                _ => with_decode!(M, matrix.format, |decode| {
                    lane_sums(m, decode, window, matrix, &job.block.runs, lines, sums)
                }),
            }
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
                Quads(Coding::SYMMETRIC).part(s, rest)
            };
            for (sum, line) in sums.iter_mut().zip(lines) {
                *sum = m.mac(activations, decode.part(s, &line[run * len..][whole * step..len]), *sum);
            }
        }
    }
}
