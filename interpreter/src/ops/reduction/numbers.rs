//! Tensor types as the reduction engine knows them.

use flintlite_kernels::reduce::{Fold, Reducer};
use flintlite_kernels::{Number, Quantized};

use crate::ir::number_of;
use crate::ops::prelude::*;

/// The types that can be summed and ordered. Bools count as bytes.
pub(crate) fn ordered_number(dtype: DataType) -> Option<Number> {
    match number_of(dtype)? {
        Number::Bool => Some(Number::U8),
        Number::F8E4M3 | Number::F8E5M2 | Number::Complex64 | Number::Complex128 => None,
        number => Some(number),
    }
}

/// The reducer whose results have the type of its inputs. Bools add by `or` and multiply by `and`.
pub(crate) fn reducer_for(fold: Fold, dtype: DataType) -> Result<Option<Reducer>> {
    let fold = match (dtype, fold) {
        (DataType::Bool, Fold::Sum | Fold::Or) => Fold::Max,
        (DataType::Bool, Fold::Product | Fold::And) => Fold::Min,
        _ => fold,
    };
    ordered_number(dtype).map_or(Ok(None), |number| kernel_for_types(Reducer::new(fold, number)))
}

/// How a float or quantized tensor of the node turns into `f32` and back.
pub(crate) fn quantized_of(node: &Prepare, tensor: &TensorInfo) -> Result<Quantized> {
    match (tensor.dtype, ordered_number(tensor.dtype)) {
        (DataType::F32 | DataType::F16 | DataType::Bf16, Some(number)) => Ok(Quantized::plain(number)),
        (DataType::I8 | DataType::U8 | DataType::I16, _) => tensor.quantized(),
        _ => Err(node.unsupported_types()),
    }
}

/// The value that LiteRT's ops give for no elements: for floats a finite bound, not an infinity.
pub(super) fn empty_result(fold: Fold, dtype: DataType, reducer: &Reducer) -> &[u8] {
    const LOWEST: [u8; 4] = f32::MIN.to_le_bytes();
    const HIGHEST: [u8; 4] = f32::MAX.to_le_bytes();
    match (dtype, fold) {
        (DataType::F32, Fold::Max) => &LOWEST,
        (DataType::F32, Fold::Min) => &HIGHEST,
        (DataType::Bool, Fold::Product | Fold::Min | Fold::And) => &[1],
        _ => reducer.identity(),
    }
}

/// Stores a little-endian integer in as many bytes as there are.
pub(crate) fn store_integer(value: i64, to: &mut [u8]) {
    to.iter_mut().zip(value.to_le_bytes()).for_each(|(to, byte)| *to = byte);
}
