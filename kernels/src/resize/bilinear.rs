//! Each input row is stretched once. An output row is then a flat blend of two stretched rows.
//!
//! No product is fused with an addition, so integers get the same bits on every CPU.

use bytemuck::{cast_slice, cast_slice_mut};

use super::Resize;
use crate::reduce::lanes::{Lane, inlined};
use crate::simd::{Fp16, MOST_LANES, Simd, lanes};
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
        let stretch = match number {
            Number::F32 => stretch::<f32>,
            Number::F16 if Fp16::<1>::new(isa).is_some() => stretch::<half::f16>,
            Number::I8 => stretch::<i8>,
            Number::U8 => stretch::<u8>,
            _ => stretch::<i16>,
        };
        cpu.split_with(output, to_len * width, to_len / 2, scratch, |first, part, scratch| {
            let (columns, scratch) = scratch.split_at_mut(3 * x.output);
            let columns: &mut [Column] = cast_slice_mut(columns);
            for (index, column) in columns.iter_mut().enumerate() {
                let ([left, right], share) = x.between(index);
                *column = [left as u32, right as u32, share.to_bits()];
            }
            let (even, odd) = scratch.split_at_mut(to_len + MOST_LANES);
            // Neighbouring rows differ in parity, so they never want the same place.
            let stretched = [even, odd];
            let mut held = [None; 2];
            for (row, to) in (first..).zip(part.chunks_exact_mut(to_len * width)) {
                let (rows, share) = y.between(row % y.output);
                let rows = rows.map(|at| row / y.output * y.input + at);
                for row in rows.into_iter().filter(|&row| held[row % 2].replace(row) != Some(row)) {
                    stretch(isa, columns, channels, &input[row * from_len * width..], stretched[row % 2]);
                }
                blend(isa, number, rows.map(|row| &*stretched[row % 2]), share, to);
            }
        });
    }
}

/// `from` goes on past its row where it can, and `to` by a vector: a pixel's last vector spills into the
/// next pixel, which then overwrites it.
fn stretch<T: Lane>(isa: Isa, columns: &[Column], channels: usize, from: &[u8], to: &mut [f32]) {
    let from: &[T] = cast_slice(from);
    dispatch!(isa.for_rows_of(channels), |s| {
        let mut at = 0;
        if channels <= lanes(s) {
            for &[left, right, share] in columns {
                let share = s.splat(f32::from_bits(share));
                // One check covers both pixels, but for the last of the input.
                let value = match from.get(..right as usize * channels + lanes(s)) {
                    Some(both) => {
                        let last = both.len() - lanes(s);
                        mixed(
                            s,
                            &both[last.min(left as usize * channels)..][..lanes(s)],
                            &both[last..],
                            share,
                        )
                    }
                    None => last_mixed(
                        s,
                        &from[left as usize * channels..],
                        &from[right as usize * channels..],
                        share,
                    ),
                };
                s.store(value, &mut to[at..at + lanes(s)]);
                at += channels;
            }
            return;
        }
        for &[left, right, share] in columns {
            let [left, right] = [&from[left as usize * channels..], &from[right as usize * channels..]];
            let share = s.splat(f32::from_bits(share));
            let to = &mut to[at..][..channels.next_multiple_of(lanes(s))];
            if let (Some(left), Some(right)) = (left.get(..to.len()), right.get(..to.len())) {
                let pairs = left.chunks_exact(lanes(s)).zip(right.chunks_exact(lanes(s)));
                for ((left, right), to) in pairs.zip(to.chunks_exact_mut(lanes(s))) {
                    s.store(mixed(s, left, right, share), to);
                }
            } else {
                for channel in (0..channels).step_by(lanes(s)) {
                    s.store(mixed(s, &left[channel..], &right[channel..], share), &mut to[channel..]);
                }
            }
            at += channels;
        }
    });
}

#[inline(always)]
fn last_mixed<S: Simd, T: Lane>(s: S, first: &[T], second: &[T], share: S::F32) -> S::F32 {
    std::hint::cold_path();
    mixed(s, first, second, share)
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
