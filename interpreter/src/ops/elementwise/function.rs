//! What an elementwise op computes, apart from its shapes.

use flintlite_kernels::elementwise::{Binary, Format, Row, Unary};
use flintlite_kernels::post::Clamp;
use flintlite_kernels::{Number, Quantized};
use flintlite_schema::options::Activation;

use crate::graph::{Affine, Node};
use crate::ops::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Function {
    Unary(Unary),
    /// With bounds on the result.
    Binary(Binary, Clamp),
    /// Of a condition and two values.
    Select,
    /// Of a lower bound, a value and an upper bound.
    Clamp,
    /// To the output's type, whatever the quantization.
    Cast,
    /// The same real values, in the output's type and quantization.
    Convert,
}

impl From<Unary> for Function {
    fn from(function: Unary) -> Self {
        Self::Unary(function)
    }
}

impl From<Binary> for Function {
    fn from(function: Binary) -> Self {
        Self::Binary(function, Clamp::NONE)
    }
}

const UNARY: &[(Builtin, Unary)] = &[
    (Builtin::Abs, Unary::Abs),
    (Builtin::Ceil, Unary::Ceil),
    (Builtin::Cos, Unary::Cos),
    (Builtin::Elu, Unary::Elu),
    (Builtin::Exp, Unary::Exp),
    (Builtin::Floor, Unary::Floor),
    (Builtin::HardSwish, Unary::HardSwish),
    (Builtin::Log, Unary::Log),
    (Builtin::LogicalNot, Unary::Not),
    (Builtin::Logistic, Unary::Logistic),
    (Builtin::Neg, Unary::Neg),
    (Builtin::Relu, Unary::Clamp(Clamp { low: 0.0, high: f32::INFINITY })),
    (Builtin::Relu0To1, Unary::Clamp(Clamp { low: 0.0, high: 1.0 })),
    (Builtin::Relu6, Unary::Clamp(Clamp { low: 0.0, high: 6.0 })),
    (Builtin::ReluN1To1, Unary::Clamp(Clamp { low: -1.0, high: 1.0 })),
    (Builtin::Round, Unary::Round),
    (Builtin::Rsqrt, Unary::Rsqrt),
    (Builtin::Sign, Unary::Sign),
    (Builtin::Sin, Unary::Sin),
    (Builtin::Sqrt, Unary::Sqrt),
    (Builtin::Square, Unary::Square),
    (Builtin::Tanh, Unary::Tanh),
];

const BINARY: &[(Builtin, Binary)] = &[
    (Builtin::Atan2, Binary::Atan2),
    (Builtin::BitwiseXor, Binary::Xor),
    (Builtin::Equal, Binary::Equal),
    (Builtin::FloorDiv, Binary::FloorDiv),
    (Builtin::FloorMod, Binary::FloorMod),
    (Builtin::Greater, Binary::Greater),
    (Builtin::GreaterEqual, Binary::GreaterEqual),
    (Builtin::Less, Binary::Less),
    (Builtin::LessEqual, Binary::LessEqual),
    (Builtin::LogicalAnd, Binary::And),
    (Builtin::LogicalOr, Binary::Or),
    (Builtin::Maximum, Binary::Max),
    (Builtin::Minimum, Binary::Min),
    (Builtin::NotEqual, Binary::NotEqual),
    (Builtin::Pow, Binary::Pow),
    (Builtin::Prelu, Binary::Prelu),
    (Builtin::RightShift, Binary::ShiftRight),
    (Builtin::SquaredDifference, Binary::SquaredDifference),
];

impl Function {
    /// The function of a builtin op, or of a node that has one as its detail. Fails on bad options.
    pub fn of(node: &Node) -> Result<Option<Self>> {
        let Some(code) = node.code() else { return Ok(node.detail().copied()) };
        let fused = |function, activation: Activation| Self::Binary(function, clamp_for(activation));
        Ok(Some(match code {
            Builtin::Add => fused(Binary::Add, node.options::<options::Add>()?.activation),
            Builtin::Sub => fused(Binary::Sub, node.options::<options::Sub>()?.activation),
            Builtin::Mul => fused(Binary::Mul, node.options::<options::Mul>()?.activation),
            Builtin::Div => fused(Binary::Div, node.options::<options::Div>()?.activation),
            Builtin::Gelu if node.options::<options::Gelu>()?.approximate => Unary::GeluByTanh.into(),
            Builtin::Gelu => Unary::Gelu.into(),
            Builtin::LeakyRelu => Unary::LeakyRelu(node.options::<options::LeakyRelu>()?.alpha).into(),
            Builtin::FakeQuant => fake_quant(&node.options()?)?.into(),
            Builtin::Select | Builtin::SelectV2 => Self::Select,
            Builtin::Cast => Self::Cast,
            Builtin::Quantize | Builtin::Dequantize => Self::Convert,
            _ if let Some(&(_, function)) = UNARY.iter().find(|row| row.0 == code) => function.into(),
            _ if let Some(&(_, function)) = BINARY.iter().find(|row| row.0 == code) => function.into(),
            _ => return Ok(None),
        }))
    }

    pub fn arity(self) -> usize {
        match self {
            Self::Unary(_) | Self::Cast | Self::Convert => 1,
            Self::Binary(..) => 2,
            Self::Select | Self::Clamp => 3,
        }
    }

    /// The function for these types and quantizations, if it has a kernel. Shapes play no part.
    pub fn row(self, inputs: &[&TensorInfo], output: &TensorInfo) -> Result<Option<Row>> {
        ensure!(inputs.len() == self.arity(), "it has {} inputs, but needs {}", inputs.len(), self.arity());
        let values = &inputs[usize::from(self == Self::Select)..];
        let (dtype, result) = (values[0].dtype, self.result_type(values[0].dtype));
        let real = self.reads_real_values(values, output);
        // As in an LSTM's gates, a quantized product may go from 16 bits to 8.
        let narrows = real
            && dtype == DataType::I16
            && matches!(self, Self::Binary(Binary::Mul, _))
            && output.dtype != DataType::Bool;
        let alike = values.iter().all(|value| value.dtype == dtype)
            && (narrows || result.is_none_or(|to| to == output.dtype));
        let (Some(from), Some(to), true) = (number_of(dtype), number_of(output.dtype), alike) else {
            return Ok(None);
        };

        let (mut formats, mut output_format) = ([Format::Plain(from); 3], Format::Plain(to));
        if real {
            for (format, value) in formats.iter_mut().zip(values) {
                *format = format_of(value)?;
            }
            output_format = format_of(output)?;
        }
        let [first, second, _] = formats;
        kernel_for_types(match self {
            Self::Unary(function) => Row::unary(function, first, output_format),
            Self::Binary(function, clamp) => Row::binary(function, clamp, [first, second], output_format),
            Self::Select if inputs[0].dtype != DataType::Bool => return Ok(None),
            Self::Select => Row::select(from),
            Self::Clamp => Row::clamp(formats, output_format),
            Self::Cast | Self::Convert => Row::convert(first, output_format),
        })
    }

    /// The type that it makes of inputs of type `dtype`; `None` where the output chooses.
    fn result_type(self, dtype: DataType) -> Option<DataType> {
        Some(match (self, dtype) {
            (Self::Cast | Self::Convert, _) => return None,
            (Self::Unary(function), _) if function.tests() => DataType::Bool,
            (Self::Binary(function, _), _) if function.compares() => DataType::Bool,
            _ => dtype,
        })
    }

    /// Whether quantization counts. Converters leave it on some tensors that hold plain integers, with a
    /// scale of 0. Beside other scales, that one stands for a tensor of zeros.
    fn reads_real_values(self, values: &[&TensorInfo], output: &TensorInfo) -> bool {
        use Binary::{And, FloorDiv, FloorMod, Or, Rem, ShiftLeft, ShiftRight, Xor};
        let quantized = |tensor: &TensorInfo| {
            matches!(tensor.dtype, DataType::I8 | DataType::U8 | DataType::I16)
                && tensor.quantization().is_some()
        };
        match self {
            Self::Convert => true,
            Self::Cast | Self::Select | Self::Unary(Unary::Not) => false,
            Self::Binary(And | Or | Xor | ShiftLeft | ShiftRight | FloorDiv | FloorMod | Rem, _) => false,
            _ if !values.iter().all(|value| quantized(value)) => false,
            _ if output.dtype == DataType::Bool => values.iter().any(|value| value.has_scale()),
            _ => quantized(output) && output.has_scale(),
        }
    }
}

/// The range is nudged so that zero is one of the values.
fn fake_quant(
    &options::FakeQuant { min, max, num_bits, narrow_range }: &options::FakeQuant,
) -> Result<Unary> {
    ensure!((2..=16).contains(&num_bits), "num_bits is {num_bits}, but must be from 2 to 16");
    let steps = ((1 << num_bits) - 1 - i32::from(narrow_range)) as f32;
    let step = (max - min) / steps;
    ensure!(step.is_normal() && step > 0.0, "the range from {min} to {max} is empty or endless");
    let below_zero = (-min / step).clamp(0.0, steps).round();
    Ok(Unary::FakeQuant { range: Clamp { low: -below_zero * step, high: (steps - below_zero) * step }, step })
}

/// The kernels' name for a type, unless it is no number or smaller than a byte.
pub(crate) fn number_of(dtype: DataType) -> Option<Number> {
    macro_rules! alike {
        ($($name:ident)*) => {
            match dtype {
                $(DataType::$name => Some(Number::$name),)*
                _ => None,
            }
        };
    }
    alike!(Bool I8 U8 I16 U16 I32 U32 I64 U64 F8E4M3 F8E5M2 F16 Bf16 F32 F64 Complex64 Complex128)
}

/// How a tensor holds real values: a type that can be quantized must be.
pub(crate) fn format_of(tensor: &TensorInfo) -> Result<Format> {
    let Some(number) = number_of(tensor.dtype) else { bail!(Unsupported, "{} is no number", tensor.dtype) };
    if !matches!(number, Number::I8 | Number::U8 | Number::I16 | Number::I32) {
        return Ok(Format::Plain(number));
    }
    let Affine { scale, zero_point } = tensor.affine()?;
    Ok(Format::Quantized(Quantized { number, scale, zero_point }))
}
