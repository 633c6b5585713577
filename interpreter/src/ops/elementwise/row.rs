//! From a function and its operands' types to the kernel that computes it.

use flintlite_kernels::Number;
use flintlite_kernels::elementwise::{Binary, Format, Row, Unary};

use crate::ir::{Function, number_of};
use crate::ops::prelude::*;

impl Function {
    /// The function for these types and quantizations, if it has a kernel. Shapes play no part.
    pub fn row(self, inputs: &[&TensorInfo], output: &TensorInfo) -> Result<Option<Row>> {
        ensure!(inputs.len() == self.arity(), "it has {} inputs, but needs {}", inputs.len(), self.arity());
        let values = &inputs[usize::from(self == Self::Select)..];
        let dtype = values[0].dtype;
        let result = self.result_type(values[0].dtype);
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

        let mut formats = [Format::Plain(from); 3];
        let mut output_format = Format::Plain(to);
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
            Self::TotalOrder(_) => return Ok(None),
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

/// The kernels' name for a type, unless it is no number or smaller than a byte.
/// How a tensor holds real values: a type that can be quantized must be.
pub(crate) fn format_of(tensor: &TensorInfo) -> Result<Format> {
    let Some(number) = number_of(tensor.dtype) else { bail!(Unsupported, "{} is no number", tensor.dtype) };
    if !matches!(number, Number::I8 | Number::U8 | Number::I16 | Number::I32) {
        return Ok(Format::Plain(number));
    }
    tensor.quantized().map(Format::Quantized)
}
