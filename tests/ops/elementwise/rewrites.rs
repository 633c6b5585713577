use std::f32::consts::SQRT_2;

use flintlite_tests::prelude::*;

/// The one input of each graph.
const X: usize = 0;

fn floats() -> Net {
    let mut net = Net::default();
    net.feed(f32s(&[3, 67], &Random(1).floats(201).iter().map(|x| x * 6.0).collect::<Vec<_>>()));
    net
}

fn every_byte() -> Net {
    let mut net = Net::default();
    net.feed(Tensor::of(&[256], &(-128..=127).collect::<Vec<i8>>()).quantized(0.05, 3));
    net
}

fn quantized(net: &mut Net, code: Builtin, inputs: &[usize], scale: f32) -> usize {
    net.graph.apply(code, inputs, (), &Tensor::new(DataType::I8, &[]).quantized(scale, -20))
}

/// Stricter than [`Net::check`], since these rewrites reorder no long sums.
#[track_caller]
fn check(net: &Net, pass: &str, outputs: &[usize], plan: &[&str]) {
    check_rewrite(pass, net.model(outputs), &net.inputs, plan, 1e-6);
}

#[test]
fn a_quantized_swish_and_its_scaling_are_one_table() {
    let mut net = every_byte();
    let gate = quantized(&mut net, Builtin::Logistic, &[X], 1.0 / 128.0);
    let swish = quantized(&mut net, Builtin::Mul, &[X, gate], 0.04);
    let constant = net.graph.add(Tensor::of::<i8>(&[1], &[77]).quantized(0.01, 0));
    let y = quantized(&mut net, Builtin::Sub, &[constant, swish], 0.06);
    check(&net, "byte-tables", &[y], &["TABLE"]);
}

#[test]
fn a_table_spans_floats() {
    let mut net = every_byte();
    let real = net.op(Builtin::Dequantize, &[X], ());
    let shifted = net.with_scalar(Builtin::Add, real, 7.0);
    let root = net.op(Builtin::Sqrt, &[shifted], ());
    let y = quantized(&mut net, Builtin::Quantize, &[root], 0.03);
    check(&net, "byte-tables", &[y], &["TABLE"]);
}

#[test]
fn a_table_stops_at_a_shared_result_and_at_a_second_tensor() {
    let mut net = every_byte();
    let shared = quantized(&mut net, Builtin::Tanh, &[X], 0.01);
    let size = quantized(&mut net, Builtin::Abs, &[shared], 0.01);
    let root = quantized(&mut net, Builtin::Sqrt, &[size], 0.01);
    let weights = net.graph.add(noise_i8(&[256], 2).quantized(0.01, 0));
    let y = quantized(&mut net, Builtin::Mul, &[root, weights], 0.01);
    check(&net, "byte-tables", &[y, shared], &["TANH", "TABLE", "MUL"]);
}

#[test]
fn constant_powers_have_their_own_kernels() {
    for (exponent, op) in
        [(2.0, "CURVE"), (3.0, "CURVE"), (0.5, "CURVE"), (-0.5, "CURVE"), (-1.0, "CURVE"), (4.0, "POW")]
    {
        let mut net = floats();
        let y = net.with_scalar(Builtin::Pow, X, exponent);
        check(&net, "constant-powers", &[y], &[op]);
    }
}

#[test]
fn swish_is_one_kernel_unless_its_gate_is_read() {
    for gate_is_read in [false, true] {
        let mut net = floats();
        let gate = net.op(Builtin::Logistic, &[X], ());
        let y = net.op(Builtin::Mul, &[gate, X], ());
        match gate_is_read {
            true => check(&net, "float-curves", &[y, gate], &["LOGISTIC", "MUL"]),
            false => check(&net, "float-curves", &[y], &["CURVE"]),
        }
    }
}

#[test]
fn hard_swish_is_one_kernel_only_with_its_own_constants() {
    for (shift, plan) in [(3.0, &["CURVE"][..]), (2.99, &["ADD", "RELU6", "MUL", "DIV"])] {
        let mut net = floats();
        let shifted = net.with_scalar(Builtin::Add, X, shift);
        let gate = net.op(Builtin::Relu6, &[shifted], ());
        let product = net.op(Builtin::Mul, &[X, gate], ());
        let y = net.with_scalar(Builtin::Div, product, 6.0);
        check(&net, "float-curves", &[y], plan);
    }
}

#[test]
fn gelu_by_tanh_is_one_kernel_however_it_cubes() {
    for by_power in [false, true] {
        let mut net = floats();
        let cube = if by_power {
            net.with_scalar(Builtin::Pow, X, 3.0)
        } else {
            let square = net.op(Builtin::Mul, &[X, X], ());
            net.op(Builtin::Mul, &[square, X], ())
        };
        let term = net.with_scalar(Builtin::Mul, cube, 0.044_715);
        let sum = net.op(Builtin::Add, &[X, term], ());
        let argument = net.with_scalar(Builtin::Mul, sum, 0.797_884_6);
        let tanh = net.op(Builtin::Tanh, &[argument], ());
        let gate = net.with_scalar(Builtin::Add, tanh, 1.0);
        let half = net.with_scalar(Builtin::Mul, X, 0.5);
        let y = net.op(Builtin::Mul, &[half, gate], ());
        check(&net, "float-curves", &[y], &["CURVE"]);
    }
}

#[test]
fn gelu_by_erf_is_one_kernel() {
    let mut net = floats();
    let argument = net.with_scalar(Builtin::Div, X, SQRT_2);
    let erf = net.op("FlexErf", &[argument], ());
    let gate = net.with_scalar(Builtin::Add, erf, 1.0);
    let product = net.op(Builtin::Mul, &[X, gate], ());
    let y = net.with_scalar(Builtin::Mul, product, 0.5);
    check(&net, "float-curves", &[y], &["CURVE"]);
}

#[test]
fn a_product_joins_its_sum_unless_the_sum_stretches_it() {
    for (shape, plan) in [(&[3, 1][..], &["MUL_ADD"][..]), (&[2, 3, 67], &["MUL", "ADD"])] {
        let mut net = floats();
        let gains = net.graph.add(noise(&[67], 2));
        let other = net.graph.add(noise(shape, 3));
        let product = net.op(Builtin::Mul, &[X, gains], ());
        let relu = options::Add { activation: Activation::Relu, ..Default::default() };
        let y = net.graph.apply(Builtin::Add, &[other, product], relu, &net.inputs[0]);
        check(&net, "multiply-add", &[y], plan);
    }
}

#[test]
fn a_gate_joins_its_product() {
    for code in [Builtin::Logistic, Builtin::Gelu] {
        let mut net = floats();
        let mut gate = net.op(code, &[X], ());
        if code == Builtin::Logistic {
            gate = net.op(Builtin::Mul, &[X, gate], ());
        }
        let other = net.graph.add(noise(&[67], 2));
        let y = net.op(Builtin::Mul, &[other, gate], ());
        check(&net, "gated-units", &[y], &["GATED"]);
    }
}

#[test]
fn a_difference_joins_its_square_unless_others_read_it() {
    for (is_shared, plan) in [(false, &["SQUARED_DIFFERENCE"][..]), (true, &["SUB", "MUL"])] {
        let mut net = floats();
        let means = net.graph.add(noise(&[67], 2));
        let deviations = net.op(Builtin::Sub, &[X, means], ());
        let squares = net.op(Builtin::Mul, &[deviations; 2], ());
        check(&net, "squared-differences", &[squares, deviations][..1 + usize::from(is_shared)], plan);
    }
}
