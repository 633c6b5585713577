//! The plainest walk of a window, for kernels that treat each channel by itself: every output loads every tap.
//!
//! It takes any taps, stride and dilation, skips padding and needs no scratch. It is the quickest way where
//! windows are small or share few inputs.

#![allow(unsafe_code)]

use std::ops::Range;
use std::slice;

use super::{Window, overlapping};
use crate::simd::{opaque, unrolled};

/// The vectors that a tile works on side by side.
const TILE: usize = 4;
/// Or so many of one pixel, which reads memory in order, if it has the channels.
const WIDE_TILE: usize = 8;

/// What a kernel makes of the taps under vectors of channels. Its slices have [`Fold::LANES`] elements.
///
/// A tile first narrows it to the channels that it has, so that constant offsets among them need no checks.
pub(crate) trait Fold: Copy {
    type Element;
    type Sum: Copy;
    const LANES: usize;
    /// It treats all channels alike, so a vector may span pixels.
    const IS_UNIFORM: bool;
    /// Each input channel feeds [`Fold::multiplier`] outputs, so a vector takes one input for each tap.
    const SPREADS: bool = false;
    /// Its layers often have the channels for a [`WIDE_TILE`].
    const IS_WIDE: bool = true;

    #[inline(always)]
    fn multiplier(self) -> usize {
        1
    }

    /// For `len` output channels from `first` on.
    #[inline(always)]
    fn for_channels(self, _first: usize, _len: usize) -> Self {
        self
    }

    /// For one tap of those channels. Taps count through the whole window, row by row.
    ///
    /// # Safety
    /// The tap must be one of the window's, and `len` that which [`Fold::for_channels`] took.
    #[inline(always)]
    unsafe fn for_tap(self, _tap: usize, _len: usize) -> Self {
        self
    }

    fn start(self, channel: usize) -> Self::Sum;
    fn add(self, sum: Self::Sum, values: &[Self::Element], channel: usize) -> Self::Sum;
    fn store(self, sum: Self::Sum, channel: usize, to: &mut [Self::Element]);
}

/// Neighbouring outputs of a row that have the same taps on the input.
pub(crate) struct Run {
    /// A copy, which the compiler can keep in registers across stores.
    pub window: Window,
    /// The first window's first tap on the input, in elements of the image.
    pub start: usize,
    pub rows: Range<usize>,
    pub taps: Range<usize>,
    pub pixels: usize,
}

/// The runs that cover some columns of output row `y`.
pub(crate) fn runs(window: &Window, y: usize, columns: Range<usize>) -> impl Iterator<Item = Run> {
    let rows = window.y.taps_inside(y);
    window.x.runs(columns).map(move |(outputs, taps)| {
        let corner = window.y.source(y, rows.start).zip(window.x.source(outputs.start, taps.start));
        let start = corner.map_or(0, |(y, x)| (y * window.x.input + x) * window.channels);
        Run { window: *window, start, rows: rows.clone(), taps, pixels: outputs.len() }
    })
}

impl Run {
    /// How many taps of each window lie on the input.
    pub fn taps(&self) -> usize {
        self.rows.len() * self.taps.len()
    }

    /// Checks that an image of so many elements has all its taps.
    #[inline(always)]
    pub fn assert_within(&self, image_len: usize) {
        let Window { y, x, channels, .. } = self.window;
        if self.taps() > 0 {
            let down = (self.rows.len() - 1) * y.dilation * x.input;
            let across = (self.pixels - 1) * x.stride + (self.taps.len() - 1) * x.dilation;
            assert!(self.start + (down + across + 1) * channels <= image_len);
        }
    }

    /// Fills the run's pixels, which it takes off the front of `output`. The channels must fill a vector, or
    /// for a fold that spreads, the multiplier.
    #[inline(always)]
    pub fn fill<F: Fold>(self, fold: F, image: &[F::Element], output: &mut &mut [F::Element]) {
        let Window { x, channels, .. } = self.window;
        // Each group is one input channel's outputs, or all there are.
        let (groups, group) = if F::SPREADS { (channels, fold.multiplier()) } else { (1, channels) };
        let pixel_len = groups * group;
        let len = self.pixels * pixel_len;
        let to = output.split_off_mut(..len).expect("room for the run");
        assert!(group >= F::LANES);
        self.assert_within(image.len());
        let from = image.as_ptr().wrapping_add(self.start);
        let step = x.stride * channels;
        let flat = TILE * F::LANES;
        let wide = WIDE_TILE * F::LANES;
        // SAFETY: each tile keeps to the run's pixels, whose last tap the assertion covers.
        unsafe {
            if F::IS_UNIFORM && (x.stride == 1 || self.pixels == 1) && len >= flat {
                for at in overlapping(len, flat) {
                    self.tile::<F, TILE, true>(
                        fold,
                        (from.wrapping_add(at), F::LANES),
                        (&mut to[at..], F::LANES),
                        0,
                    );
                }
                return;
            }
            for index in 0..groups {
                let source = |pixel: usize, channel: usize| {
                    from.wrapping_add(pixel * step + if F::SPREADS { index } else { channel })
                };
                let first = index * group;
                if F::IS_WIDE && (group.is_multiple_of(wide) || group >= 4 * wide) {
                    for pixel in 0..self.pixels {
                        for channel in overlapping(group, wide) {
                            let from = (source(pixel, channel), if F::SPREADS { 0 } else { F::LANES });
                            let to = (&mut to[pixel * pixel_len + first + channel..], F::LANES);
                            self.tile::<F, WIDE_TILE, true>(fold, from, to, first + channel);
                        }
                    }
                } else if self.pixels >= TILE {
                    for pixel in overlapping(self.pixels, TILE) {
                        for channel in overlapping(group, F::LANES) {
                            let to = (&mut to[pixel * pixel_len + first + channel..], pixel_len);
                            self.tile::<F, TILE, false>(
                                fold,
                                (source(pixel, channel), step),
                                to,
                                first + channel,
                            );
                        }
                    }
                } else {
                    for pixel in 0..self.pixels {
                        for channel in overlapping(group, F::LANES) {
                            let to = (&mut to[pixel * pixel_len + first + channel..], 0);
                            self.tile::<F, 1, false>(fold, (source(pixel, channel), 0), to, first + channel);
                        }
                    }
                }
            }
        }
    }

    /// Computes `N` vectors: of neighbouring channels if `ACROSS`, else of the same ones. Each side comes
    /// with the elements from one vector to the next.
    ///
    /// # Safety
    /// The run's taps of each vector must be readable.
    #[inline(always)]
    unsafe fn tile<F: Fold, const N: usize, const ACROSS: bool>(
        &self,
        fold: F,
        (from, from_step): (*const F::Element, usize),
        (to, to_step): (&mut [F::Element], usize),
        channel: usize,
    ) {
        let Window { y, x, channels, .. } = self.window;
        let apart = if ACROSS { F::LANES } else { 0 };
        let width = (N - 1) * apart + F::LANES;
        let inputs = if F::SPREADS { 1 } else { F::LANES };
        let fold = fold.for_channels(channel, width);
        let mut sums = [fold.start(0); N];
        unrolled!(index < N, { sums[index] = fold.start(index * apart) });
        // One offset serves all the vectors.
        let mut start = 0usize;
        for row in self.rows.clone() {
            let mut at = start;
            for tap in self.taps.clone() {
                // SAFETY: the run's taps are among the window's.
                let fold = unsafe { fold.for_tap(row * x.taps + tap, width) };
                unrolled!(index < N, {
                    // SAFETY: by the caller's promise.
                    let values =
                        unsafe { slice::from_raw_parts(from.add(index * from_step).add(at), inputs) };
                    sums[index] = fold.add(sums[index], values, index * apart);
                });
                at = opaque(at.wrapping_add(x.dilation.wrapping_mul(channels)));
            }
            start = start.wrapping_add(y.dilation.wrapping_mul(x.input * channels));
        }
        let to = to[..(N - 1) * to_step + F::LANES].as_mut_ptr();
        unrolled!(index < N, {
            // SAFETY: the vectors are within the slice.
            let vector = unsafe { slice::from_raw_parts_mut(to.add(index * to_step), F::LANES) };
            fold.store(sums[index], index * apart, vector);
        });
    }
}
