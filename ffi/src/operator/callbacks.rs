//! An op's four callbacks, from either interface.

use std::ffi::{c_char, c_int};
use std::ptr::{NonNull, null_mut};

use super::Data;
use super::context::{Context, Node};
use super::opaque::Operator;
use crate::report::Status;

pub type Init = unsafe extern "C" fn(*mut Context, *const u8, usize) -> Data;
pub type InitWithData = unsafe extern "C" fn(Data, *mut Context, *const u8, usize) -> Data;
pub type Free = unsafe extern "C" fn(*mut Context, Data);
pub type FreeWithData = unsafe extern "C" fn(Data, *mut Context, Data);
pub type Step = unsafe extern "C" fn(*mut Context, *mut Node) -> Status;
pub type StepWithData = unsafe extern "C" fn(Data, *mut Context, *mut Node) -> Status;

/// Each callback comes in two forms, of which the one that takes `user_data` wins.
#[derive(Clone, Copy)]
pub struct Forms<WithData, Plain> {
    pub with_data: Option<WithData>,
    pub plain: Option<Plain>,
}

impl<WithData, Plain> Forms<WithData, Plain> {
    fn plain(plain: Option<Plain>) -> Self {
        Self { with_data: None, plain }
    }
}

impl<WithData, Plain> Default for Forms<WithData, Plain> {
    fn default() -> Self {
        Self::plain(None)
    }
}

#[derive(Clone, Copy, Default)]
pub struct Callbacks {
    pub user_data: Data,
    pub init: Forms<InitWithData, Init>,
    pub free: Forms<FreeWithData, Free>,
    pub prepare: Forms<StepWithData, Step>,
    pub invoke: Forms<StepWithData, Step>,
}

// SAFETY: the callbacks must work on whichever thread uses the interpreter.
unsafe impl Send for Callbacks {}
// SAFETY: as above.
unsafe impl Sync for Callbacks {}

/// `None` if the op has neither form.
macro_rules! call {
    ($callbacks:ident.$name:ident($($argument:expr),*)) => {
        match $callbacks.$name {
            Forms { with_data: Some(callback), .. } => Some(callback($callbacks.user_data, $($argument),*)),
            Forms { plain, .. } => plain.map(|callback| callback($($argument),*)),
        }
    };
}

/// # Safety
/// For each: the context is alive, and no reference to it or its tensors is.
impl Callbacks {
    pub unsafe fn init(&self, context: *mut Context, options: &[u8]) -> Data {
        // SAFETY: the caller's promise.
        unsafe { call!(self.init(context, options.as_ptr(), options.len())) }.unwrap_or(null_mut())
    }

    pub unsafe fn prepare(&self, context: *mut Context) -> Option<Status> {
        // SAFETY: as above.
        unsafe { call!(self.prepare(context, &raw mut (*context).node)) }
    }

    pub unsafe fn invoke(&self, context: *mut Context) -> Option<Status> {
        // SAFETY: as above.
        unsafe { call!(self.invoke(context, &raw mut (*context).node)) }
    }

    pub unsafe fn free(&self, context: *mut Context) {
        // SAFETY: as above.
        unsafe { call!(self.free(context, (*context).node.user_data)) };
    }
}

/// How every version of `TfLiteRegistration` starts. Some clients leave its other fields uninitialised.
#[repr(C)]
struct Fields {
    init: Option<Init>,
    free: Option<Free>,
    prepare: Option<Step>,
    invoke: Option<Step>,
}

/// How it starts from the second version on.
#[repr(C)]
struct LaterFields {
    first: Fields,
    profiling_string: usize,
    builtin_code: i32,
    custom_name: *const c_char,
    version: c_int,
    operator: Option<NonNull<Operator>>,
}

/// A `const TfLiteRegistration*` from C.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Registration(Option<NonNull<Fields>>);

impl Registration {
    /// The callbacks that it holds itself, which is all that the first version can.
    pub fn own_callbacks(self) -> Option<Callbacks> {
        // SAFETY: only C makes a `Registration`.
        let fields = unsafe { self.0?.as_ref() };
        Some(Callbacks {
            user_data: null_mut(),
            init: Forms::plain(fields.init),
            free: Forms::plain(fields.free),
            prepare: Forms::plain(fields.prepare),
            invoke: Forms::plain(fields.invoke),
        })
    }

    /// Those of the `TfLiteOperator` that it wraps, if it has no Invoke of its own.
    pub fn callbacks(self) -> Option<Callbacks> {
        let own = self.own_callbacks()?;
        if own.invoke.plain.is_some() {
            return Some(own);
        }
        // SAFETY: only the operator can make it work, so that field is set, or null.
        let operator =
            unsafe { (*self.0?.cast::<LaterFields>().as_ptr()).operator.map(|found| found.as_ref()) };
        Some(operator.map_or(own, |operator| operator.callbacks))
    }
}
