//! Folds neighbouring ops into convolutions and matrix products.

mod attention;
mod bands;
mod epilogue;
mod matmul;
mod padding;
mod pooled;
mod rotary;

use flintlite_schema::Builtin;

use super::{Editor, Pass};
use crate::ir::{Fused, FusedLayer, Node, OpKey, TensorId};

const LAYERS: &[OpKey] = &[
    OpKey::Builtin(Builtin::Conv2d),
    OpKey::Builtin(Builtin::DepthwiseConv2d),
    OpKey::Builtin(Builtin::FullyConnected),
    OpKey::Internal("PRUNED_LAYER"),
    OpKey::Internal("PRUNED_MATMUL"),
];
const MATMUL: &[OpKey] = &[OpKey::Builtin(Builtin::BatchMatmul)];

pub(super) const PASSES: &[Pass] = &[
    Pass::new("layer-matmul", MATMUL, |editor| editor.rewrite(matmul::to_fully_connected))
        .emits(&[OpKey::Builtin(Builtin::FullyConnected)]),
    Pass::new(
        "layer-pooled",
        &[OpKey::Builtin(Builtin::ResizeBilinear), OpKey::Builtin(Builtin::ResizeNearestNeighbor)],
        |editor| editor.rewrite(pooled::to_bias),
    )
    .emits(&[OpKey::Builtin(Builtin::Slice)]),
    Pass::new("layer-padding", &[OpKey::Builtin(Builtin::Pad), OpKey::Builtin(Builtin::Padv2)], |editor| {
        editor.rewrite(padding::fold)
    }),
    Pass::new("layer-epilogue", LAYERS, |editor| editor.rewrite(epilogue::fold)),
    Pass::new("layer-bands", &[OpKey::Builtin(Builtin::DepthwiseConv2d)], |editor| {
        editor.rewrite(bands::fuse)
    })
    .emits(&[OpKey::Internal("BANDS")]),
    Pass::new("rotary", &[OpKey::Builtin(Builtin::Concatenation)], |editor| editor.rewrite(rotary::fuse))
        .emits(&[OpKey::Internal("ROTARY")]),
    Pass::new("attention", MATMUL, |editor| editor.rewrite(attention::fuse))
        .on_floats()
        .emits(&[OpKey::Internal("ATTENTION")]),
];

/// A copy of a layer's node, being edited.
struct LayerEdit {
    node: Node,
    layer: FusedLayer,
}

impl LayerEdit {
    fn of(node: &Node) -> Option<Self> {
        let layer = FusedLayer::of(node).ok()?.filter(|_| node.outputs.len() == 1)?;
        let mut node = node.clone();
        // The bias has its place, so that a residual comes after it.
        node.inputs.resize(layer.residual.map_or(layer.bias, |residual| residual.operand) + 1, None);
        Some(Self { node, layer })
    }

    /// The layer whose result one node alone reads.
    fn before(editor: &Editor, id: TensorId) -> Option<Self> {
        Self::of(editor.sole_producer(id)?)
    }

    fn giving(mut self, output: TensorId) -> Node {
        self.node.outputs[0] = output;
        Node { operation: Fused::Layer(self.layer).into(), ..self.node }
    }
}
