//! Fused activation functions, as bounds on a result.

use flintlite_kernels::post::{Clamp, Requantize};
use flintlite_schema::options::Activation;

use crate::Result;
use crate::graph::{Affine, TensorInfo};

/// The activations that are no clamp become nodes of their own when a graph is lowered.
pub(crate) fn clamp_for(activation: Activation) -> Clamp {
    match activation {
        Activation::Relu => Clamp { low: 0.0, ..Clamp::NONE },
        Activation::ReluN1To1 => Clamp { low: -1.0, high: 1.0 },
        Activation::Relu6 => Clamp { low: 0.0, high: 6.0 },
        Activation::None | Activation::Tanh | Activation::SignBit => Clamp::NONE,
    }
}

/// How to store a quantized `output` whose real values are kept within `clamp`.
pub(crate) fn requantize_for(output: &TensorInfo, clamp: Clamp) -> Result<Requantize> {
    let (Affine { scale, zero_point }, (low, high)) = (output.affine()?, output.limits());
    let quantized = |bound: f32| ((bound / scale).round() as i32).saturating_add(zero_point).clamp(low, high);
    Ok(Requantize::new(zero_point, quantized(clamp.low), quantized(clamp.high)))
}
