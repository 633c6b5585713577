//! The second half of a transposed convolution: each output pixel gathers what the taps gave it.

use std::ops::Range;

use super::Output;
use crate::simd::Simd;
use crate::window::Axis;
use crate::{Cpu, dispatch};

/// What the taps give for a band should stay in the cache.
const BAND_FLOATS: usize = 256 << 10;
/// Fewer rows do not repay packing the weights for each band.
const LEAST_BAND_PIXELS: usize = 512;

/// Windows of fewer values are quicker all together, for one of their values at a time.
const SHORT_WINDOW: usize = 8;

/// Some lines of the output, and the input pixels that they need. Both count through the batch.
pub struct Band {
    pub pixels: Range<usize>,
    lines: Range<usize>,
}

#[derive(Clone, Copy)]
pub struct Gather {
    /// Depth, y and x of the forward convolution, whose input is the output here.
    pub axes: [Axis; 3],
    pub channels: usize,
    pub output: Output,
}

/// The windows whose taps lie on `position`, each with that tap.
#[inline(always)]
fn meeting(axis: &Axis, position: usize) -> impl Iterator<Item = (usize, usize)> {
    let at = position + axis.before;
    let axis = *axis;
    let first = (at + 1).saturating_sub(axis.reach()).div_ceil(axis.stride);
    (first..axis.output.min(at / axis.stride + 1)).filter_map(move |window| {
        let distance = at - window * axis.stride;
        distance.is_multiple_of(axis.dilation).then_some((window, distance / axis.dilation))
    })
}

impl Gather {
    /// The floats of scratch that each thread needs: a line of the output.
    pub fn scratch_len(&self) -> usize {
        self.axes[2].input.saturating_mul(self.channels)
    }

    /// The axis along which bands are cut, and the input pixels and output lines of one step along it.
    fn outer(&self) -> (Axis, usize, usize) {
        let [z, y, x] = self.axes;
        if z == Axis::pointwise(1) {
            (y, x.output, 1)
        } else {
            (z, y.output.saturating_mul(x.output), y.input)
        }
    }

    /// The floats that the taps give for one input pixel.
    fn pixel_len(&self) -> usize {
        self.axes.iter().map(|axis| axis.taps).fold(self.channels, usize::saturating_mul)
    }

    /// The most input pixels in a band of so many images.
    pub fn band_pixels(&self, batch: usize) -> usize {
        let (axis, pixels, _) = self.outer();
        let wanted = (BAND_FLOATS / self.pixel_len().max(1)).max(LEAST_BAND_PIXELS) / pixels.max(1);
        // Neighbouring bands both compute the steps that they share.
        let steps = wanted.max(axis.reach().div_ceil(axis.stride).saturating_mul(16));
        steps.min(batch.saturating_mul(axis.output)).saturating_mul(pixels)
    }

    /// Covers the output with bands.
    pub fn bands(&self, batch: usize) -> impl Iterator<Item = Band> {
        let (axis, pixels, lines) = self.outer();
        let most = self.band_pixels(batch);
        // The input pixels of the windows that may lie on a step of the output.
        let sources = move |step: usize| {
            let at = step % axis.input + axis.before;
            let windows = [(at + 1).saturating_sub(axis.reach()).div_ceil(axis.stride), at / axis.stride + 1];
            windows.map(|window| (step / axis.input * axis.output + window.min(axis.output)) * pixels)
        };
        let mut steps = 0..batch * axis.input;
        std::iter::from_fn(move || {
            let first = steps.next()?;
            let [start, _] = sources(first);
            if sources(steps.end - 1)[1] - start <= most {
                steps.start = steps.end;
            }
            while !steps.is_empty() && sources(steps.start)[1] - start <= most {
                steps.start += 1;
            }
            Some(Band {
                pixels: start..sources(steps.start - 1)[1],
                lines: first * lines..steps.start * lines,
            })
        })
    }

    /// Fills a band of the whole `output`. `parts` is `[its pixels][taps][channels]`. It and `bias`, which may
    /// be empty, are in output steps.
    pub fn run(
        &self,
        cpu: &Cpu,
        band: &Band,
        parts: &[f32],
        bias: &[f32],
        output: &mut [u8],
        scratch: &mut [f32],
    ) {
        let Self { axes: [z, y, x], channels, .. } = *self;
        let len = self.scratch_len();
        let pixel = self.pixel_len();
        let line_bytes = len * self.output.bytes();
        let output = &mut output[band.lines.start * line_bytes..band.lines.end * line_bytes];
        cpu.split_with(output, line_bytes, len, scratch, |first, lines, sums| {
            for (line, to) in (band.lines.start + first..).zip(lines.chunks_exact_mut(line_bytes)) {
                let image = line / y.input / z.input;
                let sums = &mut sums[..len];
                start(bias, sums);
                for (from_z, tap_z) in meeting(&z, line / y.input % z.input) {
                    for (from_y, tap_y) in meeting(&y, line % y.input) {
                        let source =
                            ((image * z.output + from_z) * y.output + from_y) * x.output - band.pixels.start;
                        let parts = &parts[source * pixel + (tap_z * y.taps + tap_y) * x.taps * channels..];
                        dispatch!(cpu.isa, |s| self.add_line(s, parts, pixel, sums));
                    }
                }
                dispatch!(cpu.isa, |s| finish(s, self.output, sums, to));
            }
        });
    }

    #[inline(always)]
    fn add_line<S: Simd>(&self, s: S, parts: &[f32], pixel: usize, sums: &mut [f32]) {
        let x = self.axes[2];
        let channels = self.channels;
        let interior = self.axes[2].interior();
        let is_short = x.dilation == 1 && x.taps * channels < SHORT_WINDOW;
        let mut windows = 0..x.output;
        while let Some(window) = windows.next() {
            if is_short && interior.contains(&window) && window + 1 < interior.end {
                // The last value goes first, so that each sum still takes its windows in order.
                windows.start = interior.end - 1;
                for value in (0..x.taps * channels).rev() {
                    let from = parts[window * pixel + value..][..(windows.start - window) * pixel]
                        .chunks_exact(pixel);
                    let to = &mut sums[(window * x.stride - x.before) * channels + value..];
                    to.chunks_exact_mut(x.stride * channels)
                        .zip(from)
                        .for_each(|(to, from)| to[0] += from[0]);
                }
                continue;
            }
            let taps = if interior.contains(&window) { 0..x.taps } else { x.taps_inside(window) };
            // Adjacent taps are one run.
            let joined = if x.dilation == 1 { taps.len().max(1) } else { 1 };
            let mut tap = taps.start;
            while tap < taps.end {
                let from = &parts[window * pixel + tap * channels..][..joined * channels];
                let to =
                    &mut sums[(window * x.stride + tap * x.dilation - x.before) * channels..][..from.len()];
                let whole = from.len() / S::LANES * S::LANES;
                for (to, from) in to.chunks_exact_mut(S::LANES).zip(from.chunks_exact(S::LANES)) {
                    s.store(s.load(to) + s.load(from), to);
                }
                for (to, from) in to[whole..].iter_mut().zip(&from[whole..]).take(S::LANES) {
                    *to += from;
                }
                tap += joined;
            }
        }
    }
}

/// Fills the sums with copies of the bias, doubling what is there.
fn start(bias: &[f32], sums: &mut [f32]) {
    if bias.is_empty() {
        return sums.fill(0.0);
    }
    sums[..bias.len()].copy_from_slice(bias);
    let mut done = bias.len();
    while done < sums.len() {
        sums.copy_within(..done.min(sums.len() - done), done);
        done *= 2;
    }
}

#[inline(always)]
fn finish<S: Simd>(s: S, output: Output, sums: &[f32], to: &mut [u8]) {
    for (sums, to) in sums.chunks(S::LANES).zip(to.chunks_mut(S::LANES * output.bytes())) {
        let sums = s.load(sums);
        match output {
            Output::Floats(clamp) => s.store(clamp.apply(s, sums), bytemuck::cast_slice_mut(to)),
            Output::Bytes(rule) => s.store_bytes(rule.apply(s, sums), to),
            Output::Shorts(rule) => s.store_i16(rule.apply(s, sums), bytemuck::cast_slice_mut(to)),
            Output::Halves(_) | Output::Sums => unreachable!("the parts are scaled `f32`s"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::post::Clamp;

    #[test]
    fn bands_cover_the_output_and_hold_its_sources() {
        for y in crate::testing::windows(200).map(|window| window.x) {
            let gather = Gather {
                axes: [Axis::pointwise(1), y, Axis::pointwise(300)],
                channels: 999,
                output: Output::Floats(Clamp::NONE),
            };
            let bands: Vec<_> = gather.bands(9).collect();
            assert!(bands.iter().flat_map(|band| band.lines.clone()).eq(0..9 * y.input), "{y:?}");
            for Band { pixels, lines } in bands {
                assert!(pixels.len() <= gather.band_pixels(9), "{y:?}");
                for line in lines {
                    let source = |(window, _)| (line / y.input * y.output + window) * 300;
                    assert!(
                        meeting(&y, line % y.input).map(source).all(|pixel| pixels.contains(&pixel)),
                        "{y:?}"
                    );
                }
            }
        }
    }
}
