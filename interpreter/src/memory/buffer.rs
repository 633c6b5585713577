//! Fallible, aligned allocations that count against the interpreter's limit.

use bytemuck::Pod;

use super::{ALIGNMENT, Lease, Quota};
use crate::Result;
use crate::ir::{view, view_mut};

/// Capacity of up to this many bytes is never worth giving back.
const SMALL: usize = 1 << 20;
/// Past that, a buffer keeps up to this many times its length.
const MOST_SLACK: usize = 8;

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
                libc::madvise(first_page.cast(), before + self.start + self.len, libc::MADV_POPULATE_WRITE);
            }
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn capacity(&self) -> usize {
        self.block.len().saturating_sub(ALIGNMENT)
    }

    /// Changes the length, and keeps the capacity. The contents are lost if it must grow.
    pub fn resize(&mut self, len: usize, quota: &Quota) -> Result<()> {
        let capacity = self.capacity();
        if len > capacity {
            *self = Self::default();
            // Headroom keeps a tensor that grows in a loop from allocating at every turn.
            let roomy = len.max(capacity.saturating_add(capacity / 2));
            *self = Self::new(if quota.can_spare(roomy) { roomy } else { len }, quota)?;
        }
        self.len = len;
        Ok(())
    }

    /// [`Buffer::resize`] for a new plan, which gives back capacity that is wasted or scarce.
    pub fn refit(&mut self, len: usize, quota: &Quota) -> Result<()> {
        let capacity = self.capacity();
        if capacity > len && (!quota.can_spare(0) || capacity > SMALL.max(len.saturating_mul(MOST_SLACK))) {
            *self = Self::default();
        }
        self.resize(len, quota)
    }

    #[inline]
    pub fn values<T: Pod>(&self) -> &[T] {
        view(&self.block[self.start..][..self.len])
    }

    #[inline]
    pub fn values_mut<T: Pod>(&mut self) -> &mut [T] {
        view_mut(&mut self.block[self.start..][..self.len])
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        self.values()
    }
}
