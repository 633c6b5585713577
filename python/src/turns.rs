//! A lock at which Python's threads take turns, and that fails where a mutex would wait for ever.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError, TryLockError};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::sync::MutexExt;

/// How many forks lead to this process.
static FORKS: AtomicUsize = AtomicUsize::new(0);

/// Python calls this in each forked child.
#[pyfunction]
pub fn note_fork() {
    FORKS.fetch_add(1, Relaxed);
}

/// The GIL orders the uses of its counters.
pub struct Turns<T> {
    value: Mutex<T>,
    /// The thread whose turn it is, or 0.
    thread: AtomicUsize,
    /// [`FORKS`], as of the last turn's start.
    forks: AtomicUsize,
}

impl<T> Turns<T> {
    pub fn new(value: T) -> Self {
        Self { value: Mutex::new(value), thread: 0.into(), forks: FORKS.load(Relaxed).into() }
    }

    pub fn take<R>(&self, py: Python, call: impl FnOnce(&mut T) -> PyResult<R>) -> PyResult<R> {
        thread_local!(static MARK: u8 = const { 0 });
        let this_thread = MARK.with(|mark| std::ptr::from_ref(mark).addr());
        let refusal = |reason| Err(PyRuntimeError::new_err(format!("The interpreter is in use: {reason}.")));
        let mut value = match self.value.try_lock() {
            Ok(value) => value,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(_) if self.forks.load(Relaxed) != FORKS.load(Relaxed) => {
                return refusal("another thread was in a call when this process was forked");
            }
            Err(_) if self.thread.load(Relaxed) == this_thread => {
                return refusal("this call interrupts another, as a signal handler can");
            }
            Err(_) => self.value.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner),
        };
        self.forks.store(FORKS.load(Relaxed), Relaxed);
        self.thread.store(this_thread, Relaxed);
        let result = call(&mut value);
        self.thread.store(0, Relaxed);
        result
    }
}
