//! Softmax and its logarithm, in place.

use std::f32::consts::LOG2_E;

use super::rows::{peak, repeatable_total};
use crate::math::{ROUNDER, exp_of_negative};
use crate::reduce::lanes::{greatest, inlined, padded, update};
use crate::simd::{MOST_LANES, Simd, dispatch_vectors, lanes, unrolled};
use crate::{Isa, dispatch};

/// Rows under this length share vectors.
pub(super) const SHORT: usize = 8;
/// The vectors whose exponentials are taken side by side.
const GROUP: usize = 4;
/// A row of this length outgrows the nearest cache, and is cut into pieces of a multiple of [`PIECE`].
const LEAST_IN_PIECES: usize = 1 << 14;
const PIECE: usize = 2048;
const MOST_PIECES: usize = 64;

/// Turns each row of `len` values into the softmax of `beta` times them, on this thread.
pub fn softmax_rows(isa: Isa, rows: &mut [f32], len: usize, beta: f32) {
    if len < SHORT {
        return repeatable_rows(isa, rows, len, Power { beta, fixed_point: false });
    }
    long_rows(isa, None, rows, len, beta);
}

/// [`softmax_rows`] for rows that are not [`SHORT`]. Without an `input`, `rows` hold it.
pub(super) fn long_rows(isa: Isa, input: Option<&[f32]>, rows: &mut [f32], len: usize, beta: f32) {
    if len >= LEAST_IN_PIECES && beta > 0.0 && isa.has_vectors() {
        for (index, row) in rows.chunks_exact_mut(len).enumerate() {
            in_pieces(isa, input.map(|input| &input[index * len..][..len]), row, beta);
        }
        return;
    }
    dispatch!(isa, |s| {
        for (index, row) in rows.chunks_exact_mut(len).enumerate() {
            softmax_row(s, input.map(|input| &input[index * len..][..len]), row, beta);
        }
    });
}

/// [`softmax_rows`] for one row, inside a dispatch.
#[inline(always)]
fn softmax_row<S: Simd>(s: S, input: Option<&[f32]>, row: &mut [f32], beta: f32) {
    let len = row.len();
    let pivot = s.splat(peak(s, input.unwrap_or(row), beta.signum()) * beta.signum());
    let beta = s.splat(beta);
    let mut sum = s.splat(0.0);
    // The tail stays in a register: a partial store would stall the load that follows it.
    let mut last = sum;
    let tail = &input.unwrap_or(row)[len - len % S::LANES..];
    if !tail.is_empty() {
        last = padded(s, exp_of_negative(s, (s.load(tail) - pivot) * beta), tail.len(), 0.0);
    }
    let mut done = 0;
    while len - done >= GROUP * S::LANES {
        sum = sum + group_of_powers(s, input, row, done, [pivot, beta]);
        done += GROUP * S::LANES;
    }
    while len - done >= S::LANES {
        let power = exp_of_negative(s, (s.load(&input.unwrap_or(row)[done..][..S::LANES]) - pivot) * beta);
        s.store(power, &mut row[done..][..S::LANES]);
        sum = sum + power;
        done += S::LANES;
    }
    let (whole, tail) = row.split_at_mut(done);
    let factor = s.splat(s.sum(sum + last).recip());
    inlined!(update(s, whole), |_, power| power * factor);
    if !tail.is_empty() {
        s.store(last * factor, tail);
    }
}

/// Stores the terms of a [`GROUP`] of vectors from `at` on, and gives their sum. One exponential is so long
/// a chain that the core cannot overlap enough of them by itself.
#[inline(always)]
fn group_of_powers<S: Simd>(
    s: S,
    input: Option<&[f32]>,
    row: &mut [f32],
    at: usize,
    [pivot, beta]: [S::F32; 2],
) -> S::F32 {
    let group = &input.unwrap_or(row)[at..][..GROUP * S::LANES];
    let mut powers = [pivot; GROUP];
    unrolled!(at < GROUP, {
        powers[at] = exp_of_negative(s, (s.load(&group[at * S::LANES..]) - pivot) * beta)
    });
    let group = &mut row[at..][..GROUP * S::LANES];
    unrolled!(at < GROUP, { s.store(powers[at], &mut group[at * S::LANES..]) });
    (powers[0] + powers[1]) + (powers[2] + powers[3])
}

/// The softmax of a very long row, in two passes. A piece's pivot is the peak of the row so far, which
/// was found while the piece before it took its exponentials. `beta` is positive.
fn in_pieces(isa: Isa, input: Option<&[f32]>, row: &mut [f32], beta: f32) {
    let whole = row.len() - row.len() % (GROUP * MOST_LANES);
    let len = whole.div_ceil(MOST_PIECES).next_multiple_of(PIECE);
    // It is finite, since infinities may mask the row's start.
    let mut top = input.unwrap_or(row)[whole..].iter().fold(f32::MIN, |top, &x| top.max(x));
    let mut peaks = [0.0; MOST_PIECES];
    let mut total = 0.0;
    let ratio = |peak: f32, top: f32| ((peak - top) * beta).exp();
    dispatch_vectors!(isa, |s| {
        let group = GROUP * lanes(s);
        let beta = s.splat(beta);
        let mut next_peak = peak(s, &input.unwrap_or(row)[..len], 1.0);
        for (start, peak) in (0..whole).step_by(len).zip(&mut peaks) {
            *peak = top.max(next_peak);
            total *= ratio(top, *peak);
            top = *peak;
            let mut sum = s.splat(0.0);
            let pivot = s.splat(top);
            let mut ahead = pivot;
            for at in (start..whole.min(start + len)).step_by(group) {
                let next = &input.unwrap_or(row)[(at + len).min(whole - group)..][..group];
                unrolled!(at < GROUP, { ahead = s.max(s.load(&next[at * lanes(s)..]), ahead) });
                sum = sum + group_of_powers(s, input, row, at, [pivot, beta]);
            }
            total += s.sum(sum);
            next_peak = greatest(s, ahead);
        }
    });
    for at in whole..row.len() {
        row[at] = ratio(input.unwrap_or(row)[at], top);
        total += row[at];
    }
    let (pieces, rest) = row.split_at_mut(whole);
    rest.iter_mut().for_each(|power| *power /= total);
    // The last pieces are the likeliest to be in cache.
    for (piece, peak) in pieces.chunks_mut(len).zip(peaks).rev() {
        let factor = ratio(peak, top) / total;
        dispatch_vectors!(isa, |s| inlined!(update(s, piece), |_, power| power * s.splat(factor)));
    }
}

/// The terms of a softmax, with the same bits on every CPU.
#[derive(Clone, Copy)]
pub(super) struct Power {
    pub beta: f32,
    /// Each has 15 bits and is at least 2, as LiteRT has them for `i16` input.
    pub fixed_point: bool,
}

impl Power {
    /// Takes values less their pivot.
    #[inline(always)]
    pub fn of<S: Simd>(self, s: S, x: S::F32) -> S::F32 {
        let power = repeatable_exp(s, x * s.splat(self.beta));
        if self.fixed_point {
            s.to_float(s.round_to_int(s.clamp(power * s.splat(32768.0), 2.0, 32767.0)))
        } else {
            power
        }
    }
}

/// [`softmax_rows`] with the same bits on every CPU.
pub(super) fn repeatable_rows(isa: Isa, rows: &mut [f32], len: usize, power: Power) {
    subtract_pivots(isa, rows, len, power.beta.signum());
    dispatch!(isa, |s| inlined!(update(s, rows), |_, x| power.of(s, x)));
    if len < SHORT {
        for row in rows.chunks_exact_mut(len) {
            let factor = row.iter().sum::<f32>().recip();
            row.iter_mut().for_each(|power| *power *= factor);
        }
        return;
    }
    dispatch!(isa, |s| {
        for row in rows.chunks_exact_mut(len) {
            let factor = s.splat(inlined!(repeatable_total(s, row), |power| power).recip());
            inlined!(update(s, row), |_, power| power * factor);
        }
    });
}

pub(super) fn log_rows(isa: Isa, rows: &mut [f32], len: usize) {
    subtract_pivots(isa, rows, len, 1.0);
    dispatch!(isa, |s| {
        for row in rows.chunks_exact_mut(len) {
            let sum = inlined!(repeatable_total(s, row), |x| repeatable_exp(s, x));
            // Rounding from doubles hides the differences between maths libraries.
            let log = s.splat(f64::from(sum).ln() as f32);
            inlined!(update(s, row), |_, x| x - log);
        }
    });
}

/// Takes from each row its greatest value, or if `sign` is negative, its least.
fn subtract_pivots(isa: Isa, rows: &mut [f32], len: usize, sign: f32) {
    if len < SHORT {
        for row in rows.chunks_exact_mut(len) {
            let pivot = row.iter().fold(row[0], |pivot, &x| if x * sign > pivot * sign { x } else { pivot });
            row.iter_mut().for_each(|x| *x -= pivot);
        }
        return;
    }
    dispatch!(isa, |s| {
        for row in rows.chunks_exact_mut(len) {
            let pivot = s.splat(peak(s, row, sign) * sign);
            inlined!(update(s, row), |_, x| x - pivot);
        }
    });
}

/// [`exp_of_negative`] without fused operations.
#[inline(always)]
fn repeatable_exp<S: Simd>(s: S, x: S::F32) -> S::F32 {
    let x = s.max(x, s.splat(-88.0));
    let rounder = s.splat(ROUNDER + 127.0);
    let shifted = x * s.splat(LOG2_E) + rounder;
    let n = shifted - rounder;
    let r = x - n * s.splat(0.693_359_4) + n * s.splat(2.121_944_4e-4);
    let mut sum = s.splat(8.289_29e-3);
    for coefficient in [4.189_782e-2, 0.166_676_52, 0.499_991_5, 0.999_999_7, 1.0] {
        sum = sum * r + s.splat(coefficient);
    }
    sum * s.with_bits(s.shift_left(s.to_bits(shifted), 23))
}
