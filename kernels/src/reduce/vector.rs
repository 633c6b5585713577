//! The hot reductions, written for every instruction set.

use bytemuck::{cast_slice, cast_slice_mut};

use super::lanes::{Lane, padded};
use crate::gemm::mac::Lanes;
use crate::simd::{MOST_LANES, Simd};
use crate::{Isa, dispatch};

/// Independent accumulators, which hide the latency of an addition.
const UNROLL: usize = 4;
/// Columns are swept in bands of rows of about this many elements, which memory streams well.
const BAND: usize = 8192;

/// A fold of 32-bit lanes. Floats travel as their bits, which costs nothing.
pub trait Combine {
    const IDENTITY: i32;
    fn vectors<S: Simd>(s: S, a: S::I32, b: S::I32) -> S::I32;
}

pub struct IntegerSum;
pub struct FloatSum;
pub struct Bound<const UPPER: bool>;

impl Combine for IntegerSum {
    const IDENTITY: i32 = 0;

    #[inline(always)]
    fn vectors<S: Simd>(_: S, a: S::I32, b: S::I32) -> S::I32 {
        a + b
    }
}

impl Combine for FloatSum {
    const IDENTITY: i32 = 0;

    #[inline(always)]
    fn vectors<S: Simd>(s: S, a: S::I32, b: S::I32) -> S::I32 {
        s.to_bits(s.with_bits(a) + s.with_bits(b))
    }
}

impl<const UPPER: bool> Combine for Bound<UPPER> {
    const IDENTITY: i32 = if UPPER { f32::NEG_INFINITY } else { f32::INFINITY }.to_bits() as i32;

    #[inline(always)]
    fn vectors<S: Simd>(s: S, a: S::I32, b: S::I32) -> S::I32 {
        let a = s.with_bits(a);
        let b = s.with_bits(b);
        s.to_bits(s.select(s.equal(b, b), if UPPER { s.max(a, b) } else { s.min(a, b) }, b))
    }
}

/// See [`Reducer::apply`](super::Reducer::apply).
pub fn fold<T: Lane, C: Combine>(isa: Isa, input: &[u8], len: usize, stride: usize, results: &mut [u8]) {
    let (input, results): (&[T], &mut [i32]) = (cast_slice(input), cast_slice_mut(results));
    if stride == 1 {
        return dispatch!(isa, |s| rows::<_, T, C>(s, input, len, results));
    }
    let band = (BAND / stride).max(8);
    for first in (0..len).step_by(band) {
        let input = &input[first * stride..];
        let len = band.min(len - first);
        dispatch!(isa, |s| columns::<_, T, C>(s, input, len, stride, results));
    }
}

/// The lanes of a vector of rows are combined together, which takes few shuffles for each.
#[inline(always)]
fn rows<S: Lanes, T: Lane, C: Combine>(s: S, input: &[T], len: usize, results: &mut [i32]) {
    let mut rows = input.chunks_exact(len);
    let mut sums = [s.splat_int(C::IDENTITY); MOST_LANES];
    for results in results.chunks_mut(S::LANES) {
        for (sum, row) in sums[..results.len()].iter_mut().zip(rows.by_ref()) {
            *sum = row_lanes::<S, T, C>(s, row);
        }
        let totals = s.fold_each(
            sums,
            #[inline(always)]
            |a, b| C::vectors(s, a, b),
        );
        s.store_i32(C::vectors(s, s.load_i32(results), totals), results);
    }
}

/// A vector whose lanes combine to the row's result.
#[inline(always)]
fn row_lanes<S: Simd, T: Lane, C: Combine>(s: S, row: &[T]) -> S::I32 {
    let blocks = row.chunks_exact(UNROLL * S::LANES);
    let mut sums = [s.splat_int(C::IDENTITY); UNROLL];
    let rest = blocks.remainder();
    for block in blocks {
        accumulate::<S, T, C>(s, block, &mut sums);
    }
    let mut sum = C::vectors(s, C::vectors(s, sums[0], sums[1]), C::vectors(s, sums[2], sums[3]));
    for piece in rest.chunks(S::LANES) {
        let mut value = T::ints(s, piece);
        if C::IDENTITY != 0 {
            value = s.to_bits(padded(s, s.with_bits(value), piece.len(), f32::from_bits(C::IDENTITY as u32)));
        }
        sum = C::vectors(s, sum, value);
    }
    sum
}

#[inline(always)]
fn columns<S: Simd, T: Lane, C: Combine>(s: S, input: &[T], len: usize, stride: usize, results: &mut [i32]) {
    let identity = s.splat_int(C::IDENTITY);
    let block = UNROLL * S::LANES;
    let (whole, rest) = results.split_at_mut(results.len() - results.len() % block);
    for (index, results) in whole.chunks_exact_mut(block).enumerate() {
        let mut sums = [identity; UNROLL];
        for row in 0..len {
            accumulate::<S, T, C>(s, &input[row * stride + index * block..][..block], &mut sums);
        }
        for (sum, results) in sums.into_iter().zip(results.chunks_exact_mut(S::LANES)) {
            s.store_i32(C::vectors(s, s.load_i32(results), sum), results);
        }
    }
    for (index, results) in rest.chunks_mut(S::LANES).enumerate() {
        let input = &input[whole.len() + index * S::LANES..];
        let mut sums = [identity; 2];
        for row in 0..len {
            // Lanes past the last column hold its neighbours, and are never stored.
            sums = [sums[1], C::vectors(s, sums[0], T::ints(s, &input[row * stride..]))];
        }
        s.store_i32(C::vectors(s, s.load_i32(results), C::vectors(s, sums[0], sums[1])), results);
    }
}

#[inline(always)]
fn accumulate<S: Simd, T: Lane, C: Combine>(s: S, block: &[T], sums: &mut [S::I32; UNROLL]) {
    for (index, sum) in sums.iter_mut().enumerate() {
        *sum = C::vectors(s, *sum, T::ints(s, &block[index * S::LANES..][..S::LANES]));
    }
}
