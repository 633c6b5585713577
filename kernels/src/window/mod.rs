//! The geometry of a window that slides over an image, shared by convolutions and pooling.

pub(crate) mod direct;
pub(crate) mod sliding;

use std::ops::Range;

/// How a window moves along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    pub input: usize,
    pub output: usize,
    pub taps: usize,
    pub stride: usize,
    pub dilation: usize,
    /// Padding before the first input. What the last windows need after the input is implied.
    pub before: usize,
}

impl Axis {
    /// A window of one tap that visits each of `length` inputs.
    pub fn pointwise(length: usize) -> Self {
        Self { input: length, output: length, taps: 1, stride: 1, dilation: 1, before: 0 }
    }

    /// The inputs from a window's first tap to its last.
    pub fn reach(&self) -> usize {
        (self.taps - 1) * self.dilation + 1
    }

    /// The length from the first window's start to the last one's end, padding included.
    pub fn padded(&self) -> usize {
        self.output.saturating_sub(1) * self.stride + self.reach()
    }

    /// The input under `tap` of window `output`, unless that is padding.
    #[inline(always)]
    pub fn source(&self, output: usize, tap: usize) -> Option<usize> {
        (output * self.stride + tap * self.dilation).checked_sub(self.before).filter(|&at| at < self.input)
    }

    /// The taps of window `output` that lie on the input.
    #[inline(always)]
    pub fn taps_inside(&self, output: usize) -> Range<usize> {
        let start = output * self.stride;
        let end = steps((self.input + self.before).saturating_sub(start), self.dilation).min(self.taps);
        steps(self.before.saturating_sub(start), self.dilation).min(end)..end
    }

    /// Cuts these windows into runs that have the same taps on the input. Gives each run with those taps.
    pub fn runs(self, mut outputs: Range<usize>) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
        // The first window whose `tap` lies at `position` of the padded input, or past it.
        let reaching = move |position: usize, tap: usize| steps(position - tap * self.dilation, self.stride);
        std::iter::from_fn(move || {
            let first = outputs.next()?;
            let taps = self.taps_inside(first);
            if !taps.is_empty() {
                let loses_one = reaching(self.before + self.input, taps.end - 1);
                let gains_one =
                    taps.start.checked_sub(1).map_or(usize::MAX, |tap| reaching(self.before, tap));
                outputs.start = outputs.end.min(loses_one).min(gains_one);
            }
            Some((first..outputs.start, taps))
        })
    }

    /// Without the first and last taps that lie on padding in every window. Also gives how many first ones go.
    pub(crate) fn trimmed(self) -> (Self, usize) {
        if self.taps == 1 || self.output == 0 {
            return (self, 0);
        }
        let first = self.taps_inside(self.output - 1).start.min(self.before / self.dilation);
        let taps = self.taps_inside(0).end.saturating_sub(first).max(1);
        let dilation = if taps == 1 { 1 } else { self.dilation };
        let first = first.min(self.taps - 1);
        (Self { taps, dilation, before: self.before - first * self.dilation, ..self }, first)
    }

    /// The windows that touch no padding.
    pub fn interior(&self) -> Range<usize> {
        let end = (self.input + self.before + 1).saturating_sub(self.reach()).div_ceil(self.stride);
        let end = end.min(self.output);
        self.before.div_ceil(self.stride).min(end)..end
    }
}

/// The steps that cover a distance. Most are of 1, and a division would show in a small layer.
#[inline(always)]
fn steps(distance: usize, step: usize) -> usize {
    if step > 1 { distance.div_ceil(step) } else { distance }
}

/// A window over a batch of images stored as `[batch, y, x, channels]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    pub batch: usize,
    pub y: Axis,
    pub x: Axis,
    /// Of the input.
    pub channels: usize,
}

impl Window {
    pub fn taps(&self) -> usize {
        self.y.taps * self.x.taps
    }

    /// Output pixels in the whole batch.
    pub fn pixels(&self) -> usize {
        self.batch * self.y.output * self.x.output
    }

    /// Kernels work along rows, so an image of one column is taken as one row.
    pub(crate) fn upright(&self) -> Self {
        if self.x == Axis::pointwise(1) { Self { y: self.x, x: self.y, ..*self } } else { *self }
    }

    /// The image, the row and the column of an output pixel.
    fn place(&self, pixel: usize) -> (usize, usize, usize) {
        let row = pixel / self.x.output;
        (row / self.y.output, row % self.y.output, pixel % self.x.output)
    }

    /// Calls `task(image, y, columns, their output)` for each row's share of the pixels from `first` on.
    /// A pixel has so many elements in `input`, and in `output`.
    pub(crate) fn for_each_span<'a, T>(
        &self,
        first: usize,
        [input_pixel, pixel_len]: [usize; 2],
        input: &'a [T],
        mut output: &mut [T],
        mut task: impl FnMut(&'a [T], usize, Range<usize>, &mut [T]),
    ) {
        let image_len = self.y.input * self.x.input * input_pixel;
        // Divisions would show in a tiny layer, which is one part of whole rows.
        let (mut image, mut y, mut x) = if first == 0 { (0, 0, 0) } else { self.place(first) };
        while !output.is_empty() {
            let rest = self.x.output - x;
            let count =
                if rest * pixel_len <= output.len() { rest } else { output.len().div_ceil(pixel_len) };
            let span = output.split_off_mut(..count * pixel_len).expect("whole pixels");
            task(&input[image * image_len..][..image_len], y, x..x + count, span);
            (image, y) = if y + 1 < self.y.output { (image, y + 1) } else { (image + 1, 0) };
            x = 0;
        }
    }
}

/// Outputs of a row whose windows share columns. At stride 1 they are a dilation apart.
#[derive(Clone, Copy)]
pub(crate) struct Phase {
    /// The input column of the first window. Padding before the row wraps below zero.
    pub input: usize,
    /// The first output, and the distance between outputs, in pixels.
    pub output: usize,
    pub apart: usize,
    pub count: usize,
}

impl Phase {
    #[inline(always)]
    pub fn all(x: Axis, columns: Range<usize>) -> impl ExactSizeIterator<Item = Self> {
        let apart = if x.stride == 1 { x.dilation.min(columns.len()) } else { 1 };
        (0..apart).map(move |phase| Self {
            input: ((columns.start + phase) * x.stride).wrapping_sub(x.before),
            output: phase,
            apart,
            count: if apart == 1 { columns.len() } else { (columns.len() - phase).div_ceil(apart) },
        })
    }
}

/// Where each piece of `size` starts, to cover `len`. The last overlaps its neighbour, if need be, to be whole.
#[inline(always)]
pub(crate) fn overlapping(len: usize, size: usize) -> impl Iterator<Item = usize> {
    (0..len.div_ceil(size)).map(move |index| (index * size).min(len.saturating_sub(size)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn trimming_keeps_every_tap_on_the_input() {
        for axis in crate::testing::windows(400).map(|window| window.x) {
            let (trimmed, skipped) = axis.trimmed();
            for output in 0..axis.output {
                let kept =
                    (0..trimmed.taps).filter_map(|tap| Some((tap + skipped, trimmed.source(output, tap)?)));
                assert!(
                    kept.eq((0..axis.taps).filter_map(|tap| Some((tap, axis.source(output, tap)?)))),
                    "{axis:?}"
                );
            }
        }
    }

    #[test]
    fn runs_cover_the_windows_and_have_their_taps() {
        for axis in crate::testing::windows(400).map(|window| window.x) {
            let runs: Vec<_> = axis.runs(0..axis.output).collect();
            assert!(runs.iter().flat_map(|run| run.0.clone()).eq(0..axis.output), "{axis:?}");
            for (outputs, taps) in &runs {
                assert!(outputs.clone().all(|output| axis.taps_inside(output) == *taps), "{axis:?}");
            }
            assert!(runs.windows(2).all(|pair| pair[0].1 != pair[1].1 || pair[0].1.is_empty()), "{axis:?}");
        }
    }
}
