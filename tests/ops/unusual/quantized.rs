use flintlite_schema::Quantization;
use flintlite_tests::prelude::*;

use super::{LAYERS, vector};

pub fn cases() -> Vec<Case> {
    [zero_scales(), saturated_biases(), zero_points(), types()].into_iter().flatten().collect()
}

fn zero_scales() -> Vec<Case> {
    let values = || vector(&[90u8, 120]).quantized(0.1, 100);
    let zeros = || vector(&[0u8; 2]).quantized(0., 0);
    let with_zeros = |code| Case::op("a scale of 0", code, ()).input(values()).constant(zeros());
    let plain = |values: &[u8]| vector(values).quantized(0., 0);
    let operands =
        [vector(&[120u8]).quantized(0.1, 100), zeros(), list(&[0; 2]), vector(&[9u8; 2]).quantized(1., 9)];
    let mut cases =
        Vec::from(LAYERS.map(|layer| layer.case("a scale of 0", Activation::None, operands.clone())));
    cases.extend([
        with_zeros(Builtin::Add).gives(vector(&[45u8, 60]).quantized(0.2, 50)),
        with_zeros(Builtin::Mul).gives(vector(&[50u8; 2]).quantized(0.2, 50)),
        with_zeros(Builtin::Less).gives(vector(&[true, false])),
        with_zeros(Builtin::Concatenation).gives(vector(&[90u8, 120, 100, 100]).quantized(0.1, 100)),
        Case::op("a scale of 0", Builtin::Dequantize, ()).input(zeros()).gives(vector(&[0f32; 2])),
        Case::op("plain integers", Builtin::Mul, ())
            .input(plain(&[3]))
            .input(plain(&[4]))
            .gives(plain(&[12])),
    ]);
    cases
}

fn saturated_biases() -> Vec<Case> {
    const DEPTH: usize = 4000;
    let bias = || list(&[i32::MAX, i32::MIN]);
    // The biases stand for 100 and -100.
    let scale = 100. / i32::MAX as f32;
    let output = |values: [i8; 2]| vector(&values).quantized(1., 0);
    let input = vector(&[127i8]).quantized(1., -128);
    let operands = [input, vector(&[127i8, -127]).quantized(scale, 0), bias(), output([100, -100])];
    let mut cases =
        Vec::from(LAYERS.map(|layer| layer.case("a saturated bias", Activation::None, operands.clone())));
    let deep = || {
        Case::op("a saturated bias, and products worth 6", Builtin::FullyConnected, ())
            .input(Tensor::of(&[1, DEPTH], &[127i8; DEPTH]).quantized(1., -128))
            .constant(Tensor::of(&[2, DEPTH], &[127i8; 2 * DEPTH]).quantized(scale, 0))
    };
    let sums = Tensor { shape: [1, 2][..].into(), ..output([106, -94]) };
    cases.extend(
        [deep().constant(bias()), deep().input(bias())].map(|case| case.gives(sums.clone()).tolerance(1.)),
    );
    cases
}

fn zero_points() -> Vec<Case> {
    let by_channel = Quantization::Affine { scales: vec![0.5, 1.], zero_points: vec![10, -3], axis: 0 };
    // Each stands for 2 and -1.
    let all_weights = [
        vector(&[14i8, 8]).quantized(0.5, 10),
        vector(&[132u8, 126]).quantized(0.5, 128),
        vector(&[14i8, -4]).with(by_channel),
    ];
    let mut cases = Vec::new();
    for weights in all_weights {
        let dynamic = [vector(&[3f32]), weights.clone(), vector(&[1f32, 0.]), vector(&[7f32, -3.])];
        cases.extend(
            LAYERS.map(|layer| layer.case("dynamic-range zero points", Activation::None, dynamic.clone())),
        );
        if weights.dtype == DataType::I8 {
            let input = vector(&[8i8]).quantized(0.5, 2);
            let integers = [input, weights, list(&[4, 0]), vector(&[12i8, 2]).quantized(1., 5)];
            cases.extend(LAYERS.map(|layer| layer.case("zero points", Activation::None, integers.clone())));
        }
    }
    let weight = |value: i8| Tensor::of(&[1, 1], &[value]).quantized(0.5, 10);
    cases.extend([
        Case::op("dynamic-range zero points", Builtin::BatchMatmul, ())
            .input(f32s(&[1, 1], &[3.]))
            .constant(weight(14))
            .gives(f32s(&[1, 1], &[6.])),
        Case::op("dynamic-range zero points", Builtin::Rnn, ())
            .input(f32s(&[1, 1], &[3.]))
            .constant(weight(14))
            .constant(weight(11))
            .constant(vector(&[0f32]))
            .constant(Tensor { is_variable: true, ..Tensor::new(DataType::F32, &[1, 1]) })
            .gives(f32s(&[1, 1], &[6.]))
            .then(&[f32s(&[1, 1], &[1.])], &[f32s(&[1, 1], &[5.])]),
    ]);
    cases
}

fn types() -> Vec<Case> {
    let bytes = |values: &[u8]| vector(values).quantized(0.5, 0);
    let mut sums = Subgraph::default();
    let input = sums.add_input(&bytes(&[0]));
    let twice = sums.apply(Builtin::Add, &[input, input], (), &vector(&[0f32]).quantized(0.5, 0));
    sums.outputs = vec![sums.apply(Builtin::Add, &[twice, input], (), &bytes(&[0]))];
    let shorts = |values: &[i16]| vector(values).quantized(1. / 32768., 0);
    let int16_weights = |name, weights: Tensor| {
        Case::op(name, Builtin::FullyConnected, ())
            .input(Tensor::of(&[1, 3], &[30_000i16; 3]).quantized(1e-3, 0))
            .constant(weights)
            .constant(vector(&[300_000_000i64, 0]))
            .gives(Tensor::of(&[1, 2], &[3000i16, 120]).quantized(1., 0))
    };
    let weights = || Tensor::of(&[2, 3], &[30_000i16, 30_000, 30_000, 1000, 2000, -1000]);
    vec![
        Case::graph("a quantized sum that is declared float", sums).then(&[bytes(&[7])], &[bytes(&[21])]),
        Case::op("int16 to int8", Builtin::Mul, ())
            .input(shorts(&[16384, -32768]))
            .input(shorts(&[16384, -32768]))
            .gives(vector(&[32i8, 127]).quantized(1. / 128., 0)),
        int16_weights("int16 weights", weights().per_channel(&[1e-3, 2e-3], 0)),
        int16_weights("int16 weights with a zero point", weights().quantized(1e-3, 1))
            .refused("zero points of 0"),
        Case::op(
            "a batch that its stated shape does not have",
            Builtin::TransposeConv,
            options::TransposeConv { stride_w: 1, stride_h: 1, ..Default::default() },
        )
        .constant(list(&[1; 4]))
        .constant(f32s(&[1; 4], &[2.]))
        .input(f32s(&[2, 1, 1, 1], &[3., 4.]))
        .gives(f32s(&[2, 1, 1, 1], &[6., 8.])),
    ]
}
