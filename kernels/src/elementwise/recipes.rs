//! Which kernels make up each function for each type.

use std::sync::Arc;

use super::kernel::Kernel;
use super::row::{Source, Term};
use super::words::Words;
use super::{Binary, Format, Row, Unary, bytes, convert, float, plain};
use crate::parts::Part;
use crate::post::{Clamp, Requantize};
use crate::{Isa, NoKernel, Number, Quantized};

impl Row {
    /// Keeps the value as well as `to` can: plain types convert as `as` does, and quantized ones
    /// round and saturate. A complex number gives its real part.
    pub fn convert(from: Format, to: Format) -> Result<Self, NoKernel> {
        let value =
            if from == to { Value::input(0, from.number()) } else { Value::read(0, from)?.write(to)? };
        Ok(value.finish(from, to))
    }

    pub fn unary(function: Unary, from: Format, to: Format) -> Result<Self, NoKernel> {
        let (Format::Plain(number), Format::Plain(_)) = (from, to) else {
            let value = Value::read(0, from)?;
            let value = match function {
                Unary::Clamp(clamp) => value.write_within(to, clamp),
                _ => value.unary(function, Kernel::Reproducible)?.write(to),
            };
            return Ok(value?.finish(from, to));
        };
        let working = if number == Number::Bool { number } else { number.working() };
        Ok(Value::input(0, number).cast(working)?.unary(function, Kernel::Unary)?.write(to)?.row())
    }

    /// `clamp` bounds the real value of the result.
    pub fn binary(function: Binary, clamp: Clamp, from: [Format; 2], to: Format) -> Result<Self, NoKernel> {
        let raw = || [0, 1].map(|index| Value::input(index, from[index].number()));
        if let Some(words) = Words::new(function, clamp, from, to) {
            Part::BinaryInt16.require()?;
            return Ok(Value::apply(Kernel::Words(words), raw(), to.number()).row());
        }
        if let Some(kernel) = bytes::binary(function, clamp, from, to) {
            Part::BinaryInt8.require()?;
            return Ok(Value::apply(kernel, raw(), to.number()).row());
        }
        if [from[0], from[1], to] == [Number::F16.into(); 3]
            && matches!(function, Binary::Add | Binary::Sub | Binary::Mul)
        {
            Part::BinaryF16.require()?;
            return Ok(Value::apply(Kernel::BinaryHalves(function, clamp), raw(), Number::F16).row());
        }
        if from == [Number::Bool.into(); 2] && matches!(function, Binary::And | Binary::Or) {
            return Ok(Value::binary(function, Clamp::NONE, raw())?.write(to)?.row());
        }
        let working = from[0].working();
        let operands = [Value::read(0, from[0])?.cast(working)?, Value::read(1, from[1])?.cast(working)?];
        Ok(Value::binary(function, clamp, operands)?.write(to)?.row())
    }

    /// `a * b + c` in `f32`.
    pub fn mul_add(clamp: Clamp) -> Self {
        let operands = [0, 1, 2].map(|index| Value::input(index, Number::F32));
        Value::apply(Kernel::MulAdd(clamp), operands, Number::F32).row()
    }

    /// `function(a) * b` in `f32`, for the functions of gated linear units.
    pub fn gated(function: Unary) -> Option<Self> {
        let is_gate = matches!(function, Unary::Swish | Unary::Gelu | Unary::GeluByTanh);
        let operands = [0, 1].map(|index| Value::input(index, Number::F32));
        (is_gate && Part::UnaryF32.prefer())
            .then(|| Value::apply(Kernel::Gated(function), operands, Number::F32).row())
    }

    /// The second input where the first, a bool, is true, else the third.
    pub fn select(number: Number) -> Result<Self, NoKernel> {
        Part::Select.require()?;
        let choose = plain::select(number.width()).ok_or(NoKernel::ForTypes)?;
        let operands = [Value::input(0, Number::Bool), Value::input(1, number), Value::input(2, number)];
        Ok(Value::apply(Kernel::Plain(choose), operands, number).row())
    }

    /// The second input, kept between the first and the third.
    pub fn clamp(from: [Format; 3], to: Format) -> Result<Self, NoKernel> {
        let read = |index: usize| Value::read(index, from[index])?.cast(to.working());
        let raised = Value::binary(Binary::Max, Clamp::NONE, [read(1)?, read(0)?])?;
        Ok(Value::binary(Binary::Min, Clamp::NONE, [raised, read(2)?])?.write(to)?.row())
    }

    /// Quantized values to `f32`. The other two inputs are each one's scale and zero point, as `f32`.
    pub fn dequantize_each(from: Number) -> Result<Self, NoKernel> {
        let [scale, zero_point] = [1, 2].map(|index| Value::input(index, Number::F32));
        let value = Value::input(0, from).cast(Number::F32)?;
        let steps = Value::binary(Binary::Sub, Clamp::NONE, [value, zero_point])?;
        Ok(Value::binary(Binary::Mul, Clamp::NONE, [steps, scale])?.row())
    }

    /// The inverse of [`Row::dequantize_each`].
    pub fn quantize_each(to: Number) -> Result<Self, NoKernel> {
        let [value, scale, zero_point] = [0, 1, 2].map(|index| Value::input(index, Number::F32));
        let steps =
            Value::binary(Binary::Div, Clamp::NONE, [value, scale])?.unary(Unary::Round, Kernel::Unary)?;
        let stored = Value::binary(Binary::Add, Clamp::NONE, [steps, zero_point])?;
        Ok(stored.write(Format::Quantized(Quantized { number: to, scale: 1.0, zero_point: 0 }))?.row())
    }

    /// From a byte to the entry at that index.
    pub fn table(entries: [u8; 256]) -> Self {
        let kernel = Kernel::Table(Arc::new(bytes::Table::new(entries)));
        Value::apply(kernel, [Value::input(0, Number::U8)], Number::U8).row()
    }
}

/// A [`Term`] and its type.
struct Value {
    source: Source,
    number: Number,
}

impl Value {
    fn input(index: usize, number: Number) -> Self {
        Self { source: Source::Input(index), number }
    }

    fn apply(kernel: Kernel, operands: impl Into<Vec<Self>>, number: Number) -> Self {
        Self { source: Source::Kernel(kernel, operands.into().into_iter().map(Self::term).collect()), number }
    }

    #[inline(never)]
    fn then(self, kernel: Kernel, number: Number) -> Self {
        Self::apply(kernel, [self], number)
    }

    fn term(self) -> Term {
        Term { width: self.number.width(), source: self.source }
    }

    fn row(self) -> Row {
        Row::new(self.term())
    }

    /// The row of a function of one input: a table, if it maps quantized bytes to bytes.
    fn finish(self, from: Format, to: Format) -> Row {
        let row = self.row();
        let quantized = matches!(from, Format::Quantized(_));
        let copies = matches!(row.root.source, Source::Kernel(Kernel::Copy, _));
        if copies || !quantized || from.number().width() != 1 || to.number().width() != 1 {
            return row;
        }
        let mut entries = std::array::from_fn(|index| index as u8);
        row.run(Isa::PORTABLE, &[None], &mut entries);
        Row::table(entries)
    }

    /// An input's real values.
    fn read(index: usize, format: Format) -> Result<Self, NoKernel> {
        let input = Self::input(index, format.number());
        let Format::Quantized(Quantized { number, scale, zero_point }) = format else { return Ok(input) };
        number.limits().ok_or(NoKernel::ForTypes)?;
        let kernel = match number {
            Number::I32 => Kernel::DequantizeWide { scale: scale.into(), zero_point: zero_point.into() },
            _ => Kernel::Dequantize { number, scale, zero_point },
        };
        Ok(input.then(kernel, format.working()))
    }

    fn write(self, format: Format) -> Result<Self, NoKernel> {
        self.write_within(format, Clamp::NONE)
    }

    fn write_within(self, format: Format, clamp: Clamp) -> Result<Self, NoKernel> {
        let Format::Quantized(Quantized { number, scale, zero_point }) = format else {
            return self.within(clamp)?.cast(format.number());
        };
        let value = self.cast(format.working())?;
        Ok(if number == Number::I32 {
            let kernel = Kernel::QuantizeWide { scale: scale.into(), zero_point: zero_point.into() };
            value.within(clamp)?.then(kernel, number)
        } else {
            let rule = requantize(format, clamp).ok_or(NoKernel::ForTypes)?;
            value.then(Kernel::Quantize { per_unit: 1.0 / scale, rule }, number)
        })
    }

    fn cast(self, to: Number) -> Result<Self, NoKernel> {
        use Number::*;
        let from = self.number;
        let between = match (from, to) {
            _ if from == to => return Ok(self),
            (F16, F32) => return Ok(self.then(Kernel::FromHalf, to)),
            (F32, F16) => return Ok(self.then(Kernel::ToHalf, to)),
            (I8 | U8 | I16, F32) => {
                return Ok(self.then(Kernel::Dequantize { number: from, scale: 1.0, zero_point: 0 }, to));
            }
            _ if let Some(run) = Part::Casts.require().map(|()| convert::cast(from, to))? => {
                return Ok(self.then(Kernel::Plain(run), to));
            }
            _ if from.working() != from => from.working(),
            (Complex64, _) | (_, F8E4M3 | F8E5M2 | F16 | Bf16 | Complex64) => F32,
            (Complex128, _) | (_, Complex128) => F64,
            _ => return Err(NoKernel::ForTypes),
        };
        self.cast(between)?.cast(to)
    }

    fn within(self, clamp: Clamp) -> Result<Self, NoKernel> {
        if clamp == Clamp::NONE { Ok(self) } else { self.unary(Unary::Clamp(clamp), Kernel::Unary) }
    }

    fn unary(self, function: Unary, vector: fn(Unary) -> Kernel) -> Result<Self, NoKernel> {
        match (self.number, function) {
            (Number::F32, _) if float::unary_cost(function).is_some() => {
                Part::UnaryF32.require()?;
                Ok(self.then(vector(function), Number::F32))
            }
            (Number::F32 | Number::F64, Unary::Not) => Err(NoKernel::ForTypes),
            (Number::F32 | Number::F64, _) => {
                Part::ScalarFloats.require()?;
                Ok(self.cast(Number::F64)?.then(Kernel::Exact(function), Number::F64))
            }
            (Number::I32 | Number::I64, Unary::Clamp(clamp)) => {
                Ok(self.cast(Number::I64)?.then(Kernel::ClampInteger(clamp), Number::I64))
            }
            (number, _) => {
                Part::ScalarIntegers.require()?;
                let run = plain::unary(function, number).ok_or(NoKernel::ForTypes)?;
                Ok(self.then(Kernel::Plain(run), number))
            }
        }
    }

    /// The operands have one type.
    fn binary(function: Binary, clamp: Clamp, operands: [Self; 2]) -> Result<Self, NoKernel> {
        let number = operands[0].number;
        if number == Number::F32 && float::binary_cost(function).is_some() {
            Part::BinaryF32.require()?;
            return Ok(Self::apply(Kernel::Binary(function, clamp), operands, number));
        }
        let run = if matches!(number, Number::Bool | Number::I32 | Number::I64 | Number::U64) {
            Part::ScalarIntegers.require()?;
            plain::integer_binary(function, number)
        } else {
            Part::ScalarFloats.require()?;
            plain::float_binary(function, number)
        };
        let kernel = Kernel::Plain(run.ok_or(NoKernel::ForTypes)?);
        Self::apply(kernel, operands, if function.compares() { Number::Bool } else { number }).within(clamp)
    }
}

/// How to store values of a quantized format that are kept within `clamp`.
pub(super) fn requantize(format: Format, clamp: Clamp) -> Option<Requantize> {
    let Format::Quantized(Quantized { number, scale, zero_point }) = format else { return None };
    let (low, high) = number.limits()?;
    let stored = |bound: f32| ((bound / scale).round() as i32).saturating_add(zero_point).clamp(low, high);
    Some(Requantize::new(zero_point, stored(clamp.low), stored(clamp.high)))
}
