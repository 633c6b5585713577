//! Short rows, transposed a block at a time so that each lane of a vector has a row of its own.
//!
//! A *plane* holds one element of each row of the block. Row kernels would spend their time across lanes.

use std::ops::Range;

use crate::Isa;
use crate::copy::{TILE_BYTES, transpose_matrix};
use crate::simd::MOST_LANES;

/// Longer rows fill vectors well enough by themselves.
pub(crate) const MOST_LEN: usize = 32;
/// The same for kernels that work on bytes.
const MOST_BYTES: usize = 128;
/// A block stays in the first-level cache.
const BLOCK_BYTES: usize = 8 << 10;
/// Fewer rows do not repay clearing a block.
const LEAST_ROWS: usize = 32;

#[repr(align(64))]
struct Block([u8; BLOCK_BYTES]);

/// Whether so many rows of `len` elements are quicker as planes, for a kernel with lanes of `lane_bytes`.
pub(crate) fn suit(len: usize, lane_bytes: usize, rows: usize) -> bool {
    let most = if lane_bytes == 1 { MOST_BYTES } else { MOST_LEN };
    (2..=most).contains(&len) && rows >= LEAST_ROWS
}

/// Takes the rows of a block, their planes, and the elements from one plane to the next: whole vectors.
pub(crate) type Task<'a> = &'a mut dyn FnMut(Range<usize>, &mut [u8], usize);

/// Transposes `rows` rows of `len` elements, of `width` bytes each, and calls `task` for each block.
pub(crate) fn for_each(isa: Isa, input: &[u8], width: usize, len: usize, rows: usize, task: Task) {
    let mut block = Block([0; BLOCK_BYTES]);
    // A whole tile of planes, the last of which go unused, is quicker than part of one.
    let planes = if len > 4 { len.max(TILE_BYTES / width) } else { len };
    let pitch = BLOCK_BYTES / (planes * width) / (2 * MOST_LANES) * (2 * MOST_LANES);
    for first in (0..rows).step_by(pitch) {
        let count = pitch.min(rows - first);
        let from = &input[first * len * width..];
        let planes = if from.len() >= ((count - 1) * len + planes) * width { planes } else { len };
        transpose_matrix(isa, width, [count, planes], (from, len), (&mut block.0, pitch));
        task(first..first + count, &mut block.0[..len * pitch * width], pitch);
    }
}
