//! Brings a block's input into the form that tiles read: padded, and converted to words.

use bytemuck::{cast_slice, cast_slice_mut};

use super::block::{Block, Runs};
use super::convert::convert_bytes;
use super::dynamic::{Quantizer, Range};
use super::grid::Rectangle;
use super::mac::Word;
use super::{Input, Problem, WeightFormat, nibbles};
use crate::simd::{MOST_LANES, opaque};
use crate::window::{Axis, Window};
use crate::{Isa, dispatch};

/// The bytes of a staged line that are written in about the time that a call takes.
const SHORT_LINE: usize = 512;

/// How blocks of at most `size` pixels are staged.
#[derive(Clone, Debug)]
pub(crate) struct Stage {
    pub problem: Problem,
    word: Word,
    /// Along y and x.
    pub size: [usize; 2],
    /// More than one only if `size` is a whole image.
    pub images: usize,
    form: Form,
    /// The bytes of a pixel and of a line, as tiles read them.
    pixel: usize,
    line: usize,
    /// The bytes from one group's channels to the next one's.
    pub group_step: usize,
    pub runs: Runs,
    /// The words of scratch that a block takes.
    pub scratch: usize,
    // In a layer of a tenth of a microsecond, working these out for each block would count.
    /// The rows that ranges and corrections have room for.
    rows: usize,
    /// The groups whose rows take corrections.
    corrected_groups: usize,
    is_dynamic: bool,
    /// The bytes of a pixel of the input.
    stored_pixel: usize,
    /// See [`Block::zero`].
    zero: i32,
}

/// What it takes to make the input readable for tiles.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    InPlace,
    /// The pixels are one line, which is converted as it is.
    Rows,
    /// Each line is converted and padded.
    Lines,
}

/// The inputs, padding included, under `outputs` windows.
fn span(axis: &Axis, outputs: usize) -> usize {
    Axis { output: outputs, ..*axis }.padded()
}

/// The zero point that bytes keep in their words.
fn weights_zero(problem: &Problem, word: Word) -> i32 {
    match (problem.format, word) {
        (WeightFormat::Bytes(quantized), Word::Quad { .. }) => quantized.signed_zero(),
        _ => 0,
    }
}

impl Stage {
    pub fn new(problem: &Problem, word: Word, size: [usize; 2]) -> Self {
        let Window { y, x, channels, .. } = problem.window;
        let value = 4 / word.values();
        let group = channels / problem.groups;
        let joined = problem.groups == 1 && x.dilation == 1;
        let (runs_across, mut values) =
            if joined { (1, x.taps.saturating_mul(group)) } else { (x.taps, group) };
        let is_words = match (problem.input, word) {
            (Input::Floats, Word::Float) | (Input::Halves, Word::Halves) | (Input::Shorts, Word::Pair) => {
                true
            }
            (Input::Bytes(quantized), Word::Quad { offset }) => quantized.flip() == offset,
            _ => false,
        };
        let pixel = channels.saturating_mul(value);
        let unpadded = |axis: &Axis| axis.before == 0 && axis.padded() <= axis.input;
        let small = u32::try_from(pixel.saturating_mul(x.input).saturating_mul(y.input)).is_ok();
        let in_place = is_words && unpadded(&y) && unpadded(&x) && values % word.values() == 0 && small;
        let line = pixel.saturating_mul(if in_place { x.input } else { span(&x, size[1]) });
        let mut counts = [y.taps, runs_across];
        if joined && y.dilation == 1 && line == values.saturating_mul(value) {
            (counts[0], values) = (1, values.saturating_mul(y.taps));
        }
        let steps = [line.saturating_mul(y.dilation), pixel.saturating_mul(x.dilation)];
        let runs = Runs {
            counts,
            steps,
            values,
            words: values.div_ceil(word.values()),
            span: nibbles::span(problem.format),
        };
        let form = match problem.window {
            _ if in_place => Form::InPlace,
            Window { batch: 1, .. } if y == Axis::pointwise(1) && x == Axis::pointwise(x.input) => Form::Rows,
            _ => Form::Lines,
        };
        let group_step = pixel / problem.groups;
        let zero = match (problem.input, word) {
            (Input::Bytes(quantized), Word::Quad { offset }) => quantized.signed_zero() + i32::from(offset),
            _ => 0,
        };
        Self {
            problem: *problem,
            word,
            size,
            images: 1,
            form,
            pixel,
            line,
            group_step,
            runs,
            scratch: 0,
            rows: 0,
            corrected_groups: if weights_zero(problem, word) == 0 { 0 } else { problem.groups },
            is_dynamic: problem.is_dynamic(),
            stored_pixel: channels.saturating_mul(problem.input.bytes()),
            zero,
        }
        .with_scratch()
    }

    /// Lets a block of up to `rows` pixels and about `bytes` of input span several images, if they are small.
    pub fn spanning_images(self, rows: usize, bytes: usize) -> Self {
        let Window { batch, y, x, .. } = self.problem.window;
        if batch <= 1 || self.size != [y.output, x.output] {
            return self;
        }
        let most = (rows / self.pixels()).min(bytes / self.image_step().max(1)).max(1);
        Self { images: batch.div_ceil(batch.div_ceil(most)), ..self }.with_scratch()
    }

    /// The most output pixels in a block.
    pub fn pixels(&self) -> usize {
        self.images * self.size[0] * self.size[1]
    }

    /// The bytes from one image of a block's values to the next.
    fn image_step(&self) -> usize {
        let y = &self.problem.window.y;
        self.line.saturating_mul(if self.form == Form::InPlace { y.input } else { span(y, self.size[0]) })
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

    /// For each row a range and corrections, then values.
    fn with_scratch(mut self) -> Self {
        let bytes = if self.form == Form::InPlace { 0 } else { self.footprint() };
        let slack = if self.problem.format.is_nibbles() { nibbles::SLACK } else { 0 };
        let values =
            if bytes < 1 << 30 { ((bytes + slack) / 4 + 2).next_multiple_of(MOST_LANES) } else { usize::MAX };
        self.rows = self.pixels().next_multiple_of(MOST_LANES);
        self.scratch = values.saturating_add(self.rows.saturating_mul(2 + self.corrected_groups));
        self
    }

    /// Whether floats are quantized by their image's range rather than their pixel's.
    pub fn ranges_images(&self) -> bool {
        self.is_dynamic && self.problem.window.taps() > 1
    }

    /// Where each row's window starts in a full block's values. A smaller block has the first of these.
    pub fn fill_offsets(&self, offsets: &mut [u32]) {
        let Window { y, x, .. } = self.problem.window;
        // They wrap only in a block that is too large to be given its scratch.
        let step = |count: usize, bytes: usize| count.wrapping_mul(bytes) as u32;
        let mut lines = offsets.chunks_mut(self.size[1]);
        for image in 0..self.images {
            for (line, offsets) in (0..self.size[0]).zip(lines.by_ref()) {
                let first = step(image, self.image_step()).wrapping_add(step(line * y.stride, self.line));
                for (offset, at) in offsets.iter_mut().zip(0..) {
                    *offset = first.wrapping_add(step(x.stride, self.pixel).wrapping_mul(at));
                }
            }
        }
    }

    /// The block's corrections are for all its groups, one after the other.
    #[inline(always)]
    pub fn block<'a>(
        &self,
        isa: Isa,
        (input, image_ranges): (&'a [u8], &[Range]),
        part: &Rectangle,
        offsets: &'a [u32],
        scratch: &'a mut [u32],
    ) -> Block<'a> {
        let Window { y, x, .. } = &self.problem.window;
        let rows = part.pixels();
        let (ranges, scratch) = scratch.split_at_mut(2 * self.rows);
        let (corrections, staged) = scratch.split_at_mut(self.corrected_groups * self.rows);
        let ranges = &mut cast_slice_mut(ranges)[..if self.is_dynamic { rows } else { 0 }];
        let staged: &mut [u8] = cast_slice_mut(staged);
        let values = match self.form {
            Form::InPlace => {
                let line = part.images.start * y.input + part.y.start * y.stride;
                &input[line * self.line + part.x.start * x.stride * self.pixel..]
            }
            Form::Rows => {
                let from = &input[part.x.start * self.stored_pixel..][..rows * self.stored_pixel];
                self.convert(isa, from, None, &mut staged[..rows * self.pixel], ranges);
                &*staged
            }
            Form::Lines => {
                self.fill(isa, (input, image_ranges), part, staged, ranges);
                &*staged
            }
        };
        let block = Block {
            values,
            offsets: &offsets[..rows],
            runs: self.runs,
            ranges,
            corrections: &[],
            zero: self.zero,
        };
        let corrections = &mut corrections[..self.corrected_groups * rows];
        for group in 0..self.corrected_groups {
            let corrections = &mut corrections[group * rows..][..rows];
            self.correct(isa, &Block { values: &values[group * self.group_step..], ..block }, corrections);
        }
        Block { corrections: cast_slice(corrections), ..block }
    }

    fn quantizer(&self) -> Quantizer {
        Quantizer { word: self.word, apart: self.problem.format.is_nibbles() }
    }

    /// Converts pixels of one line. Without a range for their image, each that a window meets gets its own.
    #[inline(always)]
    fn convert(
        &self,
        isa: Isa,
        from: &[u8],
        image_range: Option<Range>,
        to: &mut [u8],
        ranges: &mut [Range],
    ) {
        let Window { x, channels, .. } = &self.problem.window;
        match (self.problem.input, image_range) {
            _ if from.is_empty() => ranges.fill([0.0; 2]),
            (Input::Bytes(quantized), _) => convert_bytes(isa, quantized, self.word, from, to),
            (Input::Floats, Some(range)) => self.quantizer().by_range(isa, range, cast_slice(from), to),
            (Input::Floats, None) if self.is_dynamic => {
                self.quantizer().by_rows(isa, cast_slice(from), [*channels, x.stride], to, ranges);
            }
            _ => to.copy_from_slice(from),
        }
    }

    #[inline(never)]
    fn fill(
        &self,
        isa: Isa,
        (input, image_ranges): (&[u8], &[Range]),
        part: &Rectangle,
        staged: &mut [u8],
        mut ranges: &mut [Range],
    ) {
        let Window { y, x, .. } = self.problem.window;
        for (index, image) in part.images.clone().enumerate() {
            let pixels = &input[image * y.input * x.input * self.stored_pixel..];
            let ranges = ranges.split_off_mut(..part.y.len() * part.x.len()).unwrap_or_default();
            let staged = &mut staged[index * self.image_step()..];
            self.fill_image(isa, pixels, image_ranges.get(image).copied(), part, staged, ranges);
        }
    }

    fn fill_image(
        &self,
        isa: Isa,
        image: &[u8],
        image_range: Option<Range>,
        part: &Rectangle,
        staged: &mut [u8],
        ranges: &mut [Range],
    ) {
        let Window { y, x, .. } = self.problem.window;
        let stored_range = image_range.map_or([0.0; 2], |range| self.quantizer().stored(range));
        let blank = match (self.word, self.problem.input) {
            (Word::Quad { offset }, Input::Bytes(quantized)) => {
                (quantized.signed_zero() as u8).wrapping_add(offset)
            }
            (Word::Quad { .. }, _) => stored_range[1] as i32 as u8,
            _ => 0,
        };
        ranges.fill(stored_range);
        // The staged columns that lie on the input, from the first that a window meets.
        let left = part.x.start * x.stride;
        let width = span(&x, part.x.len());
        let end = (x.before + x.input).saturating_sub(left).min(width);
        let first_met = if x.taps == 1 { x.stride } else { 1 };
        let start = x.before.saturating_sub(left).next_multiple_of(first_met).min(end);
        let lines = span(&y, part.y.len());
        // One call is quicker than two for each short line.
        let blanks_all = end - start < width && self.line <= SHORT_LINE;
        if blanks_all {
            staged[..lines * self.line].fill(blank);
        }
        for (index, line) in (0..lines).step_by(if y.taps == 1 { y.stride } else { 1 }).enumerate() {
            let to = &mut staged[line * self.line..][..width * self.pixel];
            let source = (part.y.start * y.stride + line).checked_sub(y.before).filter(|&at| at < y.input);
            let Some(source) = source.filter(|_| start < end) else {
                to.fill(blank);
                continue;
            };
            if end - start < width && !blanks_all {
                to[..start * self.pixel].fill(blank);
                to[end * self.pixel..].fill(blank);
            }
            let first = source * x.input + left + start - x.before;
            let from = &image[first * self.stored_pixel..][..(end - start) * self.stored_pixel];
            let ranges = match image_range {
                None if !ranges.is_empty() => {
                    &mut ranges[index * part.x.len()..][start / x.stride..end.div_ceil(x.stride)]
                }
                _ => &mut [],
            };
            self.convert(isa, from, image_range, &mut to[start * self.pixel..end * self.pixel], ranges);
        }
    }

    /// Gives each row the weights' zero point times the sum of its values, negated.
    #[inline(never)]
    fn correct(&self, isa: Isa, block: &Block, corrections: &mut [u32]) {
        let flip = if self.word == (Word::Quad { offset: 0 }) { 0x80 } else { 0 };
        let zeros = (block.zero + i32::from(flip)) as u32;
        let factor = -weights_zero(&self.problem, self.word) as u32;
        let zeros = zeros.wrapping_mul(self.problem.depth() as u32);
        dispatch!(isa, |_s| {
            // Copies that the stores cannot alias.
            let (block, flip, factor) = (*block, flip, factor);
            corrections.fill(zeros.wrapping_neg());
            for start in block.runs.starts() {
                let values = &block.values[start..];
                for (total, &offset) in corrections.iter_mut().zip(block.offsets) {
                    let mut sum = *total;
                    let rest =
                        add_chunks::<64>(&values[offset as usize..][..block.runs.values], flip, &mut sum);
                    let rest = add_chunks::<8>(rest, flip, &mut sum);
                    add_chunks::<1>(rest, flip, &mut sum);
                    *total = sum;
                }
            }
            corrections.iter_mut().for_each(|sum| *sum = sum.wrapping_mul(factor));
        });
    }
}

/// Adds up whole chunks of flipped bytes, each in a few vector instructions, and gives the rest.
#[inline(always)]
fn add_chunks<'a, const N: usize>(bytes: &'a [u8], flip: u8, sum: &mut u32) -> &'a [u8] {
    let (chunks, rest) = bytes.as_chunks::<N>();
    for chunk in chunks {
        // Hiding the sum keeps the compiler from vectorising across chunks, which short runs would not repay.
        let own: u16 = chunk.iter().map(|&byte| u16::from(byte ^ flip)).sum();
        *sum = opaque(sum.wrapping_add(own.into()) as usize) as u32;
    }
    rest
}
