//! `TfLiteInterpreterOptions`. Its setters cannot fail, so what it asks is checked at creation.

use std::ffi::{c_int, c_void};
use std::ptr::NonNull;

use flintlite::{Limits, Result};

use crate::boundary::required;
use crate::delegate::{AnyDelegate, Request};
use crate::operator::Operator;
use crate::profiler::Profiler;
use crate::report::{Callback, Reporter, Status, with};

#[derive(Clone, Default)]
pub struct Options {
    pub reporter: Reporter,
    pub cancellable: bool,
    pub profiler: Option<Profiler>,
    /// Anything below 1 means 1.
    threads: c_int,
    limits: Limits,
    use_nnapi: bool,
    delegates: Vec<Request>,
    operators: Vec<Option<NonNull<Operator>>>,
    /// A call that was made and cannot be honoured.
    refused: Option<&'static str>,
}

impl Options {
    /// The runtime's options, and the threads that they ask for.
    pub fn resolve(&self) -> Result<(flintlite::Options, usize)> {
        if let Some(call) = self.refused {
            bail!(Unsupported, "Flintlite lacks {call}: add each op as a TfLiteOperator instead");
        }
        let mut threads = self.threads.max(1);
        for request in self.delegates.iter().chain(self.use_nnapi.then_some(&Request::Accelerator("NNAPI"))) {
            threads = threads.max(request.apply(self.reporter)?);
        }
        let mut options = flintlite::Options::new().threads(threads as usize).limits(self.limits);
        for &operator in &self.operators {
            // SAFETY: an operator must outlive the options that have it.
            options = unsafe { required(operator, "operator")?.as_ref() }.register(options, self.reporter)?;
        }
        Ok((options.profile(self.profiler.is_some()), threads as usize))
    }
}

fn set(options: Option<&mut Options>, change: impl FnOnce(&mut Options)) -> Status {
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
    set(options, |options| options.threads = threads);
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
extern "C" fn TfLiteInterpreterOptionsAddOperator(
    options: Option<&mut Options>,
    operator: Option<NonNull<Operator>>,
) {
    set(options, |options| options.operators.push(operator));
}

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

/// These ops reach into TFLite's own `TfLiteContext`. The calls' other arguments are not read.
macro_rules! refused {
    ($($call:ident: $what:literal,)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $call(options: Option<&mut Options>) {
            set(options, |options| options.refused = Some($what));
        }
    )*};
}

refused! {
    TfLiteInterpreterOptionsAddBuiltinOp: "TfLiteRegistration ops",
    TfLiteInterpreterOptionsAddCustomOp: "TfLiteRegistration ops",
    TfLiteInterpreterOptionsSetOpResolver: "op resolvers",
    TfLiteInterpreterOptionsSetOpResolverExternal: "op resolvers",
    TfLiteInterpreterOptionsSetOpResolverExternalWithFallback: "op resolvers",
}
