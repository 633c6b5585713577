use bytemuck::{cast_slice, cast_slice_mut};
use half::f16;

use super::{Epilogue, Filter, Plan, Rescale, Weights};
use crate::post::{Clamp, Curve, Requantize};
use crate::testing::{Random, assert_close, cpus, windows};
use crate::window::{Axis, Window};
use crate::{Cpu, Number};

/// The plain twin: each output's sum of products.
fn sums(window: &Window, multiplier: usize, input: &[f64], weights: &[f64]) -> Vec<f64> {
    let Window { y, x, channels, .. } = *window;
    let wide = window.channels * multiplier;
    let sum = |index: usize| {
        let pixel = index / wide;
        let channel = index % wide;
        let product = |tap: usize| {
            let row = pixel / x.output / y.output * y.input
                + y.source(pixel / x.output % y.output, tap / x.taps)?;
            let at = row * x.input + x.source(pixel % x.output, tap % x.taps)?;
            Some(input[at * channels + channel / multiplier] * weights[tap * wide + channel])
        };
        (0..window.taps()).filter_map(product).sum()
    };
    (0..window.pixels() * wide).map(sum).collect()
}

fn input_len(window: &Window) -> usize {
    window.batch * window.y.input * window.x.input * window.channels
}

fn run(cpu: &Cpu, plan: Plan, window: &Window, layer: (Filter, Epilogue), input: &[u8], output: &mut [u8]) {
    let mut room = vec![f32::NAN; plan.room(layer.0.kind)];
    let mut scratch = vec![f32::NAN; plan.scratch(window) * cpu.threads()];
    plan.pack(layer.0, layer.1, &mut room);
    plan.layer(layer.0, layer.1, &room).run(cpu, window, input, output, &mut scratch);
}

/// Windows, some with a multiplier.
fn shapes() -> impl Iterator<Item = (Window, usize)> {
    let usual = windows(300)
        .enumerate()
        .map(|(index, window)| (window, if index % 7 == 0 { 2 + index % 9 } else { 1 }));
    // Long rows of many channels go in strips, and in tiles across channels.
    let x = Axis { input: 400, output: 134, taps: 4, stride: 3, dilation: 1, before: 2 };
    let y = Axis { input: 2, output: 2, taps: 2, stride: 1, dilation: 1, before: 0 };
    let long = [(64, 1), (270, 1), (100, 3), (2, 140)]
        .map(|(channels, multiplier)| (Window { batch: 1, y, x, channels }, multiplier));
    // Windows of 3x3 slide along pairs of rows, in strips. One row of many taps has words of every length.
    let same = |input: usize, taps, stride, dilation| Axis {
        input,
        output: input.div_ceil(stride),
        taps,
        stride,
        dilation,
        before: taps / 2 * dilation,
    };
    let squares = [(1, 1), (2, 1), (1, 2), (1, 17)].map(|(stride, dilation)| Window {
        batch: 2,
        y: same(21, 3, stride, dilation),
        x: same(75, 3, stride, dilation),
        channels: 20,
    });
    let lines = [(3, 40), (6, 1), (9, 2), (128, 1), (129, 1)].map(|(taps, dilation)| Window {
        batch: 1,
        y: Axis::pointwise(1),
        x: same(300, taps, 1, dilation),
        channels: 40,
    });
    usual.chain(long).chain(squares.into_iter().chain(lines).map(|window| (window, 1)))
}

#[test]
fn floats_match_their_twin() {
    let cpus = cpus();
    let mut random = Random(1);
    for (window, multiplier) in shapes() {
        let wide = window.channels * multiplier;
        let [input, weights, bias, slopes] =
            [input_len(&window), window.taps() * wide, wide, wide].map(|count| random.floats(count));
        let doubles = |values: &[f32]| values.iter().map(|&x| x.into()).collect::<Vec<f64>>();
        let epilogue = |(index, sum): (usize, f64)| match (sum as f32 + bias[index % wide]).clamp(-1.5, 2.0) {
            x if x < 0.0 => x * slopes[index % wide],
            x => x,
        };
        let want: Vec<_> = sums(&window, multiplier, &doubles(&input), &doubles(&weights))
            .into_iter()
            .enumerate()
            .map(epilogue)
            .collect();
        let bias = Some((Number::F32, cast_slice(&bias)));
        let filter = Filter { kind: Weights::F32, weights: cast_slice(&weights), scales: &[], bias };
        let layer = (filter, Epilogue::Float(Clamp { low: -1.5, high: 2.0 }, Curve::Prelu(&slopes)));
        for cpu in &cpus {
            let plan = Plan::new(cpu.isa, Number::F32, &window, multiplier).unwrap();
            let mut got = vec![9.0; want.len()];
            run(cpu, plan, &window, layer, cast_slice(&input), cast_slice_mut(&mut got));
            assert_close(&got, &want, 1e-5, (window, multiplier, cpu.isa));
        }
        let cpu = &cpus[cpus.len() - 1];
        let plan = Plan::new(cpu.isa, Number::F16, &window, multiplier);
        assert_eq!(plan.is_ok(), cpu.isa.has_f16_arithmetic() && multiplier == 1 && wide >= 8);
        if let Ok(plan) = plan {
            let input: Vec<_> = input.iter().copied().map(f16::from_f32).collect();
            let mut got = vec![f16::NAN; want.len()];
            run(cpu, plan, &window, layer, cast_slice(&input), cast_slice_mut(&mut got));
            let got: Vec<_> = got.into_iter().map(f32::from).collect();
            // The longest windows round more often, and round larger sums.
            let tolerance = if window.taps() < 128 { 1e-2 } else { 4e-2 };
            assert_close(&got, &want, tolerance, (window, "f16"));
        }
    }
}

#[test]
fn scratch_does_not_grow_with_a_long_row() {
    let scratch = |input| {
        let x = Axis { input, output: input / 5 - 1, taps: 10, stride: 5, dilation: 1, before: 0 };
        let window = Window { batch: 1, y: Axis::pointwise(1), x, channels: 1 };
        Plan::new(crate::Isa::PORTABLE, Number::I8, &window, 512).unwrap().scratch(&window)
    };
    assert_eq!(scratch(64_000), scratch(1000));
}

#[test]
fn bytes_match_their_twin_exactly() {
    let cpus = cpus();
    let mut random = Random(2);
    for (window, multiplier) in shapes() {
        let wide = window.channels * multiplier;
        let signed = random.bits().is_multiple_of(2);
        let [input, weights] =
            [input_len(&window), window.taps() * wide].map(|count| random.ints::<u8>(count));
        let (number, kind, low) = match signed {
            true => (Number::I8, Weights::I8, -128),
            false => (Number::U8, Weights::U8 { zero_point: 120 }, 0),
        };
        let bias: Vec<i32> =
            random.ints::<i32>(wide).into_iter().map(|x| x >> random.between(1, 24)).collect();
        let scales: Vec<f32> = bias.iter().map(|&bias| 100.0 / (bias as f32).abs().max(20000.0)).collect();
        let input_zero_point = low + random.between(0, 255) as i32;
        let rule = Requantize::new(low + 100, low + random.between(0, 1) as i32 * 40, low + 255);

        let less = |bytes: &[u8], zero_point: i32| {
            let value = |&byte: &u8| if signed { i32::from(byte as i8) } else { byte.into() };
            bytes.iter().map(|byte| f64::from(value(byte) - zero_point)).collect::<Vec<_>>()
        };
        let sums = sums(
            &window,
            multiplier,
            &less(&input, input_zero_point),
            &less(&weights, if signed { 0 } else { 120 }),
        );
        let epilogue = |(index, sum): (usize, f64)| {
            rule.scalar((sum as f32 + bias[index % wide] as f32) * (scales[index % wide] * 0.5)) as u8
        };
        let want: Vec<_> = sums.into_iter().enumerate().map(epilogue).collect();
        let filter =
            Filter { kind, weights: &weights, scales: &scales, bias: Some((Number::I32, cast_slice(&bias))) };
        let layer = (filter, Epilogue::Quantized(Rescale { input_zero_point, ratio: 0.5, rule }));
        for cpu in &cpus {
            let plan = Plan::new(cpu.isa, number, &window, multiplier).unwrap();
            let mut got = vec![9; want.len()];
            run(cpu, plan, &window, layer, &input, &mut got);
            assert!(got == want, "{window:?} x {multiplier}, {number:?}, {:?}", cpu.isa);
        }
    }
}

#[test]
fn sixteen_bits_are_the_same_on_every_cpu_and_in_bands() {
    let mut random = Random(3);
    let axis = |input, output| Axis { input, output, taps: 5, stride: 2, dilation: 1, before: 2 };
    // Tall enough for several bands of scratch.
    let window = Window { batch: 1, y: axis(61, 31), x: axis(40, 20), channels: 35 };
    let input = random.ints::<i16>(input_len(&window));
    let weights = random.ints::<i8>(25 * 35);
    let rule = Requantize::new(0, -32768, 32767);
    let filter = Filter { kind: Weights::I8, weights: cast_slice(&weights), scales: &[1e-3], bias: None };
    let epilogue = Epilogue::Quantized(Rescale { input_zero_point: 0, ratio: 1.0, rule });
    let doubles = (
        input.iter().map(|&x| x.into()).collect::<Vec<_>>(),
        weights.iter().map(|&x| x.into()).collect::<Vec<_>>(),
    );
    let want = sums(&window, 1, &doubles.0, &doubles.1);

    let mut results = Vec::new();
    for cpu in cpus() {
        let plan = Plan::new(cpu.isa, Number::I16, &window, 1).unwrap();
        let mut whole = vec![0i16; want.len()];
        run(&cpu, plan, &window, (filter, epilogue), cast_slice(&input), cast_slice_mut(&mut whole));
        assert!(
            whole
                .iter()
                .zip(&want)
                .all(|(&got, want)| (f64::from(got) - (want * 1e-3).clamp(-32768.0, 32767.0)).abs() < 0.51)
        );

        // Output rows 10 to 13 read input rows 18 to 28.
        let band = Window { y: Axis { before: 0, ..axis(11, 4) }, ..window };
        let mut room = vec![0.0; plan.room(Weights::I8)];
        let mut scratch = vec![0.0; plan.scratch(&window)];
        let mut rows = vec![0i16; 4 * 20 * 35];
        let from = cast_slice(&input[18 * 40 * 35..29 * 40 * 35]);
        plan.pack(filter, epilogue, &mut room);
        plan.layer(filter, epilogue, &room).run_here(&band, from, cast_slice_mut(&mut rows), &mut scratch);
        assert!(whole[10 * 20 * 35..].starts_with(&rows));
        results.push(whole);
    }
    assert!(results.iter().all(|result| *result == results[0]));
}
