//! Small models. Most have no ops, so that their outputs show exactly what they were fed.

use flintlite_schema::{Builtin, DataType, Model, Subgraph, Tensor, options};

/// A length of -1 is a dynamic axis.
pub fn port(name: &str, dtype: DataType, lengths: &[i32]) -> Tensor {
    let shape: Vec<_> = lengths.iter().map(|length| length.unsigned_abs() as usize).collect();
    Tensor { name: name.into(), shape_signature: Some(lengths.into()), ..Tensor::new(dtype, &shape) }
}

/// Its outputs are its inputs.
pub fn echo(ports: &[Tensor]) -> Model {
    let mut graph = Subgraph::default();
    graph.outputs = ports.iter().map(|port| graph.add_input(port)).collect();
    graph.into()
}

pub fn typed(dtype: DataType, lengths: &[i32]) -> Model {
    echo(&[port("x", dtype, lengths)])
}

pub fn floats(lengths: &[i32]) -> Model {
    typed(DataType::F32, lengths)
}

/// Takes a picture of 4 by 4, and gives the other tensors as they are fed.
pub fn seeing(outputs: &[Tensor]) -> Model {
    let mut model = echo(&[&[port("image", DataType::U8, &[1, 4, 4, 3])], outputs].concat());
    model.subgraphs[0].outputs.remove(0);
    model
}

/// Picks rows of a table of 4 by 2.
pub fn lookup(index_name: &str) -> Model {
    let mut graph = Subgraph::default();
    let table = graph.add(Tensor::of(&[4, 2], &[0f32, 0.0, 1.0, 0.0, 2.0, 3.0, 0.0, 4.0]));
    let indices = graph.add_input(&port(index_name, DataType::I32, &[3]));
    let rows = port("rows", DataType::F32, &[3, 2]);
    graph.outputs = vec![graph.apply(Builtin::Gather, &[table, indices], options::Gather::default(), &rows)];
    graph.into()
}

/// A WHILE that goes on for as long as its input is true.
pub fn endless() -> Model {
    let flag = port("go", DataType::Bool, &[]);
    let mut graph = Subgraph::default();
    let input = graph.add_input(&flag);
    graph.outputs = vec![graph.apply(Builtin::While, &[input], options::While { cond: 1, body: 1 }, &flag)];
    Model { subgraphs: vec![graph, echo(&[flag]).subgraphs.remove(0)], ..Model::default() }
}
