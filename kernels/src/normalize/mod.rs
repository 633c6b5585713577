//! Kernels that rescale each row of a tensor by what they measure in it.

mod local;
mod norms;
mod rows;
mod short;
mod softmax;
#[cfg(test)]
mod tests;

pub use local::LocalResponse;
pub use norms::Norm;
use softmax::Power;
pub(crate) use softmax::softmax_rows;

use crate::reduce::planes;
use crate::{Cpu, Isa, Number, Quantized};

/// Rows are taken in blocks of about this many elements, which stay in the nearest cache.
const BLOCK: usize = 2048;

/// What happens to each row.
#[derive(Clone, Copy, Debug)]
pub enum RowOp<'a> {
    Softmax {
        beta: f32,
    },
    LogSoftmax,
    /// Divides by the row's length as a vector, or by `least` if that is more.
    UnitLength {
        least: f32,
    },
    Norm(Norm<'a>),
}

/// Rows of `len` numbers, and how they are stored before and after.
#[derive(Clone, Copy, Debug)]
pub struct Rows {
    pub len: usize,
    pub input: Quantized,
    pub output: Quantized,
}

impl Rows {
    /// The floats of scratch that each thread needs.
    pub fn scratch(&self) -> usize {
        if self.output.number == Number::F32 { 0 } else { self.len.max(BLOCK) }
    }

    /// Without an `input`, the `output` holds it, and both are `f32`.
    /// Quantized results are the same on every CPU.
    pub fn run(&self, cpu: &Cpu, op: RowOp, input: Option<&[u8]>, output: &mut [u8], scratch: &mut [f32]) {
        let from = self.input.number.width();
        let to = self.output.number.width();
        let block = (BLOCK / self.len).max(1) * self.len;
        // Chosen for the whole tensor, so that it does not depend on the threads.
        let as_planes = planes::suit(self.len, size_of::<f32>(), output.len() / (self.len * to));
        let skips_copy = [self.input, self.output] == [Quantized::plain(Number::F32); 2]
            && self.len >= softmax::SHORT
            && !as_planes;
        cpu.split_with(output, self.len * to, 32 + self.len / 2, scratch, |first, part, scratch| {
            for (index, results) in part.chunks_mut(block * to).enumerate() {
                let start = first * self.len + index * block;
                let count = results.len() / to;
                let compute = |values: &mut [f32]| {
                    if let Some(input) = input {
                        self.input.decode(cpu.isa, &input[start * from..][..count * from], values);
                    }
                    self.apply(cpu.isa, op, as_planes, values);
                };
                if let (RowOp::Softmax { beta }, Some(input)) = (op, input)
                    && skips_copy
                {
                    let input = bytemuck::cast_slice(&input[start * from..][..count * from]);
                    softmax::long_rows(
                        cpu.isa,
                        Some(input),
                        bytemuck::cast_slice_mut(results),
                        self.len,
                        beta,
                    );
                } else if self.output.number == Number::F32 {
                    compute(bytemuck::cast_slice_mut(results));
                } else {
                    compute(&mut scratch[..count]);
                    self.output.encode(cpu.isa, &scratch[..count], results);
                }
            }
        });
    }

    fn apply(&self, isa: Isa, op: RowOp, as_planes: bool, rows: &mut [f32]) {
        let power = |beta| Power { beta, fixed_point: self.input.number == Number::I16 };
        match op {
            RowOp::Softmax { beta } if as_planes => short::softmax(isa, rows, self.len, power(beta)),
            RowOp::Softmax { beta } if self.output.number.is_float() => {
                softmax_rows(isa, rows, self.len, beta)
            }
            RowOp::Softmax { beta } => softmax::repeatable_rows(isa, rows, self.len, power(beta)),
            RowOp::UnitLength { least } if as_planes => short::unit_length(isa, rows, self.len, least),
            RowOp::LogSoftmax => softmax::log_rows(isa, rows, self.len),
            RowOp::UnitLength { least } => norms::unit_length(isa, rows, self.len, least),
            RowOp::Norm(norm) => norm.apply(isa, rows, self.len),
        }
    }
}
