//! Weights of 4 bits, in blocks of 32 with a scale each.
//!
//! A byte holds an even and an odd weight. So a row of activations is staged as its even values,
//! then its odd ones, and no weight has to move within its word.

use std::ops::Range;

use super::BlockScales;
use super::dot::LaneSums;
use super::mac::{Ints, Lanes, Mac};
use super::microkernel::Reader;
use super::pack::{Decode, Matrix, Quads, filled, store_rows};
use super::tile::{HALF_BLOCK, Job};
use crate::simd::{LINE, MOST_LANES, Simd, prefetch_line, unrolled};
use crate::{Isa, Number, Quantized};

pub(crate) const BLOCK: usize = 32;
const BLOCK_BYTES: usize = BLOCK / 2;

/// The most that [`dot`] reads past a row.
pub(crate) const SLACK: usize = MOST_LANES * BLOCK_BYTES;
/// The bytes between a weight that is read and one that is prefetched.
const AHEAD: usize = 8 << 10;

/// A panel's rows for each block: even weights and odd weights, apart or sharing bytes, then the scales.
pub(crate) const fn block_rows(compact: bool) -> usize {
    if compact { HALF_BLOCK + 1 } else { 2 * HALF_BLOCK + 1 }
}

#[derive(Clone, Copy)]
pub(crate) struct Blocks;

impl Reader for Blocks {
    fn pack<M: Mac>(isa: Isa, matrix: &Matrix, columns: Range<usize>, panel: &mut [u32]) {
        let m = M::of(isa).expect("the table gives a CPU its own kernels");
        let pitch = columns.len().next_multiple_of(M::S::LANES);
        let panel = bytemuck::cast_slice_mut(panel);
        m.enter(
            #[inline(always)]
            || {
                for first in (0..pitch).step_by(M::S::LANES) {
                    let columns = columns.start + first..columns.end;
                    pack(m.simd(), matrix, columns, &mut panel[first..], pitch, M::COMPACT);
                }
            },
        );
    }

    #[allow(unsafe_code)]
    unsafe fn dot<M: Mac>(isa: Isa, job: &Job, matrix: &Matrix) {
        // SAFETY: by the caller's promise.
        unsafe { super::dot::dot::<M>(isa, job, matrix, Self) }
    }
}

impl LaneSums for Blocks {
    const STREAMS: bool = false;

    #[inline(always)]
    fn lane_sums<M: Mac>(
        self,
        m: M,
        window: &[u8],
        matrix: &Matrix,
        columns: Range<usize>,
        _: &[&[u8]],
        sums: &mut [Ints<M>],
    ) {
        dot(m, window, matrix, columns, sums);
    }
}

/// The scales of a vector of a column's blocks, from `first` on. Those past the end are zero.
#[inline(always)]
fn scales<S: Simd>(s: S, matrix: &Matrix, column: usize, first: usize) -> S::F32 {
    let blocks = matrix.depth / BLOCK;
    let range = column * blocks + first..(column + 1) * blocks;
    match matrix.blocks {
        BlockScales::None => s.splat(1.0),
        BlockScales::F16(all, BLOCK) if range.len() >= S::LANES => {
            s.load_f16(&all[range.start..][..S::LANES])
        }
        BlockScales::F32(all, BLOCK) => s.load(&all[range]),
        BlockScales::F16(all, size) => s.load_f16(&repeated(all, size / BLOCK, range, S::LANES)),
        BlockScales::F32(all, size) => s.load(&repeated(all, size / BLOCK, range, S::LANES)),
    }
}

#[inline(never)]
fn repeated<T: bytemuck::Pod>(all: &[T], times: usize, range: Range<usize>, lanes: usize) -> [T; MOST_LANES] {
    let (mut values, mut index, mut used) =
        ([T::zeroed(); MOST_LANES], range.start / times, range.start % times);
    for value in &mut values[..range.len().min(lanes)] {
        *value = all[index];
        (index, used) = if used + 1 == times { (index + 1, 0) } else { (index, used + 1) };
    }
    values
}

/// A vector of some bytes, filled up with zeros.
#[inline(always)]
fn load<S: Lanes>(s: S, from: &[u8], vector: usize) -> S::I32 {
    let from = from.get(4 * S::LANES * vector..).unwrap_or(&[]);
    if from.len() >= 4 * S::LANES {
        s.load_words(from)
    } else {
        Quads(Quantized::plain(Number::I8)).part(s, from)
    }
}

/// Fills one vector's lanes of a panel.
#[inline(always)]
fn pack<S: Lanes>(
    s: S,
    matrix: &Matrix,
    columns: Range<usize>,
    panel: &mut [i32],
    pitch: usize,
    compact: bool,
) {
    let (weight_rows, block_len) = (block_rows(compact) - 1, block_rows(compact) * pitch);
    let (lines, blocks) = (matrix.lanes::<S>(columns.clone()), matrix.depth / BLOCK);
    let (mut vectors, blocks_a_vector) = ([s.splat_int(0); MOST_LANES], S::LANES / HALF_BLOCK);
    for first in (0..blocks).step_by(blocks_a_vector) {
        let count = blocks_a_vector.min(blocks - first);
        for lane in 0..S::LANES {
            vectors[lane] = load(s, lines.get::<S>(lane, first * BLOCK_BYTES, count * BLOCK_BYTES), 0);
        }
        s.transpose(&mut vectors);
        for block in (0..blocks_a_vector).filter(|&block| block < count) {
            let mut rows = [s.splat_int(0); 2 * HALF_BLOCK];
            for word in 0..HALF_BLOCK {
                let both = vectors[block * HALF_BLOCK + word];
                [rows[word], rows[HALF_BLOCK + word]] =
                    if compact { [both; 2] } else { s.split_nibbles(both) };
            }
            store_rows(s, &rows[..weight_rows], &mut panel[(first + block) * block_len..], pitch);
        }
    }
    for first in (0..blocks).step_by(S::LANES) {
        let mut rows = [s.splat_int(0); MOST_LANES];
        for (lane, row) in rows.iter_mut().enumerate().take(S::LANES) {
            let scales = scales(s, matrix, (columns.start + lane).min(columns.end - 1), first);
            *row = s.to_bits(if compact { scales * s.splat(1.0 / 16.0) } else { scales });
        }
        s.transpose(&mut rows);
        let to = &mut panel[first * block_len + weight_rows * pitch..];
        store_rows(s, &rows[..S::LANES.min(blocks - first)], to, block_len);
    }
}

/// For each column, floats that add up to its product with a staged row, which [`SLACK`] bytes follow.
#[inline(always)]
fn dot<M: Mac>(m: M, row: &[u8], matrix: &Matrix, columns: Range<usize>, sums: &mut [Ints<M>]) {
    let (s, lanes, len) = (m.simd(), M::S::LANES, matrix.column_bytes);
    // One vector of scales serves a stretch of four vectors of weights. Past a column's end the scales are 0.
    let stretch = lanes * BLOCK_BYTES;
    let halves = if let BlockScales::F16(all, BLOCK) = matrix.blocks { all } else { &[] };
    let (evens, odds) = (&row[..len.next_multiple_of(stretch)], &row[len..]);
    for (sum, column) in sums.iter_mut().zip(columns) {
        let mut total = s.splat(0.0);
        for (index, (evens, odds)) in evens.chunks_exact(stretch).zip(odds.chunks_exact(stretch)).enumerate()
        {
            let (first, mut products) = (column * len + index * stretch, [s.splat_int(0); HALF_BLOCK]);
            for line in 0..stretch / LINE {
                prefetch_line(matrix.bytes.as_ptr().wrapping_add(first + AHEAD + LINE * line));
            }
            let spare;
            let weights = match matrix.bytes.get(first..first + stretch) {
                Some(whole) => whole,
                None => {
                    spare = filled::<SLACK>(&matrix.bytes[first..], 0);
                    &spare[..stretch]
                }
            };
            let scales = match halves.get(first / BLOCK_BYTES..first / BLOCK_BYTES + lanes) {
                Some(halves) if (index + 1) * stretch <= len => s.load_f16(halves),
                _ => scales(s, matrix, column, index * lanes),
            };
            unrolled!(vector < HALF_BLOCK, {
                let at = 4 * lanes * vector;
                let [low, high] = as_bytes(m, s.load_words(&weights[at..]));
                let even = m.mac(s.load_words(&evens[at..]), low, s.splat_int(0));
                products[vector] = m.settle(m.mac(s.load_words(&odds[at..]), high, even));
            });
            total = s.mul_add(s.to_float(s.sum_fours(products)), scales, total);
        }
        *sum = s.to_bits(if M::NARROW { total } else { total * s.splat(1.0 / 16.0) });
    }
}

/// The low and the high nibbles as signed bytes. Where sums have room they stay times 16, which is quicker.
#[inline(always)]
pub(crate) fn as_bytes<M: Mac>(m: M, words: Ints<M>) -> [Ints<M>; 2] {
    let (s, high) = (m.simd(), m.simd().splat_int(i32::from_ne_bytes([0xf0; 4])));
    if M::NARROW { s.split_nibbles(words) } else { [s.shift_left(words, 4) & high, words & high] }
}

/// A column's weights, scaled and added up.
#[inline(always)]
pub(crate) fn sum<S: Simd>(s: S, matrix: &Matrix, column: usize) -> f32 {
    let mut total = s.splat(0.0);
    for (index, stretch) in matrix.column(column).chunks(S::LANES * BLOCK_BYTES).enumerate() {
        let mut sums = [0; MOST_LANES];
        for (sum, block) in sums.iter_mut().zip(stretch.as_chunks::<BLOCK_BYTES>().0) {
            // With 8 added to each weight, the bytes of a word add up without carries.
            let [a, b] = bytemuck::cast::<_, [u64; 2]>(*block).map(|word| word ^ 0x8888_8888_8888_8888);
            let bytes: u64 = [a, a >> 4, b, b >> 4].map(|word| word & 0x0f0f_0f0f_0f0f_0f0f).iter().sum();
            let shorts = (bytes + (bytes >> 8)) & 0x00ff_00ff_00ff_00ff;
            *sum = (shorts.wrapping_mul(0x0001_0001_0001_0001) >> 48) as i32 - 8 * BLOCK as i32;
        }
        total = s.mul_add(s.to_float(s.load_i32(&sums)), scales(s, matrix, column, index * S::LANES), total);
    }
    s.sum(total)
}
