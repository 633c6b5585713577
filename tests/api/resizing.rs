//! What a new plan keeps, and what it must forget.

use flintlite::{ErrorKind, Lifetime, inspect};
use flintlite_tests::prelude::*;
use flintlite_tests::{invoke, plan_of};

use crate::{accumulator, assert_fails, floats, interpreter};

#[test]
fn a_resize_keeps_other_inputs_and_new_threads_keep_state_too() {
    let mut interpreter = interpreter(accumulator());
    interpreter.input_mut(0).unwrap().copy_from(&[2f32]).unwrap();
    interpreter.invoke().unwrap();
    interpreter.set_threads(2);
    interpreter.resize_input(1, &[2]).unwrap();
    interpreter.invoke().unwrap();
    assert_eq!(floats(&interpreter, 0), [4.]);
    interpreter.resize_input(1, &[3]).unwrap();
    interpreter.invoke().unwrap();
    assert_eq!(floats(&interpreter, 0), [2.]);
}

/// A later plan gives most nodes only their shapes, and prepares those that fusion leaves.
#[test]
fn a_resized_graph_has_the_plan_the_results_and_the_errors_of_a_fresh_one() {
    let mut net = Net::default();
    let [input, residual] = [[1, 1, 8]; 2].map(|shape| net.input(&shape));
    let weights = net.constant(&[8, 8]);
    let keep = options::FullyConnected { keep_num_dims: true, ..Default::default() };
    let dense = net.op(Builtin::FullyConnected, &[input, weights], keep);
    let sum = net.op(Builtin::Add, &[dense, residual], ());
    let split = net.with(Builtin::Reshape, sum, &[&[1, -1, 2, 4]]);
    let heads = net.transpose(split, &[0, 2, 1, 3]);
    let adjoint = options::BatchMatMul { adj_y: true, ..Default::default() };
    let scores = net.op(Builtin::BatchMatmul, &[heads, heads], adjoint);
    let shares = net.op(Builtin::Softmax, &[scores], options::Softmax { beta: 1.0 });
    let mixed = net.op(Builtin::BatchMatmul, &[shares, heads], ());
    let total = net.sum(mixed, &[1]);
    let model = net.model(&[total]);
    let mut resized = interpreter(model.clone());
    for lengths in [[1, 1], [5, 5], [4, 1], [3, 2], [0, 0], [8, 8], [1, 6]] {
        let inputs = lengths.map(|len| noise(&[1, len, 8], len as u64));
        let mut fresh = interpreter(model.clone());
        match [&mut resized, &mut fresh].map(|interpreter| invoke(interpreter, &inputs)) {
            [Ok(got), Ok(want)] => {
                flintlite_tests::assert_same(&got, &want, 0.0, "the results");
                assert_eq!(plan_of(&mut resized), plan_of(&mut fresh));
            }
            [got, want] => {
                assert_eq!(lengths, [3, 2]);
                assert_eq!(got.unwrap_err().to_string(), want.unwrap_err().to_string());
            }
        }
    }
}

#[test]
fn an_input_starts_with_the_values_that_the_file_stores() {
    let mut graph = accumulator();
    graph.tensors[graph.inputs[1]].data = f32s(&[2], &[3., 4.]).data;
    let mut interpreter = interpreter(graph);
    interpreter.invoke().unwrap();
    assert_eq!(floats(&interpreter, 1), [-3., -4.]);
    interpreter.input_mut(1).unwrap().copy_from(&[5f32, 6.]).unwrap();
    interpreter.invoke().unwrap();
    assert_eq!(floats(&interpreter, 1), [-5., -6.]);
}

#[test]
fn a_variable_takes_the_shape_of_a_resized_input() {
    let mut net = Net::default();
    let input = net.input(&[1, 2]);
    let handle = net.graph.apply(Builtin::VarHandle, &[], (), &Tensor::new(DataType::Resource, &[]));
    net.graph.add_op(Builtin::AssignVariable, &[handle, input], &[], ());
    let read = net.graph.add(Tensor::new(DataType::F32, &[1, 2]));
    net.graph.add_op(Builtin::ReadVariable, &[handle], &[read], ());
    let mut interpreter = interpreter(net.model(&[read]));
    for shape in [[1, 2], [3, 2], [2, 1]] {
        let value = [noise(&shape, 0)];
        flintlite_tests::assert_same(&invoke(&mut interpreter, &value).unwrap(), &value, 0.0, "the variable");
    }
}

/// A rewrite takes in the axes, so its node reads only the file's constants, and yet depends on a shape.
#[test]
fn a_constant_that_follows_from_a_shape_is_computed_again() {
    let mut net = Net::default();
    let input = net.input(&[1]);
    let ints = Tensor::new(DataType::I32, &[]);
    let [indices, lengths, one] =
        [i32s(&[1, 2], &[3, 5]), list(&[512, 512]), list(&[1])].map(|it| net.graph.add(it));
    let [value, zero] = [7., 0.].map(|value| net.graph.add(f32s(&[], &[value])));
    let matrix = net.op(Builtin::SparseToDense, &[indices, lengths, value, zero], ());
    let shape = net.graph.apply(Builtin::Shape, &[input], (), &ints);
    let axes = net.graph.apply(Builtin::Sub, &[shape, one], (), &ints);
    let sums = net.op(Builtin::Sum, &[matrix, axes], ());
    let mut interpreter = interpreter(net.model(&[sums]));
    for (len, place) in [(1, 5), (2, 3)] {
        invoke(&mut interpreter, &[noise(&[len], 0)]).unwrap();
        assert_eq!(floats(&interpreter, 0).iter().position(|&sum| sum == 7.), Some(place));
    }
}

#[test]
fn a_graph_that_cannot_run_at_its_placeholder_shape_still_allocates() {
    let mut net = Net::default();
    let [input, other] = [[1], [4]].map(|shape| net.input(&shape));
    let shape = net.graph.apply(Builtin::Shape, &[input], (), &Tensor::new(DataType::I32, &[]));
    let reshaped = net.op(Builtin::Reshape, &[other, shape], ());
    let mut interpreter = interpreter(net.model(&[reshaped]));
    interpreter.main().allocate().unwrap();
    assert_fails(interpreter.invoke(), ErrorKind::Invalid, "cannot become");
    interpreter.resize_input(0, &[2, 2]).unwrap();
    interpreter.invoke().unwrap();
    assert_eq!(interpreter.output(0).unwrap().shape(), [2, 2]);
}

#[test]
fn an_axis_known_only_while_running_leaves_the_output_in_one_place() {
    let mut net = Net::default();
    let operands = [net.feed(f32s(&[2, 2], &[1., 2., 3., 4.])), net.feed(scalar(1))];
    let sums = net.op(Builtin::Cumsum, &operands, ());
    let mut interpreter = interpreter(net.model(&[sums]));
    interpreter.main().allocate().unwrap();
    let place = interpreter.output(0).unwrap().as_ptr();
    assert_eq!(interpreter.output(0).unwrap().lifetime(), Lifetime::Planned);
    invoke(&mut interpreter, &net.inputs).unwrap();
    assert_eq!(floats(&interpreter, 0), [1., 3., 3., 7.]);
    assert_eq!(interpreter.output(0).unwrap().as_ptr(), place);
}

#[test]
fn arithmetic_on_shapes_folds_through_an_empty_constant() {
    let mut net = Net::default();
    let ints = Tensor::new(DataType::I32, &[]);
    let input = net.input(&[6]);
    let no_axes = net.graph.add(Tensor::new(DataType::I32, &[0]));
    let shape = net.graph.apply(Builtin::Shape, &[input], (), &ints);
    let len = net.graph.apply(Builtin::Reshape, &[shape, no_axes], (), &ints);
    let one = net.graph.add(scalar(1));
    let lengths = net.graph.apply(Builtin::Pack, &[one, len], (), &ints);
    let row = net.op(Builtin::Reshape, &[input, lengths], ());
    let mut interpreter = interpreter(net.model(&[row]));
    interpreter.main().allocate().unwrap();
    assert_eq!(plan_of(&mut interpreter), ["RESHAPE"]);
    assert!(!inspect::steps(&interpreter.main())[0].deferred);
}
