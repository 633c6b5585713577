//! The interpreter's calls in `c_api_experimental.h`.

use std::ffi::c_int;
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
        main.session.reporter.status(|| main.session.lock().interpreter.reset_variables())
    })
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterModifyGraphWithDelegate(
    this: Option<&Interpreter>,
    delegate: AnyDelegate,
) -> Status {
    with(this, "interpreter", |Interpreter { main, .. }| {
        let reporter = main.session.reporter;
        let was_allocated = reporter.guard(|| {
            let threads = delegate.request().apply(reporter)?;
            let mut state = main.session.lock();
            let was_allocated = state.interpreter.main().is_allocated();
            state.raise_threads(threads.max(1) as usize);
            Ok(was_allocated)
        });
        match was_allocated {
            Some(true) => main.allocate(),
            Some(false) => Status::OK,
            // This status tells clients that the interpreter still works.
            None => Status::APPLICATION_ERROR,
        }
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
            let start = required(data, "allocation's data")?;
            // SAFETY: the header asks the same of the caller.
            let buffer = unsafe { TensorBuffer::from_raw(NonNull::slice_from_raw_parts(start, bytes)) }?;
            runner.bind(index as usize, Some(&buffer))?;
            mirrors.lent(index as usize, start, bytes);
            Ok(())
        })
    })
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
