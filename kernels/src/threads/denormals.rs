//! Treats denormal floats as zero, as LiteRT does: on x86 each one costs over a hundred cycles.

use std::marker::PhantomData;

use crate::arch::{FLUSH_DENORMALS, update_float_control};

/// A change to the thread's handling of denormals, which is undone when this is dropped.
pub struct DenormalMode {
    saved: u32,
    same_thread: PhantomData<*const ()>,
}

impl DenormalMode {
    pub fn flush() -> Self {
        Self { saved: update_float_control(|control| control | FLUSH_DENORMALS), same_thread: PhantomData }
    }

    /// The bits that [`DenormalMode::flush`] found clear.
    pub fn added_bits(&self) -> u32 {
        FLUSH_DENORMALS & !self.saved
    }

    pub fn without(bits: u32) -> Self {
        Self {
            saved: update_float_control(|control| control & !(bits & FLUSH_DENORMALS)),
            same_thread: PhantomData,
        }
    }
}

impl Drop for DenormalMode {
    fn drop(&mut self) {
        update_float_control(|_| self.saved);
    }
}
