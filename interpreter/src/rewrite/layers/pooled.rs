//! Features of a whole image that are spread over it, joined to others and convolved, as in pyramid
//! pooling, add the same to every pixel. So they are convolved once, and become the bias.

use flintlite_schema::options::{Activation, Concatenation, Conv2d};
use flintlite_schema::{Builtin, DataType};

use super::bands::is_pointwise;
use crate::ir::{FusedLayer, Node, TensorId, TensorInfo};
use crate::rewrite::Editor;

/// The one pixel that a tensor repeats.
fn repeated(editor: &Editor, id: TensorId) -> Option<TensorId> {
    let node = editor.producer(id)?;
    let spreads = matches!(node.code()?, Builtin::ResizeBilinear | Builtin::ResizeNearestNeighbor);
    node.input(0).filter(|&pixel| spreads && editor.tensors[pixel].shape.starts_with(&[1, 1, 1]))
}

pub(super) fn to_bias(editor: &mut Editor, node: &Node) -> Option<Vec<Node>> {
    let join = editor.sole(node.input(0).filter(|_| node.is(Builtin::Conv2d))?, Builtin::Concatenation)?;
    let options = node.options::<Conv2d>().ok()?;
    let joining = join.options::<Concatenation>().ok()?;
    let joined = editor.tensors[join.outputs[0]].clone();
    let filter = editor.tensors[node.input(1)?].clone();
    let [columns, _, _, depth] = filter.shape.dims("").ok()?;
    let floats = matches!(filter.dtype, DataType::F32 | DataType::F16) && filter.constant.is_some();
    let plain =
        matches!(joining.axis, 3 | -1) && joining.activation == Activation::None && joined.shape[3] == depth;
    if !floats || !plain || !is_pointwise(editor, node, &FusedLayer::of(node).ok()??) {
        return None;
    }
    let mut others: Vec<_> = join.reads().collect();
    let (index, pixel) =
        [0, others.len() - 1].into_iter().find_map(|at| Some((at, repeated(editor, others[at])?)))?;
    let own = editor.tensors[pixel].shape[3];
    let rest = depth - editor.tensors[pixel].shape[3];
    others.remove(index);

    let mut nodes = Vec::new();
    let mut add = |editor: &mut Editor, mut node: Node, like: &TensorInfo| {
        node.outputs[0] = editor.add(like.like(&[]));
        nodes.push_mut(node).outputs[0]
    };
    let mut part = |editor: &mut Editor, start: usize, len: usize| {
        let mut list =
            |values: [usize; 4]| Some(editor.add(TensorInfo::of(&[4], &values.map(|n| n as i32)).ok()?));
        let inputs = [node.input(1)?, list([0, 0, 0, start])?, list([columns, 1, 1, len])?];
        Some(add(editor, Node::builtin(Builtin::Slice, &inputs, 0, ()), &filter))
    };
    let [own_start, rest_start] = if index == 0 { [0, own] } else { [rest, 0] };
    let own_filter = part(editor, own_start, own)?;
    let rest_filter = part(editor, rest_start, rest)?;
    let input = match others[..] {
        [only] => only,
        _ => add(editor, Node::builtin(Builtin::Concatenation, &others, 0, joining), &joined),
    };
    let inputs: Vec<_> = [pixel, own_filter].into_iter().chain(node.input(2)).collect();
    let unclamped = Conv2d { activation: Activation::None, ..options.clone() };
    let bias = add(editor, Node::builtin(Builtin::Conv2d, &inputs, 0, unclamped), &joined);
    nodes.push(Node::builtin(Builtin::Conv2d, &[input, rest_filter, bias], node.outputs[0], options));
    Some(nodes)
}
