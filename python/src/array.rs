//! NumPy arrays whose type is known only at run time.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::ptr::{NonNull, null_mut};

use numpy::npyffi::{self, NPY_ARRAY_WRITEABLE, NpyTypes, PY_ARRAY_API, npy_intp};
use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

pub type Dtype<'py> = Bound<'py, PyArrayDescr>;

/// An array in C order.
pub struct Array<'py>(Bound<'py, PyUntypedArray>);

impl<'py> Array<'py> {
    /// The value itself if it is such an array, or else NumPy's conversion of it.
    pub fn from_any(value: &Bound<'py, PyAny>) -> PyResult<Self> {
        static AS_ARRAY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        if let Some(array) = value.cast_exact::<PyUntypedArray>().ok().filter(|array| array.is_c_contiguous())
        {
            return Ok(Self(array.clone()));
        }
        let py = value.py();
        Ok(Self(AS_ARRAY.import(py, "numpy", "asarray")?.call1((value, py.None(), "C"))?.cast_into()?))
    }

    /// A new array of numbers, which `bytes` must fill.
    pub fn from_bytes(dtype: Dtype<'py>, shape: &[usize], bytes: &[u8]) -> PyResult<Self> {
        assert!(!dtype.has_object());
        // SAFETY: without data, NumPy allocates.
        let array = unsafe { Self::new(dtype, shape, null_mut(), 0) }?;
        assert_eq!(array.byte_len(), bytes.len());
        // SAFETY: the new array has that size.
        unsafe { array.data().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(array)
    }

    /// An array of numbers that lie in `bytes`. It and its slices keep `owner` alive.
    ///
    /// # Safety
    /// While `owner` lives the bytes must stay, and no Rust code may use them without the GIL.
    pub unsafe fn over(
        dtype: Dtype<'py>,
        shape: &[usize],
        bytes: NonNull<[u8]>,
        writable: bool,
        owner: Bound<'py, PyAny>,
    ) -> PyResult<Self> {
        assert!(!dtype.has_object());
        let py = owner.py();
        let flags = if writable { NPY_ARRAY_WRITEABLE } else { 0 };
        // SAFETY: the caller's promise, and the array is dropped unread if the bytes are too few.
        let array = unsafe { Self::new(dtype, shape, bytes.as_ptr().cast(), flags) }?;
        assert!(array.byte_len() <= bytes.len());
        // SAFETY: the array has no base yet, and takes the reference.
        match unsafe { PY_ARRAY_API.PyArray_SetBaseObject(py, array.0.as_array_ptr(), owner.into_ptr()) } {
            0 => Ok(array),
            _ => Err(PyErr::fetch(py)),
        }
    }

    unsafe fn new(dtype: Dtype<'py>, shape: &[usize], data: *mut u8, flags: c_int) -> PyResult<Self> {
        let py = dtype.py();
        // SAFETY: NumPy only reads the shape, whose lengths have the size of its own, and checks them.
        unsafe {
            let array = PY_ARRAY_API.PyArray_NewFromDescr(
                py,
                npyffi::get_type_object(py, NpyTypes::PyArray_Type),
                dtype.into_dtype_ptr(),
                shape.len() as c_int,
                shape.as_ptr().cast::<npy_intp>().cast_mut(),
                null_mut(),
                data.cast(),
                flags,
                null_mut(),
            );
            Ok(Self(Bound::from_owned_ptr_or_err(py, array)?.cast_into_unchecked()))
        }
    }

    pub fn dtype(&self) -> Dtype<'py> {
        self.0.dtype()
    }

    pub fn shape(&self) -> &[usize] {
        self.0.shape()
    }

    /// Fills `target`, which must have the array's size. The array may be a view of it.
    pub fn copy_to(&self, target: &mut [u8]) {
        assert_eq!(self.byte_len(), target.len());
        // SAFETY: both have that size, and this copy allows them to overlap.
        unsafe { self.data().copy_to(target.as_mut_ptr(), target.len()) };
    }

    pub fn to_vec(&self) -> Vec<u8> {
        let mut bytes = vec![0; self.byte_len()];
        self.copy_to(&mut bytes);
        bytes
    }

    pub fn as_any(&self) -> &Bound<'py, PyAny> {
        self.0.as_any()
    }

    pub fn into_any(self) -> Bound<'py, PyAny> {
        self.0.into_any()
    }

    fn byte_len(&self) -> usize {
        self.0.len() * self.dtype().itemsize()
    }

    fn data(&self) -> *mut u8 {
        // SAFETY: the array is alive.
        unsafe { (*npyffi::_PyArray_GET_ITEM_DATA(self.0.as_array_ptr())).data.cast() }
    }
}
