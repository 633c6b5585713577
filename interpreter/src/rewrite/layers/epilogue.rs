//! Biases, clamps, residual additions and curves are applied while a layer's sums are in registers.

use flintlite_kernels::post::{self, Clamp};
use flintlite_schema::DataType;

use super::LayerEdit;
use super::padding::padded;
use crate::ir::{Binary, Curve, Function, LayerKind, Node, Residual, TensorId, TensorInfo, Unary};
use crate::rewrite::Editor;

pub(super) fn fold(editor: &mut Editor, node: &Node) -> Option<Node> {
    let function = node.function()?;
    let input = node.input(0)?;
    let output = node.outputs[0];
    let either_way = |fold: &dyn Fn(TensorId, TensorId) -> Option<LayerEdit>| {
        let other = node.input(1)?;
        fold(input, other).or_else(|| fold(other, input))
    };
    let plain = |curve| curved(editor, LayerEdit::before(editor, input)?, Curve::Plain(curve));
    let edit = match function {
        Function::Unary(Unary::Clamp(clamp)) => clamped(editor, input, output, clamp),
        Function::Unary(Unary::HardSwish) => plain(post::Curve::HardSwish),
        Function::Unary(Unary::Logistic) => plain(post::Curve::Logistic),
        Function::Unary(Unary::LeakyRelu(slope)) => sloped(editor, input, &[slope]),
        Function::Binary(Binary::Prelu, _) => sloped(editor, input, along_channels(editor, node.input(1)?)?),
        Function::Binary(Binary::Mul, Clamp::NONE) => either_way(&|value, gate| swish(editor, value, gate)),
        Function::Binary(Binary::Add, clamp) => either_way(&|value, bias| biased(editor, value, bias, clamp))
            .or_else(|| either_way(&|value, other| with_residual(editor, value, other, clamp))),
        _ => None,
    };
    let edit =
        edit.filter(|edit| editor.tensors[edit.node.outputs[0]].dtype == editor.tensors[output].dtype)?;
    Some(edit.giving(output))
}

impl LayerEdit {
    /// The bounds on its last sum, if it has none yet and nothing follows.
    fn open_clamp(&mut self) -> Option<&mut Clamp> {
        let clamp =
            self.layer.residual.as_mut().map_or(&mut self.layer.activation, |residual| &mut residual.clamp);
        (*clamp == Clamp::NONE && self.layer.curve.is_none()).then_some(clamp)
    }

    fn weights<'a>(&self, editor: &'a Editor) -> Option<&'a TensorInfo> {
        Some(&editor.tensors[self.node.input(self.layer.weights)?])
    }
}

fn clamped(editor: &Editor, input: TensorId, output: TensorId, clamp: Clamp) -> Option<LayerEdit> {
    let mut edit = LayerEdit::before(editor, input)?;
    *edit.open_clamp()? = clamp;
    // Another scale would round twice, and may saturate between.
    let [from, to] = [input, output].map(|id| &editor.tensors[id]);
    (from.dtype == DataType::F32 || from.quantization == to.quantization && to.has_scale()).then_some(edit)
}

fn curved(editor: &Editor, mut edit: LayerEdit, curve: Curve) -> Option<LayerEdit> {
    let floats =
        edit.layer.weight_only || matches!(edit.weights(editor)?.dtype, DataType::F32 | DataType::F16);
    let had_none = std::mem::replace(&mut edit.layer.curve, curve).is_none();
    (floats && had_none).then_some(edit)
}

/// A float constant that varies along its last axis alone.
fn along_channels<'a>(editor: &'a Editor, id: TensorId) -> Option<&'a [f32]> {
    let tensor = &editor.tensors[id];
    tensor.values().filter(|values| values.len() == tensor.shape.last().copied().unwrap_or(1))
}

fn sloped(editor: &Editor, input: TensorId, slopes: &[f32]) -> Option<LayerEdit> {
    let edit = LayerEdit::before(editor, input)?;
    let &channels = editor.tensors[input].shape.last()?;
    // A model may claim any number of channels, but a constant filter has paid for them.
    let paid_for = edit.weights(editor)?.constant.as_ref()?.bytes().len() >= channels;
    if !paid_for || slopes.len() != 1 && slopes.len() != channels {
        return None;
    }
    curved(editor, edit, Curve::Prelu(slopes.iter().copied().cycle().take(channels).collect()))
}

fn swish(editor: &Editor, value: TensorId, gate: TensorId) -> Option<LayerEdit> {
    let gated = editor.sole(gate, Unary::Logistic)?.input(0) == Some(value) && editor.uses(value) == 2;
    curved(
        editor,
        LayerEdit::of(editor.producer(value).filter(|_| gated)?)?,
        Curve::Plain(post::Curve::Swish),
    )
}

/// Sums may be added in any order, so a bias also goes before a residual that is not clamped.
fn biased(editor: &Editor, value: TensorId, bias: TensorId, clamp: Clamp) -> Option<LayerEdit> {
    let fits = Some(&along_channels(editor, bias)?.len()) == editor.tensors[value].shape.last();
    let mut edit =
        LayerEdit::before(editor, value).filter(|edit| fits && edit.layer.activation == Clamp::NONE)?;
    *edit.open_clamp()? = clamp;
    let zeros =
        |id: TensorId| editor.tensors[id].values::<f32>().is_some_and(|all| all.iter().all(|&x| x == 0.0));
    edit.node.inputs[edit.layer.bias].replace(bias).is_none_or(zeros).then_some(edit)
}

fn with_residual(editor: &Editor, value: TensorId, other: TensorId, clamp: Clamp) -> Option<LayerEdit> {
    let mut edit = LayerEdit::before(editor, value)?;
    let [result, residual] = [value, other].map(|id| &editor.tensors[id]);
    let leading = residual.shape.strip_suffix(&result.shape[..])?;
    if result.dtype != DataType::F32
        || leading.iter().any(|&len| len != 1)
        || matches!(edit.layer.kind, LayerKind::Depthwise(_))
        || edit.layer.residual.is_some()
        || !edit.layer.curve.is_none()
    {
        return None;
    }
    // Zeros that only add channels need not be made.
    let narrow = padded(editor, other)
        .filter(|(_, amounts)| amounts.as_flattened().iter().rev().skip(1).all(|&n| n == 0));
    let operand = edit.node.push_input(Some(narrow.map_or(other, |(input, _)| input)));
    edit.layer.residual = Some(Residual { operand, clamp, rank: residual.shape.rank() });
    Some(edit)
}
