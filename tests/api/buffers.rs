//! Who has which bytes: outputs, kept tensors and the caller's buffers.

use flintlite::{EntryPoint, ErrorKind, Interpreter, Options, TensorBuffer, inspect};
use flintlite_tests::load;
use flintlite_tests::prelude::*;

use crate::{accumulator, assert_fails, floats, interpreter};

fn buffer(values: &[f32]) -> TensorBuffer {
    let buffer = TensorBuffer::new(size_of_val(values)).unwrap();
    buffer.lock().unwrap().data_mut().unwrap().copy_from_slice(values);
    buffer
}

fn contents(buffer: &TensorBuffer) -> Vec<f32> {
    buffer.lock().unwrap().data().unwrap().to_vec()
}

#[test]
fn a_new_buffer_each_frame_keeps_state_and_other_inputs() {
    let mut interpreter = interpreter(accumulator());
    interpreter.input_mut(1).unwrap().copy_from(&[1f32, 2.]).unwrap();
    for (frame, sum) in [(1., 1.), (2., 3.), (4., 7.)] {
        let result = buffer(&[0.]);
        interpreter.main().bind_input(0, &buffer(&[frame])).unwrap();
        interpreter.main().bind_output(0, &result).unwrap();
        interpreter.invoke().unwrap();
        assert_eq!(contents(&result), [sum]);
        assert_eq!(floats(&interpreter, 1), [-1., -2.]);
    }
}

#[test]
fn a_variable_output_can_be_bound_before_the_first_plan() {
    let mut net = Net::default();
    let input = net.input(&[2]);
    let negated = net.op(Builtin::Neg, &[input], ());
    net.graph.tensors[negated] = Tensor { is_variable: true, ..Tensor::new(DataType::F32, &[2]) };
    let mut interpreter = interpreter(net.model(&[negated]));
    let result = buffer(&[0.; 2]);
    interpreter.main().bind_output(0, &result).unwrap();
    interpreter.input_mut(0).unwrap().copy_from(&[1f32, 2.]).unwrap();
    interpreter.invoke().unwrap();
    assert_eq!(contents(&result), [-1., -2.]);
}

#[test]
fn outputs_share_bytes_with_nothing() {
    let mut net = Net::default();
    let input = net.input(&[2]);
    let constant = net.graph.add(f32s(&[2], &[5., 6.]));
    let negated = net.op(Builtin::Neg, &[input], ());
    let views = [input, negated, negated, constant].map(|id| net.with(Builtin::Reshape, id, &[&[1, 2]]));
    let outputs = [&views[..], &[negated, constant]].concat();
    let mut interpreter = interpreter(net.model(&outputs));
    let expected = [[1., 2.], [-1., -2.], [-1., -2.], [5., 6.], [-1., -2.], [5., 6.]];
    for _ in 0..2 {
        interpreter.input_mut(0).unwrap().copy_from(&[1f32, 2.]).unwrap();
        interpreter.invoke().unwrap();
        interpreter.input_mut(0).unwrap().copy_from(&[9f32, 9.]).unwrap();
        for (position, &index) in outputs.iter().enumerate() {
            assert_eq!(floats(&interpreter, position), expected[position]);
            interpreter.main().tensor_mut(index).unwrap().copy_from(&[0f32, 0.]).unwrap();
        }
    }
}

/// `cache[at] = value`, and the sum of the cache before that.
fn cache() -> Model {
    let mut net = Net::default();
    let operands = [net.input(&[1024]), net.input(&[1]), net.feed(list(&[0]))];
    let sum = net.sum(operands[0], &[0]);
    let updated = net.op(Builtin::DynamicUpdateSlice, &operands, ());
    net.model(&[updated, sum])
}

#[test]
fn a_buffer_bound_to_an_input_and_an_output_is_updated_in_place() {
    let mut interpreter = interpreter(cache());
    let shared = buffer(&[0.; 1024]);
    interpreter.main().bind_input(0, &shared).unwrap();
    interpreter.main().bind_output(0, &shared).unwrap();
    for at in 0..3 {
        interpreter.input_mut(1).unwrap().copy_from(&[2f32]).unwrap();
        interpreter.input_mut(2).unwrap().copy_from(&[at]).unwrap();
        interpreter.invoke().unwrap();
        assert_eq!(floats(&interpreter, 1), [2. * at as f32]);
    }
    assert_eq!(contents(&shared)[..4], [2., 2., 2., 0.]);
    assert!(inspect::arena(&interpreter.main()).unwrap().blocks.iter().all(|block| block.bytes < 4096));

    // With another buffer for the output, the input is left as it was.
    let result = buffer(&[0.; 1024]);
    interpreter.main().bind_output(0, &result).unwrap();
    interpreter.input_mut(2).unwrap().copy_from(&[3]).unwrap();
    interpreter.invoke().unwrap();
    assert_eq!((contents(&shared)[3], contents(&result)[3]), (0., 2.));
}

#[test]
fn an_output_that_cannot_be_computed_over_its_input_is_copied_there() {
    let mut net = Net::default();
    let input = net.input(&[3]);
    let reversed = net.with(Builtin::ReverseV2, input, &[&[0]]);
    let negated = net.op(Builtin::Neg, &[input], ());
    let mut interpreter = interpreter(net.model(&[reversed, negated]));
    let shared = buffer(&[1., 2., 3.]);
    interpreter.main().bind_input(0, &shared).unwrap();
    interpreter.main().bind_output(0, &shared).unwrap();
    interpreter.invoke().unwrap();
    assert_eq!(contents(&shared), [3., 2., 1.]);
    assert_eq!(floats(&interpreter, 1), [-1., -2., -3.]);
}

#[test]
fn a_short_or_locked_buffer_is_refused() {
    let mut interpreter = interpreter(accumulator());
    interpreter.main().bind_input(1, &buffer(&[1.])).unwrap();
    assert_fails(interpreter.invoke(), ErrorKind::Invalid, "needs 8 bytes, but the caller gave it 4");
    let whole = buffer(&[1., 2.]);
    interpreter.main().bind_input(1, &whole).unwrap();
    let lock = whole.lock().unwrap();
    assert_fails(interpreter.invoke(), ErrorKind::Invalid, "is locked");
    drop(lock);
    interpreter.invoke().unwrap();
    assert_fails(interpreter.main().input(1).unwrap().bytes(), ErrorKind::Invalid, "is bound to a buffer");
}

#[test]
fn an_intermediate_tensor_is_read_only_if_it_is_kept() {
    let mut net = Net::default();
    let input = net.input(&[1]);
    let between = net.op(Builtin::Neg, &[input], ());
    let output = net.op(Builtin::Square, &[between], ());
    let model = load(&net.model(&[output])).unwrap();
    for keeps in [false, true] {
        let options = Options::new().keep_tensors(EntryPoint::MAIN, keeps.then_some(between));
        let mut interpreter = Interpreter::with_options(&model, &options).unwrap();
        interpreter.input_mut(0).unwrap().copy_from(&[3f32]).unwrap();
        interpreter.invoke().unwrap();
        let runner = interpreter.main();
        let tensor = runner.tensor(between).unwrap();
        assert_eq!(tensor.data::<f32>().ok(), keeps.then_some(&[-3.][..]));
        assert_eq!(tensor.as_ptr().is_some(), keeps);
    }
}
