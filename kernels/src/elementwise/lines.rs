//! Float arithmetic between lines of values and one scalar for each line, as in a norm or an outer product.

#![allow(unsafe_code)]

use std::slice::{from_raw_parts, from_raw_parts_mut};

use super::Binary;
use crate::parts::Part;
use crate::post::Clamp;
use crate::reduce::lanes::{inlined, update};
use crate::simd::{MOST_LANES, Simd, opaque};
use crate::{Isa, dispatch};

/// A line fills a vector at least.
pub(super) const LEAST_LEN: usize = MOST_LANES;

/// A sum, a difference, a product or a quotient.
#[derive(Clone, Copy)]
pub(super) struct WithScalar {
    pub function: Binary,
    pub clamp: Clamp,
    /// The operand that is the scalar.
    pub side: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Lines<'a> {
    /// Without them, the output holds them.
    pub values: Option<&'a [f32]>,
    /// From one line's values to the next one's.
    pub step: usize,
    pub scalars: &'a [f32],
    pub len: usize,
}

impl WithScalar {
    /// Fills the lines that `out` has room for.
    pub fn run(self, isa: Isa, lines: Lines, out: &mut [f32]) {
        Part::BinaryF32.assert_built();
        dispatch!(isa, |s| {
            match (self.function, self.side) {
                (Binary::Add, _) => inlined!(fill(s, lines, out), |x, scalar| x + scalar),
                (Binary::Mul, _) => inlined!(fill(s, lines, out), |x, scalar| x * scalar),
                (Binary::Sub, 0) => inlined!(fill(s, lines, out), |x, scalar| scalar - x),
                (Binary::Sub, _) => inlined!(fill(s, lines, out), |x, scalar| x - scalar),
                (_, 0) => inlined!(fill(s, lines, out), |x, scalar| scalar / x),
                _ => inlined!(fill(s, lines, out), |x, scalar| x / scalar),
            }
            let clamp = self.clamp;
            if clamp != Clamp::NONE {
                inlined!(update(s, out), |_, x| clamp.apply(s, x));
            }
        });
    }
}

/// A store that spans two cache lines costs as much as two. So all but the ends of a line are aligned
/// vectors, and the ends overlap them.
#[inline(always)]
fn fill<S: Simd>(s: S, lines: Lines, out: &mut [f32], function: impl Fn(S::F32, S::F32) -> S::F32) {
    let Lines { values, step, scalars, len } = lines;
    let count = out.len() / len;
    assert!(
        len >= S::LANES && count > 0 && values.is_none_or(|values| (count - 1) * step + len <= values.len())
    );
    let mut to = out.as_mut_ptr();
    let (mut from, step) = values.map_or((to.cast_const(), len), |values| (values.as_ptr(), step));
    let last = len - S::LANES;
    for &scalar in &scalars[..count] {
        let scalar = s.splat(scalar);
        // SAFETY: both sides have `count` lines, and no vector starts past `last`.
        unsafe {
            let head = function(s.load(from_raw_parts(from, S::LANES)), scalar);
            let tail = function(s.load(from_raw_parts(from.add(last), S::LANES)), scalar);
            let mut at = S::LANES - to.addr() / size_of::<f32>() % S::LANES;
            while at < last {
                let value = function(s.load(from_raw_parts(from.add(at), S::LANES)), scalar);
                s.store(value, from_raw_parts_mut(to.add(at), S::LANES));
                // Lines are often too short to repay an unrolled loop.
                at = opaque(at + S::LANES);
            }
            s.store(head, from_raw_parts_mut(to, S::LANES));
            s.store(tail, from_raw_parts_mut(to.add(last), S::LANES));
        }
        from = from.wrapping_add(step);
        to = to.wrapping_add(len);
    }
}
