//! The real values of float and int8 weights.

use crate::ir::view;
use crate::ops::prelude::*;

/// Reads a constant's values, sparse or dense, as floats. Its zeros must stand for zero.
pub(crate) struct Reals<'a> {
    dtype: DataType,
    bytes: &'a [u8],
    /// One for all elements, or one for each index of an axis.
    pub scales: &'a [f32],
    /// The elements that one index of that axis spans.
    pub span: u64,
}

impl<'a> Reals<'a> {
    pub fn new(tensor: &'a TensorInfo) -> Result<Self> {
        let dtype = tensor.dtype;
        let shape = &tensor.shape;
        let bytes = tensor.constant.as_ref().ok_or_else(|| error!("the weights are not constant"))?.bytes();
        let (scales, axis) = match (dtype, tensor.quantization()) {
            (DataType::F32 | DataType::F16, _) => (&[1.0][..], 0),
            (DataType::I8, Some(table)) if table.zero_points.iter().all(|&zero| zero == 0) => {
                (table.scales, table.axis)
            }
            _ => bail!(Unsupported, "{dtype} weights must be floats, or int8 with zero points of 0"),
        };
        let fit = scales.len() == 1 || shape.get(axis) == Some(&scales.len());
        let usable = !scales.is_empty() && scales.iter().all(|scale| scale.is_finite());
        ensure!(fit && usable, "weights of shape {shape} cannot take their {} scales", scales.len());
        let span = shape.iter().skip(axis.saturating_add(1)).map(|&length| length as u64).product();
        Ok(Self { dtype, bytes, scales, span })
    }

    /// The value stored at `position`, whose row-major offset is `offset`.
    pub fn get(&self, position: usize, offset: u64) -> f32 {
        match self.dtype {
            DataType::F32 => view::<f32>(self.bytes)[position],
            DataType::F16 => view::<half::f16>(self.bytes)[position].to_f32(),
            _ => {
                let channel = offset / self.span % self.scales.len() as u64;
                f32::from(self.bytes[position] as i8) * self.scales[channel as usize]
            }
        }
    }
}
