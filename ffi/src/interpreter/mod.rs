//! `TfLiteInterpreter`.

mod cancellation;
mod entry;
mod experimental;
mod mirrors;
mod session;
mod signature;

use std::ffi::{CString, c_int};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

use flintlite::{EntryPoint, Model, Result};

use crate::boundary::{Items, c_string, item, required};
use crate::options::Options;
use crate::report::{Status, with};
use crate::tensor::Tensor;
use entry::{Entry, Port};
use session::Session;

struct Interpreter {
    main: Entry,
    input_indices: Vec<c_int>,
    output_indices: Vec<c_int>,
    variables: Vec<usize>,
    /// Each key, and its entry once that is asked for: port names must outlive a runner.
    signatures: Vec<(CString, OnceLock<Entry>)>,
}

impl Interpreter {
    fn new(model: &Model, options: &Options) -> Result<Box<Self>> {
        let main = Entry::new(&Session::new(model, options)?, EntryPoint::MAIN)?;
        let indices = |ports: &[Port]| ports.iter().map(|port| port.index as c_int).collect();
        let tensors = &main.graph().tensors;
        Ok(Box::new(Self {
            input_indices: indices(&main.inputs),
            output_indices: indices(&main.outputs),
            variables: (0..tensors.len()).filter(|&index| tensors[index].is_variable).collect(),
            signatures: model.signature_keys().map(|key| (c_string(key), OnceLock::new())).collect(),
            main,
        }))
    }
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterCreate(
    model: Option<&Model>,
    options: Option<&Options>,
) -> Option<Box<Interpreter>> {
    let defaults = Options::default();
    let options = options.unwrap_or(&defaults);
    options.reporter.guard(|| Interpreter::new(required(model, "model")?, options))
}

/// Flintlite's own ops are there as well.
#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterCreateWithSelectedOps(
    model: Option<&Model>,
    options: Option<&Options>,
) -> Option<Box<Interpreter>> {
    TfLiteInterpreterCreate(model, options)
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterDelete(_this: Option<Box<Interpreter>>) {}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterGetInputTensorCount(this: Option<&Interpreter>) -> c_int {
    this.map_or(0, |this| this.main.inputs.len() as c_int)
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterGetOutputTensorCount(this: Option<&Interpreter>) -> c_int {
    this.map_or(0, |this| this.main.outputs.len() as c_int)
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterInputTensorIndices(this: Option<&Interpreter>) -> *const c_int {
    this.map_or(null(), |this| this.input_indices.as_ptr())
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterOutputTensorIndices(this: Option<&Interpreter>) -> *const c_int {
    this.map_or(null(), |this| this.output_indices.as_ptr())
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterGetInputTensor(this: Option<&Interpreter>, position: c_int) -> *mut Tensor {
    this.and_then(|this| item(&this.main.inputs, position)).map_or(null_mut(), |port| port.tensor)
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterGetOutputTensor(this: Option<&Interpreter>, position: c_int) -> *mut Tensor {
    this.and_then(|this| item(&this.main.outputs, position)).map_or(null_mut(), |port| port.tensor)
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterGetTensor(this: Option<&Interpreter>, index: c_int) -> *mut Tensor {
    this.map_or(null_mut(), |this| this.main.tensor(index as usize))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn TfLiteInterpreterResizeInputTensor(
    this: Option<&Interpreter>,
    position: c_int,
    dims: Items<c_int>,
    rank: c_int,
) -> Status {
    let position = usize::try_from(position).map_err(|_| error!("there is no input {position}"));
    // SAFETY: `rank` is its length.
    with(this, "interpreter", |this| this.main.resize(position, unsafe { dims.get(rank, "shape") }))
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterAllocateTensors(this: Option<&Interpreter>) -> Status {
    with(this, "interpreter", |this| this.main.allocate())
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterInvoke(this: Option<&Interpreter>) -> Status {
    with(this, "interpreter", |this| this.main.invoke())
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterCancel(this: Option<&Interpreter>) -> Status {
    with(this, "interpreter", |this| this.main.session.cancel())
}

#[unsafe(no_mangle)]
extern "C" fn FlintliteInterpreterCancelAllocation(this: Option<&Interpreter>) -> Status {
    with(this, "interpreter", |Interpreter { main, .. }| {
        main.session.reporter.status(|| main.session.cancellation.stop_allocation())
    })
}
