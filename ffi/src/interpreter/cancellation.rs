//! Cancellation. As in TFLite, it stops only the invoke that is in progress.

use std::sync::{Mutex, MutexGuard, PoisonError};

use flintlite::{Canceller, Result};

pub struct Cancellation {
    /// `None` unless the options enabled it.
    canceller: Option<Canceller>,
    /// The runtime's canceller would stop an allocation too.
    allocating: Mutex<bool>,
}

impl Cancellation {
    pub fn new(canceller: Option<Canceller>) -> Self {
        Self { canceller, allocating: Mutex::new(false) }
    }

    pub fn stop_invoke(&self) -> Result<()> {
        self.stop(false)
    }

    pub fn stop_allocation(&self) -> Result<()> {
        self.stop(true)
    }

    fn stop(&self, allocation: bool) -> Result<()> {
        let canceller =
            self.canceller.as_ref().ok_or_else(|| error!("the options did not enable cancellation"))?;
        let allocating = self.allocating();
        if *allocating == allocation {
            canceller.cancel();
        }
        Ok(())
    }

    /// Forgets a cancellation from before the call that is about to start.
    pub fn forget(&self) {
        self.canceller.iter().for_each(Canceller::reset);
    }

    pub fn allocate(&self, allocate: impl FnOnce() -> Result<()>) -> Result<()> {
        *self.allocating() = true;
        self.forget();
        let result = crate::report::catch(allocate);
        *self.allocating() = false;
        result
    }

    fn allocating(&self) -> MutexGuard<'_, bool> {
        self.allocating.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
