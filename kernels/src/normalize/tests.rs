//! The row kernels against plain twins.

use bytemuck::{cast_slice, cast_slice_mut};

use super::*;
use crate::testing::{Random, assert_close, cpus};
use crate::{Number, Quantized};

const LENGTHS: [usize; 15] = [1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 33, 64, 65, 131, 2100];

/// Each length with more than one group of a norm, and short rows also with several blocks of planes.
fn shapes() -> impl Iterator<Item = (usize, usize)> {
    LENGTHS.into_iter().map(|len| (11, len)).chain([2, 3, 5, 21, 32].map(|len| (1100, len)))
}

fn plain_twin(op: RowOp, row: &[f32]) -> Vec<f32> {
    let values = || row.iter().map(|&x| f64::from(x));
    let powers = |beta: f64| values().map(|x| (x * beta).exp()).sum::<f64>();
    let squares = |center: f64| values().map(|x| (x - center).powi(2)).sum::<f64>();
    let len = row.len() as f64;
    let sum = values().sum::<f64>();
    let result: Box<dyn Fn(f64, usize) -> f64> = match op {
        RowOp::Softmax { beta } => {
            let total = powers(beta.into());
            Box::new(move |x, _| (x * f64::from(beta)).exp() / total)
        }
        RowOp::LogSoftmax => {
            let log = powers(1.0).ln();
            Box::new(move |x, _| x - log)
        }
        RowOp::UnitLength { least } => {
            let length = squares(0.0).sqrt().max(least.into());
            Box::new(move |x, _| x / length)
        }
        RowOp::Norm(Norm { centered, epsilon, scale, shift }) => {
            let mean = if centered { sum / len } else { 0.0 };
            let root = (squares(mean) / len + f64::from(epsilon)).sqrt();
            let of =
                |values: Option<&[f32]>, at: usize, absent| values.map_or(absent, |values| values[at].into());
            Box::new(move |x, at| (x - mean) / root * of(scale, at, 1.0) + of(shift, at, 0.0))
        }
    };
    values().enumerate().map(|(at, x)| result(x, at) as f32).collect()
}

#[test]
fn float_rows_match_apart_and_in_place() {
    let cpus = cpus();
    let quantized = Quantized::plain(Number::F32);
    for (count, len) in shapes() {
        let input: Vec<_> = Random(1).floats(count * len).iter().map(|x| 9.0 * x + 3.0).collect();
        let scale = Random(2).floats(len);
        let shift = Random(3).floats(len);
        let ops = [
            RowOp::Softmax { beta: 1.5 },
            RowOp::Softmax { beta: -9.0 },
            RowOp::LogSoftmax,
            RowOp::UnitLength { least: 4.0 },
            RowOp::Norm(Norm { centered: true, epsilon: 0.1, scale: Some(&scale), shift: Some(&shift) }),
            RowOp::Norm(Norm { centered: false, epsilon: 1e-6, scale: None, shift: None }),
        ];
        for (op, rows) in ops.map(|op| (op, Rows { len, input: quantized, output: quantized })) {
            let want: Vec<_> = input.chunks(len).flat_map(|row| plain_twin(op, row)).collect();
            for cpu in &cpus {
                // Workers always flush denormals.
                let _session = cpu.session();
                let mut apart = vec![0f32; input.len()];
                let mut in_place = input.clone();
                rows.run(cpu, op, Some(cast_slice(&input)), cast_slice_mut(&mut apart), &mut []);
                rows.run(cpu, op, None, cast_slice_mut(&mut in_place), &mut []);
                assert_close(&apart, &want, 1e-5, (op, len));
                assert_eq!(apart, in_place);
            }
        }
    }
}

#[test]
fn quantized_rows_are_rounded_alike_on_every_cpu() {
    let cpus = cpus();
    let input = Quantized { number: Number::I8, scale: 0.05, zero_point: 3 };
    let output = Quantized { number: Number::I16, scale: 1.0 / 1024.0, zero_point: 0 };
    for (count, len, op) in shapes().flat_map(|(count, len)| {
        [RowOp::Softmax { beta: 1.0 }, RowOp::LogSoftmax, RowOp::UnitLength { least: 1e-6 }]
            .map(|op| (count, len, op))
    }) {
        let stored = Random(4).ints::<i8>(count * len);
        let rows = Rows { len, input, output };
        let real: Vec<_> = stored.iter().map(|&x| (f32::from(x) - 3.0) * 0.05).collect();
        let results = |cpu: &Cpu| {
            let mut got = vec![0i16; stored.len()];
            let mut scratch = vec![0.0; rows.scratch() * cpu.threads()];
            rows.run(cpu, op, Some(cast_slice(&stored)), cast_slice_mut(&mut got), &mut scratch);
            got
        };
        let first = results(&cpus[0]);
        let want = real.chunks(len).flat_map(|row| plain_twin(op, row));
        assert!(first.iter().zip(want).all(|(&got, want)| (f32::from(got) - want * 1024.0).abs() < 0.52));
        assert!(cpus.iter().all(|cpu| results(cpu) == first), "{op:?} {len}");
    }
}

#[test]
fn local_responses_match_for_narrow_and_wide_windows() {
    let len = 40;
    let input = Random(6).floats(120);
    for (radius, beta) in [(0, 0.3), (2, 0.5), (5, 0.75), (17, 1.0), (99, 0.6)] {
        let response = |at: usize| {
            let near =
                (0..input.len()).filter(|other| other / len == at / len && other.abs_diff(at) <= radius);
            input[at] / (2.0 + 0.5 * near.map(|other| input[other].powi(2)).sum::<f32>()).powf(beta)
        };
        let mut got = vec![0.0; input.len()];
        LocalResponse { len, radius, bias: 2.0, alpha: 0.5, beta }.run(&cpus()[0], &input, &mut got);
        assert_close(&got, &(0..input.len()).map(response).collect::<Vec<_>>(), 1e-5, radius);
    }
}

#[test]
fn an_outlier_stays_within_its_local_response_windows() {
    for (radius, outlier) in [(3, f32::NAN), (17, f32::NAN), (17, f32::INFINITY), (20, 1e15)] {
        let mut input = [1.0; 100];
        let mut got = [0.0; 100];
        input[2] = outlier;
        let response = LocalResponse { len: 100, radius, bias: 0.0, alpha: 1.0, beta: 1.0 };
        response.run(&cpus()[0], &input, &mut got);
        assert_eq!(got[radius + 3], 1.0 / (2 * radius + 1) as f32, "radius {radius}, {outlier}");
        assert_eq!(got[99], 1.0 / (radius + 1) as f32, "radius {radius}, {outlier}");
    }
}

#[test]
fn a_very_long_softmax_matches_its_twin() {
    for (len, beta) in [(1 << 14, 1.0), (20_011, 0.7), (20_011, -0.7), (140_100, 2.0)] {
        // The peak keeps rising, all is far from zero, and the start is masked.
        let noise = Random(4).floats(len).into_iter().enumerate();
        let mut row: Vec<_> =
            noise.map(|(at, x)| (x + 8.0 * at as f32 / len as f32 - 300.0) * f32::signum(beta)).collect();
        row[..5000].fill(f32::NEG_INFINITY * beta);
        let powers = row.iter().map(|&x| (f64::from(x) * f64::from(beta)).exp());
        let total: f64 = powers.clone().sum();
        let want: Vec<_> = powers.map(|power| (power / total * len as f64) as f32).collect();
        for (isa, input) in crate::Isa::available().flat_map(|isa| [(isa, None), (isa, Some(&row[..]))]) {
            let mut got = if input.is_some() { vec![0.0; len] } else { row.clone() };
            super::softmax::long_rows(isa, input, &mut got, len, beta);
            got.iter_mut().for_each(|share| *share *= len as f32);
            assert_close(&got, &want, 1e-4, (len, isa));
        }
    }
}
