//! Lets layers read weights as the file stores them.

use flintlite_schema::{Builtin, DataType};

use super::{Editor, Pass, Phase};
use crate::ir::{Node, OpKey};

pub(super) const PASSES: &[Pass] = &[Pass::new(
    "half-weights",
    &[
        OpKey::Builtin(Builtin::Conv2d),
        OpKey::Builtin(Builtin::FullyConnected),
        OpKey::Builtin(Builtin::TransposeConv),
    ],
    |editor| editor.rewrite(half_weights),
)
.phase(Phase::Simplify)];

/// Packing widens `f16` weights on the way, so no `f32` copy of them need exist.
fn half_weights(editor: &mut Editor, node: &Node) -> Option<Node> {
    if !matches!(node.code()?, Builtin::Conv2d | Builtin::FullyConnected | Builtin::TransposeConv) {
        return None;
    }
    let widened = node.input(1)?;
    let stored = editor.producer(widened).filter(|producer| producer.was(Builtin::Dequantize))?.input(0)?;
    let fixed = editor.tensors[stored].constant.is_some()
        || editor.producer(stored).is_some_and(|producer| producer.is(Builtin::Densify));
    let types = [stored, widened].map(|id| editor.tensors[id].dtype);
    (fixed && types == [DataType::F16, DataType::F32]).then(|| {
        let mut layer = node.clone();
        layer.inputs[1] = Some(stored);
        layer
    })
}
