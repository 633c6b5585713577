//! A float product that only a sum reads is never stored: that saves a pass over the tensor.

use crate::DataType;
use crate::ir::{Binary, Function, Fused, Node};
use crate::rewrite::Editor;

pub(super) fn fuse(editor: &mut Editor, node: &Node) -> Option<Node> {
    let Function::Binary(Binary::Add, clamp) = node.function()? else { return None };
    let sum = Some(&editor.tensors[node.outputs[0]]).filter(|sum| sum.dtype == DataType::F32)?;
    (0..2).find_map(|side| {
        let product = node.input(side).filter(|&id| editor.tensors[id].elements() == sum.elements())?;
        let mul = editor.sole(product, Binary::Mul)?;
        let inputs = [mul.input(0)?, mul.input(1)?, node.input(1 - side)?];
        Some(Node::fused(Fused::MulAdd(clamp), &inputs, node.outputs[0]))
    })
}
