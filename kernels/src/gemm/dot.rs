//! Dot products on unpacked weights, for so few rows that packing would cost more than it saves.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::ops::Range;
use std::slice;

use super::epilogue::{Columns, finish, prefetch_columns};
use super::mac::{Flush, Ints, Lanes, Mac, Word};
use super::pack::{Decode, Matrix, Quads, Singles};
use super::tile::{Job, add};
use crate::simd::{MOST_LANES, Simd, prefetch_line, unrolled};
use crate::{Isa, Number, Quantized};

/// This many columns, far apart, are read side by side. Each stream goes on with its next column: CPUs prefetch
/// a few long streams best.
const STREAMS: usize = 4;
/// The bytes between a weight that is read and one that is prefetched, in each stream.
const AHEAD: usize = 2 << 10;
/// The most rows that share each load of weights, on any CPU.
const MOST_ROWS: usize = 4;

/// The columns whose products are made together: a vector of them for each stream, or one vector.
pub(crate) struct Turn<'a> {
    pub matrix: &'a Matrix<'a>,
    /// For a format that reads no streams, where they are neighbours.
    pub columns: Range<usize>,
    /// For one that does: the weights of each column. A stream takes a quarter of them.
    lines: &'a [&'a [u8]],
    /// How many times rows have gone over these columns.
    pass: usize,
}

/// How a weight format multiplies rows by columns.
pub(crate) trait LaneSums: Copy {
    /// It reads columns side by side.
    const STREAMS: bool;
    /// As for [`Decode`].
    const NEEDS_SCALES: bool = false;

    /// Fills `sums`, which are `[windows][columns]`, with vectors whose lanes add up to each product.
    fn lane_sums<M: Mac>(self, m: M, windows: &[&[u8]], turn: &Turn, sums: &mut [Ints<M>]);
}

/// Runs the body with `R` as a constant for so many rows.
macro_rules! with_rows {
    ($rows:expr, $mac:ty, |$R:ident| $body:expr) => {
        match $rows {
            1 => with_rows!(@ 1, $R, $body),
            2 => with_rows!(@ 2, $R, $body),
            4 if $crate::gemm::dot::most_rows::<$mac>() == 4 => with_rows!(@ 4, $R, $body),
            _ => with_rows!(@ 3, $R, $body),
        }
    };
    (@ $rows:literal, $R:ident, $body:expr) => {{
        const $R: usize = $rows;
        $body
    }};
}
pub(crate) use with_rows;

/// Each row takes a register for each stream, and one more.
pub(crate) const fn most_rows<M: Mac>() -> usize {
    if M::S::REGISTERS >= MOST_ROWS * (STREAMS + 1) { MOST_ROWS } else { MOST_ROWS - 1 }
}

impl<D: Decode> LaneSums for D {
    const STREAMS: bool = true;
    const NEEDS_SCALES: bool = D::IS_SCALED;

    #[inline(always)]
    fn lane_sums<M: Mac>(self, m: M, windows: &[&[u8]], turn: &Turn, sums: &mut [Ints<M>]) {
        with_rows!(windows.len(), M, |R| whole_vectors::<M, D, R>(m, self, windows, turn, sums));
        for (window, sums) in windows.iter().zip(sums.chunks_exact_mut(turn.lines.len())) {
            last_vectors(m, self, window, turn, sums);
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
    let passes = job.block.offsets.len().div_ceil(most_rows::<M>());
    let mut room = [MaybeUninit::uninit(); MOST_ROWS * STREAMS * MOST_LANES];
    let room = &mut room[..job.block.offsets.len().min(most_rows::<M>()) * STREAMS * lanes];
    room.fill(MaybeUninit::new(m.simd().splat_int(0)));
    // SAFETY: it was just filled.
    let room = unsafe { room.assume_init_mut() };
    let mut lines = [&[][..]; STREAMS * MOST_LANES];
    // A turn takes a vector of columns for each stream. The vectors that are left take a turn each.
    let turns = (end - start) / (STREAMS * lanes);
    let [turn_step, vector_step] = if L::STREAMS { [1, turns] } else { [STREAMS, 1] };
    for turn in 0..(end - start).div_ceil(lanes) - (STREAMS - 1) * turns {
        let (first, vectors) =
            if turn < turns { (turn * turn_step, STREAMS) } else { (turn + (STREAMS - 1) * turns, 1) };
        let columns_of = |vector: usize| {
            let first = start + (first + vector * vector_step) * lanes;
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
        for pass in 0..passes {
            let turn =
                &Turn { matrix, columns: columns_of(0).start..columns_of(vectors - 1).end, lines, pass };
            // Passes of even height are quickest.
            let left = &job.block.offsets[row..];
            let rows = if pass + 1 == passes { left.len() } else { left.len().div_ceil(passes - pass) };
            let mut windows = [&[][..]; MOST_ROWS];
            for (window, &offset) in windows.iter_mut().zip(&left[..rows]) {
                *window = &job.block.values[offset as usize..];
            }
            let sums = &mut room[..rows * lines.len()];
            format.lane_sums(m, &windows[..rows], turn, sums);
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
    windows: &[&[u8]],
    &Turn { matrix, lines, pass, .. }: &Turn,
    sums: &mut [Ints<M>],
) {
    let s = m.simd();
    let len = matrix.format.bytes_for(matrix.runs.values);
    let step = M::S::LANES * D::BYTES;
    let vector = size_of::<Ints<M>>();
    let each = lines.len() / STREAMS;
    let whole = len / step;
    for (run, start) in matrix.runs.starts().enumerate() {
        let mut rows = [std::ptr::null(); R];
        unrolled!(r < R, { rows[r] = windows[r][start..][..whole * vector].as_ptr() });
        for slot in 0..each {
            let mut held = [[s.splat_int(0); STREAMS]; R];
            let mut columns = [std::ptr::null(); STREAMS];
            unrolled!(stream < STREAMS, {
                columns[stream] = lines[stream * each + slot][run * len..][..len].as_ptr()
            });
            // Memory would idle while later rows pass over cached weights. So they fetch the next turn.
            let next_turn = each * matrix.pitch;
            let ahead = if pass == 0 { AHEAD } else { next_turn };
            let one_stream = columns[pass % STREAMS].wrapping_add(next_turn);
            for index in 0..whole {
                // Narrower vectors have no time for a prefetch in every stream.
                if M::S::LANES == MOST_LANES {
                    unrolled!(stream < STREAMS, {
                        prefetch_line(columns[stream].wrapping_add(ahead + index * step))
                    });
                } else if R > 1 {
                    prefetch_line(one_stream.wrapping_add(index * step));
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
    &Turn { matrix, lines, .. }: &Turn,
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
