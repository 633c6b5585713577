//! Where tensors live: one arena placed by lifetimes, and buffers for those that outlive it or change size.

mod bindings;
mod buffer;
mod layout;
mod planner;
mod quota;
mod shared;
mod storage;

pub(crate) use bindings::Bindings;
pub(crate) use buffer::Buffer;
pub(crate) use layout::{Donation, Layout, Place, Ports, Reuse, Role, Usage};
pub(crate) use quota::{Lease, Quota};
pub use shared::{BufferLock, TensorBuffer};
pub(crate) use storage::{Access, Region, Storage};

/// Of the arena and of every buffer: a cache line, and the widest vector.
pub(crate) const ALIGNMENT: usize = 64;
