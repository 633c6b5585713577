use flintlite::{ErrorKind, Interpreter, Limits, Options, Result};
use flintlite_schema::Quantization;
use flintlite_tests::prelude::*;
use flintlite_tests::{assert_same, invoke, load};

use crate::{chain, endless_loop, run_limited};

#[track_caller]
fn assert_limit(result: Result<Vec<Tensor>>, text: &str) {
    let error = result.unwrap_err();
    assert!(error.kind() == ErrorKind::Limit && error.to_string().contains(text), "{error}");
}

#[test]
fn each_limit_is_named_and_can_be_raised() {
    let input = [noise(&[2, 8, 64], 0)];
    let model = chain(Builtin::Neg, &input[0], 10).into();
    assert_limit(run_limited(&model, &input, |it| it.memory = 4000), "bytes of memory");
    assert_limit(run_limited(&model, &input, |it| it.rank = 2), "3 axes");
    assert_limit(run_limited(&model, &input, |it| it.tensors = 10), "11 tensors");
    assert_limit(run_limited(&model, &input, |it| it.nodes = 9), "10 nodes");
    run_limited(&model, &input, |it| (it.memory, it.rank, it.tensors, it.nodes) = (1 << 16, 3, 11, 10))
        .unwrap();
}

/// Limits apply only after loading, which would take minutes if each use walked the axes.
#[test]
fn many_uses_of_a_tensor_of_many_axes_load_in_linear_time() {
    let mut graph = Subgraph::default();
    let scales = graph.add(f32s(&vec![1; 1 << 19], &[1.]));
    let blocks = Quantization::Blockwise { scales, zero_points: None, block_size: 2 };
    graph.tensors.resize(1 << 16, Tensor::new(DataType::I4, &[2]).with(blocks));
    graph.add_op(Builtin::AddN, &vec![scales; 1 << 19], &[], ());
    assert_limit(run_limited(&graph.into(), &[], |_| ()), "524288 axes");
}

/// Each subgraph but the last calls the next `calls` times.
fn nested(depth: usize, calls: usize) -> Model {
    let like = f32s(&[], &[0.]);
    let caller = |index: usize| {
        let mut graph = chain(Builtin::StablehloComposite, &like, calls);
        let options = options::StablehloComposite { decomposition: index as i32 + 1, ..Default::default() };
        graph.operators.iter_mut().for_each(|operator| operator.options = options.clone().into());
        graph
    };
    Model {
        subgraphs: (0..depth).map(caller).chain([chain(Builtin::Neg, &like, 1)]).collect(),
        ..Model::default()
    }
}

#[test]
fn calls_cannot_nest_or_multiply_without_end() {
    let input = [f32s(&[], &[1.])];
    run_limited(&nested(32, 1), &input, |_| ()).unwrap();
    assert_limit(run_limited(&nested(5000, 1), &input, |_| ()), "nest past the limit of 32");
    assert_limit(run_limited(&nested(30, 2), &input, |it| it.nodes = 10_000), "limit of 10000");
}

#[test]
fn constants_cannot_grow_past_the_memory_limit() {
    let shape = i32s(&[2], &[1 << 15, 1 << 15]);
    let like = f32s(&[], &[1.]);
    let operands: [(_, &[&Tensor]); 4] = [
        (Builtin::Fill, &[&shape, &like]),
        (Builtin::BroadcastTo, &[&like, &shape]),
        (Builtin::Tile, &[&f32s(&[1, 1], &[1.]), &shape]),
        (Builtin::SparseToDense, &[&i32s(&[1, 2], &[0, 0]), &shape, &like, &like]),
    ];
    for (code, constants) in operands {
        let mut graph = Subgraph::default();
        let inputs: Vec<_> = constants.iter().map(|&constant| graph.add(constant.clone())).collect();
        graph.outputs = vec![graph.apply(code, &inputs, (), &like)];
        assert_limit(run_limited(&graph.into(), &[], |it| it.memory = 1 << 20), "bytes of memory");
    }
}

#[test]
fn a_growing_loop_stops_at_the_memory_limit() {
    let like = f32s(&[1], &[0.]);
    let model = endless_loop(|body, list| body.apply(Builtin::Concatenation, &[list, list], (), &like));
    let inputs = [Tensor::of(&[], &[true]), like.clone()];
    assert_limit(run_limited(&model, &inputs, |it| it.memory = 1 << 20), "bytes of memory");
}

#[test]
fn a_failed_allocation_is_an_error() {
    let model = chain(Builtin::Neg, &Tensor::new(DataType::F32, &[1 << 28, 1 << 28]), 1).into();
    assert_limit(run_limited(&model, &[], |it| it.memory = usize::MAX), "memory");
}

#[test]
fn nested_branches_fit_a_small_stack() {
    let flag = Tensor::of(&[], &[true]);
    let value = f32s(&[], &[1.]);
    let level = |index: i32| {
        let mut graph = Subgraph::default();
        let inputs = [graph.add_input(&flag), graph.add_input(&value)];
        let options = options::If { then_branch: index + 1, else_branch: 32 };
        let output = match index {
            32 => graph.apply(Builtin::Neg, &inputs[1..], (), &value),
            _ => graph.apply(Builtin::If, &[inputs[0], inputs[0], inputs[1]], options, &value),
        };
        Subgraph { outputs: vec![output], ..graph }
    };
    let model = Model { subgraphs: (0..=32).map(level).collect(), ..Model::default() };
    // musl's default. Unoptimised frames are several times as large.
    let stack = if cfg!(debug_assertions) { 512 << 10 } else { 128 << 10 };
    let run = move || run_limited(&model, &[flag, value], |_| ()).unwrap();
    let results = std::thread::Builder::new().stack_size(stack).spawn(run).unwrap().join().unwrap();
    assert_eq!(results[0].data.as_deref(), f32s(&[], &[-1.]).data.as_deref());
}

#[test]
fn what_allocates_within_the_memory_limit_runs_whatever_ran_before() {
    let mut net = Net::default();
    let mut x = net.input(&[64, 128]);
    for _ in 0..8 {
        let weights = net.constant(&[128, 128]);
        x = net.op(Builtin::FullyConnected, &[x, weights], ());
    }
    let file = net.model(&[x]);
    let want = run_limited(&file, &net.inputs, |_| ()).unwrap();
    let used = load(&file).unwrap();
    let mut verdicts = Vec::new();
    for kilobytes in (32..1400).step_by(64) {
        let mut limits = Limits::default();
        limits.memory = kilobytes << 10;
        let [first, again] = [&load(&file).unwrap(), &used].map(|model| {
            let mut interpreter = Interpreter::with_options(model, &Options::new().limits(limits)).unwrap();
            let fits = interpreter.main().allocate().is_ok();
            for _ in 0..2 * usize::from(fits) {
                let got = invoke(&mut interpreter, &net.inputs).unwrap();
                assert_same(&got, &want, 1e-5, "within the limit");
            }
            fits
        });
        assert_eq!(first, again, "{kilobytes} KB");
        verdicts.push(first);
    }
    // The weights alone take 512 KB packed.
    assert!(verdicts.is_sorted() && !verdicts[0] && verdicts[4], "{verdicts:?}");
}
