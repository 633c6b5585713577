//! A layer's sparse weights as compressed rows, whatever their layout in the file.

use std::sync::Arc;

use flintlite_kernels::sparse::pruned::Pattern;
use flintlite_schema::Level;

use super::stored::Stored;
use crate::Result;
use crate::ir::PrunedWeights;
use crate::memory::{Buffer, Quota};

/// A [`Pattern`] and its values, in their own type.
pub(super) struct Rows {
    block: usize,
    starts: Buffer,
    columns: Buffer,
    values: Buffer,
}

/// The file's own levels, if they are compressed rows of a block size that the kernels take.
fn stored_pattern<'a>(weights: &Stored<'a>, geometry: PrunedWeights) -> Option<Pattern<'a>> {
    let layout = &**weights.layout;
    let last = weights.tensor.shape.rank().checked_sub(1)?;
    let (outer, [Level::Compressed { segments, indices }, blocks @ ..]) = layout.levels.split_at(last) else {
        return None;
    };
    let block = match (blocks, &layout.block_map[..]) {
        ([], _) => 1,
        ([Level::Dense(4)], &[axis]) if axis == last => 4,
        _ => return None,
    };
    let by_rows =
        layout.traversal_order.is_sorted() && outer.iter().all(|level| matches!(level, Level::Dense(_)));
    (by_rows && !geometry.units_last).then_some(Pattern {
        depth: geometry.depth,
        block,
        starts: segments,
        columns: indices,
    })
}

impl Rows {
    fn new(weights: &Stored, geometry: PrunedWeights, quota: &Quota) -> Result<Self> {
        let depth = geometry.depth as u64;
        let units = geometry.units as u64;
        let by_units =
            |offset: u64| if geometry.units_last { offset % units * depth + offset / units } else { offset };
        let sorted = weights.sorted(quota, &by_units)?;
        let offsets = sorted.offsets.values::<u64>();
        let positions = sorted.values.values::<u32>();
        let is_block = |run: &[u64]| run[0].is_multiple_of(4) && run.get(3) == Some(&(run[0] + 3));
        let block = if depth.is_multiple_of(4) && offsets.chunks(4).all(is_block) { 4 } else { 1 };

        let mut starts = Buffer::of::<u32>(geometry.units + 1, quota)?;
        let mut columns = Buffer::of::<u32>(offsets.len() / block, quota)?;
        for (unit, start) in (0..).zip(starts.values_mut::<u32>()) {
            *start = (offsets.partition_point(|&offset| offset < unit * depth) / block) as u32;
        }
        for (column, offset) in columns.values_mut::<u32>().iter_mut().zip(offsets.iter().step_by(block)) {
            *column = (offset % depth / block as u64) as u32;
        }
        let width = weights.tensor.dtype.bytes_for(1);
        let mut values = Buffer::new(offsets.len() * width, quota)?;
        for (value, &position) in values.values_mut().chunks_mut(width).zip(positions) {
            value.copy_from_slice(&weights.values.bytes()[position as usize * width..][..width]);
        }
        Ok(Self { block, starts, columns, values })
    }

    /// Made once for all interpreters of the model, and only if the file's form will not do.
    pub fn if_needed(weights: &Stored, geometry: PrunedWeights, quota: &Quota) -> Result<Arc<Option<Self>>> {
        quota.derive(weights.values, (weights.identity(), geometry.units_last), |quota| {
            let usable = stored_pattern(weights, geometry).is_some_and(|pattern| pattern.is_sorted());
            (!usable).then(|| Self::new(weights, geometry, quota)).transpose()
        })
    }
}

/// The pattern and the values' bytes, given what [`Rows::if_needed`] made.
pub(super) fn rows_of<'a>(
    weights: &Stored<'a>,
    geometry: PrunedWeights,
    copy: &'a Option<Rows>,
) -> Option<(Pattern<'a>, &'a [u8])> {
    let Some(Rows { block, starts, columns, values }) = copy else {
        return Some((stored_pattern(weights, geometry)?, weights.values.bytes()));
    };
    let starts = starts.values();
    let columns = columns.values();
    Some((Pattern { depth: geometry.depth, block: *block, starts, columns }, values.values()))
}
