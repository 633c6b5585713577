//! Running sums and products.

use std::array::from_fn;
use std::ops::{Add, Mul};

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::{Extent, Fold};
use crate::simd::unrolled;
use crate::{Cpu, Number};

/// The rows whose chains of additions overlap.
const SIDE_BY_SIDE: usize = 4;

/// A running [`Fold::Sum`] or [`Fold::Product`] along the middle axis of an extent.
#[derive(Clone, Copy)]
pub struct Scan {
    extent: Extent,
    width: usize,
    kernel: fn(&Self, &[u8], &mut [u8]),
    /// Each result leaves out its own element.
    pub exclusive: bool,
    /// It runs from the last element to the first.
    pub reverse: bool,
}

impl Scan {
    /// `None` for other folds, and for numbers under 32 bits.
    pub fn new(fold: Fold, number: Number, extent: Extent) -> Option<Self> {
        use Number::*;
        let kernel: fn(&Self, &[u8], &mut [u8]) = match (fold, number) {
            (Fold::Sum, F32) if extent.inner == 1 => Self::float_sums,
            (Fold::Sum, F32) => |scan, from, to| scan.blocks(from, to, 0.0, f32::add),
            (Fold::Sum, F64) => |scan, from, to| scan.blocks(from, to, 0.0, f64::add),
            (Fold::Sum, I32 | U32) => |scan, from, to| scan.blocks(from, to, 0, u32::wrapping_add),
            (Fold::Sum, I64 | U64) => |scan, from, to| scan.blocks(from, to, 0, u64::wrapping_add),
            (Fold::Product, F32) => |scan, from, to| scan.blocks(from, to, 1.0, f32::mul),
            (Fold::Product, F64) => |scan, from, to| scan.blocks(from, to, 1.0, f64::mul),
            (Fold::Product, I32 | U32) => |scan, from, to| scan.blocks(from, to, 1, u32::wrapping_mul),
            (Fold::Product, I64 | U64) => |scan, from, to| scan.blocks(from, to, 1, u64::wrapping_mul),
            _ => return None,
        };
        Some(Self { extent, width: number.width(), kernel, exclusive: false, reverse: false })
    }

    pub fn run(&self, cpu: &Cpu, input: &[u8], output: &mut [u8]) {
        let block = self.extent.len * self.extent.inner;
        cpu.split(output, block * self.width, block, |first, part| {
            (self.kernel)(self, &input[first * block * self.width..][..part.len()], part);
        });
    }

    /// Running sums of rows of floats, which are the commonest.
    fn float_sums(&self, input: &[u8], output: &mut [u8]) {
        if self.reverse {
            return self.blocks(input, output, 0.0, f32::add);
        }
        let len = self.extent.len;
        let whole = input.len() - input.len() % (SIDE_BY_SIDE * len * size_of::<f32>());
        let (groups, rest) = output.split_at_mut(whole);
        self.sum_rows::<SIDE_BY_SIDE>(cast_slice(&input[..whole]), cast_slice_mut(groups));
        self.sum_rows::<1>(cast_slice(&input[whole..]), cast_slice_mut(rest));
    }

    fn sum_rows<const N: usize>(&self, input: &[f32], output: &mut [f32]) {
        let len = self.extent.len;
        let shift = usize::from(self.exclusive);
        let count = len - shift;
        for (from, mut to) in input.chunks_exact(N * len).zip(output.chunks_exact_mut(N * len)) {
            let from: [_; N] = from_fn(|row| &from[row * len..][..count]);
            let to: [_; N] = from_fn(|_| {
                let row = to.split_off_mut(..len).expect("whole rows");
                row[0] = 0.0;
                &mut row[shift..][..count]
            });
            let mut totals = [0.0; N];
            for at in 0..count {
                // All loads come first: rows are often a multiple of 4 KB apart, and a store would then stall them.
                unrolled!(row < N, { totals[row] += from[row][at] });
                unrolled!(row < N, { to[row][at] = totals[row] });
            }
        }
    }

    #[inline(never)]
    fn blocks<T: Pod>(&self, input: &[u8], output: &mut [u8], identity: T, combine: impl Fn(T, T) -> T) {
        let (input, output): (&[T], &mut [T]) = (cast_slice(input), cast_slice_mut(output));
        let Extent { len, inner, .. } = self.extent;
        let row_at = |step: usize| if self.reverse { len - 1 - step } else { step } * inner;
        for (from, to) in input.chunks_exact(len * inner).zip(output.chunks_exact_mut(len * inner)) {
            if inner == 1 {
                let mut total = identity;
                for at in (0..len).map(row_at) {
                    let next = combine(total, from[at]);
                    (to[at], total) = (if self.exclusive { total } else { next }, next);
                }
                continue;
            }
            match &mut to[row_at(0)..][..inner] {
                first if self.exclusive => first.fill(identity),
                first => first.copy_from_slice(&from[row_at(0)..][..inner]),
            }
            for (before, here) in (1..len).map(|step| (row_at(step - 1), row_at(step))) {
                let (low, high) = to[before.min(here)..][..2 * inner].split_at_mut(inner);
                let (totals, results) = if self.reverse { (high, low) } else { (low, high) };
                let values = &from[if self.exclusive { before } else { here }..];
                for ((result, total), value) in results.iter_mut().zip(totals).zip(values) {
                    *result = combine(*total, *value);
                }
            }
        }
    }
}
