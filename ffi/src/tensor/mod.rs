//! `TfLiteTensor`: a mirror of one of the runtime's tensors, in TFLite's layout.
//!
//! Clients read its fields directly, so it is brought up to date after each call that can move the
//! tensor. A *staged* tensor instead owns a `malloc` block, which is copied to the runtime when that
//! needs it: C can then give it any size at any time, as it can a dynamic tensor of TFLite's.

mod allocation;
mod calls;
mod memory;
mod strings;
mod types;

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::{self, NonNull, null_mut};

use flintlite::op::TensorInfo;
use flintlite::{DataType, Lifetime, Result};
use flintlite_schema::Shape;

pub use allocation::Allocation;
pub use types::dtype_of;

use crate::array::Array;
use crate::boundary::c_string;
use crate::report::Reporter;

/// What the runtime says of a tensor, be it an entry point's or an operator's.
#[derive(Clone, Copy)]
pub struct Description<'a> {
    dtype: DataType,
    shape: &'a [usize],
    quantization: Option<flintlite::Quantization<'a>>,
    lifetime: Lifetime,
}

impl<'a> From<&'a TensorInfo> for Description<'a> {
    fn from(info: &'a TensorInfo) -> Self {
        Self {
            dtype: info.dtype(),
            shape: info.shape(),
            quantization: info.quantization(),
            lifetime: info.lifetime(),
        }
    }
}

impl<'a> From<flintlite::Tensor<'a>> for Description<'a> {
    fn from(view: flintlite::Tensor<'a>) -> Self {
        Self {
            dtype: view.dtype(),
            shape: view.shape(),
            quantization: view.quantization(),
            lifetime: view.lifetime(),
        }
    }
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct QuantizationParams {
    scale: f32,
    zero_point: i32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Quantization {
    is_affine: c_int,
    params: *const c_void,
}

#[repr(C)]
struct Affine {
    scales: Option<Array<f32>>,
    zero_points: Option<Array<c_int>>,
    axis: i32,
}

/// Who has a tensor's bytes.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// The runtime.
    Mirror,
    /// The runtime, unless the operator that is being prepared makes this output dynamic.
    Output,
    /// The tensor itself.
    Staged,
}

/// What the library keeps about a tensor beyond TFLite's fields.
struct Private {
    reporter: Reporter,
    role: Role,
    /// What `name` and `quantization` point to.
    name: CString,
    affine: Option<Affine>,
}

/// Operators index arrays of these, so it has TFLite's size as well as its fields.
#[repr(C)]
pub struct Tensor {
    type_code: c_int,
    pub data: *mut u8,
    dims: Option<Array<c_int>>,
    pub params: QuantizationParams,
    pub allocation: Allocation,
    pub bytes: usize,
    /// In TFLite too, only the runtime knows what this points to. It is null in a tensor that C made.
    private: Option<Box<Private>>,
    name: *const c_char,
    delegate: usize,
    buffer_handle: c_int,
    data_is_stale: bool,
    pub is_variable: bool,
    quantization: Quantization,
    sparsity: usize,
    dims_signature: Option<Array<c_int>>,
}

#[cfg(target_pointer_width = "64")]
const _: () = assert!(size_of::<Tensor>() == 112);

impl Quantization {
    pub const NONE: Self = Self { is_affine: 0, params: ptr::null() };
}

impl Tensor {
    /// A scalar without data.
    pub fn new(type_code: c_int, name: &str, reporter: Reporter) -> Self {
        let private = Box::new(Private { reporter, role: Role::Mirror, name: c_string(name), affine: None });
        Self {
            type_code,
            data: null_mut(),
            dims: Some(Array::empty()),
            params: QuantizationParams::default(),
            allocation: Allocation::ARENA,
            bytes: 0,
            name: private.name.as_ptr(),
            private: Some(private),
            delegate: 0,
            buffer_handle: -1,
            data_is_stale: false,
            is_variable: false,
            quantization: Quantization::NONE,
            sparsity: 0,
            dims_signature: None,
        }
    }

    /// `stored` gives its name and shape signature, if the file has the tensor.
    pub fn like(info: Description, stored: Option<&flintlite::file::Tensor>, reporter: Reporter) -> Self {
        let name = stored.map_or("", |stored| &stored.name);
        let mut tensor = Self::new(types::code_of(info.dtype), name, reporter);
        tensor.describe(info);
        tensor.is_variable = tensor.allocation == Allocation::PERSISTENT;
        // Clients read the signature's size without a test for null.
        let signature = stored.and_then(|stored| stored.shape_signature.as_deref()).unwrap_or_default();
        tensor.dims_signature = Some(Array::collect(signature.iter().copied()));
        // A client that replaces a tensor's strings frees its quantization too.
        if let Some(table) = info.quantization.filter(|_| info.dtype != DataType::String) {
            if let (&[scale], &[zero_point]) = (table.scales, table.zero_points) {
                tensor.params = QuantizationParams { scale, zero_point };
            }
            tensor.set_affine(Affine {
                scales: Some(Array::collect(table.scales.iter().copied())),
                zero_points: Some(Array::collect(table.zero_points.iter().copied())),
                axis: table.axis as i32,
            });
        }
        tensor
    }

    /// # Safety
    /// Its table and that table's arrays are from `malloc`, and C does not free them.
    pub unsafe fn adopt(&mut self, quantization: Quantization) {
        if quantization.is_affine == 1 && !quantization.params.is_null() {
            // SAFETY: the caller's promise.
            unsafe {
                self.set_affine(quantization.params.cast::<Affine>().read());
                libc::free(quantization.params.cast_mut());
            }
        }
    }

    fn set_affine(&mut self, affine: Affine) {
        if let Some(private) = &mut self.private {
            let params = ptr::from_ref(private.affine.insert(affine)).cast();
            self.quantization = Quantization { is_affine: 1, params };
        }
    }

    /// Takes on the runtime's shape and kind of memory, and has no data.
    pub fn describe(&mut self, info: Description) {
        self.set_shape(info.shape);
        let elements = info.shape.iter().fold(1, |count, &length| usize::saturating_mul(count, length));
        self.allocation = Allocation::of(info.lifetime);
        self.point_at(null_mut(), info.dtype.bytes_for(elements));
    }

    /// An operator may have set the field to anything.
    pub fn dtype(&self) -> Result<DataType> {
        dtype_of(self.type_code).ok_or_else(|| error!("tensor {:?} has no type", self.name()))
    }

    pub fn holds_strings(&self) -> bool {
        dtype_of(self.type_code) == Some(DataType::String)
    }

    fn name(&self) -> &CStr {
        self.private.as_ref().map_or(c"", |private| &private.name)
    }

    fn reporter(&self) -> Reporter {
        self.private.as_ref().map_or(Reporter::SYSTEM, |private| private.reporter)
    }

    pub fn role(&self) -> Role {
        self.private.as_ref().map_or(Role::Output, |private| private.role)
    }

    pub fn set_role(&mut self, role: Role) {
        self.private.iter_mut().for_each(|private| private.role = role);
    }

    pub fn point_at(&mut self, data: *mut u8, bytes: usize) {
        self.data = data;
        self.bytes = bytes;
    }

    pub fn dims(&self) -> &[c_int] {
        self.dims.as_deref().unwrap_or(&[])
    }

    pub fn shape(&self) -> Result<Shape> {
        shape_of(self.dims())
    }

    pub fn has_shape(&self, shape: &[usize]) -> bool {
        self.dims().iter().map(|&length| length as usize).eq(shape.iter().copied())
    }

    pub fn set_shape(&mut self, shape: &[usize]) {
        if !self.has_shape(shape) {
            self.dims = Some(Array::collect(shape.iter().map(|&length| length as c_int)));
        }
    }

    pub fn contents(&self) -> Result<&[u8]> {
        if self.bytes == 0 {
            return Ok(&[]);
        }
        // SAFETY: `data` and `bytes` are set together, from memory that lives until they are next set.
        Ok(unsafe { std::slice::from_raw_parts(self.address()?.as_ptr(), self.bytes) })
    }

    fn address(&self) -> Result<NonNull<u8>> {
        NonNull::new(self.data).ok_or_else(|| error!("tensor {:?} is not allocated", self.name()))
    }
}

pub fn shape_of(dims: &[c_int]) -> Result<Shape> {
    Shape::from_signed(&dims.iter().map(|&length| length.into()).collect::<Vec<_>>())
}
