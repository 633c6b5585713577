//! Pooling. Small windows are taken [`direct`]ly, or [`sliding`]. Others are combined down the columns of whole rows first, then across.
//!
//! The first pass is flat, so it fills vectors at any number of channels, and large windows cost their
//! height plus their width. Integers pass through floats in an order that is the same on every CPU.

mod argmax;
mod direct;
mod sliding;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use argmax::{max_with_taps, unpool};
use bytemuck::{cast_slice, cast_slice_mut};
use half::f16;

use crate::parts::Part;
use crate::post::Clamp;
use crate::reduce::lanes::Lane;
use crate::simd::{Fp16, MOST_LANES, Simd, lanes};
use crate::window::{Axis, Window};
use crate::{Cpu, Isa, NoKernel, Number, Quantized, dispatch};

/// Padding counts for nothing in any of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Average,
    Max,
    /// The root of the mean square. Floats only.
    L2,
}

#[derive(Clone, Copy, Debug)]
pub struct Pool {
    pub kind: Kind,
    /// `F32`, `I8`, `U8` or `I16`. Also `F16`, but not for [`Kind::L2`], on a CPU that has its arithmetic.
    pub number: Number,
    /// Without dilation. Each window must touch the input.
    pub window: Window,
    /// In stored values.
    pub clamp: Clamp,
}

/// Makes an integer average round its ties away from zero, as LiteRT's does.
const AWAY_FROM_ZERO: f32 = 1.0 + 2.0 * f32::EPSILON;
/// Rows that are read side by side. More would evict each other from the cache.
const ROWS_AT_ONCE: usize = 4;
/// The floats of a row that the first pass takes at a time, unless a few windows have more.
const BLOCK: usize = 1 << 13;
/// A wider window takes long enough to look for a cancellation before each.
const MANY_TAPS: usize = 1024;

// How `combine` joins two values. An enum cannot be a const parameter.
const MAX: u8 = 0;
const SUM: u8 = 1;
const SQUARES: u8 = 2;

impl Pool {
    /// Whether this build can run it.
    pub fn check(&self) -> Result<(), NoKernel> {
        match self.number {
            Number::F32 => Part::PoolF32.require(),
            Number::F16 => Part::HalfArithmetic.require(),
            Number::I8 => Part::PoolInt8.require(),
            Number::U8 => Part::PoolUint8.require(),
            Number::I16 => Part::PoolInt16.require(),
            _ => Err(NoKernel::ForTypes),
        }
    }

    /// The floats that each thread needs.
    pub fn scratch(&self) -> usize {
        let Window { x, channels, .. } = self.window.upright();
        let outputs = self.block_outputs();
        let inputs = Axis { output: outputs, ..x }.padded().min(x.input);
        (inputs + outputs).saturating_mul(channels).saturating_add(MOST_LANES)
    }

    /// The most windows of a row that the two passes take at a time.
    fn block_outputs(&self) -> usize {
        let Window { x, channels, .. } = self.window.upright();
        (BLOCK / channels.max(1)).max(4 * x.taps).div_ceil(x.stride).min(x.output)
    }

    pub fn run(&self, cpu: &Cpu, input: &[u8], output: &mut [u8], scratch: &mut [f32]) {
        let pool = &Self { window: self.window.upright(), ..*self };
        let Window { y, x, channels, .. } = pool.window;
        let pixel = channels * self.number.width();
        let direct = direct::find(cpu.isa, pool);
        let work =
            (channels * x.stride.min(x.input)).saturating_mul(y.taps.min(y.input) + x.taps.min(x.input)) / 4;
        let slides = sliding::suits(cpu.isa, pool);
        cpu.split_with(output, pixel, work.max(1), scratch, |first, part, scratch| {
            if slides {
                return sliding::averages(pool, cpu.isa, first, cast_slice(input), cast_slice_mut(part));
            }
            pool.window.for_each_span(first, [pixel; 2], input, part, |image, y, columns, to| match direct {
                _ if cpu.gives_up() => {}
                Some(direct) => direct(pool, cpu.isa, image, y, columns, to),
                None => {
                    let most = pool.block_outputs();
                    for (first, to) in columns.step_by(most).zip(to.chunks_mut(most * pixel)) {
                        pool.in_two_passes(cpu, image, y, first..first + to.len() / pixel, to, scratch);
                    }
                }
            });
        });
    }

    /// Computes some columns of output row `y`.
    fn in_two_passes(
        &self,
        cpu: &Cpu,
        image: &[u8],
        y: usize,
        outputs: Range<usize>,
        to: &mut [u8],
        scratch: &mut [f32],
    ) {
        let Window { x, channels, .. } = self.window;
        let down = match (self.number, self.kind) {
            (Number::I8, Kind::Max) if Part::PoolInt8.is_built() => down::<i8, MAX>,
            (Number::I8, _) if Part::PoolInt8.is_built() => down::<i8, SUM>,
            (Number::U8, Kind::Max) if Part::PoolUint8.is_built() => down::<u8, MAX>,
            (Number::U8, _) if Part::PoolUint8.is_built() => down::<u8, SUM>,
            (Number::I16, Kind::Max) if Part::PoolInt16.is_built() => down::<i16, MAX>,
            (Number::I16, _) if Part::PoolInt16.is_built() => down::<i16, SUM>,
            (Number::F16, Kind::Max) if Fp16::<1>::new(cpu.isa).is_some() => down::<f16, MAX>,
            (Number::F16, _) if Fp16::<1>::new(cpu.isa).is_some() => down::<f16, SUM>,
            _ if !Part::PoolF32.is_built() => unreachable!("no plan has a part that was left out"),
            (_, Kind::Max) => down::<f32, MAX>,
            (_, Kind::Average) => down::<f32, SUM>,
            (_, Kind::L2) => down::<f32, SQUARES>,
        };
        let across = if self.kind == Kind::Max { Self::across::<MAX> } else { Self::across::<SUM> };

        let rows = covered(self.window.y, y);
        let inputs = covered(x, outputs.start).start..covered(x, outputs.end - 1).end;
        let pixel = channels * self.number.width();
        let from = &image
            [(rows.start * x.input + inputs.start) * pixel..((rows.end - 1) * x.input + inputs.end) * pixel];
        let len = inputs.len() * channels;
        let (columns, results) = scratch.split_at_mut(len + MOST_LANES);
        // Lanes past the row are computed and dropped: they must not be slow denormals.
        columns[len..].fill(0.0);
        down(cpu.isa, from, x.input * channels, &mut columns[..len]);
        let before = x.before.saturating_sub(outputs.start * x.stride);
        let x = Axis { input: inputs.len(), output: outputs.len(), before, ..x };
        if self.number == Number::F32 {
            across(self, cpu, x, columns, rows.len(), cast_slice_mut(to));
        } else {
            let results = &mut results[..outputs.len() * channels];
            across(self, cpu, x, columns, rows.len(), results);
            Quantized::plain(self.number).encode(cpu.isa, results, to);
        }
    }

    /// Combines the columns of each window of a row, and finishes its result.
    fn across<const OP: u8>(&self, cpu: &Cpu, x: Axis, columns: &[f32], rows: usize, results: &mut [f32]) {
        let Self { kind, window: Window { channels, .. }, clamp, .. } = *self;
        let nudge = if matches!(self.number, Number::F32 | Number::F16) { 1.0 } else { AWAY_FROM_ZERO };
        // At stride 1 the whole windows are one flat run, which fills vectors at any number of channels.
        let whole_end = (x.before + x.input + 1).saturating_sub(x.taps).min(x.output);
        let mut pixel = 0;
        dispatch!(cpu.isa, |s| while pixel < x.output {
            let taps = covered(x, pixel);
            if taps.len() > MANY_TAPS && cpu.gives_up() {
                return;
            }
            let joins = x.stride == 1 && taps.len() == x.taps && x.taps <= MANY_TAPS;
            let count = if joins { whole_end - pixel } else { 1 };
            let factor = s.splat(nudge / (rows as f32 * taps.len() as f32));
            let window = &columns[taps.start * channels..];
            let last = (taps.len() - 1) * channels;
            let to = &mut results[pixel * channels..];
            // A last vector that is too long spills into the next pixel, which then overwrites it.
            for first in (0..(count * channels).div_ceil(lanes(s))).map(|index| index * lanes(s)) {
                let window = &window[first..][..last + lanes(s)];
                let mut value = s.load(&window[last..]);
                let mut at = 0;
                while at < last {
                    value = combine::<_, OP>(s, value, s.load(&window[at..][..lanes(s)]));
                    at += channels;
                }
                if OP == SUM {
                    value = if kind == Kind::L2 { s.sqrt(value * factor) } else { value * factor };
                }
                s.store(clamp.apply(s, value), &mut to[first..]);
            }
            pixel += count;
        });
    }
}

/// The inputs under a window without dilation.
#[inline(always)]
fn covered(axis: Axis, output: usize) -> Range<usize> {
    let start = output * axis.stride;
    start.saturating_sub(axis.before)..(start + axis.taps - axis.before).min(axis.input)
}

#[inline(always)]
fn combine<S: Simd, const OP: u8>(s: S, so_far: S::F32, value: S::F32) -> S::F32 {
    match OP {
        MAX => s.max(so_far, value),
        SUM => so_far + value,
        _ => s.mul_add(value, value, so_far),
    }
}

/// Combines rows of `T`, each as long as `columns`, and `pitch` from the next.
fn down<T: Lane, const OP: u8>(isa: Isa, rows: &[u8], pitch: usize, columns: &mut [f32]) {
    dispatch!(isa, |s| {
        for (index, rows) in cast_slice::<_, T>(rows).chunks(ROWS_AT_ONCE * pitch).enumerate() {
            let len = columns.len();
            let mut at = 0;
            while at + 4 * lanes(s) <= len {
                down_vectors::<_, T, OP, 4>(
                    s,
                    &rows[at..],
                    pitch,
                    index == 0,
                    &mut columns[at..][..4 * lanes(s)],
                );
                at += 4 * lanes(s);
            }
            for (vector, to) in columns[at..].chunks_mut(lanes(s)).enumerate() {
                down_vectors::<_, T, OP, 1>(s, &rows[at + vector * lanes(s)..], pitch, index == 0, to);
            }
        }
    });
}

#[inline(always)]
fn down_vectors<S: Simd, T: Lane, const OP: u8, const N: usize>(
    s: S,
    rows: &[T],
    pitch: usize,
    first: bool,
    to: &mut [f32],
) {
    let mut values = [s.splat(if OP == MAX { f32::NEG_INFINITY } else { 0.0 }); N];
    if !first {
        for (index, value) in values.iter_mut().enumerate() {
            *value = s.load(&to[index * S::LANES..]);
        }
    }
    let mut at = 0;
    while let Some(row) = rows.get(at..at + to.len()) {
        for (index, value) in values.iter_mut().enumerate() {
            *value = combine::<S, OP>(s, *value, T::floats(s, &row[index * S::LANES..]));
        }
        at += pitch;
    }
    for (index, value) in values.into_iter().enumerate() {
        s.store(value, &mut to[index * S::LANES..]);
    }
}
