//! Local response normalization.

use crate::Cpu;

/// `x / (bias + alpha * the sum of squares within radius of x) ^ beta`, along each row.
#[derive(Clone, Copy, Debug)]
pub struct LocalResponse {
    pub len: usize,
    pub radius: usize,
    pub bias: f32,
    pub alpha: f32,
    pub beta: f32,
}

impl LocalResponse {
    pub fn run(&self, cpu: &Cpu, input: &[f32], output: &mut [f32]) {
        cpu.split(output, self.len, self.len.saturating_mul(4), |first, part| {
            let rows = input[first * self.len..].chunks_exact(self.len);
            for (row, results) in rows.zip(part.chunks_exact_mut(self.len)) {
                self.sum_squares(row, results);
                match self.beta {
                    0.5 => self.divide(row, results, f32::sqrt),
                    0.75 => self.divide(row, results, |base| base.sqrt() * base.sqrt().sqrt()),
                    1.0 => self.divide(row, results, |base| base),
                    beta => self.divide(row, results, |base| base.powf(beta)),
                }
            }
        });
    }

    fn sum_squares(&self, row: &[f32], sums: &mut [f32]) {
        if self.radius > 16 {
            return self.sum_squares_by_blocks(row, sums);
        }
        let add = |sums: &mut [f32], row: &[f32]| sums.iter_mut().zip(row).for_each(|(sum, x)| *sum += x * x);
        sums.iter_mut().zip(row).for_each(|(sum, x)| *sum = x * x);
        for distance in 1..=self.radius.min(self.len) {
            add(sums, &row[distance..]);
            add(&mut sums[distance..], row);
        }
    }

    /// A window is a block of `radius` values, the start of the next and the end of the one before. That is linear in
    /// time and, unlike a sliding sum, never subtracts: a huge value or a NaN stays within its windows.
    fn sum_squares_by_blocks(&self, row: &[f32], sums: &mut [f32]) {
        let square = |x: &f32| f64::from(*x) * f64::from(*x);
        for (index, sums) in sums.chunks_mut(self.radius).enumerate() {
            let (before, rest) = row.split_at(index * self.radius);
            let (block, after) = rest.split_at(sums.len());
            let mut ahead: f64 = block.iter().map(square).sum();
            for (offset, sum) in sums.iter_mut().enumerate() {
                ahead += after.get(offset).map_or(0.0, square);
                *sum = ahead as f32;
            }
            let mut behind = 0.0;
            for (x, offset) in before.iter().rev().zip((0..self.radius).rev()) {
                behind += square(x);
                if let Some(sum) = sums.get_mut(offset) {
                    *sum += behind as f32;
                }
            }
        }
    }

    #[inline(always)]
    fn divide(&self, row: &[f32], sums: &mut [f32], power: impl Fn(f32) -> f32) {
        sums.iter_mut().zip(row).for_each(|(sum, x)| *sum = x / power(self.bias + self.alpha * *sum));
    }
}
