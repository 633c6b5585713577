//! The memory of an SVDF layer: the last few outputs of each filter, oldest first.

use std::iter::zip;

use crate::gemm::wide::exact_dots;
use crate::simd::lanes;
use crate::{Isa, dispatch};

/// Drops each filter's oldest value, and appends its new one.
pub fn remember<T: Copy>(state: &mut [T], newest: &[T]) {
    let memory = state.len() / newest.len();
    state.copy_within(1.., 0);
    state.chunks_exact_mut(memory).zip(newest).for_each(|(row, &value)| row[memory - 1] = value);
}

/// Adds to each unit the products of its filters' memories with their weights.
#[inline(never)]
pub fn weigh_floats(state: &[f32], weights: &[f32], sums: &mut [f32]) {
    let len = weights.len() / sums.len();
    for (sum, (state, weights)) in zip(sums, zip(state.chunks_exact(len), weights.chunks_exact(len))) {
        let mut lanes = [0.0; 4];
        let (state, state_rest) = state.as_chunks::<4>();
        let (weights, rest) = weights.as_chunks::<4>();
        for (state, weights) in zip(state, weights) {
            lanes = std::array::from_fn(|lane| lanes[lane] + state[lane] * weights[lane]);
        }
        *sum += lanes.iter().sum::<f32>() + zip(state_rest, rest).map(|(x, weight)| x * weight).sum::<f32>();
    }
}

/// Gives each unit the exact sum of those products and its bias, times `scale`.
pub fn weigh_shorts(isa: Isa, state: &[i16], weights: &[i16], bias: &[i32], scale: f32, sums: &mut [f32]) {
    let len = weights.len() / sums.len();
    dispatch!(isa, |s| for (index, sums) in sums.chunks_mut(lanes(s)).enumerate() {
        let first = index * lanes(s);
        let dots = exact_dots(s, (&state[first * len..], len), &weights[first * len..], len, sums.len());
        for (lane, sum) in sums.iter_mut().enumerate() {
            *sum = (dots[lane] + bias.get(first + lane).map_or(0, |&bias| bias.into())) as f32 * scale;
        }
    });
}

/// [`weigh_shorts`] for memories of bytes, which have a zero point.
pub fn weigh_bytes(
    state: &[i8],
    zero_point: i32,
    weights: &[i8],
    bias: &[i32],
    scale: f32,
    sums: &mut [f32],
) {
    let len = weights.len() / sums.len();
    let units = zip(state.chunks_exact(len), weights.chunks_exact(len));
    for (unit, (sum, (state, weights))) in zip(sums, units).enumerate() {
        let terms =
            zip(state, weights).map(|(&value, &weight)| (i32::from(value) - zero_point) * i32::from(weight));
        *sum = terms.chain(bias.get(unit).copied()).map(i64::from).sum::<i64>() as f32 * scale;
    }
}
