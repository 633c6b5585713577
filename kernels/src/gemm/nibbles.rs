//! Weights of 4 bits, in blocks of 32 with a scale each.
//!
//! A byte holds an even and an odd weight. So a row of activations is staged as its even values,
//! then its odd ones, and no weight has to move within its word.

use std::ops::Range;

use super::BlockScales;
use super::dot::{LaneSums, Pass, mac_for, streams};
use super::mac::{Ints, Lanes, Mac, Reals};
use super::microkernel::Reader;
use super::pack::{Decode, Matrix, Quads, filled, store_rows};
use super::tile::{HALF_BLOCK, Job};
use crate::reduce::lanes::{iota, padded};
use crate::simd::{LINE, MOST_LANES, Simd, prefetch_line, unrolled};
use crate::{Isa, Number, Quantized};

pub(crate) const BLOCK: usize = 32;
const BLOCK_BYTES: usize = BLOCK / 2;

/// The most that [`dot`] reads past a row.
pub(crate) const SLACK: usize = MOST_LANES * BLOCK_BYTES;
/// The bytes between a weight that is read and one that is prefetched.
const AHEAD: usize = 8 << 10;
/// The columns whose dot products are made side by side. One alone waits on its own long chain.
const PAIR: usize = 2;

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

impl LaneSums for Blocks {
    const STREAMS: bool = false;

    #[inline(always)]
    fn lane_sums<M: Mac>(
        self,
        m: M,
        (windows, _): (&[&[u8]], Pass),
        matrix: &Matrix,
        columns: Range<usize>,
        _: &[&[u8]],
        sums: &mut [Ints<M>],
    ) {
        for (window, sums) in windows.iter().zip(sums.chunks_exact_mut(M::S::LANES)) {
            dot(m, window, matrix, columns.clone(), sums);
        }
    }
}

/// Reads columns' scales, one for each block of 32 weights and a vector at a time.
#[derive(Clone, Copy)]
struct Scales<'a> {
    stored: BlockScales<'a>,
    /// The blocks that share a stored scale, and the stored scales of a column.
    repeats: usize,
    per_column: usize,
    /// A vector's blocks, as whole stored scales and the blocks that are left.
    step: (usize, usize),
    /// The next stored scale, and how many of its blocks are behind.
    next: usize,
    used: usize,
}

impl<'a> Scales<'a> {
    #[inline(always)]
    fn new<S: Simd>(matrix: &Matrix<'a>) -> Self {
        let size = match matrix.blocks {
            BlockScales::None => BLOCK,
            BlockScales::F16(_, size) | BlockScales::F32(_, size) => size,
        };
        let repeats = size / BLOCK;
        let step = (S::LANES / repeats, S::LANES % repeats);
        Self { stored: matrix.blocks, repeats, per_column: matrix.depth / size, step, next: 0, used: 0 }
    }

    #[inline(always)]
    fn of_column(self, column: usize) -> Self {
        Self { next: column * self.per_column, used: 0, ..self }
    }

    /// Fetches the scales of the weights that are being prefetched.
    #[inline(always)]
    fn prefetch(&self) {
        let ahead = self.next + AHEAD / BLOCK_BYTES;
        match self.stored {
            BlockScales::None => {}
            BlockScales::F16(all, _) => prefetch_line(all.as_ptr().wrapping_add(ahead)),
            BlockScales::F32(all, _) => prefetch_line(all.as_ptr().wrapping_add(ahead)),
        }
    }

    /// The next vector. Lanes past the column's end are arbitrary.
    #[inline(always)]
    fn take<S: Lanes>(&mut self, s: S) -> S::F32 {
        let vector = match self.stored {
            BlockScales::None => return s.splat(1.0),
            BlockScales::F16(all, _) => s.load_f16(&all[self.next..]),
            BlockScales::F32(all, _) => s.load(&all[self.next..]),
        };
        self.next += self.step.0;
        if self.repeats == 1 {
            return vector;
        }
        // Measured from the middle of a scale's blocks, each block's place rounds to that scale.
        let repeats = self.repeats as i32 as f32;
        let blocks = iota(s) + s.splat(self.used as i32 as f32 - (repeats - 1.0) / 2.0);
        let places = s.round_to_int(blocks * s.splat(repeats.recip()));
        self.used += self.step.1;
        if self.used >= self.repeats {
            self.used -= self.repeats;
            self.next += 1;
        }
        s.with_bits(s.permute(s.to_bits(vector), places))
    }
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
    let weight_rows = block_rows(compact) - 1;
    let block_len = block_rows(compact) * pitch;
    let lines = matrix.lanes::<S>(columns.clone());
    let blocks = matrix.depth / BLOCK;
    let mut vectors = [s.splat_int(0); MOST_LANES];
    let blocks_a_vector = S::LANES / HALF_BLOCK;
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
    let mut scales = [Scales::new::<S>(matrix); MOST_LANES];
    for (lane, scales) in scales.iter_mut().enumerate().take(S::LANES) {
        *scales = scales.of_column((columns.start + lane).min(columns.end - 1));
    }
    for first in (0..blocks).step_by(S::LANES) {
        let mut rows = [s.splat_int(0); MOST_LANES];
        for (row, scales) in rows.iter_mut().zip(&mut scales).take(S::LANES) {
            let scales = scales.take(s);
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
    let s = m.simd();
    let len = matrix.column_bytes;
    // One vector of scales serves a stretch of four vectors of weights.
    let stretch = M::S::LANES * BLOCK_BYTES;
    let whole = len - len % stretch;
    let evens = &row[..whole + stretch];
    let odds = &row[len..][..whole + stretch];
    let all_scales = Scales::new::<M::S>(matrix);
    for (sums, first) in sums.chunks_exact_mut(PAIR).zip(columns.clone().step_by(PAIR)) {
        let pair = [first, (first + 1).min(columns.end - 1)];
        let mut scales = [all_scales.of_column(pair[0]), all_scales.of_column(pair[1])];
        let mut totals = [s.splat(0.0); PAIR];
        let weights = [&matrix.bytes[pair[0] * len..], &matrix.bytes[pair[1] * len..]];
        for at in (0..whole).step_by(stretch) {
            let stretches = [&weights[0][at..][..stretch], &weights[1][at..][..stretch]];
            let sums = block_sums(m, stretches, &evens[at..][..stretch], &odds[at..][..stretch], stretch);
            unrolled!(side < PAIR, {
                scales[side].prefetch();
                totals[side] = s.mul_add(sums[side], scales[side].take(s), totals[side]);
            });
        }
        if whole < len {
            let spares;
            let stretches = match weights[1].get(whole..whole + stretch) {
                Some(second) => [&weights[0][whole..][..stretch], second],
                None => {
                    spares = weights.map(|weights| filled::<SLACK>(&weights[whole..len], 0));
                    [&spares[0][..stretch], &spares[1][..stretch]]
                }
            };
            let sums = block_sums(m, stretches, &evens[whole..], &odds[whole..], len - whole);
            unrolled!(side < PAIR, {
                scales[side].prefetch();
                let terms = sums[side] * scales[side].take(s);
                totals[side] = totals[side] + padded(s, terms, (len - whole) / BLOCK_BYTES, 0.0);
            });
        }
        unrolled!(side < PAIR, {
            sums[side] = s.to_bits(if M::NARROW { totals[side] } else { totals[side] * s.splat(1.0 / 16.0) })
        });
    }
}

/// For each column, the sum of each block of a stretch. Those past the first `len` bytes are arbitrary.
#[inline(always)]
fn block_sums<M: Mac>(
    m: M,
    weights: [&[u8]; PAIR],
    evens: &[u8],
    odds: &[u8],
    len: usize,
) -> [Reals<M>; PAIR] {
    let s = m.simd();
    let mut products = [[s.splat_int(0); HALF_BLOCK]; PAIR];
    unrolled!(vector < HALF_BLOCK, {
        let at = 4 * M::S::LANES * vector;
        if at < len {
            let evens = s.load_words(&evens[at..]);
            let odds = s.load_words(&odds[at..]);
            unrolled!(side < PAIR, {
                if at.is_multiple_of(LINE) {
                    prefetch_line(weights[side].as_ptr().wrapping_add(AHEAD + at));
                }
                let [low, high] = as_bytes(m, s.load_words(&weights[side][at..]));
                products[side][vector] = m.settle(m.mac(odds, high, m.mac(evens, low, s.splat_int(0))));
            });
        }
    });
    [s.to_float(s.sum_fours(products[0])), s.to_float(s.sum_fours(products[1]))]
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
    let mut scales = Scales::new::<S>(matrix).of_column(column);
    let mut total = s.splat(0.0);
    for stretch in matrix.column(column).chunks(S::LANES * BLOCK_BYTES) {
        let mut sums = [0; MOST_LANES];
        for (sum, block) in sums.iter_mut().zip(stretch.as_chunks::<BLOCK_BYTES>().0) {
            // With 8 added to each weight, the bytes of a word add up without carries.
            let [a, b] = bytemuck::cast::<_, [u64; 2]>(*block).map(|word| word ^ 0x8888_8888_8888_8888);
            let bytes: u64 = [a, a >> 4, b, b >> 4].map(|word| word & 0x0f0f_0f0f_0f0f_0f0f).iter().sum();
            let shorts = (bytes + (bytes >> 8)) & 0x00ff_00ff_00ff_00ff;
            *sum = (shorts.wrapping_mul(0x0001_0001_0001_0001) >> 48) as i32 - 8 * BLOCK as i32;
        }
        total = total
            + padded(s, s.to_float(s.load_i32(&sums)) * scales.take(s), stretch.len() / BLOCK_BYTES, 0.0);
    }
    s.sum(total)
}
