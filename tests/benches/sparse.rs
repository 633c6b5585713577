//! Time against density, sparse and dense: `cargo bench -p flintlite-tests --bench sparse [NAME]`.
//!
//! The constants of the cost rule come from these tables. A `!` marks a choice that is the slower
//! one by over a tenth.

use std::time::{Duration, Instant};

use flintlite::{Interpreter, Options};
use flintlite_tests::prelude::*;
use flintlite_tests::sparse::{BLOCKS_1X4, CSR, Layout, POINTWISE};
use flintlite_tests::{invoke, load, plan_of};

const ENTRIES: &[f64] = &[0.0003, 0.001, 0.003, 0.01, 0.03, 0.1];
const WEIGHTS: &[f64] = &[0.05, 0.1, 0.2, 0.3, 0.5, 0.7];

/// Builds a graph of some density, and gives its result.
type Build = fn(&mut Net, f64) -> usize;

const GRAPHS: &[(&str, &[f64], Build)] = &[
    ("sum((a + b) * c), 2048x2048", ENTRIES, |net, density| merge(net, 2048, density, true)),
    ("sum((a + b) * c), 2048x2048, unsorted", ENTRIES, |net, density| merge(net, 2048, density, false)),
    ("sum((a + b) * c), 256x256", ENTRIES, |net, density| merge(net, 256, density, true)),
    ("a + dense, 512x512", ENTRIES, |net, density| with_dense(net, Builtin::Add, &[512, 512], density)),
    ("a * row, 512x512", ENTRIES, |net, density| with_dense(net, Builtin::Mul, &[512], density)),
    ("sum(a), 512x512", ENTRIES, |net, density| {
        let list = list(net, [512, 512], density, true);
        net.sum(list, &[0])
    }),
    ("a times weights, 32x20000x32", ENTRIES, |net, density| {
        let inputs = [list(net, [32, 20_000], density, true), net.graph.add(noise(&[32, 20_000], 1))];
        net.op(Builtin::FullyConnected, &inputs, ())
    }),
    ("a times dense, 512x512x256", ENTRIES, |net, density| {
        let inputs = [list(net, [512, 512], density, true), net.dense(&[512, 256])];
        net.op(Builtin::BatchMatmul, &inputs, ())
    }),
    ("dense times a, 64x512x512", ENTRIES, |net, density| {
        let inputs = [net.dense(&[64, 512]), list(net, [512, 512], density, true)];
        net.op(Builtin::BatchMatmul, &inputs, ())
    }),
    ("pruned 1x1, 784x192x192", WEIGHTS, |net, density| pointwise(net, [28, 192, 192], density)),
    ("pruned 1x1, 2304x16x64", WEIGHTS, |net, density| pointwise(net, [48, 16, 64], density)),
    ("pruned 1x1, 2304x64x16", WEIGHTS, |net, density| pointwise(net, [48, 64, 16], density)),
    ("pruned 1x1, 36x384x96", WEIGHTS, |net, density| pointwise(net, [6, 384, 96], density)),
    ("pruned, 16x1024x1024, 1x4 blocks", WEIGHTS, |net, density| layer(net, 16, BLOCKS_1X4, density, false)),
    ("pruned, 4x1024x1024", WEIGHTS, |net, density| layer(net, 4, CSR, density, false)),
    ("pruned, 1x1024x1024, 1x4 blocks", WEIGHTS, |net, density| layer(net, 1, BLOCKS_1X4, density, false)),
    ("pruned, 1x1024x1024", WEIGHTS, |net, density| layer(net, 1, CSR, density, false)),
    ("pruned int8, 64x1024x1024, 1x4 blocks", WEIGHTS, |net, density| {
        layer(net, 64, BLOCKS_1X4, density, true)
    }),
    ("pruned int8, 1x1024x1024, 1x4 blocks", WEIGHTS, |net, density| {
        layer(net, 1, BLOCKS_1X4, density, true)
    }),
];

fn list(net: &mut Net, shape: [usize; 2], density: f64, sorted: bool) -> usize {
    net.list(&shape, ((shape[0] * shape[1]) as f64 * density) as usize, 0.0, sorted)
}

fn merge(net: &mut Net, side: usize, density: f64, sorted: bool) -> usize {
    let [a, b, c] = [(); 3].map(|()| list(net, [side; 2], density, sorted));
    let union = net.op(Builtin::Add, &[a, b], ());
    let product = net.op(Builtin::Mul, &[union, c], ());
    net.sum(product, &[1])
}

fn with_dense(net: &mut Net, op: Builtin, shape: &[usize], density: f64) -> usize {
    let inputs = [list(net, [512, 512], density, true), net.dense(shape)];
    net.op(op, &inputs, ())
}

fn pointwise(net: &mut Net, [side, depth, units]: [usize; 3], density: f64) -> usize {
    let dense = f32s(&[units, 1, 1, depth], &net.pruned(units * depth, density, 1));
    let inputs = [
        net.dense(&[1, side, side, depth]),
        net.densify(&dense, POINTWISE),
        net.graph.add(noise(&[units], 1)),
    ];
    net.op(Builtin::Conv2d, &inputs, options::Conv2d { stride_w: 1, stride_h: 1, ..Default::default() })
}

fn layer(net: &mut Net, rows: usize, layout: Layout, density: f64, quantized: bool) -> usize {
    let values = net.pruned(1 << 20, density, layout.blocks.first().map_or(1, |block| block.1));
    let (input, weights) = if quantized {
        let steps: Vec<_> = values.iter().map(|value| (value * 4.0) as i8).collect();
        (noise_i8(&[rows, 1024], 1).quantized(0.1, 0), Tensor::of(&[1024; 2], &steps).quantized(0.01, 0))
    } else {
        (noise(&[rows, 1024], 1), f32s(&[1024; 2], &values))
    };
    let inputs = [net.feed(input.clone()), net.densify(&weights, layout)];
    net.graph.apply(Builtin::FullyConnected, &inputs, (), &input)
}

/// The shortest invoke in microseconds.
fn time(interpreter: &mut Interpreter) -> f64 {
    let started = Instant::now();
    let mut best = Duration::MAX;
    while started.elapsed() < Duration::from_millis(50) {
        let before = Instant::now();
        interpreter.invoke().unwrap();
        best = best.min(before.elapsed());
    }
    best.as_secs_f64() * 1e6
}

fn main() {
    let filter = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    println!("density: sparse µs / dense µs, and the rule's choice");
    for (name, densities, build) in GRAPHS.iter().filter(|graph| graph.0.contains(&filter)) {
        print!("{name:40}");
        for &density in *densities {
            let mut net = Net::seeded(1);
            let output = build(&mut net, density);
            let model = load(&net.model(&[output])).unwrap();
            let [mut sparse, mut dense, mut chosen] = ["sparse-cost-rule", "sparse-expand", ""].map(|off| {
                let mut interpreter =
                    Interpreter::with_options(&model, &Options::new().without_rewrite(off)).unwrap();
                invoke(&mut interpreter, &net.inputs).unwrap();
                interpreter
            });
            let times = [time(&mut sparse), time(&mut dense)];
            let is_dense = plan_of(&mut chosen) == plan_of(&mut dense);
            let is_wrong = times[usize::from(is_dense)] > 1.1 * times[usize::from(!is_dense)];
            let choice = if is_dense { 'D' } else { 'S' };
            let mark = if is_wrong { '!' } else { ' ' };
            print!(" {density}: {:.1} / {:.1} {choice}{mark}", times[0], times[1]);
        }
        println!();
    }
}
