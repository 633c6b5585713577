//! Lets layers and embedding lookups read weights as the file stores them.

use flintlite_schema::{Builtin, DataType};

use super::{Editor, Pass, Phase};
use crate::ir::{Fused, FusedLayer, Node, OpKey, TensorInfo};

pub(super) const PASSES: &[Pass] = &[Pass::new(
    "narrow-weights",
    &[
        OpKey::Builtin(Builtin::Conv2d),
        OpKey::Builtin(Builtin::EmbeddingLookup),
        OpKey::Builtin(Builtin::FullyConnected),
        OpKey::Builtin(Builtin::TransposeConv),
    ],
    |editor| editor.rewrite(narrow_weights),
)
.on_floats()
.phase(Phase::Simplify)];

/// A float copy of fewer bytes costs little, and is quicker to read.
const LEAST_BYTES: usize = 16 << 10;

/// Packing widens `f16` and `i8` weights on the way, so no `f32` copy of them need exist.
fn narrow_weights(editor: &mut Editor, node: &Node) -> Option<Node> {
    let is_lookup = node.is(Builtin::EmbeddingLookup);
    if !is_lookup
        && !matches!(node.code()?, Builtin::Conv2d | Builtin::FullyConnected | Builtin::TransposeConv)
    {
        return None;
    }
    let widened = node.input(1)?;
    let stored = editor.producer(widened).filter(|producer| producer.was(Builtin::Dequantize))?.input(0)?;
    let fixed = editor.tensors[stored].constant.is_some()
        || editor.producer(stored).is_some_and(|producer| producer.is(Builtin::Densify));
    let types = [stored, widened].map(|id| editor.tensors[id].dtype);
    let mut narrow = node.clone();
    narrow.inputs[1] = Some(stored);
    match types {
        [DataType::F16, DataType::F32] if fixed && !is_lookup => Some(narrow),
        [DataType::I8, DataType::F32] if is_lookup => {
            let gives_floats = editor.tensors[*node.outputs.first()?].dtype == DataType::F32;
            (gives_floats && has_column_scales(&editor.tensors[stored])).then_some(narrow)
        }
        [DataType::I8, DataType::F32] if has_column_scales(&editor.tensors[stored]) => {
            let layer = FusedLayer { weight_only: true, ..FusedLayer::of(node).ok()?? };
            Some(Node { operation: Fused::Layer(layer).into(), ..narrow })
        }
        _ => None,
    }
}

/// Whether they are a large dense constant, with symmetric scales along the first axis or one for all.
fn has_column_scales(weights: &TensorInfo) -> bool {
    let is_large = weights
        .constant
        .as_ref()
        .is_some_and(|it| it.bytes().len() == weights.elements() && weights.elements() >= LEAST_BYTES);
    is_large
        && weights.blocks.is_none()
        && weights.quantization().is_some_and(|table| {
            let fits = table.scales.len() == 1
                || table.axis == 0 && weights.shape.first() == Some(&table.scales.len());
            fits && table.zero_points.iter().all(|&zero| zero == 0)
                && table.scales.iter().all(|scale| scale.is_finite())
        })
}
