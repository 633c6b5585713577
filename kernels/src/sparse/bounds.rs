//! What can be said of an expression's result before computing it.

use std::f32::consts::FRAC_PI_2;

use super::expression::{Expression, apply_binary, apply_unary};
use crate::elementwise::{Binary, Unary};
use crate::{Isa, dispatch};

const SIGN: u32 = 1 << 31;

/// An interval round zero that holds some values. Its ends are NaN if a value may not be finite.
#[derive(Clone, Copy)]
pub(super) struct Range([f32; 2]);

impl Range {
    pub fn around(values: &[f32]) -> Self {
        let ends = |[low, high]: [f32; 2], &value: &f32| [low.min(value), high.max(value)];
        let finite = values.iter().all(|value| value.is_finite());
        Self(if finite { values.iter().fold([0.0; 2], ends) } else { [f32::NAN; 2] })
    }

    /// A looser [`Range::around`], for many values and a fill.
    pub fn of(isa: Isa, values: &[f32], fill: f32) -> Self {
        let (most, negative) = magnitude(isa, values);
        Self::around(&[fill, most, if negative { -most } else { 0.0 }])
    }

    fn is_finite(self) -> bool {
        self.0[0].is_finite()
    }

    fn unary(self, op: Unary) -> Self {
        // The other functions are monotonic on each side of zero.
        let mut ends = if op == Unary::Sin && self.is_finite() { [-FRAC_PI_2, FRAC_PI_2] } else { self.0 };
        apply_unary(op, &mut ends);
        if self.is_finite() { Self::around(&ends) } else { self }
    }

    fn binary(self, op: Binary, other: Self) -> Self {
        let [a, b] = self.0;
        let [c, d] = other.0;
        let mut corners = [a, a, b, b];
        apply_binary(op, &mut corners, &[c, d, c, d]);
        Self::around(&corners)
    }
}

/// Whether a result is zero, given which of two finite arguments are.
fn is_zero(op: Binary, left: bool, right: bool) -> bool {
    if op == Binary::Mul { left || right } else { left && right }
}

/// The greatest magnitude, which is NaN if any value is, and whether any value has a minus sign.
fn magnitude(isa: Isa, values: &[f32]) -> (f32, bool) {
    dispatch!(isa, |_s| {
        let mut most = 0;
        let mut signs = 0;
        for value in values {
            (most, signs) = (most.max((value.to_bits() & !SIGN) as i32), signs | value.to_bits());
        }
        (f32::from_bits(most as u32), signs & SIGN != 0)
    })
}

pub fn all_finite(isa: Isa, values: &[f32]) -> bool {
    magnitude(isa, values).0.is_finite()
}

/// The range of the result, and whether it vanishes. `None` if a product may meet an unstored zero
/// and a factor that is not finite. `leaf` gives the same pair for an operand.
pub(super) fn range(expression: &Expression, leaf: &dyn Fn(usize) -> (Range, bool)) -> Option<(Range, bool)> {
    match expression {
        Expression::Operand(operand) | Expression::Fill(operand) => Some(leaf(*operand)),
        Expression::Unary(op, inner) => range(inner, leaf).map(|(range, zero)| (range.unary(*op), zero)),
        Expression::Binary(op, sides) => {
            let (left, left_zero) = range(&sides[0], leaf)?;
            let (right, right_zero) = range(&sides[1], leaf)?;
            let spoilt = left_zero && !right.is_finite() || right_zero && !left.is_finite();
            (*op != Binary::Mul || !spoilt)
                .then(|| (left.binary(*op, right), is_zero(*op, left_zero, right_zero)))
        }
    }
}

/// A bound on the entries of the result, and whether its fill is zero. `leaf` gives the same pair
/// for an operand, broadcast to the result's shape.
pub fn most_entries(expression: &Expression, leaf: &dyn Fn(usize) -> (u64, bool)) -> (u64, bool) {
    match expression {
        Expression::Operand(operand) | Expression::Fill(operand) => leaf(*operand),
        Expression::Unary(_, inner) => most_entries(inner, leaf),
        Expression::Binary(op, sides) => {
            let [(left, left_zero), (right, right_zero)] =
                sides.each_ref().map(|side| most_entries(side, leaf));
            let entries = match (op, left_zero, right_zero) {
                (Binary::Mul, true, true) => left.min(right),
                (Binary::Mul, true, false) => left,
                (Binary::Mul, false, true) => right,
                _ => left.saturating_add(right),
            };
            (entries, is_zero(*op, left_zero, right_zero))
        }
    }
}
