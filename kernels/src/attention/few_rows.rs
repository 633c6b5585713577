//! A few queries, as in decoding, take a product of a matrix and a vector each, twice.

use super::{Attention, Matrix, Task};
use crate::gemm::mac::Lanes;
use crate::normalize::softmax_rows;
use crate::simd::{MOST_LANES, Simd, prefetch_line, unrolled};
use crate::{Isa, dispatch};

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
    let rows = task.rows.clone();
    let pitch = count.next_multiple_of(MOST_LANES);
    let scores = |row: usize, keys: std::ops::Range<usize>| {
        (row - rows.start) * pitch + keys.start..(row - rows.start) * pitch + keys.end
    };
    let end = rows.clone().map(|row| task.shown(row).end).max().unwrap_or(0);
    // Each row's part of each stretch of keys.
    let mask = task.mask;
    let stretches = (0..end).step_by(KEYS);
    let parts =
        stretches.flat_map(|first| rows.clone().map(move |row| (first, row))).filter_map(|(first, row)| {
            let shown = mask.map_or(0..count, |mask| mask.shown(row));
            Some((row, shown.start.max(first)..shown.end.min(first + KEYS))).filter(|part| !part.1.is_empty())
        });

    for (row, keys) in parts.clone() {
        let to = &mut scratch[scores(row, keys.clone())];
        match mask {
            Some(mask) => to.copy_from_slice(&mask.row(row)[keys.clone()]),
            None => to.fill(0.0),
        }
        add_product(isa, scale, task.keys.starting_at(keys.start), task.query(row), to);
    }
    for row in rows.clone() {
        let scores = &mut scratch[scores(row, task.shown(row))];
        softmax_rows(isa, scores, scores.len(), beta);
        task.result(row).fill(0.0);
    }
    for (row, keys) in parts {
        let values = task.values.starting_at(keys.start).transposed();
        add_product(isa, 1.0, values, &scratch[scores(row, keys)], task.result(row));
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
