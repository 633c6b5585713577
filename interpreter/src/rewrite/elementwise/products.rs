//! A float product joins the op before or after it: that saves a pass over the tensor.

use flintlite_kernels::elementwise::Row;
use flintlite_schema::Builtin;

use crate::DataType;
use crate::ir::{Binary, Function, Fused, Node, OpKey, Operation, Unary};
use crate::rewrite::Editor;
use crate::rewrite::patch::either_way;

/// A product that only a sum reads.
pub(super) fn summed(editor: &mut Editor, node: &Node) -> Option<Node> {
    let Function::Binary(Binary::Add, clamp) = node.function()? else { return None };
    let sum = Some(&editor.tensors[node.outputs[0]]).filter(|sum| sum.dtype == DataType::F32)?;
    (0..2).find_map(|side| {
        let product = node.input(side).filter(|&id| editor.tensors[id].elements() == sum.elements())?;
        let mul = editor.sole(product, Binary::Mul)?;
        let inputs = [mul.input(0)?, mul.input(1)?, node.input(1 - side)?];
        Some(Node::fused(Fused::MulAdd(clamp), &inputs, node.outputs[0]))
    })
}

/// A product with an activation function's result, as in SwiGLU and GeGLU.
pub(super) fn gated(editor: &mut Editor, node: &Node) -> Option<Node> {
    let output = *node.outputs.first().filter(|_| node.function() == Some(Binary::Mul.into()))?;
    let product = Some(&editor.tensors[output]).filter(|product| product.dtype == DataType::F32)?;
    either_way([node.input(0)?, node.input(1)?], |gate, other| {
        let curve =
            editor.sole_producer(gate).filter(|_| editor.tensors[gate].elements() == product.elements())?;
        let Function::Unary(function) = curve.function()? else { return None };
        Row::gated(function)?;
        Some(Node::fused(Fused::Gated(function), &[curve.input(0)?, other], output))
    })
}

/// The square of a difference, as in the variance of a group or instance norm.
pub(super) fn squared(editor: &mut Editor, node: &Node) -> Option<Node> {
    let is_square = node.function()? == Unary::Square.into()
        || node.function()? == Binary::Mul.into() && node.input(0) == node.input(1);
    let deviations = node.input(0).filter(|&id| is_square && editor.uses(id) == node.inputs.len())?;
    let difference = editor.producer(deviations).filter(|it| it.function() == Some(Binary::Sub.into()))?;
    let operation = Operation::Map {
        function: Binary::SquaredDifference.into(),
        origin: OpKey::Builtin(Builtin::SquaredDifference),
    };
    (editor.tensors[deviations].dtype == DataType::F32)
        .then(|| Node::new(operation, &difference.reads().collect::<Vec<_>>(), &node.outputs))
}
