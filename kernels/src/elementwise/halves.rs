//! Sums, differences and products of `f16`s, in one pass. They round as they would by way of `f32`.

use bytemuck::{cast_slice, cast_slice_mut};
use half::f16;

use super::{Binary, Operand};
use crate::parts::Part;
use crate::post::Clamp;
use crate::simd::Simd;
use crate::{Isa, dispatch};

pub(super) fn binary(isa: Isa, function: Binary, clamp: Clamp, operands: [Operand; 2], out: &mut [u8]) {
    Part::BinaryF16.assert_built();
    let [a, b] = operands.map(|operand| operand.map(cast_slice));
    dispatch!(isa, |s| fill(s, function, clamp, a, b, cast_slice_mut(out)));
}

#[inline(always)]
fn fill<S: Simd>(
    s: S,
    function: Binary,
    clamp: Clamp,
    a: Option<&[f16]>,
    b: Option<&[f16]>,
    out: &mut [f16],
) {
    let len = out.len();
    let mut at = 0;
    while len - at >= S::LANES {
        let [x, y] = [&a.unwrap_or(out)[..len][at..][..S::LANES], &b.unwrap_or(out)[..len][at..][..S::LANES]];
        s.store_f16(of(s, function, clamp, x, y), &mut out[at..][..S::LANES]);
        at += S::LANES;
    }
    s.store_f16(of(s, function, clamp, &a.unwrap_or(out)[at..], &b.unwrap_or(out)[at..]), &mut out[at..]);
}

#[inline(always)]
fn of<S: Simd>(s: S, function: Binary, clamp: Clamp, a: &[f16], b: &[f16]) -> S::F32 {
    let [a, b] = [s.load_f16(a), s.load_f16(b)];
    let result = match function {
        Binary::Add => a + b,
        Binary::Sub => a - b,
        _ => a * b,
    };
    clamp.apply(s, result)
}
