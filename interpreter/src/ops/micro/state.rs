//! What a Signal op keeps from one invoke to the next.

use crate::memory::Buffer;
use crate::ops::prelude::*;

/// The values, and the interpreter's count of resets when they began.
#[derive(Default)]
pub(super) struct State(Option<(Buffer, u64)>);

impl State {
    /// Whether this is the first invoke, or the first since the variables were reset.
    pub fn is_new(&self, io: &Eval) -> bool {
        self.0.as_ref().is_none_or(|&(_, resets)| resets != io.context.resets)
    }

    /// They start as zeros. `count` is the same at each call.
    pub fn values<T: bytemuck::Pod>(&mut self, io: &Eval, count: usize) -> Result<&mut [T]> {
        self.buffer(io, count.saturating_mul(size_of::<T>())).map(Buffer::values_mut)
    }

    fn buffer(&mut self, io: &Eval, len: usize) -> Result<&mut Buffer> {
        if self.is_new(io) {
            // The old values must not count against the limit beside the new.
            self.0 = None;
            let mut buffer = Buffer::new(len, &io.context.memory)?;
            buffer.values_mut::<u8>().fill(0);
            self.0 = Some((buffer, io.context.resets));
        }
        Ok(&mut self.0.as_mut().expect("it has begun").0)
    }
}
