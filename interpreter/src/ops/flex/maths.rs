//! TensorFlow's elementwise ops.

use flintlite_kernels::post::Clamp;

use crate::ir::{Binary, Function, Unary};
use crate::ops::prelude::*;

const FLOATS: &str = "floats";
const INTEGERS: &str = "integers";
const NUMBERS: &str = "floats, integers";
const ARITHMETIC: &str = "floats, integers, complex";
const EQUATABLE: &str = "floats, integers, bool, string";

const fn unary(name: &'static str, function: Unary, types: &'static str) -> Op {
    Op::map(OpKey::Custom(name), Function::Unary(function), types).beyond_litert()
}

const fn binary(name: &'static str, function: Binary, types: &'static str) -> Op {
    Op::map(OpKey::Custom(name), Function::binary(function), types).beyond_litert()
}

pub(in crate::ops) const OPS: &[Op] = &[
    unary("FlexCeil", Unary::Ceil, FLOATS),
    unary("FlexCos", Unary::Cos, FLOATS),
    unary("FlexElu", Unary::Elu, FLOATS),
    unary("FlexExp", Unary::Exp, FLOATS),
    unary("FlexFloor", Unary::Floor, FLOATS),
    unary("FlexLog", Unary::Log, FLOATS),
    unary("FlexSigmoid", Unary::Logistic, FLOATS),
    unary("FlexRound", Unary::Round, FLOATS),
    unary("FlexRsqrt", Unary::Rsqrt, FLOATS),
    unary("FlexSin", Unary::Sin, FLOATS),
    unary("FlexSqrt", Unary::Sqrt, FLOATS),
    unary("FlexTanh", Unary::Tanh, FLOATS),
    unary("FlexAbs", Unary::Abs, NUMBERS),
    unary("FlexNeg", Unary::Neg, NUMBERS),
    unary("FlexSign", Unary::Sign, NUMBERS),
    unary("FlexSquare", Unary::Square, NUMBERS),
    unary("FlexLogicalNot", Unary::Not, "bool"),
    unary("FlexRelu", Unary::Clamp(Clamp { low: 0.0, ..Clamp::NONE }), NUMBERS),
    unary("FlexRelu6", Unary::Clamp(Clamp { low: 0.0, high: 6.0 }), NUMBERS),
    binary("FlexAdd", Binary::Add, ARITHMETIC),
    binary("FlexAddV2", Binary::Add, ARITHMETIC),
    binary("FlexMul", Binary::Mul, ARITHMETIC),
    binary("FlexSub", Binary::Sub, ARITHMETIC),
    binary("FlexAtan2", Binary::Atan2, FLOATS),
    binary("FlexRealDiv", Binary::Div, FLOATS),
    binary("FlexBitwiseXor", Binary::Xor, INTEGERS),
    binary("FlexRightShift", Binary::ShiftRight, INTEGERS),
    binary("FlexDiv", Binary::Div, NUMBERS),
    binary("FlexFloorDiv", Binary::FloorDiv, NUMBERS),
    binary("FlexFloorMod", Binary::FloorMod, NUMBERS),
    binary("FlexGreater", Binary::Greater, NUMBERS),
    binary("FlexGreaterEqual", Binary::GreaterEqual, NUMBERS),
    binary("FlexLess", Binary::Less, NUMBERS),
    binary("FlexLessEqual", Binary::LessEqual, NUMBERS),
    binary("FlexMaximum", Binary::Max, NUMBERS),
    binary("FlexMinimum", Binary::Min, NUMBERS),
    binary("FlexPow", Binary::Pow, NUMBERS),
    binary("FlexSquaredDifference", Binary::SquaredDifference, NUMBERS),
    binary("FlexEqual", Binary::Equal, EQUATABLE),
    binary("FlexNotEqual", Binary::NotEqual, EQUATABLE),
    binary("FlexLogicalAnd", Binary::And, "bool"),
    binary("FlexLogicalOr", Binary::Or, "bool"),
    Op::map(OpKey::Custom("FlexCast"), Function::Cast, "any number").beyond_litert(),
    Op::map(OpKey::Custom("FlexSelectV2"), Function::Select, "any but string").beyond_litert(),
    // These have no builtin twin.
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
