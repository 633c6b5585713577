//! `f16` arithmetic, which only some arm64 CPUs have. On the others, permission must change nothing.

use flintlite::{Interpreter, Options, inspect};
use flintlite_kernels::Isa;
use flintlite_tests::prelude::*;
use flintlite_tests::{assert_same, invoke, load, plan_of};

use super::rewrites::{add, convolve, depthwise_options, pointwise};

fn has_f16() -> bool {
    Isa::best().unwrap().has_f16_arithmetic()
}

/// Checks that with permission it runs as the ops in `plan`, to two digits, and without as if there were no `f16`.
#[track_caller]
fn check(net: &Net, outputs: &[usize], plan: &[&str]) {
    let model = load(&net.model(outputs)).unwrap();
    let run = |options: Options| {
        let mut interpreter = Interpreter::with_options(&model, &options.threads(2)).unwrap();
        (invoke(&mut interpreter, &net.inputs).unwrap(), plan_of(&mut interpreter))
    };
    let (want, plain_plan) = run(Options::new().without_rewrite("half-precision"));
    assert_same(&run(Options::new()).0, &want, 0.0, "without permission");
    let (got, got_plan) = run(Options::new().allow_f16(true));
    assert_same(&got, &want, if has_f16() { 1e-2 } else { 0.0 }, "with permission");
    assert_eq!(got_plan, if has_f16() { plan.iter().map(|op| op.to_string()).collect() } else { plain_plan });
}

fn depthwise(net: &mut Net, x: usize, channels: usize, stride: i32) -> usize {
    let inputs = [x, net.constant(&[1, 3, 3, channels]), net.constant(&[channels])];
    net.op(Builtin::DepthwiseConv2d, &inputs, depthwise_options(stride, 1))
}

#[test]
fn a_network_is_cast_only_at_its_ends() {
    let mut net = Net::default();
    let image = net.input(&[1, 12, 10, 3]);
    let x = convolve(&mut net, image, [19, 3, 3, 3], 1, Padding::Same);
    let filtered = depthwise(&mut net, x, 19, 2);
    let filtered = net.op(Builtin::HardSwish, &[filtered], ());
    let projected = pointwise(&mut net, filtered, 19, 19);
    let pool =
        options::Pool2d { stride_w: 2, stride_h: 2, filter_width: 2, filter_height: 2, ..Default::default() };
    let pooled = net.op(Builtin::MaxPool2d, &[x], pool.clone());
    let sum = add(&mut net, projected, pooled);
    let mean = net.with(Builtin::Mean, sum, &[&[1, 2]]);
    let gate = net.op(Builtin::Tanh, &[mean], ());
    let gated = net.op(Builtin::Mul, &[sum, gate], ());
    let averaged = net.op(Builtin::AveragePool2d, &[gated], pool);
    let y = net.with(Builtin::ResizeBilinear, averaged, &[&[7, 8]]);
    let layers = ["CAST", "CONV_2D", "DEPTHWISE_CONV_2D", "MAX_POOL_2D", "CONV_2D"];
    check(
        &net,
        &[y],
        &[&layers[..], &["MEAN", "TANH", "MUL", "AVERAGE_POOL_2D", "RESIZE_BILINEAR", "CAST"]].concat(),
    );
}

#[test]
fn bands_take_a_residual_that_was_cast_once() {
    let mut net = Net::default();
    let x = net.input(&[1, 30, 31, 6]);
    let expanded = pointwise(&mut net, x, 6, 40);
    let filtered = depthwise(&mut net, expanded, 40, 1);
    let projected = pointwise(&mut net, filtered, 40, 6);
    let y = add(&mut net, projected, x);
    check(&net, &[y], &["CAST", "BANDS", "CAST"]);
}

#[test]
fn what_would_overflow_or_stall_stays_in_f32() {
    let mut net = Net::default();
    let inputs = [net.input(&[40, 8]), net.graph.add(f32s(&[64, 8], &[300.0; 512]))];
    let large = net.op(Builtin::FullyConnected, &inputs, ());
    let squares = net.op(Builtin::Mul, &[large, large], ());
    let masked = net.with_scalar(Builtin::Sub, large, 1e9);
    let sum = net.sum(large, &[0, 1]);
    let shares = net.op(Builtin::Softmax, &[large], options::Softmax { beta: 1e-3 });
    let plan = ["CAST", "FULLY_CONNECTED", "CAST", "MUL", "SUB", "SUM", "SOFTMAX"];
    check(&net, &[squares, masked, sum, shares], &plan);

    let mut net = Net::default();
    let inputs = [net.feed(f32s(&[1, 3000], &[1.0; 3000])), net.graph.add(f32s(&[2, 3000], &[1.0; 6000]))];
    let long = net.op(Builtin::FullyConnected, &inputs, ());
    check(&net, &[long], &["FULLY_CONNECTED"]);
}

#[test]
fn a_layer_without_an_f16_kernel_stays_as_it_is() {
    let mut net = Net::default();
    let x = net.input(&[1, 5, 5, 3]);
    let narrow = depthwise(&mut net, x, 3, 1);
    let y = pointwise(&mut net, x, 3, 4);
    check(&net, &[narrow, y], &["DEPTHWISE_CONV_2D", "CAST", "CONV_2D", "CAST"]);
}

#[test]
fn metadata_allows_it_only_with_f16_tensors_and_sums() {
    let mut net = Net::default();
    let x = net.input(&[1, 5, 5, 3]);
    let y = pointwise(&mut net, x, 3, 4);
    let allowing = ["fp16accfp16", "bf16fp16accfp16"].map(|text| (text, true));
    let others = ["fp16accfp32", "bf16accfp16", "accfp16", "fp16fp32accfp16", "fp16accfp16 ", "xfp16accfp16"];
    for (text, allows) in allowing.into_iter().chain(others.map(|text| (text, false))) {
        let mut model = net.model(&[y]);
        model
            .metadata
            .push(("reduced_precision_support".into(), flintlite_schema::Bytes::new(text.as_bytes())));
        let mut interpreter = Interpreter::new(&load(&model).unwrap()).unwrap();
        let mut uses_f16 = |later: bool| {
            if later {
                interpreter.allow_f16();
            }
            invoke(&mut interpreter, &net.inputs).unwrap();
            inspect::steps(&interpreter.main()).len() > 1
        };
        assert_eq!([uses_f16(false), uses_f16(true)], [allows && has_f16(), has_f16()], "{text}");
    }
}
