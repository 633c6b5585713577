//! Ops that change the type or the quantization of elements.

mod bitcast;
mod convert;
mod verify;

pub(super) use convert::Convert;

use super::prelude::*;
use crate::ir::Function;

pub(super) const OPS: &[Op] = &[
    Op::builtin(Builtin::Bitcast, boxed::<bitcast::Bitcast>, 1..=1, "any number"),
    Op::map(OpKey::Builtin(Builtin::Cast), Function::Cast, "any number"),
    Op::map(
        OpKey::Builtin(Builtin::Dequantize),
        Function::Convert,
        "quantized, int4, uint4, int2, floats, float8",
    ),
    Op::map(
        OpKey::Builtin(Builtin::Quantize),
        Function::Convert,
        "floats, quantized; to int4, uint4 and int2",
    ),
    Op::custom("NumericVerify", boxed::<verify::NumericVerify>, 2..=2, "quantized, float16"),
];
