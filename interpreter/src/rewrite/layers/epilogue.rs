//! Biases, clamps, residual additions and curves are applied while a layer's sums are in registers.

use flintlite_kernels::post::{Clamp, Curve};
use flintlite_schema::options::{self, Activation, Table};
use flintlite_schema::{Builtin, DataType};

use super::Layer;
use super::padding::padded;
use crate::graph::{Node, TensorId};
use crate::ops::extras::{Extras, OwnedCurve};
use crate::ops::prelude::clamp_for;
use crate::rewrite::Editor;

pub(super) fn fold(editor: &mut Editor, node: &Node) -> Option<Vec<Node>> {
    let (input, &output) = (node.input(0)?, node.outputs.first()?);
    let either_way = |fold: &dyn Fn(TensorId, TensorId) -> Option<Layer>| {
        let other = node.input(1)?;
        fold(input, other).or_else(|| fold(other, input))
    };
    let layer = match node.code()? {
        Builtin::Relu => clamped(editor, input, output, Activation::Relu),
        Builtin::Relu6 => clamped(editor, input, output, Activation::Relu6),
        Builtin::ReluN1To1 => clamped(editor, input, output, Activation::ReluN1To1),
        Builtin::HardSwish => {
            curved(editor, Layer::before(editor, input)?, OwnedCurve::Plain(Curve::HardSwish))
        }
        Builtin::Logistic => {
            curved(editor, Layer::before(editor, input)?, OwnedCurve::Plain(Curve::Logistic))
        }
        Builtin::LeakyRelu => {
            let slope = node.options::<options::LeakyRelu>().ok()?.alpha;
            sloped(editor, input, &[slope])
        }
        Builtin::Prelu => sloped(editor, input, along_channels(editor, node.input(1)?)?),
        Builtin::Mul if node.options::<options::Mul>().ok()?.activation == Activation::None => {
            either_way(&|value, gate| swish(editor, value, gate))
        }
        Builtin::Add => {
            let activation = node.options::<options::Add>().ok()?.activation;
            either_way(&|value, bias| biased(editor, value, bias, activation))
                .or_else(|| either_way(&|value, other| with_residual(editor, value, other, activation)))
        }
        _ => None,
    };
    let layer =
        layer.filter(|layer| editor.tensors[layer.node.outputs[0]].dtype == editor.tensors[output].dtype)?;
    Some(vec![layer.giving(output)])
}

impl Layer {
    fn has_curve(&self) -> bool {
        !matches!(self.extras.curve, OwnedCurve::None)
    }

    /// Gives an activation to a layer that ends with its sums.
    fn activated(mut self, activation: Activation) -> Option<Self> {
        fn set<T: Table + Into<options::Options>>(
            node: &mut Node,
            activation: Activation,
            field: fn(&mut T) -> &mut Activation,
        ) -> Option<Activation> {
            let mut table: T = node.options().ok()?;
            let old = std::mem::replace(field(&mut table), activation);
            node.options = table.into();
            Some(old)
        }
        let node = &mut self.node;
        let old = match node.code() {
            Some(Builtin::Conv2d) => set::<options::Conv2d>(node, activation, |it| &mut it.activation),
            Some(Builtin::DepthwiseConv2d) => {
                set::<options::DepthwiseConv2d>(node, activation, |it| &mut it.activation)
            }
            _ => set::<options::FullyConnected>(node, activation, |it| &mut it.activation),
        };
        (old? == Activation::None && self.extras.residual.is_none() && !self.has_curve()).then_some(self)
    }
}

fn clamped(editor: &Editor, input: TensorId, output: TensorId, activation: Activation) -> Option<Layer> {
    let mut layer = Layer::before(editor, input)?;
    if layer.extras.residual == Some(Clamp::NONE) && !layer.has_curve() {
        layer.extras.residual = Some(clamp_for(activation));
        return Some(layer);
    }
    // Another scale would round twice, and may saturate between.
    layer
        .activated(activation)
        .filter(|_| editor.tensors[input].quantization == editor.tensors[output].quantization)
}

fn curved(editor: &Editor, mut layer: Layer, curve: OwnedCurve) -> Option<Layer> {
    let floats = matches!(editor.tensors[layer.node.input(1)?].dtype, DataType::F32 | DataType::F16);
    (floats && !layer.has_curve()).then(|| {
        layer.extras.curve = curve;
        layer
    })
}

/// A float constant that varies along its last axis alone.
fn along_channels<'a>(editor: &'a Editor, id: TensorId) -> Option<&'a [f32]> {
    let tensor = &editor.tensors[id];
    tensor.values().filter(|values| values.len() == tensor.shape.last().copied().unwrap_or(1))
}

fn sloped(editor: &Editor, input: TensorId, slopes: &[f32]) -> Option<Layer> {
    let (layer, &channels) = (Layer::before(editor, input)?, editor.tensors[input].shape.last()?);
    // A model may claim any number of channels, but a constant filter has paid for them.
    let paid_for = editor.tensors[layer.node.input(1)?].constant.as_ref()?.bytes().len() >= channels;
    if !paid_for || slopes.len() != 1 && slopes.len() != channels {
        return None;
    }
    curved(editor, layer, OwnedCurve::Prelu(slopes.iter().copied().cycle().take(channels).collect()))
}

fn swish(editor: &Editor, value: TensorId, gate: TensorId) -> Option<Layer> {
    let gated = editor.sole(gate, Builtin::Logistic)?.input(0) == Some(value) && editor.uses(value) == 2;
    curved(editor, Layer::of(editor.producer(value).filter(|_| gated)?)?, OwnedCurve::Plain(Curve::Swish))
}

fn biased(editor: &Editor, value: TensorId, bias: TensorId, activation: Activation) -> Option<Layer> {
    let mut layer = Layer::before(editor, value)?;
    // Sums may be added in any order, so the bias also goes before a residual that is not clamped.
    if layer.extras.residual.take_if(|clamp| *clamp == Clamp::NONE).is_some() {
        layer = layer.activated(Activation::None)?;
        layer.extras.residual = Some(clamp_for(activation));
    } else {
        layer = layer.activated(activation)?;
    }
    let fits = Some(&along_channels(editor, bias)?.len()) == editor.tensors[value].shape.last();
    let zeros =
        |id: TensorId| editor.tensors[id].values::<f32>().is_some_and(|all| all.iter().all(|&x| x == 0.0));
    (fits && layer.node.input(2).is_none_or(zeros)).then(|| {
        layer.set_input(2, bias);
        layer
    })
}

fn with_residual(editor: &Editor, value: TensorId, other: TensorId, activation: Activation) -> Option<Layer> {
    let mut layer = Layer::before(editor, value).filter(|layer| !layer.node.is(Builtin::DepthwiseConv2d))?;
    let (result, residual) = (&editor.tensors[value], &editor.tensors[other]);
    let leading = residual.shape.strip_suffix(&result.shape[..])?;
    if result.dtype != DataType::F32
        || leading.iter().any(|&len| len != 1)
        || layer.extras.residual.is_some()
        || layer.has_curve()
    {
        return None;
    }
    // Zeros that only add channels need not be made.
    let narrow = padded(editor, other)
        .filter(|(_, amounts)| amounts.as_flattened().iter().rev().skip(1).all(|&n| n == 0));
    layer.set_input(Extras::RESIDUAL, narrow.map_or(other, |(input, _)| input));
    (layer.extras.residual, layer.extras.rank) = (Some(clamp_for(activation)), residual.shape.rank());
    Some(layer)
}
