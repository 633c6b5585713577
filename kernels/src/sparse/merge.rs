//! Binds a planned expression to its operands' data.

use std::array::from_fn;
use std::ops::ControlFlow;

use super::bounds::{Range, most_entries, range};
use super::expression::{Expression, MOST_OPERANDS, apply_binary, apply_unary, has, set_of};
use super::loops::{Merger, Nest};
use super::walk::{self, BATCH};
use crate::Isa;

/// Takes the next entries of a result: their offsets, which only grow, and their values.
pub type Sink<'a> = &'a mut dyn FnMut(&[u64], &[f32]) -> ControlFlow<()>;

/// An operand's data. A dense one has only values, and a scalar only a fill.
#[derive(Clone, Copy, Default)]
pub struct Operand<'a> {
    /// Strictly increasing.
    pub offsets: &'a [u64],
    pub values: &'a [f32],
    pub fill: f32,
}

/// A [`Merger`] with its operands' data.
pub struct Merge<'a> {
    pub(super) merger: &'a Merger,
    pub(super) nest: &'a Nest,
    pub(super) operands: [Operand<'a>; MOST_OPERANDS],
}

impl Merger {
    pub fn bind<'a>(&'a self, isa: Isa, mut operands: impl Iterator<Item = Operand<'a>>) -> Merge<'a> {
        let operands: [_; MOST_OPERANDS] = from_fn(|_| operands.next().unwrap_or_default());
        let zeros = self.skipping.zeros;
        let products_are_safe = || {
            let ranges = operands.map(|operand| Range::of(isa, operand.values, operand.fill));
            range(&self.expression, &|at| (ranges[at], has(zeros, at))).is_some()
        };
        let skips = zeros & set_of(|at| operands[at].fill != 0.0) == 0
            && (!self.expression.has_product() || products_are_safe());
        Merge { merger: self, nest: if skips { &self.skipping } else { &self.thorough }, operands }
    }
}

impl<'a> Merge<'a> {
    /// The result's value where it has no entry, unless it has a [`Merge::background`].
    pub fn fill(&self) -> f32 {
        let mut fill = [0.0];
        if let Some(expression) = &self.nest.expressions[0] {
            self.evaluate(expression, &|_, _| {}, &mut fill);
        }
        fill[0]
    }

    /// The dense operand that the result equals where it has no entry.
    pub fn background(&self) -> Option<&'a [f32]> {
        Some(self.operands[self.nest.background?].values)
    }

    pub fn most_entries(&self) -> u64 {
        let Merger { expression, repeats, loops, .. } = self.merger;
        let leaf =
            |at: usize| (self.operands[at].values.len() as u64 * repeats[at], has(self.nest.zeros, at));
        most_entries(expression, &leaf).0.min(loops[0].length * loops[0].step)
    }

    pub fn run(&self, sink: Sink) -> ControlFlow<()> {
        walk::run(self, sink)
    }

    /// `gather` writes an operand's values.
    pub(super) fn evaluate(
        &self,
        expression: &Expression,
        gather: &dyn Fn(usize, &mut [f32]),
        out: &mut [f32],
    ) {
        match expression {
            Expression::Operand(at) => gather(*at, out),
            Expression::Fill(at) => out.fill(self.operands[*at].fill),
            Expression::Unary(op, inner) => {
                self.evaluate(inner, gather, out);
                apply_unary(*op, out);
            }
            Expression::Binary(op, sides) => {
                let right = &mut [0.0; BATCH][..out.len()];
                self.evaluate(&sides[0], gather, out);
                self.evaluate(&sides[1], gather, right);
                apply_binary(*op, out, right);
            }
        }
    }
}
