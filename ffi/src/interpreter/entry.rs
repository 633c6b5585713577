//! An entry point: the main subgraph, or a signature. Both sets of calls come down to this.

use std::ffi::{CStr, CString, c_int};
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use flintlite::{Canceller, Model, Result, Runner};
use flintlite_schema::Subgraph;

use super::mirrors::Mirrors;
use crate::boundary::c_string;
use crate::options::Options;
use crate::profiler::Profiler;
use crate::report::{Reporter, Status, catch};
use crate::tensor::{Tensor, shape_of};

/// What an interpreter shares with its signature runners, so that they can be deleted in any order.
pub struct Session {
    pub model: Model,
    pub reporter: Reporter,
    /// Outside the lock, which an invoke holds.
    canceller: Option<Canceller>,
    profiler: Option<Profiler>,
    state: Mutex<State>,
}

// SAFETY: the lock guards the tensors. The user's callbacks must work on any thread that they call from.
unsafe impl Send for Session {}
// SAFETY: as above.
unsafe impl Sync for Session {}

pub struct State {
    pub interpreter: flintlite::Interpreter,
    threads: usize,
    /// By subgraph.
    mirrors: Vec<Mirrors>,
}

impl Session {
    pub fn new(model: &Model, options: &Options) -> Result<Arc<Self>> {
        let (resolved, threads) = options.resolve()?;
        let interpreter = flintlite::Interpreter::with_options(model, &resolved)?;
        let mirrors = model.file().subgraphs.iter().map(|_| Mirrors::default()).collect();
        Ok(Arc::new(Self {
            model: model.clone(),
            reporter: options.reporter,
            canceller: options.cancellable.then(|| interpreter.canceller()),
            profiler: options.profiler,
            state: Mutex::new(State { interpreter, threads, mirrors }),
        }))
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn cancel(&self) -> Status {
        let Some(canceller) = &self.canceller else {
            return self.reporter.fail(error!("the options did not enable cancellation"));
        };
        canceller.cancel();
        Status::OK
    }

    /// A cancellation stops only the call that is in progress.
    fn forget_cancellation(&self) {
        self.canceller.iter().for_each(Canceller::reset);
    }
}

impl State {
    /// Takes more threads, never fewer. Every entry point must then be allocated again.
    pub fn raise_threads(&mut self, threads: usize) {
        if threads > self.threads {
            self.threads = threads;
            self.mirrors.iter_mut().for_each(Mirrors::detach);
            self.interpreter.set_threads(threads);
        }
    }
}

pub struct Port {
    pub name: CString,
    pub index: usize,
    pub tensor: *mut Tensor,
}

#[derive(Clone)]
pub struct Entry {
    pub session: Arc<Session>,
    signature: Option<String>,
    subgraph: usize,
    pub inputs: Arc<[Port]>,
    pub outputs: Arc<[Port]>,
}

type Call<'a> = &'a mut dyn FnMut(&mut Runner, &mut Mirrors) -> Result<()>;

impl Entry {
    pub fn new(session: &Arc<Session>, signature: Option<&str>) -> Result<Self> {
        let found = session.model.file().signatures.iter().find(|found| Some(&*found.key) == signature);
        let entry = Self {
            session: Arc::clone(session),
            signature: signature.map(String::from),
            subgraph: found.map_or(0, |found| found.subgraph),
            inputs: Arc::default(),
            outputs: Arc::default(),
        };
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        entry.try_call(&mut |runner, mirrors| {
            let mut port = |tensor: flintlite::Tensor| Port {
                name: c_string(tensor.name()),
                index: tensor.index(),
                tensor: mirrors.get(tensor.index(), entry.graph(), runner, session.reporter),
            };
            runner.inputs().for_each(|tensor| inputs.push(port(tensor)));
            runner.outputs().for_each(|tensor| outputs.push(port(tensor)));
            Ok(())
        })?;
        Ok(Self { inputs: inputs.into(), outputs: outputs.into(), ..entry })
    }

    pub fn graph(&self) -> &Subgraph {
        &self.session.model.file().subgraphs[self.subgraph]
    }

    /// Leaves the mirrors true, however the call ends.
    fn try_call(&self, call: Call) -> Result<()> {
        let State { interpreter, mirrors, .. } = &mut *self.session.lock();
        let mut runner = match &self.signature {
            Some(key) => interpreter.signature(key)?,
            None => interpreter.main(),
        };
        let result = catch(|| call(&mut runner, &mut mirrors[self.subgraph]));
        mirrors[self.subgraph].refresh(&runner);
        result
    }

    pub fn call(&self, call: Call) -> Status {
        self.session.reporter.status(|| self.try_call(call))
    }

    /// Any tensor by its index in the file, or null.
    pub fn tensor(&self, index: usize) -> *mut Tensor {
        let mut tensor = null_mut();
        self.call(&mut |runner, mirrors| {
            tensor = mirrors.get(index, self.graph(), runner, self.session.reporter);
            Ok(())
        });
        tensor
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
            let (position, shape) = (position.clone()?, shape_of(dims.clone()?)?);
            runner.resize_input(position, &shape)?;
            mirrors.resized(self.inputs[position].index, &shape)
        })
    }

    pub fn allocate(&self) -> Status {
        self.call(&mut |runner, mirrors| {
            self.session.forget_cancellation();
            mirrors.moved = true;
            mirrors.send_shapes(self.graph(), runner)?;
            runner.allocate()
        })
    }

    pub fn invoke(&self) -> Status {
        self.call(&mut |runner, mirrors| {
            self.session.forget_cancellation();
            ensure!(
                runner.is_allocated(),
                "the tensors are not allocated: call AllocateTensors before Invoke"
            );
            mirrors.send_shapes(self.graph(), runner)?;
            mirrors.send_strings(runner)?;
            runner.invoke()?;
            self.session.profiler.iter().for_each(|profiler| profiler.report(runner, self.subgraph));
            Ok(())
        })
    }
}
