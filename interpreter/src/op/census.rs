//! What a model's sizes say about keeping packed copies of its weights.

use std::sync::Arc;

use crate::ir::{Graph, TensorId};

/// More weights come from memory at each run, packed or not, and a second copy of them would be felt.
const LARGE_MODEL_BYTES: usize = 16 << 20;
/// No more than this can stay in a last-level cache, where packed weights are read quicker than stored ones.
const CACHED_BYTES: usize = 32 << 20;
/// With so many weights for each activation, reading them takes most of a graph's time.
const WEIGHTS_TO_ACTIVATIONS: usize = 8;

/// It goes by the shapes in the file, so a resize does not change it.
#[derive(Default)]
pub(crate) struct Census {
    pub is_large: bool,
    /// For each subgraph.
    weight_bound: Vec<bool>,
}

impl Census {
    pub fn of(graphs: &[Arc<Graph>]) -> Self {
        // Signatures share their weights, so the largest graph stands for the model.
        let bytes = graphs.iter().map(|graph| constant_bytes(graph)).max().unwrap_or(0);
        let weight_bound = graphs.iter().map(|graph| bytes <= CACHED_BYTES && is_weight_bound(graph));
        Self { is_large: bytes > LARGE_MODEL_BYTES, weight_bound: weight_bound.collect() }
    }

    /// Whether a subgraph spends its time on reading weights that a cache can hold.
    pub fn is_weight_bound(&self, subgraph: usize) -> bool {
        self.weight_bound.get(subgraph) == Some(&true)
    }
}

fn constant_bytes(graph: &Graph) -> usize {
    let constants = graph.tensors.iter().filter_map(|tensor| tensor.constant.as_ref());
    constants.map(|constant| constant.bytes().len()).fold(0, usize::saturating_add)
}

fn is_weight_bound(graph: &Graph) -> bool {
    let is_constant = |id: TensorId| graph.tensors[id].constant.is_some();
    let add = |total: usize, id: TensorId| total.saturating_add(graph.tensors[id].elements());
    let computing = graph.nodes.iter().filter(|node| !node.reads().all(is_constant));
    let activations = computing.flat_map(|node| &node.outputs).chain(&graph.inputs).copied().fold(0, add);
    let weights = (0..graph.tensors.len()).filter(|&id| is_constant(id)).fold(0, add);
    weights / WEIGHTS_TO_ACTIVATIONS >= activations
}

#[cfg(test)]
mod tests {
    use flintlite_schema::Builtin;

    use super::*;
    use crate::DataType;
    use crate::ir::{Node, TensorInfo};

    /// A square layer behind a DEQUANTIZE of its weights.
    fn layer(rows: usize, side: usize) -> Arc<Graph> {
        let floats = |rows| TensorInfo::new(DataType::F32, &[rows, side]);
        let weights = TensorInfo::of(&[side, side], &vec![0i8; side * side]).unwrap();
        let nodes = [
            Node::builtin(Builtin::Dequantize, &[1], 2, ()),
            Node::builtin(Builtin::FullyConnected, &[0, 2], 3, ()),
        ];
        Arc::new(Graph {
            tensors: vec![floats(rows), weights, floats(side), floats(rows)],
            nodes: nodes.map(Arc::new).into(),
            inputs: vec![0],
            ..Graph::default()
        })
    }

    #[test]
    fn few_rows_on_weights_that_fit_a_cache_are_weight_bound() {
        let census = Census::of(&[layer(4, 256), layer(100, 256)]);
        assert!(census.is_weight_bound(0) && !census.is_weight_bound(1) && !census.is_large);
        let census = Census::of(&[layer(4, 256), layer(4, 6000)]);
        assert!(!census.is_weight_bound(0) && !census.is_weight_bound(1) && census.is_large);
    }
}
