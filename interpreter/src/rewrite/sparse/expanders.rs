//! What each op does with a sparse input.

use flintlite_kernels::post::Clamp;
use flintlite_schema::Builtin;

use super::products;
use crate::ir::{Binary, Function, Node, Unary};
use crate::rewrite::Editor;

pub(super) enum Expander {
    /// Both apply an operation to each element, so their result is sparse too.
    Unary(Unary),
    /// With its fused activation.
    Binary(Binary, Clamp),
    /// Gives the node that computes the same dense result from sparse inputs, if that is faster.
    Consumer(fn(&Editor, &Node) -> Option<Node>),
}

pub(super) fn find(node: &Node) -> Option<Expander> {
    Some(match (node.function(), node.code()) {
        (Some(Function::Unary(function)), _) if keeps_zeros(function) => Expander::Unary(function),
        (Some(Function::Binary(function @ (Binary::Add | Binary::Sub | Binary::Mul), clamp)), _) => {
            Expander::Binary(function, clamp)
        }
        (_, Some(Builtin::Sum)) => Expander::Consumer(super::sum),
        (_, Some(Builtin::FullyConnected)) => Expander::Consumer(products::fully_connected),
        (_, Some(Builtin::BatchMatmul)) => Expander::Consumer(products::batch_matmul),
        (_, Some(Builtin::Conv2d)) => Expander::Consumer(products::pointwise),
        _ => return None,
    })
}

fn keeps_zeros(function: Unary) -> bool {
    use Unary::*;
    match function {
        Neg | Abs | Square | Sqrt | Sign | Floor | Ceil | Round | Sin | Tanh => true,
        LeakyRelu(slope) => slope.is_finite(),
        Clamp(clamp) => (clamp.low..=clamp.high).contains(&0.0),
        _ => false,
    }
}
