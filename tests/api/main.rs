//! The stable Rust API, used as a program would use it.

mod buffers;
mod custom_ops;
mod files;
mod models;
mod registry;
mod resizing;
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

/// An RNN of one unit, whose output is the sum of all its inputs so far. A second input is negated.
fn accumulator() -> Subgraph {
    let mut net = Net::default();
    let one = f32s(&[1, 1], &[1.]);
    let state = Tensor { is_variable: true, ..one.without_data() };
    let input = net.input(&[1, 1]);
    let other = net.input(&[2]);
    let [weights, bias, state] = [one, f32s(&[1], &[0.]), state].map(|tensor| net.graph.add(tensor));
    let sum = net.op(Builtin::Rnn, &[input, weights, weights, bias, state], ());
    let negated = net.op(Builtin::Neg, &[other], ());
    Subgraph { outputs: vec![sum, negated], ..net.graph }
}

fn floats(interpreter: &Interpreter, output: usize) -> Vec<f32> {
    interpreter.output(output).unwrap().data().unwrap().to_vec()
}

fn interpreter(model: impl Into<Model>) -> Interpreter {
    Interpreter::new(&flintlite_tests::load(&model.into()).unwrap()).unwrap()
}

#[track_caller]
fn assert_fails<T>(result: Result<T>, kind: ErrorKind, text: &str) {
    let error = result.err().expect("an error");
    assert!(error.kind() == kind && error.to_string().contains(text), "{error:?}");
}
