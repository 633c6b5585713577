//! The `malloc` block of a staged tensor, and the calls that resize or replace it.

use std::ffi::{c_char, c_int, c_void};
use std::ptr::null_mut;

use flintlite::Result;

use super::{Allocation, Quantization, QuantizationParams, Role, Tensor};
use crate::array::Array;
use crate::report::{Status, with};

impl Tensor {
    pub fn is_staged(&self) -> bool {
        match self.role() {
            Role::Mirror => false,
            // Operators set the field directly.
            Role::Output => matches!(self.allocation, Allocation::DYNAMIC | Allocation::PERSISTENT_READ_ONLY),
            Role::Staged => true,
        }
    }

    /// From now on it owns its data, which starts as `block`: null, or from `malloc`.
    pub fn stage(&mut self, block: *mut u8) {
        if !self.is_staged() {
            self.allocation = Allocation::DYNAMIC;
            self.point_at(block, 0);
        }
        self.set_role(Role::Staged);
    }

    /// Whether a client has put its own memory in the block's place.
    fn has_foreign_data(&self) -> bool {
        matches!(self.allocation, Allocation::READ_ONLY | Allocation::CUSTOM)
    }

    fn block(&self) -> *mut c_void {
        if self.is_staged() && !self.has_foreign_data() { self.data.cast() } else { null_mut() }
    }

    /// Resizes a staged tensor's data, and keeps what fits.
    pub fn reallocate(&mut self, bytes: usize) -> Result<()> {
        ensure!(self.is_staged(), "tensor {:?} is not dynamic, so its size is fixed", self.name());
        // SAFETY: the block is null, or ours and from `malloc`.
        let block = unsafe { libc::realloc(self.block(), bytes.max(1)) };
        ensure!(!block.is_null(), Limit, "out of memory for {bytes} bytes");
        if self.has_foreign_data() {
            self.allocation = Allocation::DYNAMIC;
        }
        self.point_at(block.cast(), bytes);
        Ok(())
    }

    fn free_data(&mut self) {
        // SAFETY: the block is null, or ours and from `malloc`.
        unsafe { libc::free(self.block()) };
        self.data = null_mut();
    }
}

impl Drop for Tensor {
    fn drop(&mut self) {
        self.free_data();
    }
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteTensorRealloc(bytes: usize, tensor: Option<&mut Tensor>) -> Status {
    with(tensor, "tensor", |tensor| match tensor.is_staged() || bytes != tensor.bytes {
        true => tensor.reporter().status(|| tensor.reallocate(bytes)),
        false => Status::OK,
    })
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteTensorResizeMaybeCopy(bytes: usize, tensor: Option<&mut Tensor>, _keep: bool) -> Status {
    TfLiteTensorRealloc(bytes, tensor)
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteTensorDataFree(tensor: Option<&mut Tensor>) {
    tensor.into_iter().for_each(Tensor::free_data);
}

/// TFLite's C++ helpers write strings with it.
#[unsafe(no_mangle)]
extern "C" fn TfLiteTensorReset(
    type_code: c_int,
    name: *const c_char,
    dims: Option<Array<c_int>>,
    params: QuantizationParams,
    data: *mut u8,
    bytes: usize,
    allocation: Allocation,
    _private: *const c_void,
    is_variable: bool,
    tensor: Option<&mut Tensor>,
) {
    let Some(tensor) = tensor else { return };
    tensor.free_data();
    tensor.point_at(data, bytes);
    tensor.type_code = type_code;
    tensor.name = name;
    tensor.dims = dims;
    tensor.params = params;
    tensor.allocation = allocation;
    tensor.is_variable = is_variable;
    tensor.quantization = Quantization::NONE;
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueTensorSetAllocationTypeToDynamic(tensor: Option<&mut Tensor>) {
    match tensor {
        Some(tensor) if tensor.role() != Role::Mirror => tensor.stage(null_mut()),
        Some(tensor) if tensor.allocation != Allocation::DYNAMIC => {
            tensor.reporter().say("only an operator's Prepare can make a tensor dynamic, and only an output");
        }
        _ => {}
    }
}
