//! Finds the nodes that together compute a function of one tensor's elements.

use smallvec::SmallVec;

use crate::ir::{Node, TensorId};
use crate::rewrite::Editor;

/// Room for any activation function written out, and a bound on the search.
const MOST_NODES: usize = 12;

/// Nodes that read only `source`, constants of one element and each other. They may branch and
/// join, but nothing else reads a result before the last.
pub(super) struct Chain<'a> {
    pub source: TensorId,
    /// In the order that they run.
    pub nodes: SmallVec<[&'a Node; MOST_NODES]>,
}

/// The chains of two or more `usable` nodes that end at `last`, longest first.
pub(super) fn ending_at<'a>(
    editor: &'a Editor,
    last: &'a Node,
    usable: &dyn Fn(&Node) -> bool,
) -> Vec<Chain<'a>> {
    let mut chains = Vec::new();
    let mut nodes = SmallVec::new();
    // The tensors that come from outside, once for each read.
    let mut open = SmallVec::<[TensorId; 8]>::new();
    let mut next = Some(last).filter(|last| usable(last));
    while let Some(node) = next.filter(|_| nodes.len() < MOST_NODES) {
        nodes.insert(0, node);
        open.retain(|id| *id != node.outputs[0]);
        open.extend(node.reads().filter(|&id| !is_scalar(editor, id)));
        let shape = &editor.tensors[last.outputs[0]].shape;
        if open.iter().any(|&id| editor.tensors[id].shape != *shape || editor.tensors[id].is_variable) {
            break;
        }
        if let [source, rest @ ..] = &open[..]
            && nodes.len() > 1
            && rest.iter().all(|id| id == source)
        {
            chains.insert(0, Chain { source: *source, nodes: nodes.clone() });
        }
        let private = |&&id: &&TensorId| open.iter().filter(|&&other| other == id).count() == editor.uses(id);
        next = open.iter().filter(private).filter_map(|&id| editor.producer(id)).find(|node| usable(node));
    }
    chains
}

fn is_scalar(editor: &Editor, id: TensorId) -> bool {
    let tensor = &editor.tensors[id];
    tensor.constant.is_some() && tensor.sparsity.is_none() && tensor.elements() == 1
}

impl Chain<'_> {
    /// The last node's value, from the source's, those of the constants, and a rule for each node.
    pub fn evaluate<T: Clone>(
        &self,
        source: T,
        constant: impl Fn(TensorId) -> Option<T>,
        apply: impl Fn(&Node, &[T]) -> Option<T>,
    ) -> Option<T> {
        let mut known = vec![(self.source, source)];
        for node in &self.nodes {
            let value = |id| known.iter().find(|entry| entry.0 == id).map(|entry| entry.1.clone());
            let inputs: Option<Vec<T>> = node.reads().map(|id| value(id).or_else(|| constant(id))).collect();
            known.push((node.outputs[0], apply(node, &inputs?)?));
        }
        known.pop().map(|entry| entry.1)
    }
}
