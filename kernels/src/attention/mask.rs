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
    /// For each stored row.
    bounds: &'a [MaskBounds],
}

/// Where the keys that a row shows start and end, and where a run of them that it leaves as they are does.
pub type MaskBounds = [[usize; 2]; 2];

pub(super) struct MaskRow<'a> {
    pub values: &'a [f32],
    /// The keys outside it count for nothing.
    pub shown: Range<usize>,
    /// Some keys whose scores it adds nothing to.
    pub zeros: Range<usize>,
}

impl<'a> Mask<'a> {
    pub fn new(
        cpu: &Cpu,
        rows: &'a View,
        values: &'a [f32],
        count: usize,
        bounds: &'a mut [MaskBounds],
    ) -> Self {
        cpu.split(bounds, 1, count / cpu.isa.lanes(), |first, part| {
            dispatch!(cpu.isa, |s| {
                for (bounds, row) in part.iter_mut().zip(values[first * count..].chunks_exact(count)) {
                    let shown @ [start, end] = shown(s, row);
                    *bounds = [shown, zeros(s, &row[..end], start)];
                }
            });
        });
        Self { rows, values, count, bounds }
    }

    #[inline(always)]
    pub fn rows(self, rows: Range<usize>) -> impl Iterator<Item = MaskRow<'a>> {
        self.rows.places(rows).map(move |place| {
            let [shown, zeros] = self.bounds[place / self.count].map(|[start, end]| start..end);
            MaskRow { values: &self.values[place..][..self.count], shown, zeros }
        })
    }

    /// The most keys that a row shows.
    pub fn longest(&self) -> usize {
        self.bounds.iter().map(|[[start, end], _]| end - start).max().unwrap_or(0)
    }
}

#[inline(always)]
fn shown<S: Simd>(s: S, row: &[f32]) -> [usize; 2] {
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

/// The run of zeros that starts in the vector at `first`, or just after it.
#[inline(always)]
fn zeros<S: Simd>(s: S, row: &[f32], first: usize) -> [usize; 2] {
    let start = first + row[first..].iter().take(S::LANES).take_while(|&&value| value != 0.0).count();
    let mut end = start;
    while let Some(vector) = row.get(end..end + S::LANES)
        && s.mask_bits(s.equal(s.load(vector), s.splat(0.0))) == (1 << S::LANES) - 1
    {
        end += S::LANES;
    }
    [start, end + row[end..].iter().take_while(|&&value| value == 0.0).count()]
}

#[inline(always)]
fn is_hidden<S: Simd>(s: S, vector: &[f32]) -> bool {
    s.mask_bits(s.less(s.load(vector), s.splat(HIDDEN))) == (1 << S::LANES) - 1
}
