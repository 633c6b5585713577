//! Softmax and its logarithm, in place.

use std::f32::consts::LOG2_E;

use super::rows::{peak, repeatable_total};
use crate::math::{ROUNDER, exp_of_negative};
use crate::reduce::lanes::{inlined, padded, update};
use crate::simd::{Simd, unrolled};
use crate::{Isa, dispatch};

/// Rows under this length share vectors.
pub(super) const SHORT: usize = 8;
/// The vectors whose exponentials are taken side by side.
const GROUP: usize = 4;

/// Turns each row of `len` values into the softmax of `beta` times them, on this thread.
pub fn softmax_rows(isa: Isa, rows: &mut [f32], len: usize, beta: f32) {
    if len < SHORT {
        return repeatable_rows(isa, rows, len, Power { beta, fixed_point: false });
    }
    long_rows(isa, None, rows, len, beta);
}

/// [`softmax_rows`] for rows that are not [`SHORT`]. Without an `input`, `rows` hold it.
pub(super) fn long_rows(isa: Isa, input: Option<&[f32]>, rows: &mut [f32], len: usize, beta: f32) {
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
    // One exponential is so long a chain that the core cannot overlap enough of them by itself.
    let mut done = 0;
    while len - done >= GROUP * S::LANES {
        let group = &input.unwrap_or(row)[done..][..GROUP * S::LANES];
        let mut powers = [sum; GROUP];
        unrolled!(at < GROUP, {
            powers[at] = exp_of_negative(s, (s.load(&group[at * S::LANES..]) - pivot) * beta)
        });
        let group = &mut row[done..][..GROUP * S::LANES];
        unrolled!(at < GROUP, { s.store(powers[at], &mut group[at * S::LANES..]) });
        sum = sum + ((powers[0] + powers[1]) + (powers[2] + powers[3]));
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
