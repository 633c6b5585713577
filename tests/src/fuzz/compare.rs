//! How far rewrites may move a result.

use flintlite_schema::{DataType, Tensor};

use crate::run::as_floats;

/// Of a tensor's largest value. Rewrites reorder sums, and round less often.
const FLOAT_ERROR: f64 = 1e-4;
const HALF_ERROR: f64 = 2e-2;

/// The first output that differs by more than rounding. Integers must be equal.
pub(super) fn first_difference(got: &[Tensor], want: &[Tensor]) -> Option<usize> {
    got.iter()
        .zip(want)
        .position(|(got, want)| (got.dtype, &got.shape) != (want.dtype, &want.shape) || !is_close(got, want))
}

fn is_close(got: &Tensor, want: &Tensor) -> bool {
    let error = match want.dtype {
        DataType::F32 | DataType::F64 | DataType::Complex64 | DataType::Complex128 => FLOAT_ERROR,
        DataType::F16 | DataType::Bf16 => HALF_ERROR,
        _ => return is_same(got, want),
    };
    let [got, want] = [got, want].map(|tensor| as_floats(tensor).unwrap_or_default());
    let largest =
        want.iter().filter(|value| value.is_finite()).fold(1.0, |most: f64, value| most.max(value.abs()));
    // Where a value overflows, the order of a sum decides between infinities and NaN.
    got.iter().zip(&want).all(|(a, b)| (a - b).abs() <= error * largest || !b.is_finite())
}

/// Lists, and the last byte of packed integers, may hold bits that mean nothing.
pub(super) fn is_same(got: &Tensor, want: &Tensor) -> bool {
    let meaningful = match want.dtype {
        DataType::Variant => 0,
        DataType::String if want.shape.elements() > 0 => usize::MAX,
        dtype => dtype.bits() * want.shape.elements() / 8,
    };
    let [a, b] = [got, want].map(|tensor| tensor.data.as_deref().unwrap_or_default().iter().take(meaningful));
    got.shape == want.shape && a.eq(b)
}
