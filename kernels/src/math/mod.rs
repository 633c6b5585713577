//! Elementary functions on vectors.
//!
//! The coefficients are minimax fits for relative error, rounded to `f32`. The stated bounds hold
//! with and without fused multiply-add, and the tests check them against `f64`. NaN gives NaN.

use std::f32::consts::{FRAC_1_PI, FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LN_2, LOG2_E};

use crate::simd::{self, Simd};

#[cfg(test)]
mod tests;

/// Adding it rounds a small float to an integer, which is left in the low bits.
pub(crate) const ROUNDER: f32 = (3 << 22) as f32;
/// ln 2 in two parts. The first is short, so that its products with exponents are exact.
const LN_2_PARTS: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
/// e^r for r within ln 2 / 2 of zero.
const EXP: [f32; 6] = [8.290_306e-3, 4.189_797_5e-2, 0.166_676_37, 0.499_991_5, 0.999_999_7, 1.0];

/// The polynomial with these coefficients, highest power first.
#[inline(always)]
fn polynomial<S: Simd, const N: usize>(s: S, x: S::F32, coefficients: [f32; N]) -> S::F32 {
    let mut sum = s.splat(coefficients[0]);
    let mut next = 1;
    while next < N {
        sum = s.mul_add(sum, x, s.splat(coefficients[next]));
        next += 1;
    }
    sum
}

/// n, the integer nearest to `x * factor`, and 2^n: 0 for an n of -127, and infinity for 128.
#[inline(always)]
fn nearest_power<S: Simd>(s: S, x: S::F32, factor: f32) -> (S::F32, S::F32) {
    // The low bits then hold n + 127, the exponent field of 2^n.
    let rounder = s.splat(ROUNDER + 127.0);
    let shifted = s.mul_add(x, s.splat(factor), rounder);
    (shifted - rounder, s.with_bits(s.shift_left(s.to_bits(shifted), 23)))
}

/// x - n ln 2.
#[inline(always)]
fn less_ln_2s<S: Simd>(s: S, x: S::F32, n: S::F32) -> S::F32 {
    s.mul_add(n, s.splat(-LN_2_PARTS[1]), s.mul_add(n, s.splat(-LN_2_PARTS[0]), x))
}

/// e^x, within 3e-7 relative; results under 2e-38 may be 0.
#[inline(always)]
pub fn exp<S: Simd>(s: S, x: S::F32) -> S::F32 {
    let x = s.clamp(x, -88.0, 89.0);
    let (n, _) = nearest_power(s, x, LOG2_E);
    let series = polynomial(s, less_ln_2s(s, x, n), EXP);
    // 2^128 is no float, though its product with the series may be.
    let (capped, power) = nearest_power(s, s.min(n, s.splat(127.0)), 1.0);
    s.mul_add(series, n - capped, series) * power
}

/// e^x for x up to 0, within 3e-7 + 7e-8 |x| relative; results under 2e-38 may be 0.
#[inline(always)]
pub fn exp_of_negative<S: Simd>(s: S, x: S::F32) -> S::F32 {
    let x = s.max(x, s.splat(-88.0));
    let (n, power) = nearest_power(s, x, LOG2_E);
    power * polynomial(s, s.mul_add(n, s.splat(-LN_2), x), EXP)
}

/// e^x - 1 for x up to 0, within 3e-7 relative.
#[inline(always)]
pub fn exp_m1_of_negative<S: Simd>(s: S, x: S::F32) -> S::F32 {
    let x = s.max(x, s.splat(-20.0));
    let (n, power) = nearest_power(s, x, LOG2_E);
    let rest = s.mul_add(n, s.splat(-LN_2), x);
    let series = [1.388_252_1e-3, 8.366_520_5e-3, 4.166_72e-2, 0.166_665_43, 0.499_999_97, 1.0];
    s.mul_add(power * rest, polynomial(s, rest, series), power - s.splat(1.0))
}

/// 1 + e^-x; infinity for x under -88.4.
#[inline(always)]
fn one_plus_exp_of_minus<S: Simd>(s: S, x: S::F32) -> S::F32 {
    let x = s.clamp(x, -89.0, 88.0);
    let (n, power) = nearest_power(s, x, -LOG2_E);
    // The odd terms change sign in place of x.
    let mirrored = [-EXP[0], EXP[1], -EXP[2], EXP[3], -EXP[4], EXP[5]];
    s.mul_add(power, polynomial(s, s.mul_add(n, s.splat(LN_2), x), mirrored), s.splat(1.0))
}

/// 1 / (1 + e^-x), within 4e-7 + 7e-8 |x| relative; results under 2e-38 may be 0.
#[inline(always)]
pub fn logistic<S: Simd>(s: S, x: S::F32) -> S::F32 {
    s.splat(1.0) / one_plus_exp_of_minus(s, x)
}

/// x * logistic(x), with the error of [`logistic`].
#[inline(always)]
pub fn swish<S: Simd>(s: S, x: S::F32) -> S::F32 {
    x / one_plus_exp_of_minus(s, x)
}

/// x * relu6(x + 3) / 6.
#[inline(always)]
pub fn hard_swish<S: simd::Arithmetic>(s: S, x: S::Vector) -> S::Vector {
    x * s.clamp(s.mul_add(x, s.splat(1.0 / 6.0), s.splat(0.5)), 0.0, 1.0)
}

/// x p(x²) / q(x²), for a function that goes from -1 to 1. The fit has passed them at `limit`,
/// so large inputs give exactly -1 and 1.
#[inline(always)]
fn s_curve<S: Simd, const N: usize>(s: S, x: S::F32, limit: f32, p: [f32; N], q: [f32; N]) -> S::F32 {
    let x = s.clamp(x, -limit, limit);
    s.clamp(x * polynomial(s, x * x, p) / polynomial(s, x * x, q), -1.0, 1.0)
}

/// The hyperbolic tangent, within 5e-7 relative.
#[inline(always)]
pub fn tanh<S: Simd>(s: S, x: S::F32) -> S::F32 {
    let p = [1.529_245_9e-8, 2.193_912_2e-5, 3.574_313e-3, 0.134_467_94, 1.0];
    let q = [8.547_693e-7, 3.415_718_4e-4, 2.617_480_2e-2, 0.467_801_24, 1.0];
    s_curve(s, x, 9.5, p, q)
}

/// The error function, within 5e-7 relative.
#[inline(always)]
pub fn erf<S: Simd>(s: S, x: S::F32) -> S::F32 {
    let p = [2.112_503e-6, 2.852_831_7e-4, 3.654_615_5e-3, 5.242_111e-2, 0.187_441_87, FRAC_2_SQRT_PI];
    let q = [3.875_481_7e-5, 1.140_876_9e-3, 1.474_651e-2, 0.112_941_94, 0.499_449_07, 1.0];
    s_curve(s, x, 4.2, p, q)
}

/// x (1 + erf(x / √2)) / 2, within 4e-7 |x|.
#[inline(always)]
pub fn gelu<S: Simd>(s: S, x: S::F32) -> S::F32 {
    let half = x * s.splat(0.5);
    s.mul_add(half, erf(s, x * s.splat(FRAC_1_SQRT_2)), half)
}

/// x (1 + tanh(√(2/π) (x + 0.044715 x³))) / 2, within 4e-7 |x|.
#[inline(always)]
pub fn gelu_by_tanh<S: Simd>(s: S, x: S::F32) -> S::F32 {
    // (1 + tanh(y)) / 2 is logistic(2 y).
    const SLOPE: f32 = 2.0 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
    x / one_plus_exp_of_minus(s, x * polynomial(s, x * x, [0.044_715 * SLOPE, SLOPE]))
}

/// The natural logarithm, within 3e-7 relative. Denormals count as 0.
#[inline(always)]
pub fn log<S: Simd>(s: S, x: S::F32) -> S::F32 {
    // x = 2^n (1 + rest), with 1 + rest from √½ to √2.
    let exponent = s.shift_right(s.to_bits(x) - s.to_bits(s.splat(FRAC_1_SQRT_2)), 23);
    let rest = s.with_bits(s.to_bits(x) - s.shift_left(exponent, 23)) - s.splat(1.0);
    let series =
        [0.087_348_3, -0.143_075_17, 0.149_179_76, -0.165_705_08, 0.199_620_72, -0.250_017_55, 0.333_339_5];
    let series = s.mul_add(polynomial(s, rest, series), rest, s.splat(-0.499_999_9));
    let result = s.mul_add(s.to_float(exponent), s.splat(LN_2), s.mul_add(rest * rest, series, rest));

    let least = f32::MIN_POSITIVE;
    let at_most_zero = s.select(s.less(s.splat(-least), x), s.splat(f32::NEG_INFINITY), s.splat(f32::NAN));
    let result = s.select(s.less(x, s.splat(least)), at_most_zero, result);
    s.select(s.less(x, s.splat(f32::INFINITY)), result, x)
}

/// How large the argument of [`sin`] and [`cos`] may be.
pub const LARGEST_ANGLE: f32 = 6000.0;

/// sin(x - turns π), with its sign changed where the lowest bit of `odd` is set.
#[inline(always)]
fn sin_less_half_turns<S: Simd>(s: S, x: S::F32, turns: S::F32, odd: S::F32) -> S::F32 {
    // Products with the first two parts of π are exact.
    let mut rest = s.mul_add(turns, s.splat(-201.0 / 64.0), x);
    rest = s.mul_add(turns, s.splat(-2029.0 / 2_097_152.0), rest);
    rest = s.mul_add(turns, s.splat(-1.509_958e-7), rest);
    let series = polynomial(s, rest * rest, [2.605_481_5e-6, -1.980_947_6e-4, 8.333_065e-3, -0.166_666_6]);
    let result = s.mul_add(rest * rest * rest, series, rest);
    s.with_bits(s.to_bits(result) ^ s.shift_left(s.to_bits(odd), 31))
}

/// The sine up to [`LARGEST_ANGLE`], within 3e-7.
#[inline(always)]
pub fn sin<S: Simd>(s: S, x: S::F32) -> S::F32 {
    let shifted = s.mul_add(x, s.splat(FRAC_1_PI), s.splat(ROUNDER));
    sin_less_half_turns(s, x, shifted - s.splat(ROUNDER), shifted)
}

/// The cosine up to [`LARGEST_ANGLE`], within 3e-7.
#[inline(always)]
pub fn cos<S: Simd>(s: S, x: S::F32) -> S::F32 {
    let shifted = s.mul_add(x, s.splat(FRAC_1_PI), s.splat(0.5)) + s.splat(ROUNDER);
    sin_less_half_turns(s, x, shifted - s.splat(ROUNDER) - s.splat(0.5), shifted)
}

/// The nearest integer, ties to even, for any float.
#[inline(always)]
pub fn round<S: Simd>(s: S, x: S::F32) -> S::F32 {
    let size = s.abs(x);
    let whole = s.splat((1 << 23) as f32);
    let rounded = s.select(s.less(size, whole), size + whole - whole, size);
    s.with_bits(s.to_bits(rounded) | (s.to_bits(x) & s.splat_int(i32::MIN)))
}
