use flintlite_tests::prelude::*;
use half::f16;

use super::{LAYERS, vector};

const NAN: f32 = f32::NAN;
const INF: f32 = f32::INFINITY;

pub fn cases() -> Vec<Case> {
    [special_values(), nans_in_dynamic_range(), halves(), curves()].into_iter().flatten().collect()
}

fn special_values() -> Vec<Case> {
    let position = |code, input, axis, want: &[i32]| {
        Case::op("past NaNs", code, ()).input(input).constant(scalar(axis)).gives(list(want))
    };
    let power = |exponent, want: &[f32]| {
        Case::op("of signed zero and infinity", Builtin::Pow, ())
            .input(vector(&[4., -0., -INF, -1.]))
            .constant(f32s(&[], &[exponent]))
            .gives(vector(want))
    };
    let square = [NAN, 2., 1., NAN, NAN, -INF, NAN, NAN, NAN];
    let doubles = Tensor::of(&[3, 3], &square.map(f64::from));
    vec![
        position(Builtin::ArgMax, f32s(&[3, 3], &square), 1, &[1, 2, 0]),
        position(Builtin::ArgMin, f32s(&[3, 3], &square), 1, &[2, 2, 0]),
        position(Builtin::ArgMax, doubles, 1, &[1, 2, 0]),
        position(
            Builtin::ArgMax,
            f32s(&[3, 3], &[NAN, NAN, NAN, 1., -INF, NAN, 2., NAN, NAN]),
            0,
            &[2, 1, 0],
        ),
        Case::op("NaN", Builtin::Sign, ())
            .input(vector(&[NAN, -INF, 0., 3.]))
            .gives(vector(&[NAN, -1., 0., 1.])),
        Case::op("a double NaN", Builtin::Sign, ()).input(vector(&[f64::NAN])).gives(vector(&[f64::NAN])),
        Case::op("NaN in a row", Builtin::L2Normalization, ())
            .input(f32s(&[2, 2], &[NAN, 1., 3., 4.]))
            .gives(f32s(&[2, 2], &[NAN, NAN, 0.6, 0.8])),
        power(0.5, &[2., 0., INF, NAN]),
        power(-0.5, &[0.5, INF, 0., NAN]),
    ]
}

/// A NaN at each place of a row, which has whole vectors and a part of one.
fn nans_in_dynamic_range() -> Vec<Case> {
    const DEPTH: usize = 71;
    let mut rows = vec![1.; (DEPTH + 1) * DEPTH];
    rows.iter_mut().step_by(DEPTH + 1).for_each(|value| *value = NAN);
    let mut sums = [NAN; DEPTH + 1];
    sums[DEPTH] = DEPTH as f32;
    vec![
        Case::op("dynamic-range, with NaNs", Builtin::FullyConnected, ())
            .input(f32s(&[DEPTH + 1, DEPTH], &rows))
            .constant(Tensor::of(&[1, DEPTH], &[2i8; DEPTH]).quantized(0.5, 0))
            .gives(f32s(&[DEPTH + 1, 1], &sums)),
    ]
}

fn f16s(shape: &[usize], values: &[f32]) -> Tensor {
    Tensor::of(shape, &values.iter().copied().map(f16::from_f32).collect::<Vec<_>>())
}

fn halves() -> Vec<Case> {
    let operands =
        || [&[3.][..], &[2., -1.], &[0.5, 1.], &[6.5, 0.]].map(|values| f16s(&[values.len()], values));
    let pool = |code, want| {
        let options = options::Pool2d {
            padding: Padding::Valid,
            stride_w: 1,
            stride_h: 1,
            filter_width: 2,
            filter_height: 1,
            ..Default::default()
        };
        Case::op("float16", code, options).input(f16s(&[1, 1, 2, 1], &[1., 7.])).gives(f16s(&[1; 4], &[want]))
    };
    let mut cases = Vec::from(LAYERS.map(|layer| layer.case("float16", Activation::Relu, operands())));
    cases.extend([
        pool(Builtin::AveragePool2d, 4.),
        pool(Builtin::MaxPool2d, 7.),
        pool(Builtin::L2Pool2d, 5.),
        Case::op("float16", Builtin::BatchMatmul, ())
            .input(f16s(&[1, 2], &[1., 2.]))
            .input(f16s(&[2, 1], &[3., 4.]))
            .gives(f16s(&[1, 1], &[11.])),
        Case::op("float16", Builtin::ResizeBilinear, ())
            .input(f16s(&[1, 1, 2, 1], &[1., 2.]))
            .constant(list(&[1, 4]))
            .gives(f16s(&[1, 1, 4, 1], &[1., 1.5, 2., 2.])),
        Case::op("float16", Builtin::Cumsum, ())
            .input(f16s(&[2], &[1., 2.]))
            .constant(scalar(0))
            .gives(f16s(&[2], &[1., 3.])),
    ]);
    cases
}

/// The fused activations that are no clamp.
fn curves() -> Vec<Case> {
    let mut cases = Vec::new();
    for (activation, want) in
        [(Activation::Tanh, [1.5f32.tanh(), -0.5f32.tanh()]), (Activation::SignBit, [0., 1.])]
    {
        for weights in [vector(&[1f32, -1.]), vector(&[2i8, -2]).quantized(0.5, 0)] {
            let operands = [vector(&[1f32]), weights, vector(&[0.5f32; 2]), vector(&want)];
            cases.extend(LAYERS.map(|layer| layer.case("a curve", activation, operands.clone())));
        }
        cases.push(
            Case::op("a curve", Builtin::Add, options::Add { activation, ..Default::default() })
                .input(vector(&[1f32, -1.]))
                .input(vector(&[0.5f32]))
                .gives(vector(&want)),
        );
    }
    cases
}
