//! Merges transposes with each other, and with the ops between and after them.

use flintlite_schema::{Builtin, options};

use super::coded_alike;
use super::regions::{Orders, survey};
use super::reorder::{Role, reordered};
use super::trace::{Trace, inverse, moved, order_of};
use crate::Result;
use crate::ir::Node;
use crate::ops::layout::View;
use crate::rewrite::Editor;

/// A chain of transposes and reshapes becomes one transpose, or a reshape if nothing moves.
pub(super) fn merge(editor: &mut Editor, node: &Node) -> Option<Vec<Node>> {
    let input = node.input(0).filter(|_| node.is(Builtin::Transpose))?;
    let &output = node.outputs.first()?;
    if editor.tensors[input].elements() == 0 || !coded_alike(&editor.tensors[input], &editor.tensors[output])
    {
        return None;
    }
    let mut trace = Trace::through_transposes(editor, input);
    trace.view = moved(editor, node, trace.view)?;
    if trace.copies > 0 || trace.view.is_dense() {
        return trace.nodes(editor, output);
    }
    // Padding that comes after the transpose can join a convolution.
    let pad = editor.sole(input, Builtin::Pad)?.clone();
    let mut nodes = reordered(editor, &pad, Role::of(editor, &pad)?, &order_of(editor, node)?)?;
    nodes.last_mut()?.outputs[0] = output;
    Some(nodes)
}

/// Runs the ops that the survey chose on their inputs as they were before a transpose. Transposes
/// follow, which vanish once their readers look past them in turn.
pub(super) fn sink(editor: &mut Editor) -> Result<()> {
    let orders = survey(editor);
    if orders.is_empty() { Ok(()) } else { editor.rewrite(|editor, node| sink_past(editor, node, &orders)) }
}

fn sink_past(editor: &mut Editor, node: &Node, orders: &Orders) -> Option<Vec<Node>> {
    let Some(order) = orders.get(node.outputs.first()?).cloned() else { return merge(editor, node) };
    let role = Role::of(editor, node)?;
    let mut nodes = reordered(editor, node, role, &order)?;
    let back = inverse(&role.result_order(editor, node, &order)?);
    for (stored, &output) in nodes.last()?.outputs.clone().into_iter().zip(&node.outputs) {
        let view = View::dense(&editor.tensors[stored].shape).permuted(&back);
        if editor.uses(output) > 0 {
            nodes.extend(Trace { base: stored, view, copies: 1 }.nodes(editor, output)?);
        }
    }
    Some(nodes)
}

/// A swap of an operand's last two axes becomes BATCH_MATMUL's flag.
pub(super) fn into_matmul(editor: &mut Editor, node: &Node) -> Option<Vec<Node>> {
    let mut options: options::BatchMatMul = node.options_as(Builtin::BatchMatmul)?;
    let mut nodes = Vec::new();
    let mut inputs = node.inputs.clone();
    for (input, adjoint) in inputs.iter_mut().zip([&mut options.adj_x, &mut options.adj_y]) {
        let mut trace = Trace::through_transposes(editor, (*input)?);
        let rank = trace.view.axes.len();
        trace.view.axes.swap(rank.checked_sub(2)?, rank - 1);
        if trace.copies > 0 && trace.view.is_dense() {
            (*input, *adjoint) = (Some(trace.tensor(editor, &mut nodes)?), !*adjoint);
        }
    }
    (inputs != node.inputs).then(|| {
        nodes.push(Node { inputs, options: options.into(), ..node.clone() });
        nodes
    })
}
