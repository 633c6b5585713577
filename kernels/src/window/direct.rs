//! The plainest walk of a window, for kernels that treat each channel by itself: every output loads every tap.
//!
//! It takes any taps, stride and dilation, skips padding and needs no scratch. It is the quickest way where
//! windows are small or share few inputs.

#![allow(unsafe_code)]

use std::ops::Range;
use std::slice;

use super::{Window, overlapping};
use crate::simd::unrolled;

/// The vectors that a tile works on side by side.
const TILE: usize = 4;

/// What a kernel makes of the taps under one vector of channels. Its slices have [`Fold::LANES`] elements.
pub(crate) trait Fold: Copy {
    type Element;
    type Sum: Copy;
    const LANES: usize;
    /// It treats all channels alike, so a vector may span pixels.
    const IS_UNIFORM: bool;

    fn start(self, channel: usize) -> Self::Sum;
    /// `tap` counts through the whole window, row by row.
    fn add(self, sum: Self::Sum, values: &[Self::Element], tap: usize, channel: usize) -> Self::Sum;
    fn store(self, sum: Self::Sum, channel: usize, to: &mut [Self::Element]);

    #[inline(always)]
    fn store_two(self, sums: [Self::Sum; 2], channel: usize, [first, second]: [&mut [Self::Element]; 2]) {
        self.store(sums[0], channel, first);
        self.store(sums[1], channel, second);
    }
}

/// Neighbouring outputs of a row that have the same taps on the input.
pub(crate) struct Run<'a> {
    window: &'a Window,
    /// The first window's first tap on the input, in elements of the image.
    start: usize,
    rows: Range<usize>,
    taps: Range<usize>,
    pub pixels: usize,
}

/// The runs that cover some columns of output row `y`.
pub(crate) fn runs(window: &Window, y: usize, columns: Range<usize>) -> impl Iterator<Item = Run<'_>> {
    let rows = window.y.taps_inside(y);
    window.x.runs(columns).map(move |(outputs, taps)| {
        let corner = window.y.source(y, rows.start).zip(window.x.source(outputs.start, taps.start));
        let start = corner.map_or(0, |(y, x)| (y * window.x.input + x) * window.channels);
        Run { window, start, rows: rows.clone(), taps, pixels: outputs.len() }
    })
}

impl Run<'_> {
    /// How many taps of each window lie on the input.
    pub fn taps(&self) -> usize {
        self.rows.len() * self.taps.len()
    }

    /// Fills the run's pixels, which it takes off the front of `output`. The channels must fill a vector.
    #[inline(always)]
    pub fn fill<F: Fold>(&self, fold: F, image: &[F::Element], output: &mut &mut [F::Element]) {
        let Window { y, x, channels, .. } = *self.window;
        let len = self.pixels * channels;
        let to = output.split_off_mut(..len).expect("room for the run");
        assert!(channels >= F::LANES);
        if self.taps() > 0 {
            let down = (self.rows.len() - 1) * y.dilation * x.input;
            let across = (self.pixels - 1) * x.stride + (self.taps.len() - 1) * x.dilation;
            assert!(self.start + (down + across + 1) * channels <= image.len());
        }
        let from = image.as_ptr().wrapping_add(self.start);
        let step = x.stride * channels;
        // SAFETY: each tile keeps to the run's pixels, whose last tap the assertion covers.
        unsafe {
            if F::IS_UNIFORM && (x.stride == 1 || self.pixels == 1) && len >= TILE * F::LANES {
                for at in overlapping(len, TILE * F::LANES) {
                    self.tile::<F, TILE>(
                        fold,
                        (from.wrapping_add(at), F::LANES),
                        (&mut to[at..], F::LANES),
                        0,
                    );
                }
            } else if self.pixels >= TILE {
                for pixel in overlapping(self.pixels, TILE) {
                    for channel in overlapping(channels, F::LANES) {
                        let from = (from.wrapping_add(pixel * step + channel), step);
                        self.tile::<F, TILE>(
                            fold,
                            from,
                            (&mut to[pixel * channels + channel..], channels),
                            channel,
                        );
                    }
                }
            } else {
                for pixel in 0..self.pixels {
                    for channel in overlapping(channels, F::LANES) {
                        let from = (from.wrapping_add(pixel * step + channel), 0);
                        self.tile::<F, 1>(fold, from, (&mut to[pixel * channels + channel..], 0), channel);
                    }
                }
            }
        }
    }

    /// Computes `N` vectors. Each side comes with the elements from one vector to the next.
    ///
    /// # Safety
    /// The run's taps of each vector must be readable, and `to_step` at least a vector unless `N` is 1.
    #[inline(always)]
    unsafe fn tile<F: Fold, const N: usize>(
        &self,
        fold: F,
        (mut from, from_step): (*const F::Element, usize),
        (to, to_step): (&mut [F::Element], usize),
        channel: usize,
    ) {
        let Window { y, x, channels, .. } = *self.window;
        let mut sums = [fold.start(channel); N];
        for row in self.rows.clone() {
            let mut column = from;
            for tap in self.taps.clone() {
                unrolled!(index < N, {
                    // SAFETY: by the caller's promise.
                    let values = unsafe { slice::from_raw_parts(column.add(index * from_step), F::LANES) };
                    sums[index] = fold.add(sums[index], values, row * x.taps + tap, channel);
                });
                column = column.wrapping_add(x.dilation.wrapping_mul(channels));
            }
            from = from.wrapping_add(y.dilation.wrapping_mul(x.input * channels));
        }
        let to = to[..(N - 1) * to_step + F::LANES].as_mut_ptr();
        // SAFETY: the vectors are within the slice, and do not meet.
        let vector = |index: usize| unsafe { slice::from_raw_parts_mut(to.add(index * to_step), F::LANES) };
        unrolled!(pair < N / 2, {
            fold.store_two(
                [sums[2 * pair], sums[2 * pair + 1]],
                channel,
                [vector(2 * pair), vector(2 * pair + 1)],
            );
        });
        if N % 2 == 1 {
            fold.store(sums[N - 1], channel, vector(N - 1));
        }
    }
}
