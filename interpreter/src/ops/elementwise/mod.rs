//! Ops that compute each element from the same element of their inputs.

mod add_n;
mod choice;
mod map;
mod row;
mod strings;
mod total_order;

use flintlite_kernels::post::Clamp;
pub(crate) use map::row_of;
pub(super) use map::{Map, broadcast_shape};
pub(super) use row::format_of;
pub(super) use total_order::compare_keys;

use super::prelude::*;
use crate::ir::{Binary, Function, Unary};

const FLOATS: &str = "floats";
const REALS: &str = "floats, quantized";
const NUMBERS: &str = "floats, integers, quantized";
const ARITHMETIC: &str = "floats, integers, quantized, complex";
const UNQUANTIZED: &str = "floats, integers";
const ORDERED: &str = "floats, integers, quantized, bool";
const EQUATABLE: &str = "floats, integers, quantized, bool, string";
const FIXED_SIZE: &str = "any but string";

const fn unary(code: Builtin, function: Unary, types: &'static str) -> Op {
    Op::map(OpKey::Builtin(code), Function::Unary(function), types)
}

const fn clamp(code: Builtin, low: f32, high: f32) -> Op {
    unary(code, Unary::Clamp(Clamp { low, high }), NUMBERS)
}

const fn binary(code: Builtin, function: Binary, types: &'static str) -> Op {
    Op::map(OpKey::Builtin(code), Function::binary(function), types)
}

pub(super) const OPS: &[Op] = &[
    Op::internal(OpKey::MAP.name(), map::prepare).shaped_by(map::shape),
    Op::internal("GATED", boxed::<Map>),
    Op::internal("MUL_ADD", boxed::<Map>),
    Op::internal("TABLE", boxed::<Map>),
    Op::map_by(Builtin::FakeQuant, choice::fake_quant, 1, FLOATS),
    unary(Builtin::Abs, Unary::Abs, NUMBERS),
    unary(Builtin::Ceil, Unary::Ceil, FLOATS),
    unary(Builtin::Cos, Unary::Cos, REALS),
    unary(Builtin::Elu, Unary::Elu, REALS),
    unary(Builtin::Exp, Unary::Exp, REALS),
    unary(Builtin::Floor, Unary::Floor, FLOATS),
    Op::map_by(Builtin::Gelu, choice::gelu, 1, REALS),
    unary(Builtin::HardSwish, Unary::HardSwish, REALS),
    Op::map_by(Builtin::LeakyRelu, choice::leaky_relu, 1, REALS),
    unary(Builtin::Log, Unary::Log, REALS),
    unary(Builtin::LogicalNot, Unary::Not, "bool"),
    unary(Builtin::Logistic, Unary::Logistic, REALS),
    unary(Builtin::Neg, Unary::Neg, NUMBERS),
    clamp(Builtin::Relu, 0.0, f32::INFINITY),
    clamp(Builtin::Relu0To1, 0.0, 1.0),
    clamp(Builtin::Relu6, 0.0, 6.0),
    clamp(Builtin::ReluN1To1, -1.0, 1.0),
    unary(Builtin::Round, Unary::Round, FLOATS),
    unary(Builtin::Rsqrt, Unary::Rsqrt, REALS),
    unary(Builtin::Sign, Unary::Sign, NUMBERS),
    unary(Builtin::Sin, Unary::Sin, REALS),
    unary(Builtin::Sqrt, Unary::Sqrt, REALS),
    unary(Builtin::Square, Unary::Square, NUMBERS),
    unary(Builtin::Tanh, Unary::Tanh, REALS),
    Op::map_by(Builtin::Add, choice::arithmetic, 2, ARITHMETIC),
    binary(Builtin::Atan2, Binary::Atan2, FLOATS),
    binary(Builtin::BitwiseXor, Binary::Xor, "integers"),
    Op::map_by(Builtin::Div, choice::arithmetic, 2, NUMBERS),
    binary(Builtin::Equal, Binary::Equal, EQUATABLE),
    binary(Builtin::FloorDiv, Binary::FloorDiv, UNQUANTIZED),
    binary(Builtin::FloorMod, Binary::FloorMod, UNQUANTIZED),
    binary(Builtin::Greater, Binary::Greater, ORDERED),
    binary(Builtin::GreaterEqual, Binary::GreaterEqual, ORDERED),
    binary(Builtin::Less, Binary::Less, ORDERED),
    binary(Builtin::LessEqual, Binary::LessEqual, ORDERED),
    binary(Builtin::LogicalAnd, Binary::And, "bool"),
    binary(Builtin::LogicalOr, Binary::Or, "bool"),
    binary(Builtin::Maximum, Binary::Max, NUMBERS),
    binary(Builtin::Minimum, Binary::Min, NUMBERS),
    Op::map_by(Builtin::Mul, choice::arithmetic, 2, ARITHMETIC),
    binary(Builtin::NotEqual, Binary::NotEqual, EQUATABLE),
    binary(Builtin::Pow, Binary::Pow, NUMBERS),
    binary(Builtin::Prelu, Binary::Prelu, "float32, float16, bfloat16, quantized"),
    binary(Builtin::RightShift, Binary::ShiftRight, "integers"),
    binary(Builtin::SquaredDifference, Binary::SquaredDifference, NUMBERS),
    Op::map_by(Builtin::Sub, choice::arithmetic, 2, ARITHMETIC),
    Op::builtin(Builtin::AddN, boxed::<add_n::AddN>, 1..=MANY, "floats, integers, complex"),
    Op::map(OpKey::Builtin(Builtin::Select), Function::Select, FIXED_SIZE),
    Op::map(OpKey::Builtin(Builtin::SelectV2), Function::Select, FIXED_SIZE),
];
