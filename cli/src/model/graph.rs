//! What the operators just before an output say about its meaning.

use flintlite_schema::flexbuffer::Flex;
use flintlite_schema::{Builtin, OpCode, Operator, Subgraph};

/// The operator that computes a tensor's values, past those that only reshape or convert them.
fn origin(graph: &Subgraph, mut tensor: usize) -> Option<&Operator> {
    use Builtin::{Cast, Dequantize, ExpandDims, Quantize, Reshape, ResizeNearestNeighbor, Squeeze};
    for operator in graph.operators.iter().rev() {
        if !operator.outputs.contains(&tensor) {
            continue;
        }
        let OpCode::Builtin(
            Cast | Dequantize | ExpandDims | Quantize | Reshape | ResizeNearestNeighbor | Squeeze,
        ) = operator.code
        else {
            return Some(operator);
        };
        tensor = (*operator.inputs.first()?)?;
    }
    None
}

/// The result of a convolution.
pub struct FeatureMap {
    pub height: usize,
    pub width: usize,
    pub depth: usize,
}

/// The feature maps that were flattened and joined to make a tensor, in their order there.
pub fn feature_maps(graph: &Subgraph, tensor: usize) -> Option<Vec<FeatureMap>> {
    /// Detectors have five or six. Each is a search of the graph.
    const MOST_MAPS: usize = 16;
    let last = origin(graph, tensor)?;
    let parts = match last.code {
        OpCode::Builtin(Builtin::Concatenation) => last.inputs.clone(),
        _ => vec![Some(tensor)],
    };
    let map = |part: &Option<usize>| match graph.tensors[*origin(graph, (*part)?)?.outputs.first()?].shape[..]
    {
        [1, height, width, depth] => Some(FeatureMap { height, width, depth }),
        _ => None,
    };
    (parts.len() <= MOST_MAPS).then(|| parts.iter().map(map).collect())?
}

pub fn is_softmax(graph: &Subgraph, tensor: usize) -> bool {
    origin(graph, tensor).is_some_and(|operator| {
        matches!(operator.code, OpCode::Builtin(Builtin::Softmax | Builtin::LogSoftmax))
    })
}

/// How many classes there are, if the tensor holds the numbers of classes.
pub fn class_count(graph: &Subgraph, tensor: usize) -> Option<usize> {
    let operator = origin(graph, tensor)?;
    let input = |index: usize| Some(&graph.tensors[(*operator.inputs.get(index)?)?]);
    match &operator.code {
        OpCode::Builtin(Builtin::ArgMax) => {
            // The low half of an int64 axis is the same number.
            let axis = i32::from_le_bytes(*input(1)?.data.as_ref()?.first_chunk()?);
            let shape = &input(0)?.shape;
            let axis = axis.checked_rem_euclid(shape.rank() as i32)?;
            Some(shape[axis as usize]).filter(|&count| count > 1)
        }
        OpCode::Custom(name) if &**name == "TFLite_Detection_PostProcess" => {
            Flex::root(&operator.custom_options)?.get("num_classes")?.int()?.try_into().ok()
        }
        _ => None,
    }
}
