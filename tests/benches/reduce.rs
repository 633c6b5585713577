//! Times STABLEHLO_REDUCE beside SUM on one thread, over each axis of 1024 x 1024 floats:
//! `cargo bench -p flintlite-tests --bench reduce`.

use std::time::{Duration, Instant};

use flintlite::{Interpreter, Result};
use flintlite_tests::prelude::*;
use flintlite_tests::{invoke, load};

const SHAPE: [usize; 2] = [1024, 1024];
const ROUNDS: usize = 30;
const RUNS: usize = 20;

/// `a + b`, or `a + b + a * b`.
fn body(three_ops: bool) -> Subgraph {
    let mut graph = Subgraph::default();
    let scalar = f32s(&[], &[0.0]);
    let pair = [graph.add_input(&scalar), graph.add_input(&scalar)];
    let mut result = graph.apply(Builtin::StablehloAdd, &pair, (), &scalar);
    if three_ops {
        let product = graph.apply(Builtin::StablehloMultiply, &pair, (), &scalar);
        result = graph.apply(Builtin::StablehloAdd, &[result, product], (), &scalar);
    }
    graph.outputs = vec![result];
    graph
}

/// REDUCE with the body, or SUM without one.
fn interpreter(axis: i32, body: Option<Subgraph>) -> Result<Interpreter> {
    let values: Vec<_> = Random(1).floats(SHAPE[0] * SHAPE[1]).iter().map(|x| x / 100.0).collect();
    let (case, operand) = match body {
        None => (Case::op("", Builtin::Sum, ()), i32s(&[], &[axis])),
        Some(_) => {
            let options = options::StablehloReduce { dimensions: vec![axis.into()], body: 1 };
            (Case::op("", Builtin::StablehloReduce, options), f32s(&[], &[0.0]))
        }
    };
    let mut case = case.input(f32s(&SHAPE, &values)).constant(operand).gives(f32s(&[], &[0.0]));
    case.model.subgraphs.extend(body);
    let mut interpreter = Interpreter::new(&load(&case.model)?)?;
    invoke(&mut interpreter, &case.calls[0].inputs)?;
    Ok(interpreter)
}

/// Each one's least time for an invoke, in microseconds. They take turns, so that all meet the same noise.
fn times(mut interpreters: [Interpreter; 3]) -> Result<[f64; 3]> {
    let mut least = [Duration::MAX; 3];
    for run in 0..ROUNDS * 3 * RUNS {
        let index = run / RUNS % 3;
        let started = Instant::now();
        interpreters[index].invoke()?;
        least[index] = least[index].min(started.elapsed());
    }
    Ok(least.map(|time| time.as_secs_f64() * 1e6))
}

fn main() -> Result<()> {
    for axis in 0..2 {
        let [sum, add, three] =
            [None, Some(body(false)), Some(body(true))].map(|body| interpreter(axis, body));
        let micros = times([sum?, add?, three?])?;
        for (name, time) in ["SUM", "REDUCE, add body", "REDUCE, three-op body"].into_iter().zip(micros) {
            println!("axis {axis}  {name:<21} {time:6.0} µs  {:.2} x SUM", time / micros[0]);
        }
    }
    Ok(())
}
