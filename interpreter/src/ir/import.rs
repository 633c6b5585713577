//! From the checked file to graphs.

use std::collections::HashMap;
use std::sync::Arc;

use flintlite_schema::{self as schema, Builtin, Bytes, OpCode, Quantization};

use super::legalize::legalize;
use super::{Blocks, Constant, Graph, Node, Operation, TensorInfo};

/// Constants by address and length.
type Constants = HashMap<(usize, usize), Constant>;

pub(crate) fn import(file: &schema::Model) -> Vec<Graph> {
    let mut constants = Constants::new();
    let mut graphs: Vec<_> =
        (0..file.subgraphs.len()).map(|index| subgraph(file, index, &mut constants)).collect();
    // A signature may expose a tensor that its subgraph does not list.
    let marks = |graph: &Graph| {
        let mut listed = vec![false; graph.tensors.len()];
        graph.outputs.iter().for_each(|&id| listed[id] = true);
        listed
    };
    let mut listed: Vec<_> = graphs.iter().map(marks).collect();
    for schema::Signature { subgraph, outputs, .. } in &file.signatures {
        let is_new = |&id: &usize| !std::mem::replace(&mut listed[*subgraph][id], true);
        graphs[*subgraph].outputs.extend(outputs.iter().map(|port| port.1).filter(is_new));
    }
    graphs
}

fn subgraph(file: &schema::Model, index: usize, constants: &mut Constants) -> Graph {
    let source = &file.subgraphs[index];
    let mut graph = Graph {
        index,
        tensors: source.tensors.iter().map(|source| tensor(source, constants)).collect(),
        nodes: Vec::with_capacity(source.operators.len()),
        inputs: source.inputs.clone(),
        outputs: source.outputs.clone(),
        initial: source
            .inputs
            .iter()
            .filter_map(|&id| Some((id, source.tensors[id].initial.clone()?)))
            .collect(),
        ..Graph::default()
    };
    fill_empty_constants(&mut graph, source);
    for (id, tensor) in source.tensors.iter().enumerate() {
        if let Some(&Quantization::Blockwise { scales, zero_points, block_size }) =
            tensor.quantization.as_deref()
        {
            let table = |id: usize| TensorInfo { blocks: None, ..graph.tensors[id].clone() };
            let blocks =
                Blocks { size: block_size, scales: table(scales), zero_points: zero_points.map(table) };
            graph.tensors[id].blocks = Some(Arc::new(blocks));
        }
    }
    for (number, operator) in source.operators.iter().enumerate() {
        let mut node = node(operator, number);
        if !node.is(Builtin::Densify) {
            densify_inputs(&mut graph, &mut node);
        }
        legalize(&mut graph, node);
    }
    graph
}

fn tensor(source: &schema::Tensor, constants: &mut Constants) -> TensorInfo {
    let shared = |data: &schema::Bytes| {
        let entry = constants.entry((data.as_ptr().addr(), data.len()));
        entry.or_insert_with(|| Constant::new(data.clone())).clone()
    };
    TensorInfo { constant: source.data.as_ref().map(shared), ..TensorInfo::from_file(source) }
}

/// An empty constant, such as the shape of a scalar, has no buffer in the file.
fn fill_empty_constants(graph: &mut Graph, source: &schema::Subgraph) {
    let mut supplied = vec![false; graph.tensors.len()];
    let computed = source.operators.iter().flat_map(|operator| &operator.outputs);
    computed.chain(&source.inputs).for_each(|&id| supplied[id] = true);
    let nothing = Constant::new(Bytes::default());
    for (tensor, supplied) in graph.tensors.iter_mut().zip(supplied) {
        if !supplied && !tensor.is_variable && tensor.is_empty() {
            tensor.constant.get_or_insert_with(|| nothing.clone());
        }
    }
}

fn node(operator: &schema::Operator, number: usize) -> Node {
    let operation = match &operator.code {
        OpCode::Builtin(code) => Operation::Builtin(*code),
        OpCode::Custom(name) => Operation::Custom(Arc::clone(name)),
        code => Operation::Custom(code.to_string().into()),
    };
    Node {
        inputs: operator.inputs[..].into(),
        intermediates: operator.intermediates.clone(),
        options: operator.options.clone(),
        custom_options: operator.custom_options.clone(),
        sources: [number][..].into(),
        ..Node::new(operation, &[], &operator.outputs)
    }
}

/// Puts a DENSIFY before each sparse constant, so that no other kernel need know the format.
fn densify_inputs(graph: &mut Graph, node: &mut Node) {
    for input in node.inputs.iter_mut().flatten() {
        let sparse = &graph.tensors[*input];
        if sparse.sparsity.is_some() {
            let dense = graph.tensors.len();
            graph.tensors.push(sparse.like(&sparse.shape));
            let densify = Node::builtin(Builtin::Densify, &[*input], dense, ());
            graph.nodes.push(Node { sources: node.sources.clone(), ..densify }.into());
            *input = dense;
        }
    }
}
