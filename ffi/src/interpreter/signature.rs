//! `TfLiteSignatureRunner`.

use std::ffi::{CStr, c_char, c_int};
use std::ptr::{null, null_mut};

use flintlite::Result;

use super::{Entry, Interpreter, Port};
use crate::boundary::{Items, Text, item};
use crate::report::{Status, with};
use crate::tensor::Tensor;

impl Interpreter {
    fn signature(&self, key: Option<&CStr>) -> Result<Entry> {
        let session = &self.main.session;
        let mut all = self.signatures.iter().zip(session.model.entry_points());
        let Some(((_, kept), (_, point))) = all.find(|((name, _), _)| key.is_none_or(|key| key == &**name))
        else {
            let Some(key) = key else { return Ok(self.main.clone()) };
            bail!(
                "the model has no signature {key:?}, only {:?}",
                session.model.signature_keys().collect::<Vec<_>>()
            );
        };
        if let Some(entry) = kept.get() {
            return Ok(entry.clone());
        }
        Entry::new(session, point).map(|entry| kept.get_or_init(|| entry).clone())
    }
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterGetSignatureCount(this: Option<&Interpreter>) -> c_int {
    this.map_or(0, |this| this.signatures.len() as c_int)
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterGetSignatureKey(this: Option<&Interpreter>, position: c_int) -> *const c_char {
    this.and_then(|this| item(&this.signatures, position)).map_or(null(), |(key, _)| key.as_ptr())
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterGetSignatureRunner(
    this: Option<&Interpreter>,
    key: Text,
) -> Option<Box<Entry>> {
    let this = this?;
    this.main.session.reporter.guard(|| this.signature(key.get()).map(Box::new))
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteSignatureRunnerDelete(_this: Option<Box<Entry>>) {}

#[unsafe(no_mangle)]
extern "C" fn TfLiteSignatureRunnerGetInputCount(this: Option<&Entry>) -> usize {
    this.map_or(0, |this| this.inputs.len())
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteSignatureRunnerGetOutputCount(this: Option<&Entry>) -> usize {
    this.map_or(0, |this| this.outputs.len())
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteSignatureRunnerGetInputName(this: Option<&Entry>, position: c_int) -> *const c_char {
    this.and_then(|this| item(&this.inputs, position)).map_or(null(), |port| port.name.as_ptr())
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteSignatureRunnerGetOutputName(this: Option<&Entry>, position: c_int) -> *const c_char {
    this.and_then(|this| item(&this.outputs, position)).map_or(null(), |port| port.name.as_ptr())
}

fn named(this: &Entry, ports: &[Port], side: &str, name: Text) -> *mut Tensor {
    let position = this.session.reporter.guard(|| Entry::find(ports, side, name.get()));
    position.map_or(null_mut(), |position| ports[position].tensor)
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteSignatureRunnerGetInputTensor(this: Option<&Entry>, name: Text) -> *mut Tensor {
    this.map_or(null_mut(), |this| named(this, &this.inputs, "input", name))
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteSignatureRunnerGetOutputTensor(this: Option<&Entry>, name: Text) -> *mut Tensor {
    this.map_or(null_mut(), |this| named(this, &this.outputs, "output", name))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn TfLiteSignatureRunnerResizeInputTensor(
    this: Option<&Entry>,
    name: Text,
    dims: Items<c_int>,
    rank: c_int,
) -> Status {
    // SAFETY: `rank` is its length.
    let dims = unsafe { dims.get(rank, "shape") };
    with(this, "signature runner", |this| this.resize(Entry::find(&this.inputs, "input", name.get()), dims))
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteSignatureRunnerAllocateTensors(this: Option<&Entry>) -> Status {
    with(this, "signature runner", Entry::allocate)
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteSignatureRunnerInvoke(this: Option<&Entry>) -> Status {
    with(this, "signature runner", Entry::invoke)
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteSignatureRunnerCancel(this: Option<&Entry>) -> Status {
    with(this, "signature runner", |this| this.session.cancel())
}
