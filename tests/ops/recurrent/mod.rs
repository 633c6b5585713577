mod lstm;

use flintlite_tests::prelude::*;

pub fn cases() -> Vec<Case> {
    [rnns(), svdf(), lstm::cases()].into_iter().flatten().collect()
}

fn variable(dtype: DataType, shape: &[usize]) -> Tensor {
    Tensor { is_variable: true, ..Tensor::new(dtype, shape) }
}

/// Adds a unit that gives `weight * input + last / 2 + 1`.
fn unit(case: Case, weight: Tensor, batch: usize) -> Case {
    case.constant(weight)
        .constant(f32s(&[1, 1], &[0.5]))
        .constant(f32s(&[1], &[1.]))
        .constant(variable(DataType::F32, &[batch, 1]))
}

fn rnns() -> Vec<Case> {
    let activation = Activation::Relu;
    let weight = |value| f32s(&[1, 1], &[value]);
    let step = |name, input| {
        Case::op(name, Builtin::Rnn, options::Rnn { activation, ..Default::default() }).input(input)
    };
    let sequence = |name, time_major, batch| {
        let options = options::SequenceRnn { activation, time_major, ..Default::default() };
        let case = Case::op(name, Builtin::UnidirectionalSequenceRnn, options);
        unit(case.input(f32s(&[2, 2, 1], &[1., 3., 5., -9.])), weight(1.), batch)
    };
    let both = |name, merge_outputs| {
        let options = options::BidirectionalSequenceRnn { activation, merge_outputs, ..Default::default() };
        let case =
            Case::op(name, Builtin::BidirectionalSequenceRnn, options).input(f32s(&[1, 2, 1], &[1., 3.]));
        unit(unit(case, weight(1.), 1), weight(2.), 1)
    };
    let pair = |a, b| f32s(&[1, 2, 1], &[a, b]);
    vec![
        unit(step("keeps its state", weight(3.)), weight(1.), 1)
            .gives(weight(4.))
            .then(&[weight(1.)], &[weight(4.)]),
        unit(step("dynamic range", weight(3.)), Tensor::of::<i8>(&[1, 1], &[8]).quantized(0.25, 0), 1)
            .gives(weight(7.)),
        unit(step("too deep", noise(&[1, 2], 0)), weight(1.), 1)
            .gives(weight(0.))
            .refused("must have [1, 2]"),
        sequence("batch major", false, 2)
            .gives(f32s(&[2, 2, 1], &[2., 5., 6., 0.]))
            .then(&[f32s(&[2, 0, 1], &[])], &[f32s(&[2, 0, 1], &[])]),
        sequence("time major", true, 2).gives(f32s(&[2, 2, 1], &[2., 4., 7., 0.])),
        sequence("a small state", true, 1).gives(weight(0.)).refused("must hold 2 values"),
        both("merged", true).omitted().omitted().omitted().gives(f32s(&[1, 2, 2], &[2., 6.5, 5., 7.])),
        both("a backward input", false)
            .input(pair(0., 1.))
            .omitted()
            .omitted()
            .gives(pair(2., 5.))
            .gives(pair(2.5, 3.)),
        both("a second input", false)
            .input(pair(0., 1.))
            .constant(weight(1.))
            .constant(weight(2.))
            .gives(pair(2., 6.))
            .gives(pair(7.5, 9.)),
        both("one output", false)
            .omitted()
            .omitted()
            .omitted()
            .gives(pair(0., 0.))
            .refused("it has 1 outputs, but needs 2"),
    ]
}

/// Two filters, each with a memory of two, make one unit.
fn svdf() -> Vec<Case> {
    let case = |name, rank| Case::op(name, Builtin::Svdf, options::Svdf { rank, ..Default::default() });
    let float = |value| f32s(&[1, 1], &[value]);
    let byte = |value: i8| Tensor::of(&[1, 1], &[value]).quantized(1., -3);
    let floats = |name, rank| {
        case(name, rank)
            .input(float(1.))
            .constant(f32s(&[2, 1], &[1., 2.]))
            .constant(f32s(&[2, 2], &[1., 2., 3., 4.]))
            .constant(f32s(&[1], &[5.]))
            .constant(variable(DataType::F32, &[1, 4]))
            .gives(float(15.))
    };
    let bytes = |name, state| {
        case(name, 2)
            .input(byte(-2))
            .constant(Tensor::of::<i8>(&[2, 1], &[2, 4]).quantized(0.5, 0))
            .constant(Tensor::of::<i8>(&[2, 2], &[1, 2, 3, 4]).quantized(1., 0))
            .constant(i32s(&[1], &[20]))
            .constant(variable(state, &[1, 4]).quantized(0.25, -50))
            .gives(byte(12))
    };
    vec![
        floats("floats", 2).then(&[float(2.)], &[float(32.)]),
        floats("an odd rank", 3).refused("units of rank 3"),
        case("integers", 2)
            .input(byte(-2))
            .constant(Tensor::of::<i8>(&[2, 1], &[2, 4]).quantized(0.5, 0))
            .constant(Tensor::of::<i16>(&[2, 2], &[1, 2, 3, 4]).quantized(1., 0))
            .constant(i32s(&[1], &[20]))
            .constant(variable(DataType::I16, &[1, 4]).quantized(0.25, 0))
            .gives(byte(12))
            .then(&[byte(-1)], &[byte(29)]),
        bytes("a state of bytes", DataType::I8).then(&[byte(-1)], &[byte(29)]),
        bytes("a state unlike the weights", DataType::I16).refused("must be int8"),
    ]
}
