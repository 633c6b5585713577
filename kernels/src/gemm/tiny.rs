//! Batches of products so small that a [`Product`](super::Product) would spend its time getting started.

use bytemuck::{cast_slice, cast_slice_mut};

use super::epilogue::GREATEST_SCALE;
use super::{Epilogue, Input, Order, Output, Problem, WeightFormat};
use crate::elementwise::Broadcast;
use crate::post::{Clamp, Requantize};
use crate::simd::{Simd, dispatch_short};
use crate::{Cpu, Quantized};

/// About the cycles in which a `Product` packs its weights and starts.
const MOST_CYCLES: usize = 700;
/// The cycles of a result, or a vector of them, besides its multiply-adds.
const RESULT_CYCLES: usize = 10;

/// Plain products without a bias, an addend or a curve.
#[derive(Clone, Copy)]
pub struct TinyProducts {
    rows: usize,
    depth: usize,
    columns: usize,
    arithmetic: Arithmetic,
    cycles: usize,
}

#[derive(Clone, Copy)]
enum Arithmetic {
    FloatsByColumn(Clamp),
    FloatsByDepth(Clamp),
    Bytes { left: Quantized, right: Quantized, rule: Requantize },
}

impl TinyProducts {
    /// For a [plain](Problem::new) problem, if this is the quicker way.
    pub fn new(problem: &Problem) -> Option<Self> {
        let Problem { columns, order, .. } = *problem;
        let rows = problem.window.pixels();
        let depth = problem.depth();
        let arithmetic = match (problem.input, problem.format, problem.output) {
            (Input::Floats, WeightFormat::F32, Output::Floats(clamp))
                if order == Order::ByDepth && columns > 1 =>
            {
                Arithmetic::FloatsByDepth(clamp)
            }
            (Input::Floats, WeightFormat::F32, Output::Floats(clamp)) => Arithmetic::FloatsByColumn(clamp),
            (Input::Bytes(left), WeightFormat::Bytes(right), Output::Bytes(rule)) => {
                Arithmetic::Bytes { left, right, rule }
            }
            _ => return None,
        };
        let (results, steps) = match arithmetic {
            Arithmetic::FloatsByDepth(_) => (columns.div_ceil(8), depth.saturating_mul(2)),
            _ => (columns, depth / 4 + depth % 8),
        };
        let cycles = rows.saturating_mul(results).saturating_mul(steps.saturating_add(RESULT_CYCLES));
        (depth > 0 && (1..=MOST_CYCLES).contains(&cycles)).then_some(Self {
            rows,
            depth,
            columns,
            arithmetic,
            cycles,
        })
    }

    /// `batches` says which matrix of each operand goes into each of the output. Of the epilogue, only the
    /// scales and their factor count.
    pub fn run(
        &self,
        cpu: &Cpu,
        batches: &Broadcast,
        [left, right]: [&[u8]; 2],
        epilogue: &Epilogue,
        output: &mut [u8],
    ) {
        let this = *self;
        let width = if let Arithmetic::Bytes { .. } = this.arithmetic { 1 } else { size_of::<f32>() };
        let left_len = this.rows * this.depth * width;
        let right_len = this.depth * this.columns * width;
        let result_len = this.rows * this.columns * width;
        cpu.split(output, result_len, this.cycles, |mut index, mut part| {
            dispatch_short!(cpu.isa, |s| while let Some(to) = part.split_off_mut(..result_len) {
                let [from_left, from_right, ..] = batches.sources(index);
                let left = &left[from_left * left_len..][..left_len];
                let right = &right[from_right * right_len..][..right_len];
                match this.arithmetic {
                    Arithmetic::FloatsByColumn(clamp) => {
                        this.by_column(s, clamp, cast_slice(left), cast_slice(right), cast_slice_mut(to))
                    }
                    Arithmetic::FloatsByDepth(clamp) => {
                        this.by_depth(s, clamp, cast_slice(left), cast_slice(right), cast_slice_mut(to))
                    }
                    Arithmetic::Bytes { left: a, right: b, rule } => {
                        this.bytes((left, a), (right, b), epilogue, rule, to)
                    }
                }
                index += 1;
            });
        });
    }

    #[inline(always)]
    fn by_column<S: Simd>(self, s: S, clamp: Clamp, left: &[f32], right: &[f32], to: &mut [f32]) {
        for row in 0..self.rows {
            let row_values = &left[row * self.depth..][..self.depth];
            for column in 0..self.columns {
                let weights = &right[column * self.depth..][..self.depth];
                let mut sum = s.splat(0.0);
                for (values, weights) in row_values.chunks(S::LANES).zip(weights.chunks(S::LANES)) {
                    sum = s.mul_add(s.load(values), s.load(weights), sum);
                }
                s.store(clamp.apply(s, s.splat(s.sum(sum))), &mut to[row * self.columns + column..][..1]);
            }
        }
    }

    #[inline(always)]
    fn by_depth<S: Simd>(self, s: S, clamp: Clamp, left: &[f32], right: &[f32], to: &mut [f32]) {
        for row in 0..self.rows {
            let mut column = 0;
            while column < self.columns {
                let mut sum = s.splat(0.0);
                for (line, &value) in left[row * self.depth..][..self.depth].iter().enumerate() {
                    sum = s.mul_add(s.splat(value), s.load(&right[line * self.columns + column..]), sum);
                }
                // What runs on into the next row, that row then overwrites.
                s.store(clamp.apply(s, sum), &mut to[row * self.columns + column..]);
                column += S::LANES;
            }
        }
    }

    /// Gives the same bits as a `Product`.
    #[inline(always)]
    fn bytes(
        self,
        left: (&[u8], Quantized),
        right: (&[u8], Quantized),
        epilogue: &Epilogue,
        rule: Requantize,
        to: &mut [u8],
    ) {
        let [(left_flip, left_zero), (right_flip, right_zero)] =
            [left.1, right.1].map(|it| (it.flip(), it.signed_zero() as i16));
        for column in 0..self.columns {
            let weights = &right.0[column * self.depth..][..self.depth];
            let scale = epilogue.scales[column.min(epilogue.scales.len() - 1)] * epilogue.factor;
            let scale = scale.clamp(-GREATEST_SCALE, GREATEST_SCALE);
            for row in 0..self.rows {
                let mut sum = 0;
                for (&value, &weight) in left.0[row * self.depth..][..self.depth].iter().zip(weights) {
                    let value = i16::from((value ^ left_flip) as i8) - left_zero;
                    let weight = i16::from((weight ^ right_flip) as i8) - right_zero;
                    sum += i32::from(value) * i32::from(weight);
                }
                to[row * self.columns + column] = rule.scalar(sum as f32 * scale) as u8;
            }
        }
    }
}
