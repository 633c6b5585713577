//! Dot products of single rows, for the two layouts that [streams](super::dot) would read badly.

#![allow(unsafe_code)]

use std::slice;

use super::Order;
use super::dot::{last_activations, totals};
use super::epilogue::{Columns, finish, prefetch_columns};
use super::mac::{Ints, Lanes, Mac, Word};
use super::pack::{Decode, Matrix};
use super::tile::{Job, add};
use crate::simd::{LINE, MOST_LANES, Simd, prefetch_line, unrolled};

/// Longer columns come from memory more quickly as streams, and repay the greater cost of starting each.
const SHORT_INTEGER_DEPTH: usize = 256;
const SHORT_FLOAT_DEPTH: usize = 128;
/// For one row, weights of this size count as short whatever their columns: they are likely to be cached.
const CACHED_BYTES: usize = 96 << 10;
/// The weights that all rows pass over while they are in the first-level cache.
const STRETCH_BYTES: usize = 16 << 10;
/// The bytes between a weight that is read and one that is prefetched.
const AHEAD: usize = 2 << 10;
/// The same in columns, for their bias and scales.
const COLUMNS_AHEAD: usize = 128;
/// The columns whose sums stay in the first-level cache while lines of weights pass by.
const STRIP: usize = 1024;
/// The lines that are added to those sums at once.
const LINES: usize = 4;

/// Whether the columns are short, and follow each other.
pub(crate) fn has_short_columns(matrix: &Matrix, rows: usize) -> bool {
    let is_dense = matrix.order == Order::ByColumn && matrix.pitch == matrix.column_bytes;
    let short_depth = if matrix.format.is_float() { SHORT_FLOAT_DEPTH } else { SHORT_INTEGER_DEPTH };
    let is_short = matrix.depth <= short_depth || rows == 1 && matrix.bytes.len() <= CACHED_BYTES;
    is_dense && is_short && matrix.runs.count() == 1 && matrix.column_bytes > 0
}

/// Takes two vectors of neighbouring [short columns](has_short_columns) at a time. Returns the first column
/// that it leaves.
///
/// # Safety
/// The target's part must be this job's alone.
#[inline(always)]
pub(crate) unsafe fn short_columns<M: Mac, D: Decode>(m: M, decode: D, job: &Job, matrix: &Matrix) -> usize {
    let lanes = M::S::LANES;
    let len = matrix.column_bytes;
    // A last step of integers runs on into the next column, and meets zeros.
    let excess = if M::WORD == Word::Float { 0 } else { len.next_multiple_of(lanes * D::BYTES) - len };
    let readable = job.columns.end.min(matrix.bytes.len().saturating_sub(excess) / len);
    let start = job.columns.start;
    let end = start + readable.saturating_sub(start) / (2 * lanes) * (2 * lanes);
    let stretch = if job.block.offsets.len() == 1 {
        usize::MAX
    } else {
        (STRETCH_BYTES / len).next_multiple_of(2 * lanes)
    };
    m.enter(
        #[inline(always)]
        || {
            let s = m.simd();
            // A copy that the stores cannot alias.
            let job = &Job { columns: start..end, ..*job };
            let mut first = start;
            while first < end {
                let last = end.min(first.saturating_add(stretch));
                for (row, &offset) in job.block.offsets.iter().enumerate() {
                    let window = &job.block.values[offset as usize..][..4 * matrix.runs.words];
                    let is_whole = len.is_multiple_of(lanes * D::BYTES);
                    let rest =
                        if is_whole { None } else { Some(last_activations(m, window, matrix.runs.values)) };
                    let mut column = first;
                    while column < last {
                        prefetch_columns(&job.target, column + COLUMNS_AHEAD);
                        let mut sums = [s.splat_int(0); 2];
                        for (vector, sums) in sums.iter_mut().enumerate() {
                            let weights = matrix.bytes.as_ptr().wrapping_add((column + vector * lanes) * len);
                            // SAFETY: these columns and their excess are readable, and the window has their words.
                            *sums = unsafe { products(m, decode, window, rest, weights, len) };
                            if D::IS_SCALED {
                                *sums = matrix.scaled(s, *sums, column + vector * lanes);
                            }
                        }
                        let columns = Columns::<M, 2>::load(m, job, column..column + 2 * lanes);
                        unrolled!(vector < 2, {
                            sums[vector] = add::<M>(s, columns.start[vector], sums[vector])
                        });
                        // SAFETY: by the caller's promise.
                        unsafe { finish(m, [sums], job, &columns, row) };
                        column += 2 * lanes;
                    }
                }
                first = last;
            }
        },
    );
    end
}

/// A window's products with a vector of columns, of `len` bytes each.
///
/// # Safety
/// The window must have a vector for each whole step of a column. The columns must be readable, and if they
/// hold integers, up to a whole step.
#[inline(always)]
unsafe fn products<M: Mac, D: Decode>(
    m: M,
    decode: D,
    window: &[u8],
    rest: Option<Ints<M>>,
    weights: *const u8,
    len: usize,
) -> Ints<M> {
    let s = m.simd();
    let lanes = M::S::LANES;
    let step = lanes * D::BYTES;
    let vector = size_of::<Ints<M>>();
    let mut sums = [s.splat_int(0); MOST_LANES];
    // SAFETY: by the caller's promise.
    unsafe {
        for index in 0..len / step {
            for line in 0..lanes * step / LINE {
                prefetch_line(weights.wrapping_add(AHEAD + index * lanes * step + line * LINE));
            }
            let activations =
                s.load_words(slice::from_raw_parts(window.as_ptr().add(index * vector), vector));
            unrolled!(many lane < M::S::LANES, {
                let stored = slice::from_raw_parts(weights.add(lane * len + index * step), step);
                sums[lane] = m.mac(activations, decode.whole(s, stored), sums[lane]);
            });
        }
        if let Some(activations) = rest {
            unrolled!(many lane < M::S::LANES, {
                let last = weights.add(lane * len + len / step * step);
                let weights = match M::WORD {
                    Word::Float => decode.part(s, slice::from_raw_parts(last, len % step)),
                    _ => decode.whole(s, slice::from_raw_parts(last, step)),
                };
                sums[lane] = m.mac(activations, weights, sums[lane]);
            });
        }
    }
    totals(m, &sums[..lanes])
}

/// For floats that are stored by depth, with one run in a window.
///
/// # Safety
/// The target's part must be this job's alone.
#[inline(always)]
pub(crate) unsafe fn by_depth<M: Mac>(m: M, job: &Job, matrix: &Matrix) {
    m.enter(
        #[inline(always)]
        || {
            let s = m.simd();
            let lanes = M::S::LANES;
            let mut sums = [0.0; STRIP];
            for first in job.columns.clone().step_by(STRIP) {
                let end = job.columns.end.min(first + STRIP);
                for (row, &offset) in job.block.offsets.iter().enumerate() {
                    let sums = &mut sums[..(end - first).next_multiple_of(lanes)];
                    let values =
                        bytemuck::cast_slice(&job.block.values[offset as usize..][..4 * matrix.depth]);
                    let weights =
                        bytemuck::cast_slice::<_, f32>(matrix.bytes).get(first..).unwrap_or_default();
                    let pitch = matrix.pitch / 4;
                    let (fours, rest) = values.as_chunks::<LINES>();
                    sums.fill(0.0);
                    for (index, &values) in fours.iter().enumerate() {
                        add_lines(s, values, &weights[index * LINES * pitch..], pitch, end - first, sums);
                    }
                    for (line, &value) in (LINES * fours.len()..).zip(rest) {
                        add_lines(s, [value], &weights[line * pitch..], pitch, end - first, sums);
                    }
                    for (column, sums) in (first..).step_by(lanes).zip(sums.chunks_exact(lanes)) {
                        let columns = Columns::<M, 1>::load(m, job, column..end.min(column + lanes));
                        let total = add::<M>(s, columns.start[0], s.to_bits(s.load(sums)));
                        // SAFETY: by the caller's promise.
                        unsafe { finish(m, [[total]], job, &columns, row) };
                    }
                }
            }
        },
    );
}

/// Adds each value times `width` weights of its line to the sums, which fill whole vectors.
#[inline(always)]
fn add_lines<S: Simd, const N: usize>(
    s: S,
    values: [f32; N],
    weights: &[f32],
    pitch: usize,
    width: usize,
    sums: &mut [f32],
) {
    let mut lines = [&[][..]; N];
    unrolled!(line < N, { lines[line] = &weights[line * pitch..][..width] });
    let (whole, rest) = sums.split_at_mut(width - width % S::LANES);
    for (index, sums) in whole.chunks_exact_mut(S::LANES).enumerate() {
        let mut sum = s.load(sums);
        unrolled!(line < N, {
            // SAFETY: each line has as many whole vectors as the sums.
            let weights = unsafe { lines[line].get_unchecked(index * S::LANES..(index + 1) * S::LANES) };
            sum = s.mul_add(s.splat(values[line]), s.load(weights), sum);
        });
        s.store(sum, sums);
    }
    if !rest.is_empty() {
        let mut sum = s.load(rest);
        unrolled!(line < N, {
            sum = s.mul_add(s.splat(values[line]), s.load(&lines[line][whole.len()..]), sum)
        });
        s.store(sum, rest);
    }
}
