//! The interpreter's calls in `c_api_experimental.h`.

use std::ffi::{c_int, c_void};
use std::ptr::{NonNull, null_mut};

use flintlite::TensorBuffer;

use super::Interpreter;
use crate::boundary::{item, required};
use crate::delegate::AnyDelegate;
use crate::report::{Status, with};
use crate::tensor::Tensor;

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterGetInputTensorIndex(this: Option<&Interpreter>, position: c_int) -> c_int {
    this.and_then(|this| item(&this.input_indices, position)).copied().unwrap_or(-1)
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterGetOutputTensorIndex(this: Option<&Interpreter>, position: c_int) -> c_int {
    this.and_then(|this| item(&this.output_indices, position)).copied().unwrap_or(-1)
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterGetVariableTensorCount(this: Option<&Interpreter>) -> c_int {
    this.map_or(0, |this| this.variables.len() as c_int)
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterGetVariableTensor(this: Option<&Interpreter>, position: c_int) -> *mut Tensor {
    this.and_then(|this| Some(this.main.tensor(*item(&this.variables, position)?))).unwrap_or(null_mut())
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterResetVariableTensors(this: Option<&Interpreter>) -> Status {
    with(this, "interpreter", |Interpreter { main, .. }| {
        main.session.reporter.status(|| main.session.change(&mut |state| state.interpreter.reset_variables()))
    })
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterModifyGraphWithDelegate(
    this: Option<&Interpreter>,
    delegate: AnyDelegate,
) -> Status {
    with(this, "interpreter", |Interpreter { main, .. }| {
        let session = &main.session;
        session.cancellation.forget();
        session
            .reporter
            .status(|| session.change(&mut |state| state.add_delegate(delegate.request(), session.reporter)))
    })
}

#[repr(C)]
struct CustomAllocation {
    data: Option<NonNull<u8>>,
    bytes: usize,
}

/// The flags can only waive a 64-byte alignment, which Flintlite does not need.
#[unsafe(no_mangle)]
unsafe extern "C" fn TfLiteInterpreterSetCustomAllocationForTensor(
    this: Option<&Interpreter>,
    index: c_int,
    allocation: Option<&CustomAllocation>,
    _flags: i64,
) -> Status {
    with(this, "interpreter", |this| {
        this.main.call(&mut |runner, mirrors| {
            let &CustomAllocation { data, bytes } = required(allocation, "allocation")?;
            let memory = NonNull::slice_from_raw_parts(required(data, "allocation's data")?, bytes);
            // SAFETY: the header asks the same of the caller.
            let buffer = unsafe { TensorBuffer::from_raw(memory) }?;
            runner.bind(index as usize, Some(&buffer))?;
            mirrors.lent(index as usize, memory);
            Ok(())
        })
    })
}

/// A buffer handle stands for a device's memory, which the CPU's kernels cannot read.
#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterSetBufferHandle(this: Option<&Interpreter>) -> Status {
    with(this, "interpreter", |this| {
        this.main
            .session
            .reporter
            .fail(error!(Unsupported, "Flintlite cannot put a tensor in a delegate's buffer"))
    })
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterGetBufferHandle(
    this: Option<&Interpreter>,
    index: c_int,
    handle: Option<&mut c_int>,
    delegate: Option<&mut *mut c_void>,
) -> Status {
    handle.into_iter().for_each(|handle| *handle = -1);
    delegate.into_iter().for_each(|delegate| *delegate = null_mut());
    TfLiteInterpreterEnsureTensorDataIsReadable(this, index)
}

/// Outputs are always in the CPU's memory.
#[unsafe(no_mangle)]
extern "C" fn TfLiteSetAllowBufferHandleOutput(_this: *const Interpreter, _allow: bool) {}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterEnsureTensorDataIsReadable(
    this: Option<&Interpreter>,
    index: c_int,
) -> Status {
    Status::of(this.and_then(|this| item(&this.main.graph().tensors, index)).map(drop))
}
