//! Layer and RMS norms, in the forms that TensorFlow, Keras, PyTorch and JAX models take.

use flintlite_kernels::elementwise::Binary::{self, Add, Div, Mul, Sub};
use flintlite_schema::Builtin;

use super::terms::{Rows, Terms};
use crate::ir::{self, Function, Fused, Node, TensorId, Unary};
use crate::rewrite::Editor;
use crate::rewrite::layout::unshaped;
use crate::rewrite::patch::either_way;

/// `(x - mean) / sqrt(variance + epsilon) * scale + shift`, or as much of it as has been found.
#[derive(Clone, Copy, PartialEq)]
struct Norm {
    rows: Rows,
    centered: bool,
    epsilon: f32,
    scale: Option<TensorId>,
    shift: Option<TensorId>,
}

pub(super) fn fuse(editor: &mut Editor, node: &Node) -> Option<Node> {
    node.function().filter(|function| matches!(function, Function::Binary(Add | Mul | Div, _)))?;
    let terms = Terms(editor);
    let norm = terms.divided(node).or_else(|| terms.multiplied_out(node)).or_else(|| terms.extended(node))?;
    let Norm { rows, centered, epsilon, scale, shift } = norm;
    let norm = ir::Norm { centered, epsilon, len: terms.len(rows) };
    let mut fused = Node::fused(Fused::Norm(norm), &[rows.tensor], node.outputs[0]);
    fused.inputs.extend([scale, shift]);
    (terms.shape(node.outputs[0]).elements() == terms.shape(rows.tensor).elements()).then_some(fused)
}

impl Terms<'_, '_> {
    /// `deviations / root`, or `deviations * (1 / root)`.
    fn divided(self, node: &Node) -> Option<Norm> {
        let applied = |deviations, measure, norm: Norm| {
            let fits = self.deviations(deviations, norm.rows.first) == (norm.rows, norm.centered);
            (fits && self.is_per_row(measure, norm.rows)).then_some(norm)
        };
        match self.inputs(node, Div) {
            Some([deviations, root]) => applied(deviations, root, self.root(root)?),
            None => either_way(self.inputs(node, Mul)?, |deviations, inverse| {
                applied(deviations, inverse, self.inverse_root(inverse)?)
            }),
        }
    }

    /// `x * factor + (shift - mean * factor)`, as a batch norm is written.
    fn multiplied_out(self, node: &Node) -> Option<Norm> {
        either_way(self.inputs(node, Add)?, |scaled, offset| {
            let norm = either_way(self.of(scaled, Mul)?, |x, factor| {
                self.factor(factor).filter(|norm| norm.centered && norm.rows.tensor == x)
            })?;
            let rows = norm.rows;
            if norm.scale.is_some() {
                let [shift, product] = self.of(offset, Sub)?;
                either_way(self.of(product, Mul)?, |mean, factor| {
                    let fits = self.mean(mean)? == rows && self.is_per_row(mean, rows);
                    self.factor(factor).filter(|&same| fits && same == norm)
                })?;
                return self.is_per_column(shift, rows).then_some(Norm { shift: Some(shift), ..norm });
            }
            let [zero, product] = self.of_measure(offset, Sub)?;
            either_way(self.of_measure(product, Mul)?, |mean, inverse| {
                self.inverse_root(inverse).filter(|&same| same == norm && self.mean(mean) == Some(rows))
            })?;
            (self.number(zero)? == 0.0 && self.is_per_row(offset, rows)).then_some(norm)
        })
    }

    /// A norm that is already fused, times a scale or plus a shift.
    fn extended(self, node: &Node) -> Option<Norm> {
        either_way(self.inputs(node, Mul).or_else(|| self.inputs(node, Add))?, |normed, operand| {
            let fused = self.0.sole_producer(normed)?;
            let &Fused::Norm(ir::Norm { centered, epsilon, len }) = fused.as_fused()? else { return None };
            let shape = self.shape(normed);
            let first = (0..shape.rank()).rfind(|&axis| shape.span(axis..) == len)?;
            let fits = fused.input(ir::Norm::SHIFT).is_none()
                && self.is_per_column(operand, Rows { tensor: normed, first });
            let (scale, shift) = match fused.input(ir::Norm::SCALE) {
                scale if node.function() == Some(Add.into()) => (scale, Some(operand)),
                None => (Some(operand), None),
                Some(_) => return None,
            };
            let tensor = fused.input(ir::Norm::ROWS)?;
            let first = (first + self.shape(tensor).rank()).checked_sub(shape.rank())?;
            fits.then_some(Norm { rows: Rows { tensor, first }, centered, epsilon, scale, shift })
        })
    }

    /// `1 / root` for each row, perhaps times a scale.
    fn factor(self, id: TensorId) -> Option<Norm> {
        let bare = |id| self.inverse_root(id).filter(|norm| self.is_per_row(id, norm.rows));
        bare(id).or_else(|| {
            either_way(self.of(id, Mul)?, |inverse, scale| {
                let norm = bare(inverse).filter(|norm| self.is_per_column(scale, norm.rows))?;
                Some(Norm { scale: Some(scale), ..norm })
            })
        })
    }

    fn inverse_root(self, id: TensorId) -> Option<Norm> {
        if let Some([one, root]) = self.of_measure(id, Div) {
            return self.root(root).filter(|_| self.number(one) == Some(1.0));
        }
        self.padded_variance(self.power(unshaped(self.0, id), Unary::Rsqrt, -0.5)?)
    }

    fn root(self, id: TensorId) -> Option<Norm> {
        self.padded_variance(self.power(unshaped(self.0, id), Unary::Sqrt, 0.5)?)
    }

    /// The base of a power, written as its own op or as POW.
    fn power(self, id: TensorId, function: Unary, exponent: f32) -> Option<TensorId> {
        match self.of(id, Binary::Pow) {
            Some([base, given]) => (self.scalar(given)? == exponent).then_some(base),
            None => self.of(id, function).map(|[base]| base),
        }
    }

    /// `variance + epsilon`.
    fn padded_variance(self, id: TensorId) -> Option<Norm> {
        either_way(self.of_measure(id, Add)?, |variance, epsilon| {
            let epsilon = self.scalar(epsilon)?;
            let Rows { tensor: squares, first } = self.mean(variance)?;
            let (rows, centered) = match (self.of(squares, Binary::SquaredDifference), self.of(squares, Mul))
            {
                (Some(pair), _) => (either_way(pair, |x, mean| self.centered(x, mean, first))?, true),
                (_, Some([a, b])) if a == b => self.deviations(a, first),
                _ => self.deviations(self.power(squares, Unary::Square, 2.0)?, first),
            };
            let fits = self.shape(rows.tensor) == self.shape(squares);
            fits.then_some(Norm { rows, centered, epsilon, scale: None, shift: None })
        })
    }

    /// The rows that a tensor holds, and whether their means have been taken from them.
    fn deviations(self, id: TensorId, first: usize) -> (Rows, bool) {
        let centered = self.of(id, Sub).and_then(|[x, mean]| self.centered(x, mean, first));
        (centered.unwrap_or(Rows { tensor: id, first }), centered.is_some())
    }

    /// The rows of `x`, if `mean` holds their means.
    fn centered(self, x: TensorId, mean: TensorId, first: usize) -> Option<Rows> {
        self.mean(mean).filter(|&rows| rows == Rows { tensor: x, first } && self.is_per_row(mean, rows))
    }

    /// The rows whose means a tensor holds: a MEAN, or a SUM over the count.
    fn mean(self, id: TensorId) -> Option<Rows> {
        let share_of = |sum, share: f32| {
            self.reduced(sum, Builtin::Sum).filter(|&rows| (share * self.len(rows) as f32 - 1.0).abs() < 1e-6)
        };
        match (self.of_measure(id, Div), self.of_measure(id, Mul)) {
            (Some([sum, count]), _) => share_of(sum, self.scalar(count)?.recip()),
            (_, Some(pair)) => either_way(pair, |sum, share| share_of(sum, self.scalar(share)?)),
            _ => self.reduced(id, Builtin::Mean),
        }
    }

    /// A constant of one element, which cannot change another operand's count.
    fn scalar(self, id: TensorId) -> Option<f32> {
        (self.shape(id).elements() == 1).then(|| self.number(id))?
    }
}
