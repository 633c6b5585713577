//! A few queries, as in decoding, take a product of a matrix and a vector each, twice.

use super::{Attention, Matrix, Task};
use crate::gemm::mac::Lanes;
use crate::normalize::softmax_rows;
use crate::simd::{MOST_LANES, Simd, prefetch_line, unrolled};
use crate::{Isa, dispatch};

/// Half of the widest vector.
const MOST_ROWS: usize = MOST_LANES / 2;
/// The keys that all rows pass over while they are in the nearest caches.
const KEYS: usize = 256;
/// The sums that are made side by side.
const GROUP: usize = 4;
/// The stored lines between one that is read and one that is prefetched. Each may be in a page of its own.
const AHEAD: usize = 16;

pub(super) fn scratch_len(attention: &Attention) -> usize {
    attention.count.next_multiple_of(MOST_LANES).saturating_mul(attention.rows)
}

pub(super) fn run(isa: Isa, mut task: Task, scratch: &mut [f32]) {
    let &Attention { count, scale, beta, .. } = task.attention;
    let pitch = count.next_multiple_of(MOST_LANES);
    let scores = &mut scratch[..task.rows.len() * pitch];
    let mut shown = [const { 0..0 }; MOST_ROWS];
    let mut end = 0;
    let mut mask_rows = task.mask.map(|mask| mask.rows(task.rows.clone()));
    for (shown, scores) in shown.iter_mut().zip(scores.chunks_exact_mut(pitch)) {
        if let Some(row) = mask_rows.as_mut().and_then(Iterator::next) {
            scores[row.shown.clone()].copy_from_slice(&row.values[row.shown.clone()]);
            *shown = row.shown;
        } else {
            scores.fill(0.0);
            *shown = 0..count;
        }
        end = end.max(shown.end);
    }
    let stretches = (0..end).step_by(KEYS);
    let part = |row: usize, first: usize| {
        Some(shown[row].start.max(first)..shown[row].end.min(first + KEYS)).filter(|keys| !keys.is_empty())
    };

    for first in stretches.clone() {
        for (row, query) in task.queries().enumerate() {
            let Some(keys) = part(row, first) else { continue };
            add_product(
                isa,
                scale,
                task.keys.starting_at(keys.start),
                query,
                &mut scores[row * pitch..][keys],
            );
        }
    }
    for (row, result) in task.results().enumerate() {
        let scores = &mut scores[row * pitch..][shown[row].clone()];
        softmax_rows(isa, scores, scores.len(), beta);
        result.fill(0.0);
    }
    let values = task.values;
    for first in stretches {
        for (row, result) in task.results().enumerate() {
            let Some(keys) = part(row, first) else { continue };
            let values = values.starting_at(keys.start).transposed();
            add_product(isa, 1.0, values, &scores[row * pitch..][keys], result);
        }
    }
}

/// `to += scale * matrix · vector`.
fn add_product(isa: Isa, scale: f32, matrix: Matrix, vector: &[f32], to: &mut [f32]) {
    dispatch!(isa, |s| match matrix.column_step {
        1 => by_rows(s, scale, matrix, vector, to),
        _ => by_columns(s, scale, matrix, vector, to),
    });
}

#[inline(always)]
fn by_rows<S: Lanes>(s: S, scale: f32, matrix: Matrix, vector: &[f32], to: &mut [f32]) {
    let last = to.len() - 1;
    let (whole, rest) = vector.split_at(vector.len() - vector.len() % S::LANES);
    let mut dots = [s.splat_int(0); MOST_LANES];
    for (index, to) in to.chunks_mut(S::LANES).enumerate() {
        for (group, dots) in dots[..S::LANES].chunks_exact_mut(GROUP).enumerate() {
            let mut rows = [vector; GROUP];
            let mut sums = [s.splat(0.0); GROUP];
            unrolled!(r < GROUP, {
                let row = (index * S::LANES + group * GROUP + r).min(last);
                rows[r] = &matrix.values[row * matrix.row_step..][..vector.len()];
            });
            for (at, values) in whole.chunks_exact(S::LANES).enumerate() {
                unrolled!(r < GROUP, {
                    // SAFETY: each row is as long as the vector.
                    let row = unsafe { rows[r].get_unchecked(at * S::LANES..(at + 1) * S::LANES) };
                    prefetch_line(row.as_ptr().wrapping_add(AHEAD * matrix.row_step));
                    sums[r] = s.mul_add(s.load(values), s.load(row), sums[r]);
                });
            }
            if !rest.is_empty() {
                unrolled!(r < GROUP, {
                    prefetch_line(rows[r][whole.len()..].as_ptr().wrapping_add(AHEAD * matrix.row_step));
                    sums[r] = s.mul_add(s.load(rest), s.load(&rows[r][whole.len()..]), sums[r])
                });
            }
            unrolled!(r < GROUP, { dots[r] = s.to_bits(sums[r]) });
        }
        let dots = s.fold_each(
            dots,
            #[inline(always)]
            |a, b| s.to_bits(s.with_bits(a) + s.with_bits(b)),
        );
        s.store(s.mul_add(s.with_bits(dots), s.splat(scale), s.load(to)), to);
    }
}

#[inline(always)]
fn by_columns<S: Simd>(s: S, scale: f32, matrix: Matrix, vector: &[f32], to: &mut [f32]) {
    let (whole, rest) = to.split_at_mut(to.len() - to.len() % (GROUP * S::LANES));
    for (index, to) in whole.chunks_exact_mut(GROUP * S::LANES).enumerate() {
        add_columns::<S, GROUP>(s, scale, matrix.starting_at(index * to.len()), vector, to);
    }
    for (index, to) in rest.chunks_mut(S::LANES).enumerate() {
        add_columns::<S, 1>(s, scale, matrix.starting_at(whole.len() + index * S::LANES), vector, to);
    }
}

/// [`by_columns`] for the rows that fill `V` vectors.
#[inline(always)]
fn add_columns<S: Simd, const V: usize>(s: S, scale: f32, matrix: Matrix, vector: &[f32], to: &mut [f32]) {
    let mut sums = [s.splat(0.0); V];
    for (index, &value) in vector.iter().enumerate() {
        let column = &matrix.values[index * matrix.column_step..][..to.len()];
        unrolled!(v < V, {
            prefetch_line(column.as_ptr().wrapping_add(AHEAD * matrix.column_step + v * S::LANES));
            sums[v] = s.mul_add(s.splat(value), s.load(&column[v * S::LANES..]), sums[v]);
        });
    }
    unrolled!(v < V, {
        let to = &mut to[v * S::LANES..];
        s.store(s.mul_add(sums[v], s.splat(scale), s.load(to)), to);
    });
}
