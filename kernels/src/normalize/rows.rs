//! Measures of one row.

use crate::reduce::lanes::{by_halves, greatest, padded};
use crate::simd::{MOST_LANES, Simd};

/// The greatest of the row's values times `sign`.
#[inline(always)]
pub fn peak<S: Simd>(s: S, row: &[f32], sign: f32) -> f32 {
    let mut peaks = [s.splat(f32::NEG_INFINITY); 2];
    let sign = s.splat(sign);
    let blocks = row.chunks_exact(4 * S::LANES);
    let vectors = blocks.remainder().chunks_exact(S::LANES);
    let tail = vectors.remainder();
    for block in blocks {
        for (index, vector) in block.chunks_exact(S::LANES).enumerate() {
            peaks[index % 2] = s.max(s.load(vector) * sign, peaks[index % 2]);
        }
    }
    for vector in vectors {
        peaks = [peaks[1], s.max(s.load(vector) * sign, peaks[0])];
    }
    if !tail.is_empty() {
        peaks[0] = s.max(padded(s, s.load(tail) * sign, tail.len(), f32::NEG_INFINITY), peaks[0]);
    }
    greatest(s, s.max(peaks[0], peaks[1]))
}

/// The sum of a `term` of each value.
#[inline(always)]
pub fn total<S: Simd>(s: S, row: &[f32], term: impl Fn(S::F32) -> S::F32) -> f32 {
    let blocks = row.chunks_exact(4 * S::LANES);
    let mut sums = [s.splat(0.0); 4];
    let rest = blocks.remainder();
    for block in blocks {
        for (index, sum) in sums.iter_mut().enumerate() {
            *sum = *sum + term(s.load(&block[index * S::LANES..][..S::LANES]));
        }
    }
    let mut sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    let vectors = rest.chunks_exact(S::LANES);
    let tail = vectors.remainder();
    for vector in vectors {
        sum = sum + term(s.load(vector));
    }
    if !tail.is_empty() {
        sum = sum + padded(s, term(s.load(tail)), tail.len(), 0.0);
    }
    s.sum(sum)
}

/// [`total`], in an order that does not depend on the width of the vectors.
#[inline(always)]
pub fn repeatable_total<S: Simd>(s: S, row: &[f32], term: impl Fn(S::F32) -> S::F32) -> f32 {
    let mut lanes = [0.0; MOST_LANES];
    for (index, lanes) in lanes.chunks_exact_mut(S::LANES).enumerate() {
        let mut rest = row.get(index * S::LANES..).unwrap_or(&[]);
        let mut sum = s.splat(0.0);
        while rest.len() >= MOST_LANES {
            (sum, rest) = (sum + term(s.load(rest)), &rest[MOST_LANES..]);
        }
        if !rest.is_empty() {
            sum = sum + padded(s, term(s.load(rest)), rest.len(), 0.0);
        }
        s.store(sum, lanes);
    }
    by_halves(lanes, MOST_LANES, |a, b| a + b)
}
