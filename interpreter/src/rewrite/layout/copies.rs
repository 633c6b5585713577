//! Reads tensors where they first are, rather than through copies and other names.

use flintlite_schema::{Builtin, options};

use super::coded_alike;
use super::trace::{Trace, is_reshape, moved, reshape, unshaped};
use crate::ir::{Fused, Node, Piece, StridedCopy};
use crate::ops::layout::View;
use crate::rewrite::Editor;

/// Shortens chains of reshapes, and skips those that change nothing, so that neighbours can fuse.
pub(super) fn drop_reshapes(editor: &mut Editor, node: &Node) -> Option<Node> {
    if is_reshape(node) {
        let input = node.input(0)?;
        let output = node.outputs[0];
        let first = Some(unshaped(editor, input)).filter(|&first| first != input)?;
        return reshape(editor, first, &editor.tensors[output].shape.clone(), output);
    }
    let same = |id| {
        let first = unshaped(editor, id);
        (first != id && editor.tensors[first].shape == editor.tensors[id].shape).then_some(first)
    };
    if node.stateful || node.reads().all(|id| same(id).is_none()) {
        return None;
    }
    let inputs = node.inputs.iter().map(|&input| input.and_then(same).or(input)).collect();
    Some(Node { inputs, ..node.clone() })
}

/// A slice, transpose or concatenation of other slices and transposes becomes one copy.
pub(super) fn merge(editor: &mut Editor, node: &Node) -> Option<Node> {
    let code = node.code().filter(|code| {
        matches!(code, Builtin::Concatenation | Builtin::Slice | Builtin::StridedSlice | Builtin::Transpose)
    })?;
    let output = node.outputs[0];
    let count = if code == Builtin::Concatenation { node.inputs.len() } else { 1 };
    let result = &editor.tensors[output];
    let inputs = || node.reads().take(count);
    let traces: Vec<_> = inputs().map(|id| Trace::through_copies(editor, id)).collect();
    let plain =
        inputs().all(|id| coded_alike(&editor.tensors[id], result) && !editor.tensors[id].shape.is_empty());
    if !plain || traces.iter().all(|trace| trace.copies == 0) {
        return None;
    }
    let bases: Vec<_> = traces.iter().map(|trace| trace.base).collect();
    let mut views = traces.into_iter().map(|trace| trace.view);
    let copy = if code == Builtin::Concatenation {
        let axis = result.shape.axis(node.options::<options::Concatenation>().ok()?.axis).ok()?;
        let mut end = 0;
        let placed = |from: View| {
            let len = from.axes[axis].0;
            end += len;
            Piece { from, to: View::dense(&result.shape).sliced(axis, end - len, len, 1) }
        };
        StridedCopy { shape: result.shape.clone(), pieces: views.map(placed).collect() }
    } else {
        StridedCopy::of_view(moved(editor, node, views.next()?)?, &result.shape)
    };
    Some(Node::fused(Fused::StridedCopy(copy), &bases, output))
}
