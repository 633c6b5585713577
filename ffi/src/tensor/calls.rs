//! The calls on a tensor. A `TfLiteOpaqueTensor` is the same struct.

use std::ffi::{c_char, c_int};
use std::ptr::{self, NonNull, null, null_mut};

use flintlite::Result;

use super::allocation::{Stability, Step, Strategy};
use super::{Allocation, Quantization, QuantizationParams, Tensor};
use crate::boundary::{Items, item};
use crate::report::{Status, with};

/// Exports each getter under all of its names, with its result for a null tensor.
macro_rules! getters {
    ($($($name:ident),+ -> $type:ty = $null:expr, $get:expr;)*) => {$($(
        #[unsafe(no_mangle)]
        extern "C" fn $name(tensor: Option<&Tensor>) -> $type {
            tensor.map_or($null, $get)
        }
    )+)*};
}

getters! {
    TfLiteTensorType, TfLiteOpaqueTensorType -> c_int = 0, |tensor| tensor.type_code;
    TfLiteTensorNumDims, TfLiteOpaqueTensorNumDims -> c_int = -1, |tensor| tensor.dims().len() as c_int;
    TfLiteTensorByteSize, TfLiteOpaqueTensorByteSize -> usize = 0, |tensor| tensor.bytes;
    TfLiteTensorData, TfLiteOpaqueTensorData -> *mut u8 = null_mut(), |tensor| tensor.data;
    TfLiteTensorName, TfLiteOpaqueTensorName -> *const c_char = null(), |tensor| tensor.name;
    TfLiteTensorQuantizationParams, TfLiteOpaqueTensorGetQuantizationParams
        -> QuantizationParams = QuantizationParams::default(), |tensor| tensor.params;
    TfLiteOpaqueTensorGetQuantization
        -> Quantization = Quantization::NONE, |tensor| tensor.quantization;
    TfLiteOpaqueTensorGetAllocationType -> Allocation = Allocation::NONE, |tensor| tensor.allocation;
    TfLiteOpaqueTensorIsVariable -> c_int = 0, |tensor| tensor.is_variable.into();
    TfLiteTensorGetAllocationStrategy, TfLiteOpaqueTensorGetAllocationStrategy
        -> Strategy = Strategy::Unknown, |tensor| tensor.allocation.traits().strategy;
    TfLiteTensorGetBufferAddressStability, TfLiteOpaqueTensorGetBufferAddressStability
        -> Stability = Stability::Unknown, |tensor| tensor.allocation.traits().address;
    TfLiteTensorGetDataStability, TfLiteOpaqueTensorGetDataStability
        -> Stability = Stability::Unknown, |tensor| tensor.allocation.traits().data;
    TfLiteTensorGetDataKnownStep, TfLiteOpaqueTensorGetDataKnownStep
        -> Step = Step::Unknown, |tensor| tensor.allocation.traits().data_known;
    TfLiteTensorGetShapeKnownStep, TfLiteOpaqueTensorGetShapeKnownStep
        -> Step = Step::Unknown, |tensor| tensor.allocation.traits().shape_known;
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteTensorDim(tensor: Option<&Tensor>, axis: c_int) -> c_int {
    tensor.and_then(|tensor| item(tensor.dims(), axis)).copied().unwrap_or(-1)
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueTensorDim(tensor: Option<&Tensor>, axis: c_int) -> c_int {
    TfLiteTensorDim(tensor, axis)
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueTensorGetNumDimsSignature(
    tensor: Option<&Tensor>,
    rank: Option<&mut c_int>,
) -> Status {
    Status::of(tensor.zip(rank).map(|(tensor, rank)| {
        *rank = tensor.dims_signature.as_ref().map_or(-1, |lengths| lengths.len() as c_int);
    }))
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueTensorGetDimSignature(
    tensor: Option<&Tensor>,
    axis: c_int,
    out: Option<&mut c_int>,
) -> Status {
    let length = tensor.and_then(|tensor| {
        let signature = tensor.dims_signature.as_deref().filter(|lengths| !lengths.is_empty());
        item(signature.unwrap_or(tensor.dims()), axis)
    });
    Status::of(length.zip(out).map(|(length, out)| *out = *length))
}

impl Tensor {
    /// `data` may lie in the tensor itself.
    fn copy_from(&mut self, data: &[u8]) -> Result<()> {
        if self.is_staged() && self.holds_strings() {
            return self.set_strings(&super::strings::decode(data)?.iter().collect::<Vec<_>>());
        }
        ensure!(self.allocation != Allocation::READ_ONLY, "tensor {:?} is a constant", self.name());
        self.check_size(data.len())?;
        if !data.is_empty() {
            // SAFETY: the tensor has that many writable bytes.
            unsafe { ptr::copy(data.as_ptr(), self.address()?.as_ptr(), data.len()) };
        }
        Ok(())
    }

    fn check_size(&self, size: usize) -> Result<()> {
        ensure!(size == self.bytes, "tensor {:?} has {} bytes, not {size}", self.name(), self.bytes);
        Ok(())
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn TfLiteTensorCopyFromBuffer(
    tensor: Option<&mut Tensor>,
    data: Items<u8>,
    size: usize,
) -> Status {
    // SAFETY: `size` is its length.
    let data = unsafe { data.get(size, "buffer") };
    with(tensor, "tensor", |tensor| tensor.reporter().status(|| tensor.copy_from(data?)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn TfLiteOpaqueTensorCopyFromBuffer(
    tensor: Option<&mut Tensor>,
    data: Items<u8>,
    size: usize,
) -> Status {
    // SAFETY: the same contract.
    unsafe { TfLiteTensorCopyFromBuffer(tensor, data, size) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn TfLiteTensorCopyToBuffer(tensor: Option<&Tensor>, out: *mut u8, size: usize) -> Status {
    let copy = |tensor: &Tensor| {
        tensor.check_size(size)?;
        ensure!(size == 0 || !out.is_null(), "the buffer is null");
        // SAFETY: the buffer has `size` bytes, as the tensor does.
        unsafe { ptr::copy(tensor.contents()?.as_ptr(), out, size) };
        Ok(())
    };
    with(tensor, "tensor", |tensor| tensor.reporter().status(|| copy(tensor)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn TfLiteOpaqueTensorCopyToBuffer(
    tensor: Option<&Tensor>,
    out: *mut u8,
    size: usize,
) -> Status {
    // SAFETY: the same contract.
    unsafe { TfLiteTensorCopyToBuffer(tensor, out, size) }
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteTensorCopy(from: Option<NonNull<Tensor>>, to: Option<NonNull<Tensor>>) -> Status {
    let Some((from, mut to)) = from.zip(to).filter(|(from, to)| from != to) else { return Status::OK };
    // SAFETY: they are two tensors.
    let (from, to) = unsafe { (from.as_ref(), to.as_mut()) };
    to.reporter().status(|| {
        to.copy_from(from.contents()?)?;
        to.type_code = from.type_code;
        to.set_shape(&from.shape()?);
        Ok(())
    })
}
