//! Transposes of runs of three bytes, such as the pixels of an image. In registers each takes four.

use std::array::from_fn;

use bytemuck::cast;

use super::{Axis, Block, TILE_BYTES, runs};
use crate::Isa;
use crate::simd::{Simd, dispatch_short_vectors, unrolled};

pub(super) const RUN: usize = 3;
/// The runs on a side of a tile.
const SIDE: usize = TILE_BYTES / size_of::<u32>();
/// The runs past a tile that its loads and stores touch.
const SPILL: usize = TILE_BYTES.div_ceil(RUN) - SIDE;
/// Columns in one sweep over the rows: their cache lines stay in L1 until they are used up.
const STRIP: usize = 64;

const WIDEN: [u8; TILE_BYTES] = [0, 1, 2, 3, 3, 4, 5, 6, 6, 7, 8, 9, 9, 10, 11, 12];
const NARROW: [u8; TILE_BYTES] = [0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0];

/// Whether it took the block. `from` starts at its first element.
pub(super) fn transpose(isa: Isa, block: Block, from: &[u8], to: &mut [u8]) -> bool {
    let Block { rows, columns, .. } = block;
    let from_step = columns.from as usize;
    let height = rows.len / SIDE * SIDE;
    // The columns that are left out give loads and stores room to spill.
    let width = columns.len.saturating_sub(SPILL) / SIDE * SIDE;
    if !isa.has_vectors() || height == 0 || width == 0 || from_step < RUN {
        return false;
    }
    dispatch_short_vectors!(isa, |s| {
        // The compiler would merge shuffles that it knows with the transpose, into longer code.
        let places = std::hint::black_box([WIDEN, NARROW]);
        for strip in (0..width).step_by(STRIP) {
            for row in (0..height).step_by(SIDE) {
                let from = &from[strip * from_step + row * RUN..];
                let to = &mut to[row * rows.to + strip * RUN..];
                tiles(s, STRIP.min(width - strip) / SIDE, (from, from_step), (to, rows.to), places);
            }
        }
    });
    // The last columns, which also overwrite what the tiles spilt, and then the last rows.
    let last_columns = Axis { len: columns.len - width, ..columns };
    let right = Block { rows: last_columns, columns: rows, start: width * from_step, ..block };
    runs::copy(right, from, &mut to[width * RUN..]);
    if height < rows.len {
        let bottom = Block { rows: Axis { len: rows.len - height, ..rows }, start: height * RUN, ..block };
        runs::copy(bottom, from, &mut to[height * rows.to..]);
    }
    true
}

/// Fills a row of tiles. What a store writes too many, the next tile overwrites.
#[inline(always)]
#[allow(unsafe_code)]
fn tiles<S: Simd>(
    s: S,
    count: usize,
    (from, from_step): (&[u8], usize),
    (to, to_step): (&mut [u8], usize),
    [widen, narrow]: [[u8; TILE_BYTES]; 2],
) {
    let mut from = from[..(count * SIDE - 1) * from_step + TILE_BYTES].as_ptr();
    let mut to = to[..(SIDE - 1) * to_step + (count - 1) * SIDE * RUN + TILE_BYTES].as_mut_ptr();
    for _ in 0..count {
        let mut lines = [[0u32; SIDE]; SIDE];
        unrolled!(line < SIDE, {
            // SAFETY: the slice ends with the last tile's last load.
            lines[line] = cast(s.shuffle_bytes(unsafe { *from.add(line * from_step).cast() }, widen));
        });
        unrolled!(line < SIDE, {
            let runs: [u32; SIDE] = from_fn(|column| lines[column][line]);
            // SAFETY: the slice ends with the last tile's last store.
            unsafe { *to.add(line * to_step).cast() = s.shuffle_bytes(cast(runs), narrow) };
        });
        from = from.wrapping_add(SIDE * from_step);
        to = to.wrapping_add(SIDE * RUN);
    }
}
