//! Each input row is stretched once. An output row is then a flat blend of two stretched rows.
//!
//! No product is fused with an addition, so integers get the same bits on every CPU.

use bytemuck::{cast_slice, cast_slice_mut};

use super::Resize;
use crate::arch::TUNING;
use crate::reduce::lanes::{Lane, inlined};
use crate::simd::{BASELINE, Fp16, MOST_LANES, Simd, dispatch_vectors, lanes, prefetch_line, unrolled};
use crate::{Cpu, Isa, Number, dispatch};

/// Makes integers round their ties up, as LiteRT's do.
const UPWARDS: f32 = 1.0 / 2048.0;

/// For a column of the output: the inputs on both sides, and the bits of the second's share.
type Column = [u32; 3];

impl Resize {
    /// The floats that each thread needs for [`Resize::bilinear`].
    pub fn scratch(&self) -> usize {
        let row = self.x.output.saturating_mul(self.channels).saturating_add(MOST_LANES);
        row.saturating_mul(2).saturating_add(self.x.output.saturating_mul(3))
    }

    /// `number` is `F32`, `I8`, `U8` or `I16`, or `F16` on a CPU that has its arithmetic.
    pub fn bilinear(&self, cpu: &Cpu, number: Number, input: &[u8], output: &mut [u8], scratch: &mut [f32]) {
        let Self { y, x, channels } = *self;
        let isa = cpu.isa;
        let from_len = x.input * channels;
        let to_len = x.output * channels;
        let width = number.width();
        let stretch_one = stretcher::<1>(isa, number);
        let stretch_two = stretcher::<2>(isa, number);
        cpu.split_with(output, to_len * width, to_len / 2, scratch, |first, part, scratch| {
            let (columns, scratch) = scratch.split_at_mut(3 * x.output);
            let columns: &mut [Column] = cast_slice_mut(columns);
            for (index, column) in columns.iter_mut().enumerate() {
                let ([left, right], share) = x.between(index);
                *column = [left as u32, right as u32, share.to_bits()];
            }
            let (even, odd) = scratch.split_at_mut(to_len + MOST_LANES);
            // Neighbouring rows differ in parity, so they never want the same place.
            let mut stretched = [even, odd];
            let mut held = [None; 2];
            for (row, to) in (first..).zip(part.chunks_exact_mut(to_len * width)) {
                let (rows, share) = y.between(row % y.output);
                let rows = rows.map(|at| row / y.output * y.input + at);
                let fresh = rows.map(|row| held[row % 2].replace(row) != Some(row));
                let top = if fresh[0] { rows[0] } else { rows[1] };
                let [even, odd] = &mut stretched;
                let [upper, lower] = if top % 2 == 0 { [even, odd] } else { [odd, even] };
                let ahead = y.between(row % y.output + 1).0[0].saturating_sub(top % y.input) * from_len;
                let source = Source {
                    columns,
                    channels,
                    rows: &input[top * from_len * width..],
                    pitch: from_len,
                    ahead,
                };
                match fresh {
                    [true, true] => stretch_two(isa, source, [upper, lower]),
                    [false, false] => {}
                    _ => stretch_one(isa, source, [upper]),
                }
                blend(isa, number, rows.map(|row| &*stretched[row % 2]), share, to);
            }
        });
    }
}

/// Neighbouring rows of the input.
#[derive(Clone, Copy)]
struct Source<'a> {
    columns: &'a [Column],
    channels: usize,
    /// From the first row to the end of the input.
    rows: &'a [u8],
    /// The elements from one row to the next.
    pitch: usize,
    /// The elements from these rows to those that are needed next.
    ahead: usize,
}

#[inline(always)]
fn stretcher<const ROWS: usize>(isa: Isa, number: Number) -> fn(Isa, Source, [&mut [f32]; ROWS]) {
    match number {
        Number::F32 => stretch::<f32, ROWS>,
        Number::F16 if Fp16::<1>::new(isa).is_some() => stretch::<half::f16, ROWS>,
        Number::I8 => stretch::<i8, ROWS>,
        Number::U8 => stretch::<u8, ROWS>,
        _ => stretch::<i16, ROWS>,
    }
}

fn stretch<T: Lane, const ROWS: usize>(isa: Isa, source: Source, mut to: [&mut [f32]; ROWS]) {
    let isa = isa.for_rows_of(source.channels);
    let rows = to.each_mut().map(|row| &mut **row);
    let done = match isa.has_vectors() {
        true => dispatch_vectors!(isa, |s| match source.channels.div_ceil(lanes(s)) {
            // A copy without the loop over channels.
            1 => whole_vectors::<_, T, ROWS>(s, source, 1, rows),
            vectors => whole_vectors::<_, T, ROWS>(s, source, vectors, rows),
        }),
        false => 0,
    };
    for (row, to) in to.into_iter().enumerate() {
        let from = &cast_slice::<_, T>(source.rows)[row * source.pitch..];
        partial_vectors(&source.columns[done..], source.channels, from, &mut to[done * source.channels..]);
    }
}

/// Stretches the columns whose vectors end within the input, and gives their number. `to` goes on past its row
/// by a vector: a pixel's last vector spills into the next pixel, which then overwrites it.
#[inline(always)]
#[allow(unsafe_code)]
fn whole_vectors<S: Simd, T: Lane, const ROWS: usize>(
    s: S,
    source: Source,
    vectors: usize,
    to: [&mut [f32]; ROWS],
) -> usize {
    let Source { columns, channels, pitch, ahead, .. } = source;
    let from: &[T] = cast_slice(source.rows);
    let end = (from.len() + 1).saturating_sub((ROWS - 1) * pitch + vectors * S::LANES);
    assert!(to.iter().all(|to| columns.len() * channels + S::LANES <= to.len()));
    let mut at = 0;
    for (index, &[left, right, share]) in columns.iter().enumerate() {
        let left = left as usize * channels;
        let right = right as usize * channels;
        if left >= end || right >= end {
            return index;
        }
        let share = s.splat(f32::from_bits(share));
        for channel in (0..vectors).map(|vector| vector * S::LANES) {
            unrolled!(row < ROWS, {
                // SAFETY: from below `end`, each row has a pixel's vectors. The assertion covers the stores.
                unsafe {
                    let from = from.get_unchecked(row * pitch + channel..);
                    if TUNING.prefetches && ROWS > 1 {
                        prefetch_line(from.as_ptr().wrapping_add(ahead).wrapping_add(left));
                    }
                    let value = mixed(
                        s,
                        from.get_unchecked(left..left + S::LANES),
                        from.get_unchecked(right..right + S::LANES),
                        share,
                    );
                    s.store(value, to[row].get_unchecked_mut(at + channel..at + channel + S::LANES));
                }
            });
        }
        at += channels;
    }
    columns.len()
}

/// For the input's last pixels, and for CPUs without vectors.
#[inline(never)]
fn partial_vectors<T: Lane>(columns: &[Column], channels: usize, from: &[T], to: &mut [f32]) {
    let s = BASELINE;
    for (index, &[left, right, share]) in columns.iter().enumerate() {
        let share = s.splat(f32::from_bits(share));
        for channel in (0..channels).step_by(lanes(s)) {
            let [left, right] = [left, right].map(|pixel| &from[pixel as usize * channels + channel..]);
            s.store(mixed(s, left, right, share), &mut to[index * channels + channel..]);
        }
    }
}

#[inline(always)]
fn mixed<S: Simd, T: Lane>(s: S, first: &[T], second: &[T], share: S::F32) -> S::F32 {
    let first = T::floats(s, first);
    first + (T::floats(s, second) - first) * share
}

fn blend(isa: Isa, number: Number, rows: [&[f32]; 2], share: f32, to: &mut [u8]) {
    dispatch!(isa, |s| match number {
        Number::F32 => inlined!(mix(s, rows, share, cast_slice_mut(to)), |value, to| s.store(value, to)),
        Number::F16 if Fp16::<1>::new(isa).is_some() => {
            inlined!(mix(s, rows, share, cast_slice_mut(to)), |value, to| s.store_f16(value, to))
        }
        Number::I16 => {
            inlined!(mix(s, rows, share, cast_slice_mut(to)), |value, to| s.store_i16(rounded(s, value), to))
        }
        _ => inlined!(mix(s, rows, share, to), |value, to| s.store_bytes(rounded(s, value), to)),
    });
}

#[inline(always)]
fn rounded<S: Simd>(s: S, value: S::F32) -> S::I32 {
    s.round_to_int(value + s.splat(UPWARDS))
}

/// Stores the values that lie `share` of the way from the first slice to the second.
#[inline(always)]
fn mix<S: Simd, T>(
    s: S,
    [first, second]: [&[f32]; 2],
    share: f32,
    to: &mut [T],
    store: impl Fn(S::F32, &mut [T]),
) {
    let share = s.splat(share);
    let whole = to.len() - to.len() % S::LANES;
    let pairs = first[..whole].chunks_exact(S::LANES).zip(second[..whole].chunks_exact(S::LANES));
    for ((first, second), to) in pairs.zip(to.chunks_exact_mut(S::LANES)) {
        store(mixed(s, first, second, share), to);
    }
    if whole < to.len() {
        store(mixed(s, &first[whole..], &second[whole..], share), &mut to[whole..]);
    }
}
