//! Graphs whose shapes depend on data are fused and placed as others are.

use flintlite::{Interpreter, Limits, Options};
use flintlite_tests::prelude::*;
use flintlite_tests::{Counting, assert_same, invoke, load, plan_of};

const WIDTH: usize = 64;
const LAYERS: usize = 12;

/// Layers of attention with residuals, over `x` or over its first rows. Its shape arithmetic is done while running.
fn encoder(sliced: bool, cuts_again: bool) -> flintlite::Model {
    let mut net = Net::default();
    let ints = Tensor::new(DataType::I32, &[]);
    let mut x = net.input(&[1, WIDTH]);
    let sizes = net.feed(list(&[1, WIDTH as i32]));
    let origin = net.graph.add(list(&[0, 0]));
    if sliced {
        x = net.op(Builtin::Slice, &[x, origin, sizes], ());
    }
    let shape = net.graph.apply(Builtin::Shape, &[x], (), &ints);
    let one = net.graph.add(list(&[1]));
    for _ in 0..LAYERS {
        let weights = net.constant(&[WIDTH, WIDTH]);
        let keys = net.op(Builtin::FullyConnected, &[x, weights], ());
        let scores = net.op(
            Builtin::BatchMatmul,
            &[x, keys],
            options::BatchMatMul { adj_y: true, ..Default::default() },
        );
        let shares = net.op(Builtin::Softmax, &[scores], options::Softmax { beta: 0.01 });
        let mixed = net.op(Builtin::BatchMatmul, &[shares, x], ());
        let batched = net.graph.apply(Builtin::Concatenation, &[one, shape], (), &ints);
        let mixed = net.op(Builtin::Reshape, &[mixed, batched], ());
        let mixed = net.op(Builtin::Reshape, &[mixed, shape], ());
        let sum = net.op(Builtin::Add, &[mixed, x], ());
        x = net.op(Builtin::Logistic, &[sum], ());
        if cuts_again {
            x = net.op(Builtin::Slice, &[x, origin, sizes], ());
        }
    }
    load(&net.model(&[x, shape])).unwrap()
}

#[test]
fn a_slice_of_run_time_length_changes_neither_results_nor_fusions_nor_memory() {
    let mut limits = Limits::default();
    // The tensors of all the layers together would take four times as much.
    limits.memory = 1 << 20;
    let mut whole = Interpreter::new(&encoder(false, false)).unwrap();
    let rows = noise(&[160, WIDTH], 1);
    for cuts_again in [false, true] {
        let mut sliced =
            Interpreter::with_options(&encoder(true, cuts_again), &Options::new().limits(limits)).unwrap();
        for count in [120, 160, 2, 120] {
            let sizes = list(&[count as i32, WIDTH as i32]);
            let first = Tensor::raw(
                DataType::F32,
                &[count, WIDTH],
                &rows.data.as_ref().unwrap()[..count * WIDTH * 4],
            );
            let want = invoke(&mut whole, &[first, sizes.clone()]).unwrap();
            assert_same(
                &invoke(&mut sliced, &[rows.clone(), sizes]).unwrap(),
                &want,
                1e-4,
                "the sliced encoder",
            );
        }
        assert_eq!(plan_of(&mut sliced).iter().filter(|op| *op == "ATTENTION").count(), LAYERS);
        sliced.invoke().unwrap();
        let before = Counting::calls();
        sliced.invoke().unwrap();
        assert_eq!(Counting::calls(), before, "a warm invoke allocates");
    }
}
