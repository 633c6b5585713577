//! Tells a forked child from its parent, at the cost of one load.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

static GENERATION: AtomicUsize = AtomicUsize::new(1);

/// Never 0, and higher in a child than in the process that forked it after a call of [`watch`].
#[inline]
pub fn generation() -> usize {
    GENERATION.load(Relaxed)
}

/// Starts counting forks. It takes no lock, which a child could inherit while it is held.
pub fn watch() {
    #[cfg(unix)]
    {
        use std::sync::atomic::AtomicBool;
        use std::sync::atomic::Ordering::{Acquire, Release};

        static WATCHING: AtomicBool = AtomicBool::new(false);
        extern "C" fn in_child() {
            GENERATION.fetch_add(1, Relaxed);
        }
        // Threads that race here register it twice, which does no harm.
        // SAFETY: the handler only changes an atomic, as is allowed after a fork.
        if !WATCHING.load(Acquire) && unsafe { libc::pthread_atfork(None, None, Some(in_child)) } == 0 {
            WATCHING.store(true, Release);
        }
    }
}
