//! StableHLO ops as sequences of other ops.

pub(super) mod convolution;
pub(super) mod product;
pub(super) mod shapes;

use crate::ops::prelude::*;

/// What the ops that only move elements become.
pub(super) const MOVE_OPS: &[OpKey] = &[
    OpKey::Builtin(Builtin::Concatenation),
    OpKey::Builtin(Builtin::DynamicUpdateSlice),
    OpKey::Builtin(Builtin::Pack),
    OpKey::Builtin(Builtin::Reshape),
    OpKey::Builtin(Builtin::StablehloGather),
    OpKey::Builtin(Builtin::Transpose),
    OpKey::Internal("STRIDED_COPY"),
];

pub(super) const IOTA_OPS: &[OpKey] = &[
    OpKey::Builtin(Builtin::Cast),
    OpKey::Builtin(Builtin::Dequantize),
    OpKey::Builtin(Builtin::Quantize),
    OpKey::Builtin(Builtin::Range),
    OpKey::Internal("STRIDED_COPY"),
];

/// What products and convolutions become.
pub(super) const PRODUCT_OPS: &[OpKey] = &[
    OpKey::Builtin(Builtin::BatchMatmul),
    OpKey::Builtin(Builtin::Cast),
    OpKey::Builtin(Builtin::Conv2d),
    OpKey::Builtin(Builtin::DepthwiseConv2d),
    OpKey::Builtin(Builtin::Dequantize),
    OpKey::Builtin(Builtin::Quantize),
    OpKey::Builtin(Builtin::Reshape),
    OpKey::Builtin(Builtin::StablehloPad),
    OpKey::Internal("STRIDED_COPY"),
    OpKey::Internal("WIDE_MATMUL"),
];
