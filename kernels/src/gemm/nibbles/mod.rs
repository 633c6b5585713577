//! Weights of 4 bits, in blocks of 32. A scale serves one block or several.
//!
//! A byte holds an even and an odd weight. So a row of activations is staged as its even values,
//! then its odd ones, and no weight has to move within its word.

mod dot;
mod scales;

use std::ops::Range;

use self::scales::Scales;
use super::WeightFormat;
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

/// The sums of so many weights, each times 16, fit 32 bits.
const MOST_SUMMED: usize = 1 << 16;

/// A panel's rows for each block: even weights and odd weights, apart or sharing bytes. A row of scales follows
/// each [`span`].
pub(crate) const fn block_rows(compact: bool) -> usize {
    if compact { HALF_BLOCK } else { 2 * HALF_BLOCK }
}

/// The blocks whose products a tile adds up before it scales them, unless its sums are [narrow](Mac::NARROW).
pub(crate) fn span(format: WeightFormat) -> usize {
    match format {
        WeightFormat::Nibbles { block: block @ BLOCK..=MOST_SUMMED } => block / BLOCK,
        _ => 1,
    }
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
                    pack::<M>(m.simd(), matrix, columns, &mut panel[first..], pitch);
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
fn pack<M: Mac>(s: M::S, matrix: &Matrix, columns: Range<usize>, panel: &mut [i32], pitch: usize) {
    let lanes = M::S::LANES;
    let span = if M::NARROW { 1 } else { matrix.runs.span };
    let weight_rows = block_rows(M::COMPACT);
    let lines = matrix.lanes::<M::S>(columns.clone());
    let blocks = matrix.depth / BLOCK;
    let mut vectors = [s.splat_int(0); MOST_LANES];
    let blocks_a_vector = lanes / HALF_BLOCK;
    let mut row = 0;
    let mut left = span;
    for first in (0..blocks).step_by(blocks_a_vector) {
        let count = blocks_a_vector.min(blocks - first);
        for lane in 0..lanes {
            vectors[lane] = load(s, lines.get::<M::S>(lane, first * BLOCK_BYTES, count * BLOCK_BYTES));
        }
        s.transpose(&mut vectors);
        for block in (0..blocks_a_vector).filter(|&block| block < count) {
            let mut rows = [s.splat_int(0); 2 * HALF_BLOCK];
            for word in 0..HALF_BLOCK {
                let both = vectors[block * HALF_BLOCK + word];
                [rows[word], rows[HALF_BLOCK + word]] =
                    if M::COMPACT { [both; 2] } else { s.split_nibbles(both) };
            }
            store_rows(s, &rows[..weight_rows], &mut panel[row * pitch..], pitch);
            (row, left) =
                if left == 1 { (row + weight_rows + 1, span) } else { (row + weight_rows, left - 1) };
        }
    }

    let scales = Scales::new(matrix);
    let spans = blocks / span;
    let span_len = (span * weight_rows + 1) * pitch;
    let factor = s.splat(if M::COMPACT { 1.0 / 16.0 } else { 1.0 });
    for first in (0..spans).step_by(lanes) {
        let mut loaded = [s.splat(0.0); MOST_LANES];
        let places = scales.places(s, first * span, iota(s) * s.splat(span as i32 as f32));
        scales.load(s, columns.start, places, factor, &mut loaded[..columns.len().min(lanes)]);
        let mut rows = [s.splat_int(0); MOST_LANES];
        for (row, &scales) in rows.iter_mut().zip(&loaded).take(lanes) {
            *row = s.to_bits(scales);
        }
        s.transpose(&mut rows);
        for (span, &row) in (first..spans).zip(&rows[..lanes]) {
            s.store_i32(row, &mut panel[(span + 1) * span_len - pitch..][..lanes]);
        }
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
