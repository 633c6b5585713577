use flintlite_tests::prelude::*;

fn layer(name: &str, padding: Padding, stride: i32, dilation: i32, activation: Activation) -> Case {
    let stride_w = stride;
    let stride_h = stride;
    let dilation_w = dilation;
    let dilation_h = dilation;
    let options = options::DepthwiseConv2d {
        padding,
        stride_w,
        stride_h,
        depth_multiplier: 0,
        activation,
        dilation_w,
        dilation_h,
    };
    Case::op(name, Builtin::DepthwiseConv2d, options)
}

fn valid(name: &str) -> Case {
    layer(name, Padding::Valid, 1, 1, Activation::None)
}

fn image() -> Tensor {
    f32s(&[1, 3, 3, 1], &[1., 2., 3., 4., 5., 6., 7., 8., 9.])
}

/// Two pixels of two channels, which are also the shape of the filters below.
const PAIR: &[usize] = &[1, 1, 2, 2];
const ONE: &[usize] = &[1, 1, 1, 2];

pub fn cases() -> Vec<Case> {
    let ones = || f32s(&[1, 3, 3, 1], &[1.; 9]);
    let bytes = || Tensor::of::<i8>(PAIR, &[1, -2, 3, 4]).per_channel(&[0.5, 0.25], 3);
    let nibbles = Tensor::raw(DataType::I4, PAIR, &[0xe1, 0x43]).per_channel(&[0.5, 0.25], 3);
    let signed = |name, filter| {
        valid(name)
            .input(Tensor::of::<i8>(PAIR, &[11, 21, 31, 1]).quantized(1.0, 1))
            .constant(filter)
            .constant(i32s(&[2], &[4, -8]))
            .gives(Tensor::of::<i8>(ONE, &[101, -27]).quantized(0.5, -3))
    };
    vec![
        valid("one channel, spread over two")
            .input(f32s(&[1, 1, 3, 1], &[1., 10., 100.]))
            .constant(f32s(PAIR, &[1., 2., 3., 4.]))
            .gives(f32s(PAIR, &[31., 42., 310., 420.])),
        valid("one channel of bytes, spread over two")
            .input(Tensor::of::<i8>(&[1, 1, 2, 1], &[11, 21]).quantized(1.0, 1))
            .constant(bytes())
            .constant(i32s(&[2], &[4, -8]))
            .gives(Tensor::of::<i8>(ONE, &[71, 23]).quantized(0.5, -3)),
        layer("padded, strided and clamped", Padding::Same, 2, 1, Activation::Relu6)
            .input(image())
            .constant(ones())
            .constant(f32s(&[1], &[-20.]))
            .gives(f32s(&[1, 2, 2, 1], &[0., 0., 4., 6.])),
        layer("dilated, with a multiplier", Padding::Valid, 1, 2, Activation::None)
            .input(image())
            .constant(f32s(&[1, 2, 2, 2], &[1., 1., 1., 0., 1., 0., 1., -1.]))
            .gives(f32s(ONE, &[20., -8.])),
        valid("a filter that changes")
            .input(image())
            .input(ones())
            .gives(f32s(&[1; 4], &[45.]))
            .then(&[image(), image()], &[f32s(&[1; 4], &[285.])]),
        valid("dynamic range")
            .input(f32s(PAIR, &[1., 2., 3., 4.]))
            .constant(bytes())
            .gives(f32s(ONE, &[5., 3.])),
        signed("int8", bytes()),
        signed("int4", nibbles),
        valid("uint8")
            .input(Tensor::of::<u8>(PAIR, &[130, 120, 128, 255]).quantized(1.0, 128))
            .constant(Tensor::of::<u8>(PAIR, &[103, 99, 0, 200]).quantized(1.0, 100))
            .gives(Tensor::of::<u8>(ONE, &[16, 255]).quantized(1.0, 10)),
        valid("int16 with a bias past 32 bits")
            .input(Tensor::of::<i16>(PAIR, &[30000, 0, 30000, 0]).quantized(1.0, 0))
            .constant(bytes())
            .constant(Tensor::of::<i64>(&[2], &[0, 1 << 33]))
            .gives(Tensor::of::<i16>(ONE, &[1, 21475]).quantized(1e5, 0)),
        valid("smaller than its window")
            .input(f32s(&[1; 4], &[1.]))
            .constant(ones())
            .gives(f32s(&[1, 0, 0, 1], &[])),
        valid("other channels")
            .input(noise(&[1, 1, 2, 3], 0))
            .constant(noise(PAIR, 0))
            .gives(image())
            .refused("a filter of shape [1, 1, 2, 2] does not fit an input of 3 channels"),
        valid("a short bias")
            .input(noise(PAIR, 0))
            .constant(noise(PAIR, 0))
            .constant(noise(&[1], 0))
            .gives(image())
            .refused("a bias of shape [1] does not fit 2 channels"),
        signed("weights without scales", noise_i8(PAIR, 0)).refused("the filter needs one scale"),
        signed("float weights", noise(PAIR, 0)).refused("an input of int8 and a filter of float32"),
        layer("no stride", Padding::Same, 0, 1, Activation::None)
            .input(image())
            .constant(ones())
            .gives(image())
            .refused("the stride 0"),
    ]
}
