//! Reading and writing any numeric tensor as the real values that it stands for.

use half::{bf16, f16};

use crate::ir::{Ints, view, view_mut};
use crate::{DataType, Quantization, Result, Tensor, TensorMut};

/// The scale and zero point of each element in turn, without end.
fn parameters<'a>(
    table: Option<Quantization<'a>>,
    shape: &[usize],
) -> impl Iterator<Item = (f32, i32)> + use<'a> {
    // Converters leave a scale of 0 on tensors that hold plain integers.
    let table = table.filter(|table| table.scales != [0.0]);
    let Quantization { scales, zero_points, axis } =
        table.unwrap_or(Quantization { scales: &[1.0], zero_points: &[0], axis: 0 });
    let run = shape.iter().skip(axis.saturating_add(1)).product::<usize>().max(1);
    let channels = scales.iter().copied().zip(zero_points.iter().copied()).cycle();
    channels.flat_map(move |pair| std::iter::repeat_n(pair, run))
}

impl Tensor<'_> {
    /// The elements as floats, dequantized if the tensor has scales.
    pub fn to_f32(&self) -> Result<Vec<f32>> {
        let bytes = self.bytes()?;
        Ok(match self.dtype() {
            DataType::F32 => view(bytes).to_vec(),
            DataType::F16 => view::<f16>(bytes).iter().map(|value| value.to_f32()).collect(),
            DataType::Bf16 => view::<bf16>(bytes).iter().map(|value| value.to_f32()).collect(),
            DataType::F64 => view::<f64>(bytes).iter().map(|&value| value as f32).collect(),
            DataType::U64 => view::<u64>(bytes).iter().map(|&value| value as f32).collect(),
            DataType::Bool => bytes.iter().map(|&byte| f32::from(byte != 0)).collect(),
            dtype => {
                let integers = Ints::new(dtype, bytes).map_err(|_| no_reals(dtype))?;
                let real = |(value, (scale, zero_point)): (i64, (f32, i32))| {
                    scale * value.saturating_sub(zero_point.into()) as f32
                };
                integers.iter().zip(parameters(self.quantization(), self.shape())).map(real).collect()
            }
        })
    }
}

impl TensorMut<'_> {
    /// Copies in real values, quantized if the tensor has scales. Integers round to nearest, and saturate.
    pub fn copy_from_f32(self, values: &[f32]) -> Result<()> {
        fn fill<T: bytemuck::Pod, V>(bytes: &mut [u8], values: impl Iterator<Item = V>, convert: fn(V) -> T) {
            view_mut(bytes).iter_mut().zip(values).for_each(|(to, value)| *to = convert(value));
        }
        self.check_count(values.len())?;
        let info = self.info().clone();
        let reals = values.iter().copied();
        let steps = reals.clone().zip(parameters(info.quantization(), &info.shape));
        let steps =
            steps.map(|(real, (scale, zero))| f64::from((real / scale).round_ties_even()) + f64::from(zero));
        let bytes = self.bytes_mut()?;
        match info.dtype {
            DataType::F32 => fill(bytes, reals, |real| real),
            DataType::F16 => fill(bytes, reals, f16::from_f32),
            DataType::Bf16 => fill(bytes, reals, bf16::from_f32),
            DataType::F64 => fill(bytes, reals, f64::from),
            DataType::Bool => fill(bytes, reals, |real| u8::from(real != 0.0)),
            DataType::I8 => fill(bytes, steps, |step| step as i8),
            DataType::U8 => fill(bytes, steps, |step| step as u8),
            DataType::I16 => fill(bytes, steps, |step| step as i16),
            DataType::U16 => fill(bytes, steps, |step| step as u16),
            DataType::I32 => fill(bytes, steps, |step| step as i32),
            DataType::U32 => fill(bytes, steps, |step| step as u32),
            DataType::I64 => fill(bytes, steps, |step| step as i64),
            DataType::U64 => fill(bytes, steps, |step| step as u64),
            dtype => return Err(no_reals(dtype)),
        }
        Ok(())
    }
}

fn no_reals(dtype: DataType) -> crate::Error {
    error!(Unsupported, "a {dtype} tensor cannot be taken as floats")
}
