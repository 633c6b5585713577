//! A PAD of an image's height and width becomes part of the next convolution's window.

use flintlite_schema::Builtin;
use flintlite_schema::options::Padding;

use super::LayerEdit;
use crate::ir::{LayerKind, Node, TensorId};
use crate::rewrite::Editor;

/// The input of the PAD that gives `id`, and its zeros before and after each axis.
pub(super) fn padded(editor: &Editor, id: TensorId) -> Option<(TensorId, Vec<[usize; 2]>)> {
    let pad = editor.producer(id).filter(|node| node.is(Builtin::Pad) || node.is(Builtin::Padv2))?;
    let input = pad.input(0)?;
    let amounts = editor.tensors[pad.input(1)?].ints()?;
    let zeros = pad.input(2).is_none_or(|value| editor.tensors[value].values::<f32>() == Some(&[0.0]));
    let amounts = amounts.iter().map(|amount| amount.try_into().ok()).collect::<Option<Vec<usize>>>()?;
    let alike = editor.tensors[input].quantization == editor.tensors[id].quantization;
    (zeros && alike).then(|| (input, amounts.as_chunks().0.to_vec()))
}

pub(super) fn fold(editor: &mut Editor, node: &Node) -> Option<Node> {
    let (input, amounts) = padded(editor, node.input(0)?)?;
    let &[[0, 0], y, x, [0, 0]] = &amounts[..] else { return None };
    let mut edit = LayerEdit::of(node).filter(|edit| edit.layer.padding == [[0; 2]; 2])?;
    let padding = match &edit.layer.kind {
        LayerKind::Conv(options) => options.padding,
        LayerKind::Depthwise(options) => options.padding,
        _ => return None,
    };
    edit.layer.padding = [y, x];
    edit.node.inputs[0] = Some(input);
    (padding == Padding::Valid).then(|| edit.giving(node.outputs[0]))
}
