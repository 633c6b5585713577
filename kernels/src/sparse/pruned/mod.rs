//! Layers whose weights are mostly zero: dense rows times a compressed matrix.
//!
//! A panel of rows is transposed, so that one stored weight multiplies whole vectors, one lane for
//! each row. The sums are transposed back, a group of units at a time, unless another pruned layer
//! takes them as its panel.

mod panel;
mod rows;
#[cfg(test)]
mod tests;
mod tiling;

pub use rows::{widen_bytes, widen_halves, widen_to_words};
pub use tiling::Tiling;

use crate::post::{Clamp, Curve, Requantize};

/// Where the stored weights are: compressed rows, one for each unit, of blocks along the depth.
#[derive(Clone, Copy)]
pub struct Pattern<'a> {
    pub depth: usize,
    /// Weights in a block: 1 or 4.
    pub block: usize,
    /// Unit `u` has the blocks `starts[u]..starts[u + 1]`.
    pub starts: &'a [u32],
    /// Each block's place along the depth, in blocks. A unit names none twice.
    pub columns: &'a [u32],
}

impl Pattern<'_> {
    pub fn units(&self) -> usize {
        self.starts.len() - 1
    }

    /// Whether each unit's columns only grow, which rules out repeats.
    pub fn is_sorted(&self) -> bool {
        (0..self.units()).all(|unit| self.columns[self.blocks_of(unit)].is_sorted_by(|a, b| a < b))
    }

    #[inline(always)]
    fn blocks_of(&self, unit: usize) -> std::ops::Range<usize> {
        self.starts[unit] as usize..self.starts[unit + 1] as usize
    }
}

#[derive(Clone, Copy)]
pub struct Weights<'a> {
    pub pattern: Pattern<'a>,
    /// Floats, or for a quantized layer what [`widen_to_words`] gives.
    pub values: &'a [f32],
}

impl Weights<'_> {
    /// Gives NaN where an unstored zero meets an input that is not finite, as a dense layer does.
    /// The row and its results each come with the step between their elements.
    #[cold]
    fn spoil(&self, row: &[f32], row_step: usize, out: &mut [f32], out_step: usize) {
        let Pattern { depth, block, columns, .. } = self.pattern;
        let count =
            |first: usize, len| (first..first + len).filter(|at| !row[at * row_step].is_finite()).count();
        let all = count(0, depth);
        for unit in (0..self.pattern.units()).filter(|_| all > 0) {
            let blocks = columns[self.pattern.blocks_of(unit)].iter();
            if blocks.map(|&column| count(column as usize * block, block)).sum::<usize>() < all {
                out[unit * out_step] = f32::NAN;
            }
        }
    }
}

/// What a float layer does to its sums, in this order.
#[derive(Clone, Copy)]
pub struct FloatPost<'a> {
    /// One for all units, or one each.
    pub scales: &'a [f32],
    pub bias: Option<&'a [f32]>,
    pub clamp: Clamp,
    /// Its rows may be shorter than the output's, and then end in zeros.
    pub residual: Option<(&'a [f32], Clamp)>,
    pub curve: Curve<'a>,
}

#[derive(Clone, Copy)]
pub struct QuantizedPost<'a> {
    pub input_zero_point: i32,
    pub bias: Option<&'a [i32]>,
    /// Output steps for one step of a sum: one for all units, or one each.
    pub scales: &'a [f32],
    pub requantize: Requantize,
}
