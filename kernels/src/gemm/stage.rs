//! Brings a block's input into the form that tiles read: padded, and converted to words.

use bytemuck::{cast_slice, cast_slice_mut};

use super::block::{Block, Runs};
use super::convert::{convert_bytes, quantize, quantize_apart, range_of};
use super::grid::Rectangle;
use super::mac::Word;
use super::{Input, Problem, WeightFormat, nibbles};
use crate::simd::MOST_LANES;
use crate::window::{Axis, Window};
use crate::{Isa, dispatch};

/// How blocks of at most `size` pixels are staged.
#[derive(Clone, Debug)]
pub(crate) struct Stage {
    pub problem: Problem,
    word: Word,
    /// Along y and x.
    pub size: [usize; 2],
    /// More than one only if `size` is a whole image.
    pub images: usize,
    /// Tiles read the input where it is.
    in_place: bool,
    /// The bytes of a pixel and of a line, as tiles read them.
    pixel: usize,
    line: usize,
    /// The bytes from one group's channels to the next one's.
    pub group_step: usize,
    pub runs: Runs,
    /// The words of scratch that a block takes.
    pub scratch: usize,
}

/// The inputs, padding included, under `outputs` windows.
fn span(axis: &Axis, outputs: usize) -> usize {
    Axis { output: outputs, ..*axis }.padded()
}

impl Stage {
    pub fn new(problem: &Problem, word: Word, size: [usize; 2]) -> Self {
        let Window { y, x, channels, .. } = problem.window;
        let (value, group) = (4 / word.values(), channels / problem.groups);
        let joined = problem.groups == 1 && x.dilation == 1;
        let (runs_across, mut values) =
            if joined { (1, x.taps.saturating_mul(group)) } else { (x.taps, group) };
        let is_words = match (problem.input, word) {
            (Input::Floats, Word::Float) | (Input::Shorts, Word::Pair) => true,
            (Input::Bytes(quantized), Word::Quad { offset }) => quantized.flip() == offset,
            _ => false,
        };
        let (pixel, unpadded) =
            (channels.saturating_mul(value), |axis: &Axis| axis.before == 0 && axis.padded() <= axis.input);
        let small = u32::try_from(pixel.saturating_mul(x.input).saturating_mul(y.input)).is_ok();
        let in_place = is_words && unpadded(&y) && unpadded(&x) && values % word.values() == 0 && small;
        let line = pixel.saturating_mul(if in_place { x.input } else { span(&x, size[1]) });
        let mut counts = [y.taps, runs_across];
        if joined && y.dilation == 1 && line == values.saturating_mul(value) {
            (counts[0], values) = (1, values.saturating_mul(y.taps));
        }
        let steps = [line.saturating_mul(y.dilation), pixel.saturating_mul(x.dilation)];
        let runs = Runs { counts, steps, values, words: values.div_ceil(word.values()) };
        let (problem, group_step) = (*problem, pixel / problem.groups);
        let this =
            Self { problem, word, size, images: 1, in_place, pixel, line, group_step, runs, scratch: 0 };
        Self { scratch: this.count_scratch(), ..this }
    }

    /// Lets a block of up to `rows` pixels and about `bytes` of input span several images, if they are small.
    pub fn spanning_images(self, rows: usize, bytes: usize) -> Self {
        let Window { batch, y, x, .. } = self.problem.window;
        if batch <= 1 || self.size != [y.output, x.output] {
            return self;
        }
        let most = (rows / self.pixels()).min(bytes / self.image_step().max(1)).max(1);
        let this = Self { images: batch.div_ceil(batch.div_ceil(most)), ..self };
        Self { scratch: this.count_scratch(), ..this }
    }

    /// The most output pixels in a block.
    pub fn pixels(&self) -> usize {
        self.images * self.size[0] * self.size[1]
    }

    /// The bytes from one image of a block's values to the next.
    fn image_step(&self) -> usize {
        let y = &self.problem.window.y;
        self.line.saturating_mul(if self.in_place { y.input } else { span(y, self.size[0]) })
    }

    /// The bytes from one line of a block's values to the next.
    pub fn line(&self) -> usize {
        self.line
    }

    /// The bytes of input that a block covers.
    pub fn footprint(&self) -> usize {
        let Window { y, x, .. } = &self.problem.window;
        span(y, self.size[0])
            .saturating_mul(span(x, self.size[1]))
            .saturating_mul(self.pixel)
            .saturating_mul(self.images)
    }

    fn rows(&self) -> usize {
        self.pixels().next_multiple_of(MOST_LANES)
    }

    /// For each row an offset, a range and corrections, then values.
    fn count_scratch(&self) -> usize {
        let bytes = if self.in_place { 0 } else { self.footprint() };
        let slack = if self.problem.format == WeightFormat::Nibbles { nibbles::SLACK } else { 0 };
        let values =
            if bytes < 1 << 30 { ((bytes + slack) / 4 + 2).next_multiple_of(MOST_LANES) } else { usize::MAX };
        values.saturating_add(self.rows().saturating_mul(3 + self.corrected_groups()))
    }

    /// The zero point that bytes keep in their words.
    fn weights_zero(&self) -> i32 {
        match (self.problem.format, self.word) {
            (WeightFormat::Bytes(quantized), Word::Quad { .. }) => quantized.signed_zero(),
            _ => 0,
        }
    }

    fn corrected_groups(&self) -> usize {
        if self.weights_zero() == 0 { 0 } else { self.problem.groups }
    }

    /// Whether floats are quantized by their image's range rather than their pixel's.
    pub fn ranges_images(&self) -> bool {
        self.problem.is_dynamic() && self.problem.window.taps() > 1
    }

    /// The block's corrections are for all its groups, one after the other.
    pub fn block<'a>(
        &self,
        isa: Isa,
        (input, image_ranges): (&'a [u8], &[[f32; 2]]),
        part: &Rectangle,
        scratch: &'a mut [u32],
    ) -> Block<'a> {
        let Window { y, x, channels, .. } = self.problem.window;
        let image_rows = part.y.len() * part.x.len();
        let rows = part.images.len() * image_rows;
        let (offsets, scratch) = scratch.split_at_mut(self.rows());
        let (ranges, scratch) = scratch.split_at_mut(2 * self.rows());
        let (corrections, staged) = scratch.split_at_mut(self.corrected_groups() * self.rows());
        let (offsets, corrections) =
            (&mut offsets[..rows], &mut corrections[..self.corrected_groups() * rows]);
        let ranges = &mut cast_slice_mut(ranges)[..if self.problem.is_dynamic() { rows } else { 0 }];
        let step = (x.stride * self.pixel) as u32;
        let mut unset = &mut *offsets;
        for image in 0..part.images.len() {
            for line in 0..part.y.len() {
                let first = (image * self.image_step() + line * y.stride * self.line) as u32;
                let offsets = unset.split_off_mut(..part.x.len()).unwrap_or_default();
                offsets
                    .iter_mut()
                    .zip(0..)
                    .for_each(|(offset, at)| *offset = first.wrapping_add(step.wrapping_mul(at)));
            }
        }
        let image_at =
            |image: usize| &input[image * y.input * x.input * channels * self.problem.input.bytes()..];
        let values = if self.in_place {
            &image_at(part.images.start)
                [part.y.start * y.stride * self.line + part.x.start * x.stride * self.pixel..]
        } else {
            let staged: &mut [u8] = cast_slice_mut(staged);
            let mut unset = &mut *ranges;
            for (index, image) in part.images.clone().enumerate() {
                let ranges = unset.split_off_mut(..image_rows).unwrap_or_default();
                self.fill(
                    isa,
                    image_at(image),
                    image_ranges.get(image),
                    part,
                    &mut staged[index * self.image_step()..],
                    ranges,
                );
            }
            &*staged
        };
        let zero = match (self.problem.input, self.word) {
            (Input::Bytes(quantized), Word::Quad { offset }) => quantized.signed_zero() + i32::from(offset),
            _ => 0,
        };
        let block = Block { values, offsets, runs: self.runs, ranges, corrections: &[], zero };
        for group in 0..self.corrected_groups() {
            let corrections = &mut corrections[group * rows..][..rows];
            self.correct(isa, &Block { values: &values[group * self.group_step..], ..block }, corrections);
        }
        Block { corrections: cast_slice(corrections), ..block }
    }

    fn fill(
        &self,
        isa: Isa,
        image: &[u8],
        image_range: Option<&[f32; 2]>,
        part: &Rectangle,
        staged: &mut [u8],
        ranges: &mut [[f32; 2]],
    ) {
        let Window { y, x, channels, .. } = self.problem.window;
        let from_pixel = channels * self.problem.input.bytes();
        let offset = if let Word::Quad { offset } = self.word { offset } else { 0 };
        let stored = |[scale, zero]: [f32; 2]| [scale, zero + f32::from(offset)];
        let blank = match (self.word, self.problem.input) {
            (Word::Quad { .. }, Input::Bytes(quantized)) => {
                (quantized.signed_zero() as u8).wrapping_add(offset)
            }
            (Word::Quad { .. }, _) => image_range.map_or(0, |&range| stored(range)[1] as i32 as u8),
            _ => 0,
        };
        ranges.fill(image_range.map_or([0.0; 2], |&range| stored(range)));
        // The staged columns that lie on the input.
        let (left, width) = (part.x.start * x.stride, span(&x, part.x.len()));
        let end = (x.before + x.input).saturating_sub(left).min(width);
        let start = x.before.saturating_sub(left).min(end);
        for line in
            (0..span(&y, part.y.len())).filter(|line| y.taps > 1 || y.stride == 1 || line % y.stride == 0)
        {
            let to = &mut staged[line * self.line..][..width * self.pixel];
            let source = (part.y.start * y.stride + line).checked_sub(y.before).filter(|&at| at < y.input);
            let Some(source) = source.filter(|_| start < end) else {
                to.fill(blank);
                continue;
            };
            let from = &image[(source * x.input + left + start - x.before) * from_pixel..]
                [..(end - start) * from_pixel];
            if end - start < width {
                to[..start * self.pixel].fill(blank);
                to[end * self.pixel..].fill(blank);
            }
            let to = &mut to[start * self.pixel..end * self.pixel];
            match (self.problem.input, image_range) {
                _ if from.is_empty() => {}
                (Input::Bytes(quantized), _) => convert_bytes(isa, quantized, self.word, from, to),
                (Input::Floats, Some(&range)) => quantize(isa, range, self.word, cast_slice(from), to),
                (Input::Floats, None) if self.problem.is_dynamic() => {
                    let ranges = &mut ranges[line / y.stride * part.x.len()..];
                    let pixels = from.chunks_exact(from_pixel).zip(to.chunks_exact_mut(self.pixel));
                    let pixels = (start..).zip(pixels).filter(|(at, _)| x.stride == 1 || at % x.stride == 0);
                    let quantize =
                        if self.problem.format == WeightFormat::Nibbles { quantize_apart } else { quantize };
                    // Each range is found a pixel early, so that the wait for it overlaps other work.
                    let mut pixels = pixels
                        .map(|(at, (from, to))| (at, range_of(isa, cast_slice(from)), from, to))
                        .peekable();
                    while let Some((at, range, from, to)) = pixels.next() {
                        pixels.peek();
                        quantize(isa, range, self.word, cast_slice(from), to);
                        ranges[at / x.stride] = stored(range);
                    }
                }
                _ => to.copy_from_slice(from),
            }
        }
    }

    /// Gives each row the weights' zero point times the sum of its values, negated.
    fn correct(&self, isa: Isa, block: &Block, corrections: &mut [u32]) {
        let flip = if self.word == (Word::Quad { offset: 0 }) { 0x80 } else { 0 };
        let (zeros, factor) = ((block.zero + i32::from(flip)) as u32, -self.weights_zero() as u32);
        let zeros = zeros.wrapping_mul(self.problem.depth() as u32);
        dispatch!(isa, |_s| {
            for (correction, &offset) in corrections.iter_mut().zip(block.offsets) {
                let mut sum = 0u32;
                for start in block.runs.starts() {
                    for &byte in &block.values[offset as usize + start..][..block.runs.values] {
                        sum = sum.wrapping_add(u32::from(byte ^ flip));
                    }
                }
                *correction = sum.wrapping_sub(zeros).wrapping_mul(factor);
            }
        });
    }
}
