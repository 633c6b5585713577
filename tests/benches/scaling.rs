//! Times loading, planning and a first invoke on graphs of 10,000 and 100,000 nodes.
//! Linear growth gives a ratio near 10, and quadratic growth one near 100.

use std::time::Instant;

use flintlite::{Interpreter, Result};
use flintlite_schema::Signature;
use flintlite_tests::prelude::*;

fn like() -> Tensor {
    noise(&[1, 4], 0)
}

/// Each node takes the last one's result.
fn chain(count: usize, link: impl Fn(&mut Subgraph, usize, usize) -> usize) -> Model {
    let mut graph = Subgraph::default();
    let input = graph.add_input(&like());
    graph.outputs = vec![(0..count).fold(input, |last, index| link(&mut graph, last, index))];
    graph.into()
}

fn with_constant(graph: &mut Subgraph, code: Builtin, input: usize, constant: Tensor) -> usize {
    let constant = graph.add(constant);
    graph.apply(code, &[input, constant], (), &like())
}

/// Every node reads the one input, or has its own, and gives an output.
fn fan(count: usize, own_inputs: bool) -> Subgraph {
    let mut graph = Subgraph::default();
    let first = graph.add_input(&like());
    for _ in 0..count {
        let input = if own_inputs { graph.add_input(&like()) } else { first };
        let output = graph.apply(Builtin::Neg, &[input], (), &like());
        graph.outputs.push(output);
    }
    graph
}

fn joined_fan(count: usize, code: Builtin) -> Model {
    let mut graph = fan(count, false);
    graph.outputs = vec![graph.apply(code, &graph.outputs.clone(), (), &like())];
    graph.into()
}

fn named_fan(count: usize) -> Model {
    let graph = fan(count, true);
    let named = |ids: &[usize]| ids.iter().map(|&id| (id.to_string(), id)).collect();
    let signature =
        Signature { inputs: named(&graph.inputs), outputs: named(&graph.outputs), ..Default::default() };
    Model { signatures: vec![signature], ..graph.into() }
}

/// Each node calls a subgraph of its own, which is also a signature.
fn calls(count: usize) -> Model {
    let mut model = chain(count, |graph, x, index| {
        let options = options::StablehloComposite { decomposition: index as i32 + 1, ..Default::default() };
        graph.apply(Builtin::StablehloComposite, &[x], options, &like())
    });
    model.subgraphs.resize(count + 1, fan(1, false));
    model.signatures = (1..=count).map(|subgraph| Signature { subgraph, ..Default::default() }).collect();
    model
}

/// Makes a graph of this many nodes.
type Build = fn(usize) -> Model;

const GRAPHS: &[(&str, Build)] = &[
    ("chain of NEG", |count| chain(count, |graph, x, _| graph.apply(Builtin::Neg, &[x], (), &like()))),
    ("chain of ADD and MUL", |count| {
        chain(count, |graph, x, index| {
            with_constant(graph, [Builtin::Add, Builtin::Mul][index % 2], x, like())
        })
    }),
    ("chain of TRANSPOSE", |count| {
        chain(count, |graph, x, _| with_constant(graph, Builtin::Transpose, x, i32s(&[2], &[1, 0])))
    }),
    ("chain of layers", |count| {
        chain(count, |graph, x, index| match index % 3 {
            0 => with_constant(graph, Builtin::FullyConnected, x, noise(&[4, 4], 0)),
            1 => with_constant(graph, Builtin::Add, x, like()),
            _ => graph.apply(Builtin::Relu, &[x], (), &like()),
        })
    }),
    ("chain of constants", |count| {
        chain(count, |graph, x, index| {
            let input = if index == 0 { graph.add(like()) } else { x };
            graph.apply(Builtin::Neg, &[input], (), &like())
        })
    }),
    ("chain of calls", calls),
    ("fan out", |count| fan(count, false).into()),
    ("fan into CONCATENATION", |count| joined_fan(count, Builtin::Concatenation)),
    ("fan into ADD_N", |count| joined_fan(count, Builtin::AddN)),
    ("fan of inputs", named_fan),
];

fn milliseconds(model: &Model) -> Result<f64> {
    let file = model.to_bytes();
    let started = Instant::now();
    let mut interpreter = Interpreter::new(&flintlite::Model::from_bytes(file)?)?;
    for index in 0..model.subgraphs[0].inputs.len() {
        interpreter.input_mut(index)?.data_mut::<f32>()?.fill(0.5);
    }
    interpreter.invoke()?;
    (0..model.subgraphs[0].outputs.len()).try_for_each(|index| interpreter.output(index).map(drop))?;
    Ok(started.elapsed().as_secs_f64() * 1e3)
}

fn main() -> Result<()> {
    println!("{:24}{:>14}{:>14}{:>7}", "graph", "10,000 nodes", "100,000 nodes", "ratio");
    for (name, build) in GRAPHS {
        let small = milliseconds(&build(10_000))?;
        let large = milliseconds(&build(100_000))?;
        println!("{name:24}{small:11.0} ms{large:11.0} ms{:7.1}", large / small);
    }
    Ok(())
}
