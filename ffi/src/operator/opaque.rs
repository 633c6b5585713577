//! `TfLiteOperator`: the callbacks of an op, behind setters.

use std::ffi::{CString, c_char, c_int};
use std::ptr::{null, null_mut};

use super::Data;
use super::callbacks::{Callbacks, Free, FreeWithData, Init, InitWithData, Step, StepWithData};
use crate::boundary::Text;
use crate::report::{Reporter, Status, with};

pub struct Operator {
    pub code: c_int,
    pub name: Option<CString>,
    pub version: c_int,
    pub callbacks: Callbacks,
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOperatorCreate(
    code: c_int,
    name: Text,
    version: c_int,
    user_data: Data,
) -> Box<Operator> {
    let callbacks = Callbacks { user_data, ..Callbacks::default() };
    Box::new(Operator { code, name: name.get().map(CString::from), version, callbacks })
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOperatorCreateWithData(
    code: c_int,
    name: Text,
    version: c_int,
    user_data: Data,
) -> Box<Operator> {
    TfLiteOperatorCreate(code, name, version, user_data)
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOperatorDelete(_operator: Option<Box<Operator>>) {}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOperatorGetBuiltInCode(operator: Option<&Operator>) -> c_int {
    operator.map_or(-1, |operator| operator.code)
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOperatorGetCustomName(operator: Option<&Operator>) -> *const c_char {
    operator.and_then(|operator| operator.name.as_ref()).map_or(null(), |name| name.as_ptr())
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOperatorGetVersion(operator: Option<&Operator>) -> c_int {
    operator.map_or(-1, |operator| operator.version)
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOperatorGetUserData(operator: Option<&Operator>) -> Data {
    operator.map_or(null_mut(), |operator| operator.callbacks.user_data)
}

/// The setters without `user_data` are declared `void`: their callers ignore the status.
macro_rules! setters {
    ($($name:ident($type:ty) => $field:ident.$form:ident;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(operator: Option<&mut Operator>, callback: Option<$type>) -> Status {
            with(operator, "operator", |operator| {
                operator.callbacks.$field.$form = callback;
                Status::OK
            })
        }
    )*};
}

setters! {
    TfLiteOperatorSetInitWithData(InitWithData) => init.with_data;
    TfLiteOperatorSetInit(Init) => init.plain;
    TfLiteOperatorSetFreeWithData(FreeWithData) => free.with_data;
    TfLiteOperatorSetFree(Free) => free.plain;
    TfLiteOperatorSetPrepareWithData(StepWithData) => prepare.with_data;
    TfLiteOperatorSetPrepare(Step) => prepare.plain;
    TfLiteOperatorSetInvokeWithData(StepWithData) => invoke.with_data;
    TfLiteOperatorSetInvoke(Step) => invoke.plain;
}

/// It only allows an op to run in place, which none of these does.
#[unsafe(no_mangle)]
extern "C" fn TfLiteOperatorSetInplaceOperator(_operator: *mut Operator, _flags: u64) {}

/// Only TFLite's asynchronous runner, which has no counterpart here, calls such a kernel.
#[unsafe(no_mangle)]
extern "C" fn TfLiteOperatorSetAsyncKernel(_operator: *mut Operator, _kernel: Data) {
    Reporter::SYSTEM.say("Flintlite has no asynchronous kernels: the op's Invoke is used");
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOperatorSetAsyncKernelWithData(operator: *mut Operator, kernel: Data) -> Status {
    TfLiteOperatorSetAsyncKernel(operator, kernel);
    Status::ERROR
}
