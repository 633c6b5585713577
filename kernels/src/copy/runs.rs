//! Loops over short runs of bytes, which a call to `memcpy` for each would slow several times.

use super::{Axis, Block, step};
use crate::arch::TUNING;
use crate::simd::{LINE, prefetch_line};
use crate::{Isa, dispatch};

/// Evaluates the body with `$copy` bound to the quickest way to copy `$run` bytes.
macro_rules! by_length {
    ($run:ident, |$copy:ident| $body:expr) => {
        match $run {
            1 => by_length!(@exactly 1, $run, $copy, $body),
            2 => by_length!(@exactly 2, $run, $copy, $body),
            3 => by_length!(@exactly 3, $run, $copy, $body),
            4 => by_length!(@exactly 4, $run, $copy, $body),
            8 => by_length!(@exactly 8, $run, $copy, $body),
            5..8 => by_length!(@with overlapping::<4>, $copy, $body),
            9..=16 => by_length!(@with overlapping::<8>, $copy, $body),
            17..=32 => by_length!(@with overlapping::<16>, $copy, $body),
            33..=64 => by_length!(@with overlapping::<32>, $copy, $body),
            65..=128 => by_length!(@with overlapping::<64>, $copy, $body),
            _ => by_length!(@with <[u8]>::copy_from_slice, $copy, $body),
        }
    };
    (@exactly $len:literal, $run:ident, $copy:ident, $body:expr) => {{
        let $run = $len;
        by_length!(@with <[u8]>::copy_from_slice, $copy, $body)
    }};
    (@with $function:expr, $copy:ident, $body:expr) => {{
        let $copy = $function;
        $body
    }};
}

/// Copies from `N` to `2 * N` bytes as their two ends, which may overlap.
#[inline(always)]
fn overlapping<const N: usize>(to: &mut [u8], from: &[u8]) {
    let last = to.len() - N;
    to[..N].copy_from_slice(&from[..N]);
    to[last..].copy_from_slice(&from[last..]);
}

#[allow(unsafe_code)]
pub(super) fn copy(block: Block, from: &[u8], to: &mut [u8]) {
    let Block { rows, columns, run, start } = block;
    if run == 3 && columns.to == 3 && columns.from > 3 && columns.len > 1 {
        return (0..rows.len).for_each(|row| {
            let line = &mut to[row * rows.to..][..3 * columns.len];
            gather_triples(&from[step(start, row, rows.from)..], columns.from as usize, line);
        });
    }
    // Where a run would no longer fit. One comparison for each side halves the cost of a short run.
    let [from_end, to_end] = [from.len(), to.len()].map(|len| (len + 1).saturating_sub(run));
    by_length!(run, |copy| {
        for row in 0..rows.len {
            let mut source = step(start, row, rows.from);
            let mut target = row * rows.to;
            for _ in 0..columns.len {
                assert!(source < from_end && target < to_end);
                // SAFETY: by the assertion.
                unsafe {
                    copy(to.get_unchecked_mut(target..target + run), from.get_unchecked(source..source + run))
                };
                (source, target) = (step(source, 1, columns.from), target + columns.to);
            }
        }
    });
}

/// Fills `to` with runs of three bytes, such as pixels, that lie `pitch` apart. All but the last move as
/// four bytes, of which the next run overwrites one.
#[allow(unsafe_code)]
fn gather_triples(from: &[u8], pitch: usize, to: &mut [u8]) {
    let last = to.len() / 3 - 1;
    let end = &from[last * pitch..][..3];
    for index in 0..last {
        // SAFETY: on both sides another run follows.
        unsafe {
            to.as_mut_ptr().add(3 * index).copy_from_nonoverlapping(from.as_ptr().add(index * pitch), 4)
        };
    }
    to[3 * last..].copy_from_slice(end);
}

/// Copies a long run. Out of the last-level cache, prefetching both sides is twice as fast as `memcpy`.
pub(super) fn stream(isa: Isa, from: &[u8], to: &mut [u8]) {
    const AHEAD: usize = 32;
    if !TUNING.prefetches {
        return to.copy_from_slice(from);
    }
    let (sources, last) = from.as_chunks::<LINE>();
    let (targets, rest) = to.as_chunks_mut::<LINE>();
    dispatch!(isa, |_s| for (to, from) in targets.iter_mut().zip(sources) {
        prefetch_line((&raw const *from).wrapping_add(AHEAD));
        prefetch_line((&raw const *to).wrapping_add(AHEAD));
        *to = *from;
    });
    rest.copy_from_slice(last);
}

/// The first `N` bytes, over and over.
#[inline(always)]
fn spread<const N: usize>(from: &[u8]) -> [u8; 16] {
    let mut pattern = [0; 16];
    pattern.as_chunks_mut::<N>().0.iter_mut().for_each(|element| element.copy_from_slice(&from[..N]));
    pattern
}

/// Fills each row with one element, whose size is a power of two up to 16.
pub(super) fn fill(block: Block, from: &[u8], to: &mut [u8]) {
    let Block { rows, columns, run, start } = block;
    let pattern = |at: usize| match run {
        1 => spread::<1>(&from[at..]),
        2 => spread::<2>(&from[at..]),
        4 => spread::<4>(&from[at..]),
        8 => spread::<8>(&from[at..]),
        _ => spread::<16>(&from[at..]),
    };
    let len = columns.len * run;
    if rows.from == 0 && len <= 128 {
        let once = Axis { len: 1, from: 0, to: 0 };
        let block = Block { rows: once, columns: rows, run: len, start: 0 };
        return copy(block, [pattern(start); 8].as_flattened(), to);
    }
    if len < 16 {
        return copy(block, from, to);
    }
    for row in 0..rows.len {
        let pattern = pattern(step(start, row, rows.from));
        let line = &mut to[row * rows.to..][..len];
        if len >= 256 && pattern == [pattern[0]; 16] {
            line.fill(pattern[0]);
        } else {
            line.as_chunks_mut().0.fill(pattern);
            line[len - 16..].copy_from_slice(&pattern);
        }
    }
}

/// Fills `to` with the runs of `table` that `picks` names, each of `run` bytes.
pub fn pick(table: &[u8], picks: &[usize], run: usize, to: &mut [u8]) {
    by_length!(run, |copy| {
        for (to, pick) in to.chunks_exact_mut(run).zip(picks) {
            copy(to, &table[pick * run..][..run]);
        }
    });
}

/// Widens indices to positions, and says whether all are within `len`.
pub fn checked_positions(indices: &[i32], len: usize, positions: &mut [usize]) -> bool {
    positions.iter_mut().zip(indices).for_each(|(position, &index)| *position = index as u32 as usize);
    // No axis is past 2^31, so a negative index is too large.
    let len = len as u32;
    indices.iter().fold(true, |inside, &index| inside & ((index as u32) < len))
}
