//! A batch or a prompt that is padded to a fixed length ends in equal rows, which a product takes only once.

/// With fewer rows the search would not pay.
const LEAST_ROWS: usize = 16;

/// The rows of a product whose results are each made from one row of its operands alone.
#[derive(Clone, Copy)]
pub(super) struct PaddedRows(usize);

impl PaddedRows {
    pub fn new(rows: usize) -> Option<Self> {
        (rows >= LEAST_ROWS).then_some(Self(rows))
    }

    /// How many rows there are, up to the first of those that are equal to the last.
    pub fn distinct(self, operand: &[u8]) -> usize {
        let width = operand.len() / self.0;
        let row = |index: usize| &operand[index * width..][..width];
        (1..self.0).rfind(|&index| row(index) != row(index - 1)).map_or(1, |index| index + 1)
    }

    /// Has `compute` fill the first `distinct` rows, and copies the last of them to the rest.
    pub fn fill(self, output: &mut [u8], distinct: usize, compute: impl FnOnce(&mut [u8])) {
        let width = output.len() / self.0;
        let (computed, rest) = output.split_at_mut(distinct * width);
        compute(computed);
        let last = &computed[computed.len() - width..];
        rest.chunks_exact_mut(width).for_each(|row| row.copy_from_slice(last));
    }
}
