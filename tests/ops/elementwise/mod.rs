mod rewrites;

use flintlite_schema::options::Options;
use flintlite_tests::prelude::*;
use half::f16;

pub fn cases() -> Vec<Case> {
    [unary(), binary(), predicates(), quantized(), integers(), others()].into_iter().flatten().collect()
}

fn op(name: &str, code: Builtin) -> Case {
    Case::op(name, code, Options::default())
}

fn bools(shape: &[usize], values: &[u8]) -> Tensor {
    Tensor::raw(DataType::Bool, shape, values)
}

/// A case, and its twin whose result has a type that the op cannot give.
fn with_refusal(code: Builtin, options: Options, inputs: &[Tensor], result: Tensor) -> [Case; 2] {
    let case = |name| inputs.iter().cloned().fold(Case::op(name, code, options.clone()), Case::input);
    let wrong = case("another type of result").gives(Tensor::new(DataType::U64, &[]));
    [case("values").gives(result), wrong.refused("no kernel takes")]
}

fn unary() -> Vec<Case> {
    let signed = [-2.5, -0.5, 0.0, 1.5, 7.0];
    let positive = [0.25, 1.0, 2.0, 4.0, 100.0];
    let rows = [
        (Builtin::Abs, signed, [2.5, 0.5, 0.0, 1.5, 7.0]),
        (Builtin::Ceil, signed, [-2.0, 0.0, 0.0, 2.0, 7.0]),
        (Builtin::Cos, signed, signed.map(f32::cos)),
        (Builtin::Elu, signed, [-0.917_915, -0.393_469, 0.0, 1.5, 7.0]),
        (Builtin::Exp, signed, signed.map(f32::exp)),
        (Builtin::Floor, signed, [-3.0, -1.0, 0.0, 1.0, 7.0]),
        (Builtin::Gelu, signed, [-0.015_524, -0.154_269, 0.0, 1.399_789, 7.0]),
        (Builtin::HardSwish, signed, [-0.208_333, -0.208_333, 0.0, 1.125, 7.0]),
        (Builtin::Log, positive, positive.map(f32::ln)),
        (Builtin::Logistic, signed, [0.075_858, 0.377_541, 0.5, 0.817_574, 0.999_089]),
        (Builtin::Neg, signed, [2.5, 0.5, 0.0, -1.5, -7.0]),
        (Builtin::Relu, signed, [0.0, 0.0, 0.0, 1.5, 7.0]),
        (Builtin::Relu0To1, signed, [0.0, 0.0, 0.0, 1.0, 1.0]),
        (Builtin::Relu6, signed, [0.0, 0.0, 0.0, 1.5, 6.0]),
        (Builtin::ReluN1To1, signed, [-1.0, -0.5, 0.0, 1.0, 1.0]),
        (Builtin::Round, signed, [-2.0, 0.0, 0.0, 2.0, 7.0]),
        (Builtin::Rsqrt, positive, positive.map(|x| x.powf(-0.5))),
        (Builtin::Sign, signed, [-1.0, -1.0, 0.0, 1.0, 1.0]),
        (Builtin::Sin, signed, signed.map(f32::sin)),
        (Builtin::Sqrt, positive, positive.map(f32::sqrt)),
        (Builtin::Square, signed, [6.25, 0.25, 0.0, 2.25, 49.0]),
        (Builtin::Tanh, signed, signed.map(f32::tanh)),
    ];
    let with_options = [
        (Builtin::LeakyRelu, options::LeakyRelu { alpha: 0.5 }.into(), signed, [-1.25, -0.25, 0.0, 1.5, 7.0]),
        (
            Builtin::Gelu,
            options::Gelu { approximate: true }.into(),
            signed,
            [-0.015_084, -0.154_286, 0.0, 1.399_572, 7.0],
        ),
    ];
    let rows = rows.into_iter().map(|(code, x, y)| (code, Options::default(), x, y)).chain(with_options);
    rows.flat_map(|(code, options, x, y)| with_refusal(code, options, &[f32s(&[5], &x)], f32s(&[5], &y)))
        .collect()
}

/// A column against a row, so that both sides are stretched.
fn column_and_row() -> [Tensor; 2] {
    [f32s(&[2, 1], &[-3.0, 2.0]), f32s(&[2], &[2.0, -4.0])]
}

fn binary() -> Vec<Case> {
    let rows = [
        (Builtin::Add, [-1.0, -7.0, 4.0, -2.0]),
        (Builtin::Atan2, [-0.982_794, -2.498_092, std::f32::consts::FRAC_PI_4, 2.677_945]),
        (Builtin::Div, [-1.5, 0.75, 1.0, -0.5]),
        (Builtin::FloorDiv, [-2.0, 0.0, 1.0, -1.0]),
        (Builtin::FloorMod, [1.0, -3.0, 0.0, -2.0]),
        (Builtin::Maximum, [2.0, -3.0, 2.0, 2.0]),
        (Builtin::Minimum, [-3.0, -4.0, 2.0, -4.0]),
        (Builtin::Mul, [-6.0, 12.0, 4.0, -8.0]),
        (Builtin::Pow, [9.0, 1.0 / 81.0, 4.0, 0.0625]),
        (Builtin::Prelu, [-6.0, 12.0, 2.0, 2.0]),
        (Builtin::SquaredDifference, [25.0, 1.0, 0.0, 36.0]),
        (Builtin::Sub, [-5.0, 1.0, 0.0, 6.0]),
    ];
    let case = |(code, y): (_, [f32; 4])| {
        with_refusal(code, Options::default(), &column_and_row(), f32s(&[2, 2], &y))
    };
    rows.into_iter().flat_map(case).collect()
}

fn predicates() -> Vec<Case> {
    let flags = [bools(&[2, 1], &[0, 1]), bools(&[2], &[0, 1])];
    let numbers = column_and_row();
    let rows = [
        (Builtin::Equal, &numbers[..], [0, 0, 1, 0]),
        (Builtin::Greater, &numbers, [0, 1, 0, 1]),
        (Builtin::GreaterEqual, &numbers, [0, 1, 1, 1]),
        (Builtin::Less, &numbers, [1, 0, 0, 0]),
        (Builtin::LessEqual, &numbers, [1, 0, 1, 0]),
        (Builtin::NotEqual, &numbers, [1, 1, 0, 1]),
        (Builtin::LogicalAnd, &flags, [0, 0, 0, 1]),
        (Builtin::LogicalOr, &flags, [0, 1, 1, 1]),
        (Builtin::LogicalNot, &[bools(&[2, 2], &[0, 1, 1, 0])], [1, 0, 0, 1]),
    ];
    rows.into_iter()
        .flat_map(|(code, x, y)| with_refusal(code, Options::default(), x, bools(&[2, 2], &y)))
        .collect()
}

fn quantized() -> Vec<Case> {
    let i8s =
        |values: &[i8], scale, zero_point| Tensor::of(&[values.len()], values).quantized(scale, zero_point);
    let relu6 = options::Add { activation: Activation::Relu6, ..Default::default() };
    vec![
        Case::op("int8 with an activation", Builtin::Add, relu6)
            .input(i8s(&[-9, 3, 100], 0.5, 1))
            .constant(i8s(&[4], 0.25, 0))
            .gives(i8s(&[-10, 10, 50], 0.1, -10)),
        op("int8 with a huge rescale saturates", Builtin::Mul)
            .input(i8s(&[-2, 0, 2], 1e10, 0))
            .input(i8s(&[1, 1, 1], 1e10, 0))
            .gives(i8s(&[-128, 5, 127], 1e-10, 5)),
        op("int16", Builtin::Tanh)
            .input(Tensor::of::<i16>(&[3], &[-4096, 0, 32767]).quantized(1.0 / 4096.0, 0))
            .gives(Tensor::of::<i16>(&[3], &[-24956, 0, 32767]).quantized(1.0 / 32768.0, 0)),
        op("real values are compared", Builtin::Less)
            .input(i8s(&[2, 4], 0.5, 0))
            .input(i8s(&[7, 7], 0.25, 1))
            .gives(bools(&[2], &[1, 0])),
        op("a negative scale", Builtin::Logistic)
            .input(i8s(&[1], -0.5, 0))
            .gives(i8s(&[1], 0.5, 0))
            .refused("has the scale -0.5"),
    ]
}

fn integers() -> Vec<Case> {
    let pair = [i32s(&[2], &[-8, 5]), i32s(&[], &[1])];
    let bits = [(Builtin::BitwiseXor, [-7, 4]), (Builtin::RightShift, [-4, 2])];
    let bits =
        bits.into_iter().flat_map(|(code, y)| with_refusal(code, Options::default(), &pair, i32s(&[2], &y)));
    let bad_then_good = |code, bad: i32, message, results: [i32; 2]| {
        let case =
            op("a bad value, then a good one", code).input(pair[0].clone()).input(i32s(&[2], &[2, bad]));
        let good = [pair[0].clone(), i32s(&[2], &[3, 2])];
        case.gives(pair[0].clone()).refused(message).then(&good, &[i32s(&[2], &results)])
    };
    bits.chain([
        bad_then_good(Builtin::Div, 0, "element 1 of the divisor is 0", [-2, 2]),
        bad_then_good(Builtin::FloorDiv, 0, "division by zero", [-3, 2]),
        bad_then_good(Builtin::FloorMod, 0, "division by zero", [1, 1]),
        bad_then_good(Builtin::Pow, -1, "the negative exponent -1", [-512, 25]),
        Case::op("int64 with an activation", Builtin::Mul, options::Mul { activation: Activation::Relu })
            .input(Tensor::of::<i64>(&[2], &[-3, (1 << 40) + 1]))
            .input(Tensor::of::<i64>(&[], &[3]))
            .gives(Tensor::of::<i64>(&[2], &[0, (3 << 40) + 3])),
    ])
    .collect()
}

fn others() -> Vec<Case> {
    let ones = f32s(&[2, 2], &[1.0; 4]);
    let twos = f32s(&[2, 2], &[2.0; 4]);
    let choice = [bools(&[2], &[1, 0]), ones.clone(), twos.clone()];
    let selects = [(Builtin::Select, [1.0, 1.0, 2.0, 2.0]), (Builtin::SelectV2, [1.0, 2.0, 1.0, 2.0])];
    let selects = selects.map(|(code, y)| with_refusal(code, Options::default(), &choice, f32s(&[2, 2], &y)));
    let halves = |values: [f32; 2]| Tensor::of(&[2], &values.map(f16::from_f32));
    let sum = |name| op(name, Builtin::AddN).input(ones.clone()).input(twos.clone());
    let others = [
        sum("three terms").input(twos.clone()).gives(f32s(&[2, 2], &[5.0; 4])),
        sum("another shape").input(f32s(&[1], &[1.0])).gives(ones.clone()).refused("input 2 has shape [1]"),
        op("shapes that do not broadcast", Builtin::Add)
            .input(ones.clone())
            .input(noise(&[3], 0))
            .gives(ones.clone())
            .refused("the shapes [[2, 2], [3]] do not broadcast"),
        op("empty", Builtin::Add).input(f32s(&[0, 1], &[])).input(noise(&[3], 0)).gives(f32s(&[0, 3], &[])),
        op("float16", Builtin::Sub)
            .input(halves([1.0, 2.0]))
            .input(halves([0.5, 4.0]))
            .gives(halves([0.5, -2.0])),
        op("complex", Builtin::Mul)
            .input(Tensor::of(&[], &[[1f32, 2.0]]))
            .input(Tensor::of(&[], &[[3f32, 4.0]]))
            .gives(Tensor::of(&[], &[[-5f32, 10.0]])),
        op("strings", Builtin::NotEqual)
            .input(Tensor::strings(&[2, 1], &["a", ""]))
            .input(Tensor::strings(&[2], &["ab", "a"]))
            .gives(bools(&[2, 2], &[1, 0, 1, 1])),
    ];
    selects.into_iter().flatten().chain(others).collect()
}
