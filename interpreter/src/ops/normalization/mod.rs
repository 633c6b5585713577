//! Ops that rescale each row of a tensor by what they measure in it.

mod local;
mod norm;
mod rows;

use super::prelude::*;
use crate::ir::Norm;

const ROW_TYPES: &str = "f32, f16, bf16, int8, uint8, int16";

pub(super) const OPS: &[Op] = &[
    Op::internal("LAYER_NORM", boxed::<Norm>),
    Op::internal("RMS_NORM", boxed::<Norm>),
    Op::builtin(Builtin::Softmax, boxed::<rows::Normalize>, 1..=1, ROW_TYPES)
        .shaped_by(|node| Ok(node.input(0)?.shape.clone())),
    Op::builtin(Builtin::LogSoftmax, boxed::<rows::Normalize>, 1..=1, ROW_TYPES),
    Op::builtin(Builtin::L2Normalization, boxed::<rows::Normalize>, 1..=1, ROW_TYPES),
    Op::builtin(
        Builtin::LocalResponseNormalization,
        boxed::<local::LocalResponseNormalization>,
        1..=1,
        "f32, f16, bf16",
    ),
];
