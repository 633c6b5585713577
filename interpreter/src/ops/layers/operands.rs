//! From the types and quantization of a layer's tensors to the arithmetic that runs it.

use flintlite_kernels::gemm::{Input, Output, Problem, WeightFormat};
use flintlite_kernels::post::Clamp;
use flintlite_kernels::{Number, Quantized};

use super::plain_weights::Conversion;
use crate::ops::prelude::*;

/// What a layer reads or writes, and the real value of one step of it.
#[derive(Clone, Copy)]
pub(crate) struct Scaled<T>(pub T, pub f32);

fn bytes_of(tensor: &TensorInfo, zero_point: i32) -> Quantized {
    Quantized::unscaled(if tensor.dtype == DataType::U8 { Number::U8 } else { Number::I8 }, zero_point)
}

impl Scaled<Input> {
    pub fn input(tensor: &TensorInfo) -> Result<Option<Self>> {
        Ok(Some(match tensor.dtype {
            DataType::F32 => Self(Input::Floats, 1.0),
            DataType::I8 | DataType::U8 => {
                let affine = tensor.quantized()?;
                Self(Input::Bytes(bytes_of(tensor, affine.zero_point)), affine.scale)
            }
            DataType::I16 => {
                let affine = tensor.quantized()?;
                ensure!(
                    affine.zero_point == 0,
                    "an int16 input has the zero point {}, not 0",
                    affine.zero_point
                );
                Self(Input::Shorts, affine.scale)
            }
            _ => return Ok(None),
        }))
    }
}

impl Scaled<Output> {
    pub const FLOATS: Self = Self(Output::Floats(Clamp::NONE), 1.0);

    pub fn output(tensor: &TensorInfo, clamp: Clamp) -> Result<Option<Self>> {
        Ok(Some(match tensor.dtype {
            DataType::F32 => Self(Output::Floats(clamp), 1.0),
            DataType::I8 | DataType::U8 => {
                Self(Output::Bytes(requantize_for(tensor, clamp)?), tensor.quantized()?.scale)
            }
            DataType::I16 => Self(Output::Shorts(requantize_for(tensor, clamp)?), tensor.quantized()?.scale),
            _ => return Ok(None),
        }))
    }
}

/// How a layer's input and output are stored. Either both are floats, or neither is.
pub(crate) fn ends(node: &Prepare, input: &TensorInfo, output: &TensorInfo, clamp: Clamp) -> Result<Ends> {
    if [input.dtype, output.dtype] == [DataType::F16; 2] && node.context.computes_f16() {
        return Ok((Scaled(Input::Halves, 1.0), Scaled(Output::Halves(clamp), 1.0)));
    }
    if (input.dtype == DataType::F32) == (output.dtype == DataType::F32)
        && let (Some(input), Some(output)) = (Scaled::input(input)?, Scaled::output(output, clamp)?)
    {
        return Ok((input, output));
    }
    Err(node.unsupported_types())
}

pub(crate) type Ends = (Scaled<Input>, Scaled<Output>);

/// Sets the problem's types for these weights, and says what must be done to them first.
/// `channels` is how many scales they may have.
pub(super) fn choose(
    node: &Prepare,
    problem: &mut Problem,
    weights: &TensorInfo,
    channels: usize,
) -> Result<Option<Conversion>> {
    let floats = problem.input == Input::Floats;
    let narrow = matches!(weights.dtype, DataType::I4 | DataType::I2);
    let fits_nibbles = weights.dtype == DataType::I4
        && floats
        && problem.window.taps() == 1
        && problem.groups == 1
        && problem.depth() > 0
        && problem.depth().is_multiple_of(32);
    let (format, conversion) = match weights.dtype {
        DataType::I8 if floats && problem.format == WeightFormat::ScaledBytes => (problem.format, None),
        _ if problem.format == WeightFormat::ScaledBytes => return Err(node.unsupported_types()),
        DataType::F32 if floats || problem.input == Input::Halves => (WeightFormat::F32, None),
        DataType::F16 if floats || problem.input == Input::Halves => (WeightFormat::F16, None),
        DataType::I8 | DataType::I4 | DataType::I2 if floats && let Some(blocks) = &weights.blocks => {
            let count = blocks.scales.elements();
            ensure!(
                blocks.size > 0
                    && problem.depth().is_multiple_of(blocks.size)
                    && count == weights.elements() / blocks.size,
                "weights of shape {} have {count} scales for blocks of {}",
                weights.shape,
                blocks.size
            );
            let usual = blocks.size.is_multiple_of(32) && blocks.zero_points.is_none();
            match blocks.scales.dtype {
                _ if blocks.scales.constant.is_none() => {
                    bail!("the scales of the weights' blocks must be constant")
                }
                DataType::F16 | DataType::F32 if fits_nibbles && usual => {
                    (WeightFormat::Nibbles { block: blocks.size }, None)
                }
                DataType::F16 | DataType::F32 => (WeightFormat::F32, Some(Conversion::Dequantize)),
                other => bail!(Unsupported, "the scales of the weights' blocks have type {other}"),
            }
        }
        DataType::I8 | DataType::U8 | DataType::I4 | DataType::I2 => {
            let Some(crate::ir::Quantization { scales, zero_points, .. }) = weights.quantization() else {
                bail!("the {} weights have no scales", weights.dtype);
            };
            let count = scales.len();
            ensure!(
                count == 1 || count == channels,
                "the weights have {count} scales for {channels} channels"
            );
            // With float input, even `uint8` weights are symmetric signed bytes, as old converters wrote them.
            let quantized = if floats || count > 1 {
                Quantized::plain(Number::I8)
            } else {
                bytes_of(weights, zero_points[0])
            };
            let (low, high) = if narrow { (-128, 127) } else { weights.limits() };
            ensure!(
                (low..=high).contains(&quantized.zero_point),
                "the {} weights have the zero point {}",
                weights.dtype,
                quantized.zero_point
            );
            match weights.dtype {
                DataType::U8 if !floats && count > 1 => {
                    bail!(Unsupported, "uint8 weights have {count} scales")
                }
                _ if fits_nibbles => (WeightFormat::Nibbles { block: problem.depth() }, None),
                _ => (WeightFormat::Bytes(quantized), narrow.then_some(Conversion::Widen)),
            }
        }
        _ => return Err(node.unsupported_types()),
    };
    problem.format = format;
    Ok(conversion)
}
