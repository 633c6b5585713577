//! Puts the ops that a StableHLO op stands for in its place, where they share the graph's arena
//! and later passes can fuse them.

use super::{Editor, Pass};
use crate::graph::{Node, TensorId};
use crate::ops::stablehlo::{Sequence, recipe};

pub(super) const PASSES: &[Pass] = &[Pass::new("stablehlo", splice)];

fn splice(editor: &mut Editor, node: &Node) -> Option<Vec<Node>> {
    recipe(node.code()?)?;
    let Sequence { mut tensors, steps, .. } = Sequence::of(node, &editor.tensors, editor.context()).ok()?;
    // The sequence's first tensors and its last are the node's own; those between are new.
    tensors.pop();
    let mut ids: Vec<TensorId> = node.reads().collect();
    ids.extend(tensors.into_iter().skip(node.inputs.len()).map(|tensor| editor.add(tensor)));
    ids.push(node.outputs[0]);
    let renamed = |mut node: Node| {
        node.inputs.iter_mut().flatten().chain(&mut node.outputs).for_each(|id| *id = ids[*id]);
        node
    };
    Some(steps.into_iter().map(|step| renamed(step.node)).collect())
}
