//! `i32` biases that leave too little room for the products. Converters saturate the bias of a
//! channel whose weights are next to zero, and its sums would wrap round.

use crate::ops::prelude::*;

/// The greatest bias to which `depth` products of bytes can be added.
fn limit(depth: usize) -> i32 {
    const MOST_PRODUCT: usize = 255 * 255;
    // The sums of very deep layers stay far below their bound.
    const MOST_SUM: usize = 1 << 30;
    i32::MAX - depth.saturating_mul(MOST_PRODUCT).min(MOST_SUM) as i32
}

/// Whether a bias may pass the limit for this depth.
pub(crate) fn is_large_bias(bias: &TensorInfo, depth: usize) -> bool {
    let limit = limit(depth).unsigned_abs();
    let passes = |values: &[i32]| values.iter().any(|value| value.unsigned_abs() > limit);
    bias.dtype == DataType::I32 && bias.values().is_none_or(passes)
}

/// Clamps each bias to the limit, and raises its scale to keep its real value. That raises the
/// products too, but they are as small beside such a bias as the change is.
pub(super) fn trade_for_scale(depth: usize, bias: &mut [i32], scales: &mut [f32]) {
    let limit = limit(depth);
    for (bias, scale) in bias.iter_mut().zip(scales) {
        let clamped = (*bias).clamp(-limit, limit);
        if clamped != *bias {
            *scale *= *bias as f32 / clamped as f32;
            *bias = clamped;
        }
    }
}
