//! The rewrites that find norms and softmaxes.

use Builtin::{Add, Div, Exp, Mean, Mul, ReduceMax, Reshape, Rsqrt, Sqrt, SquaredDifference, Sub, Sum};
use flintlite_tests::prelude::*;

/// Square, so that a value for each row also broadcasts along the wrong axis.
const SIDE: usize = 19;
/// The one input of each graph.
const X: usize = 0;

fn reduce(net: &mut Net, code: Builtin, input: usize, axis: i32, keep_dims: bool) -> usize {
    let axis = net.graph.add(list(&[axis]));
    net.op(code, &[input, axis], options::Reducer { keep_dims })
}

fn as_column(net: &mut Net, input: usize) -> usize {
    net.with(Reshape, input, &[&[-1, 1]])
}

/// The mean of the squares along an axis, plus epsilon.
fn variance(net: &mut Net, squares: usize, axis: i32, keep_dims: bool) -> usize {
    let variance = reduce(net, Mean, squares, axis, keep_dims);
    net.with_scalar(Add, variance, 0.01)
}

/// The mean, and one over the standard deviation.
fn moments(net: &mut Net, axis: i32) -> (usize, usize) {
    let mean = reduce(net, Mean, X, axis, true);
    let squares = net.op(SquaredDifference, &[X, mean], ());
    let variance = variance(net, squares, axis, true);
    (mean, net.op(Rsqrt, &[variance], ()))
}

fn layer_norm(net: &mut Net, axis: i32) -> usize {
    let (mean, inverse) = moments(net, axis);
    let deviations = net.op(Sub, &[X, mean], ());
    net.op(Mul, &[inverse, deviations], ())
}

fn rms_norm(net: &mut Net, keep_dims: bool) -> usize {
    let squares = net.op(Mul, &[X, X], ());
    let power = variance(net, squares, -1, keep_dims);
    let root = net.op(Sqrt, &[power], ());
    net.op(Div, &[X, root], ())
}

fn softmax(net: &mut Net, axis: i32) -> usize {
    let peak = reduce(net, ReduceMax, X, axis, true);
    let shifted = net.op(Sub, &[X, peak], ());
    let powers = net.op(Exp, &[shifted], ());
    let sum = reduce(net, Sum, powers, axis, true);
    net.op(Div, &[powers, sum], ())
}

fn built(build: impl FnOnce(&mut Net) -> usize) -> (Net, usize) {
    let mut net = Net::default();
    net.feed(noise(&[SIDE, SIDE], 1));
    let output = build(&mut net);
    (net, output)
}

#[track_caller]
fn check(pass: &str, plan: &[&str], build: impl FnOnce(&mut Net) -> usize) {
    let (net, output) = built(build);
    net.check(pass, &[output], plan);
}

#[track_caller]
fn check_left_alone(build: impl FnOnce(&mut Net) -> usize) {
    let (net, output) = built(build);
    let model = flintlite_tests::load(&net.model(&[output])).unwrap();
    let mut interpreter = flintlite::Interpreter::new(&model).unwrap();
    interpreter.invoke().unwrap();
    let plan = flintlite_tests::plan_of(&mut interpreter);
    assert!(plan.iter().all(|op| !op.ends_with("NORM") && op != "SOFTMAX"), "{plan:?}");
}

#[test]
fn a_layer_norm_takes_its_scale_and_shift() {
    check("norms", &["LAYER_NORM"], |net| {
        let normed = layer_norm(net, 1);
        let scaled = net.with_constant(Mul, normed, noise(&[SIDE], 2));
        net.with_constant(Add, scaled, noise(&[1, 1, SIDE], 3))
    });
}

#[test]
fn a_scale_for_each_row_stays_outside() {
    check("norms", &["LAYER_NORM", "MUL"], |net| {
        let normed = layer_norm(net, 1);
        net.with_constant(Mul, normed, noise(&[SIDE, 1], 2))
    });
}

#[test]
fn the_keras_form_is_fused() {
    check("norms", &["LAYER_NORM"], |net| {
        let (mean, inverse) = moments(net, -1);
        let factor = net.with_constant(Mul, inverse, noise(&[SIDE], 2));
        let shift = net.graph.add(noise(&[SIDE], 3));
        let scaled = net.op(Mul, &[X, factor], ());
        let product = net.op(Mul, &[mean, factor], ());
        let offset = net.op(Sub, &[shift, product], ());
        net.op(Add, &[scaled, offset], ())
    });
}

#[test]
fn the_pytorch_form_is_fused() {
    check("norms", &["LAYER_NORM"], |net| {
        let mean = reduce(net, Mean, X, 1, false);
        let zero = net.graph.add(f32s(&[], &[0.]));
        let means = as_column(net, mean);
        let squares = net.op(SquaredDifference, &[X, means], ());
        let variance = variance(net, squares, 1, false);
        let inverse = net.op(Rsqrt, &[variance], ());
        let product = net.op(Mul, &[inverse, mean], ());
        let offset = net.op(Sub, &[zero, product], ());
        let inverses = as_column(net, inverse);
        let offsets = as_column(net, offset);
        let scaled = net.op(Mul, &[X, inverses], ());
        net.op(Add, &[scaled, offsets], ())
    });
}

#[test]
fn rms_norms_and_softmaxes_are_fused() {
    check("norms", &["RMS_NORM"], |net| rms_norm(net, true));
    check("softmax", &["SOFTMAX"], |net| softmax(net, 1));
}

#[test]
fn lookalikes_are_left_alone() {
    check_left_alone(|net| layer_norm(net, 0));
    check_left_alone(|net| rms_norm(net, false));
    check_left_alone(|net| softmax(net, 0));
    check_left_alone(|net| {
        let (_, inverse) = moments(net, 1);
        net.op(Mul, &[X, inverse], ())
    });
}
