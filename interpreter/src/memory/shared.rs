//! Memory that the caller owns, and binds to inputs and outputs.

#![allow(unsafe_code)]

use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::{Buffer, Quota};
use crate::ir::{typed, typed_mut};
use crate::{Element, Result};

/// Enough for every element type.
const LEAST_ALIGNMENT: usize = 8;
/// Stands in the count of readers while one user has the bytes to itself.
const EXCLUSIVE: usize = usize::MAX;

/// Bytes that any number of inputs and outputs, of any signatures and interpreters, can use as their
/// own. Clones are handles to the same bytes.
///
/// ```
/// use flintlite::{Interpreter, Model, TensorBuffer};
///
/// # std::env::set_current_dir("..").unwrap();
/// let mut interpreter = Interpreter::new(&Model::open("models/resnet18.tflite")?)?;
/// let scores = TensorBuffer::new(1000 * size_of::<f32>())?;
/// interpreter.main().bind_output(0, &scores)?;
/// interpreter.invoke()?;
/// assert!(scores.lock()?.data::<f32>()?.iter().any(|&score| score > 0.0));
/// # Ok::<(), flintlite::Error>(())
/// ```
///
/// A buffer may be longer than its tensor, which must be numeric. Binding another
/// plans nothing again, and disturbs no other tensor. An input and an output may have the same buffer: an op that
/// can, such as an update of a cache, then works in place.
///
/// An invoke holds its buffers until it returns. Meanwhile, other invokes can share those that it only reads.
#[derive(Clone)]
pub struct TensorBuffer(Arc<Shared>);

struct Shared {
    bytes: NonNull<[u8]>,
    /// How many read the bytes, or [`EXCLUSIVE`].
    users: AtomicUsize,
    _owner: Buffer,
}

// SAFETY: `users` guards the bytes.
unsafe impl Send for Shared {}
// SAFETY: as above.
unsafe impl Sync for Shared {}

impl TensorBuffer {
    /// So many bytes of zeros, aligned to 64. They count against no interpreter's limit.
    pub fn new(len: usize) -> Result<Self> {
        let mut owner = Buffer::new(len, &Quota::unlimited())?;
        let bytes = NonNull::from(owner.values_mut::<u8>());
        Ok(Self(Arc::new(Shared { bytes, users: 0.into(), _owner: owner })))
    }

    /// Memory that something else owns. It must be aligned to 8 bytes.
    ///
    /// # Safety
    /// The bytes must be valid to read and write whenever an interpreter that they are bound to is called, or a lock
    /// is held. During those times nothing else may use them, but for other buffers of the same invoke.
    pub unsafe fn from_raw(bytes: NonNull<[u8]>) -> Result<Self> {
        let aligned = bytes.addr().get().is_multiple_of(LEAST_ALIGNMENT);
        ensure!(aligned, "the memory at {bytes:p} is not aligned to {LEAST_ALIGNMENT} bytes");
        Ok(Self(Arc::new(Shared { bytes, users: 0.into(), _owner: Buffer::default() })))
    }

    /// Its size in bytes.
    pub fn len(&self) -> usize {
        self.0.bytes.len()
    }

    /// Whether it has no bytes.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Gives access to the bytes. It fails if they are locked, or an invoke is using them.
    pub fn lock(&self) -> Result<BufferLock<'_>> {
        self.acquire(true).map(|()| BufferLock(self))
    }

    pub(crate) fn address(&self) -> NonNull<[u8]> {
        self.0.bytes
    }

    /// The same for all clones.
    pub(super) fn identity(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub(super) fn acquire(&self, exclusive: bool) -> Result<()> {
        let next = |users: usize| match exclusive {
            true => (users == 0).then_some(EXCLUSIVE),
            false => users.checked_add(1),
        };
        let acquired = self.0.users.fetch_update(Acquire, Relaxed, next).is_ok();
        ensure!(acquired, "a buffer of {} bytes is locked, or in use by another invoke", self.len());
        Ok(())
    }

    /// Undoes one [`TensorBuffer::acquire`].
    pub(super) fn release(&self, exclusive: bool) {
        self.0.users.fetch_sub(if exclusive { EXCLUSIVE } else { 1 }, Release);
    }
}

impl std::fmt::Debug for TensorBuffer {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("TensorBuffer").field("len", &self.len()).finish()
    }
}

/// The bytes of a [`TensorBuffer`], which no invoke can use while this lives.
pub struct BufferLock<'a>(&'a TensorBuffer);

impl BufferLock<'_> {
    /// The bytes as elements, which must fill them.
    pub fn data<T: Element>(&self) -> Result<&[T]> {
        typed(T::TYPE, self)
    }

    /// [`BufferLock::data`], to write to.
    pub fn data_mut<T: Element>(&mut self) -> Result<&mut [T]> {
        typed_mut(T::TYPE, self)
    }
}

impl Deref for BufferLock<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the lock is exclusive.
        unsafe { self.0.address().as_ref() }
    }
}

impl DerefMut for BufferLock<'_> {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: the lock is exclusive.
        unsafe { self.0.address().as_mut() }
    }
}

impl Drop for BufferLock<'_> {
    fn drop(&mut self) {
        self.0.release(true);
    }
}
