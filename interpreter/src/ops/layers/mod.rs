//! Convolutions and matrix products: the ops that run on the GEMM engine.

mod attention;
pub(crate) mod bands;
pub(crate) mod batch_matmul;
pub(super) mod conv;
mod conv3d;
mod int16_weights;
mod kept;
pub(crate) mod large_bias;
pub(crate) mod layer;
pub(crate) mod linear;
pub(crate) mod operands;
mod padded_rows;
mod plain_weights;
mod transposed;

use flintlite_kernels::attention::{Attention, Rotary};

use super::prelude::*;

const TYPES: &str = "float32, float16, bfloat16, int8, uint8, int16; weights also int4, int2, dynamic-range";
const FLOATS: &str = "float32, float16, bfloat16";

pub(super) const OPS: &[Op] = &[
    Op::internal("ATTENTION", boxed::<Attention>),
    Op::internal("ROTARY", boxed::<Rotary>),
    Op::internal("BANDS", boxed::<bands::Bands>),
    Op::builtin(
        Builtin::BatchMatmul,
        boxed::<batch_matmul::BatchMatMul>,
        2..=2,
        "float32, float16, bfloat16, int8, int16, dynamic-range",
    )
    .shaped_by(batch_matmul::shape),
    Op::builtin(Builtin::Conv2d, boxed::<conv::GemmLayer>, 2..=4, TYPES),
    Op::builtin(Builtin::Conv3d, boxed::<conv3d::Conv3d>, 2..=3, FLOATS),
    Op::builtin(Builtin::Conv3dTranspose, boxed::<transposed::Transposed>, 3..=4, FLOATS),
    Op::builtin(
        Builtin::FullyConnected,
        fully_connected,
        2..=4,
        "float32, float16, bfloat16, int8, uint8, int16; weights also int16, int4, int2, dynamic-range",
    )
    .outputs(1..=2)
    .shaped_by(conv::fully_connected_result),
    Op::builtin(Builtin::TransposeConv, boxed::<transposed::Transposed>, 3..=4, TYPES),
    Op::custom("Convolution2DTransposeBias", boxed::<transposed::Transposed>, 3..=3, "float32"),
];

fn fully_connected(node: &mut Prepare) -> Result<Box<dyn Kernel>> {
    match node.input(1)?.dtype {
        DataType::I16 => boxed::<int16_weights::Int16Weights>(node),
        _ => boxed::<conv::GemmLayer>(node),
    }
}
