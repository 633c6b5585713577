//! `TfLiteTelemetryProfilerStruct`, which is told each step's time after an invoke.

use std::ffi::{c_char, c_void};
use std::ptr::NonNull;

use flintlite::{Runner, inspect};

use crate::boundary::c_string;

type ReportOp = unsafe extern "C" fn(Profiler, name: *const c_char, micros: u64, node: i64, subgraph: i64);

#[repr(C)]
struct Callbacks {
    data: *mut c_void,
    unused: [usize; 5],
    report_op: Option<ReportOp>,
}

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Profiler(NonNull<Callbacks>);

impl Profiler {
    pub fn report(self, runner: &Runner, subgraph: usize) {
        // SAFETY: the struct must outlive the interpreter.
        let Some(report_op) = unsafe { self.0.as_ref() }.report_op else { return };
        for step in inspect::steps(runner) {
            let Some((_, time)) = step.timing else { continue };
            let name = c_string(&step.op);
            let node = step.sources.first().map_or(-1, |&node| node as i64);
            // SAFETY: the name is terminated, and lives through the call.
            unsafe { report_op(self, name.as_ptr(), time.as_micros() as u64, node, subgraph as i64) };
        }
    }
}
