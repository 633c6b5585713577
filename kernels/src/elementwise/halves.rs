//! Sums, differences and products of `f16`s, in one pass. They round the same with `f16` arithmetic and by way of `f32`.

use bytemuck::{cast_slice, cast_slice_mut};
use half::f16;

use super::{Binary, Operand};
use crate::parts::Part;
use crate::post::Clamp;
use crate::reduce::lanes::inlined;
use crate::simd::{self, Fp16, Simd, lanes};
use crate::{Isa, dispatch};

pub(super) fn binary(isa: Isa, function: Binary, clamp: Clamp, operands: [Operand; 2], out: &mut [u8]) {
    Part::BinaryF16.assert_built();
    let operands = operands.map(|operand| operand.map(cast_slice));
    let out = cast_slice_mut(out);
    if let Some(h) = Fp16::<4>::new(isa) {
        return natively(h, function, clamp, operands, out);
    }
    dispatch!(isa, |s| inlined!(fill(lanes(s), operands, out), |a, b, out| {
        let [a, b] = [s.load_f16(a.unwrap_or(out)), s.load_f16(b.unwrap_or(out))];
        s.store_f16(of(s, function, clamp, a, b), out)
    }));
}

#[inline(always)]
fn natively<H: simd::Arithmetic<Element = f16>>(
    h: H,
    function: Binary,
    clamp: Clamp,
    operands: [Option<&[f16]>; 2],
    out: &mut [f16],
) {
    h.enter(
        #[inline(always)]
        move || {
            inlined!(fill(H::LANES, operands, out), |a, b, out| {
                let [a, b] = [h.load(a.unwrap_or(out)), h.load(b.unwrap_or(out))];
                h.store(of(h, function, clamp, a, b), out)
            })
        },
    );
}

/// Calls `step` on matching pieces of one vector each.
#[inline(always)]
fn fill(
    lanes: usize,
    [a, b]: [Option<&[f16]>; 2],
    out: &mut [f16],
    step: impl Fn(Option<&[f16]>, Option<&[f16]>, &mut [f16]),
) {
    let len = out.len();
    let [a, b] = [a.map(|a| &a[..len]), b.map(|b| &b[..len])];
    let mut at = 0;
    while len - at >= lanes {
        step(a.map(|a| &a[at..][..lanes]), b.map(|b| &b[at..][..lanes]), &mut out[at..][..lanes]);
        at += lanes;
    }
    step(a.map(|a| &a[at..]), b.map(|b| &b[at..]), &mut out[at..]);
}

#[inline(always)]
fn of<S: simd::Arithmetic>(s: S, function: Binary, clamp: Clamp, a: S::Vector, b: S::Vector) -> S::Vector {
    let result = match function {
        Binary::Add => a + b,
        Binary::Sub => a - b,
        _ => a * b,
    };
    clamp.apply(s, result)
}
