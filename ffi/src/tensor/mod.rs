//! `TfLiteTensor`: a mirror of one of the runtime's tensors, in TFLite's layout.
//!
//! Clients read its fields directly, so it is brought up to date after each call that can move the
//! tensor. A *staged* tensor instead owns a `malloc` block, which is copied to the runtime when that
//! needs it: C can then give it any size at any time, as it can a dynamic tensor of TFLite's.

mod calls;
mod strings;
mod types;

use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr::{self, NonNull, null_mut};

use flintlite::op::TensorInfo;
use flintlite::{DataType, Lifetime, Result};
use flintlite_schema::Shape;

pub use types::dtype_of;

use crate::array::Array;
use crate::boundary::{c_string, free, realloc};
use crate::report::Reporter;

/// `TfLiteAllocationType`.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub struct Allocation(c_int);

impl Allocation {
    pub const READ_ONLY: Self = Self(1);
    pub const ARENA: Self = Self(2);
    pub const PERSISTENT: Self = Self(3);
    pub const DYNAMIC: Self = Self(4);
    pub const CUSTOM: Self = Self(6);

    fn of(lifetime: Lifetime) -> Self {
        match lifetime {
            Lifetime::Constant => Self::READ_ONLY,
            Lifetime::Variable => Self::PERSISTENT,
            Lifetime::Planned => Self::ARENA,
            Lifetime::Dynamic => Self::DYNAMIC,
        }
    }
}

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
struct Quantization {
    is_affine: c_int,
    params: *const c_void,
}

#[repr(C)]
struct Affine {
    scales: Array<f32>,
    zero_points: Array<c_int>,
    axis: i32,
}

#[repr(C)]
pub struct Tensor {
    type_code: c_int,
    pub data: *mut u8,
    dims: Option<Array<c_int>>,
    pub params: QuantizationParams,
    pub allocation: Allocation,
    pub bytes: usize,
    mapping: usize,
    name: *const c_char,
    delegate: usize,
    buffer_handle: c_int,
    data_is_stale: bool,
    pub is_variable: bool,
    quantization: Quantization,
    sparsity: usize,
    dims_signature: Option<Array<c_int>>,

    // TFLite's struct ends here.
    pub dtype: DataType,
    pub reporter: Reporter,
    staged: bool,
    /// It is an output of an operator that is being prepared.
    pub may_become_dynamic: bool,
    /// What `name` and `quantization` point to.
    own_name: CString,
    own_affine: Option<Box<Affine>>,
}

#[cfg(target_pointer_width = "64")]
const _: () = assert!(std::mem::offset_of!(Tensor, dtype) == 112);

impl Tensor {
    /// A scalar without data.
    pub fn new(dtype: DataType, name: &str, reporter: Reporter) -> Self {
        let name = c_string(name);
        Self {
            type_code: types::code_of(dtype),
            data: null_mut(),
            dims: Some(Array::collect([].into_iter())),
            params: QuantizationParams::default(),
            allocation: Allocation::ARENA,
            bytes: 0,
            mapping: 0,
            name: name.as_ptr(),
            delegate: 0,
            buffer_handle: -1,
            data_is_stale: false,
            is_variable: false,
            quantization: Quantization { is_affine: 0, params: ptr::null() },
            sparsity: 0,
            dims_signature: None,
            dtype,
            reporter,
            staged: false,
            may_become_dynamic: false,
            own_name: name,
            own_affine: None,
        }
    }

    pub fn like(info: Description, name: &str, signature: Option<&[i32]>, reporter: Reporter) -> Self {
        let mut tensor = Self::new(info.dtype, name, reporter);
        tensor.describe(info);
        tensor.is_variable = tensor.allocation == Allocation::PERSISTENT;
        tensor.dims_signature = signature.map(|lengths| Array::collect(lengths.iter().copied()));
        // A client that replaces a tensor's strings frees its quantization too.
        if let Some(table) = info.quantization.filter(|_| info.dtype != DataType::String) {
            if let (&[scale], &[zero_point]) = (table.scales, table.zero_points) {
                tensor.params = QuantizationParams { scale, zero_point };
            }
            let affine = tensor.own_affine.insert(Box::new(Affine {
                scales: Array::collect(table.scales.iter().copied()),
                zero_points: Array::collect(table.zero_points.iter().copied()),
                axis: table.axis as i32,
            }));
            tensor.quantization = Quantization { is_affine: 1, params: ptr::from_ref(&**affine).cast() };
        }
        tensor
    }

    /// Takes on the runtime's shape and kind of memory, and has no data.
    pub fn describe(&mut self, info: Description) {
        self.set_shape(info.shape);
        let elements = info.shape.iter().fold(1, |count, &length| usize::saturating_mul(count, length));
        self.allocation = Allocation::of(info.lifetime);
        self.point_at(null_mut(), self.dtype.bytes_for(elements));
    }

    pub fn point_at(&mut self, data: *mut u8, bytes: usize) {
        (self.data, self.bytes) = (data, bytes);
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
        NonNull::new(self.data).ok_or_else(|| error!("tensor {:?} is not allocated", self.own_name))
    }

    pub fn is_staged(&self) -> bool {
        self.staged
    }

    /// From now on it owns its data, which starts as `block`: null, or from `malloc`.
    pub fn stage(&mut self, block: *mut u8) {
        if !std::mem::replace(&mut self.staged, true) {
            self.allocation = Allocation::DYNAMIC;
            self.point_at(block, 0);
        }
    }

    /// Null if a client has put its own memory in the block's place.
    fn block(&self) -> *mut c_void {
        if self.staged && self.allocation == Allocation::DYNAMIC { self.data.cast() } else { null_mut() }
    }

    /// Resizes a staged tensor's data, and keeps what fits.
    pub fn reallocate(&mut self, bytes: usize) -> Result<()> {
        ensure!(self.staged, "tensor {:?} is not dynamic, so its size is fixed", self.own_name);
        // SAFETY: the block is null, or ours and from `malloc`.
        let block = unsafe { realloc(self.block(), bytes.max(1)) };
        ensure!(!block.is_null(), Limit, "out of memory for {bytes} bytes");
        self.allocation = Allocation::DYNAMIC;
        self.point_at(block.cast(), bytes);
        Ok(())
    }
}

impl Drop for Tensor {
    fn drop(&mut self) {
        // SAFETY: the block is null, or ours and from `malloc`.
        unsafe { free(self.block()) };
    }
}

pub fn shape_of(dims: &[c_int]) -> Result<Shape> {
    Shape::from_signed(&dims.iter().map(|&length| length.into()).collect::<Vec<_>>())
}
