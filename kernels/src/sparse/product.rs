//! Multiplies a stream of entries, as a batch of matrices, by dense matrices.

use crate::post::Clamp;
use crate::simd::Simd;
use crate::{Isa, dispatch};

/// How a dense tensor is laid out as batches of lines: each field is a step in elements.
#[derive(Clone, Copy, Debug)]
pub struct Steps {
    pub batch: usize,
    pub line: usize,
    pub element: usize,
}

/// The entry at row `r` and column `c` adds line `c` of the dense operand, times its value, to
/// line `r` of the output.
#[derive(Clone, Copy, Debug)]
pub struct Product {
    /// The sparse operand's batches, rows and columns.
    pub shape: [usize; 3],
    /// Its rows and columns swap their roles.
    pub transposed: bool,
    /// Elements in a line.
    pub width: usize,
    pub dense: Steps,
    pub out: Steps,
}

impl Product {
    /// A product of two plain matrices.
    pub fn of_rows([rows, columns]: [usize; 2], transposed: bool, width: usize) -> Self {
        let steps = Steps { batch: 0, line: width, element: 1 };
        Self { shape: [1, rows, columns], transposed, width, dense: steps, out: steps }
    }

    /// The number of dense lines and of output lines, in one batch.
    pub fn lines(&self) -> [usize; 2] {
        let [_, rows, columns] = self.shape;
        if self.transposed { [rows, columns] } else { [columns, rows] }
    }

    /// Where an entry's dense line and its output line start.
    #[inline(always)]
    fn locate(&self, offset: u64) -> (usize, usize) {
        let [batches, rows, columns] = self.shape.map(|length| length as u64);
        let row = offset / columns;
        let column = offset % columns;
        let (batch, row) = if batches == 1 { (0, row) } else { (row / rows, row % rows) };
        let (from, to) = if self.transposed { (row, column) } else { (column, row) };
        let start = |steps: Steps, line: u64| batch as usize * steps.batch + line as usize * steps.line;
        (start(self.dense, from), start(self.out, to))
    }

    /// The entries may come in any order, and repeats add up.
    pub fn add(&self, isa: Isa, offsets: &[u64], values: &[f32], dense: &[f32], out: &mut [f32]) {
        if self.width > 1 && (self.dense.element, self.out.element) == (1, 1) {
            return dispatch!(isa, |s| self.add_lines(s, offsets, values, dense, out));
        }
        for (&offset, value) in offsets.iter().zip(values) {
            let (from, to) = self.locate(offset);
            for at in 0..self.width {
                out[to + at * self.out.element] += value * dense[from + at * self.dense.element];
            }
        }
    }

    #[inline(always)]
    fn add_lines<S: Simd>(&self, s: S, offsets: &[u64], values: &[f32], dense: &[f32], out: &mut [f32]) {
        for (&offset, &value) in offsets.iter().zip(values) {
            let (from, to) = self.locate(offset);
            let whole = self.width / S::LANES * S::LANES;
            let (from, from_rest) = dense[from..][..self.width].split_at(whole);
            let (to, to_rest) = out[to..][..self.width].split_at_mut(whole);
            for (to, from) in to.chunks_exact_mut(S::LANES).zip(from.chunks_exact(S::LANES)) {
                s.store(s.mul_add(s.splat(value), s.load(from), s.load(to)), to);
            }
            for (to, from) in to_rest.iter_mut().zip(from_rest) {
                *to += value * from;
            }
        }
    }

    /// Counts, for each output, the entries whose dense factor is one that `spoils` an unstored
    /// element. `out` starts as zeros, and goes to [`Product::start_with_nans`] next.
    pub fn count(&self, offsets: &[u64], dense: &[f32], spoils: &dyn Fn(f32) -> bool, out: &mut [f32]) {
        let counts: &mut [u32] = bytemuck::cast_slice_mut(out);
        for (from, to) in offsets.iter().map(|&offset| self.locate(offset)) {
            for at in 0..self.width {
                counts[to + at * self.out.element] +=
                    u32::from(spoils(dense[from + at * self.dense.element]));
            }
        }
    }

    /// Turns each count into NaN if such a factor met no entry, and into zero otherwise.
    pub fn start_with_nans(&self, dense: &[f32], spoils: &dyn Fn(f32) -> bool, out: &mut [f32]) {
        let [dense_lines, out_lines] = self.lines();
        for at in 0..self.width {
            let place =
                |steps: Steps, batch, line| batch * steps.batch + line * steps.line + at * steps.element;
            let mut all = 0;
            for batch in 0..self.shape[0] {
                if batch == 0 || self.dense.batch != 0 {
                    all = (0..dense_lines)
                        .filter(|&line| spoils(dense[place(self.dense, batch, line)]))
                        .count();
                }
                for line in 0..out_lines {
                    let count = &mut out[place(self.out, batch, line)];
                    *count = if (count.to_bits() as usize) < all { f32::NAN } else { 0.0 };
                }
            }
        }
    }
}

/// Adds a layer's bias to each row, and clamps.
pub fn finish_rows(out: &mut [f32], bias: Option<&[f32]>, clamp: Clamp) {
    if let Some(bias) = bias {
        for row in out.chunks_exact_mut(bias.len()) {
            row.iter_mut().zip(bias).for_each(|(sum, bias)| *sum += bias);
        }
    }
    if clamp != Clamp::NONE {
        out.iter_mut().for_each(|sum| *sum = sum.clamp(clamp.low, clamp.high));
    }
}

/// Makes lines of the columns of a matrix.
pub fn transpose(isa: Isa, [rows, columns]: [usize; 2], from: &[f32], to: &mut [f32]) {
    crate::copy::transpose_floats(isa, [rows, columns], (from, columns), (to, rows));
}
