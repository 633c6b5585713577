//! The loops over a product's blocks and panels.

#![allow(unsafe_code)]

use std::ops::Range;

use super::block::Block;
use super::dynamic::{self, range_of};
use super::epilogue::{Target, prefetch_columns};
use super::grid::{Grid, Rectangle};
use super::microkernel::Cover;
use super::pack::Matrix;
use super::product::{Method, Product};
use super::tile::Job;
use super::{Epilogue, Order, Problem, Weights, sums};
use crate::Cpu;
use crate::post::Curve;
use crate::simd::LINE;
use crate::threads::{Disjoint, Indices, portion};

/// Packed weights of this size stay in the nearest caches from one block to the next.
const CACHED_BYTES: usize = 32 << 10;
/// After a panel of so many words, the next one's bias and scales are worth prefetching.
const LONG_PANEL: usize = 1 << 10;

/// The input, and each image's range if it is quantized by those.
type Source<'a> = (&'a [u8], &'a [dynamic::Range]);

impl Product {
    fn matrix<'a>(&self, weights: &Weights<'a>) -> Matrix<'a> {
        let Problem { format, order, columns, .. } = *self.problem();
        let depth = self.problem().depth();
        let line = if order == Order::ByDepth { columns } else { self.stored_depth };
        let pitch = format.bytes_for(line);
        let bytes = weights.bytes.get(format.bytes_for(self.first_weight)..).unwrap_or_default();
        let column_bytes = format.bytes_for(depth);
        Matrix {
            bytes,
            format,
            order,
            columns,
            depth,
            column_bytes,
            pitch,
            blocks: weights.blocks,
            scales: weights.scales,
            runs: self.stage.runs,
        }
    }

    /// Makes [`Weights::packed`].
    pub fn pack(&self, weights: &Weights, mut packed: &mut [u32]) {
        let matrix = self.matrix(weights);
        let panels = &self.panels;
        let count = if self.packed_len() > 0 { panels.count() } else { 0 };
        for columns in (0..count).map(|panel| panels.columns_of(panel..panel + 1)) {
            let panel = packed.split_off_mut(..panels.len_of(columns.len())).expect("room for every panel");
            (self.kernel.pack)(self.isa, &matrix, columns, panel);
        }
    }

    /// Makes [`Weights::sums`], by which the input's zero point is taken out of the results.
    pub fn sum_columns(&self, weights: &Weights, sums: &mut [u32]) {
        sums::fill(self.isa, &self.matrix(weights), sums);
    }

    /// A pointwise plan also takes fewer rows than it was made for: as many as `output` holds.
    #[inline(always)]
    pub fn run(
        &self,
        cpu: &Cpu,
        input: &[u8],
        weights: &Weights,
        epilogue: &Epilogue,
        output: &mut [u8],
        scratch: &mut [u32],
    ) {
        self.run_from(cpu, (input, 0), weights, epilogue, output, scratch);
    }

    /// Fills `output` with the pixels from `first` on: all of them or, with packed weights, whole lines of
    /// one image. An addend starts at `first` too.
    pub fn run_from(
        &self,
        cpu: &Cpu,
        (input, first): (&[u8], usize),
        weights: &Weights,
        epilogue: &Epilogue,
        output: &mut [u8],
        scratch: &mut [u32],
    ) {
        let Problem { ref window, columns, output: kind, .. } = *self.problem();
        let len = output.len();
        if len == 0 {
            return;
        }
        assert!(output.as_ptr().addr() & (kind.bytes() - 1) == 0);
        if let Method::Depthwise(depthwise) = &self.method
            && epilogue.addend.is_none()
            && len == window.pixels() * columns * kind.bytes()
        {
            return depthwise.run(cpu, input, weights.bytes, epilogue, output, scratch);
        }
        let bytes = &Disjoint::new(output);
        let target = Target { bytes, row: 0, stride: columns, output: kind, epilogue, sums: weights.sums };
        if let Method::Winograd(winograd) = &self.method {
            return winograd.run(cpu, input, self.matrix(weights), target, scratch);
        }
        let (ranges, scratch) = scratch.split_at_mut(self.image_ranges_len());
        let ranges = bytemuck::cast_slice_mut(ranges);
        for (image, range) in ranges.iter_mut().take(window.batch).enumerate() {
            let len = input.len() / window.batch;
            *range = range_of(self.isa, bytemuck::cast_slice(&input[image * len..][..len]));
        }
        if len == self.lone_block {
            // SAFETY: this thread has the whole output.
            return unsafe {
                self.run_block((input, ranges), &Rectangle::whole(window), weights, target, scratch)
            };
        }
        let pixels = first..first + len / (columns * kind.bytes());
        self.run_blocks(cpu, (input, ranges), pixels, weights, target, scratch);
    }

    /// # Safety
    /// No other thread may use the block's rows in the output.
    unsafe fn run_block(
        &self,
        source: Source,
        part: &Rectangle,
        weights: &Weights,
        target: Target,
        scratch: &mut [u32],
    ) {
        let (staged, scratch) = scratch.split_at_mut(self.stage.scratch);
        let block = self.stage.block(self.isa, source, part, &self.offsets, staged);
        // SAFETY: by the caller's promise.
        unsafe { self.multiply(&block, weights, 0..target.stride, target, scratch) };
    }

    #[inline(never)]
    fn run_blocks(
        &self,
        cpu: &Cpu,
        source: Source,
        pixels: Range<usize>,
        weights: &Weights,
        target: Target,
        scratch: &mut [u32],
    ) {
        let grid = Grid::new(&self.problem().window, pixels.clone(), self.stage.images, self.stage.size);
        let scratch = &mut scratch[..self.thread_scratch() * self.threads];
        if self.is_small && grid.len() == 1 {
            // SAFETY: this thread has the whole output.
            return unsafe { self.run_block(source, &grid.area, weights, target, scratch) };
        }

        // With too few blocks, each is cut into slices of panels. Threads keep out of each other's cache lines.
        let tasks = if self.threads < cpu.threads() { 1 } else { cpu.tasks_for(self.work(pixels.len())) };
        let blocks = grid.len();
        let panels = self.panels.count();
        let unit =
            (LINE / (self.panels.width * target.output.bytes())).clamp(1, panels.div_ceil(self.threads));
        let units = panels.div_ceil(unit);
        let slices = tasks.div_ceil(blocks).min(units);
        share(cpu, tasks, blocks * slices, scratch, &|pieces, scratch| {
            let (staged, scratch) = scratch.split_at_mut(self.stage.scratch);
            let mut pieces = pieces.map(|piece| (piece / slices, piece % slices));
            let mut next = pieces.next();
            while let Some((index, _)) = next {
                let (part, row) = grid.block(index);
                let block = self.stage.block(self.isa, source, &part, &self.offsets, staged);
                while let Some((_, slice)) = next.filter(|piece| piece.0 == index) {
                    let Range { start, end } = if blocks == 1 {
                        cpu.tapered(units, slices, slice)
                    } else {
                        portion(units, slices, slice)
                    };
                    let columns = self.panels.columns_of(start * unit..panels.min(end * unit));
                    // SAFETY: each block has its own rows, and each slice its own columns.
                    unsafe { self.multiply(&block, weights, columns, Target { row, ..target }, scratch) };
                    next = pieces.next();
                }
            }
        });
    }

    /// The columns are whole panels.
    ///
    /// # Safety
    /// No other thread may use these columns of the block's rows in the output.
    #[inline(always)]
    unsafe fn multiply(
        &self,
        block: &Block,
        weights: &Weights,
        columns: Range<usize>,
        target: Target,
        scratch: &mut [u32],
    ) {
        if let Some(sweep) = self.sweep
            && target.epilogue.addend.is_none()
            && matches!(target.epilogue.curve, Curve::None)
        {
            let words = self.panels.words;
            let packed = &weights.packed[columns.start * words..][..self.panels.len_of(columns.len())];
            // SAFETY: the plan is for such a block, and the caller promises the rest.
            return unsafe { sweep(self.isa, block, columns, &target, packed, words) };
        }
        // SAFETY: by the caller's promise.
        unsafe { self.multiply_groups(block, weights, columns, target, scratch) }
    }

    /// # Safety
    /// As for [`Product::multiply`].
    #[inline(never)]
    unsafe fn multiply_groups(
        &self,
        block: &Block,
        weights: &Weights,
        columns: Range<usize>,
        target: Target,
        scratch: &mut [u32],
    ) {
        let rows = block.offsets.len();
        let cover = if rows == self.offsets.len() { self.cover } else { self.kernel.cover(rows) };
        let mut job = Job { block: *block, columns: 0..0, target, ahead: &[], partial: &[] };
        for (group, columns) in self.panels.groups_in(columns) {
            job.block.values = &block.values[group * self.stage.group_step..];
            job.block.corrections = block.corrections.get(group * rows..).unwrap_or(&[]);
            assert!(job.block.is_whole());
            // SAFETY: the block is whole, the cover is for its rows, and the caller promises the rest.
            unsafe {
                if let Method::Packed = self.method {
                    self.multiply_packed(&mut job, &cover, weights.packed, group, columns);
                } else {
                    self.multiply_stored(&mut job, &cover, weights, columns, scratch);
                }
            }
        }
    }

    /// # Safety
    /// As for [`tile`](super::tile::tile), with these columns of the group.
    #[inline(always)]
    unsafe fn multiply_packed<'a>(
        &self,
        job: &mut Job<'a>,
        cover: &Cover,
        all: &'a [u32],
        group: usize,
        columns: Range<usize>,
    ) {
        let is_cold = self.is_small || size_of_val(all) > CACHED_BYTES;
        let mut packed = &all[self.panels.start_of(group, columns.start)..];
        for columns in self.panels.cut(columns) {
            let len = self.panels.len_of(columns.len());
            if len >= LONG_PANEL {
                prefetch_columns(&job.target, columns.end);
            }
            let panel = packed.split_off(..len).expect("every panel");
            job.columns = columns;
            job.ahead = bytemuck::cast_slice(&packed[..if is_cold { len.min(packed.len()) } else { 0 }]);
            // SAFETY: the panel has its length, and the caller promises the rest.
            unsafe { self.kernel.multiply(self.isa, job, cover, panel) };
        }
    }

    /// # Safety
    /// As for [`tile`](super::tile::tile), with these columns of one group.
    #[inline(never)]
    unsafe fn multiply_stored<'a>(
        &self,
        job: &mut Job<'a>,
        cover: &Cover,
        weights: &Weights<'a>,
        columns: Range<usize>,
        scratch: &mut [u32],
    ) {
        let matrix = self.matrix(weights);
        if let Method::Dots = self.method {
            job.columns = columns;
            // SAFETY: by the caller's promise.
            return unsafe { (self.kernel.dot)(self.isa, job, &matrix) };
        }
        for columns in self.panels.cut(columns) {
            let panel = &mut scratch[..self.panels.len_of(columns.len())];
            prefetch_columns(&job.target, columns.end);
            (self.kernel.pack)(self.isa, &matrix, columns.clone(), panel);
            job.ahead = following(&matrix, columns.clone());
            job.columns = columns;
            // SAFETY: the panel has its length, and the caller promises the rest.
            unsafe { self.kernel.multiply(self.isa, job, cover, panel) };
        }
    }
}

/// Hands `0..count` to the threads, in so many tasks at most, until the invoke is cancelled.
/// A single task stays on this thread, and gets all the scratch.
pub(crate) fn share(
    cpu: &Cpu,
    tasks: usize,
    count: usize,
    scratch: &mut [u32],
    each: &(dyn Fn(Indices, &mut [u32]) + Sync),
) {
    let tasks = tasks.min(count);
    let work_through = |indices: Indices, scratch: &mut [u32]| {
        each(
            &mut indices.flat_map(|index| cpu.tapered(count, tasks, index)).filter(|_| !cpu.gives_up()),
            scratch,
        );
    };
    if tasks == 1 { work_through(&mut (0..1), scratch) } else { cpu.run(tasks, scratch, &work_through) }
}

/// The stored weights of as many columns after these.
pub(crate) fn following<'a>(matrix: &Matrix<'a>, columns: Range<usize>) -> &'a [u8] {
    let is_dense = matrix.order == Order::ByColumn && matrix.pitch < 2 * matrix.column_bytes;
    let pitch = if is_dense { matrix.pitch } else { 0 };
    let end = (columns.end + columns.len()).min(matrix.columns);
    matrix.bytes.get(columns.end * pitch..end * pitch).unwrap_or_default()
}
