//! Products of two matrices of `i16`s, whose sums need 64 bits.

use crate::post::Requantize;
use crate::{Cpu, dispatch};

/// From a column's sum to its result.
#[derive(Clone, Copy)]
pub struct Epilogue<'a> {
    /// One for each column, or none.
    pub bias: &'a [i64],
    /// To the output's steps: one for each column, or one for all.
    pub scales: &'a [f32],
    pub rule: Requantize,
}

/// `output[row][column]` from `left[row][depth]` and `right[column][depth]`, both with zero points of 0.
pub fn multiply(
    cpu: &Cpu,
    [left, right]: [&[i16]; 2],
    columns: usize,
    Epilogue { bias, scales, rule }: Epilogue,
    output: &mut [i16],
) {
    let depth = right.len() / columns;
    cpu.split(output, columns, columns + right.len() / 4, |first, part| {
        dispatch!(cpu.isa, |_s| {
            for (row, results) in (first..).zip(part.chunks_exact_mut(columns)) {
                for (column, result) in results.iter_mut().enumerate() {
                    let mut sum = 0i64;
                    for (&a, &b) in left[row * depth..][..depth].iter().zip(&right[column * depth..][..depth])
                    {
                        sum += i64::from(i32::from(a) * i32::from(b));
                    }
                    let sum = sum.saturating_add(bias.get(column).copied().unwrap_or(0));
                    let scale = scales[column.min(scales.len() - 1)];
                    *result = rule.scalar(sum as f32 * scale) as i16;
                }
            }
        });
    });
}
