//! Runs float layers in `f16`, where that is allowed and the CPU has it, and with them the simple ops that follow.
//!
//! Each such node comes to stand between casts. A later one reads past the cast of an earlier one, which goes once
//! nothing needs it. So casts remain only at the borders of a region, and the file's tensors keep their type.

use std::cell::RefCell;

use flintlite_kernels::gemm::WHOLE_BYTES;
use flintlite_schema::{Builtin, DataType};
use half::f16;

use super::{Editor, Pass};
use crate::ir::{
    Binary, Function, Fused, FusedLayer, LayerKind, Node, OpKey, Operation, TensorId, TensorInfo, Unary,
};

pub(super) const PASSES: &[Pass] = &[Pass::new(
    "half-precision",
    &[
        OpKey::Builtin(Builtin::Conv2d),
        OpKey::Builtin(Builtin::DepthwiseConv2d),
        OpKey::Builtin(Builtin::FullyConnected),
    ],
    run,
)
.on_floats()
.emits(&[OpKey::MAP])];

/// Past this, an `f16` sum of like terms no longer grows.
const LONGEST_SUM: usize = 1 << f16::MANTISSA_DIGITS;

/// Fewer do not repay packing weights at each run, and in `f32` they read them from the file.
const LEAST_ROWS: usize = 16;

/// For each tensor, the last copy of it that a cast has narrowed.
type Copies = Vec<Option<TensorId>>;

fn run(editor: &mut Editor) -> crate::Result<()> {
    if !editor.context().computes_f16() {
        return Ok(());
    }
    let copies = RefCell::new(vec![None; editor.tensors.len()]);
    editor.rewrite(|editor, node| narrowed(editor, node, &mut copies.borrow_mut()))
}

/// A node whose kernel turns out to refuse `f16`s keeps its place, as the patch is then dropped.
fn narrowed(editor: &mut Editor, node: &Node, copies: &mut Copies) -> Option<Vec<Node>> {
    let &[output] = &node.outputs[..] else { return None };
    let operands = layer_operands(editor, node).or_else(|| follower_operands(editor, node))?;
    let mut tensors = operands.iter().map(|&position| node.input(position)).chain([Some(output)]);
    let is_float =
        |tensor: &TensorInfo| tensor.dtype == DataType::F32 && !tensor.is_variable && !tensor.is_empty();
    if node.stateful || !tensors.all(|id| id.is_some_and(|id| is_float(&editor.tensors[id]))) {
        return None;
    }
    let mut nodes: Vec<Node> = Vec::new();
    let mut inner = node.clone();
    for position in operands {
        let id = node.input(position)?;
        let earlier = copies.get(id).copied().flatten().filter(|&copy| cast_from(editor, copy) == Some(id));
        let known =
            nodes.iter().find(|cast| cast.input(0) == Some(id)).map(|cast| cast.outputs[0]).or(earlier);
        inner.inputs[position] = halves_of(editor, id).or(known).or_else(|| {
            let copy = add_halves(editor, id);
            nodes.push(cast(id, copy));
            *copies.get_mut(id).unwrap_or(&mut None) = Some(copy);
            Some(copy)
        });
    }
    for id in inner.intermediates.iter_mut().chain(&mut inner.outputs) {
        *id = add_halves(editor, *id);
    }
    let widen = cast(inner.outputs[0], output);
    nodes.extend([inner, widen]);
    Some(nodes)
}

/// The positions of a layer's data and residual, if it gains by `f16`. Its kernel narrows the weights.
fn layer_operands(editor: &Editor, node: &Node) -> Option<Vec<usize>> {
    let layers = match node.as_fused() {
        Some(Fused::Bands(bands)) => {
            bands.expand.iter().chain([&bands.depthwise]).chain(&bands.project).cloned().collect()
        }
        _ => vec![FusedLayer::of(node).ok()??],
    };
    let result = &editor.tensors[node.outputs[0]].shape;
    let rows = result.span(..result.rank().checked_sub(1)?);
    let suits = |layer: &FusedLayer| {
        let weights = &editor.tensors[node.input(layer.weights)?];
        let terms = match layer.kind {
            LayerKind::Conv(_) | LayerKind::FullyConnected(_) => weights.shape.span(1..),
            LayerKind::Depthwise(_) => weights.shape.span(..3),
            LayerKind::Pruned(_) => return None,
        };
        let repays_packing = rows >= LEAST_ROWS || weights.elements() <= WHOLE_BYTES / size_of::<f16>();
        (terms <= LONGEST_SUM && weights.constant.is_some() && repays_packing).then_some(())
    };
    let residuals = layers.iter().filter_map(|layer| Some(layer.residual?.operand));
    layers.iter().all(|layer| suits(layer).is_some()).then(|| [0].into_iter().chain(residuals).collect())
}

/// The positions of the operands of an op that cannot leave the range of `f16` by much, if they are halves already.
/// Sums, squares, quotients, exponentials, norms and softmax are not among them.
fn follower_operands(editor: &Editor, node: &Node) -> Option<Vec<usize>> {
    use Builtin::*;
    let count = match (node.code(), node.function()) {
        (Some(AveragePool2d | MaxPool2d | Mean | ResizeBilinear | ResizeNearestNeighbor), _) => 1,
        (Some(ExpandDims | Pad | Reshape | Slice | Squeeze | StridedSlice | Transpose), _) => 1,
        (Some(Concatenation), _) => node.inputs.len(),
        (_, Some(Function::Unary(Unary::Clamp(_) | Unary::HardSwish | Unary::LeakyRelu(_)))) => 1,
        (_, Some(Function::Unary(Unary::Logistic | Unary::Swish | Unary::Tanh))) => 1,
        (_, Some(Function::Binary(Binary::Add | Binary::Sub | Binary::Prelu, _))) => 2,
        (_, Some(Function::Binary(Binary::Mul, _))) if node.input(0) != node.input(1) => 2,
        _ => return None,
    };
    let is_ready = |id: TensorId| halves_of(editor, id).is_some() || fits(&editor.tensors[id]);
    node.reads().take(count).all(is_ready).then(|| (0..count).collect())
}

/// Whether it is a constant whose greatest value keeps its precision, unlike an epsilon or a mask's -1e9.
fn fits(tensor: &TensorInfo) -> bool {
    tensor.values::<f32>().is_some_and(|values| {
        let greatest = values.iter().fold(0.0, |greatest, value| value.abs().max(greatest));
        (f16::MIN_POSITIVE.to_f32_const()..=f16::MAX.to_f32_const()).contains(&greatest)
    })
}

/// The `f16`s that a tensor was widened from.
fn halves_of(editor: &Editor, id: TensorId) -> Option<TensorId> {
    cast_from(editor, id).filter(|&source| editor.tensors[source].dtype == DataType::F16)
}

/// The tensor may have gone with a patch that was dropped.
fn cast_from(editor: &Editor, id: TensorId) -> Option<TensorId> {
    editor.tensors.get(id)?;
    editor.producer(id).filter(|node| node.function() == Some(Function::Cast))?.input(0)
}

fn add_halves(editor: &mut Editor, like: TensorId) -> TensorId {
    editor.add(TensorInfo::new(DataType::F16, &editor.tensors[like].shape))
}

fn cast(from: TensorId, to: TensorId) -> Node {
    Node::new(
        Operation::Map { function: Function::Cast, origin: OpKey::Builtin(Builtin::Cast) },
        &[from],
        &[to],
    )
}
