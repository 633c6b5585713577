//! One pass over a run of elements.

use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};

use super::plain::{self, Loop};
use super::words::Words;
use super::{Binary, MOST_INPUTS, Operand, Unary, bytes, convert, float, halves};
use crate::arch::Loops;
use crate::parts::Part;
use crate::post::{Clamp, Requantize};
use crate::quantized::{narrow_to_halves, widen_halves};
use crate::{Isa, Number};

#[derive(Clone)]
pub(super) enum Kernel {
    /// Leaves its operand's bytes as they are.
    Copy,
    Plain(Loop),
    Unary(Unary),
    /// [`Kernel::Unary`] with the same results on every CPU, for those that become integers.
    Reproducible(Unary),
    /// On `f64`.
    Exact(Unary),
    Binary(Binary, Clamp),
    BinaryHalves(Binary, Clamp),
    MulAdd(Clamp),
    Gated(Unary),
    /// On `i64`.
    ClampInteger(Clamp),
    Dequantize {
        number: Number,
        scale: f32,
        zero_point: i32,
    },
    Quantize {
        /// The steps in one unit of the input.
        per_unit: f32,
        rule: Requantize,
    },
    /// From `i32` to `f64`.
    DequantizeWide {
        scale: f64,
        zero_point: f64,
    },
    /// From `f64` to `i32`.
    QuantizeWide {
        scale: f64,
        zero_point: f64,
    },
    FromHalf,
    ToHalf,
    Table(Arc<bytes::Table>),
    AddBytes(bytes::Add),
    MulBytes(bytes::Mul),
    Words(Words),
}

impl Kernel {
    /// Whether an operand may be the output.
    pub fn works_in_place(&self) -> bool {
        use Kernel::*;
        let floats =
            matches!(self, Unary(_) | Reproducible(_) | Binary(..) | BinaryHalves(..) | MulAdd(_) | Gated(_));
        floats || matches!(self, Copy | Table(_) | AddBytes(_) | MulBytes(_) | Words(_))
    }

    /// About how many cycles eight elements take.
    pub fn cost(&self) -> usize {
        match *self {
            Self::Copy | Self::FromHalf | Self::ToHalf | Self::Dequantize { .. } => 1,
            Self::MulAdd(_)
            | Self::BinaryHalves(..)
            | Self::Quantize { .. }
            | Self::Table(_)
            | Self::AddBytes(_)
            | Self::MulBytes(_) => 3,
            Self::Unary(function) | Self::Gated(function) => float::unary_cost(function).unwrap_or(0),
            Self::Binary(function, _) => float::binary_cost(function).unwrap_or(0),
            Self::Words(_) => 5,
            Self::Exact(_) => 200,
            _ => 16,
        }
    }

    /// Operands past the kernel's own are ignored.
    pub fn run(&self, isa: Isa, operands: [Operand; MOST_INPUTS], out: &mut [u8]) {
        let [a, b, ..] = operands;
        let from = a.unwrap_or_default();
        match *self {
            Self::Copy => a.into_iter().for_each(|from| out.copy_from_slice(from)),
            Self::Plain(run) => run(&operands.map(Option::unwrap_or_default), out),
            Self::Unary(function) if Loops::new(isa).is_some_and(|loops| loops.unary(function, a, out)) => {}
            Self::Binary(function, clamp)
                if Loops::new(isa).is_some_and(|loops| loops.binary(function, clamp, [a, b], out)) => {}
            Self::Unary(function) => float::unary(isa, function, a, out),
            Self::Reproducible(function) => float::unary(Isa::PORTABLE, function, a, out),
            Self::Exact(function) => {
                Part::ScalarFloats.assert_built();
                plain::map(from, out, |x: f64| function.of(x));
            }
            Self::Binary(function @ (Binary::Add | Binary::Mul), Clamp::NONE)
                if let (Some(a), Some(b)) = (a, b) =>
            {
                float::sum_or_product(isa, function, a, b, out);
            }
            Self::Binary(function, clamp) => float::binary(isa, function, clamp, [a, b], out),
            Self::BinaryHalves(function, clamp) => halves::binary(isa, function, clamp, [a, b], out),
            Self::MulAdd(clamp) => float::mul_add(isa, clamp, operands, out),
            Self::Gated(function) => float::gated(isa, function, [a, b], out),
            Self::ClampInteger(Clamp { low, high }) => {
                plain::map(from, out, |x: i64| x.max(low as i64).min(high as i64));
            }
            Self::Dequantize { number, scale, zero_point } => {
                convert::dequantize(isa, number, scale, zero_point, from, out);
            }
            Self::Quantize { per_unit, rule } => convert::quantize(isa, per_unit, rule, from, out),
            Self::DequantizeWide { scale, zero_point } => {
                plain::map(from, out, |x: i32| (f64::from(x) - zero_point) * scale);
            }
            Self::QuantizeWide { scale, zero_point } => {
                plain::map(from, out, |x: f64| ((x / scale).round_ties_even() + zero_point) as i32);
            }
            Self::FromHalf => widen_halves(isa, cast_slice(from), cast_slice_mut(out)),
            Self::ToHalf => narrow_to_halves(isa, cast_slice(from), cast_slice_mut(out)),
            Self::Table(ref table) => table.run(isa, a, out),
            Self::AddBytes(ref add) => add.run(isa, [a, b], out),
            Self::MulBytes(ref mul) => mul.run(isa, [a, b], out),
            Self::Words(words) => words.run(isa, [a, b], out),
        }
    }
}
