//! Ctrl-C during a call. Python's handler only notes the signal for when Python code runs again,
//! so for the length of the call another one stands in, which also cancels it.

#![allow(unsafe_code)]

use flintlite::Canceller;

/// Only Python's main thread may call this, and only while SIGINT has Python's default handler.
#[cfg(unix)]
pub fn cancelling<T>(canceller: &Canceller, call: impl FnOnce() -> T) -> T {
    let _handler = unix::Handler::install(canceller);
    call()
}

#[cfg(not(unix))]
pub fn cancelling<T>(_: &Canceller, call: impl FnOnce() -> T) -> T {
    call()
}

#[cfg(unix)]
mod unix {
    use std::ffi::c_int;
    use std::mem::zeroed;
    use std::ptr::{from_ref, null_mut};
    use std::sync::atomic::Ordering::SeqCst;
    use std::sync::atomic::{AtomicPtr, AtomicUsize};

    use flintlite::Canceller;

    static TARGET: AtomicPtr<Canceller> = AtomicPtr::new(null_mut());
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
        canceller: &'a Canceller,
        previous: libc::sigaction,
    }

    impl<'a> Handler<'a> {
        pub fn install(canceller: &'a Canceller) -> Self {
            TARGET.store(from_ref(canceller).cast_mut(), SeqCst);
            // SAFETY: zeros are a valid action, with an empty mask.
            unsafe {
                let mut action: libc::sigaction = zeroed();
                let mut previous = zeroed();
                action.sa_sigaction = on_interrupt as *const () as usize;
                action.sa_flags = libc::SA_ONSTACK;
                libc::sigaction(libc::SIGINT, &action, &mut previous);
                Self { canceller, previous }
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
