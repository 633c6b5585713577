//! Dot products on unpacked weights, for so few rows that packing would cost more than it saves.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::ops::Range;
use std::slice;

use super::epilogue::{Columns, finish, prefetch_columns};
use super::mac::{Flush, Ints, Lanes, Mac, Word};
use super::pack::{Decode, Matrix, Quads, Singles};
use super::tile::{Job, add};
use crate::simd::{LINE, MOST_LANES, Simd, prefetch_line, unrolled};
use crate::{Isa, Number, Quantized};

/// This many columns are read side by side. Where [`reads_apart`], each stream goes on with the next column.
const STREAMS: usize = 4;
/// The least bytes between a weight that is read and one that is prefetched.
const AHEAD: usize = 4 << 10;
/// The most rows that share each load of weights.
const MOST_ROWS: usize = 3;

/// Whether streams lie far apart. Zen 3 prefetches a few long streams best, but Zen 5 reads them at half the rate
/// of one. So the widest vectors take neighbouring columns, and prefetch the next ones in order.
const fn reads_apart<M: Mac>() -> bool {
    M::S::LANES < MOST_LANES
}

/// One of the times that rows go over the same columns.
#[derive(Clone, Copy)]
pub(crate) struct Pass {
    index: usize,
    count: usize,
}

/// How a weight format multiplies rows by columns.
pub(crate) trait LaneSums: Copy {
    /// It reads columns side by side, and wants their lines.
    const STREAMS: bool;
    /// As for [`Decode`].
    const NEEDS_SCALES: bool = false;

    /// Fills `sums`, which are `[windows][columns]`, with vectors whose lanes add up to each product.
    fn lane_sums<M: Mac>(
        self,
        m: M,
        windows_and_pass: (&[&[u8]], Pass),
        matrix: &Matrix,
        columns: Range<usize>,
        lines: &[&[u8]],
        sums: &mut [Ints<M>],
    );
}

impl<D: Decode> LaneSums for D {
    const STREAMS: bool = true;
    const NEEDS_SCALES: bool = D::IS_SCALED;

    #[inline(always)]
    fn lane_sums<M: Mac>(
        self,
        m: M,
        (windows, pass): (&[&[u8]], Pass),
        matrix: &Matrix,
        _: Range<usize>,
        lines: &[&[u8]],
        sums: &mut [Ints<M>],
    ) {
        match *windows {
            [a] => whole_vectors(m, self, [a], pass, matrix, lines, sums),
            [a, b] => whole_vectors(m, self, [a, b], pass, matrix, lines, sums),
            _ => whole_vectors(m, self, [windows[0], windows[1], windows[2]], pass, matrix, lines, sums),
        }
        for (window, sums) in windows.iter().zip(sums.chunks_exact_mut(lines.len())) {
            last_vectors(m, self, window, matrix, lines, sums);
        }
    }
}

/// The token for a [`Mac`] that dot products may use.
#[inline(always)]
pub(crate) fn mac_for<M: Mac>(isa: Isa) -> M {
    // Wide sums must be flushed at the same places on every CPU, which only tiles do.
    assert!(M::FLUSH != Flush::Wide && !M::S::PORTABLE);
    M::of(isa).expect("the table gives a CPU its own kernels")
}

/// Computes these of a job's columns.
///
/// # Safety
/// The target's part must be this job's alone.
#[inline(always)]
pub(crate) unsafe fn streams<M: Mac>(
    m: M,
    job: &Job,
    matrix: &Matrix,
    columns: Range<usize>,
    format: impl LaneSums,
) {
    m.enter(
        #[inline(always)]
        // SAFETY: by the caller's promise.
        || unsafe { streams_with(m, job, matrix, columns, format) },
    );
}

#[inline(always)]
unsafe fn streams_with<M: Mac, L: LaneSums>(
    m: M,
    job: &Job,
    matrix: &Matrix,
    Range { start, end }: Range<usize>,
    format: L,
) {
    let lanes = M::S::LANES;
    let mut room = [MaybeUninit::uninit(); MOST_ROWS * STREAMS * MOST_LANES];
    let room = &mut room[..job.block.offsets.len().min(MOST_ROWS) * STREAMS * lanes];
    room.fill(MaybeUninit::new(m.simd().splat_int(0)));
    // SAFETY: it was just filled.
    let room = unsafe { room.assume_init_mut() };
    let mut lines = [&[][..]; STREAMS * MOST_LANES];
    // A turn takes a vector of columns for each stream. The vectors that are left take a turn each.
    let turns = if L::STREAMS && reads_apart::<M>() { (end - start) / (STREAMS * lanes) } else { 0 };
    for turn in 0..(end - start).div_ceil(lanes) - (STREAMS - 1) * turns {
        let (first, vectors) = if turn < turns { (turn, STREAMS) } else { (turn + (STREAMS - 1) * turns, 1) };
        let columns_of = |vector: usize| {
            let first = start + (first + vector * turns) * lanes;
            first..end.min(first + lanes)
        };
        let lines = &mut lines[..vectors * lanes];
        for (vector, lines) in lines.chunks_exact_mut(lanes).enumerate() {
            prefetch_columns(&job.target, columns_of(vector).start);
            if L::STREAMS {
                matrix.find(columns_of(vector), lines);
            }
        }
        let mut row = 0;
        while row < job.block.offsets.len() {
            let left = job.block.offsets.len() - row;
            // Two pairs are quicker than three rows and one.
            let rows = if left == MOST_ROWS + 1 { 2 } else { left.min(MOST_ROWS) };
            let mut windows = [&[][..]; MOST_ROWS];
            for (window, &offset) in windows.iter_mut().zip(&job.block.offsets[row..][..rows]) {
                *window = &job.block.values[offset as usize..];
            }
            let sums = &mut room[..rows * lines.len()];
            format.lane_sums(
                m,
                (
                    &windows[..rows],
                    Pass {
                        index: row.div_ceil(MOST_ROWS),
                        count: job.block.offsets.len().div_ceil(MOST_ROWS),
                    },
                ),
                matrix,
                columns_of(0),
                lines,
                sums,
            );
            for sums in sums.chunks_exact(lines.len()) {
                for (vector, sums) in sums.chunks_exact(lanes).enumerate() {
                    let columns = Columns::<M, 1>::load(m, job, columns_of(vector));
                    let mut total = totals(m, sums);
                    if L::NEEDS_SCALES {
                        total = matrix.scaled(m.simd(), total, columns_of(vector).start);
                    }
                    let total = add::<M>(m.simd(), columns.start[0], total);
                    // SAFETY: by the caller's promise.
                    unsafe { finish(m, [[total]], job, &columns, row) };
                }
                row += 1;
            }
        }
    }
}

/// In each lane, the sum of one vector's lanes.
#[inline(always)]
pub(crate) fn totals<M: Mac>(m: M, vectors: &[Ints<M>]) -> Ints<M> {
    let s = m.simd();
    let mut sums = [s.splat_int(0); MOST_LANES];
    sums[..M::S::LANES].copy_from_slice(vectors);
    s.fold_each(
        sums,
        #[inline(always)]
        |a, b| add::<M>(s, a, b),
    )
}

/// Sums the products of all that fills whole vectors in each run.
#[inline(always)]
fn whole_vectors<M: Mac, D: Decode, const R: usize>(
    m: M,
    decode: D,
    windows: [&[u8]; R],
    pass: Pass,
    matrix: &Matrix,
    lines: &[&[u8]],
    sums: &mut [Ints<M>],
) {
    let s = m.simd();
    let len = matrix.format.bytes_for(matrix.runs.values);
    let step = M::S::LANES * D::BYTES;
    let vector = size_of::<Ints<M>>();
    let each = lines.len() / STREAMS;
    let whole = len / step;
    // The bytes of the next columns that each step fetches, so that all passes together fetch them all.
    let share = if R == 1 { STREAMS * step } else { (STREAMS * step).div_ceil(pass.count) };
    for (run, start) in matrix.runs.starts().enumerate() {
        let mut rows = [std::ptr::null(); R];
        unrolled!(r < R, { rows[r] = windows[r][start..][..whole * vector].as_ptr() });
        for slot in 0..each {
            let mut held = [[s.splat_int(0); STREAMS]; R];
            let mut columns = [std::ptr::null(); STREAMS];
            unrolled!(stream < STREAMS, {
                columns[stream] = lines[stream * each + slot][run * len..][..len].as_ptr()
            });
            // Memory would idle while later rows pass over cached weights. So each fetches part of the next turn.
            let ahead = if reads_apart::<M>() {
                lines[pass.index % STREAMS * each + slot]
                    .as_ptr()
                    .wrapping_add(each * matrix.pitch + run * len)
            } else {
                let steps = ((pass.index * each + slot) * matrix.pitch + run * len) / step;
                lines[0].as_ptr().wrapping_add(AHEAD.max(lines.len() * matrix.pitch) + steps * share)
            };
            for index in 0..whole {
                if !reads_apart::<M>() {
                    for line in 0..share.div_ceil(LINE) {
                        prefetch_line(ahead.wrapping_add(index * share + line * LINE));
                    }
                } else if R > 1 {
                    prefetch_line(ahead.wrapping_add(index * step));
                }
                // SAFETY: each row has `whole` vectors in this run, and each column as many steps.
                unsafe {
                    unrolled!(stream < STREAMS, {
                        let weights =
                            decode.whole(s, slice::from_raw_parts(columns[stream].add(index * step), step));
                        for r in 0..R {
                            let activations =
                                s.load_words(slice::from_raw_parts(rows[r].add(index * vector), vector));
                            held[r][stream] = m.mac(activations, weights, held[r][stream]);
                        }
                    });
                }
            }
            unrolled!(stream < STREAMS, {
                for r in 0..R {
                    let sum = &mut sums[r * lines.len() + stream * each + slot];
                    *sum = if run == 0 { held[r][stream] } else { add::<M>(s, *sum, held[r][stream]) };
                }
            });
        }
    }
}

/// Adds the products of the rest of each run.
#[inline(always)]
fn last_vectors<M: Mac, D: Decode>(
    m: M,
    decode: D,
    window: &[u8],
    matrix: &Matrix,
    lines: &[&[u8]],
    sums: &mut [Ints<M>],
) {
    let len = matrix.format.bytes_for(matrix.runs.values);
    let done = len - len % (M::S::LANES * D::BYTES);
    if done == len {
        return;
    }
    for (run, start) in matrix.runs.starts().enumerate() {
        let activations = last_activations(m, &window[start..], matrix.runs.values);
        for (sum, line) in sums.iter_mut().zip(lines) {
            *sum = m.mac(activations, decode.part(m.simd(), &line[run * len..][done..len]), *sum);
        }
    }
}

/// What is left of a run of so many values after its whole vectors, filled up with zeros.
#[inline(always)]
pub(crate) fn last_activations<M: Mac>(m: M, run: &[u8], values: usize) -> Ints<M> {
    let len = values * (4 / M::WORD.values());
    let rest = &run[len - len % size_of::<Ints<M>>()..len];
    match M::WORD {
        Word::Float => Singles.part(m.simd(), rest),
        _ => Quads(Quantized::plain(Number::I8)).part(m.simd(), rest),
    }
}
