//! Pruned layers in a row hand each other their panels, and are not transposed in between.

use crate::DataType;
use crate::ir::{Fused, FusedLayer, LayerKind, Node};
use crate::ops::sparse::pruned::{LONGEST_CHAIN, pruned_layers};
use crate::rewrite::Editor;

pub(super) fn join(editor: &mut Editor, node: &Node) -> Option<Node> {
    let [layer @ FusedLayer { kind: LayerKind::Pruned(weights), .. }] = pruned_layers(node.as_fused()?)?
    else {
        return None;
    };
    let between = node.input(0)?;
    let before = editor.sole_producer(between)?;
    let earlier = pruned_layers(before.as_fused()?)?;
    let last @ FusedLayer { kind: LayerKind::Pruned(previous), .. } = earlier.last()? else { return None };
    let rows = &editor.tensors[between];
    let is_plain = last.residual.is_none() && last.curve.is_none();
    // One row is never transposed.
    let has_panels =
        rows.dtype == DataType::F32 && rows.elements() > previous.units && previous.units == weights.depth;
    if !is_plain || !has_panels || earlier.len() == LONGEST_CHAIN {
        return None;
    }
    let mut chain = Node { inputs: before.inputs.clone(), ..node.clone() };
    let mut layers = earlier.to_vec();
    layers.push(layer.clone().moved(node, &mut chain));
    Some(Node { operation: Fused::PrunedChain(layers).into(), ..chain })
}
