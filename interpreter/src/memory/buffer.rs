//! Fallible, aligned allocations that count against the interpreter's limit.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bytemuck::Pod;

use super::ALIGNMENT;
use crate::Result;

/// A limited amount of something.
#[derive(Clone)]
pub(crate) struct Quota {
    unit: &'static str,
    limit: usize,
    used: Arc<AtomicUsize>,
}

/// Part of a [`Quota`], given back when dropped.
pub(crate) struct Lease {
    used: Arc<AtomicUsize>,
    amount: usize,
}

impl Quota {
    pub fn new(unit: &'static str, limit: usize) -> Self {
        Self { unit, limit, used: Arc::default() }
    }

    pub fn unlimited() -> Self {
        Self::new("bytes", usize::MAX)
    }

    pub fn lease(&self, amount: usize) -> Result<Lease> {
        let Self { unit, limit, .. } = *self;
        let more = |used: usize| used.checked_add(amount).filter(|&total| total <= limit);
        match self.used.fetch_update(Relaxed, Relaxed, more) {
            Ok(_) => Ok(Lease { used: Arc::clone(&self.used), amount }),
            Err(used) => bail!(Limit, "{amount} more {unit}, with {used} in use, pass the limit of {limit}"),
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.used.fetch_sub(self.amount, Relaxed);
    }
}

/// Bytes that start as zeros. Pages that are never touched cost nothing.
#[derive(Default)]
pub(crate) struct Buffer {
    block: Vec<u8>,
    start: usize,
    len: usize,
    _lease: Option<Lease>,
}

impl Buffer {
    pub fn new(len: usize, quota: &Quota) -> Result<Self> {
        if len == 0 {
            return Ok(Self::default());
        }
        let lease = quota.lease(len)?;
        let block = bytemuck::try_zeroed_vec::<u8>(len.saturating_add(ALIGNMENT))
            .map_err(|()| error!(Limit, "out of memory for {len} bytes"))?;
        Ok(Self { start: block.as_ptr().addr().wrapping_neg() % ALIGNMENT, block, len, _lease: Some(lease) })
    }

    /// Room for `count` values of `T`.
    pub fn of<T>(count: usize, quota: &Quota) -> Result<Self> {
        Self::new(count.saturating_mul(size_of::<T>()), quota)
    }

    /// For a buffer that is about to be filled: past a few pages, one call is quicker than a fault for each.
    #[allow(unsafe_code)]
    pub fn populate(&mut self) {
        #[cfg(any(target_os = "linux", target_os = "android"))]
        if self.len >= 16 << 10 {
            // SAFETY: neither call changes any memory's contents. Kernels before Linux 5.14 refuse the advice.
            unsafe {
                let before = self.block.as_ptr().addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
                let first_page = self.block.as_mut_ptr().wrapping_sub(before);
                libc::madvise(first_page.cast(), before + self.block.len(), libc::MADV_POPULATE_WRITE);
            }
        }
    }

    /// Changes the length, and keeps the capacity. The contents are lost if it must grow.
    pub fn resize(&mut self, len: usize, quota: &Quota) -> Result<()> {
        let capacity = self.block.len().saturating_sub(ALIGNMENT);
        if len > capacity {
            *self = Self::default();
            // Headroom keeps a tensor that grows in a loop from allocating at every turn.
            let roomy = len.max(capacity.saturating_add(capacity / 2));
            *self = Self::new(roomy, quota).or_else(|_| Self::new(len, quota))?;
        }
        self.len = len;
        Ok(())
    }

    pub fn values<T: Pod>(&self) -> &[T] {
        crate::op::view(&self.block[self.start..][..self.len])
    }

    pub fn values_mut<T: Pod>(&mut self) -> &mut [T] {
        crate::op::view_mut(&mut self.block[self.start..][..self.len])
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        self.values()
    }
}
