//! Puts a STABLEHLO_COMPOSITE's decomposition in its place, where later passes can fuse it.
//!
//! One that is left alone, for a fault or for its size, still runs as a call.

use flintlite_schema::{Builtin, options};

use super::{Editor, Pass, Phase};
use crate::ir::{Graph, Node, OpKey, TensorId, TensorInfo};
use crate::op::Context;

pub(super) const PASSES: &[Pass] =
    &[Pass::new("inline-composites", &[OpKey::Builtin(Builtin::StablehloComposite)], |editor| {
        editor.rewrite(inline)
    })
    .phase(Phase::Simplify)];

/// Nodes and tensors looked at for the whole model, since nested calls can multiply without end.
#[derive(Default)]
struct Spent(usize);

fn inline(editor: &mut Editor, node: &Node) -> Option<Vec<Node>> {
    let mut nodes = Vec::new();
    splice(editor, node, 1, &mut nodes)?;
    Some(nodes)
}

/// Appends the nodes that a call stands for, or does nothing and gives `None`.
fn splice(editor: &mut Editor, call: &Node, depth: usize, nodes: &mut Vec<Node>) -> Option<()> {
    let body = decomposition(editor.context(), call, depth)?;
    let mut ids = bind(editor.tensors, call, body)?;
    for node in &body.nodes {
        let mut node = Node { sources: call.sources.clone(), ..Node::clone(node) };
        node.renumber(&mut |id| *ids[id].get_or_insert_with(|| editor.add(body.tensors[id].clone())));
        if splice(editor, &node, depth + 1, nodes).is_none() {
            nodes.push(node);
        }
    }
    Some(())
}

/// The subgraph of a composite, if the limits have room for a copy.
fn decomposition<'a>(context: &'a Context, call: &Node, depth: usize) -> Option<&'a Graph> {
    let limits = context.limits();
    if !call.is(Builtin::StablehloComposite) || depth > limits.subgraph_depth {
        return None;
    }
    let body =
        context.graphs.get(call.options::<options::StablehloComposite>().ok()?.decomposition as usize)?;
    let mut spent = context.state::<Spent>();
    if spent.0 > limits.nodes / 4 {
        return None;
    }
    let operands = |node: &Node| 1 + (node.inputs.len() + node.outputs.len() + node.intermediates.len()) / 8;
    spent.0 += body.tensors.len() + body.nodes.iter().map(|node| operands(node)).sum::<usize>() + 1;
    (spent.0 <= limits.nodes / 4).then_some(body)
}

/// The caller's tensor for each of the body's inputs and results, if they match one for one.
fn bind(tensors: &[TensorInfo], call: &Node, body: &Graph) -> Option<Vec<Option<TensorId>>> {
    let mut computed = vec![false; body.tensors.len()];
    body.nodes.iter().flat_map(|node| &node.outputs).for_each(|&id| computed[id] = true);
    let plain = (call.inputs.len(), call.outputs.len()) == (body.inputs.len(), body.outputs.len())
        && body.outputs.iter().all(|&id| computed[id])
        && body.inputs.iter().all(|&id| !computed[id] && body.tensors[id].constant.is_none())
        && !body.tensors.iter().any(|tensor| tensor.is_variable);
    if !plain {
        return None;
    }
    let outer = call.inputs.iter().copied().chain(call.outputs.iter().copied().map(Some));
    let mut ids = vec![None; body.tensors.len()];
    for (&inner, outer) in body.inputs.iter().chain(&body.outputs).zip(outer) {
        let a = &body.tensors[inner];
        let b = &tensors[outer?];
        let alike = a.dtype == b.dtype && a.quantization == b.quantization && !b.is_variable;
        if !alike || ids[inner].replace(outer?).is_some() {
            return None;
        }
    }
    Some(ids)
}
