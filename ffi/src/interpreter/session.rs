//! What an interpreter shares with its signature runners, so that they can be deleted in any order.

use std::sync::{Arc, Mutex, PoisonError};

use flintlite::{EntryPoint, Interpreter, Model, Result, Runner};

use super::cancellation::Cancellation;
use super::mirrors::Mirrors;
use crate::delegate::{Request, Threads};
use crate::options::Options;
use crate::profiler::Profiler;
use crate::report::{Reporter, Status, catch};

pub struct Session {
    pub model: Model,
    pub reporter: Reporter,
    /// Outside the lock, which an invoke holds.
    pub cancellation: Cancellation,
    pub profiler: Option<Profiler>,
    state: Mutex<State>,
}

// SAFETY: the lock guards the tensors. The user's callbacks must work on any thread that they call from.
unsafe impl Send for Session {}
// SAFETY: as above.
unsafe impl Sync for Session {}

pub struct State {
    pub interpreter: Interpreter,
    threads: Threads,
    /// One for each subgraph that has been used as an entry point.
    mirrors: Vec<Mirrors>,
}

impl Session {
    pub fn new(model: &Model, options: &Options) -> Result<Arc<Self>> {
        let (resolved, threads) = options.resolve(model)?;
        let interpreter = Interpreter::with_options(model, &resolved)?;
        Ok(Arc::new(Self {
            model: model.clone(),
            reporter: options.reporter,
            cancellation: Cancellation::new(options.cancellable.then(|| interpreter.canceller())),
            profiler: options.profiler,
            state: Mutex::new(State { interpreter, threads, mirrors: Vec::new() }),
        }))
    }

    /// Leaves the mirrors true, however the call ends. That takes in the other subgraphs', since they
    /// all share the variables.
    pub fn change(&self, call: &mut dyn FnMut(&mut State) -> Result<()>) -> Result<()> {
        let state = &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let result = catch(|| call(state));
        for mirrors in &mut state.mirrors {
            mirrors.refresh(&state.interpreter.runner(mirrors.entry)?);
        }
        result
    }

    pub fn cancel(&self) -> Status {
        self.reporter.status(|| self.cancellation.stop_invoke())
    }
}

impl State {
    pub fn entry(&mut self, entry: EntryPoint) -> Result<(Runner<'_>, &mut Mirrors)> {
        let runner = self.interpreter.runner(entry)?;
        let known = self.mirrors.iter().position(|mirrors| mirrors.entry.subgraph() == entry.subgraph());
        let place = known.unwrap_or_else(|| {
            self.mirrors.push(Mirrors::new(entry));
            self.mirrors.len() - 1
        });
        Ok((runner, &mut self.mirrors[place]))
    }

    /// Takes more threads, or `f16`, if the delegate calls for them. What was allocated still is.
    pub fn add_delegate(&mut self, request: Request, reporter: Reporter) -> Result<()> {
        let before = self.threads.count();
        self.threads.add(request, reporter)?;
        let after = self.threads.count();
        if after == before && !request.allows_f16() {
            return Ok(());
        }
        let mut allocated = Vec::new();
        for mirrors in &self.mirrors {
            if self.interpreter.runner(mirrors.entry)?.is_allocated() {
                allocated.push(mirrors.entry);
            }
        }
        if after != before {
            self.interpreter.set_threads(after);
        }
        if request.allows_f16() {
            self.interpreter.allow_f16();
        }
        allocated.into_iter().try_for_each(|entry| self.interpreter.runner(entry)?.allocate())
    }
}
