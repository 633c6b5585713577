//! Where the greatest or least element of each line is.

use bytemuck::{cast_slice, cast_slice_mut};

use super::lanes::{Lane, greatest, iota, padded};
use super::{Extent, planes};
use crate::simd::{MOST_LANES, Simd};
use crate::{Cpu, Isa, Number, dispatch};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extreme {
    Greatest,
    Least,
}

/// Gives each line's first extreme as one little-endian integer of the words that it has in
/// `positions`. NaNs are passed over, and a line of nothing else gives 0.
pub fn arg_extreme(
    cpu: &Cpu,
    extreme: Extreme,
    number: Number,
    extent: Extent,
    input: &[u8],
    positions: &mut [u32],
) {
    let words = positions.len() / extent.lines();
    let search = Search { extent, words, sign: if extreme == Extreme::Greatest { 1.0 } else { -1.0 } };
    extent.split(cpu, positions, words, |first, part| {
        let input = &input[first * number.width()..];
        let lines = part.len() / words;
        part.fill(0);
        if extent.inner > 1 || !planes::suit(extent.len, size_of::<f32>(), lines) {
            return search.run(cpu.isa, number, input, part);
        }
        planes::for_each(cpu.isa, input, number.width(), extent.len, lines, &mut |rows, planes, inner| {
            let search = Search { extent: Extent { inner, ..extent }, ..search };
            search.run(cpu.isa, number, planes, &mut part[rows.start * words..rows.end * words]);
        });
    });
}

#[derive(Clone, Copy)]
struct Search {
    extent: Extent,
    words: usize,
    /// Turns the wanted extreme into the greatest.
    sign: f32,
}

impl Search {
    fn run(self, isa: Isa, number: Number, input: &[u8], positions: &mut [u32]) {
        // Vectors count positions in floats.
        let short = self.extent.len < 1 << 22;
        match number {
            Number::F32 if short => {
                dispatch!(isa, |s| self.vectors::<_, f32>(s, cast_slice(input), positions))
            }
            Number::I8 if short => dispatch!(isa, |s| self.vectors::<_, i8>(s, cast_slice(input), positions)),
            Number::U8 if short => dispatch!(isa, |s| self.vectors::<_, u8>(s, input, positions)),
            _ => self.keys(number, input, positions),
        }
    }

    #[inline(always)]
    fn vectors<S: Simd, T: Lane>(self, s: S, input: &[T], positions: &mut [u32]) {
        let Extent { len, inner, .. } = self.extent;
        if inner == 1 {
            for (row, position) in positions.iter_mut().step_by(self.words).enumerate() {
                *position = self.in_row(s, &input[row * len..]);
            }
            return;
        }
        for (index, positions) in positions.chunks_mut(S::LANES * self.words).enumerate() {
            let input = &input[index * S::LANES..];
            let sign = s.splat(self.sign);
            let mut best = s.splat(f32::NEG_INFINITY);
            let mut at = s.splat(0.0);
            let mut here = s.splat(0.0);
            for row in 0..len {
                let value = T::floats(s, &input[row * inner..]) * sign;
                at = s.select(s.less(best, value), here, at);
                best = s.select(s.less(best, value), value, best);
                here = here + s.splat(1.0);
            }
            if self.words == 1 && s.mask_bits(s.equal(best, s.splat(f32::NEG_INFINITY))) == 0 {
                s.store_i32(s.round_to_int(at), cast_slice_mut(positions));
                continue;
            }
            let mut lanes = [0; MOST_LANES];
            s.store_i32(s.round_to_int(at), &mut lanes);
            for (lane, (to, at)) in positions.iter_mut().step_by(self.words).zip(lanes).enumerate() {
                *to = self.past_nans(&input[lane..], at as u32);
            }
        }
    }

    /// The slice goes on past the row, so that its last vector loads whole.
    #[inline(always)]
    fn in_row<S: Simd, T: Lane>(self, s: S, row: &[T]) -> u32 {
        let lowest = s.splat(f32::NEG_INFINITY);
        // Positions count down, so that the first is the greatest.
        let mut best = lowest;
        let mut at = s.splat(0.0);
        let mut here = s.splat(0.0) - iota(s);
        for first in (0..self.extent.len).step_by(S::LANES) {
            let value = T::floats(s, &row[first..]) * s.splat(self.sign);
            let value = padded(s, value, self.extent.len - first, f32::NEG_INFINITY);
            let better = s.less(best, value);
            (best, at) = (s.select(better, value, best), s.select(better, here, at));
            here = here - s.splat(S::LANES as f32);
        }
        let first = greatest(s, s.select(s.equal(best, s.splat(greatest(s, best))), at, lowest));
        self.past_nans(row, -first as u32)
    }

    /// Vectors give position 0 where nothing beats infinity. If a NaN is there, the first number wins.
    #[inline(always)]
    fn past_nans<T: Lane>(self, line: &[T], position: u32) -> u32 {
        let Extent { len, inner, .. } = self.extent;
        let is_nan = |at: usize| bytemuck::try_cast::<T, f32>(line[at * inner]).is_ok_and(f32::is_nan);
        if is_nan(0) && position == 0 {
            (1..len).find(|&at| !is_nan(at)).unwrap_or(0) as u32
        } else {
            position
        }
    }

    fn keys(self, number: Number, input: &[u8], positions: &mut [u32]) {
        let Extent { len, inner, .. } = self.extent;
        for (line, position) in positions.iter_mut().step_by(self.words).enumerate() {
            let start = if inner == 1 { line * len } else { line };
            let is_nan = |key| number.is_float() && key == 0;
            let mut best = number.key(input, start);
            for at in 1..len {
                let key = number.key(input, start + at * inner);
                let beats = if self.sign > 0.0 { key > best } else { key < best };
                if !is_nan(key) && (beats || is_nan(best)) {
                    (best, *position) = (key, at as u32);
                }
            }
        }
    }
}
