//! Two matrix products with a softmax between them become one node, which never stores all its scores. It also
//! takes in the scales, and the moves that split heads, repeat them and join them.

use flintlite_kernels::attention::{Attention, Matrices};
use flintlite_schema::{Builtin, DataType, options};

use crate::ir::{Binary, Fused, Node, TensorId};
use crate::ops::layout::View;
use crate::rewrite::Editor;
use crate::rewrite::layout::{Operand, inverse, order_of, scaled};
use crate::rewrite::patch::either_way;

pub(super) fn fuse(editor: &mut Editor, node: &Node) -> Option<Node> {
    if node.is(Builtin::Transpose) { with_joined_heads(editor, node) } else { from_products(editor, node) }
}

/// The node that computes a tensor for one reader, seen through reshapes that keep its rows.
fn source<'a>(editor: &'a Editor, mut id: TensorId) -> Option<&'a Node> {
    let width = |id: TensorId| editor.tensors[id].shape.last();
    while let Some(reshape) = editor.sole(id, Builtin::Reshape) {
        id = reshape.input(0).filter(|&input| width(input) == width(id))?;
    }
    editor.sole_producer(id).filter(|_| editor.tensors[id].dtype == DataType::F32)
}

/// Whether a plain BATCH_MATMUL swaps its right operand's axes.
fn adjoint(node: &Node) -> Option<bool> {
    let options: options::BatchMatMul = node.options_as(Builtin::BatchMatmul)?;
    (!options.adj_x).then_some(options.adj_y)
}

/// The product under some scores, and the constant that it was multiplied by.
fn scored<'a>(editor: &'a Editor, id: TensorId) -> Option<(&'a Node, f32)> {
    let node = source(editor, id)?;
    let (product, scale) = match scaled(editor, node) {
        Some((input, scale)) => (source(editor, input)?, scale),
        None => (node, 1.0),
    };
    product.is(Builtin::BatchMatmul).then_some((product, scale))
}

fn from_products(editor: &Editor, mixing: &Node) -> Option<Node> {
    let values_adjoint = adjoint(mixing)?;
    let softmax = source(editor, mixing.input(0)?).filter(|node| node.is(Builtin::Softmax))?;
    let beta = softmax.options::<options::Softmax>().ok()?.beta;
    let ((scoring, scale), mask) = match source(editor, softmax.input(0)?) {
        Some(add) if add.function() == Some(Binary::Add.into()) => {
            either_way([add.input(0)?, add.input(1)?], |scores, mask| {
                Some((scored(editor, scores)?, Some(mask_of(editor, mask, add.outputs[0])?)))
            })?
        }
        _ => (scored(editor, softmax.input(0)?)?, None),
    };
    let shape = |id: TensorId| &editor.tensors[id].shape;
    let [scores, results] = [scoring, mixing].map(|product| shape(product.outputs[0]));
    let &[rows, count] = scores.last_chunk()?;
    let &[result_rows, width] = results.last_chunk()?;
    let fits = rows == result_rows
        && results.elements() > 0
        && scores.span(..scores.rank() - 1) == results.span(..results.rank() - 1)
        && scores.elements() == shape(softmax.outputs[0]).elements()
        && beta >= Attention::LEAST_BETA;
    if !fits {
        return None;
    }
    let queries = Operand::find(editor, scoring.input(0)?, 1, &|it| it.step(0) == 1)?;
    let has_dense_axis = |it: &Operand| it.step(0) == 1 || it.step(1) == 1;
    let keys = Operand::find(editor, scoring.input(1)?, 2, &has_dense_axis)?;
    let values = Operand::find(editor, mixing.input(1)?, 2, &|it| has_dense_axis(it) && it.scale == 1.0)?;
    let matrices = |product: &Node, operand: &Operand, keys_last: bool| {
        let starts = starts(operand, 2, shape(product.input(1)?), shape(product.outputs[0]))?;
        let [key_step, column_step] = [!keys_last, keys_last].map(|back| operand.step(back.into()));
        Some(Matrices { starts, key_step, column_step })
    };
    let mut inputs = vec![queries.base, keys.base, values.base];
    inputs.extend(mask.as_ref().map(|mask| mask.base));
    let attention = Attention {
        rows,
        count,
        depth: *shape(scoring.input(0)?).last()?,
        width,
        scale: Some(scale * queries.scale * keys.scale).filter(|scale| scale.is_normal())?,
        beta,
        queries: starts(&queries, 1, shape(scoring.input(0)?), scores)?,
        keys: matrices(scoring, &keys, !adjoint(scoring)?)?,
        values: matrices(mixing, &values, values_adjoint)?,
        mask: mask.map(|mask| mask.view),
        results: View::dense(results).without_last(1),
    };
    Some(Node::fused(Fused::Attention(attention.into()), &inputs, mixing.outputs[0]))
}

/// Where an operand of this shape has the last `inner` axes that go into each of a result's.
fn starts(operand: &Operand, inner: usize, shape: &[usize], result: &[usize]) -> Option<View> {
    let view = operand.view.clone().without_last(inner);
    let [own, all] = [shape, result].map(|shape| &shape[..shape.len().saturating_sub(inner)]);
    if own.iter().product::<usize>() == all.iter().product() {
        Some(view)
    } else {
        view.reshaped(own)?.broadcast(all)
    }
}

/// A mask with a view of its row for each row of the scores. Heads that share their keys repeat it along the rows.
fn mask_of(editor: &Editor, mask: TensorId, scores: TensorId) -> Option<Operand> {
    let [whole, scores] = [mask, scores].map(|id| &editor.tensors[id].shape);
    if whole.last() != scores.last() || scores.elements() == 0 {
        return None;
    }
    let repeated = editor.producer(mask).filter(|node| node.is(Builtin::Concatenation)).and_then(|node| {
        let options: options::Concatenation = node.options().ok()?;
        let first = node.input(0).filter(|&first| node.reads().all(|id| id == first))?;
        let along_rows = whole.axis(options.axis).ok()? + 2 == whole.rank();
        (along_rows && options.activation == options::Activation::None).then_some((first, node.inputs.len()))
    });
    let (base, repeats) = repeated.unwrap_or((mask, 1));
    let mut shape = scores.clone();
    let rows = shape.rank().checked_sub(2)?;
    shape[rows] /= repeats;
    let mut view = View::dense(&editor.tensors[base].shape).broadcast(&shape)?.without_last(1);
    view.axes.insert(rows, (repeats, 0));
    Some(Operand { base, view, scale: 1.0 })
}

/// Attention writes each row where a transpose would put it.
fn with_joined_heads(editor: &Editor, transpose: &Node) -> Option<Node> {
    let node = source(editor, transpose.input(0)?)?;
    let Fused::Attention(attention) = node.as_fused()? else { return None };
    let order = order_of(editor, transpose)?;
    let output = transpose.outputs[0];
    let places = View::dense(&editor.tensors[output].shape).permuted(&inverse(&order));
    let mut before = attention.results.clone();
    before.axes.push((attention.width, 1));
    if places.axes.last() != Some(&(attention.width, 1)) || !before.is_dense() {
        return None;
    }
    let attention = Attention { results: places.without_last(1), ..Attention::clone(attention) };
    Some(Node::fused(Fused::Attention(attention.into()), &node.reads().collect::<Vec<_>>(), output))
}
