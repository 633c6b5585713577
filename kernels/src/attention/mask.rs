//! Finds the keys that each row of a mask shows. A cache is mostly empty, and a causal mask hides half of the rest.

use std::ops::Range;

use crate::copy::View;
use crate::simd::Simd;
use crate::{Cpu, dispatch};

/// A score is lost in the rounding of a mask this low, so its weight is 0 unless its whole row is hidden.
const HIDDEN: f32 = -1e20;

#[derive(Clone, Copy)]
pub(super) struct Mask<'a> {
    rows: &'a View,
    values: &'a [f32],
    count: usize,
    /// For each stored row, the first key that counts and the end of the last.
    shown: &'a [[usize; 2]],
}

impl<'a> Mask<'a> {
    pub fn new(
        cpu: &Cpu,
        rows: &'a View,
        values: &'a [f32],
        count: usize,
        shown: &'a mut [[usize; 2]],
    ) -> Self {
        cpu.split(shown, 1, count / cpu.isa.lanes(), |first, part| {
            dispatch!(cpu.isa, |s| {
                for (shown, row) in part.iter_mut().zip(values[first * count..].chunks_exact(count)) {
                    *shown = bounds(s, row);
                }
            });
        });
        Self { rows, values, count, shown }
    }

    pub fn row(&self, row: usize) -> &'a [f32] {
        &self.values[self.rows.place(row)..][..self.count]
    }

    pub fn shown(&self, row: usize) -> Range<usize> {
        let [start, end] = self.shown[self.rows.place(row) / self.count];
        start..end
    }

    /// The most keys that a row shows.
    pub fn longest(&self) -> usize {
        self.shown.iter().map(|[start, end]| end - start).max().unwrap_or(0)
    }
}

#[inline(always)]
fn bounds<S: Simd>(s: S, row: &[f32]) -> [usize; 2] {
    let mut end = row.len();
    while end >= S::LANES && is_hidden(s, &row[end - S::LANES..end]) {
        end -= S::LANES;
    }
    let Some(last) = row[..end].iter().rposition(|&value| value >= HIDDEN || value.is_nan()) else {
        return [0, row.len()];
    };
    let mut start = 0;
    while start + S::LANES <= last && is_hidden(s, &row[start..start + S::LANES]) {
        start += S::LANES;
    }
    [start, last + 1]
}

#[inline(always)]
fn is_hidden<S: Simd>(s: S, vector: &[f32]) -> bool {
    s.mask_bits(s.less(s.load(vector), s.splat(HIDDEN))) == (1 << S::LANES) - 1
}
