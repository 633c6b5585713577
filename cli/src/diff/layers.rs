//! A graph as layers, without the differences that a converter makes between a model and its quantized twin.

use flintlite_schema::{Builtin, OpCode, Operator, Subgraph};

use crate::array::{is_float, is_integer};

/// An input, or a result that depends on the inputs.
pub struct Layer {
    /// `None` for an input.
    pub node: Option<usize>,
    pub form: Form,
    /// The tensor that holds its values: the node's result, after any activation or quantization of its own.
    pub tensor: usize,
    /// The names of that tensor and of those that it stands for.
    pub names: Vec<String>,
    /// The layers that it reads, which come before it.
    pub parents: Vec<usize>,
}

/// What twin layers have in common.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Form {
    pub op: String,
    /// Which of the node's results it is.
    result: usize,
    pub shape: Vec<usize>,
    /// The shapes of its weights.
    weights: Vec<Vec<usize>>,
}

/// In the graph's order, after the inputs in the order given.
pub fn of(graph: &Subgraph, inputs: impl IntoIterator<Item = usize>) -> Vec<Layer> {
    let mut readers = vec![0usize; graph.tensors.len()];
    for &tensor in
        graph.operators.iter().flat_map(|operator| operator.inputs.iter().flatten()).chain(&graph.outputs)
    {
        readers[tensor] += 1;
    }
    let mut layers = Vec::new();
    // The layer that each tensor comes from. Weights have none.
    let mut sources = vec![None; graph.tensors.len()];
    let layer = |node, op, result, weights, tensor: usize, parents| {
        let stored = &graph.tensors[tensor];
        let form = Form { op, result, shape: stored.shape.to_vec(), weights };
        Layer { node, form, tensor, names: vec![stored.name.clone()], parents }
    };
    for tensor in inputs {
        sources[tensor] = Some(layers.len());
        layers.push(layer(None, "input".into(), 0, Vec::new(), tensor, Vec::new()));
    }
    for (node, operator) in graph.operators.iter().enumerate() {
        let operands = || operator.inputs.iter().flatten().copied();
        let parents: Vec<usize> = operands().filter_map(|tensor| sources[tensor]).collect();
        if parents.is_empty() {
            continue;
        }
        if let (&[parent], &[Some(input)], &[output]) =
            (&parents[..], &operator.inputs[..], &operator.outputs[..])
        {
            let parent_layer: &mut Layer = &mut layers[parent];
            let is_sole_use = readers[input] == 1 && parent_layer.tensor == input;
            let is_absorbed =
                is_sole_use && finishes(operator, parent_layer, is_float(graph.tensors[input].dtype));
            if is_absorbed {
                parent_layer.tensor = output;
            }
            if is_absorbed
                || matches!(operator.code, OpCode::Builtin(Builtin::Quantize | Builtin::Dequantize))
            {
                parent_layer.names.push(graph.tensors[output].name.clone());
                sources[output] = Some(parent);
                continue;
            }
        }
        let constants =
            operands().filter(|&tensor| sources[tensor].is_none()).map(|tensor| &graph.tensors[tensor].shape);
        // A converter may add a bias of zeros, so vectors do not count.
        let weights: Vec<_> =
            constants.filter(|shape| shape.rank() > 1).map(|shape| shape.to_vec()).collect();
        for (result, &tensor) in operator.outputs.iter().enumerate() {
            sources[tensor] = Some(layers.len());
            layers.push(layer(
                Some(node),
                operator.code.to_string(),
                result,
                weights.clone(),
                tensor,
                parents.clone(),
            ));
        }
    }
    layers
}

/// Whether the operator is one that the twin may have fused into the layer before it.
fn finishes(operator: &Operator, layer: &Layer, is_of_floats: bool) -> bool {
    match operator.code {
        OpCode::Builtin(Builtin::Relu | Builtin::Relu6 | Builtin::ReluN1To1) => layer.node.is_some(),
        OpCode::Builtin(Builtin::Quantize) => is_of_floats,
        _ => false,
    }
}

impl Layer {
    pub fn holds_numbers(&self, graph: &Subgraph) -> bool {
        let dtype = graph.tensors[self.tensor].dtype;
        is_float(dtype) || is_integer(dtype) || dtype == flintlite::DataType::Bool
    }
}
