//! Sparse layouts.

use super::indices;
use crate::{Level, Result, Shape, Sparsity, bail, ensure, generated as raw};

/// Reads a union of index vectors. A negative index becomes one too large for any axis.
macro_rules! index_vector {
    ($level:ident, $wide:ident, $medium:ident, $narrow:ident) => {
        None.or_else(|| Some($level.$wide()?.values()?.iter().map(|index| index as u32).collect::<Vec<_>>()))
            .or_else(|| Some($level.$medium()?.values()?.iter().map(u32::from).collect()))
            .or_else(|| Some($level.$narrow()?.values()?.iter().map(u32::from).collect()))
    };
}

/// The layout, and the number of values that it stores.
pub(super) fn read(raw: raw::Sparsity, shape: &Shape) -> Result<(Sparsity, usize)> {
    let rank = shape.rank();
    let block_map = indices("blocked axis", raw.block_map(), rank)?;
    let depth = rank + block_map.len();
    let traversal_order = indices("sparse axis", raw.traversal_order(), depth)?;
    let levels = raw.levels().iter().flatten().map(level).collect::<Result<Vec<_>>>()?;
    ensure!(levels.len() == depth, Malformed, "it has {} sparse levels, not {depth}", levels.len());
    let mut seen = vec![false; depth];
    traversal_order.iter().for_each(|&axis| seen[axis] = true);
    ensure!(
        traversal_order.len() == depth && !seen.contains(&false),
        Malformed,
        "traversal order {traversal_order:?} is no permutation"
    );

    let mut lengths = shape.to_vec();
    lengths.resize(depth, 0);
    for (level, &axis) in levels.iter().zip(&traversal_order).filter(|(_, axis)| **axis >= rank) {
        let Level::Dense(size) = *level else {
            bail!(Unsupported, "the inside of a sparse block is compressed")
        };
        let blocked = block_map[axis - rank];
        let divides = size > 0 && lengths[blocked].is_multiple_of(size);
        ensure!(divides, Malformed, "blocks of {size} do not divide axis {blocked} of shape {shape}");
        (lengths[blocked], lengths[axis]) = (lengths[blocked] / size, size);
    }
    let mut positions = 1;
    for (level, &axis) in levels.iter().zip(&traversal_order) {
        positions = check_level(level, positions, lengths[axis])?;
    }
    let omits_block_map = raw.block_map().is_none();
    Ok((Sparsity { traversal_order, block_map, omits_block_map, levels }, positions))
}

fn level(raw: raw::Level) -> Result<Level> {
    if !raw.compressed() {
        return Ok(Level::Dense(raw.dense_size().max(0) as usize));
    }
    let segments =
        index_vector!(raw, segments_as_indices_i32, segments_as_indices_u16, segments_as_indices_u8);
    let indices = index_vector!(raw, indices_as_indices_i32, indices_as_indices_u16, indices_as_indices_u8);
    Ok(Level::Compressed { segments: segments.unwrap_or_default(), indices: indices.unwrap_or_default() })
}

/// The positions that a level has, given those of the level above.
fn check_level(level: &Level, parents: usize, length: usize) -> Result<usize> {
    match level {
        Level::Dense(size) => {
            ensure!(*size == length, Malformed, "a dense level has size {size} on an axis of {length}");
            Ok(parents.saturating_mul(length))
        }
        Level::Compressed { segments, indices } => {
            let count = segments.len();
            ensure!(
                count.checked_sub(1) == Some(parents),
                Malformed,
                "{count} segment bounds for {parents} rows"
            );
            let cover =
                segments[0] == 0 && segments.is_sorted() && segments[parents] as usize == indices.len();
            ensure!(cover, Malformed, "segments do not run in order over {} indices", indices.len());
            if let Some(&index) = indices.iter().find(|&&index| index as usize >= length) {
                bail!(Malformed, "sparse index {} is outside an axis of length {length}", index as i32);
            }
            Ok(indices.len())
        }
    }
}
