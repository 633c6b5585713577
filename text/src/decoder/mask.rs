//! Attention masks: which slots of the cache each row of a chunk may see.

use std::ops::Range;

use flintlite::{DataType, Element, Tensor, TensorMut};
use half::f16;

use super::graphs::History;
use crate::Result;

// Low enough to vanish in a softmax, with room to add a score.
const HIDDEN_F32: f32 = -0.7 * f32::MAX;
const HIDDEN_F16: f16 = f16::from_f32_const(-45824.0);

/// Position `p` has slot `p % slots`, so a cache that never wraps is a ring like any other.
pub struct Mask {
    dtype: DataType,
    pub slots: usize,
    /// Columns after the slots, for the chunk's own tokens. Without them, those are in their slots already.
    appended: usize,
    /// How many of the latest tokens a row sees, itself included.
    pub window: usize,
}

impl Mask {
    /// A causal mask over a cache with a slot for each column.
    pub fn new(tensor: &Tensor, rows: usize) -> Result<Self> {
        let dtype = tensor.dtype();
        let columns = tensor.shape().last().copied().unwrap_or(0);
        let has_rows = columns > 0 && rows.checked_mul(columns) == Some(tensor.elements());
        ensure!(has_rows, Unsupported, "{tensor:?} is no mask for {rows} tokens");
        let is_known = matches!(dtype, DataType::F32 | DataType::F16 | DataType::Bool);
        ensure!(is_known, Unsupported, "{tensor:?} must be float32, float16 or bool");
        Ok(Self { dtype, slots: columns, appended: 0, window: columns })
    }

    /// Makes it a sliding window over a ring, whose slots may be followed by a column for each row.
    pub fn over_ring(self, slots: usize, window: usize, rows: usize) -> Result<Self> {
        let columns = self.slots;
        let appended = columns.checked_sub(slots).filter(|&extra| extra == 0 || extra == rows);
        let Some(appended) = appended else {
            bail!(
                Unsupported,
                "a local mask of {columns} columns does not fit {slots} slots and {rows} tokens"
            )
        };
        Ok(Self { slots, appended, window: window.min(slots), ..self })
    }

    /// Rows past `positions` are padding. A softmax over no slots weighs them all, which is slow, so such rows see
    /// the first. Where they would spoil the cache they see none, since the graph may know them by that.
    pub fn write(&self, tensor: TensorMut, positions: Range<usize>, history: History) -> Result<()> {
        match self.dtype {
            DataType::F32 => self.fill(tensor.data_mut()?, positions, history, [0.0, HIDDEN_F32]),
            DataType::F16 => self.fill(tensor.data_mut()?, positions, history, [f16::ZERO, HIDDEN_F16]),
            _ => self.fill(tensor.bytes_mut()?, positions, history, [1, 0]),
        }
        Ok(())
    }

    fn fill<T: Element>(
        &self,
        mask: &mut [T],
        positions: Range<usize>,
        history: History,
        [visible, hidden]: [T; 2],
    ) {
        mask.fill(hidden);
        let width = self.slots + self.appended;
        if history == History::Whole {
            mask.chunks_exact_mut(width).skip(positions.len()).for_each(|row| row[0] = visible);
        }
        let start = positions.start;
        for (row, position) in mask.chunks_exact_mut(width).zip(positions) {
            let (ring, own) = row.split_at_mut(self.slots);
            let mut seen = (position + 1).saturating_sub(self.window)..position + 1;
            if self.appended > 0 {
                own[seen.start.saturating_sub(start)..seen.end - start].fill(visible);
                seen.end = start;
            }
            let (wrapped, straight) = ring.split_at_mut(seen.start % self.slots);
            let straight_len = seen.len().min(straight.len());
            straight[..straight_len].fill(visible);
            wrapped[..seen.len() - straight_len].fill(visible);
        }
    }
}
