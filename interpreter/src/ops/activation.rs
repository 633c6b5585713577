//! Fused activation functions, as bounds on a quantized result.

use flintlite_kernels::Quantized;
use flintlite_kernels::post::{Clamp, Requantize};

use crate::Result;
use crate::ir::TensorInfo;

/// How to store a quantized `output` whose real values are kept within `clamp`.
pub(crate) fn requantize_for(output: &TensorInfo, clamp: Clamp) -> Result<Requantize> {
    let Quantized { scale, zero_point, .. } = output.quantized()?;
    let (low, high) = output.limits();
    let quantized = |bound: f32| ((bound / scale).round() as i32).saturating_add(zero_point).clamp(low, high);
    Ok(Requantize::new(zero_point, quantized(clamp.low), quantized(clamp.high)))
}
