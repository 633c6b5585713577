//! Float rows, in tiles of a few pixels by one vector of channels.
//!
//! A tile keeps its sums in registers, and loads each input once for each row of the filter. Taps on
//! padding are skipped. Every sum takes its taps in the filter's order, whatever the tile and the CPU.

#![allow(unsafe_code)]

use std::ops::Range;
use std::slice;

use bytemuck::{Pod, cast_slice_mut};
use half::f16;

use super::elements;
use crate::arch::TUNING;
use crate::parts::Part;
use crate::post::{Clamp, Curve};
use crate::reduce::lanes::{inlined, update};
use crate::simd::{Arithmetic, Fp16, LINE, is_portable, opaque_pointer, unrolled};
use crate::window::{Axis, Phase, Window, overlapping};
use crate::{Isa, dispatch};

/// The pixels of a tile whose columns lie far apart.
const FEW: usize = TUNING.scattered_tile_pixels;
/// In place of a tile's number of taps across.
const ANY: usize = 0;
/// Those of one register.
pub(super) const LEAST_F16_CHANNELS: usize = 8;

/// A type of float that has tiles.
pub(super) trait Element: Pod {
    /// Computes these columns of a row, with a curve.
    fn span(row: &Row<Self>, isa: Isa, curve: Curve, columns: Range<usize>, output: &mut [Self]);
}

/// Fills `output` with the pixels from `first` on.
pub(super) fn pixels<T: Element>(
    isa: Isa,
    (weights, bias): (&[T], &[T]),
    (clamp, curve): (Clamp, Curve),
    window: &Window,
    first: usize,
    input: &[u8],
    output: &mut [u8],
) {
    window.for_each_span(
        first,
        [bias.len(); 2],
        elements(input),
        cast_slice_mut(output),
        |image, y, columns, to| {
            T::span(&Row::new(window, image, y, weights, bias, clamp), isa, curve, columns, to);
        },
    );
}

/// What one row of output is made from. The constructor cuts each slice to its exact extent.
#[derive(Clone, Copy)]
pub(super) struct Row<'a, T> {
    /// From the first input row that lies under a tap, to the end of the last.
    input: &'a [T],
    input_pitch: usize,
    /// The rows of the filter that lie on the input.
    weights: &'a [T],
    rows: usize,
    bias: &'a [T],
    x: Axis,
    clamp: Clamp,
}

impl<'a, T: Copy> Row<'a, T> {
    pub fn new(
        window: &Window,
        image: &'a [T],
        y: usize,
        weights: &'a [T],
        bias: &'a [T],
        clamp: Clamp,
    ) -> Self {
        let x = window.x;
        let taps = window.y.taps_inside(y);
        let row_len = x.input * bias.len();
        let filter_row = x.taps * bias.len();
        let input = match window.y.source(y, taps.start) {
            Some(top) if !taps.is_empty() => {
                &image[top * row_len..][..((taps.len() - 1) * window.y.dilation + 1) * row_len]
            }
            _ => &[],
        };
        let rows = if input.is_empty() { 0 } else { taps.len() };
        let weights = &weights[taps.start * filter_row..][..rows * filter_row];
        Self { input, input_pitch: window.y.dilation.wrapping_mul(row_len), weights, rows, bias, x, clamp }
    }

    /// `NARROW` says that the channels do not fill one vector.
    #[inline(always)]
    fn tiles<
        S: Arithmetic<Element = T>,
        const TAPS: usize,
        const STRIDE: usize,
        const PIXELS: usize,
        const NARROW: bool,
    >(
        self,
        s: S,
        columns: Range<usize>,
        output: &mut [T],
    ) {
        // The tiles of all phases take their turn, so that memory is read in order.
        let apart = Phase::all(self.x, columns.clone()).len();
        for start in (0..columns.len()).step_by(PIXELS * apart.max(1)) {
            for first in start..columns.len().min(start + apart) {
                let left = columns.len() - first;
                let tile = Phase {
                    input: ((columns.start + first) * self.x.stride).wrapping_sub(self.x.before),
                    output: first,
                    apart,
                    count: if left > (PIXELS - 1) * apart { PIXELS } else { left.div_ceil(apart) },
                };
                if const { TAPS == ANY } {
                    self.any_tile::<_, PIXELS, NARROW>(s, tile, output);
                } else {
                    self.fixed_tile::<_, TAPS, STRIDE, PIXELS>(s, tile, output);
                }
            }
        }
    }

    /// A tile whose columns are each a dilation apart, so that which are padding is one set of bits.
    #[inline(always)]
    fn fixed_tile<S: Arithmetic<Element = T>, const TAPS: usize, const STRIDE: usize, const PIXELS: usize>(
        self,
        s: S,
        tile: Phase,
        to: &mut [T],
    ) {
        let on_input = |column: usize| tile.input.wrapping_add(column * self.x.dilation) < self.x.input;
        let mut first = 0;
        let mut end = (tile.count - 1) * STRIDE + TAPS;
        if const { TAPS == 3 } {
            // The commonest tile has a copy without tests.
            if tile.count == PIXELS && on_input(0) && on_input(end - 1) {
                return self.masked_tile::<S, TAPS, STRIDE, PIXELS>(
                    s,
                    Phase { count: PIXELS, ..tile },
                    u32::MAX,
                    to,
                );
            }
        }
        while first < end && !on_input(first) {
            first += 1;
        }
        while first < end && !on_input(end - 1) {
            end -= 1;
        }
        self.masked_tile::<S, TAPS, STRIDE, PIXELS>(s, tile, (1 << end) - (1 << first), to);
    }

    #[inline(always)]
    fn masked_tile<
        S: Arithmetic<Element = T>,
        const TAPS: usize,
        const STRIDE: usize,
        const PIXELS: usize,
    >(
        self,
        s: S,
        tile: Phase,
        on_input: u32,
        to: &mut [T],
    ) {
        let channels = self.bias.len();
        let pitch = self.x.dilation.wrapping_mul(channels);
        let corner = self.input.as_ptr().wrapping_add(tile.input.wrapping_mul(channels));
        for channel in overlapping(channels, S::LANES) {
            let mut sums = self.start::<S, PIXELS>(s, S::LANES, channel);
            let mut input = corner.wrapping_add(channel);
            let mut weights = self.weights.as_ptr().wrapping_add(channel);
            for _ in 0..self.rows {
                let inside = |column: usize| on_input >> column & 1 == 1;
                // SAFETY: the pointers are on one of `rows` rows, and the set bits on that row's pixels.
                unsafe { sums.add::<TAPS, STRIDE>(weights, channels, input, pitch, inside) };
                input = input.wrapping_add(self.input_pitch);
                weights = weights.wrapping_add(TAPS * channels);
            }
            sums.store(self.clamp, tile, channels, &mut to[tile.output * channels + channel..]);
        }
    }

    /// Any taps and stride. Where neighbouring windows share columns, it takes three taps at a time.
    #[inline(always)]
    fn any_tile<S: Arithmetic<Element = T>, const PIXELS: usize, const NARROW: bool>(
        self,
        s: S,
        tile: Phase,
        to: &mut [T],
    ) {
        let x = self.x;
        let channels = self.bias.len();
        let lanes = if NARROW { channels.min(S::LANES - 1) } else { S::LANES };
        let step = x.stride * tile.apart;
        let pitch = step.wrapping_mul(channels);
        for channel in overlapping(channels, S::LANES) {
            let mut sums = self.start::<S, PIXELS>(s, lanes, channel);
            for row in 0..self.rows {
                let input = self.input[row * self.input_pitch..][channel..].as_ptr();
                let weights = &self.weights[row * x.taps * channels..][channel..];
                let mut tap = 0;
                while tap < x.taps {
                    let at = tile.input.wrapping_add(tap * x.dilation);
                    let inside = |column: usize| at.wrapping_add(column.wrapping_mul(step)) < x.input;
                    let weights = weights[tap * channels..].as_ptr();
                    let input = input.wrapping_add(at.wrapping_mul(channels));
                    // SAFETY: the taps are in this row of the filter, and `inside` keeps to the input row.
                    unsafe {
                        if !NARROW && step == x.dilation && tap + 3 <= x.taps {
                            sums.add::<3, 1>(weights, channels, input, pitch, inside);
                            tap += 3;
                        } else {
                            sums.add::<1, 1>(weights, channels, input, pitch, inside);
                            tap += 1;
                        }
                    }
                }
            }
            sums.store(self.clamp, tile, channels, &mut to[tile.output * channels + channel..]);
        }
    }

    #[inline(always)]
    fn start<S: Arithmetic<Element = T>, const PIXELS: usize>(
        self,
        s: S,
        lanes: usize,
        channel: usize,
    ) -> Sums<S, PIXELS> {
        Sums { s, lanes, pixels: [s.load(&self.bias[channel..][..lanes]); PIXELS] }
    }
}

impl Element for f32 {
    fn span(row: &Row<f32>, isa: Isa, curve: Curve, columns: Range<usize>, output: &mut [f32]) {
        assert_eq!(output.len(), columns.len() * row.bias.len());
        let tiles = match (row.x.taps, row.x.stride, row.x.dilation) {
            _ if row.bias.len() < isa.lanes() => Row::singles::<ANY, 1, 8, true>,
            _ if !isa.has_vectors() || !Part::DepthwiseTiles.is_built() => Row::singles::<ANY, 1, 8, false>,
            (3, 1, _) if row.bias.len() >= 128 && isa.lanes() * size_of::<f32>() < LINE => {
                Row::singles::<3, 1, FEW, false>
            }
            (3, 1, _) => Row::singles::<3, 1, 8, false>,
            (3, 2, 1) => Row::singles::<3, 2, FEW, false>,
            (5, 1, _) => Row::singles::<5, 1, 8, false>,
            (5, 2, 1) => Row::singles::<5, 2, 8, false>,
            _ => Row::singles::<ANY, 1, 8, false>,
        };
        tiles(row, isa, columns, output);
        apply_curve(isa, curve, row.bias.len(), output);
    }
}

impl Row<'_, f32> {
    fn singles<const TAPS: usize, const STRIDE: usize, const PIXELS: usize, const NARROW: bool>(
        &self,
        isa: Isa,
        columns: Range<usize>,
        output: &mut [f32],
    ) {
        dispatch!(isa, |s| {
            assert!(TAPS == ANY || !is_portable(s), "the portable path has no fixed tiles");
            self.tiles::<_, TAPS, STRIDE, PIXELS, NARROW>(s, columns, output);
        });
    }
}

impl Element for f16 {
    fn span(row: &Row<f16>, isa: Isa, curve: Curve, columns: Range<usize>, output: &mut [f16]) {
        let channels = row.bias.len();
        assert!(output.len() == columns.len() * channels && channels >= LEAST_F16_CHANNELS);
        let h = Fp16::<1>::new(isa).expect("the CPU that the plan is for");
        // Two registers halve the cost of addresses, unless one of them would often do its work twice.
        let registers = channels.div_ceil(LEAST_F16_CHANNELS);
        let pairs_up = registers.is_multiple_of(2) || registers > 4;
        let tiles = match (row.x.taps, row.x.stride, row.x.dilation) {
            _ if channels < 2 * LEAST_F16_CHANNELS && row.x.taps != 3 => Row::halves::<1, ANY, 1>,
            (3, 1, _) if pairs_up && channels >= 2 * LEAST_F16_CHANNELS => Row::halves::<2, 3, 1>,
            (3, 1, _) => Row::halves::<1, 3, 1>,
            (3, 2, 1) if channels >= 2 * LEAST_F16_CHANNELS => Row::halves::<2, 3, 2>,
            (5, 1, _) => Row::halves::<2, 5, 1>,
            (5, 2, 1) => Row::halves::<2, 5, 2>,
            _ => Row::halves::<1, ANY, 1>,
        };
        tiles(row, isa, columns, output);
        if curve != Curve::None {
            h.enter(
                #[inline(always)]
                || curved(h, curve, channels, output),
            );
        }
    }
}

impl Row<'_, f16> {
    fn halves<const REGISTERS: usize, const TAPS: usize, const STRIDE: usize>(
        &self,
        isa: Isa,
        columns: Range<usize>,
        output: &mut [f16],
    ) {
        let h = Fp16::<REGISTERS>::new(isa).expect("the CPU that the plan is for");
        h.enter(
            #[inline(always)]
            || self.tiles::<_, TAPS, STRIDE, 8, false>(h, columns, output),
        );
    }
}

struct Sums<S: Arithmetic, const PIXELS: usize> {
    s: S,
    lanes: usize,
    pixels: [S::Vector; PIXELS],
}

impl<S: Arithmetic, const PIXELS: usize> Sums<S, PIXELS> {
    /// Adds `TAPS` taps to each pixel. The pixels are `STRIDE` columns apart, and the taps one.
    ///
    /// # Safety
    /// Each tap's weights, and each column that is `inside`, must have `lanes` readable values.
    #[inline(always)]
    unsafe fn add<const TAPS: usize, const STRIDE: usize>(
        &mut self,
        weights: *const S::Element,
        weights_pitch: usize,
        mut input: *const S::Element,
        pitch: usize,
        inside: impl Fn(usize) -> bool,
    ) {
        let s = self.s;
        let mut taps = [self.pixels[0]; TAPS];
        input = opaque_pointer(input);
        for (index, tap) in taps.iter_mut().enumerate() {
            // SAFETY: the caller's promise.
            *tap = s.load(unsafe { slice::from_raw_parts(weights.add(index * weights_pitch), self.lanes) });
        }
        unrolled!(many column < (PIXELS - 1) * STRIDE + TAPS, {
            if inside(column) {
                // SAFETY: the caller's promise.
                let value = s.load(unsafe { slice::from_raw_parts(input, self.lanes) });
                self.spread::<TAPS, STRIDE>(column, value, &taps);
            }
            input = input.wrapping_add(pitch);
        });
        let _ = input;
    }

    /// Adds one column to each pixel whose window holds it.
    #[inline(always)]
    fn spread<const TAPS: usize, const STRIDE: usize>(
        &mut self,
        column: usize,
        value: S::Vector,
        taps: &[S::Vector; TAPS],
    ) {
        for (tap, &weight) in taps.iter().enumerate() {
            let start = column.wrapping_sub(tap);
            if start % STRIDE == 0
                && let Some(sum) = self.pixels.get_mut(start / STRIDE)
            {
                *sum = self.s.mul_add(value, weight, *sum);
            }
        }
    }

    #[inline(always)]
    fn store(mut self, clamp: Clamp, tile: Phase, channels: usize, to: &mut [S::Element]) {
        let s = self.s;
        if clamp.low != f32::NEG_INFINITY {
            unrolled!(pixel < PIXELS, { self.pixels[pixel] = s.max(self.pixels[pixel], s.splat(clamp.low)) });
        }
        if clamp.high != f32::INFINITY {
            unrolled!(pixel < PIXELS, {
                self.pixels[pixel] = s.min(self.pixels[pixel], s.splat(clamp.high))
            });
        }
        let pitch = tile.apart * channels;
        assert!((tile.count - 1) * pitch + self.lanes <= to.len());
        let mut to = to.as_mut_ptr();
        for (pixel, &sum) in self.pixels.iter().enumerate() {
            if pixel >= tile.count {
                return;
            }
            // SAFETY: the assertion covers the last pixel.
            self.s.store(sum, unsafe { slice::from_raw_parts_mut(to, self.lanes) });
            to = opaque_pointer(to.wrapping_add(pitch)).cast_mut();
        }
    }
}

/// Applies a curve to pixels while they are in cache.
pub(crate) fn apply_curve(isa: Isa, curve: Curve, channels: usize, pixels: &mut [f32]) {
    if curve != Curve::None {
        dispatch!(isa, |s| curved(s, curve, channels, pixels));
    }
}

#[inline(always)]
fn curved<S: Arithmetic>(s: S, curve: Curve, channels: usize, pixels: &mut [S::Element]) {
    let run = if let Curve::Prelu(_) = curve { channels } else { pixels.len() };
    for values in pixels.chunks_mut(run) {
        match curve {
            Curve::HardSwish => inlined!(update(s, values), |_, x| Curve::HardSwish.apply(s, x, 0)),
            _ => inlined!(update(s, values), |channel, x| curve.apply(s, x, channel)),
        }
    }
}
