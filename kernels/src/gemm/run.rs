//! The loops over a product's blocks and panels.

#![allow(unsafe_code)]

use std::mem::take;
use std::ops::Range;

use super::block::Block;
use super::convert::range_of;
use super::epilogue::{Target, prefetch_columns};
use super::grid::Grid;
use super::pack::Matrix;
use super::product::{Method, Product};
use super::tile::Job;
use super::{Epilogue, Order, Problem, Weights, sums};
use crate::Cpu;
use crate::simd::LINE;
use crate::threads::{Disjoint, Indices, portion};

/// Packed weights of this size stay in the nearest caches from one block to the next.
const CACHED_BYTES: usize = 32 << 10;

impl Product {
    fn matrix<'a>(&self, weights: &Weights<'a>) -> Matrix<'a> {
        let Problem { format, order, columns, .. } = *self.problem();
        let depth = self.problem().depth();
        let line = if order == Order::ByDepth { columns } else { self.stored_depth };
        let pitch = format.bytes_for(weights.pitch.unwrap_or(line));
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
        let (matrix, panels) = (self.matrix(weights), &self.panels);
        let count = if self.packed_len() > 0 { panels.count() } else { 0 };
        for columns in (0..count).map(|panel| panels.columns_at(panels.locate(panel))) {
            let panel = packed.split_off_mut(..panels.len_of(columns.len())).expect("room for every panel");
            (self.kernel.pack)(self.isa, &matrix, columns, panel);
        }
    }

    /// Makes [`Weights::sums`], by which the input's zero point is taken out of the results.
    pub fn sum_columns(&self, weights: &Weights, sums: &mut [u32]) {
        sums::fill(self.isa, &self.matrix(weights), sums);
    }

    /// A pointwise plan also takes fewer rows than it was made for: as many as `output` holds.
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
        let Problem { window, columns, output: kind, .. } = *self.problem();
        if output.is_empty() {
            return;
        }
        assert!(output.as_ptr().addr().is_multiple_of(kind.bytes()));
        let pixels = output.len() / (columns * kind.bytes());
        if let Method::Depthwise(depthwise) = &self.method
            && epilogue.addend.is_none()
            && pixels == window.pixels()
        {
            return depthwise.run(cpu, input, weights.bytes, epilogue, output, scratch);
        }
        let bytes = &Disjoint::new(output);
        let target = Target { bytes, row: 0, stride: columns, output: kind, epilogue, sums: weights.sums };
        if let Method::Winograd(winograd) = &self.method {
            return winograd.run(cpu, input, self.matrix(weights), target, scratch);
        }
        let grid = Grid::new(&window, first..first + pixels, self.stage.images, self.stage.size);
        let (ranges, scratch) = scratch.split_at_mut(self.image_ranges_len());
        let ranges = bytemuck::cast_slice_mut(ranges);
        for (image, range) in ranges.iter_mut().take(window.batch).enumerate() {
            let len = input.len() / window.batch;
            *range = range_of(self.isa, bytemuck::cast_slice(&input[image * len..][..len]));
        }
        let (source, scratch) = ((input, &*ranges), &mut scratch[..self.thread_scratch() * self.threads]);
        if self.is_small && grid.len() == 1 {
            let (staged, scratch) = scratch.split_at_mut(self.stage.scratch);
            let block = self.stage.block(self.isa, source, &grid.area, staged);
            // SAFETY: this thread has the whole output.
            return unsafe { self.multiply(&block, weights, 0..self.panels.count(), target, scratch) };
        }

        // With too few blocks, each is cut into slices of panels. Threads keep out of each other's cache lines.
        let tasks = if self.threads < cpu.threads() { 1 } else { cpu.tasks_for(self.work(pixels)) };
        let (blocks, panels) = (grid.len(), self.panels.count());
        let unit = (LINE / (self.panels.width * kind.bytes())).clamp(1, panels.div_ceil(self.threads));
        let units = panels.div_ceil(unit);
        let slices = tasks.div_ceil(blocks).min(units);
        share(cpu, tasks, blocks * slices, scratch, &|pieces, scratch| {
            let (staged, scratch) = scratch.split_at_mut(self.stage.scratch);
            let mut pieces = pieces.map(|piece| (piece / slices, piece % slices));
            let mut next = pieces.next();
            while let Some((index, _)) = next {
                let (part, row) = grid.block(index);
                let block = self.stage.block(self.isa, source, &part, staged);
                while let Some((_, slice)) = next.filter(|piece| piece.0 == index) {
                    let Range { start, end } = if blocks == 1 {
                        cpu.tapered(units, slices, slice)
                    } else {
                        portion(units, slices, slice)
                    };
                    let panels = start * unit..panels.min(end * unit);
                    // SAFETY: each block has its own rows, and each slice its own columns.
                    unsafe { self.multiply(&block, weights, panels, Target { row, ..target }, scratch) };
                    next = pieces.next();
                }
            }
        });
    }

    /// # Safety
    /// No other thread may use these panels' columns of the block's rows in the output.
    unsafe fn multiply(
        &self,
        block: &Block,
        weights: &Weights,
        panels: Range<usize>,
        target: Target,
        scratch: &mut [u32],
    ) {
        let (matrix, rows, all) = (self.matrix(weights), block.offsets.len(), &self.panels);
        let (first_group, mut skipped) = all.locate(panels.start);
        let mut packed = match self.method {
            Method::Packed => &weights.packed[first_group * all.len_of(all.columns) + all.len_of(skipped)..],
            _ => &[],
        };
        let end = all.columns_at(all.locate(panels.end - 1)).end;
        for group in (first_group..).take_while(|group| group * all.columns < end) {
            let columns = group * all.columns + take(&mut skipped)..end.min((group + 1) * all.columns);
            let values = &block.values[group * self.stage.group_step..];
            let corrections = block.corrections.get(group * rows..).unwrap_or(&[]);
            let block = Block { values, corrections, ..*block };
            assert!(block.is_whole());
            let mut job = Job { block, columns: columns.clone(), target, ahead: &[], partial: &[] };
            if let Method::Dots = self.method {
                // SAFETY: by the caller's promise.
                unsafe { (self.kernel.dot)(self.isa, &job, &matrix) };
                continue;
            }
            job.columns.end = columns.start;
            while job.columns.end < columns.end {
                job.columns = job.columns.end..columns.end.min(job.columns.end + all.width);
                let len = all.len_of(job.columns.len());
                prefetch_columns(&target, job.columns.end);
                let panel = if let Method::Packed = self.method {
                    let panel = packed.split_off(..len).expect("every panel");
                    let is_cold = self.is_small || weights.packed.len() * 4 > CACHED_BYTES;
                    job.ahead =
                        bytemuck::cast_slice(&packed[..if is_cold { len.min(packed.len()) } else { 0 }]);
                    panel
                } else {
                    (self.kernel.pack)(self.isa, &matrix, job.columns.clone(), &mut scratch[..len]);
                    job.ahead = following(&matrix, job.columns.clone());
                    &scratch[..len]
                };
                // SAFETY: the block is whole, the panel has its length, and the caller promises the rest.
                unsafe { self.kernel.multiply(self.isa, &job, panel) };
            }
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
