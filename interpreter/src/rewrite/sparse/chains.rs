//! Pruned layers in a row hand each other their panels, and are not transposed in between.

use crate::DataType;
use crate::graph::Node;
use crate::ops::extras::OwnedCurve;
use crate::ops::sparse::pruned::{Chain, LONGEST_CHAIN};
use crate::ops::sparse::{PRUNED_CHAIN, is_pruned_layer};
use crate::rewrite::Editor;

pub(super) fn join(editor: &mut Editor, node: &Node) -> Option<Vec<Node>> {
    let between = node.input(0).filter(|_| is_pruned_layer(node.op))?;
    let before =
        editor.sole_producer(between).filter(|it| is_pruned_layer(it.op) || it.op.key == PRUNED_CHAIN.key)?;
    let Chain { mut links, extras } = Chain::of(before, &editor.tensors)?;
    let last = Chain::of(node, &editor.tensors)?;
    let (rows, width) = (&editor.tensors[between], links.last()?.0.units);
    let is_plain = extras.residual.is_none() && matches!(extras.curve, OwnedCurve::None);
    // One row is never transposed.
    let has_panels = rows.dtype == DataType::F32 && rows.elements() > width && width == last.links[0].0.depth;
    if !is_plain || !has_panels || links.len() == LONGEST_CHAIN {
        return None;
    }
    links.extend(last.links);
    let own = (1..Chain::EARLIER).map(|index| node.input(index));
    let earlier = (Chain::EARLIER..before.inputs.len()).chain([1, 2]).map(|index| before.input(index));
    let inputs = [before.input(0)].into_iter().chain(own).chain(earlier).collect();
    let chain = Node { inputs, ..Node::new(&PRUNED_CHAIN, &[], &node.outputs) };
    Some(vec![chain.with_detail(Chain { links, extras: last.extras })])
}
