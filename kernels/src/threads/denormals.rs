//! Treats denormal floats as zero, as LiteRT does: on x86 each one costs over a hundred cycles.

use std::marker::PhantomData;

/// A change to the thread's handling of denormals, which is undone when this is dropped.
pub struct DenormalMode {
    saved: u32,
    same_thread: PhantomData<*const ()>,
}

impl DenormalMode {
    pub fn flush() -> Self {
        Self { saved: update(|control| control | FLUSH), same_thread: PhantomData }
    }

    /// The bits that [`DenormalMode::flush`] found clear.
    pub fn added_bits(&self) -> u32 {
        FLUSH & !self.saved
    }

    pub fn without(bits: u32) -> Self {
        Self { saved: update(|control| control & !(bits & FLUSH)), same_thread: PhantomData }
    }
}

impl Drop for DenormalMode {
    fn drop(&mut self) {
        update(|_| self.saved);
    }
}

/// MXCSR's flush-to-zero and denormals-are-zero bits, or FPCR's one.
const FLUSH: u32 = if cfg!(target_arch = "x86_64") { 0x8040 } else { 1 << 24 };

/// Changes the float control register, and returns its old value.
#[cfg(target_arch = "x86_64")]
fn update(change: impl Fn(u32) -> u32) -> u32 {
    let mut old = 0;
    // SAFETY: both operands are live `u32`s, and only the handling of denormals changes.
    unsafe {
        std::arch::asm!("stmxcsr [{}]", in(reg) &raw mut old, options(nostack));
        std::arch::asm!("ldmxcsr [{}]", in(reg) &change(old), options(nostack));
    }
    old
}

#[cfg(target_arch = "aarch64")]
fn update(change: impl Fn(u32) -> u32) -> u32 {
    let old: u64;
    // SAFETY: FPCR is a user register, and only the handling of denormals changes.
    unsafe {
        std::arch::asm!("mrs {}, fpcr", out(reg) old, options(nostack));
        std::arch::asm!("msr fpcr, {}", in(reg) u64::from(change(old as u32)), options(nostack));
    }
    old as u32
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn update(_: impl Fn(u32) -> u32) -> u32 {
    0
}
