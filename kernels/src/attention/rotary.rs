//! Rotary position embeddings: each number in the first half of a row turns with its twin in the second.

use crate::copy::View;
use crate::simd::Simd;
use crate::{Cpu, dispatch};

/// A row `[a, b]` becomes `[a cos - b sin, b cos + a sin]`.
#[derive(Clone, Debug)]
pub struct Rotary {
    /// The numbers in half a row.
    pub half: usize,
    /// Where each row of the result has its input, its cosines and its sines.
    pub rows: [View; 3],
    /// From the first half's cosines and sines to the second's. It is 0 where the halves share them.
    pub table_step: usize,
}

impl Rotary {
    pub fn run(&self, cpu: &Cpu, operands: [&[f32]; 3], output: &mut [f32]) {
        cpu.split(output, 2 * self.half, 16 + self.half / 2, |first, part| {
            let rows = first..first + part.len() / (2 * self.half);
            let [inputs, cosines, sines] = self.rows.each_ref().map(|view| view.places(rows.clone()));
            let places = inputs.zip(cosines).zip(sines);
            dispatch!(cpu.isa, |s| {
                for (((input, cosine), sine), to) in places.zip(part.chunks_exact_mut(2 * self.half)) {
                    self.turn(s, [&operands[0][input..], &operands[1][cosine..], &operands[2][sine..]], to);
                }
            });
        });
    }

    #[inline(always)]
    fn turn<S: Simd>(&self, s: S, [input, cosines, sines]: [&[f32]; 3], to: &mut [f32]) {
        let (low, high) = to.split_at_mut(self.half);
        for at in (0..self.half).step_by(S::LANES) {
            let [a, b] = [s.load(&input[at..]), s.load(&input[self.half + at..])];
            s.store(a * s.load(&cosines[at..]) - b * s.load(&sines[at..]), &mut low[at..]);
            let second = self.table_step + at;
            s.store(b * s.load(&cosines[second..]) + a * s.load(&sines[second..]), &mut high[at..]);
        }
    }
}
