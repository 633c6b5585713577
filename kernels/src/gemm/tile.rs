//! The tile: a few rows times a panel, summed in registers.

#![allow(unsafe_code)]

use std::ops::Range;

use super::block::Block;
use super::epilogue::{Columns, Target, finish};
use super::mac::{FEW_ROWS, Flush, Ints, Mac, Prefetcher, Word};
use super::nibbles;
use crate::Isa;
use crate::arch::TUNING;
use crate::simd::{Simd, unrolled};

/// The most words whose products of 16 by 9 bits stay within 32.
pub(crate) const WIDE_WORDS: usize = 128;
/// The words of a block of nibbles, in each of a row's two halves.
pub(crate) const HALF_BLOCK: usize = 4;
/// How far ahead a job prefetches that reads its panel only once.
const STREAM_AHEAD: usize = 3 << 10;

/// A block of rows times some columns.
pub(crate) struct Job<'a> {
    pub block: Block<'a>,
    pub columns: Range<usize>,
    pub target: Target<'a>,
    /// Weights that will be needed next, to fetch into the cache meanwhile.
    pub ahead: &'a [u8],
    /// Sums that are already made, as `[rows][vectors]`, which only need finishing.
    pub partial: &'a [u32],
}

/// # Safety
/// The block must be whole, the panel packed for it with `V` vectors, and the target's part this job's alone.
pub(crate) unsafe fn tile<M: Mac, const R: usize, const V: usize>(
    isa: Isa,
    job: &Job,
    panel: &[u32],
    rows: Range<usize>,
) {
    let m = M::of(isa).expect("the table gives a CPU its own kernels");
    m.enter(
        #[inline(always)]
        // SAFETY: by the caller's promise.
        || unsafe { down::<M, R, V>(m, job, panel, rows) },
    );
}

/// Takes the panel down these rows.
#[inline(always)]
unsafe fn down<M: Mac, const R: usize, const V: usize>(m: M, job: &Job, panel: &[u32], rows: Range<usize>) {
    let columns = Columns::<M, V>::load(m, job, job.columns.clone());
    let mut ahead = ahead_of(job, panel, V * M::S::LANES, rows.start, R);
    // A copy that the stores cannot alias, so that what follows from it is worked out once.
    let job = if R > 1 { &Job { columns: 0..0, ..*job } } else { job };
    let mut row = rows.start;
    for offsets in job.block.offsets[rows].as_chunks::<R>().0 {
        let mut starts = [std::ptr::null(); R];
        unrolled!(r < R, { starts[r] = job.block.values.as_ptr().wrapping_add(offsets[r] as usize) });
        // SAFETY: as for `tile`.
        unsafe {
            let made = M::FLUSH == Flush::Never && M::WORD.values() <= 2 && !job.partial.is_empty();
            let sums = if made {
                load(m, job, row, columns.start)
            } else {
                sum(m, job, panel, &starts, columns.start, &mut ahead)
            };
            finish(m, sums, job, &columns, row);
        }
        row += R;
    }
}

/// Spreads the fetching of the next weights evenly over a job's tiles of `height` rows, from `row` on.
#[inline(always)]
fn ahead_of(job: &Job, panel: &[u32], pitch: usize, row: usize, height: usize) -> Prefetcher {
    let rows = job.block.offsets.len();
    let words = panel.len() / pitch;
    if rows <= FEW_ROWS {
        return Prefetcher { at: panel.as_ptr().cast::<u8>().wrapping_add(STREAM_AHEAD), step: 4 * pitch };
    }
    if job.ahead.is_empty() || words == 0 || !TUNING.prefetches {
        return Prefetcher { at: panel.as_ptr().cast(), step: 0 };
    }
    let step = (job.ahead.len() * height).div_ceil(rows * words);
    Prefetcher { at: job.ahead.as_ptr().wrapping_add(row * words * step / height), step }
}

#[inline(always)]
fn load<M: Mac, const R: usize, const V: usize>(
    m: M,
    job: &Job,
    row: usize,
    start: [Ints<M>; V],
) -> [[Ints<M>; V]; R] {
    let s = m.simd();
    let lanes = M::S::LANES;
    let mut sums = [start; R];
    let partial = &bytemuck::cast_slice(job.partial)[row * V * lanes..][..R * V * lanes];
    unrolled!(r < R, {
        for v in 0..V {
            sums[r][v] = add::<M>(s, start[v], s.load_i32(&partial[(r * V + v) * lanes..]));
        }
    });
    sums
}

/// Adds two sums, which are floats unless they are integers that are never flushed.
#[inline(always)]
pub(crate) fn add<M: Mac>(s: M::S, a: Ints<M>, b: Ints<M>) -> Ints<M> {
    let floats = M::WORD == Word::Float || M::FLUSH != Flush::Never;
    if floats { s.to_bits(s.with_bits(a) + s.with_bits(b)) } else { a + b }
}

/// The sums of `R` windows. They are floats' bits, unless they are integers that are never flushed.
///
/// # Safety
/// Each window must be in the job's block, and the panel packed for it with `V` vectors.
#[inline(always)]
pub(crate) unsafe fn sum<M: Mac, const R: usize, const V: usize>(
    m: M,
    job: &Job,
    panel: &[u32],
    rows: &[*const u8; R],
    start: [Ints<M>; V],
    ahead: &mut Prefetcher,
) -> [[Ints<M>; V]; R] {
    let s = m.simd();
    let runs = &job.block.runs;
    let mut panel = panel.as_ptr().cast::<i32>();
    let mut totals = [start; R];
    let zeros = [[s.splat_int(0); V]; R];
    // SAFETY: each run of each row is in the block, and the panel has a row of vectors for each word.
    unsafe {
        match M::FLUSH {
            Flush::Never => runs.walk(
                *rows,
                #[inline(always)]
                |rows| m.accumulate(&mut totals, rows, (0, runs.words), &mut panel, ahead),
            ),
            Flush::Wide => {
                for start in runs.starts() {
                    for word in (0..runs.words).step_by(WIDE_WORDS) {
                        let mut sums = zeros;
                        let words = WIDE_WORDS.min(runs.words - word);
                        m.accumulate(&mut sums, rows, (start + 4 * word, words), &mut panel, ahead);
                        flush(m, &mut totals, &sums, [s.splat(1.0); V]);
                    }
                }
            }
            Flush::Blocks => {
                let span = if M::NARROW { 1 } else { runs.span };
                let mut start = 0;
                while start < 2 * runs.words {
                    let mut sums = zeros;
                    let end = start + 4 * HALF_BLOCK * span;
                    // There is always a block, and a loop that knows so starts its sums in place.
                    loop {
                        let halves = [start, start + 2 * runs.words];
                        if M::COMPACT {
                            accumulate_compact(m, &mut sums, rows, halves, &mut panel);
                        } else {
                            for half in halves {
                                m.accumulate(&mut sums, rows, (half, HALF_BLOCK), &mut panel, ahead);
                            }
                        }
                        start += 4 * HALF_BLOCK;
                        if start == end {
                            break;
                        }
                    }
                    let mut scales = [s.splat(0.0); V];
                    for scales in &mut scales {
                        *scales = s.load(std::slice::from_raw_parts(panel.cast(), M::S::LANES));
                        panel = panel.add(M::S::LANES);
                    }
                    flush(m, &mut totals, &sums, scales);
                }
            }
        }
    }
    totals
}

/// Adds 16 times the products of a block whose nibbles still share bytes.
///
/// # Safety
/// Each row must hold half a block at each of `halves`, and the panel `HALF_BLOCK * V` vectors.
#[inline(always)]
unsafe fn accumulate_compact<M: Mac, const R: usize, const V: usize>(
    m: M,
    sums: &mut [[Ints<M>; V]; R],
    rows: &[*const u8; R],
    halves: [usize; 2],
    panel: &mut *const i32,
) {
    let s = m.simd();
    let lanes = M::S::LANES;
    for word in 0..HALF_BLOCK {
        for v in 0..V {
            // SAFETY: by the caller's promise.
            unsafe {
                let weights = nibbles::as_bytes(m, s.load_i32(std::slice::from_raw_parts(*panel, lanes)));
                *panel = panel.add(lanes);
                for (sums, row) in sums.iter_mut().zip(rows) {
                    for (half, weights) in halves.into_iter().zip(weights) {
                        let activation = row.add(half + 4 * word).cast::<i32>().read_unaligned();
                        sums[v] = m.mac(s.splat_int(activation), weights, sums[v]);
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn flush<M: Mac, const R: usize, const V: usize>(
    m: M,
    totals: &mut [[Ints<M>; V]; R],
    sums: &[[Ints<M>; V]; R],
    scales: [<M::S as Simd>::F32; V],
) {
    let s = m.simd();
    unrolled!(r < R, {
        for v in 0..V {
            let total = s.mul_add(s.to_float(m.settle(sums[r][v])), scales[v], s.with_bits(totals[r][v]));
            totals[r][v] = s.to_bits(total);
        }
    });
}
