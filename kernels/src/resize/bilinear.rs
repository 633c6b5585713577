//! Each input row is stretched once. An output row is then a flat blend of two stretched rows.
//!
//! No product is fused with an addition, so integers get the same bits on every CPU.

use bytemuck::{cast_slice, cast_slice_mut};

use super::Resize;
use crate::reduce::lanes::inlined;
use crate::reduce::{Coding, Number};
use crate::simd::Simd;
use crate::{Cpu, Isa, dispatch};

/// Makes integers round their ties up, as LiteRT's do.
const UPWARDS: f32 = 1.0 / 2048.0;

/// For a column of the output: the inputs on both sides, and the bits of the second's share.
type Column = [u32; 3];

impl Resize {
    /// The floats that each thread needs for [`Resize::bilinear`].
    pub fn scratch(&self) -> usize {
        let rows = self.x.output.saturating_mul(2).saturating_add(self.x.input).saturating_mul(self.channels);
        rows.saturating_add(self.x.output.saturating_mul(3))
    }

    /// `number` is `F32`, `I8`, `U8` or `I16`.
    pub fn bilinear(&self, cpu: &Cpu, number: Number, input: &[u8], output: &mut [u8], scratch: &mut [f32]) {
        let (Self { y, x, channels }, isa) = (*self, cpu.isa);
        let (from_len, to_len, width) = (x.input * channels, x.output * channels, number.width());
        cpu.split_with(output, to_len * width, to_len / 2, scratch, |first, part, scratch| {
            let (decoded, scratch) = scratch.split_at_mut(from_len);
            let (columns, scratch) = scratch.split_at_mut(3 * x.output);
            let columns: &mut [Column] = cast_slice_mut(columns);
            for (index, column) in columns.iter_mut().enumerate() {
                let ([left, right], share) = x.between(index);
                *column = [left as u32, right as u32, share.to_bits()];
            }
            let (even, odd) = scratch[..2 * to_len].split_at_mut(to_len);
            // Neighbouring rows differ in parity, so they never want the same place.
            let (stretched, mut held) = ([even, odd], [None; 2]);
            for (row, to) in (first..).zip(part.chunks_exact_mut(to_len * width)) {
                let (rows, share) = y.between(row % y.output);
                let rows = rows.map(|at| row / y.output * y.input + at);
                for row in rows.into_iter().filter(|&row| held[row % 2].replace(row) != Some(row)) {
                    let from = &input[row * from_len * width..][..from_len * width];
                    let from = if number == Number::F32 {
                        cast_slice(from)
                    } else {
                        Coding::plain(number).decode(isa, from, decoded);
                        &*decoded
                    };
                    dispatch!(isa, |s| stretch(s, columns, channels, from, stretched[row % 2]));
                }
                blend(isa, number, rows.map(|row| &*stretched[row % 2]), share, to);
            }
        });
    }
}

#[inline(always)]
fn stretch<S: Simd>(s: S, columns: &[Column], channels: usize, from: &[f32], to: &mut [f32]) {
    if channels == 1 {
        for (&[left, right, share], to) in columns.iter().zip(to) {
            let (left, right) = (from[left as usize], from[right as usize]);
            *to = left + (right - left) * f32::from_bits(share);
        }
        return;
    }
    // A last vector that is too long spills into the next pixel, which then overwrites it.
    let (whole, mut at) = (channels.next_multiple_of(S::LANES), 0);
    for &[left, right, share] in columns {
        let (left, right, share) =
            (left as usize * channels, right as usize * channels, s.splat(f32::from_bits(share)));
        let pixels =
            (from.get(left..left + whole), from.get(right..right + whole), to.get_mut(at..at + whole));
        if let (Some(left), Some(right), Some(to)) = pixels {
            let pairs = left.chunks_exact(S::LANES).zip(right.chunks_exact(S::LANES));
            for ((left, right), to) in pairs.zip(to.chunks_exact_mut(S::LANES)) {
                s.store(mixed(s, left, right, share), to);
            }
        } else {
            for channel in (0..channels).step_by(S::LANES) {
                s.store(
                    mixed(s, &from[left + channel..], &from[right + channel..], share),
                    &mut to[at + channel..],
                );
            }
        }
        at += channels;
    }
}

#[inline(always)]
fn mixed<S: Simd>(s: S, first: &[f32], second: &[f32], share: S::F32) -> S::F32 {
    let first = s.load(first);
    first + (s.load(second) - first) * share
}

fn blend(isa: Isa, number: Number, rows: [&[f32]; 2], share: f32, to: &mut [u8]) {
    dispatch!(isa, |s| match number {
        Number::F32 => inlined!(mix(s, rows, share, cast_slice_mut(to)), |value, to| s.store(value, to)),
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
    let (share, whole) = (s.splat(share), to.len() - to.len() % S::LANES);
    let pairs = first[..whole].chunks_exact(S::LANES).zip(second[..whole].chunks_exact(S::LANES));
    for ((first, second), to) in pairs.zip(to.chunks_exact_mut(S::LANES)) {
        store(mixed(s, first, second, share), to);
    }
    if whole < to.len() {
        store(mixed(s, &first[whole..], &second[whole..], share), &mut to[whole..]);
    }
}
