//! Tensor types as the reduction engine knows them.

use flintlite_kernels::reduce::{Fold, Reducer};
use flintlite_kernels::{Number, Quantized};

use crate::ops::prelude::*;

/// Bools count as bytes.
pub(crate) fn number_of(dtype: DataType) -> Option<Number> {
    Some(match dtype {
        DataType::F16 => Number::F16,
        DataType::Bf16 => Number::Bf16,
        DataType::F32 => Number::F32,
        DataType::F64 => Number::F64,
        DataType::I8 => Number::I8,
        DataType::I16 => Number::I16,
        DataType::I32 => Number::I32,
        DataType::I64 => Number::I64,
        DataType::U8 | DataType::Bool => Number::U8,
        DataType::U16 => Number::U16,
        DataType::U32 => Number::U32,
        DataType::U64 => Number::U64,
        _ => return None,
    })
}

/// The reducer whose results have the type of its inputs. Bools add by `or` and multiply by `and`.
pub(crate) fn reducer_for(fold: Fold, dtype: DataType) -> Result<Option<Reducer>> {
    let fold = match (dtype, fold) {
        (DataType::Bool, Fold::Sum | Fold::Or) => Fold::Max,
        (DataType::Bool, Fold::Product | Fold::And) => Fold::Min,
        _ => fold,
    };
    number_of(dtype).map_or(Ok(None), |number| kernel_for_types(Reducer::new(fold, number)))
}

/// How a float or quantized tensor of the node turns into `f32` and back.
pub(crate) fn quantized_of(node: &Prepare, tensor: &TensorInfo) -> Result<Quantized> {
    match (tensor.dtype, number_of(tensor.dtype)) {
        (DataType::F32 | DataType::F16 | DataType::Bf16, Some(number)) => Ok(Quantized::plain(number)),
        (DataType::I8 | DataType::U8 | DataType::I16, Some(number)) => {
            let affine = tensor.affine()?;
            Ok(Quantized { number, scale: affine.scale, zero_point: affine.zero_point })
        }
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
