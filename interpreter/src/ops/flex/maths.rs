//! The elementwise functions that have no builtin op.

use crate::ir::{Binary, Function, Unary};
use crate::ops::prelude::*;

const FLOATS: &str = "floats";
const INTEGERS: &str = "integers";
const NUMBERS: &str = "floats, integers";

const fn unary(name: &'static str, function: Unary, types: &'static str) -> Op {
    Op::map(OpKey::Custom(name), Function::Unary(function), types).beyond_litert()
}

const fn binary(name: &'static str, function: Binary, types: &'static str) -> Op {
    Op::map(OpKey::Custom(name), Function::binary(function), types).beyond_litert()
}

pub(in crate::ops) const OPS: &[Op] = &[
    unary("FlexAcos", Unary::Acos, FLOATS),
    unary("FlexAcosh", Unary::Acosh, FLOATS),
    unary("FlexAsin", Unary::Asin, FLOATS),
    unary("FlexAsinh", Unary::Asinh, FLOATS),
    unary("FlexAtan", Unary::Atan, FLOATS),
    unary("FlexAtanh", Unary::Atanh, FLOATS),
    unary("FlexCosh", Unary::Cosh, FLOATS),
    unary("FlexErf", Unary::Erf, FLOATS),
    unary("FlexErfc", Unary::Erfc, FLOATS),
    unary("FlexExpm1", Unary::Expm1, FLOATS),
    unary("FlexInv", Unary::Reciprocal, FLOATS),
    unary("FlexIsFinite", Unary::IsFinite, FLOATS),
    unary("FlexIsInf", Unary::IsInf, FLOATS),
    unary("FlexIsNan", Unary::IsNan, FLOATS),
    unary("FlexLog1p", Unary::Log1p, FLOATS),
    unary("FlexReciprocal", Unary::Reciprocal, FLOATS),
    unary("FlexRint", Unary::Round, FLOATS),
    unary("FlexSelu", Unary::Selu, FLOATS),
    unary("FlexSinh", Unary::Sinh, FLOATS),
    unary("FlexSoftplus", Unary::Softplus, FLOATS),
    unary("FlexSoftsign", Unary::Softsign, FLOATS),
    unary("FlexTan", Unary::Tan, FLOATS),
    unary("FlexInvert", Unary::Not, INTEGERS),
    binary("FlexBitwiseAnd", Binary::And, INTEGERS),
    binary("FlexBitwiseOr", Binary::Or, INTEGERS),
    binary("FlexLeftShift", Binary::ShiftLeft, INTEGERS),
    binary("FlexMod", Binary::Rem, NUMBERS),
    binary("FlexTruncateMod", Binary::Rem, NUMBERS),
];
