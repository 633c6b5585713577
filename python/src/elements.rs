//! How each type of tensor looks as an array.

use flintlite::{DataType, Tensor, TensorMut};
use numpy::{PyArray1, PyArrayDescr, PyArrayDescrMethods, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyString};

use crate::array::{Array, Dtype};
use crate::value_error;

#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// The tensor's bytes are the array's.
    Same,
    /// Several values share a byte, and the array has one for each.
    Packed,
    /// NumPy lacks the type, and float32 holds its values.
    Widened,
    Strings,
    /// It has no values to show.
    Opaque,
}

/// Each type, and its name in NumPy.
const TYPES: &[(DataType, &str, Form)] = &[
    (DataType::F32, "float32", Form::Same),
    (DataType::I8, "int8", Form::Same),
    (DataType::U8, "uint8", Form::Same),
    (DataType::I16, "int16", Form::Same),
    (DataType::U16, "uint16", Form::Same),
    (DataType::I32, "int32", Form::Same),
    (DataType::U32, "uint32", Form::Same),
    (DataType::I64, "int64", Form::Same),
    (DataType::U64, "uint64", Form::Same),
    (DataType::Bool, "bool", Form::Same),
    (DataType::F16, "float16", Form::Same),
    (DataType::F64, "float64", Form::Same),
    (DataType::Complex64, "complex64", Form::Same),
    (DataType::Complex128, "complex128", Form::Same),
    (DataType::F8E4M3, "uint8", Form::Same),
    (DataType::F8E5M2, "uint8", Form::Same),
    (DataType::I2, "int8", Form::Packed),
    (DataType::I4, "int8", Form::Packed),
    (DataType::U4, "uint8", Form::Packed),
    (DataType::Bf16, "float32", Form::Widened),
    (DataType::String, "bytes", Form::Strings),
];

fn row(dtype: DataType) -> Option<usize> {
    TYPES.iter().position(|row| row.0 == dtype)
}

fn form(dtype: DataType) -> Form {
    row(dtype).map_or(Form::Opaque, |row| TYPES[row].2)
}

pub fn numpy_type(py: Python<'_>, dtype: DataType) -> PyResult<Dtype<'_>> {
    static MADE: [PyOnceLock<Py<PyArrayDescr>>; TYPES.len()] = [const { PyOnceLock::new() }; _];
    let Some(row) = row(dtype) else { return Ok(PyArrayDescr::object(py)) };
    let made = MADE[row].get_or_try_init(py, || PyArrayDescr::new(py, TYPES[row].1).map(Bound::unbind))?;
    Ok(made.bind(py).clone())
}

pub fn can_be_viewed(dtype: DataType) -> bool {
    form(dtype) == Form::Same
}

pub fn bytes(tensor: Tensor<'_>) -> PyResult<&[u8]> {
    tensor.bytes().map_err(|cause| value_error(format_args!("Tensor data is null. {cause}")))
}

/// A copy of the tensor's values, in `shape`.
pub fn read<'py>(py: Python<'py>, tensor: Tensor, shape: &[usize]) -> PyResult<Bound<'py, PyAny>> {
    let dtype = tensor.dtype();
    let bytes = bytes(tensor)?;
    let numbers = |bytes: &[u8]| Array::from_bytes(numpy_type(py, dtype)?, shape, bytes).map(Array::into_any);
    match form(dtype) {
        Form::Same => numbers(bytes),
        Form::Packed => numbers(&unpack(dtype, bytes, shape.iter().product())),
        Form::Widened => {
            Ok(PyArray1::from_vec(py, tensor.to_f32().map_err(value_error)?).reshape(shape)?.into_any())
        }
        Form::Strings => {
            let strings = tensor.strings().map_err(value_error)?;
            let objects = strings.iter().map(|string| PyBytes::new(py, string).into_any().unbind());
            Ok(PyArray1::from_iter(py, objects).reshape(shape)?.into_any())
        }
        Form::Opaque => Err(value_error(format_args!("Unsupported tensor type: NumPy has no {dtype}"))),
    }
}

/// Whether a tensor of this type takes the array's elements as they are.
pub fn accepts(dtype: DataType, array: &Array) -> PyResult<bool> {
    let given = array.dtype();
    Ok(match form(dtype) {
        Form::Strings => b"SUOT".contains(&given.kind()),
        Form::Opaque => false,
        _ => given.is_equiv_to(&numpy_type(given.py(), dtype)?),
    })
}

/// Copies in an array of the tensor's shape, which its type [`accepts`].
pub fn write(tensor: TensorMut, dtype: DataType, array: &Array) -> PyResult<()> {
    let written = match form(dtype) {
        Form::Strings => tensor.set_strings(&strings(array)?),
        Form::Widened => {
            let bytes = array.to_vec();
            let values: Vec<_> = bytes.as_chunks().0.iter().copied().map(f32::from_ne_bytes).collect();
            tensor.copy_from_f32(&values)
        }
        Form::Packed => {
            let packed = pack(dtype, &array.to_vec())?;
            tensor.bytes_mut().map(|bytes| bytes.copy_from_slice(&packed))
        }
        Form::Same | Form::Opaque => tensor.bytes_mut().map(|bytes| array.copy_to(bytes)),
    };
    written.map_err(|cause| value_error(format_args!("Cannot set tensor: {cause}")))
}

fn strings(array: &Array) -> PyResult<Vec<Vec<u8>>> {
    let encode = |item: Bound<PyAny>| match (item.cast::<PyBytes>(), item.cast::<PyString>()) {
        (Ok(bytes), _) => Ok(bytes.as_bytes().to_vec()),
        (_, Ok(text)) => Ok(text.to_cow()?.into_owned().into_bytes()),
        _ => Err(value_error(format_args!("Cannot set tensor: {} is no str or bytes", item.repr()?))),
    };
    array.as_any().getattr("flat")?.try_iter()?.map(|item| encode(item?)).collect()
}

fn unpack(dtype: DataType, bytes: &[u8], count: usize) -> Vec<u8> {
    let bits = dtype.bits();
    let value = |index: usize| {
        let top = bytes[index / (8 / bits)] << (8 - bits - index % (8 / bits) * bits);
        if dtype == DataType::U4 {
            top >> (8 - bits)
        } else {
            (top.cast_signed() >> (8 - bits)).cast_unsigned()
        }
    };
    (0..count).map(value).collect()
}

fn pack(dtype: DataType, values: &[u8]) -> PyResult<Vec<u8>> {
    let bits = dtype.bits();
    let byte = |group: &[u8]| group.iter().rfold(0, |byte, value| byte << bits | value & ((1 << bits) - 1));
    let packed: Vec<u8> = values.chunks(8 / bits).map(byte).collect();
    if unpack(dtype, &packed, values.len()) != values {
        return Err(value_error(format_args!("Cannot set tensor: a value does not fit {dtype}")));
    }
    Ok(packed)
}
