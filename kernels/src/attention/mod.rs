//! Attention, `softmax(beta * (scale * queries · keys + mask)) · values`, on operands where they lie.
//!
//! Each row of queries and results may be anywhere, and keys and values are read by strides, so heads need no
//! transposes. Only a block of scores exists at a time, and keys that the mask hides from a block are not read.

#![allow(unsafe_code)]
#![allow(clippy::needless_range_loop, reason = "constant indices keep arrays in registers")]

mod blocks;
mod few_rows;
mod mask;
mod rotary;
#[cfg(test)]
mod tests;

use std::ops::Range;

use mask::Mask;
pub use mask::MaskBounds;
pub use rotary::Rotary;

use crate::copy::View;
use crate::simd::MOST_LANES;
use crate::threads::Disjoint;
use crate::{Cpu, Isa};

/// The keys or the values of all heads. One of the steps must be 1.
#[derive(Clone, Debug)]
pub struct Matrices {
    /// An element for each head.
    pub starts: View,
    /// From one key to the next, and from one of its numbers to the next.
    pub key_step: usize,
    pub column_step: usize,
}

/// A view of rows has an element for each row of each head, which is where that row starts.
#[derive(Clone, Debug)]
pub struct Attention {
    /// The rows and the keys of each head.
    pub rows: usize,
    pub count: usize,
    /// The numbers in a query, and in a result.
    pub depth: usize,
    pub width: usize,
    pub scale: f32,
    /// At least [`Attention::LEAST_BETA`].
    pub beta: f32,
    pub queries: View,
    pub keys: Matrices,
    pub values: Matrices,
    /// Its rows are those of a dense tensor, in any order and any number of times.
    pub mask: Option<View>,
    /// Its rows are those of a dense tensor, in any order.
    pub results: View,
}

#[derive(Clone, Copy)]
pub struct Operands<'a> {
    pub queries: &'a [f32],
    pub keys: &'a [f32],
    pub values: &'a [f32],
    /// Empty if there is none.
    pub mask: &'a [f32],
}

/// One head's keys or values, or their transpose.
#[derive(Clone, Copy)]
struct Matrix<'a> {
    values: &'a [f32],
    row_step: usize,
    column_step: usize,
}

impl Matrices {
    fn of<'a>(&self, all: &'a [f32], head: usize) -> Matrix<'a> {
        Matrix {
            values: &all[self.starts.place(head)..],
            row_step: self.key_step,
            column_step: self.column_step,
        }
    }
}

impl Matrix<'_> {
    #[inline(always)]
    fn starting_at(self, row: usize) -> Self {
        Self { values: &self.values[row * self.row_step..], ..self }
    }

    #[inline(always)]
    fn transposed(self) -> Self {
        Self { row_step: self.column_step, column_step: self.row_step, ..self }
    }
}

/// Some rows of one head, which one thread computes.
struct Task<'a> {
    attention: &'a Attention,
    /// Counted over all heads.
    rows: Range<usize>,
    queries: &'a [f32],
    keys: Matrix<'a>,
    values: Matrix<'a>,
    mask: Option<Mask<'a>>,
    results: &'a Disjoint<'a, f32>,
}

impl<'a> Task<'a> {
    #[inline(always)]
    fn queries(&self) -> impl Iterator<Item = &'a [f32]> {
        let Self { attention, queries, .. } = *self;
        attention.queries.places(self.rows.clone()).map(move |place| &queries[place..][..attention.depth])
    }

    #[inline(always)]
    fn results(&mut self) -> impl Iterator<Item = &mut [f32]> {
        let Self { attention, results, .. } = *self;
        // SAFETY: no other task has these rows, and `Attention::run` checks that rows do not meet.
        attention
            .results
            .places(self.rows.clone())
            .map(move |place| unsafe { results.part(place, attention.width) })
    }
}

impl Attention {
    /// A lower factor on the scores could let hidden keys count.
    pub const LEAST_BETA: f32 = 1e-6;

    /// With so few rows in a head, most lanes of a block would idle.
    fn has_few_rows(&self, isa: Isa) -> bool {
        self.rows <= isa.lanes() / 2
    }

    fn all_rows(&self) -> usize {
        self.results.lengths().product()
    }

    pub fn multiply_adds(&self) -> u64 {
        (self.all_rows() as u64)
            .saturating_mul(self.count as u64)
            .saturating_mul((self.depth + self.width) as u64)
    }

    /// The words of scratch that each thread needs.
    pub fn thread_scratch(&self, isa: Isa) -> usize {
        if self.has_few_rows(isa) { few_rows::scratch_len(self) } else { blocks::scratch_len(self) }
    }

    /// `bounds` has room for an entry for each stored row of the mask.
    pub fn run(
        &self,
        cpu: &Cpu,
        operands: Operands,
        results: &mut [f32],
        bounds: &mut [MaskBounds],
        scratch: &mut [u32],
    ) {
        assert!(self.results.is_permutation(self.width));
        let mask = self.mask.as_ref().map(|rows| Mask::new(cpu, rows, operands.mask, self.count, bounds));
        let heads = self.all_rows() / self.rows;
        let results = &Disjoint::new(results);
        let task = |head: usize, rows: Range<usize>| Task {
            attention: self,
            rows: head * self.rows + rows.start..head * self.rows + rows.end,
            queries: operands.queries,
            keys: self.keys.of(operands.keys, head),
            values: self.values.of(operands.values, head),
            mask,
            results,
        };
        let keys = mask.map_or(self.count, |mask| mask.longest());
        let row_work = keys.saturating_mul(self.depth + self.width + MOST_LANES) / cpu.isa.lanes();
        // Threads divide single rows if those are few, and else whole blocks.
        let has_few_rows = self.has_few_rows(cpu.isa);
        let each = if has_few_rows { self.rows } else { blocks::count(cpu.isa, self.rows) };
        let tasks = cpu.tasks_for(row_work.saturating_mul(self.all_rows())).min(heads * each);
        cpu.run(tasks, scratch, &|indices, scratch| {
            let scratch = bytemuck::cast_slice_mut(scratch);
            for mut units in indices.map(|index| cpu.tapered(heads * each, tasks, index)) {
                while !units.is_empty() {
                    let head = units.start / each;
                    let first = units.start % each;
                    if has_few_rows {
                        let count = units.len().min(each - first);
                        few_rows::run(cpu.isa, task(head, first..first + count), scratch);
                        units.start += count;
                    } else {
                        blocks::run(cpu.isa, task(head, blocks::rows(cpu.isa, self.rows, first)), scratch);
                        units.start += 1;
                    }
                }
            }
        });
    }
}
