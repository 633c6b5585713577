//! Functions of elements.
//!
//! A [`Row`] applies one to equally long runs of any type, and a [`Broadcast`] takes a row over
//! whole tensors on all threads.

mod broadcast;
pub(crate) mod bytes;
mod convert;
mod float;
mod format;
mod function;
mod halves;
mod kernel;
mod lines;
mod packed;
pub(crate) mod plain;
mod recipes;
mod row;
#[cfg(test)]
mod tests;
mod words;

pub use broadcast::Broadcast;
pub use format::Format;
pub use function::{Binary, Unary};
pub use packed::{pack, unpack};
pub use row::Row;

/// An input's bytes, or `None` where the output holds them: the work is then done in place.
pub type Operand<'a> = Option<&'a [u8]>;

/// The most inputs that a [`Row`] has.
pub const MOST_INPUTS: usize = 3;

/// The most working memory for one input's tile, or for the results inside a row: a few of these
/// stay in the first-level cache.
const WORKING_BYTES: usize = 8192;
/// Working memory is handed out in whole cache lines, so it is aligned for any element or vector.
const LINE: usize = 64;

#[repr(align(64))]
struct Buffer<const BYTES: usize>([u8; BYTES]);

/// Lends at least `len` bytes of the stack. They must be zeroed, so small jobs get few.
fn with_buffer(len: usize, job: &mut dyn FnMut(&mut [u8])) {
    #[inline(never)]
    fn of<const BYTES: usize>(job: &mut dyn FnMut(&mut [u8])) {
        job(&mut Buffer([0; BYTES]).0);
    }
    match len {
        0 => job(&mut []),
        1..=512 => of::<512>(job),
        513..=2048 => of::<2048>(job),
        2049..=WORKING_BYTES => of::<WORKING_BYTES>(job),
        _ => of::<{ MOST_INPUTS * WORKING_BYTES }>(job),
    }
}
