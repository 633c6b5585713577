//! `TfLiteInterpreterOptions`. Its setters cannot fail, so what it asks is checked at creation.

use std::ffi::{CStr, c_char, c_int, c_void};

use flintlite::{Limits, Model, Result};

use crate::delegate::{AnyDelegate, Request, Threads};
use crate::operator::{Host, Resolver};
use crate::profiler::Profiler;
use crate::report::{Callback, Reporter, Status, with};

#[derive(Clone, Default)]
pub struct Options {
    pub reporter: Reporter,
    pub cancellable: bool,
    pub profiler: Option<Profiler>,
    pub resolver: Resolver,
    threads: Threads,
    limits: Limits,
    checkpoint_folder: Option<String>,
    use_nnapi: bool,
    delegates: Vec<Request>,
}

impl Options {
    /// The runtime's options, and what they say about threads.
    pub fn resolve(&self, model: &Model) -> Result<(flintlite::Options, Threads)> {
        let mut threads = self.threads;
        for &request in self.delegates.iter().chain(self.use_nnapi.then_some(&Request::Accelerator("NNAPI")))
        {
            threads.add(request, self.reporter)?;
        }
        let host = Host { model: model.clone(), reporter: self.reporter, threads: threads.count() };
        let defaults =
            if cfg!(feature = "micro") { flintlite::Options::new() } else { flintlite::Options::compact() };
        let allows_f16 = self.delegates.iter().any(|request| request.allows_f16());
        let mut options = defaults.threads(host.threads).limits(self.limits).allow_f16(allows_f16);
        if let Some(folder) = &self.checkpoint_folder {
            options = options.checkpoint_folder(folder);
        }
        Ok((self.resolver.supply(options.profile(self.profiler.is_some()), &host)?, threads))
    }
}

pub fn set(options: Option<&mut Options>, change: impl FnOnce(&mut Options)) -> Status {
    with(options, "options object", |options| {
        change(options);
        Status::OK
    })
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterOptionsCreate() -> Box<Options> {
    Box::default()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterOptionsCopy(options: Option<&Options>) -> Option<Box<Options>> {
    options.cloned().map(Box::new)
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterOptionsDelete(_options: Option<Box<Options>>) {}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterOptionsSetNumThreads(options: Option<&mut Options>, threads: c_int) {
    set(options, |options| options.threads = Threads::new(threads));
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterOptionsSetErrorReporter(
    options: Option<&mut Options>,
    callback: Option<Callback>,
    user_data: *mut c_void,
) {
    set(options, |options| options.reporter = Reporter { callback, user_data });
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterOptionsEnableCancellation(options: Option<&mut Options>, on: bool) -> Status {
    set(options, |options| options.cancellable = on)
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterOptionsAddDelegate(options: Option<&mut Options>, delegate: AnyDelegate) {
    set(options, |options| options.delegates.push(delegate.request()));
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterOptionsSetUseNNAPI(options: Option<&mut Options>, on: bool) {
    set(options, |options| options.use_nnapi = on);
}

/// No delegate runs, so none can fail.
#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterOptionsSetEnableDelegateFallback(_options: *mut Options, _on: bool) {}

#[unsafe(no_mangle)]
extern "C" fn TfLiteInterpreterOptionsSetTelemetryProfiler(
    options: Option<&mut Options>,
    profiler: Option<Profiler>,
) {
    set(options, |options| options.profiler = profiler);
}

#[unsafe(no_mangle)]
extern "C" fn FlintliteInterpreterOptionsSetLimit(
    options: Option<&mut Options>,
    limit: c_int,
    value: usize,
) -> Status {
    with(options, "options object", |Options { limits, reporter, .. }| {
        let field = match limit {
            0 => &mut limits.memory,
            1 => &mut limits.rank,
            2 => &mut limits.tensors,
            3 => &mut limits.nodes,
            4 => &mut limits.subgraph_depth,
            _ => return reporter.fail(error!("there is no limit {limit}")),
        };
        *field = value;
        Status::OK
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn FlintliteInterpreterOptionsSetCheckpointFolder(
    options: Option<&mut Options>,
    folder: *const c_char,
) -> Status {
    // SAFETY: the caller passes null or a C string.
    let folder = (!folder.is_null()).then(|| unsafe { CStr::from_ptr(folder) }.to_str()).transpose();
    with(options, "options object", |options| {
        let Ok(folder) = folder else {
            return options.reporter.fail(error!("the folder's name is not UTF-8"));
        };
        options.checkpoint_folder = folder.map(String::from);
        Status::OK
    })
}
