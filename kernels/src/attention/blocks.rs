//! A block of queries, one in each lane, passes over the keys with an online softmax.
//!
//! Queries, scores and results are held transposed, as lines of a few vectors. Keys and values are then only ever
//! broadcast, so they need no packing, and the softmax never looks across lanes.

use std::ops::Range;

use super::{Attention, Matrix, Task};
use crate::gemm::mac::Lanes;
use crate::math::exp_of_negative;
use crate::simd::{MOST_LANES, Simd, unrolled};
use crate::threads::portion;
use crate::{Isa, dispatch};

/// The keys whose scores stay in the first-level cache.
const KEYS: usize = 64;
/// The lines of a tile, and the most vectors in each.
const HEIGHT: usize = 4;
const MOST_VECTORS: usize = 4;
const MOST_ROWS: usize = MOST_VECTORS * MOST_LANES;

/// The vectors in a full line: a tile's sums, one more line and a broadcast must fit the registers.
const fn vectors<S: Simd>() -> usize {
    if S::REGISTERS > (HEIGHT + 1) * MOST_VECTORS { MOST_VECTORS } else { MOST_VECTORS - 1 }
}

/// The blocks of a head with so many rows.
pub(super) fn count(isa: Isa, rows: usize) -> usize {
    fn most_rows<S: Simd>(_: S) -> usize {
        vectors::<S>() * S::LANES
    }
    rows.div_ceil(dispatch!(isa, |s| most_rows(s)))
}

/// The rows of one of them. All have about as many vectors, since a narrow tile is slow.
pub(super) fn rows(isa: Isa, rows: usize, block: usize) -> Range<usize> {
    let vectors = portion(rows.div_ceil(isa.lanes()), count(isa, rows), block);
    vectors.start * isa.lanes()..rows.min(vectors.end * isa.lanes())
}

/// Transposes write whole squares.
fn lines(len: usize) -> usize {
    len.next_multiple_of(MOST_LANES)
}

pub(super) fn scratch_len(attention: &Attention) -> usize {
    let pitch = lines(attention.rows).min(MOST_ROWS);
    lines(attention.depth).saturating_add(lines(attention.width)).saturating_add(KEYS).saturating_mul(pitch)
}

pub(super) fn run(isa: Isa, mut task: Task, scratch: &mut [f32]) {
    let &Attention { count, depth, width, scale, beta, .. } = task.attention;
    let rows = task.rows.len();
    let pitch = rows.next_multiple_of(isa.lanes());
    let (queries, scratch) = scratch.split_at_mut(lines(depth) * pitch);
    let (scores, scratch) = scratch.split_at_mut(KEYS * pitch);
    let sums = &mut scratch[..lines(width) * pitch];
    queries.fill(0.0);
    sums.fill(0.0);

    let mut sources = [&[][..]; MOST_ROWS];
    sources.iter_mut().zip(task.queries()).for_each(|(source, query)| *source = query);
    add_transposed(isa, &sources[..rows], 0..depth, scale, queries);
    let mut shown = 0..count;
    let mut unmasked = 0..count;
    if let Some(mask) = task.mask {
        shown = Range { start: count, end: 0 };
        for (source, row) in sources.iter_mut().zip(mask.rows(task.rows.clone())) {
            *source = row.values;
            shown = shown.start.min(row.shown.start)..shown.end.max(row.shown.end);
            unmasked = unmasked.start.max(row.zeros.start)..unmasked.end.min(row.zeros.end);
        }
    }

    let mut softmax =
        Softmax { peaks: [f32::MIN; MOST_ROWS], totals: [0.0; MOST_ROWS], factors: [0.0; MOST_ROWS] };
    for first in shown.clone().step_by(KEYS) {
        let keys = KEYS.min(shown.end - first);
        multiply(isa, task.keys.starting_at(first), keys, &queries[..depth * pitch], pitch, None, scores);
        if first < unmasked.start || first + keys > unmasked.end {
            add_transposed(isa, &sources[..rows], first..first + keys, 1.0, scores);
        }
        // Lines that only fill up a tile get no weight.
        let scores = &mut scores[..keys.next_multiple_of(HEIGHT) * pitch];
        scores[keys * pitch..].fill(f32::NEG_INFINITY);
        dispatch!(isa, |s| softmax.advance(s, scores, pitch, beta));
        let values = task.values.starting_at(first).transposed();
        multiply(isa, values, width, &scores[..keys * pitch], pitch, Some(&softmax.factors), sums);
    }
    dispatch!(isa, |s| finish(s, &mut task, sums, pitch, &softmax.totals));
}

/// What each query has met so far.
struct Softmax {
    peaks: [f32; MOST_ROWS],
    /// The sums of the weights, which are relative to the peaks.
    totals: [f32; MOST_ROWS],
    /// What the last keys made of earlier weights, by raising the peaks.
    factors: [f32; MOST_ROWS],
}

impl Softmax {
    /// Turns the next keys' scores into weights.
    #[inline(always)]
    fn advance<S: Simd>(&mut self, s: S, scores: &mut [f32], pitch: usize, beta: f32) {
        let beta = s.splat(beta);
        for first in (0..pitch).step_by(S::LANES) {
            let lanes = first..first + S::LANES;
            let earlier = s.load(&self.peaks[lanes.clone()]);
            let mut peaks = [earlier; HEIGHT];
            for tile in scores.chunks_exact(HEIGHT * pitch) {
                unrolled!(line < HEIGHT, {
                    peaks[line] = s.max(s.load(&tile[line * pitch + first..][..S::LANES]), peaks[line])
                });
            }
            let peak = s.max(s.max(peaks[0], peaks[1]), s.max(peaks[2], peaks[3]));
            let factor = exp_of_negative(s, (earlier - peak) * beta);
            let mut total = s.load(&self.totals[lanes.clone()]) * factor;
            for tile in scores.chunks_exact_mut(HEIGHT * pitch) {
                let mut weights = [peak; HEIGHT];
                unrolled!(line < HEIGHT, {
                    weights[line] = s.load(&tile[line * pitch + first..][..S::LANES])
                });
                unrolled!(line < HEIGHT, {
                    weights[line] = exp_of_negative(s, (weights[line] - peak) * beta)
                });
                unrolled!(line < HEIGHT, {
                    s.store(weights[line], &mut tile[line * pitch + first..][..S::LANES])
                });
                total = total + ((weights[0] + weights[1]) + (weights[2] + weights[3]));
            }
            s.store(peak, &mut self.peaks[lanes.clone()]);
            s.store(total, &mut self.totals[lanes.clone()]);
            s.store(factor, &mut self.factors[lanes]);
        }
    }
}

/// Adds `scale` times each of these columns of the rows to a line.
fn add_transposed(isa: Isa, rows: &[&[f32]], columns: Range<usize>, scale: f32, lines: &mut [f32]) {
    #[inline(always)]
    fn with<S: Lanes>(s: S, rows: &[&[f32]], columns: Range<usize>, scale: f32, lines: &mut [f32]) {
        let pitch = rows.len().next_multiple_of(S::LANES);
        let mut square = [s.splat_int(0); MOST_LANES];
        for (column, lines) in columns.step_by(S::LANES).zip(lines.chunks_exact_mut(S::LANES * pitch)) {
            for (index, rows) in rows.chunks(S::LANES).enumerate() {
                for (vector, row) in square.iter_mut().zip(rows) {
                    *vector = s.to_bits(s.load(&row[column..]));
                }
                s.transpose(&mut square);
                for (&vector, line) in square.iter().zip(lines.chunks_exact_mut(pitch)) {
                    let to = &mut line[index * S::LANES..][..S::LANES];
                    s.store(s.mul_add(s.with_bits(vector), s.splat(scale), s.load(to)), to);
                }
            }
        }
    }
    dispatch!(isa, |s| with(s, rows, columns, scale, lines));
}

/// Divides the sums by their totals, and transposes them into the results.
#[inline(always)]
fn finish<S: Lanes>(s: S, task: &mut Task, sums: &[f32], pitch: usize, totals: &[f32]) {
    let mut square = [s.splat_int(0); MOST_LANES];
    let width = task.attention.width;
    let mut results = task.results();
    for first in (0..pitch).step_by(S::LANES) {
        let factor = s.splat(1.0) / s.load(&totals[first..][..S::LANES]);
        let mut rows = [const { None }; MOST_LANES];
        rows[..S::LANES].fill_with(|| results.next());
        for column in (0..width).step_by(S::LANES) {
            for (line, vector) in square[..S::LANES].iter_mut().enumerate() {
                *vector = s.to_bits(s.load(&sums[(column + line) * pitch + first..][..S::LANES]) * factor);
            }
            s.transpose(&mut square);
            for (&vector, row) in square.iter().zip(rows[..S::LANES].iter_mut().flatten()) {
                s.store(s.with_bits(vector), &mut row[column..]);
            }
        }
    }
}

/// Gives line `r` of `to` the sum of `left[r][c]` times line `c` of `right`, plus what it held times `factors`.
/// The lines that fill up the last tile repeat the last of `rows`.
fn multiply(
    isa: Isa,
    left: Matrix,
    rows: usize,
    right: &[f32],
    pitch: usize,
    factors: Option<&[f32]>,
    to: &mut [f32],
) {
    #[inline(always)]
    fn with<S: Simd>(
        s: S,
        left: Matrix,
        rows: usize,
        right: &[f32],
        pitch: usize,
        factors: Option<&[f32]>,
        to: &mut [f32],
    ) {
        match pitch / S::LANES {
            1 => tiles::<S, 1>(s, left, rows, right, factors, to),
            2 => tiles::<S, 2>(s, left, rows, right, factors, to),
            MOST_VECTORS if vectors::<S>() == MOST_VECTORS => {
                tiles::<S, MOST_VECTORS>(s, left, rows, right, factors, to)
            }
            _ => tiles::<S, 3>(s, left, rows, right, factors, to),
        }
    }
    dispatch!(isa, |s| with(s, left, rows, right, pitch, factors, to));
}

#[inline(always)]
fn tiles<S: Simd, const V: usize>(
    s: S,
    left: Matrix,
    rows: usize,
    right: &[f32],
    factors: Option<&[f32]>,
    to: &mut [f32],
) {
    let pitch = V * S::LANES;
    let Matrix { values, row_step, column_step } = left;
    let reach = (right.len() / pitch - 1) * column_step + 1;
    for (first, to) in (0..rows).step_by(HEIGHT).zip(to.chunks_exact_mut(HEIGHT * pitch)) {
        let mut starts = [values.as_ptr(); HEIGHT];
        let mut sums = [[s.splat(0.0); V]; HEIGHT];
        unrolled!(r < HEIGHT, {
            starts[r] = values[(first + r).min(rows - 1) * row_step..][..reach].as_ptr()
        });
        if let Some(factors) = factors {
            unrolled!(v < V, {
                let factor = s.load(&factors[v * S::LANES..][..S::LANES]);
                unrolled!(r < HEIGHT, {
                    sums[r][v] = s.load(&to[r * pitch + v * S::LANES..][..S::LANES]) * factor
                });
            });
        }
        for (column, line) in right.chunks_exact(pitch).enumerate() {
            let mut vectors = [s.splat(0.0); V];
            unrolled!(v < V, { vectors[v] = s.load(&line[v * S::LANES..][..S::LANES]) });
            unrolled!(r < HEIGHT, {
                // SAFETY: each row reaches as many columns as there are lines.
                let value = s.splat(unsafe { *starts[r].add(column * column_step) });
                unrolled!(v < V, { sums[r][v] = s.mul_add(value, vectors[v], sums[r][v]) });
            });
        }
        unrolled!(r < HEIGHT, {
            unrolled!(v < V, { s.store(sums[r][v], &mut to[r * pitch + v * S::LANES..][..S::LANES]) });
        });
    }
}
