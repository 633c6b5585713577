//! Reading and writing string tensors.

use std::ffi::c_int;

use flintlite::Result;
use flintlite_schema::Strings;

use super::Tensor;
use crate::boundary::{Items, required};
use crate::report::{Status, with};

/// As many strings as the bytes say that they hold.
pub fn decode(bytes: &[u8]) -> Result<Strings<'_>> {
    Strings::parse(bytes, word(bytes, 0).unwrap_or(0))
}

fn word(bytes: &[u8], index: usize) -> Option<usize> {
    usize::try_from(i32::from_le_bytes(*bytes.as_chunks().0.get(index)?)).ok()
}

impl Tensor {
    /// Checks every offset: for a copy of the whole tensor.
    pub fn strings(&self) -> Result<Vec<&[u8]>> {
        Ok(decode(self.encoded()?)?.iter().collect())
    }

    /// Keeps the shape if it has room for just the strings that it holds, and else makes it a list.
    pub fn fit_shape_to_strings(&mut self) -> Result<()> {
        let count = word(self.encoded()?, 0).unwrap_or(0);
        if self.shape()?.elements() != count {
            self.set_shape(&[count]);
        }
        Ok(())
    }

    pub(super) fn set_strings(&mut self, items: &[&[u8]]) -> Result<()> {
        self.encoded()?;
        // The items may lie in the block that is about to move.
        let mut encoded = vec![0; Strings::encoded_len(items)?];
        Strings::encode(items, &mut encoded);
        self.reallocate(encoded.len())?;
        // SAFETY: the block has just been given that size.
        unsafe { self.data.copy_from_nonoverlapping(encoded.as_ptr(), encoded.len()) };
        self.fit_shape_to_strings()
    }

    fn encoded(&self) -> Result<&[u8]> {
        ensure!(self.holds_strings(), "tensor {:?} holds {}, not strings", self.name(), self.dtype()?);
        self.contents()
    }

    fn string(&self, index: c_int) -> Result<&[u8]> {
        let bytes = self.encoded()?;
        let count = word(bytes, 0).unwrap_or(0);
        let found = usize::try_from(index).ok().filter(|&index| index < count);
        let found = found.and_then(|index| bytes.get(word(bytes, index + 1)?..word(bytes, index + 2)?));
        found.ok_or_else(|| error!("there is no string {index} in a tensor of {count}"))
    }
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueTensorGetStringCount(tensor: Option<&Tensor>) -> c_int {
    tensor.and_then(|tensor| word(tensor.encoded().ok()?, 0)).unwrap_or(0) as c_int
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueTensorGetString(
    tensor: Option<&Tensor>,
    index: c_int,
    start: Option<&mut *const u8>,
    len: Option<&mut c_int>,
) -> Status {
    let read = |tensor: &Tensor| {
        let string = tensor.string(index)?;
        let (start, len) = required(start.zip(len), "result")?;
        (*start, *len) = (string.as_ptr(), string.len() as c_int);
        Ok(())
    };
    with(tensor, "tensor", |tensor| tensor.reporter().status(|| read(tensor)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn TfLiteOpaqueTensorWriteStrings(
    tensor: Option<&mut Tensor>,
    starts: Items<Items<u8>>,
    count: c_int,
    lengths: Items<c_int>,
) -> Status {
    // SAFETY: both lists have `count` entries, and one gives the lengths of the other's strings.
    let items = || unsafe {
        let pairs = starts.get(count, "list of strings")?.iter().zip(lengths.get(count, "list of lengths")?);
        pairs.map(|(start, &len)| start.get(len, "string")).collect::<Result<Vec<_>>>()
    };
    with(tensor, "tensor", |tensor| tensor.reporter().status(|| tensor.set_strings(&items()?)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn TfLiteOpaqueTensorWriteString(
    tensor: Option<&mut Tensor>,
    start: Items<u8>,
    len: c_int,
) -> Status {
    // SAFETY: `len` is its length.
    let string = unsafe { start.get(len, "string") };
    with(tensor, "tensor", |tensor| tensor.reporter().status(|| tensor.set_strings(&[string?])))
}
