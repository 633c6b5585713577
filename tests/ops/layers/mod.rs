mod attention;
mod halves;
mod padded_rows;
mod rewrites;

use flintlite_tests::prelude::*;
use half::f16;

fn conv(stride: i32, padding: Padding, activation: Activation) -> options::Conv2d {
    options::Conv2d { padding, stride_w: stride, stride_h: stride, activation, ..Default::default() }
}

/// 1, 2, 3 and so on.
fn counting(shape: &[usize]) -> Tensor {
    f32s(shape, &(1..=shape.iter().product()).map(|n: usize| n as f32).collect::<Vec<_>>())
}

pub fn cases() -> Vec<Case> {
    [convolutions(), fully_connected(), matrices(), transposed()].into_iter().flatten().collect()
}

fn convolutions() -> Vec<Case> {
    let plain = |name, padding| Case::op(name, Builtin::Conv2d, conv(1, padding, Activation::None));
    let volume = |name| {
        let options = options::Conv3d { stride_d: 1, stride_w: 1, stride_h: 1, ..Default::default() };
        Case::op(name, Builtin::Conv3d, options)
    };
    vec![
        plain("padded", Padding::Same)
            .input(counting(&[1, 2, 2, 1]))
            .constant(counting(&[1, 2, 2, 1]))
            .constant(f32s(&[1], &[0.5]))
            .gives(f32s(&[1, 2, 2, 1], &[30.5, 14.5, 11.5, 4.5])),
        plain("in two groups", Padding::Valid)
            .input(counting(&[1, 1, 1, 4]))
            .input(counting(&[2, 1, 1, 2]))
            .gives(f32s(&[1, 1, 1, 2], &[5., 25.])),
        plain("without channels", Padding::Same)
            .input(f32s(&[1, 1, 2, 0], &[]))
            .constant(f32s(&[1, 1 << 20, 1 << 20, 0], &[]))
            .constant(f32s(&[1], &[7.]))
            .gives(f32s(&[1, 1, 2, 1], &[7., 7.])),
        Case::op(
            "int8, whose padding is the zero point",
            Builtin::Conv2d,
            conv(1, Padding::Same, Activation::Relu),
        )
        .input(Tensor::of(&[1, 1, 2, 1], &[12i8, 16]).quantized(0.5, 10))
        .constant(Tensor::of(&[2, 1, 2, 1], &[1i8, 2, -1, 0]).per_channel(&[1., 2.], 0))
        .constant(i32s(&[2], &[2, 0]))
        .gives(Tensor::of(&[1, 1, 2, 2], &[3i8, -5, -1, -5]).quantized(1., -5)),
        plain("other channels", Padding::Same)
            .input(counting(&[1, 1, 1, 3]))
            .constant(counting(&[1, 1, 1, 2]))
            .gives(counting(&[1]))
            .refused("3 channels do not fit a filter of shape [1, 1, 1, 2]"),
        plain("a short bias", Padding::Same)
            .input(counting(&[1, 1, 1, 1]))
            .constant(counting(&[2, 1, 1, 1]))
            .constant(counting(&[1]))
            .gives(counting(&[1]))
            .refused("the bias has 1 values for 2"),
        volume("along the depth")
            .input(counting(&[1, 3, 1, 1, 1]))
            .constant(f32s(&[2, 1, 1, 1, 2], &[1., 0., 10., -1.]))
            .constant(counting(&[2]))
            .gives(f32s(&[1, 3, 1, 1, 2], &[22., 0., 33., -1., 4., 2.])),
        volume("two images of two channels")
            .input(counting(&[2, 2, 1, 2, 2]))
            .constant(f32s(&[2, 1, 2, 2, 1], &[1., 0., 0., 10., 100., 0., 0., 1000.]))
            .gives(f32s(&[2, 2, 1, 2, 1], &[8541., 703., 85., 7., 17429., 1511., 173., 15.])),
        volume("rank 4")
            .input(counting(&[1, 1, 1, 1]))
            .constant(counting(&[1, 1, 1, 1, 1]))
            .gives(counting(&[1]))
            .refused("must have rank 5"),
    ]
}

fn fully_connected() -> Vec<Case> {
    let dense = |name| Case::op(name, Builtin::FullyConnected, options::FullyConnected::default());
    let shuffled = options::FullyConnected {
        weights_format: options::WeightsFormat::Shuffled4x16,
        ..Default::default()
    };
    let mut tiles = [0u8; 128];
    // Row 1 has a 3 at depth 16, which is in the second tile.
    tiles[64 + 16] = 3;
    vec![
        dense("joins rows")
            .input(counting(&[2, 1, 2]))
            .constant(counting(&[1, 4]))
            .gives(f32s(&[1, 1], &[30.]))
            .then(&[counting(&[8])], &[f32s(&[2, 1], &[30., 70.])]),
        dense("half weights")
            .input(counting(&[1, 2]))
            .constant(Tensor::of(&[1, 2], &[0.5, -3.].map(f16::from_f32)))
            .gives(f32s(&[1, 1], &[-5.5])),
        dense("uint8")
            .input(Tensor::of(&[1, 2], &[130u8, 120]).quantized(1., 128))
            .constant(Tensor::of(&[1, 2], &[110u8, 99]).quantized(0.5, 100))
            .gives(Tensor::of(&[1, 1], &[64u8]).quantized(1., 50)),
        dense("int16 past 32 bits")
            .input(Tensor::of(&[1, 1024], &[-32768i16; 1024]).quantized(1., 0))
            .constant(Tensor::of(&[1, 1024], &[-128i8; 1024]).quantized(1., 0))
            .constant(Tensor::of(&[1], &[1i64 << 32]))
            .gives(Tensor::of(&[1, 1], &[8192i16]).quantized(1048576., 0)),
        dense("a rescale above 1 saturates")
            .input(Tensor::of(&[2, 1], &[100i8, -100]).quantized(1e20, 0))
            .constant(Tensor::of(&[1, 1], &[100i8]).quantized(1e20, 0))
            .gives(Tensor::of(&[2, 1], &[127i8, -128]).quantized(1e-20, 0)),
        dense("dynamic range, int4 of odd depth")
            .input(f32s(&[2, 3], &[255., 0., 100., 0., 0., 0.]))
            .constant(Tensor::raw(DataType::I4, &[2, 3], &[0x21, 0x8f, 0x07]).per_channel(&[1., 0.5], 0))
            .gives(f32s(&[2, 2], &[155., -1020., 0., 0.])),
        Case::op("shuffled", Builtin::FullyConnected, shuffled)
            .input(Tensor::of(&[1, 32], &[130u8; 32]).quantized(1., 128))
            .constant(Tensor::of(&[4, 32], &tiles).quantized(1., 128))
            .gives(Tensor::of(&[1, 4], &[0i16, 6, 0, 0]).quantized(1., 0)),
        dense("another depth")
            .input(counting(&[1, 3]))
            .constant(counting(&[1, 2]))
            .gives(counting(&[1]))
            .refused("an input of shape [1, 3] does not fit weights of shape [1, 2]"),
        dense("int8 without scales")
            .input(counting(&[1, 1]))
            .constant(Tensor::of(&[1, 1], &[1i8]))
            .gives(counting(&[1]))
            .refused("have no scales"),
    ]
}

fn matrices() -> Vec<Case> {
    let matmul = |name, adj_x, adj_y| {
        Case::op(name, Builtin::BatchMatmul, options::BatchMatMul { adj_x, adj_y, ..Default::default() })
    };
    vec![
        matmul("broadcast", false, false)
            .input(counting(&[2, 1, 1, 2]))
            .input(counting(&[2, 2, 1]))
            .gives(f32s(&[2, 2, 1, 1], &[5., 11., 11., 25.])),
        matmul("both adjoint", true, true)
            .input(counting(&[2, 2]))
            .input(counting(&[1, 2]))
            .gives(f32s(&[2, 1], &[7., 10.])),
        matmul("int8 sums", false, false)
            .input(Tensor::of(&[1, 2], &[-128i8, 127]))
            .input(Tensor::of(&[2, 2], &[-128i8, 1, 127, 2]))
            .gives(i32s(&[1, 2], &[32513, 126])),
        matmul("int16", false, true)
            .input(Tensor::of(&[1, 4], &[-32768i16; 4]).quantized(1., 0))
            .input(Tensor::of(&[1, 4], &[-32768i16; 4]).quantized(1., 0))
            .gives(Tensor::of(&[1, 1], &[4096i16]).quantized(1048576., 0)),
        matmul("other batches", false, false)
            .input(counting(&[2, 1, 1]))
            .input(counting(&[3, 1, 1]))
            .gives(counting(&[1]))
            .refused("shapes [2, 1, 1] and [3, 1, 1] cannot be multiplied"),
    ]
}

fn transposed() -> Vec<Case> {
    let image = |name, shape: &[i32]| {
        let options = options::TransposeConv {
            padding: Padding::Valid,
            stride_w: 2,
            stride_h: 1,
            ..Default::default()
        };
        Case::op(name, Builtin::TransposeConv, options).constant(i32s(&[4], shape))
    };
    let volume = |name, shape: &[i32]| {
        let options = options::Conv3d {
            padding: Padding::Valid,
            stride_d: 2,
            stride_w: 1,
            stride_h: 1,
            ..Default::default()
        };
        Case::op(name, Builtin::Conv3dTranspose, options)
            .input(i32s(&[shape.len()], shape))
            .constant(counting(&[3, 1, 1, 1, 1]))
            .input(f32s(&[1, 2, 1, 1, 1], &[1., 10.]))
            .gives(f32s(&[1, 5, 1, 1, 1], &[1., 2., 13., 20., 30.]))
    };
    let custom = |name, options: &[i32]| {
        Case::op(name, "Convolution2DTransposeBias", options::Options::default())
            .custom_options(bytemuck::cast_slice(options))
            .input(f32s(&[1, 1, 2, 1], &[1., 10.]))
            .constant(counting(&[1, 1, 2, 1]))
            .constant(f32s(&[1], &[0.5]))
            .gives(f32s(&[1, 1, 4, 1], &[1.5, 2.5, 10.5, 20.5]))
    };
    vec![
        image("int8 with overlapping taps", &[1, 1, 5, 2])
            .constant(Tensor::of(&[2, 1, 3, 1], &[1i8, 2, 3, -1, 0, 1]).per_channel(&[1., 2.], 0))
            .input(Tensor::of(&[1, 1, 2, 1], &[4i8, 13]).quantized(1., 3))
            .constant(i32s(&[2], &[0, 1]))
            .gives(Tensor::of(&[1, 1, 5, 2], &[1i8, 0, 2, 2, 13, -16, 20, 2, 30, 22]).quantized(1., 0)),
        image("other filters", &[1, 1, 5, 3])
            .constant(counting(&[2, 1, 3, 1]))
            .input(counting(&[1, 1, 2, 1]))
            .gives(counting(&[1]))
            .refused("does not fit 2 filters"),
        volume("a shape from an input", &[1, 5, 1, 1, 1]),
        volume("rank 4", &[1, 5, 1, 1]).refused("must have rank 5"),
        custom("doubles the width", &[1, 2, 1]),
        custom("short options", &[1]).refused("its options have 4 bytes"),
    ]
}
