use Builtin::*;
use flintlite_tests::prelude::*;
use options::{Comparison, ComparisonType};

/// A case that runs, and one that is refused for giving strings.
fn both(code: Builtin, inputs: &[Tensor], output: Tensor) -> [Case; 2] {
    let case = |name| inputs.iter().cloned().fold(Case::op(name, code, ()), Case::input);
    [case("values").gives(output), case("strings").gives(Tensor::strings(&[0], &[])).refused("string")]
}

fn compare(direction: Comparison, compare_type: ComparisonType, results: [bool; 3]) -> Case {
    Case::op(
        "floats",
        StablehloCompare,
        options::StablehloCompare { comparison_direction: direction, compare_type },
    )
    .input(f32s(&[3], &[-0.0, 1.0, f32::NAN]))
    .input(f32s(&[3], &[0.0, f32::NAN, f32::NAN]))
    .gives(Tensor::of(&[3], &results))
}

pub fn cases() -> Vec<Case> {
    type Function = fn(f32) -> f32;
    let unary: [(Builtin, Function); 10] = [
        (StablehloAbs, f32::abs),
        (StablehloCbrt, f32::cbrt),
        (StablehloCosine, f32::cos),
        (StablehloExponential, f32::exp),
        (StablehloFloor, f32::floor),
        (StablehloLog, f32::ln),
        (StablehloLogistic, |x| 1.0 / (1.0 + (-x).exp())),
        (StablehloNegate, |x| -x),
        (StablehloRsqrt, |x| x.sqrt().recip()),
        (StablehloTanh, f32::tanh),
    ];
    let binary = [
        (StablehloAdd, [-5, 9]),
        (StablehloAnd, [0, 2]),
        (StablehloDivide, [-3, 2]),
        (StablehloMaximum, [2, 6]),
        (StablehloMinimum, [-7, 3]),
        (StablehloMultiply, [-14, 18]),
        (StablehloOr, [-5, 7]),
        (StablehloPower, [49, 216]),
        (StablehloRemainder, [-1, 0]),
        (StablehloShiftLeft, [-28, 48]),
        (StablehloSubtract, [-9, 3]),
    ];
    let floats = [-1.5, 0.3, 8.0];
    let ints = |values: [i32; 2]| i32s(&[2], &values);
    let flags = |values: [bool; 2]| Tensor::of(&[2], &values);
    let mut pairs = vec![
        both(StablehloClamp, &[i32s(&[], &[0]), ints([-7, 6]), ints([2, 3])], ints([0, 3])),
        both(StablehloSelect, &[flags([true, false]), ints([-7, 6]), ints([2, 3])], ints([-7, 3])),
        both(StablehloConvert, &[f32s(&[3], &floats)], i32s(&[3], &[-1, 0, 8])),
        both(StablehloCompare, &[ints([2, 6]), ints([2, 3])], flags([true, false])),
        both(StablehloAdd, &[flags([true, false]), flags([true, false])], flags([true, false])),
    ];
    pairs.extend(
        unary.map(|(code, plain)| both(code, &[f32s(&[3], &floats)], f32s(&[3], &floats.map(plain)))),
    );
    pairs.extend(binary.map(|(code, results)| both(code, &[ints([-7, 6]), ints([2, 3])], ints(results))));
    let comparisons = [
        compare(Comparison::Lt, ComparisonType::Float, [false, false, false]),
        compare(Comparison::Lt, ComparisonType::TotalOrder, [true, true, false]),
        compare(Comparison::Eq, ComparisonType::TotalOrder, [false, false, true]),
    ];
    pairs.into_iter().flatten().chain(comparisons).collect()
}
