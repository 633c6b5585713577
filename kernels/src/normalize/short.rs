//! Many short rows, as [planes](crate::reduce::planes).
//!
//! Sums run from a row's first value to its last, so they are the same on every CPU.

use bytemuck::{cast_slice, cast_slice_mut};

use super::BLOCK;
use super::softmax::Power;
use crate::copy::transpose_matrix;
use crate::reduce::planes::MOST_LEN;
use crate::simd::{MOST_LANES, Simd, lanes};
use crate::{Isa, dispatch};

pub(super) fn softmax(isa: Isa, rows: &mut [f32], len: usize, power: Power) {
    as_planes(isa, rows, len, &|planes, pitch| {
        dispatch!(isa, |s| for first in (0..pitch).step_by(lanes(s)) {
            let places = || (0..len).map(|plane| plane * pitch + first);
            let sign = s.splat(power.beta.signum());
            let mut peak = s.splat(f32::NEG_INFINITY);
            for at in places() {
                peak = s.max(s.load(&planes[at..at + lanes(s)]) * sign, peak);
            }
            let mut sum = s.splat(0.0);
            for at in places() {
                let vector = &mut planes[at..at + lanes(s)];
                let value = power.of(s, s.load(vector) - peak * sign);
                s.store(value, vector);
                sum = sum + value;
            }
            scale(s, &mut planes[first..], pitch, s.splat(1.0) / sum);
        });
    });
}

pub(super) fn unit_length(isa: Isa, rows: &mut [f32], len: usize, least: f32) {
    as_planes(isa, rows, len, &|planes, pitch| {
        dispatch!(isa, |s| for first in (0..pitch).step_by(lanes(s)) {
            let mut squares = s.splat(0.0);
            for at in (0..len).map(|plane| plane * pitch + first) {
                let value = s.load(&planes[at..at + lanes(s)]);
                squares = squares + value * value;
            }
            scale(s, &mut planes[first..], pitch, s.splat(1.0) / s.max(s.sqrt(squares), s.splat(least)));
        });
    });
}

/// Multiplies the first vector of each plane.
#[inline(always)]
fn scale<S: Simd>(s: S, planes: &mut [f32], pitch: usize, factor: S::F32) {
    let mut at = 0;
    while let Some(vector) = planes.get_mut(at..at + S::LANES) {
        s.store(s.load(vector) * factor, vector);
        at += pitch;
    }
}

/// Lets `change` work on the planes of a block of rows. It gets the floats from one plane to the next.
fn as_planes(isa: Isa, rows: &mut [f32], len: usize, change: &dyn Fn(&mut [f32], usize)) {
    let count = rows.len() / len;
    let pitch = count.next_multiple_of(MOST_LANES);
    let mut block = [0.0; BLOCK + MOST_LEN * MOST_LANES];
    let planes = &mut block[..len * pitch];
    transpose_matrix(isa, 4, [count, len], (cast_slice(rows), len), (cast_slice_mut(planes), pitch));
    change(planes, pitch);
    transpose_matrix(isa, 4, [len, count], (cast_slice(planes), pitch), (cast_slice_mut(rows), len));
}
