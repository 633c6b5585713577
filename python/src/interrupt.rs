//! Ctrl-C during a call. Python's handler only notes the signal for when Python code runs again,
//! so for the length of the call another one stands in, which also cancels it.

#![allow(unsafe_code)]

use pyo3::prelude::*;

use crate::runtime_error;

/// A handle that stops a call. Its methods must be safe in a signal handler.
#[cfg_attr(not(unix), allow(dead_code))]
pub trait Cancel: Sync {
    fn cancel(&self);
    fn reset(&self);
}

macro_rules! cancellers {
    ($($type:ty),*) => {$(
        impl Cancel for $type {
            fn cancel(&self) {
                Self::cancel(self);
            }

            fn reset(&self) {
                Self::reset(self);
            }
        }
    )*};
}

cancellers!(flintlite::Canceller, flintlite_text::Canceller);

/// Runs a long call without the GIL, until it ends or Ctrl-C cancels it.
pub fn detach<T: Send>(
    py: Python,
    #[cfg_attr(not(unix), allow(unused))] canceller: &dyn Cancel,
    call: impl FnOnce() -> flintlite::Result<T> + Send,
) -> PyResult<T> {
    #[cfg(unix)]
    let handler = unix::ctrl_c_raises(py)?.then(|| unix::Handler::install(&canceller));
    // A signal from just before would otherwise wait for the call to end.
    py.check_signals()?;
    let result = py.detach(call);
    #[cfg(unix)]
    drop(handler);
    result.or_else(|error| py.check_signals().and(Err(runtime_error(error))))
}

#[cfg(unix)]
mod unix {
    use std::ffi::c_int;
    use std::mem::zeroed;
    use std::ptr::{from_ref, null_mut};
    use std::sync::atomic::Ordering::SeqCst;
    use std::sync::atomic::{AtomicPtr, AtomicUsize};

    use pyo3::intern;
    use pyo3::prelude::*;
    use pyo3::sync::PyOnceLock;

    use super::Cancel;

    /// Whether Ctrl-C would end this call anyway. A program's own handler may want it to finish.
    pub fn ctrl_c_raises(py: Python) -> PyResult<bool> {
        static GET_HANDLER: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        static DEFAULT_HANDLER: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        static MAIN_THREAD: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        static THIS_THREAD: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        // The wrapper in `signal` takes microseconds.
        let handler = GET_HANDLER.import(py, "_signal", "getsignal")?.call1((libc::SIGINT,))?;
        let main =
            MAIN_THREAD.import(py, "threading", "main_thread")?.call0()?.getattr(intern!(py, "ident"))?;
        Ok(handler.is(DEFAULT_HANDLER.import(py, "signal", "default_int_handler")?)
            && main.eq(THIS_THREAD.import(py, "threading", "get_ident")?.call0()?)?)
    }

    static TARGET: AtomicPtr<&dyn Cancel> = AtomicPtr::new(null_mut());
    /// How many handlers may be using [`TARGET`]. A signal can arrive on any thread.
    static RUNNING: AtomicUsize = AtomicUsize::new(0);

    extern "C" fn on_interrupt(_: c_int) {
        RUNNING.fetch_add(1, SeqCst);
        // SAFETY: a `Handler` keeps its canceller until no handler runs. Both calls are safe in one.
        unsafe {
            pyo3::ffi::PyErr_SetInterrupt();
            if let Some(canceller) = TARGET.load(SeqCst).as_ref() {
                canceller.cancel();
            }
        }
        RUNNING.fetch_sub(1, SeqCst);
    }

    pub struct Handler<'a> {
        canceller: &'a dyn Cancel,
        previous: libc::sigaction,
    }

    impl<'a> Handler<'a> {
        /// Only the main thread calls this, so handlers come and go in order.
        pub fn install(canceller: &'a &'a dyn Cancel) -> Self {
            TARGET.store(from_ref(canceller).cast_mut().cast(), SeqCst);
            // SAFETY: zeros are a valid action, with an empty mask.
            unsafe {
                let mut action: libc::sigaction = zeroed();
                let mut previous = zeroed();
                action.sa_sigaction = on_interrupt as *const () as usize;
                action.sa_flags = libc::SA_ONSTACK;
                libc::sigaction(libc::SIGINT, &action, &mut previous);
                Self { canceller: *canceller, previous }
            }
        }
    }

    impl Drop for Handler<'_> {
        fn drop(&mut self) {
            // SAFETY: the system gave this action.
            unsafe { libc::sigaction(libc::SIGINT, &self.previous, null_mut()) };
            TARGET.store(null_mut(), SeqCst);
            while RUNNING.load(SeqCst) > 0 {
                std::thread::yield_now();
            }
            self.canceller.reset();
        }
    }
}
