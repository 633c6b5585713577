//! Where tensors live: one arena placed by lifetimes, and growable buffers for dynamic tensors.

mod buffer;
mod layout;
mod planner;
mod shared;
mod storage;

pub(crate) use buffer::{Buffer, Lease, Quota};
pub(crate) use layout::{Layout, Place, Reuse, Usage};
pub use shared::{BufferLock, TensorBuffer};
pub(crate) use storage::{Access, CallerMemory, Storage};

/// Of the arena and of every buffer: a cache line, and the widest vector.
pub(crate) const ALIGNMENT: usize = 64;
