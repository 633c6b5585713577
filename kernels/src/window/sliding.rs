//! A 3x3 window of floats that slides along two rows of output at once, one vector of channels at a time.
//!
//! Each input is loaded once for all the windows of those rows that hold it, and a filter stays in registers. Padding
//! counts as zero. Every sum takes its taps column by column, however the rows pair up.

#![allow(unsafe_code)]

use std::ops::Range;
use std::slice;

use super::{Axis, Phase, Window, overlapping};
use crate::Isa;
use crate::arch::TUNING;
use crate::simd::{MOST_LANES, Simd, opaque_pointer, unrolled};

pub(crate) const TAPS: usize = 3;
/// The input rows under two rows of output at stride 2.
const MOST_INPUT_ROWS: usize = 5;
/// The most windows in one walk. The next channels then find in cache the lines that they share or that were prefetched.
const STRIP: usize = 32;

/// What a kernel makes of the taps under one vector of channels.
pub(crate) trait Fold<S: Simd>: Copy {
    fn start(self) -> S::F32;
    /// Taps count through the whole window, row by row.
    fn add(self, sum: S::F32, value: S::F32, tap: usize) -> S::F32;
    /// For a window with so many taps on the input.
    fn finish(self, sum: S::F32, taps: usize) -> S::F32;
}

#[inline]
pub(crate) fn suits(isa: Isa, window: &Window) -> bool {
    let slides = |axis: Axis| axis.taps == TAPS && matches!((axis.stride, axis.dilation), (1, _) | (2, 1));
    let fills_vectors = isa.has_vectors() && window.channels >= isa.lanes();
    TUNING.slides
        && fills_vectors
        && slides(window.y)
        && slides(window.x)
        && window.y.stride == window.x.stride
}

/// Some columns of one row of output, or of two whose windows share input rows.
pub(crate) struct Rows<'a> {
    /// The rows under the windows, where they are not padding. All have the image's width.
    inputs: [Option<&'a [f32]>; MOST_INPUT_ROWS],
    /// The elements from the first row of output to the second, if there is one.
    second: Option<usize>,
    x: Axis,
    columns: Range<usize>,
    channels: usize,
}

/// Calls `task` on all the pixels from `first` on that `output` has room for, with the output from their first one on.
/// Then `done` gets them, while they are in cache.
pub(crate) fn for_each_pair(
    window: &Window,
    mut first: usize,
    input: &[f32],
    mut output: &mut [f32],
    task: &dyn Fn(&Rows, &mut [f32]),
    done: &dyn Fn(&mut [f32]),
) {
    let Window { y, x, channels, .. } = *window;
    let from_len = x.input * channels;
    let to_len = x.output * channels;
    while !output.is_empty() {
        let (image, top, left) = window.place(first);
        let columns = left..x.output.min(left + output.len() / channels);
        // At stride 1, the rows that share inputs are a dilation apart.
        let whole_rows = if left == 0 { (output.len() / to_len).min(y.output - top) } else { 0 };
        let height = whole_rows.min(y.dilation.saturating_mul(2)).max(1);
        let group = output.split_off_mut(..height * columns.len() * channels).expect("whole pixels");
        for row in 0..height.min(y.dilation) {
            let second = (row + y.dilation < height).then(|| y.dilation * to_len);
            let mut inputs = [None; MOST_INPUT_ROWS];
            for (tap, from) in inputs[..TAPS + second.map_or(0, |_| y.stride)].iter_mut().enumerate() {
                *from = y
                    .source(top + row, tap)
                    .map(|at| &input[(image * y.input + at) * from_len..][..from_len]);
            }
            let strips = columns.len().div_ceil(STRIP.saturating_mul(x.dilation));
            let width = columns.len().div_ceil(strips);
            for start in columns.clone().step_by(width) {
                let rows =
                    Rows { inputs, second, x, columns: start..columns.end.min(start + width), channels };
                task(&rows, &mut group[row * to_len + (start - left) * channels..]);
            }
        }
        done(group);
        first += height * columns.len();
    }
}

impl Rows<'_> {
    /// `fold_from` gives the fold for the vector that starts at a channel.
    #[inline(always)]
    pub fn fill<S: Simd, F: Fold<S>, const STRIDE: usize>(
        &self,
        s: S,
        output: &mut [f32],
        fold_from: impl Fn(usize) -> F,
    ) {
        match self.second {
            Some(pitch) => self.slide::<S, F, STRIDE, 2>(s, output, pitch, fold_from),
            None => self.slide::<S, F, STRIDE, 1>(s, output, 0, fold_from),
        }
    }

    #[inline(always)]
    fn slide<S: Simd, F: Fold<S>, const STRIDE: usize, const ROWS: usize>(
        &self,
        s: S,
        output: &mut [f32],
        output_pitch: usize,
        fold_from: impl Fn(usize) -> F,
    ) {
        let Self { inputs, x, channels, .. } = *self;
        assert!(
            channels >= S::LANES && (ROWS - 1) * output_pitch + self.columns.len() * channels <= output.len()
        );
        // The steps from a window's first column to its last.
        let lag = (TAPS - 1) / STRIDE;
        let pitch = x.dilation.wrapping_mul(channels);
        let end = (x.input * channels + 1).saturating_sub(S::LANES);
        let mut heights = [0; ROWS];
        unrolled!(row < ROWS, {
            unrolled!(tap < TAPS, { heights[row] += usize::from(inputs[row * STRIDE + tap].is_some()) })
        });
        // A row of padding is one vector, on which the walk stands still.
        let zeros = [0.0; MOST_LANES];
        let mut pitches = [0; MOST_INPUT_ROWS];
        unrolled!(row < MOST_INPUT_ROWS, { pitches[row] = inputs[row].map_or(0, |_| pitch) });

        for phase in Phase::all(x, self.columns.clone()) {
            for channel in overlapping(channels, S::LANES) {
                let fold = fold_from(channel);
                // Before the row it wraps below zero.
                let mut at = phase.input.wrapping_mul(channels).wrapping_add(channel);
                let mut from = [zeros.as_ptr(); MOST_INPUT_ROWS];
                unrolled!(row < MOST_INPUT_ROWS, {
                    from[row] = inputs[row].map_or(from[row], |input| input.as_ptr().wrapping_add(at));
                });
                let mut to = output.as_mut_ptr().wrapping_add(phase.output * channels + channel);
                // Of the unfinished windows, the newest first: their sums, and their columns on the input.
                let mut sums = [[fold.start(); ROWS]; TAPS];
                let mut widths = [0; TAPS];
                for step in 0..phase.count + lag {
                    unrolled!(column < STRIDE, {
                        if at >= end {
                            std::hint::cold_path();
                        } else {
                            unrolled!(row < (ROWS - 1) * STRIDE + TAPS, {
                                // SAFETY: it is on the zeros, or at `at` in its row, which is below `end`.
                                let value = s.load(unsafe { slice::from_raw_parts(from[row], S::LANES) });
                                spread::<S, F, STRIDE, ROWS>(fold, &mut sums, [row, column], value);
                            });
                            unrolled!(age < TAPS, {
                                widths[age] += usize::from(age * STRIDE + column < TAPS)
                            });
                        }
                        at = at.wrapping_add(pitch);
                        unrolled!(row < (ROWS - 1) * STRIDE + TAPS, {
                            from[row] = opaque_pointer(from[row].wrapping_add(pitches[row]));
                        });
                    });
                    if step >= lag {
                        unrolled!(row < ROWS, {
                            // SAFETY: the assertion covers the phase's pixels, and `channel` starts a whole vector.
                            let to =
                                unsafe { slice::from_raw_parts_mut(to.add(row * output_pitch), S::LANES) };
                            s.store(fold.finish(sums[lag][row], heights[row] * widths[lag]), to);
                        });
                        to = to.wrapping_add(phase.apart * channels);
                    }
                    sums = [[fold.start(); ROWS], sums[0], sums[1]];
                    widths = [0, widths[0], widths[1]];
                }
            }
        }
    }
}

/// Adds the input at a row and a column of a step to each window that holds it.
#[inline(always)]
fn spread<S: Simd, F: Fold<S>, const STRIDE: usize, const ROWS: usize>(
    fold: F,
    sums: &mut [[S::F32; ROWS]; TAPS],
    [row, column]: [usize; 2],
    value: S::F32,
) {
    unrolled!(age < TAPS, {
        unrolled!(window < ROWS, {
            let down = row.wrapping_sub(window * STRIDE);
            let across = age * STRIDE + column;
            if down < TAPS && across < TAPS {
                sums[age][window] = fold.add(sums[age][window], value, down * TAPS + across);
            }
        })
    });
}
