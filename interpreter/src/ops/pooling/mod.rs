//! Ops that shrink or stretch an image, each channel by itself.

mod argmax;
mod pool;
mod resize;

use flintlite_kernels::Number;

use super::prelude::*;

const IMAGES: &str = "float32, float16, bfloat16, int8, uint8, int16";

pub(super) const OPS: &[Op] = &[
    Op::builtin(Builtin::AveragePool2d, boxed::<pool::Pooling>, 1..=1, IMAGES),
    Op::builtin(Builtin::L2Pool2d, boxed::<pool::Pooling>, 1..=1, "float32, float16, bfloat16"),
    Op::builtin(Builtin::MaxPool2d, boxed::<pool::Pooling>, 1..=1, IMAGES),
    Op::builtin(Builtin::ResizeBilinear, boxed::<resize::Resizing>, 2..=2, IMAGES),
    Op::builtin(Builtin::ResizeNearestNeighbor, boxed::<resize::Resizing>, 2..=2, "any of 8 bits or more"),
    Op::custom("MaxPoolingWithArgmax2D", boxed::<argmax::ArgmaxPool>, 1..=1, "float32").outputs(2..=2),
    Op::custom("MaxUnpooling2D", boxed::<argmax::Unpool>, 2..=2, "float32"),
];

/// The type of an image that is computed with. As in LiteRT, the output keeps the input's scale.
fn image_number(node: &Prepare) -> Result<Number> {
    Ok(match node.input(0)?.dtype {
        DataType::F32 => Number::F32,
        DataType::F16 if node.context.computes_f16() => Number::F16,
        DataType::I8 => Number::I8,
        DataType::U8 => Number::U8,
        DataType::I16 => Number::I16,
        _ => return Err(node.unsupported_types()),
    })
}
