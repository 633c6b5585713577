//! The stable Rust API, used as a program would use it.

mod custom_ops;
mod files;
mod models;
mod tensors;

use flintlite::{ErrorKind, Interpreter, Result};
use flintlite_tests::prelude::*;

fn named(name: &str, tensor: Tensor) -> Tensor {
    Tensor { name: name.into(), ..tensor }
}

/// `picked = table[index]`, where `index` has any length.
fn pick(table: Tensor) -> Subgraph {
    let mut graph = Subgraph::default();
    let index = Tensor { shape_signature: Some(vec![-1]), ..named("index", i32s(&[1], &[0])) };
    let inputs = [graph.add_input(&named("table", table.clone())), graph.add_input(&index)];
    graph.outputs = vec![graph.apply(Builtin::Gather, &inputs, (), &named("picked", table))];
    graph
}

fn interpreter(model: impl Into<Model>) -> Interpreter {
    Interpreter::new(&flintlite_tests::load(&model.into()).unwrap()).unwrap()
}

#[track_caller]
fn assert_fails<T>(result: Result<T>, kind: ErrorKind, text: &str) {
    let error = result.err().expect("an error");
    assert!(error.kind() == kind && error.to_string().contains(text), "{error:?}");
}
