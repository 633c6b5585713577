//! A block of rows as tiles read it.

use crate::simd::unrolled;

/// Where a window's words lie, from its start: `[y][x]` runs of `words`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Runs {
    /// How many there are along y and x, and the bytes between them.
    pub counts: [usize; 2],
    pub steps: [usize; 2],
    /// In each run. The last word is filled up with values that meet zero weights.
    pub values: usize,
    pub words: usize,
    /// For nibbles: see [`span`](super::nibbles::span).
    pub span: usize,
}

impl Runs {
    pub fn count(&self) -> usize {
        self.counts[0].saturating_mul(self.counts[1])
    }

    /// The bytes from a window's start to its end.
    pub fn reach(&self) -> usize {
        (self.counts[0] - 1) * self.steps[0] + (self.counts[1] - 1) * self.steps[1] + 4 * self.words
    }

    /// Calls `each` with where each run starts in some windows.
    #[inline(always)]
    pub fn walk<const R: usize>(&self, mut rows: [*const u8; R], mut each: impl FnMut(&[*const u8; R])) {
        // There is always a run. A loop that might have none sets up the sums once for each way out.
        let mut y = 1;
        let mut x = 1;
        loop {
            each(&rows);
            let step;
            (y, x, step) = if x < self.counts[1] {
                (y, x + 1, self.steps[1])
            } else if y < self.counts[0] {
                (y + 1, 1, self.steps[0].wrapping_sub((x - 1) * self.steps[1]))
            } else {
                break;
            };
            unrolled!(r < R, { rows[r] = rows[r].wrapping_add(step) });
        }
    }

    /// Each run's first byte.
    #[inline(always)]
    pub fn starts(&self) -> impl Iterator<Item = usize> {
        let Self { counts, steps, .. } = *self;
        let mut y = 0;
        let mut x = 0;
        std::iter::from_fn(move || {
            let start = (y < counts[0]).then_some(y * steps[0] + x * steps[1]);
            (y, x) = if x + 1 == counts[1] { (y + 1, 0) } else { (y, x + 1) };
            start
        })
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Block<'a> {
    pub values: &'a [u8],
    /// Where each row's window starts in `values`, in rising order.
    pub offsets: &'a [u32],
    pub runs: Runs,
    /// For rows that were quantized while running: each one's scale and stored zero point.
    pub ranges: &'a [[f32; 2]],
    /// What the weights' zero point adds to each row's sums, where words do not subtract it.
    pub corrections: &'a [i32],
    /// The stored zero point of rows that have no range.
    pub zero: i32,
}

impl Block<'_> {
    /// Whether every window lies within the values.
    pub fn is_whole(&self) -> bool {
        self.offsets.last().is_none_or(|&last| last as usize + self.runs.reach() <= self.values.len())
    }
}
