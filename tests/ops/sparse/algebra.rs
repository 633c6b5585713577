//! Sparse execution of whole expressions, against dense execution.

use flintlite::{ErrorKind, Interpreter, Options};
use flintlite_tests::prelude::*;
use flintlite_tests::sparse::Layout;
use flintlite_tests::{assert_same, invoke, load, plan_of};

/// Checks that sparse execution, whatever its cost, gives the dense results. Gives its plan.
pub fn compare(net: &Net, outputs: &[usize], tolerance: f32, place: &str) -> Vec<String> {
    let model = load(&net.model(outputs)).unwrap();
    let mut dense =
        Interpreter::with_options(&model, &Options::new().without_rewrite("sparse-expand")).unwrap();
    let mut sparse =
        Interpreter::with_options(&model, &Options::new().without_rewrite("sparse-cost-rule").threads(2))
            .unwrap();
    let want = invoke(&mut dense, &net.inputs).unwrap();
    for _ in 0..2 {
        assert_same(&invoke(&mut sparse, &net.inputs).unwrap(), &want, tolerance, place);
    }
    plan_of(&mut sparse)
}

fn pick<T: Copy>(net: &mut Net, choices: &[T]) -> T {
    choices[net.random.between(0, choices.len() - 1)]
}

fn sparse_operand(net: &mut Net, shape: &[usize]) -> usize {
    let elements = shape.iter().product();
    let density = pick(net, &[0.0, 0.05, 0.3, 0.3, 0.7, 1.0]);
    if net.random.between(0, 2) > 0 {
        let default = pick(net, &[0.0, 0.0, 0.0, 0.0, 0.0, 0.5]);
        let sorted = pick(net, &[false, true]);
        return net.list(shape, (elements as f64 * density) as usize, default, sorted);
    }
    let mut order: Vec<_> = (0..shape.len()).collect();
    order.rotate_left(net.random.between(0, shape.len() - 1));
    let levels: String = shape.iter().map(|_| pick(net, &['d', 's', 's'])).collect();
    let dense = f32s(shape, &net.pruned(elements, density, 1));
    net.densify(&dense, Layout { levels: &levels, order: &order, blocks: &[] })
}

/// An expression of the full shape. It may read the tensors in `known` again.
fn expression(net: &mut Net, shape: &[usize], depth: usize, known: &mut Vec<usize>) -> usize {
    use Builtin::*;
    let result = match net.random.between(0, 9) {
        0 if !known.is_empty() => return pick(net, &known[..]),
        _ if depth == 0 => sparse_operand(net, shape),
        1 | 2 => {
            let op = pick(net, &[Neg, Abs, Square, Relu, Relu6, ReluN1To1, Floor, Ceil, Round]);
            let input = expression(net, shape, depth - 1, known);
            net.op(op, &[input], ())
        }
        choice => {
            let smaller: Vec<_> = shape[net.random.between(0, 1)..]
                .iter()
                .map(|&length| pick(net, &[length, length, 1]))
                .collect();
            let other = match choice {
                3 => net.dense(&smaller),
                4 if !smaller.is_empty() => sparse_operand(net, &smaller),
                _ => expression(net, shape, depth - 1, known),
            };
            let mut sides = [expression(net, shape, depth - 1, known), other];
            sides.rotate_left(net.random.between(0, 1));
            let activation = pick(net, &[Activation::None, Activation::None, Activation::Relu]);
            match net.random.between(0, 3) {
                0 => net.op(Add, &sides, options::Add { activation, ..Default::default() }),
                1 => net.op(Sub, &sides, options::Sub { activation, ..Default::default() }),
                _ => net.op(Mul, &sides, options::Mul { activation }),
            }
        }
    };
    *known.push_mut(result)
}

/// Nothing, a sum or a product that reads `input`.
fn consumer(net: &mut Net, input: usize, shape: &[usize]) -> usize {
    let width = pick(net, &[1, 3, 8, 19]);
    let swapped = net.random.between(0, 1);
    let operand = |net: &mut Net, shape: &[usize]| match net.random.between(0, 1) {
        0 => net.dense(shape),
        _ => net.graph.add(noise(shape, 1)),
    };
    match (net.random.between(0, 3), shape) {
        (0, _) => {
            let axes: Vec<_> = (0..shape.len() as i32).filter(|_| pick(net, &[false, true])).collect();
            net.sum(input, &axes)
        }
        (1, &[rows, depth]) => {
            let mut inputs = vec![input, operand(net, &[width, depth])];
            inputs.rotate_left(swapped);
            inputs.push(operand(net, &[[width, rows][swapped]]));
            let activation = pick(net, &[Activation::None, Activation::Relu6]);
            net.op(
                Builtin::FullyConnected,
                &inputs,
                options::FullyConnected { activation, ..Default::default() },
            )
        }
        (1, &[_, _, _, depth]) => {
            let inputs = [input, operand(net, &[width, 1, 1, depth]), operand(net, &[width])];
            net.op(
                Builtin::Conv2d,
                &inputs,
                options::Conv2d { stride_w: 1, stride_h: 1, ..Default::default() },
            )
        }
        (2, [batches @ .., rows, columns]) => {
            let adjoints = [(); 2].map(|()| pick(net, &[false, true]));
            let depth = if adjoints[swapped] == (swapped == 1) { *columns } else { *rows };
            let matrix =
                if adjoints[1 - swapped] == (swapped == 0) { [width, depth] } else { [depth, width] };
            let shape = [pick(net, &[batches, &[]]), &matrix].concat();
            let mut inputs = [input, operand(net, &shape)];
            inputs.rotate_left(swapped);
            let [adj_x, adj_y] = adjoints;
            net.op(Builtin::BatchMatmul, &inputs, options::BatchMatMul { adj_x, adj_y, ..Default::default() })
        }
        _ => input,
    }
}

#[test]
fn random_expressions_match_dense_execution() {
    let mut steps = Vec::new();
    for seed in 0..600 {
        let mut net = Net::seeded(seed);
        let rank = pick(&mut net, &[1, 2, 2, 2, 3, 4]);
        let shape: Vec<_> = (0..rank).map(|_| net.random.between(1, [300, 20, 7, 4][rank - 1])).collect();
        let depth = net.random.between(0, 4);
        let mut known = Vec::new();
        let result = expression(&mut net, &shape, depth, &mut known);
        let outputs = [consumer(&mut net, result, &shape)];
        if seed % 3 == 0 {
            let floats: Vec<_> = (0..net.inputs.len())
                .filter(|&at| net.inputs[at].dtype == DataType::F32 && net.inputs[at].shape.elements() > 0)
                .collect();
            if !floats.is_empty() {
                let at = pick(&mut net, &floats);
                let special = pick(&mut net, &[f32::INFINITY, f32::NEG_INFINITY, f32::NAN]);
                let mut values = net.numbers(net.inputs[at].shape.elements());
                let place = net.random.between(0, values.len() - 1);
                values[place] = special;
                net.inputs[at] = f32s(&net.inputs[at].shape, &values);
            }
        }
        steps.extend(compare(&net, &outputs, 1e-4, &format!("seed {seed}")));
    }
    for op in ["SPARSE_EXPRESSION", "SPARSE_SUM", "SPARSE_PRODUCT"] {
        assert!(steps.iter().filter(|step| *step == op).count() > 40, "{op} is hardly tested");
    }
}

#[test]
fn functions_that_keep_zero_stay_sparse() {
    use Builtin::*;
    for op in [Sqrt, Sign, Sin, Tanh, Relu0To1, LeakyRelu] {
        let mut net = Net::seeded(2);
        let a = net.list(&[9, 11], 30, 0.0, false);
        let b = net.list(&[9, 11], 30, 0.0, false);
        let mapped = net.op(op, &[a], options::LeakyRelu { alpha: -0.5 });
        let product = net.op(Mul, &[mapped, b], ());
        assert_eq!(compare(&net, &[product], 1e-5, op.name()), ["SPARSE_EXPRESSION"]);
    }
}

#[test]
fn an_overflow_times_an_unstored_zero_is_nan() {
    let mut net = Net::seeded(3);
    let a = net.list(&[50], 9, 0.0, true);
    let b = net.list(&[50], 9, 0.0, true);
    let large = net.feed(f32s(&[], &[1e30]));
    let scaled = net.op(Builtin::Mul, &[a, large], ());
    let infinite = net.op(Builtin::Square, &[scaled], ());
    let product = net.op(Builtin::Mul, &[infinite, b], ());
    assert_eq!(compare(&net, &[product], 0.0, "overflow"), ["SPARSE_EXPRESSION"]);
}

#[test]
fn the_cost_rule_follows_the_density() {
    for (count, is_sparse) in [(200, true), (30_000, false)] {
        let mut net = Net::seeded(4);
        let [a, b, c] = [(); 3].map(|()| net.list(&[300, 300], count, 0.0, false));
        let union = net.op(Builtin::Add, &[a, b], ());
        let product = net.op(Builtin::Mul, &[union, c], ());
        let total = net.sum(product, &[1]);
        let mut interpreter = Interpreter::new(&load(&net.model(&[total])).unwrap()).unwrap();
        invoke(&mut interpreter, &net.inputs).unwrap();
        let plan = plan_of(&mut interpreter);
        assert_eq!(plan == ["SPARSE_SUM"], is_sparse, "{plan:?}");
        assert_eq!(plan[0] == "SPARSE_TO_DENSE", !is_sparse, "{plan:?}");
    }
}

/// The sum of 12 operands of a million by a million, and of their product with a row.
#[test]
fn a_long_expression_of_terabytes_runs_in_megabytes() {
    let mut net = Net::seeded(5);
    let shape = [1_000_000; 2];
    let lists: Vec<_> = (0..12).map(|_| net.list(&shape, 50, 0.0, true)).collect();
    let values = net.inputs.iter().filter(|input| input.dtype == DataType::F32);
    let want: f32 =
        values.flat_map(|input| bytemuck::pod_collect_to_vec::<_, f32>(input.data.as_ref().unwrap())).sum();
    let union = lists.into_iter().reduce(|a, b| net.op(Builtin::Add, &[a, b], ())).unwrap();
    let row = net.feed(f32s(&shape[1..], &vec![2.0; shape[1]]));
    let product = net.op(Builtin::Mul, &[union, row], ());
    let total = net.sum(product, &[0, 1]);

    let mut limits = flintlite::Limits::default();
    limits.memory = 8 << 20;
    let mut interpreter =
        Interpreter::with_options(&load(&net.model(&[total])).unwrap(), &Options::new().limits(limits))
            .unwrap();
    assert_same(&invoke(&mut interpreter, &net.inputs).unwrap(), &[f32s(&[], &[2.0 * want])], 0.0, "total");

    // Every element of the product is now NaN, and the result is dense after all.
    *net.inputs.last_mut().unwrap() = f32s(&shape[1..], &vec![f32::INFINITY; shape[1]]);
    assert_eq!(invoke(&mut interpreter, &net.inputs).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn an_expanded_node_names_a_bad_index() {
    let mut net = Net::seeded(6);
    let list = net.list(&[1000, 1000], 1, 0.0, false);
    let total = net.sum(list, &[0, 1]);
    let inputs = [i32s(&[1, 2], &[5, 1000]), f32s(&[1], &[1.0])];
    let case = Case::graph("a sum", net.model(&[total])).then(&inputs, &[]);
    flintlite_tests::check(&[
        case.refused("(SPARSE_SUM): index [5, 1000], entry 0, is outside shape [1000, 1000]")
    ]);
}
