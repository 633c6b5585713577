//! Weights of 4 bits, in blocks of 32 with a scale each.
//!
//! A byte holds an even and an odd weight. So a row of activations is staged as its even values,
//! then its odd ones, and no weight has to move within its word.

mod dot;
mod scales;

use std::ops::Range;

use self::scales::Scales;
use super::dot::{mac_for, streams};
use super::mac::{Ints, Lanes, Mac};
use super::microkernel::Reader;
use super::pack::{Decode, Matrix, Quads, store_rows};
use super::tile::{HALF_BLOCK, Job};
use crate::reduce::lanes::{iota, padded};
use crate::simd::{MOST_LANES, Simd};
use crate::{Isa, Number, Quantized};

pub(crate) const BLOCK: usize = 32;
const BLOCK_BYTES: usize = BLOCK / 2;

/// The most that dot products read past a row.
pub(crate) const SLACK: usize = MOST_LANES * BLOCK_BYTES;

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
        unsafe { streams(mac_for::<M>(isa), job, matrix, job.columns.clone(), Self) }
    }
}

/// A vector of some bytes, filled up with zeros.
#[inline(always)]
fn load<S: Lanes>(s: S, from: &[u8]) -> S::I32 {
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
    let weight_rows = block_rows(compact) - 1;
    let block_len = block_rows(compact) * pitch;
    let lines = matrix.lanes::<S>(columns.clone());
    let blocks = matrix.depth / BLOCK;
    let mut vectors = [s.splat_int(0); MOST_LANES];
    let blocks_a_vector = S::LANES / HALF_BLOCK;
    for first in (0..blocks).step_by(blocks_a_vector) {
        let count = blocks_a_vector.min(blocks - first);
        for lane in 0..S::LANES {
            vectors[lane] = load(s, lines.get::<S>(lane, first * BLOCK_BYTES, count * BLOCK_BYTES));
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
    let scales = Scales::new(matrix);
    for first in (0..blocks).step_by(S::LANES) {
        let mut loaded = [s.splat(0.0); MOST_LANES];
        let factor = s.splat(if compact { 1.0 / 16.0 } else { 1.0 });
        let loaded_columns = &mut loaded[..columns.len().min(S::LANES)];
        scales.load(s, columns.start, scales.places(s, first, iota(s)), factor, loaded_columns);
        let mut rows = [s.splat_int(0); MOST_LANES];
        for (row, &scales) in rows.iter_mut().zip(&loaded).take(S::LANES) {
            *row = s.to_bits(scales);
        }
        s.transpose(&mut rows);
        let to = &mut panel[first * block_len + weight_rows * pitch..];
        store_rows(s, &rows[..S::LANES.min(blocks - first)], to, block_len);
    }
}

/// The low and the high nibbles as signed bytes. Where sums have room they stay times 16, which is quicker.
#[inline(always)]
pub(crate) fn as_bytes<M: Mac>(m: M, words: Ints<M>) -> [Ints<M>; 2] {
    let s = m.simd();
    let high = m.simd().splat_int(i32::from_ne_bytes([0xf0; 4]));
    if M::NARROW { s.split_nibbles(words) } else { [s.shift_left(words, 4) & high, words & high] }
}

/// A column's weights, scaled and added up.
#[inline(always)]
pub(crate) fn sum<S: Lanes>(s: S, matrix: &Matrix, column: usize) -> f32 {
    let scales = Scales::new(matrix);
    let mut total = s.splat(0.0);
    for (index, stretch) in matrix.column(column).chunks(S::LANES * BLOCK_BYTES).enumerate() {
        let mut loaded = [s.splat(0.0)];
        scales.load(s, column, scales.places(s, index * S::LANES, iota(s)), s.splat(1.0), &mut loaded);
        let mut sums = [0; MOST_LANES];
        for (sum, block) in sums.iter_mut().zip(stretch.as_chunks::<BLOCK_BYTES>().0) {
            // With 8 added to each weight, the bytes of a word add up without carries.
            let [a, b] = bytemuck::cast::<_, [u64; 2]>(*block).map(|word| word ^ 0x8888_8888_8888_8888);
            let bytes: u64 = [a, a >> 4, b, b >> 4].map(|word| word & 0x0f0f_0f0f_0f0f_0f0f).iter().sum();
            let shorts = (bytes + (bytes >> 8)) & 0x00ff_00ff_00ff_00ff;
            *sum = (shorts.wrapping_mul(0x0001_0001_0001_0001) >> 48) as i32 - 8 * BLOCK as i32;
        }
        total =
            total + padded(s, s.to_float(s.load_i32(&sums)) * loaded[0], stretch.len() / BLOCK_BYTES, 0.0);
    }
    s.sum(total)
}
