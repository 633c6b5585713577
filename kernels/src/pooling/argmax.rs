//! Max pooling that notes where each maximum was, and its inverse.
//!
//! A place is the number of a tap in its window, row by row, held as a float.

#![allow(unsafe_code)]

use super::{covered, lanes};
use crate::post::Clamp;
use crate::simd::Simd;
use crate::threads::Disjoint;
use crate::window::Window;
use crate::{Cpu, dispatch};

/// The first of equal values wins. The window has no dilation, and always touches the input.
pub fn max_with_taps(
    cpu: &Cpu,
    window: &Window,
    clamp: Clamp,
    input: &[f32],
    maxima: &mut [f32],
    places: &mut [f32],
) {
    let Window { y, x, channels, .. } = *window;
    let row_len = x.output * channels;
    let places = Disjoint::new(places);
    cpu.split(maxima, row_len, row_len.saturating_mul(window.taps()) / 2, |first, maxima| {
        // SAFETY: the parts of `maxima` do not meet, and these are the same parts of `places`.
        let places = unsafe { places.part(first * row_len, maxima.len()) };
        let pixels = maxima.chunks_exact_mut(channels).zip(places.chunks_exact_mut(channels));
        dispatch!(cpu.isa, |s| for (pixel, (maxima, places)) in (first * x.output..).zip(pixels) {
            let row = pixel / x.output;
            let column = pixel % x.output;
            let top = row / y.output * y.input;
            let rows = covered(y, row % y.output);
            let columns = covered(x, column);
            let first_y = y.taps_inside(row % y.output).start;
            let first_x = x.taps_inside(column).start;
            for channel in (0..channels).step_by(lanes(s)) {
                let mut best = s.splat(f32::MIN);
                let mut place = s.splat(0.0);
                for (tap_y, row) in (first_y..).zip(rows.clone()) {
                    let mut tap = s.splat(tap_y as f32 * x.taps as f32 + first_x as f32);
                    for column in columns.clone() {
                        let value = s.load(&input[((top + row) * x.input + column) * channels + channel..]);
                        let better = s.less(best, value);
                        (best, place) = (s.select(better, value, best), s.select(better, tap, place));
                        tap = tap + s.splat(1.0);
                    }
                }
                s.store(clamp.apply(s, best), &mut maxima[channel..]);
                s.store(place, &mut places[channel..]);
            }
        });
    });
}

/// Spreads each pixel of an image `width` wide over a block of `taps`, zero but for its place.
pub fn unpool(
    cpu: &Cpu,
    [width, channels]: [usize; 2],
    taps: [usize; 2],
    values: &[f32],
    places: &[f32],
    output: &mut [f32],
) {
    let row_len = width * taps[1] * channels;
    cpu.split(output, row_len, row_len / 2, |first, part| {
        dispatch!(cpu.isa, |s| for (row, to) in (first..).zip(part.chunks_exact_mut(row_len)) {
            let first_tap = row % taps[0] * taps[1];
            for (pixel, block) in (row / taps[0] * width..).zip(to.chunks_exact_mut(taps[1] * channels)) {
                for channel in (0..channels).step_by(lanes(s)) {
                    let at = pixel * channels + channel;
                    let value = s.load(&values[at..]);
                    let place = s.floor(s.load(&places[at..]));
                    for tap in 0..taps[1] {
                        let here = s.equal(place, s.splat((first_tap + tap) as f32));
                        let to = &mut block[tap * channels..][..channels];
                        s.store(s.select(here, value, s.splat(0.0)), &mut to[channel..]);
                    }
                }
            }
        });
    });
}
