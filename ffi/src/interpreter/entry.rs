//! An entry point: the main subgraph, or a signature. Both sets of calls come down to this.

use std::ffi::{CStr, CString, c_int};
use std::ptr::null_mut;
use std::sync::Arc;

use flintlite::file::Subgraph;
use flintlite::{EntryPoint, Result, Runner};

use super::mirrors::Mirrors;
use super::session::Session;
use crate::boundary::c_string;
use crate::report::Status;
use crate::tensor::{Tensor, shape_of};

pub struct Port {
    pub name: CString,
    pub index: usize,
    pub tensor: *mut Tensor,
}

#[derive(Clone)]
pub struct Entry {
    pub session: Arc<Session>,
    point: EntryPoint,
    pub inputs: Arc<[Port]>,
    pub outputs: Arc<[Port]>,
}

type Call<'a> = &'a mut dyn FnMut(&mut Runner, &mut Mirrors) -> Result<()>;

impl Entry {
    pub fn new(session: &Arc<Session>, point: EntryPoint) -> Result<Self> {
        let mut entry =
            Self { session: Arc::clone(session), point, inputs: Arc::default(), outputs: Arc::default() };
        entry.inputs = entry.ports(session.model.inputs(point)?)?;
        entry.outputs = entry.ports(session.model.outputs(point)?)?;
        Ok(entry)
    }

    fn ports<'a>(&self, tensors: impl Iterator<Item = flintlite::Tensor<'a>>) -> Result<Arc<[Port]>> {
        let mut ports = Vec::new();
        for tensor in tensors {
            let index = tensor.index();
            ports.push(Port { name: c_string(tensor.name()), index, tensor: self.try_tensor(index)? });
        }
        if self.point != EntryPoint::MAIN {
            // TFLite lists a signature's in this order, and clients go by position.
            ports.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        }
        Ok(ports.into())
    }

    pub fn graph(&self) -> &Subgraph {
        &self.session.model.file().subgraphs[self.point.subgraph()]
    }

    fn try_call(&self, call: Call) -> Result<()> {
        self.session.change(&mut |state| {
            let (mut runner, mirrors) = state.entry(self.point)?;
            call(&mut runner, mirrors)
        })
    }

    pub fn call(&self, call: Call) -> Status {
        self.session.reporter.status(|| self.try_call(call))
    }

    /// Any tensor by its index in the file, or null.
    pub fn tensor(&self, index: usize) -> *mut Tensor {
        self.try_tensor(index).unwrap_or_default()
    }

    fn try_tensor(&self, index: usize) -> Result<*mut Tensor> {
        let mut tensor = null_mut();
        self.try_call(&mut |runner, mirrors| {
            tensor = mirrors.get(index, self.graph(), runner, self.session.reporter)?;
            Ok(())
        })?;
        Ok(tensor)
    }

    /// The position of a port, or an error that lists them.
    pub fn find(ports: &[Port], side: &str, name: Option<&CStr>) -> Result<usize> {
        ports.iter().position(|port| Some(&*port.name) == name).ok_or_else(|| {
            let names: Vec<_> = ports.iter().map(|port| &port.name).collect();
            error!("there is no {side} {:?}, only {names:?}", name.unwrap_or_default())
        })
    }

    pub fn resize(&self, position: Result<usize>, dims: Result<&[c_int]>) -> Status {
        self.call(&mut |runner, mirrors| {
            let position = position.clone()?;
            let port = self.inputs.get(position).ok_or_else(|| error!("there is no input {position}"))?;
            let shape = shape_of(dims.clone()?)?;
            runner.resize_tensor(port.index, &shape)?;
            mirrors.resized(port.index, &shape)
        })
    }

    pub fn allocate(&self) -> Status {
        self.call(&mut |runner, mirrors| {
            self.session.cancellation.allocate(|| {
                mirrors.send_shapes(runner)?;
                runner.allocate()
            })
        })
    }

    pub fn invoke(&self) -> Status {
        self.call(&mut |runner, mirrors| {
            self.session.cancellation.forget();
            ensure!(
                runner.is_allocated(),
                "the tensors are not allocated: call AllocateTensors before Invoke"
            );
            mirrors.send_shapes(runner)?;
            runner.allocate()?;
            mirrors.send_strings(runner)?;
            runner.invoke()?;
            self.session.profiler.iter().for_each(|profiler| profiler.report(runner, self.point.subgraph()));
            Ok(())
        })
    }
}
