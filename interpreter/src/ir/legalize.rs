//! Nodes whose types or activation have no kernel, written as nodes that have one.
//!
//! Such a node runs in `f32`, between conversions. Those of its constants fold, once for the model.
//! Nothing here is checked yet, so a node that looks wrong is left for its op to refuse.

use std::sync::Arc;

use flintlite_schema::options::{self, Activation, Options, Table};
use flintlite_schema::{Builtin, DataType};

use super::{Graph, Node, TensorId, TensorInfo};

/// Appends the node to the graph, or others that compute its outputs.
pub(super) fn legalize(graph: &mut Graph, node: Node) {
    let first = graph.nodes.len();
    retype_output(graph, &node);
    if dequantize_recurrent_weights(graph, &node).or_else(|| run_in_floats(graph, &node)).is_none() {
        graph.nodes.truncate(first);
        return graph.nodes.push(node.into());
    }
    graph.nodes[first..].iter_mut().for_each(|added| Arc::make_mut(added).sources.clone_from(&node.sources));
}

/// Where a layer has its operands. Its weights are input 1.
#[derive(Clone, Copy)]
struct Layer {
    data: usize,
    bias: usize,
}

const WEIGHTS: usize = 1;

impl Layer {
    fn of(node: &Node) -> Option<Self> {
        use Builtin::*;
        match node.code()? {
            BatchMatmul | Conv2d | Conv3d | DepthwiseConv2d | FullyConnected => {
                Some(Self { data: 0, bias: 2 })
            }
            Conv3dTranspose | TransposeConv => Some(Self { data: 2, bias: 3 }),
            _ => None,
        }
    }
}

fn is_recurrent(code: Builtin) -> bool {
    use Builtin::*;
    let sequences = [
        BidirectionalSequenceLstm,
        BidirectionalSequenceRnn,
        UnidirectionalSequenceLstm,
        UnidirectionalSequenceRnn,
    ];
    matches!(code, Lstm | Rnn | Svdf) || sequences.contains(&code)
}

fn is_half(tensor: &TensorInfo) -> bool {
    matches!(tensor.dtype, DataType::F16 | DataType::Bf16)
}

fn is_quantized(tensor: &TensorInfo) -> bool {
    matches!(tensor.dtype, DataType::I2 | DataType::I4 | DataType::I8 | DataType::U8 | DataType::I16)
        && tensor.quantization().is_some()
}

fn has_zero_point(tensor: &TensorInfo) -> bool {
    let zero_points = tensor.quantization().map_or(&[][..], |table| table.zero_points);
    is_quantized(tensor) && zero_points.iter().any(|&zero_point| zero_point != 0)
}

/// LiteRT gives these results their operands' type, and some files declare a quantized one as float.
fn retype_output(graph: &mut Graph, node: &Node) {
    use Builtin::*;
    if let Some(Add | Div | Maximum | Minimum | Mul | SquaredDifference | Sub) = node.code()
        && let (Some(input), &[output]) = (node.input(0), &node.outputs[..])
        && is_quantized(&graph.tensors[input])
    {
        let dtype = graph.tensors[input].dtype;
        let output = &mut graph.tensors[output];
        if output.dtype == DataType::F32 && output.has_scale() && !output.is_variable {
            output.dtype = dtype;
        }
    }
}

/// The dynamic-range kernels take only symmetric weights, so a recurrent op's others become floats.
/// Gives `None` for any other op.
fn dequantize_recurrent_weights(graph: &mut Graph, node: &Node) -> Option<()> {
    if !is_recurrent(node.code()?) || graph.tensors[node.input(0)?].dtype != DataType::F32 {
        return None;
    }
    let mut node = node.clone();
    for input in node.inputs.iter_mut().flatten() {
        if has_zero_point(&graph.tensors[*input]) && !graph.tensors[*input].is_variable {
            *input = append(graph, Builtin::Dequantize, &[*input], DataType::F32);
        }
    }
    graph.nodes.push(node.into());
    Some(())
}

/// Gives `None` for a node that runs as it is.
fn run_in_floats(graph: &mut Graph, node: &Node) -> Option<()> {
    let &[output] = &node.outputs[..] else { return None };
    let layer = Layer::of(node);
    let data = &graph.tensors[node.input(layer.map_or(0, |layer| layer.data))?];
    let (curve, options) = take_curve(node).unzip();
    let is_real =
        |tensor: &TensorInfo| tensor.dtype == DataType::F32 || is_half(tensor) || is_quantized(tensor);
    let needed = curve.is_some() || lacks_half_kernel(graph, node) || lacks_zero_point_kernel(graph, node);
    if !needed || !is_real(data) || !is_real(&graph.tensors[output]) {
        return None;
    }

    let mut inner = Node { options: options.unwrap_or_else(|| node.options.clone()), ..node.clone() };
    let integers = is_quantized(data);
    for (index, input) in inner.inputs.iter_mut().enumerate() {
        let Some(id) = *input else { continue };
        let tensor = &graph.tensors[id];
        *input = Some(match layer {
            Some(layer) if index == layer.bias && integers => real_bias(graph, node, layer)?,
            Some(_) if index == WEIGHTS && !integers && reads_as_stored(node, tensor) => id,
            _ if is_half(tensor) || is_quantized(tensor) => {
                append(graph, Builtin::Dequantize, &[id], DataType::F32)
            }
            _ => id,
        });
    }
    let hint = graph.tensors[output].shape.clone();
    let mut result = add(graph, TensorInfo::new(DataType::F32, &hint));
    inner.outputs[0] = result;
    graph.nodes.push(inner.into());
    match curve {
        Some(Curve::Tanh) => result = append(graph, Builtin::Tanh, &[result], DataType::F32),
        Some(Curve::SignBit) => {
            let zero = add(graph, TensorInfo::of(&[], &[0f32]).ok()?);
            let negative = append(graph, Builtin::Less, &[result, zero], DataType::Bool);
            result = append(graph, Builtin::Cast, &[negative], DataType::F32);
        }
        None => {}
    }
    if graph.tensors[output].dtype == DataType::F32 {
        Arc::make_mut(graph.nodes.last_mut()?).outputs[0] = output;
    } else {
        let code = if is_half(&graph.tensors[output]) { Builtin::Cast } else { Builtin::Quantize };
        graph.nodes.push(Node::builtin(code, &[result], output, ()).into());
    }
    Some(())
}

/// Whether a layer with float input takes these weights without a conversion.
fn reads_as_stored(node: &Node, weights: &TensorInfo) -> bool {
    use Builtin::{Conv2d, FullyConnected, TransposeConv};
    match weights.dtype {
        DataType::F16 => matches!(node.code(), Some(Conv2d | FullyConnected | TransposeConv)),
        _ => !is_half(weights) && !has_zero_point(weights),
    }
}

fn lacks_half_kernel(graph: &Graph, node: &Node) -> bool {
    use Builtin::*;
    let is_layer = Layer::of(node).is_some();
    let singles_only =
        [AveragePool2d, Cumsum, L2Pool2d, LocalResponseNormalization, MaxPool2d, ResizeBilinear];
    let needs_widening = |(index, input): (usize, &Option<TensorId>)| {
        let tensor = input.map(|id| &graph.tensors[id]);
        tensor.is_some_and(|tensor| is_half(tensor) && !(index == WEIGHTS && reads_as_stored(node, tensor)))
    };
    (is_layer || node.code().is_some_and(|code| singles_only.contains(&code)))
        && node.inputs.iter().enumerate().any(needs_widening)
}

/// Only integer layers take a zero point for their weights, one for all channels, and depthwise ones for `u8`.
fn lacks_zero_point_kernel(graph: &Graph, node: &Node) -> bool {
    let operands = Layer::of(node).and_then(|layer| node.input(layer.data).zip(node.input(WEIGHTS)));
    operands.is_some_and(|(data, weights)| {
        let weights = &graph.tensors[weights];
        has_zero_point(weights)
            && (!is_quantized(&graph.tensors[data])
                || weights.quantization().is_some_and(|table| table.scales.len() > 1)
                || node.is(Builtin::DepthwiseConv2d) && weights.dtype != DataType::U8)
    })
}

/// A fused activation that is no clamp.
enum Curve {
    Tanh,
    SignBit,
}

/// A node's curve, and its options without it. Recurrent ops apply their own.
fn take_curve(node: &Node) -> Option<(Curve, Options)> {
    fn take<T: Table + Into<Options>>(
        node: &Node,
        field: fn(&mut T) -> &mut Activation,
    ) -> Option<(Curve, Options)> {
        let mut table: T = node.options().ok()?;
        let curve = match std::mem::replace(field(&mut table), Activation::None) {
            Activation::Tanh => Curve::Tanh,
            Activation::SignBit => Curve::SignBit,
            _ => return None,
        };
        Some((curve, table.into()))
    }
    use Builtin::*;
    match node.code()? {
        Add => take::<options::Add>(node, |it| &mut it.activation),
        AveragePool2d | L2Pool2d | MaxPool2d => take::<options::Pool2d>(node, |it| &mut it.activation),
        Conv2d => take::<options::Conv2d>(node, |it| &mut it.activation),
        Conv3d | Conv3dTranspose => take::<options::Conv3d>(node, |it| &mut it.activation),
        DepthwiseConv2d => take::<options::DepthwiseConv2d>(node, |it| &mut it.activation),
        Div => take::<options::Div>(node, |it| &mut it.activation),
        FullyConnected => take::<options::FullyConnected>(node, |it| &mut it.activation),
        Mul => take::<options::Mul>(node, |it| &mut it.activation),
        Sub => take::<options::Sub>(node, |it| &mut it.activation),
        TransposeConv => take::<options::TransposeConv>(node, |it| &mut it.activation),
        _ => None,
    }
}

/// An integer layer's bias counts in steps of the input's scale times the weights', whatever it declares.
fn real_bias(graph: &mut Graph, node: &Node, layer: Layer) -> Option<TensorId> {
    let input_scale = graph.tensors[node.input(layer.data)?].quantized().ok()?.scale;
    let weight_scales = graph.tensors[node.input(WEIGHTS)?].quantization()?.scales;
    let scales: Vec<_> = weight_scales.iter().map(|scale| scale * input_scale).collect();
    let scales = add(graph, TensorInfo::of(&[scales.len()], &scales).ok()?);
    let steps = append(graph, Builtin::Cast, &[node.input(layer.bias)?], DataType::F32);
    Some(append(graph, Builtin::Mul, &[steps, scales], DataType::F32))
}

fn add(graph: &mut Graph, tensor: TensorInfo) -> TensorId {
    graph.tensors.push(tensor);
    graph.tensors.len() - 1
}

/// Appends an elementwise node, and gives its result.
fn append(graph: &mut Graph, code: Builtin, inputs: &[TensorId], dtype: DataType) -> TensorId {
    let output = add(graph, TensorInfo::new(dtype, &graph.tensors[inputs[0]].shape));
    graph.nodes.push(Node::builtin(code, inputs, output, ()).into());
    output
}
