use super::*;
use crate::Cpu;
use crate::testing::{Random, assert_close, cpus};

/// A pruned matrix of small integers, in both forms.
struct Matrix {
    sizes: [usize; 3],
    block: usize,
    dense: Vec<i8>,
    starts: Vec<u32>,
    columns: Vec<u32>,
    stored: Vec<i8>,
}

impl Matrix {
    fn new(random: &mut Random, sizes @ [_, depth, units]: [usize; 3], block: usize) -> Self {
        let mut dense = random.ints(units * depth);
        let mut starts = vec![0];
        let mut columns = vec![];
        let mut stored = vec![];
        for row in dense.chunks_mut(depth) {
            for (column, weights) in (0..).zip(row.chunks_mut(block)) {
                if random.between(0, 2) == 0 {
                    columns.push(column);
                    stored.extend_from_slice(weights);
                } else {
                    weights.fill(0);
                }
            }
            starts.push(columns.len() as u32);
        }
        Self { sizes, block, dense, starts, columns, stored }
    }

    fn run(&self, cpu: &Cpu, quantized: bool, run: impl FnOnce(Tiling, Weights, &mut [f32])) {
        let mut values = vec![0.0; self.stored.len()];
        (if quantized { widen_to_words } else { widen_bytes })(&self.stored, &mut values);
        let pattern =
            Pattern { depth: self.sizes[1], block: self.block, starts: &self.starts, columns: &self.columns };
        let tiling = Tiling::new(cpu, self.sizes, quantized);
        run(
            tiling,
            Weights { pattern, values: &values },
            &mut vec![f32::NAN; tiling.scratch() * cpu.threads()],
        );
    }

    /// Each output's unit and its dense sum.
    fn sums(&self, input: &[f32]) -> Vec<(usize, f32)> {
        let dot = |row: &[f32], weights: &[i8]| row.iter().zip(weights).map(|(x, &w)| x * f32::from(w)).sum();
        let units = || self.dense.chunks(self.sizes[1]).enumerate();
        input
            .chunks(self.sizes[1])
            .flat_map(|row| units().map(move |(unit, weights)| (unit, dot(row, weights))))
            .collect()
    }
}

fn sweep(mut test: impl FnMut(&mut Random, &Matrix)) {
    let mut random = Random(5);
    for rows in [1, 2, 4, 5, 8, 9, 16, 17, 31, 32, 33, 200] {
        for (depth, units, block) in [(1, 1, 1), (3, 33, 1), (37, 7, 1), (4, 32, 4), (40, 70, 4), (48, 9, 4)]
        {
            let weights = Matrix::new(&mut random, [rows, depth, units], block);
            test(&mut random, &weights);
        }
    }
}

#[test]
fn floats_match_a_dense_layer() {
    let cpus = cpus();
    sweep(|random, weights| {
        let [rows, depth, units] = weights.sizes;
        let [mut input, residual, bias, slopes] =
            [rows * depth, rows * units, units, units].map(|n| random.floats(n));
        if random.between(0, 2) == 0 {
            input[random.between(0, rows * depth - 1)] = f32::INFINITY;
        }
        let clamp = Clamp { low: -2.0, high: 3.0 };
        let last = Clamp { low: -2.5, high: 2.0 };
        let bias_of = Some(&bias[..]);
        let residual_of = Some((&residual[..], last));
        let post = FloatPost {
            scales: &[0.01],
            bias: bias_of,
            clamp,
            residual: residual_of,
            curve: Curve::Prelu(&slopes),
        };
        let finish = |((unit, sum), residual): ((usize, f32), &f32)| {
            let value = ((sum * 0.01 + bias[unit]).clamp(-2.0, 3.0) + residual).clamp(-2.5, 2.0);
            if value < 0.0 { value * slopes[unit] } else { value }
        };
        let want: Vec<_> = weights.sums(&input).into_iter().zip(&residual).map(finish).collect();
        for cpu in &cpus {
            let mut got = vec![7.0; want.len()];
            weights.run(cpu, false, |tiling, layer, scratch| {
                tiling.floats(cpu, &[(layer, post)], &input, scratch, &mut got)
            });
            assert_close(&got, &want, 1e-5, (cpu.isa, weights.sizes));
        }
    });
}

#[test]
fn integers_match_a_dense_layer_exactly() {
    let cpus = cpus();
    sweep(|random, weights| {
        let [rows, depth, units] = weights.sizes;
        let input = random.ints::<i8>(rows * depth);
        let requantize = Requantize::new(3, -100, 127);
        let bias: Vec<_> = random.ints::<i16>(units).into_iter().map(i32::from).collect();
        let scales: Vec<_> = random.floats(units).iter().map(|x| 0.003 + x / 500.0).collect();
        let post = QuantizedPost { input_zero_point: -128, bias: Some(&bias), scales: &scales, requantize };
        let sums = weights.sums(&input.iter().map(|&x| f32::from(x) + 128.0).collect::<Vec<_>>());
        let finish =
            |(unit, sum): (usize, f32)| requantize.scalar((sum + bias[unit] as f32) * scales[unit]) as i8;
        let want: Vec<_> = sums.into_iter().map(finish).collect();
        for cpu in &cpus {
            let mut got = vec![7; want.len()];
            weights.run(cpu, true, |tiling, layer, scratch| {
                tiling.quantized(cpu, (&layer, &post), &input, scratch, &mut got)
            });
            assert_eq!(got, want, "{:?} {:?}", cpu.isa, weights.sizes);
        }
    });
}
