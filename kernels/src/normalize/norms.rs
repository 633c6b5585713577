//! Layer, RMS and L2 norms, in place.

use std::ops::Range;

use super::rows::{repeatable_total, total};
use crate::reduce::lanes::{inlined, update};
use crate::simd::Simd;
use crate::{Isa, dispatch};

/// `(x - mean) / sqrt(variance + epsilon) * scale + shift`, over each row.
#[derive(Clone, Copy, Debug)]
pub struct Norm<'a> {
    /// Otherwise the mean counts as zero, which makes it an RMS norm.
    pub centered: bool,
    pub epsilon: f32,
    /// One value for each column.
    pub scale: Option<&'a [f32]>,
    pub shift: Option<&'a [f32]>,
}

/// Rows are measured this many at a time, so that the long waits for their sums and roots overlap.
const GROUP: usize = 8;

impl Norm<'_> {
    pub(super) fn apply(self, isa: Isa, rows: &mut [f32], len: usize) {
        dispatch!(isa, |s| {
            for group in rows.chunks_mut(GROUP * len) {
                self.apply_to_group(s, group, len);
            }
        });
    }

    #[inline(always)]
    fn apply_to_group<S: Simd>(self, s: S, rows: &mut [f32], len: usize) {
        let share = (len as f32).recip();
        let mut means = [0.0; GROUP];
        let mut squares = [0.0; GROUP];
        if self.centered {
            for (row, mean) in rows.chunks_exact(len).zip(&mut means) {
                *mean = inlined!(total(s, row), |x| x) * share;
            }
        }
        for ((row, mean), squares) in rows.chunks_exact(len).zip(means).zip(&mut squares) {
            *squares = inlined!(total(s, row), |x| (x - s.splat(mean)) * (x - s.splat(mean)));
        }
        let factors = squares.map(|squares| (squares * share + self.epsilon).sqrt().recip());
        for ((row, mean), factor) in rows.chunks_exact_mut(len).zip(means).zip(factors) {
            let mean = s.splat(mean);
            let factor = s.splat(factor);
            let whole = len - len % S::LANES;
            for column in (0..whole).step_by(S::LANES) {
                self.finish(s, row, column..column + S::LANES, mean, factor);
            }
            if whole < len {
                self.finish(s, row, whole..len, mean, factor);
            }
        }
    }

    #[inline(always)]
    fn finish<S: Simd>(self, s: S, row: &mut [f32], columns: Range<usize>, mean: S::F32, factor: S::F32) {
        let mut y = (s.load(&row[columns.clone()]) - mean) * factor;
        if let Some(scale) = self.scale {
            y = y * s.load(&scale[columns.clone()]);
        }
        if let Some(shift) = self.shift {
            y = y + s.load(&shift[columns.clone()]);
        }
        s.store(y, &mut row[columns]);
    }
}

pub(super) fn unit_length(isa: Isa, rows: &mut [f32], len: usize, least: f32) {
    dispatch!(isa, |s| {
        for row in rows.chunks_exact_mut(len) {
            let length = inlined!(repeatable_total(s, row), |x| x * x).sqrt();
            // Unlike `max`, `clamp` keeps a NaN.
            let factor = s.splat(length.clamp(least, f32::INFINITY).recip());
            inlined!(update(s, row), |_, x| x * factor);
        }
    });
}
