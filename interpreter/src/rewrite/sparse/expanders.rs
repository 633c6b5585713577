//! What each op does with a sparse input.

use flintlite_kernels::post::Clamp;
use flintlite_kernels::sparse;
use flintlite_schema::Builtin;

use super::products;
use crate::ir::{Binary, Function, Node, Unary};
use crate::rewrite::Editor;

pub(super) enum Expander {
    /// Both apply an operation to each element, so their result is sparse too.
    Unary(sparse::Unary),
    /// With its fused activation.
    Binary(sparse::Binary, Clamp),
    /// Gives the node that computes the same dense result from sparse inputs, if that is faster.
    Consumer(fn(&Editor, &Node) -> Option<Node>),
}

pub(super) fn find(node: &Node) -> Option<Expander> {
    Some(match (node.function(), node.code()) {
        (Some(Function::Unary(function)), _) => Expander::Unary(keeping_zeros(function)?),
        (Some(Function::Binary(Binary::Add, clamp)), _) => Expander::Binary(sparse::Binary::Add, clamp),
        (Some(Function::Binary(Binary::Sub, clamp)), _) => Expander::Binary(sparse::Binary::Sub, clamp),
        (Some(Function::Binary(Binary::Mul, clamp)), _) => Expander::Binary(sparse::Binary::Mul, clamp),
        (_, Some(Builtin::Sum)) => Expander::Consumer(super::sum),
        (_, Some(Builtin::FullyConnected)) => Expander::Consumer(products::fully_connected),
        (_, Some(Builtin::BatchMatmul)) => Expander::Consumer(products::batch_matmul),
        (_, Some(Builtin::Conv2d)) => Expander::Consumer(products::pointwise),
        _ => return None,
    })
}

/// The function, if it maps zero to zero.
fn keeping_zeros(function: Unary) -> Option<sparse::Unary> {
    Some(match function {
        Unary::Neg => sparse::Unary::Neg,
        Unary::Abs => sparse::Unary::Abs,
        Unary::Square => sparse::Unary::Square,
        Unary::Sqrt => sparse::Unary::Sqrt,
        Unary::Sign => sparse::Unary::Sign,
        Unary::Floor => sparse::Unary::Floor,
        Unary::Ceil => sparse::Unary::Ceil,
        Unary::Round => sparse::Unary::Round,
        Unary::Sin => sparse::Unary::Sin,
        Unary::Tanh => sparse::Unary::Tanh,
        Unary::LeakyRelu(slope) if slope.is_finite() => sparse::Unary::LeakyRelu(slope),
        Unary::Clamp(clamp) if (clamp.low..=clamp.high).contains(&0.0) => sparse::Unary::Clamp(clamp),
        _ => return None,
    })
}
