//! Shared, immutable bytes: a mapped file, a caller's buffer, or part of either.

use std::ops::{Deref, Range};
use std::{fmt, fs::File, path::Path, sync::Arc};

use crate::{Result, error};

/// The first invoke reads nearly all of a model, and mapping its pages at once takes half the time of a fault
/// for every few. A larger file may hold tables that are mostly never read.
const MOST_POPULATED: u64 = 32 << 20;

/// A range of bytes that keeps its owner alive. Cheap to clone.
#[derive(Clone, Default)]
pub struct Bytes {
    owner: Option<Arc<dyn AsRef<[u8]> + Send + Sync>>,
    range: Range<usize>,
}

struct Words(Vec<u64>);

impl AsRef<[u8]> for Words {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}

impl Bytes {
    pub fn new(owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self { range: 0..owner.as_ref().len(), owner: Some(Arc::new(owner)) }
    }

    #[allow(unsafe_code)]
    pub fn map(path: &Path) -> Result<Self> {
        let failed = |cause| error!(Io, "cannot read {}: {cause}", path.display());
        let file = File::open(path).map_err(failed)?;
        let metadata = file.metadata().map_err(failed)?;
        if metadata.is_dir() {
            return Err(failed(std::io::ErrorKind::IsADirectory.into()));
        }
        let mut options = memmap2::MmapOptions::new();
        if metadata.len() <= MOST_POPULATED {
            options.populate();
        }
        // SAFETY: the mapping is only read. That no other process changes the file while it is
        // mapped is a documented duty of the caller.
        unsafe { options.map(&file) }.map(Self::new).map_err(failed)
    }

    /// A copy that is aligned for every element type.
    pub fn copy_of(bytes: &[u8]) -> Result<Self> {
        let mut words = bytemuck::try_zeroed_vec::<u64>(bytes.len().div_ceil(8))
            .map_err(|()| error!(Limit, "out of memory for a constant of {} bytes", bytes.len()))?;
        bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
        Ok(Self { owner: Some(Arc::new(Words(words))), range: 0..bytes.len() })
    }

    /// The `len` bytes from `start`, if they exist.
    pub fn part(&self, start: u64, len: u64) -> Option<Self> {
        let end = start.checked_add(len).filter(|&end| end <= self.range.len() as u64)?;
        let range = self.range.start + start as usize..self.range.start + end as usize;
        Some(Self { owner: self.owner.clone(), range })
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        self.owner.as_ref().map_or(&[], |owner| &(**owner).as_ref()[self.range.clone()])
    }
}

impl fmt::Debug for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} bytes", self.len())
    }
}
