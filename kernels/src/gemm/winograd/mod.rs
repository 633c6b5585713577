//! 3x3 convolutions at stride 1 with 2.25 or 4 times fewer multiplies.
//!
//! A block's input is cut into overlapping tiles, and each is transformed to 16 or 36 positions. For
//! each panel, a stretch of depth at a time, the weights are transformed likewise, each position is a
//! plain product, and the sums are transformed back. Transformed weights are never kept: they would take
//! up to eight times the file's memory. Float tiles that the [`guard`] refuses take the plain product.

#![allow(unsafe_code)]

mod guard;
mod transforms;

use bytemuck::{cast_slice, cast_slice_mut};
use guard::Magnitudes;
use transforms::{Longs, Reals, Shorts};

use super::block::{Block, Runs};
use super::epilogue::Target;
use super::grid::Rectangle;
use super::mac::{Flush, Word};
use super::microkernel::Microkernel;
use super::pack::Matrix;
use super::product::keeps_any_size;
use super::run::{following, share};
use super::stage::Stage;
use super::tile::Job;
use super::{Epilogue, Order, Output, Problem, WeightFormat};
use crate::arch::TUNING;
use crate::parts::Part;
use crate::simd::{MOST_LANES, dispatch_vectors};
use crate::threads::{Disjoint, Indices};
use crate::window::{Axis, Window};
use crate::{Cpu, Isa};

/// The transformed input of a block.
const BLOCK_BYTES: usize = 480 << 10;
/// Each block transforms all the weights. For fewer tiles that costs more than their leaving the cache does.
const LEAST_TILES: usize = 48;
/// The transformed weights of a stretch. CPUs with the widest vectors have the cache for twice as many.
const STRETCH_BYTES: usize = 150 << 10;
const FLOATS: bool = Part::WinogradF32.is_built();
pub(crate) const INTEGERS: bool = Part::WinogradInt8.is_built() && TUNING.integer_winograd;

#[derive(Clone)]
pub(crate) struct Winograd {
    isa: Isa,
    kernel: &'static Microkernel,
    /// For an output of whole tiles.
    stage: Stage,
    /// The true output.
    size: [usize; 2],
    /// Of a tile's output.
    side: usize,
    /// The words of a pixel, and of a stretch of them.
    words: usize,
    stretch: usize,
    threads: usize,
    /// Threads take whole blocks, rather than sharing each.
    apart: bool,
}

/// Keeps the positions out of each other's cache sets.
fn padded(len: usize) -> usize {
    len.next_multiple_of(2 * MOST_LANES) + MOST_LANES
}

/// Runs the body, vectorised, with the plan's rings and the side of its tiles' input as constants.
macro_rules! specialised {
    ($plan:expr, |$s:ident, $narrow:ident, $wide:ident, $n:ident| $body:expr) => {{
        macro_rules! with {
            ($narrow_ring:ty, $wide_ring:ty, $side:literal) => {{
                #[allow(dead_code)]
                type $narrow = $narrow_ring;
                #[allow(dead_code)]
                type $wide = $wide_ring;
                const $n: usize = $side;
                dispatch_vectors!($plan.isa, |$s| $body)
            }};
        }
        match ($plan.kernel.word, $plan.side) {
            (Word::Float, 2) if FLOATS => with!(Reals, Reals, 4),
            (Word::Float, _) if FLOATS => with!(Reals, Reals, 6),
            (_, 2) if INTEGERS => with!(Shorts, Longs, 4),
            _ if INTEGERS => with!(Shorts, Longs, 6),
            _ => unreachable!("no such plan is made"),
        }
    }};
}

impl Winograd {
    /// The cheaper size of tile, if the problem fits and that beats the plain product.
    pub fn new(isa: Isa, kernel: &'static Microkernel, threads: usize, problem: &Problem) -> Option<Self> {
        let Window { y, x, channels, .. } = problem.window;
        let fits = |axis: Axis| (axis.taps, axis.stride, axis.dilation) == (3, 1, 1);
        if !(fits(y) && fits(x) && problem.order == Order::ByColumn && !problem.is_dynamic()) {
            return None;
        }
        let is_built = match problem.format {
            WeightFormat::Bytes(_) => Part::WinogradInt8.prefer() && INTEGERS && kernel.word == Word::Pair,
            _ => Part::WinogradF32.prefer() && kernel.word == Word::Float,
        };
        let words = channels / kernel.word.values();
        let is_plain =
            problem.groups == 1 && kernel.flush == Flush::Never && words * kernel.word.values() == channels;
        let is_in_range = (kernel.lanes..1 << 12).contains(&words)
            && [y, x].iter().all(|axis| (1..1 << 16).contains(&axis.output))
            && x.output * words < 1 << 18;
        if !(is_built && is_plain && is_in_range && isa.has_vectors()) {
            return None;
        }
        // The plain product packs its weights once for several small images.
        let pixels = y.output as f32 * x.output as f32;
        let images = (problem.window.batch as f32).min(96.0 / pixels).max(1.0);
        let packing = if keeps_any_size(problem) { 0.0 } else { 5.0 / images };
        let direct = 4.5 * words as f32 * (pixels + packing);
        let plans = [2, 4].map(|side| Self::with_side(isa, kernel, threads, problem, side));
        plans
            .into_iter()
            .min_by(|a, b| a.cycles().total_cmp(&b.cycles()))
            .filter(|plan| plan.cycles() < 0.85 * direct)
    }

    fn with_side(
        isa: Isa,
        kernel: &'static Microkernel,
        threads: usize,
        problem: &Problem,
        side: usize,
    ) -> Self {
        let Window { batch, y, x, channels } = problem.window;
        let words = channels / kernel.word.values();
        let positions = (side + 2) * (side + 2);
        let down = y.output.div_ceil(side);
        let across = x.output.div_ceil(side);
        let lines = (BLOCK_BYTES / (4 * positions * words * across)).max(LEAST_TILES.div_ceil(across));
        let mut blocks = down.div_ceil(lines);
        let apart = batch * down * across >= 40 * threads && batch * down >= 4 * threads;
        if apart && batch < threads {
            blocks = blocks.next_multiple_of(threads);
        }
        let exact = match problem.format {
            WeightFormat::Bytes(quantized) => {
                let weight = if quantized.is_symmetric() { 128 } else { 255 };
                ((if side == 2 { 1 << 29 } else { 1 << 25 }) - 1) / (9 * 2 * 255 * weight)
            }
            _ => usize::MAX,
        };
        let stretch_bytes = if kernel.lanes == MOST_LANES { 2 * STRETCH_BYTES } else { STRETCH_BYTES };
        let longest = exact.min(stretch_bytes / (4 * positions * kernel.width()));
        let stretch = words.div_ceil(words.div_ceil(longest));
        let window = Window {
            y: Axis { output: down * side, ..y },
            x: Axis { output: across * side, ..x },
            ..problem.window
        };
        let stage = Stage::new(
            &Problem { window, ..*problem },
            kernel.word,
            [down.div_ceil(blocks) * side, across * side],
        );
        Self { isa, kernel, stage, size: [y.output, x.output], side, words, stretch, threads, apart }
    }

    /// For an image and one vector of columns.
    fn cycles(&self) -> f32 {
        let Problem { window: Window { y, x, .. }, columns, .. } = self.stage.problem;
        let [pixels, words, positions] =
            [y.output * x.output, self.words, self.positions()].map(|n| n as f32);
        let tiles = pixels / (self.side * self.side) as f32;
        let blocks = y.output.div_ceil(self.stage.size[0]) as f32;
        // A product of fewer rows waits on its weights.
        let least_tiles = 0.75 * self.kernel.height() as f32;
        let products = positions * words * 0.55 * tiles.max(least_tiles * blocks);
        let transforms = tiles
            * positions
            * (2.5 * words / columns as f32 + 2.0 * self.words.div_ceil(self.stretch) as f32);
        products + transforms + blocks * words * (14.0 + 1.5 * positions) + 2.0 * pixels
    }

    pub fn name(&self) -> &'static str {
        if self.side == 2 { "winograd 2x2" } else { "winograd 4x4" }
    }

    fn positions(&self) -> usize {
        (self.side + 2) * (self.side + 2)
    }

    fn tiles(&self) -> usize {
        self.stage.size[0] * self.stage.size[1] / (self.side * self.side)
    }

    /// A block's staged input and its windows' offsets, its transformed input and its tiles' offsets, its
    /// pixels' magnitudes, and the list of its refused tiles.
    #[inline(never)]
    fn block_parts(&self) -> [usize; 6] {
        let transformed = self.positions() * padded(self.tiles() * self.words);
        let pixels = (self.stage.size[0] + 2) * (self.stage.size[1] + 2);
        [
            self.stage.scratch,
            padded(self.stage.pixels()),
            transformed,
            padded(self.tiles()),
            padded(pixels),
            padded(self.tiles()),
        ]
    }

    /// A panel's packed weights, a stretch's transformed weights, its sums, and the pixels' sums.
    #[inline(never)]
    fn panel_parts(&self) -> [usize; 4] {
        let width = self.kernel.width();
        let positions = self.positions();
        let pixels = self.stage.size[0] * self.stage.size[1];
        [
            padded(9 * self.words * width),
            positions * padded(self.stretch * width),
            positions * padded(self.tiles() * width),
            padded(pixels * width),
        ]
    }

    pub fn scratch_len(&self) -> usize {
        let block = self.block_parts().into_iter().fold(0, usize::saturating_add);
        let panel = self.panel_parts().iter().sum::<usize>();
        block.saturating_mul(if self.apart { self.threads } else { 1 }).saturating_add(panel * self.threads)
    }

    /// `target` is the whole output.
    pub fn run(&self, cpu: &Cpu, input: &[u8], matrix: Matrix, target: Target, scratch: &mut [u32]) {
        if !FLOATS && !INTEGERS {
            unreachable!("no such plan is made");
        }
        let Window { batch, y, x, channels } = self.stage.problem.window;
        let tall = self.stage.size[0];
        let matrix = Matrix {
            runs: Runs { counts: [3, 3], steps: [0; 2], values: channels, words: self.words, span: 0 },
            ..matrix
        };
        let down = y.output.div_ceil(tall);
        let scratch = &mut scratch[..self.scratch_len()];
        let blocks = |indices: Indices, scratch: &mut [u32]| {
            for index in indices {
                let top = index % down * tall;
                let part = Rectangle {
                    images: index / down..index / down + 1,
                    y: top..y.output.min(top + tall),
                    x: 0..x.output,
                };
                self.block(cpu, input, &part, &matrix, target, scratch);
            }
        };
        share(cpu, if self.apart { self.tasks(cpu, batch) } else { 1 }, batch * down, scratch, &blocks);
    }

    fn tasks(&self, cpu: &Cpu, images: usize) -> usize {
        let vectors = self.stage.problem.columns.div_ceil(self.kernel.lanes).saturating_mul(images);
        if self.threads < cpu.threads() {
            1
        } else {
            cpu.tasks_for((self.cycles() as usize).saturating_mul(vectors))
        }
    }

    fn block(
        &self,
        cpu: &Cpu,
        input: &[u8],
        part: &Rectangle,
        matrix: &Matrix,
        target: Target,
        mut scratch: &mut [u32],
    ) {
        let [staged, windows, transformed, offsets, magnitudes, refused] =
            self.block_parts().map(|len| scratch.split_off_mut(..len).expect("scratch"));
        let tiles = part.y.len() * part.x.len() / (self.side * self.side);
        self.stage.fill_offsets(windows);
        let plain = self.stage.block(self.isa, (input, &[]), part, windows, staged);
        let refused = self.refused_tiles(plain.values, part, magnitudes, &mut refused[..tiles]);
        let is_plain = refused.len() == tiles;
        let width = self.kernel.width();
        let tasks = if self.apart { 1 } else { self.tasks(cpu, 1) };
        if !is_plain {
            let to = Disjoint::new(cast_slice_mut(transformed));
            share(cpu, tasks.min(self.threads), part.y.len() / self.side, &mut [], &|lines, _| {
                // SAFETY: each line of tiles comes once.
                lines.for_each(|line| unsafe { self.transform_input(cast_slice(plain.values), line, &to) });
            });
        }
        offsets.iter_mut().zip(0..).for_each(|(offset, tile)| *offset = tile * 4 * self.words as u32);

        let runs = Runs { counts: [1, 1], steps: [0; 2], values: 0, words: 0, span: 0 };
        let block = Block {
            values: cast_slice(transformed),
            offsets: &offsets[..tiles],
            runs,
            ranges: &[],
            corrections: &[],
            zero: 0,
        };
        share(cpu, tasks, matrix.columns.div_ceil(width), scratch, &|panels, scratch| {
            for columns in panels.map(|panel| panel * width..matrix.columns.min((panel + 1) * width)) {
                let pitch = columns.len().next_multiple_of(self.kernel.lanes);
                let mut scratch = &mut *scratch;
                let [packed, weights, products, sums] =
                    self.panel_parts().map(|len| scratch.split_off_mut(..len).expect("scratch"));
                let packed = &mut packed[..9 * self.words * pitch];
                (self.kernel.pack)(self.isa, matrix, columns.clone(), packed);
                if !is_plain {
                    let next = following(matrix, columns.clone());
                    self.sum_transformed(&block, packed, next, weights, products, sums);
                }
                self.sum_plainly(&plain, refused, packed, sums);
                for (line, sums) in
                    (part.y.start..self.size[0].min(part.y.end)).zip(sums.chunks(part.x.len() * pitch))
                {
                    let target =
                        Target { row: (part.images.start * self.size[0] + line) * self.size[1], ..target };
                    // SAFETY: each panel of each block has its own part of the output.
                    unsafe { self.kernel.finish(self.isa, sums, self.size[1], columns.clone(), target) };
                }
            }
        });
    }

    /// Lists the block's tiles that must take the plain product, in `list`, which has room for just all.
    fn refused_tiles<'a>(
        &self,
        pixels: &[u8],
        part: &Rectangle,
        scratch: &mut [u32],
        list: &'a mut [u32],
    ) -> &'a [u32] {
        if self.kernel.word != Word::Float {
            return &[];
        }
        let width = part.x.len() + 2;
        let scratch = &mut scratch[..(part.y.len() + 2) * width];
        let magnitudes = Magnitudes::new(self.isa, pixels, self.stage.line(), self.words, width, scratch);
        let mut count = 0;
        let mut tile = 0;
        for y in (0..part.y.len()).step_by(self.side) {
            for x in (0..part.x.len()).step_by(self.side) {
                let outputs =
                    [self.size[0] - part.y.start - y, self.size[1] - x].map(|left| left.min(self.side));
                list[count] = tile;
                count += usize::from(!magnitudes.admit([y, x], self.side, outputs));
                tile += 1;
            }
        }
        // The transforms would cost more than the few tiles that are left.
        if 2 * count > list.len() {
            list.iter_mut().zip(0..).for_each(|(slot, tile)| *slot = tile);
            count = list.len();
        }
        &list[..count]
    }

    /// Overwrites these tiles' sums, which are `[y][x][vectors]`, with the plain product.
    fn sum_plainly(&self, plain: &Block, tiles: &[u32], packed: &[u32], sums: &mut [u32]) {
        let pitch = packed.len() / (9 * self.words);
        let width = self.stage.size[1];
        let across = width / self.side;
        for run in
            tiles.chunk_by(|&left, &right| left + 1 == right && !(right as usize).is_multiple_of(across))
        {
            let first = run[0] as usize;
            let corner = (first / across * width + first % across) * self.side;
            for pixel in (0..self.side).map(|line| corner + line * width) {
                let block = Block { offsets: &plain.offsets[pixel..][..run.len() * self.side], ..*plain };
                self.multiply(block, packed, &[], &mut sums[pixel * pitch..]);
            }
        }
    }

    /// Stores a block's bare sums with a packed panel, as `[rows][vectors]`.
    #[inline(never)]
    fn multiply(&self, block: Block, panel: &[u32], ahead: &[u8], sums: &mut [u32]) {
        let pitch = panel.len() / (block.runs.count() * block.runs.words);
        let bytes = &Disjoint::new(cast_slice_mut(sums));
        let epilogue = &Epilogue::default();
        let target = Target { bytes, row: 0, stride: pitch, output: Output::Sums, epilogue, sums: &[] };
        assert!(block.is_whole());
        let job = Job { block, columns: 0..pitch, target, ahead, partial: &[] };
        // SAFETY: the block is whole, the panel has its length, and the target is this thread's.
        unsafe { self.kernel.multiply(self.isa, &job, &self.kernel.cover(block.offsets.len()), panel) };
    }

    /// # Safety
    /// No other thread may use this line of tiles in `transformed`.
    unsafe fn transform_input(&self, pixels: &[i32], down: usize, transformed: &Disjoint<i32>) {
        let across = self.stage.size[1] / self.side;
        let line = self.stage.line() / 4;
        let apart = padded(self.tiles() * self.words);
        let words = self.words;
        let lanes = self.kernel.lanes;
        specialised!(self, |s, Narrow, Wide, N| {
            for tile in 0..across {
                let corner = (down * line + tile * words) * self.side;
                let place = (down * across + tile) * words;
                // The last vector overlaps its neighbour, if need be.
                for word in (0..words).step_by(lanes).map(|word| word.min(words - lanes)) {
                    let from = (&pixels[corner + word..], [line, words]);
                    let to = (transformed, place + word, apart);
                    // SAFETY: by the caller's promise.
                    unsafe { transforms::input::<_, Narrow, N>(s, from, to) };
                }
            }
        });
    }

    /// Fills `pixels` with a block's sums for a packed panel, as `[y][x][vectors]`, and prefetches `next`.
    /// `weights` and `sums` are scratch for the positions.
    fn sum_transformed(
        &self,
        block: &Block,
        packed: &[u32],
        next: &[u8],
        weights: &mut [u32],
        sums: &mut [u32],
        pixels: &mut [u32],
    ) {
        let [weights_apart, sums_apart] = [weights.len(), sums.len()].map(|len| len / self.positions());
        let lanes = self.kernel.lanes;
        let tiles = block.offsets.len();
        let across = self.stage.size[1] / self.side;
        let pitch = packed.len() / (9 * self.words);
        let values_apart = padded(self.tiles() * self.words);
        let calls = self.positions() * self.words.div_ceil(self.stretch);
        let mut ahead = next.chunks(next.len().div_ceil(calls).max(1));
        for first in (0..self.words).step_by(self.stretch) {
            let words = self.stretch.min(self.words - first);
            specialised!(self, |s, Narrow, Wide, N| {
                for at in (0..words * pitch).step_by(lanes) {
                    let from = cast_slice(&packed[first * pitch + at..]);
                    let to = cast_slice_mut(&mut weights[at..]);
                    transforms::filter::<_, Narrow, N>(s, from, self.words * pitch, to, weights_apart);
                }
            });
            for (position, sums) in sums.chunks_exact_mut(sums_apart).enumerate() {
                let values = &block.values[4 * (position * values_apart + first)..];
                let block = Block { values, runs: Runs { words, ..block.runs }, ..*block };
                let panel = &weights[position * weights_apart..][..words * pitch];
                self.multiply(block, panel, ahead.next().unwrap_or(&[]), sums);
            }
            let line = self.stage.size[1] * pitch;
            specialised!(self, |s, Narrow, Wide, N| {
                for tile in 0..tiles {
                    let corner = (tile / across * line + tile % across * pitch) * self.side;
                    for at in (0..pitch).step_by(lanes) {
                        let from = (cast_slice(&sums[tile * pitch + at..]), sums_apart);
                        let to = (cast_slice_mut(&mut pixels[corner + at..]), [line, pitch]);
                        transforms::output::<_, Wide, N>(s, from, to, first > 0);
                    }
                }
            });
        }
    }
}
