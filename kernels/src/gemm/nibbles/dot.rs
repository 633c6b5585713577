//! Dot products on nibbles as the file has them.
//!
//! The rows' part of a *stretch* of the depth stays in registers while a vector of columns passes by. A stretch of
//! four vectors is loaded so that each lane has a block to itself, and so takes just one vector of scales. A short
//! end of the depth goes by single vectors.

use std::ops::Range;

use super::{BLOCK_BYTES, Blocks, SLACK, Scales, as_bytes};
use crate::gemm::dot::{LaneSums, Turn, with_rows};
use crate::gemm::mac::{Ints, Lanes, Mac, Reals};
use crate::gemm::pack::Matrix;
use crate::gemm::tile::HALF_BLOCK;
use crate::simd::{LINE, MOST_LANES, Simd, prefetch_line, unrolled};

/// The least bytes between a weight that is read and one that is prefetched.
const AHEAD: usize = 6 << 10;

/// For each word of a stretch, its block.
const BLOCK_OF_WORD: [f32; HALF_BLOCK * MOST_LANES] = {
    let mut blocks = [0.0; _];
    let mut word = 0;
    while word < blocks.len() {
        blocks[word] = (word / HALF_BLOCK) as f32;
        word += 1;
    }
    blocks
};

/// A row's part of a stretch of `N` vectors: its even values, then its odd ones.
type Values<M, const N: usize> = [[Ints<M>; N]; 2];

/// One stretch of some columns.
struct Stretch<'a, M: Mac> {
    weights: &'a [u8],
    /// The bytes from one column's weights to the next one's.
    pitch: usize,
    /// For each column.
    scales: &'a [Reals<M>],
    /// Where to prefetch as many bytes as the weights have.
    ahead: *const u8,
    /// It starts the sums.
    is_first: bool,
}

impl LaneSums for Blocks {
    const STREAMS: bool = false;

    #[inline(always)]
    fn lane_sums<M: Mac>(self, m: M, windows: &[&[u8]], turn: &Turn, sums: &mut [Ints<M>]) {
        let s = m.simd();
        let lanes = M::S::LANES;
        let vector = size_of::<Ints<M>>();
        let matrix = turn.matrix;
        let len = matrix.column_bytes;
        let width = turn.columns.len().next_multiple_of(lanes);
        let mut scales = [s.splat(0.0); MOST_LANES];
        for first in turn.columns.clone().step_by(lanes) {
            let columns = first..turn.columns.end.min(first + lanes);
            let scales = &mut scales[..columns.len()];
            let sums = &mut sums[first - turn.columns.start..];
            let next = matrix.bytes.as_ptr().wrapping_add(first * len + AHEAD.max(lanes * len));
            let mut at = 0;
            while at < len {
                let is_long = len - at > 2 * vector;
                let size = if is_long { HALF_BLOCK * vector } else { vector };
                let blocks = bytemuck::cast_slice(&BLOCK_OF_WORD);
                let blocks = if is_long { s.load_fours(blocks)[0] } else { s.load_words(blocks) };
                load_scales::<M>(s, matrix, first, at, s.with_bits(blocks), scales);
                let spare;
                let (weights, pitch) =
                    match matrix.bytes.get(first * len + at..(columns.end - 1) * len + at + size) {
                        Some(weights) => (weights, len),
                        None => {
                            spare = copy_ends(matrix, columns.clone(), at, size);
                            (&spare[..], size)
                        }
                    };
                let stretch = &Stretch {
                    weights,
                    pitch,
                    scales,
                    ahead: next.wrapping_add(at * lanes),
                    is_first: at == 0,
                };
                let halves = [at, len + at];
                if is_long {
                    with_rows!(windows.len(), M, |R| add_stretch::<M, R, HALF_BLOCK>(
                        m, windows, halves, stretch, sums, width
                    ));
                } else {
                    for (window, sums) in windows.iter().zip(sums.chunks_mut(width)) {
                        add_stretch::<M, 1, 1>(m, &[window], halves, stretch, sums, width);
                    }
                }
                at += size;
            }
        }
    }
}

/// The scales of these blocks after byte `at`, for each column from `first` on. Past a column's end they are 0.
#[inline(always)]
fn load_scales<M: Mac>(
    s: M::S,
    matrix: &Matrix,
    first: usize,
    at: usize,
    blocks: Reals<M>,
    to: &mut [Reals<M>],
) {
    let last = s.splat(((matrix.column_bytes - at) / BLOCK_BYTES - 1) as i32 as f32);
    // It undoes the factor that `as_bytes` may leave.
    let factors =
        s.select(s.less(last, blocks), s.splat(0.0), s.splat(if M::NARROW { 1.0 } else { 1.0 / 16.0 }));
    let scales = Scales::new(matrix);
    scales.load(s, first, scales.places(s, at / BLOCK_BYTES, s.min(blocks, last)), factors, to);
}

/// A last stretch runs on into the next column, so that of the last columns is read from a copy.
#[inline(never)]
fn copy_ends(matrix: &Matrix, columns: Range<usize>, at: usize, size: usize) -> [u8; MOST_LANES * SLACK] {
    let mut copy = [0; _];
    for (to, column) in copy.chunks_exact_mut(size).zip(columns) {
        let from = &matrix.column(column)[at..];
        let len = from.len().min(size);
        to[..len].copy_from_slice(&from[..len]);
    }
    copy
}

#[inline(always)]
fn load<S: Lanes, const N: usize>(s: S, from: &[u8]) -> [S::I32; N] {
    let mut vectors = [s.load_words(from); N];
    if N > 1 {
        vectors.copy_from_slice(&s.load_fours(from)[..N]);
    }
    vectors
}

/// Adds the products of the windows' values at `halves` with each column to `sums`, whose rows are `width` apart.
#[inline(always)]
#[allow(unsafe_code)]
fn add_stretch<M: Mac, const R: usize, const N: usize>(
    m: M,
    windows: &[&[u8]],
    halves: [usize; 2],
    &Stretch { weights, pitch, scales, ahead, is_first }: &Stretch<M>,
    sums: &mut [Ints<M>],
    width: usize,
) {
    let s = m.simd();
    let size = N * size_of::<Ints<M>>();
    let mut rows = [[[s.splat_int(0); N]; 2]; R];
    for (row, window) in rows.iter_mut().zip(windows) {
        *row = [load(s, &window[halves[0]..][..size]), load(s, &window[halves[1]..][..size])];
    }
    assert!(
        (scales.len() - 1) * pitch + size <= weights.len() && (R - 1) * width + scales.len() <= sums.len()
    );
    for (column, &scales) in scales.iter().enumerate() {
        (0..size.div_ceil(LINE))
            .for_each(|line| prefetch_line(ahead.wrapping_add(column * size + line * LINE)));
        // SAFETY: by the assertion.
        let stored = unsafe { weights.get_unchecked(column * pitch..column * pitch + size) };
        let products = products(m, &rows, load(s, stored));
        unrolled!(r < R, {
            // SAFETY: by the assertion.
            let sum = unsafe { sums.get_unchecked_mut(r * width + column) };
            let before = if is_first { s.splat(0.0) } else { s.with_bits(*sum) };
            *sum = s.to_bits(s.mul_add(s.to_float(products[r]), scales, before));
        });
    }
}

#[inline(always)]
fn products<M: Mac, const R: usize, const N: usize>(
    m: M,
    rows: &[Values<M, N>; R],
    words: [Ints<M>; N],
) -> [Ints<M>; R] {
    // A single row would wait on one long chain of sums, so its halves are summed apart.
    let chains = if R == 1 && N > 1 { 2 } else { 1 };
    let mut sums = [[m.simd().splat_int(0); R]; 2];
    unrolled!(word < N, {
        let weights = as_bytes(m, words[word]);
        unrolled!(half < 2, {
            let sums = &mut sums[half % chains];
            unrolled!(r < R, { sums[r] = m.mac(rows[r][half][word], weights[half], sums[r]) });
        });
    });
    let [mut first, second] = sums;
    unrolled!(r < R, {
        first[r] = if chains == 1 { m.settle(first[r]) } else { m.settle(first[r]) + m.settle(second[r]) };
    });
    first
}
