//! Every kernel against a plain product, round every edge of a tile.

use half::f16;

use super::*;
use crate::testing::{Random, assert_close, cpus};
use crate::{Cpu, Number, Quantized};

/// A problem's operands, with the real values that they stand for.
struct Case {
    problem: Problem,
    input: (Vec<u32>, Vec<f64>),
    weights: (Vec<u32>, Vec<f64>),
    block_scales: Vec<f16>,
    bias: Vec<i32>,
    scales: Vec<f32>,
}

fn words<T: bytemuck::Pod>(values: &[T]) -> Vec<u32> {
    bytemuck::pod_collect_to_vec(values)
}

fn bytes(random: &mut Random, count: usize, quantized: Quantized) -> (Vec<u32>, Vec<f64>) {
    let stored = random.ints::<u8>(count);
    let real = |&byte: &u8| f64::from(i32::from((byte ^ quantized.flip()) as i8) - quantized.signed_zero());
    (words(&stored), stored.iter().map(real).collect())
}

fn halves(random: &mut Random, count: usize) -> (Vec<u32>, Vec<f64>) {
    let halves: Vec<_> = random.floats(count).into_iter().map(f16::from_f32).collect();
    (words(&halves), halves.into_iter().map(f64::from).collect())
}

impl Case {
    fn new(problem: Problem, random: &mut Random) -> Self {
        let Window { batch, y, x, channels } = problem.window;
        let inputs = batch * y.input * x.input * channels;
        let count = problem.columns * problem.depth();
        let floats = |values: Vec<f32>| (words(&values), values.into_iter().map(f64::from).collect());
        let input = match problem.input {
            Input::Floats => floats(random.floats(inputs)),
            Input::Halves => halves(random, inputs),
            Input::Bytes(quantized) => bytes(random, inputs, quantized),
            Input::Shorts => {
                let values = random.ints::<i16>(inputs);
                (words(&values), values.into_iter().map(f64::from).collect())
            }
        };
        let block_scales: Vec<_> = random.floats(count / 32).into_iter().map(f16::from_f32).collect();
        let weights = match problem.format {
            WeightFormat::F32 => floats(random.floats(count)),
            WeightFormat::F16 => halves(random, count),
            WeightFormat::ScaledBytes => bytes(random, count, Quantized::plain(Number::I8)),
            WeightFormat::Bytes(quantized) => bytes(random, count, quantized),
            WeightFormat::Nibbles { .. } => {
                let stored = random.ints::<i8>(count / 2);
                let size = Self::block(&problem);
                let real = |at: usize| {
                    f64::from(stored[at / 2] << (4 - at % 2 * 4) >> 4)
                        * size.map_or(1.0, |size| f64::from(block_scales[at / size]))
                };
                (words(&stored), (0..count).map(real).collect())
            }
        };
        // In `f16`, a large bias would leave no bits for the products.
        let shift = if problem.input == Input::Halves { 6 } else { 0 };
        let bias = random.ints::<i8>(problem.columns).into_iter().map(|x| i32::from(x >> shift)).collect();
        let scales = random.floats(problem.columns).into_iter().map(|x| (x + 1.5) / 2000.0).collect();
        Self { problem, input, weights, block_scales, bias, scales }
    }

    /// The weights for each scale of nibbles, if they have blocks.
    fn block(problem: &Problem) -> Option<usize> {
        let WeightFormat::Nibbles { block } = problem.format else { return None };
        (!problem.columns.is_multiple_of(4)).then_some(block)
    }

    fn sum(&self, pixel: usize, column: usize) -> f64 {
        let Problem { window: Window { y, x, channels, .. }, groups, columns, order, .. } = self.problem;
        let image = pixel / x.output / y.output;
        let group = channels / groups;
        let depth = self.problem.depth();
        let term = |at: usize| {
            let line = y.source(pixel / x.output % y.output, at / group / x.taps)?;
            let across = x.source(pixel % x.output, at / group % x.taps)?;
            let channel = column / (columns / groups) * group + at % group;
            let weight = match order {
                Order::ByColumn => column * depth + at,
                Order::Interleaved(n) => (column % (columns / n) * n + column / (columns / n)) * depth + at,
                Order::ByDepth => at * columns + column,
            };
            Some(
                self.input.1[((image * y.input + line) * x.input + across) * channels + channel]
                    * self.weights.1[weight],
            )
        };
        (0..depth).filter_map(term).sum()
    }

    fn expected(&self) -> Vec<f32> {
        let Problem { columns, format, input, output, .. } = self.problem;
        let value = |at: usize| {
            let sum = self.sum(at / columns, at % columns);
            let bias = f64::from(self.bias[at % columns]);
            let real = match (format, input) {
                (WeightFormat::F32 | WeightFormat::F16, _) => (sum + bias) as f32,
                (WeightFormat::ScaledBytes, _) => (sum * f64::from(self.scales[at % columns]) + bias) as f32,
                (_, Input::Floats) => sum as f32 * self.scales[at % columns] * 500.0 + bias as f32,
                _ => (sum + bias) as f32 * self.scales[at % columns],
            };
            match output {
                Output::Floats(clamp) | Output::Halves(clamp) => real.clamp(clamp.low, clamp.high),
                Output::Bytes(rule) => f32::from(rule.scalar(real) as u8),
                Output::Shorts(rule) => rule.scalar(real) as f32,
                Output::Sums => (sum + bias) as f32,
            }
        };
        (0..self.problem.window.pixels() * columns).map(value).collect()
    }

    fn run(&self, cpu: &Cpu, extra: Epilogue) -> Vec<f32> {
        let problem = &self.problem;
        let product = Product::new(cpu.isa, cpu.threads(), &self.problem).unwrap();
        let stored = &bytemuck::cast_slice(&self.weights.0)[..problem.format.bytes_for(self.weights.1.len())];
        let blocks = match Self::block(problem) {
            None => BlockScales::None,
            Some(_) => BlockScales::F16(&self.block_scales),
        };
        let weights = Weights { bytes: stored, blocks, scales: &self.scales, ..Weights::default() };
        let mut packed = vec![!0; product.packed_len()];
        let mut sums = vec![!0; product.sums_len()];
        product.pack(&weights, &mut packed);
        product.sum_columns(&weights, &mut sums);
        let integer_bias = matches!(problem.input, Input::Bytes(_)) && !problem.is_wide();
        let bias: Vec<_> =
            self.bias.iter().map(|&x| if integer_bias { x as u32 } else { (x as f32).to_bits() }).collect();
        let factor = if problem.is_dynamic() { 500.0 } else { 1.0 };
        let count = problem.window.pixels() * problem.columns;
        let width = problem.output.bytes();
        let mut output = vec![1f32; count];
        product.run(
            cpu,
            &bytemuck::cast_slice(&self.input.0)[..self.input.1.len() * problem.input.bytes()],
            &Weights { packed: &packed, sums: &sums, ..weights },
            &Epilogue { bias: &bias, scales: &self.scales, factor, ..extra },
            &mut bytemuck::cast_slice_mut(&mut output)[..count * width],
            &mut vec![!0; product.scratch_len()],
        );
        match problem.output {
            Output::Floats(_) => output,
            Output::Halves(_) => {
                bytemuck::cast_slice::<_, f16>(&output)[..count].iter().map(|&x| x.into()).collect()
            }
            Output::Bytes(_) => {
                bytemuck::cast_slice::<_, u8>(&output)[..count].iter().map(|&x| x.into()).collect()
            }
            Output::Shorts(_) => {
                bytemuck::cast_slice::<_, i16>(&output)[..count].iter().map(|&x| x.into()).collect()
            }
            Output::Sums => output.iter().map(|x| x.to_bits() as i32 as f32).collect(),
        }
    }
}

fn check(cpus: &[Cpu], problem: Problem, random: &mut Random) {
    let case = Case::new(problem, random);
    let tolerance = match problem.input {
        _ if problem.is_dynamic() => 1.5e-2,
        Input::Floats => 3e-5,
        Input::Halves => 6e-3,
        Input::Bytes(_) if !problem.is_wide() => 0.0,
        _ => 1e-3,
    };
    let want = case.expected();
    let first = case.run(&cpus[0], Epilogue::default());
    for cpu in cpus {
        let got = case.run(cpu, Epilogue::default());
        assert_close(&got, &want, tolerance, (cpu.isa, problem));
        assert!(problem.input == Input::Floats || got == first, "{:?} differs on {problem:?}", cpu.isa);
    }
}

fn flavours() -> [(Input, WeightFormat, Output); 10] {
    let signed = Quantized::unscaled(Number::I8, -7);
    let unsigned = Quantized::unscaled(Number::U8, 140);
    let floats = Output::Floats(Clamp::NONE);
    let symmetric = WeightFormat::Bytes(Quantized::plain(Number::I8));
    [
        (Input::Floats, WeightFormat::F32, Output::Floats(Clamp { low: -90.0, high: 100.0 })),
        (Input::Floats, WeightFormat::F16, floats),
        (Input::Floats, symmetric, floats),
        (Input::Bytes(signed), symmetric, Output::Bytes(Requantize::new(5, -100, 127))),
        (Input::Bytes(signed), WeightFormat::Bytes(signed), Output::Sums),
        (Input::Bytes(unsigned), WeightFormat::Bytes(unsigned), Output::Bytes(Requantize::new(130, 0, 250))),
        (Input::Bytes(signed), symmetric, floats),
        (Input::Bytes(signed), symmetric, Output::Shorts(Requantize::new(0, -32768, 32767))),
        (Input::Shorts, symmetric, Output::Shorts(Requantize::new(0, -32768, 32767))),
        (Input::Floats, WeightFormat::ScaledBytes, floats),
    ]
}

#[test]
fn float_weights_cannot_give_bytes() {
    let output = Output::Bytes(Requantize::new(0, -128, 127));
    let product = Product::new(crate::Isa::PORTABLE, 1, &Problem { output, ..Problem::new(1, 1, 1) });
    assert_eq!(product.err(), Some(crate::NoKernel::ForTypes));
}

#[test]
fn matrices_of_every_flavour() {
    let cpus = cpus();
    let mut random = Random(1);
    for (input, format, output) in flavours() {
        for rows in (1..=19).chain([100, 203]) {
            for constant in [false, true] {
                let depth = random.between(0, if rows < 6 { 300 } else { 40 });
                let columns = random.between(1, 70);
                check(
                    &cpus,
                    Problem { input, format, output, constant, ..Problem::new(rows, depth, columns) },
                    &mut random,
                );
            }
        }
        // One row takes wider panels, and dot products take several vectors of columns at once.
        for (columns, constant) in (30..200).step_by(13).zip([true, false].into_iter().cycle()) {
            let row = Problem::new(1, random.between(60, 200), columns);
            check(&cpus, Problem { input, format, output, constant, ..row }, &mut random);
        }
        // Large enough to be packed a panel at a time.
        check(&cpus, Problem { input, format, output, ..Problem::new(23, 531, 101) }, &mut random);
    }
}

#[test]
fn a_weight_bound_graph_keeps_large_weights_for_few_rows() {
    let cpus = cpus();
    for (rows, weight_bound, kept) in [(12, true, true), (12, false, false), (64, true, false)] {
        let problem = Problem { constant: true, weight_bound, ..Problem::new(rows, 531, 520) };
        for cpu in &cpus {
            let product = Product::new(cpu.isa, 1, &problem).unwrap();
            assert_eq!(product.packed_len() > 0 && product.keeps_packed(), kept, "{:?}", cpu.isa);
        }
        check(&cpus, problem, &mut Random(8));
    }
}

/// With any size of block that the depth allows.
fn nibbles_for(problem: &Problem, random: &mut Random) -> WeightFormat {
    let sizes: Vec<_> =
        (32..=problem.depth()).step_by(32).filter(|&size| problem.depth().is_multiple_of(size)).collect();
    WeightFormat::Nibbles { block: sizes[random.between(0, sizes.len() - 1)] }
}

#[test]
fn nibbles_and_other_orders() {
    let cpus = cpus();
    let mut random = Random(2);
    for rows in 1..=14 {
        for blocks in [1, 3, 8, 10, 19, 22, 27, 44] {
            let plain = Problem::new(rows, 32 * blocks, random.between(1, 40) * 3);
            for constant in [false, true] {
                check(
                    &cpus,
                    Problem { format: nibbles_for(&plain, &mut random), constant, ..plain },
                    &mut random,
                );
            }
        }
        // One row has tiles of its own, of up to four vectors.
        let row = Problem::new(1, 32 * rows, 11 * rows);
        check(&cpus, Problem { format: nibbles_for(&row, &mut random), constant: true, ..row }, &mut random);
        for order in [Order::ByDepth, Order::Interleaved(3)] {
            let plain = Problem::new(rows, random.between(1, 70), random.between(1, 20) * 3);
            check(&cpus, Problem { order, ..plain }, &mut random);
        }
    }
}

/// A column's last vectors run on into the next one.
#[test]
fn nibbles_take_no_scale_of_another_column() {
    let mut random = Random(12);
    for blocks in [1, 5, 7, 13, 17, 29] {
        let mut case = Case::new(
            Problem { format: WeightFormat::Nibbles { block: 32 }, ..Problem::new(1, 32 * blocks, 2) },
            &mut random,
        );
        case.block_scales[blocks..].fill(f16::NAN);
        for cpu in cpus() {
            assert_close(
                &case.run(&cpu, Epilogue::default())[..1],
                &case.expected()[..1],
                1.5e-2,
                (cpu.isa, blocks),
            );
        }
    }
}

#[test]
fn windows_of_every_flavour() {
    let cpus = cpus();
    let mut random = Random(3);
    for (input, format, output) in flavours() {
        for round in 0..40 {
            let mut axis = |most| {
                let [taps, stride, dilation] = [(); 3].map(|()| random.between(1, 3));
                let before = random.between(0, 3) * (round % 2);
                let output = random.between(1, most);
                let axis = Axis { input: 0, output, taps, stride, dilation, before };
                Axis {
                    input: axis.padded().saturating_sub(before + random.between(0, 2) * (round % 2)).max(1),
                    ..axis
                }
            };
            let (y, x) = if round % 10 == 9 { (axis(2), axis(300)) } else { (axis(12), axis(12)) };
            let groups = if round % 4 == 3 { 3 } else { 1 };
            let window =
                Window { batch: random.between(1, 4), y, x, channels: groups * random.between(1, 8) };
            let plain = Problem::new(0, 0, groups * random.between(1, 20));
            check(&cpus, Problem { window, groups, input, format, output, ..plain }, &mut random);
        }
    }
}

#[test]
fn few_rows_on_long_columns() {
    let cpus = cpus();
    let mut random = Random(8);
    for (input, format, output) in flavours() {
        for rows in 1..=8 {
            let plain = Problem::new(
                rows,
                random.between(520, 600),
                if rows % 4 == 1 { 200 } else { random.between(33, 50) },
            );
            check(&cpus, Problem { input, format, output, ..plain }, &mut random);
        }
    }
    check(&cpus, Problem { order: Order::ByDepth, ..Problem::new(2, 7, 1100) }, &mut random);
}

#[test]
fn windows_that_are_mostly_padding_and_groups_of_one_channel() {
    let cpus = cpus();
    let mut random = Random(9);
    for (input, format, output) in flavours() {
        for (height, width, dilation) in [(1, 1, 1), (2, 2, 1), (1, 5, 1), (5, 1, 1), (4, 4, 6), (3, 9, 4)] {
            let axis = |len| Axis { input: len, output: len, taps: 3, stride: 1, dilation, before: dilation };
            let window =
                Window { batch: random.between(1, 70), y: axis(height), x: axis(width), channels: 10 };
            for (groups, columns) in [(1, 9), (10, 10), (10, 20)] {
                check(
                    &cpus,
                    Problem { window, groups, input, format, output, ..Problem::new(0, 0, columns) },
                    &mut random,
                );
            }
        }
    }
}

#[test]
fn tiny_products_match_the_plain_ones() {
    let mut random = Random(10);
    for (flavour, order) in
        [(0, Order::ByColumn), (0, Order::ByDepth), (3, Order::ByColumn), (5, Order::ByColumn)]
    {
        let (input, format, output) = flavours()[flavour];
        for (rows, depth, columns) in [(3, 3, 3), (4, 4, 1), (1, 67, 1), (2, 5, 11)] {
            let problem = Problem { input, format, output, order, ..Problem::new(rows, depth, columns) };
            let mut case = Case::new(problem, &mut random);
            case.bias.fill(0);
            let batches = crate::elementwise::Broadcast::new(&[2], &[&[1], &[1]]);
            let operands = [&case.input.0, &case.weights.0].map(|words| bytemuck::cast_slice(words));
            let epilogue = Epilogue { scales: &case.scales, factor: 1.0, ..Epilogue::default() };
            for cpu in cpus() {
                let mut got = vec![0f32; 2 * rows * columns];
                let bytes = &mut bytemuck::cast_slice_mut(&mut got)[..2 * rows * columns * output.bytes()];
                TinyProducts::new(&problem).unwrap().run(&cpu, &batches, operands, &epilogue, bytes);
                if let Output::Bytes(_) = output {
                    got = bytes.iter().map(|&byte| byte.into()).collect();
                }
                assert_close(&got, &case.expected().repeat(2), 1e-5, (cpu.isa, problem));
            }
        }
    }
}

#[test]
fn addends_and_curves() {
    let mut random = Random(4);
    for cpu in cpus() {
        for columns in 1..=50 {
            let rows = random.between(1, 20);
            let width = random.between(1, columns);
            let clamp = Clamp { low: -50.0, high: 70.0 };
            let case = Case::new(Problem::new(rows, 21, columns), &mut random);
            let values = random.floats(rows * width);
            let slopes = random.floats(columns);
            let curve = [Curve::None, Curve::HardSwish, Curve::Swish, Curve::Logistic, Curve::Prelu(&slopes)]
                [columns % 5];
            let in_place = columns % 3 == 0;
            let addend = Some(Addend {
                values: Some(bytemuck::cast_slice(&values)).filter(|_| !in_place),
                width,
                clamp,
            });
            let finished = |(at, x): (usize, f32)| {
                let row = at / columns;
                let column = at % columns;
                let added = if column >= width {
                    0.0
                } else if in_place {
                    1.0
                } else {
                    values[row * width + column]
                };
                let x = (x + added).clamp(clamp.low, clamp.high);
                match curve {
                    Curve::None => x,
                    Curve::HardSwish => x * (x + 3.0).clamp(0.0, 6.0) / 6.0,
                    Curve::Swish => x / (1.0 + (-x).exp()),
                    Curve::Logistic => 1.0 / (1.0 + (-x).exp()),
                    Curve::Prelu(slopes) => x.max(0.0) + x.min(0.0) * slopes[column],
                }
            };
            let want: Vec<_> = case.expected().into_iter().enumerate().map(finished).collect();
            assert_close(
                &case.run(&cpu, Epilogue { addend, curve, ..Epilogue::default() }),
                &want,
                1e-5,
                (cpu.isa, columns),
            );
        }
    }
}

#[test]
fn halves_where_the_cpu_has_them() {
    let mut random = Random(11);
    let of = |problem| Problem {
        input: Input::Halves,
        output: Output::Halves(Clamp { low: -3.0, high: 4.0 }),
        ..problem
    };
    let (cpus, others): (Vec<_>, Vec<_>) = cpus().into_iter().partition(|cpu| cpu.isa.has_f16_arithmetic());
    assert!(others.iter().all(|cpu| Product::new(cpu.isa, 1, &of(Problem::new(1, 1, 1))).is_err()));
    let Some(cpu) = cpus.last() else { return };
    for (round, window) in crate::testing::windows(60).enumerate() {
        let format = [WeightFormat::F32, WeightFormat::F16][round % 2];
        let matrix = Problem::new(round % 13 + 1, random.between(0, 50), round + 1);
        check(&cpus, of(Problem { format, constant: round % 3 == 0, ..matrix }), &mut random);
        let groups = 1 + round % 3 / 2;
        let window = Window { channels: groups * random.between(1, 5), ..window };
        check(&cpus, of(Problem { format, window, groups, ..Problem::new(0, 0, groups * 5) }), &mut random);
    }
    // A row of odd length must not see the first value of the next.
    let mut case = Case::new(of(Problem::new(2, 3, 8)), &mut random);
    bytemuck::cast_slice_mut(&mut case.input.0)[3] = f16::NAN;
    assert_close(&case.run(cpu, Epilogue::default())[..8], &case.expected()[..8], 6e-3, "beside a NaN");
}

#[test]
fn winograd_in_floats_and_exactly_in_integers() {
    let cpus = cpus();
    let mut random = Random(5);
    let mut names = std::collections::HashSet::new();
    for (input, format, output) in [0, 3, 4, 5, 9].map(|index| flavours()[index]) {
        // Floats take the small tile only on outputs such as 6x6, which the large one covers badly.
        for (size, spread, channels, columns) in
            [(6, 0, 66, 40), (6, 3, 66, 40), (11, 3, 130, 17), (27, 3, 32, 33), (33, 2, 150, 5)]
        {
            let mut axis = |before| {
                let output = size + random.between(0, spread);
                Axis { input: output + 2 - 2 * before, output, taps: 3, stride: 1, dilation: 1, before }
            };
            let window = Window { batch: 1 + size % 2, y: axis(1), x: axis(size % 2), channels };
            let problem = Problem { window, input, format, output, ..Problem::new(0, 0, columns) };
            names.extend(cpus.iter().map(|cpu| Product::new(cpu.isa, 1, &problem).unwrap().name()));
            check(&cpus, problem, &mut random);
        }
    }
    let both = names.contains("winograd 2x2") && names.contains("winograd 4x4");
    assert_eq!(both, cpus.iter().any(|cpu| cpu.isa.has_vectors()), "{names:?}");
}

#[test]
fn winograd_is_exact_on_the_largest_sums() {
    let axis = Axis { input: 18, output: 16, taps: 3, stride: 1, dilation: 1, before: 0 };
    let window = Window { batch: 1, y: axis, x: axis, channels: 228 };
    let input = Input::Bytes(Quantized::unscaled(Number::I8, -128));
    let format = WeightFormat::Bytes(Quantized::plain(Number::I8));
    let problem = Problem { window, input, format, output: Output::Sums, ..Problem::new(0, 0, 32) };
    let mut case = Case::new(problem, &mut Random(6));
    case.input.0.fill(0x7f7f_7f7f);
    case.weights.0.fill(0x8080_8080);
    case.bias.fill(0);
    for cpu in cpus() {
        assert!(case.run(&cpu, Epilogue::default()).iter().all(|&sum| sum == (-9 * 228 * 255 * 128) as f32));
    }
}

#[test]
fn winograd_keeps_each_output_to_its_own_window() {
    let mut random = Random(7);
    let outliers = [0.0, 300.0, 1e6, f32::MIN, f32::INFINITY, f32::NAN];
    for (outlier, size) in outliers.into_iter().flat_map(|outlier| [6, 21, 26].map(|size| (outlier, size))) {
        let axis = Axis { input: size, output: size, taps: 3, stride: 1, dilation: 1, before: 1 };
        let channels = 66;
        let window = Window { batch: 1, y: axis, x: axis, channels };
        let mut case = Case::new(Problem { window, ..Problem::new(0, 0, 40) }, &mut random);
        case.bias.fill(0);
        // Zeros come in a patch. The others are lone values: one, or so many that whole blocks are refused.
        let mut set = |at: usize| (case.input.0[at], case.input.1[at]) = (outlier.to_bits(), outlier.into());
        if outlier == 0.0 {
            (1..6).flat_map(|y| (y * size + 1) * channels..(y * size + 5) * channels).for_each(set);
        } else {
            let pixels = (random.between(0, 35)..size * size).step_by(if size == 26 { 37 } else { 1000 });
            pixels.for_each(|pixel| set(pixel * channels + random.between(0, channels - 1)));
        }
        let largest_under = |pixel: usize| {
            let source = |tap: usize| {
                Some(axis.source(pixel / size, tap / 3)? * size + axis.source(pixel % size, tap % 3)?)
            };
            let values = (0..9).filter_map(source).flat_map(|at| &case.input.1[at * channels..][..channels]);
            values.fold(0.0, |most, value| value.abs().max(most)) as f32
        };
        let want = case.expected();
        for cpu in cpus() {
            let got = case.run(&cpu, Epilogue::default());
            for (pixel, (got, want)) in got.chunks(40).zip(want.chunks(40)).enumerate() {
                let allowed = (3e-4 * largest_under(pixel)).min(f32::MAX);
                let is_close =
                    |(a, b): (&f32, &f32)| a == b || (a - b).abs() <= allowed || a.is_nan() && b.is_nan();
                assert!(got.iter().zip(want).all(is_close), "{:?}, {outlier} in {size}: {pixel}", cpu.isa);
            }
        }
    }
}
