//! StableHLO's ops, by its specification. Those that call whole subgraphs are with the control ops.

mod axes;
mod body;
mod custom;
mod elementwise;
mod gather;
mod lower;
mod pad;
mod random;
mod reduce;
mod rows;
mod scatter;
mod slices;
mod sort;
mod tiles;
mod tree;
mod window;

use std::ops::RangeInclusive;

use Builtin::*;
use lower::{IOTA_OPS, MOVE_OPS, PRODUCT_OPS, convolution, product, shapes};

use super::prelude::*;
use crate::ir::{Binary, Function, Unary};
use crate::op::LowerFn;

const FLOATS: &str = "floats";
const NUMBERS: &str = "floats, integers";
const WITH_BOOL: &str = "floats, integers, bool";
const BITS: &str = "integers, bool";
const PRODUCTS: &str = "floats, integers, quantized";
const SIZED: &str = "any of 8 bits or more, but not strings";

const fn moves(code: Builtin, lower: LowerFn, inputs: RangeInclusive<usize>, types: &'static str) -> Op {
    Op::lowered(OpKey::Builtin(code), lower, MOVE_OPS, inputs, types).beyond_litert()
}

const fn multiplies(code: Builtin, lower: LowerFn) -> Op {
    Op::lowered(OpKey::Builtin(code), lower, PRODUCT_OPS, 2..=2, PRODUCTS).beyond_litert()
}

/// Its body may hold anything, so it is never computed ahead of time.
const fn with_body(code: Builtin, prepare: PrepareFn, least_inputs: usize) -> Op {
    Op::builtin(code, prepare, least_inputs..=MANY, SIZED).outputs(1..=MANY).unfolded()
}

const fn map(code: Builtin, function: Function, types: &'static str) -> Op {
    Op::map(OpKey::Builtin(code), function, types)
}

pub(super) const OPS: &[Op] = &[
    map(StablehloAbs, Function::Unary(Unary::Abs), NUMBERS).beyond_litert(),
    Op::map_by(StablehloAdd, |_, input| Ok(elementwise::for_type(Binary::Add, input.dtype)), 2, WITH_BOOL),
    map(StablehloAnd, Function::binary(Binary::And), BITS),
    map(StablehloCbrt, Function::Unary(Unary::Cbrt), FLOATS).beyond_litert(),
    map(StablehloClamp, Function::Clamp, NUMBERS).beyond_litert(),
    map(StablehloConvert, Function::Cast, WITH_BOOL).beyond_litert(),
    map(StablehloCosine, Function::Unary(Unary::Cos), FLOATS).beyond_litert(),
    map(StablehloDivide, Function::binary(Binary::Div), NUMBERS).beyond_litert(),
    map(StablehloExponential, Function::Unary(Unary::Exp), FLOATS).beyond_litert(),
    map(StablehloFloor, Function::Unary(Unary::Floor), FLOATS).beyond_litert(),
    map(StablehloLog, Function::Unary(Unary::Log), FLOATS).beyond_litert(),
    map(StablehloLogistic, Function::Unary(Unary::Logistic), FLOATS).beyond_litert(),
    Op::map_by(
        StablehloMaximum,
        |_, input| Ok(elementwise::for_type(Binary::Max, input.dtype)),
        2,
        WITH_BOOL,
    ),
    Op::map_by(
        StablehloMinimum,
        |_, input| Ok(elementwise::for_type(Binary::Min, input.dtype)),
        2,
        WITH_BOOL,
    ),
    Op::map_by(
        StablehloMultiply,
        |_, input| Ok(elementwise::for_type(Binary::Mul, input.dtype)),
        2,
        WITH_BOOL,
    ),
    map(StablehloNegate, Function::Unary(Unary::Neg), NUMBERS).beyond_litert(),
    map(StablehloOr, Function::binary(Binary::Or), BITS).beyond_litert(),
    map(StablehloPower, Function::binary(Binary::Pow), NUMBERS).beyond_litert(),
    map(StablehloRemainder, Function::binary(Binary::Rem), NUMBERS).beyond_litert(),
    map(StablehloRsqrt, Function::Unary(Unary::Rsqrt), FLOATS).beyond_litert(),
    map(StablehloSelect, Function::Select, SIZED).beyond_litert(),
    map(StablehloShiftLeft, Function::binary(Binary::ShiftLeft), "integers"),
    map(StablehloSubtract, Function::binary(Binary::Sub), NUMBERS).beyond_litert(),
    map(StablehloTanh, Function::Unary(Unary::Tanh), FLOATS).beyond_litert(),
    Op::builtin(ReduceWindow, boxed::<window::ReduceWindow>, 5..=5, WITH_BOOL).needing(&[OpKey::MAP]),
    moves(StablehloBroadcastInDim, shapes::broadcast_in_dim, 1..=1, "any"),
    Op::map_by(StablehloCompare, elementwise::comparison, 2, WITH_BOOL).beyond_litert(),
    moves(StablehloConcatenate, shapes::concatenate, 1..=MANY, "any"),
    multiplies(StablehloConvolution, convolution::convolution),
    Op::alias(OpKey::Builtin(StablehloCustomCall), custom::rename, "any").beyond_litert(),
    Op::internal("WIDE_MATMUL", boxed::<product::WideProduct>),
    multiplies(StablehloDotGeneral, product::dot_general),
    moves(StablehloDynamicSlice, shapes::dynamic_slice, 1..=MANY, SIZED),
    moves(StablehloDynamicUpdateSlice, shapes::dynamic_update_slice, 2..=MANY, "any but strings"),
    Op::builtin(StablehloGather, boxed::<gather::Gather>, 2..=2, SIZED),
    Op::lowered(OpKey::Builtin(StablehloIota), shapes::iota, IOTA_OPS, 0..=0, NUMBERS).beyond_litert(),
    Op::builtin(StablehloPad, pad::pad, 2..=2, "any"),
    with_body(StablehloReduce, boxed::<reduce::Reduce>, 2).beyond_litert(),
    with_body(StablehloReduceWindow, boxed::<window::ReduceWindow>, 2),
    moves(StablehloReshape, shapes::reshape, 1..=1, "any"),
    Op::builtin(StablehloRngBitGenerator, boxed::<random::RandomBits>, 1..=1, "32- and 64-bit integers")
        .outputs(2..=2),
    with_body(StablehloScatter, boxed::<scatter::Scatter>, 3),
    moves(StablehloSlice, shapes::slice, 1..=1, "any"),
    with_body(StablehloSort, boxed::<sort::Sort>, 1).beyond_litert(),
    moves(StablehloTranspose, shapes::transpose, 1..=1, "any"),
];
