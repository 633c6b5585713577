use flintlite_tests::prelude::*;
use flintlite_tests::settings;
use half::f16;

pub fn cases() -> Vec<Case> {
    [casts(), quantization(), checks()].into_iter().flatten().collect()
}

fn converts(name: &str, code: Builtin, from: Tensor, to: Tensor) -> Case {
    Case::op(name, code, ()).input(from).gives(to)
}

fn casts() -> Vec<Case> {
    let cast = |name, from, to| converts(name, Builtin::Cast, from, to);
    let bitcast = |name, from, to| converts(name, Builtin::Bitcast, from, to);
    let one = f32s(&[], &[1.0]);
    let its_bytes = Tensor::of::<u8>(&[4], &[0, 0, 0x80, 0x3f]);
    vec![
        cast("toward zero", f32s(&[3], &[-1.9, 2.9, 1e20]), i32s(&[3], &[-1, 2, i32::MAX])),
        cast("integers wrap", i32s(&[2], &[257, -1]), Tensor::of::<u8>(&[2], &[1, 255])),
        cast("to bool", i32s(&[2], &[256, 0]), Tensor::of(&[2], &[true, false])),
        cast(
            "quantization is ignored",
            Tensor::of::<u8>(&[1], &[200]).quantized(0.5, 9),
            f32s(&[1], &[200.0]),
        ),
        cast("from int4", Tensor::raw(DataType::I4, &[3], &[0xf7, 0x08]), f32s(&[3], &[7.0, -1.0, -8.0])),
        cast("to int2", f32s(&[3], &[5.0, -1.5, -9.0]), Tensor::raw(DataType::I2, &[3], &[0b10_11_01])),
        cast("strings", Tensor::strings(&[1], &["1"]), one.clone()).refused("no kernel takes string"),
        bitcast("to narrower", one.clone(), its_bytes.clone()),
        bitcast("to wider", its_bytes, one.clone()),
        bitcast("too few parts", noise_i8(&[3], 0), one).refused("shape [3] must end in 4"),
    ]
}

fn quantization() -> Vec<Case> {
    let quantize = |name, from, to| converts(name, Builtin::Quantize, from, to);
    let dequantize = |name, from, to| converts(name, Builtin::Dequantize, from, to);
    let bytes = Tensor::of::<i8>(&[2, 2], &[-128, 0, 3, 127]);
    let by_rows = bytes.clone().per_channel(&[0.5, 2.0], 0);
    let reals = f32s(&[2, 2], &[-64.0, 0.0, 6.0, 254.0]);
    let unsigned = Tensor::of::<u8>(&[2, 2], &[0, 128, 131, 255]).quantized(0.5, 129);
    let mut unshaped = quantize("by rows, with no stated shape", reals.clone(), by_rows.clone());
    unshaped.model.subgraphs[0].tensors[1].shape.clear();
    vec![
        quantize(
            "rounds and saturates",
            f32s(&[2, 2], &[-99.0, -0.6, 0.9, 1e9]),
            bytes.clone().quantized(0.5, 1),
        ),
        quantize("uint8 to int8", unsigned, bytes.clone().quantized(0.5, 1)),
        quantize("by rows", reals.clone(), by_rows.clone()),
        unshaped,
        quantize("too few scales", noise(&[3, 2], 0), by_rows.clone()).refused("does not fit 2 scales"),
        quantize(
            "to uint4",
            f32s(&[3], &[-9.0, 1.0, 9.0]),
            Tensor::raw(DataType::U4, &[3], &[0xa0, 0x0f]).quantized(0.5, 8),
        ),
        dequantize("by rows", by_rows, reals.clone()),
        dequantize("int16", Tensor::of::<i16>(&[1], &[-32768]).quantized(0.25, 0), f32s(&[1], &[-8192.0])),
        dequantize("float16", Tensor::of(&[1], &[f16::from_f32(0.375)]), f32s(&[1], &[0.375])),
        dequantize("no scale", bytes, reals).refused("needs one scale and zero point"),
    ]
}

fn checks() -> Vec<Case> {
    let fake_quant = |name, num_bits| {
        Case::op(
            name,
            Builtin::FakeQuant,
            options::FakeQuant { min: -0.9, max: 2.1, num_bits, narrow_range: false },
        )
        .input(f32s(&[4], &[-5.0, 0.4, 0.6, 5.0]))
        .gives(f32s(&[4], &[-1.0, 0.0, 1.0, 2.0]))
    };
    let verify = |name, tolerance| {
        Case::op(name, "NumericVerify", ())
            .custom_options(&settings(&[("tolerance", tolerance), ("log_if_failed", 1.0)]))
            .input(Tensor::of::<i8>(&[2], &[1, 5]).quantized(0.5, 1))
            .input(f32s(&[2], &[0.25, 1.0]))
            .gives(f32s(&[2], &[-0.25, 1.0]))
    };
    vec![
        fake_quant("a nudged range", 2),
        fake_quant("too many bits", 40).refused("num_bits is 40"),
        verify("within the tolerance", 2.5),
        verify("beyond the tolerance", 1.0).refused("element 1 is off by 1, and 0.5 is allowed"),
    ]
}
