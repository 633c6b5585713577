//! Two matrix products with a softmax between them become one node, which never stores all its scores.

use flintlite_kernels::post::Clamp;
use flintlite_schema::{Builtin, DataType, options};

use crate::ir::{Attention, Binary, Function, Fused, Node, TensorId, TensorInfo};
use crate::rewrite::Editor;

/// The node that computes a tensor for one reader, seen through reshapes that keep its matrices.
fn source<'a>(editor: &'a Editor, mut id: TensorId) -> Option<&'a Node> {
    let matrix = |id: TensorId| editor.tensors[id].shape.last_chunk::<2>();
    while let Some(reshape) = editor.sole(id, Builtin::Reshape) {
        id = reshape.input(0).filter(|&input| matrix(input) == matrix(id))?;
    }
    editor.sole_producer(id).filter(|_| editor.tensors[id].dtype == DataType::F32)
}

/// Whether a plain BATCH_MATMUL swaps its right operand's axes.
fn adjoint(node: &Node) -> Option<bool> {
    let options: options::BatchMatMul = node.options().ok().filter(|_| node.is(Builtin::BatchMatmul))?;
    (!options.adj_x).then_some(options.adj_y)
}

/// The product under some scores, and the constant that it was multiplied by.
fn scored<'a>(editor: &'a Editor, id: TensorId) -> Option<(&'a Node, f32)> {
    let node = source(editor, id)?;
    if node.is(Builtin::BatchMatmul) {
        return Some((node, 1.0));
    }
    let &[constant] = editor.tensors[node.input(1)?].values::<f32>()? else { return None };
    let scale = match node.function()? {
        Function::Binary(Binary::Mul, Clamp::NONE) => constant,
        Function::Binary(Binary::Div, Clamp::NONE) => constant.recip(),
        _ => return None,
    };
    let product = source(editor, node.input(0)?).filter(|node| node.is(Builtin::BatchMatmul))?;
    scale.is_normal().then_some((product, scale))
}

pub(super) fn fuse(editor: &mut Editor, node: &Node) -> Option<Vec<Node>> {
    let values_adjoint = adjoint(node)?;
    let softmax = source(editor, node.input(0)?).filter(|node| node.is(Builtin::Softmax))?;
    let (beta, mut scores) = (softmax.options::<options::Softmax>().ok()?.beta, softmax.input(0)?);
    let ((product, scale), mask) = match source(editor, scores) {
        Some(add) if add.function() == Some(Binary::Add.into()) => {
            let (left, right) = (add.input(0)?, add.input(1)?);
            let masked = |scores, mask| Some((scored(editor, scores)?, Some(mask)));
            scores = add.outputs[0];
            masked(left, right).or_else(|| masked(right, left))?
        }
        _ => (scored(editor, scores)?, None),
    };
    let elements = |id: TensorId| editor.tensors[id].elements();
    let masked = editor.tensors[scores].shape.clone();
    let keys_adjoint = adjoint(product)?;
    if elements(product.outputs[0]) != elements(scores) || masked.rank() < 2 {
        return None;
    }
    let mut inputs = vec![product.input(0)?, product.input(1)?, node.input(1)?];
    inputs.extend(mask);
    let mut nodes = Vec::new();
    if mask.is_some() && scale != 1.0 {
        // The queries are fewer than the scores.
        let (queries, factor) = (editor.tensors[inputs[0]].clone(), TensorInfo::of(&[], &[scale]).ok()?);
        let (scaled, factor) = (editor.add(queries.like(&queries.shape)), editor.add(factor));
        nodes.push(Node::builtin(Builtin::Mul, &[inputs[0], factor], scaled, options::Mul::default()));
        inputs[0] = scaled;
    }
    let beta = if mask.is_some() { beta } else { beta * scale };
    let attention = Attention { keys_adjoint, values_adjoint, beta, scores: masked };
    nodes.push(Node::fused(Fused::Attention(attention), &inputs, node.outputs[0]));
    Some(nodes)
}
