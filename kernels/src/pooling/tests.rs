use bytemuck::{cast_slice, cast_slice_mut};

use super::{Kind, Pool, max_with_taps, unpool};
use crate::post::Clamp;
use crate::testing::{Random, assert_close, cpus, windows};
use crate::window::{Axis, Window};
use crate::{Number, Quantized};

/// Windows without dilation that always touch the input.
fn shapes() -> impl Iterator<Item = Window> {
    let plain = |axis: Axis| {
        let before = axis.before % axis.taps;
        Axis { dilation: 1, before, output: (axis.input + before).div_ceil(axis.stride), ..axis }
    };
    // Long rows take several blocks, and the widest vectors of bytes.
    let long =
        windows(24).map(|window| Window { x: Axis { input: 300, ..window.x }, channels: 70, ..window });
    // Windows that slide, as many as it takes to meet every type.
    let sliding = (1..=12).map(|height| {
        let axis = |input| Axis { taps: 3, before: 1, ..Axis::pointwise(input) };
        Window { batch: 2, y: axis(height), x: axis(35), channels: 19 }
    });
    // A few channels at stride 1 are combined across pixels.
    let narrow = (1..=12).map(|taps| {
        let axis = |input| Axis { taps, before: taps / 2, ..Axis::pointwise(input) };
        Window { batch: 1, y: axis(5), x: axis(41), channels: 1 + taps % 3 }
    });
    windows(60).chain(long).chain(sliding).chain(narrow).map(move |window| Window {
        y: plain(window.y),
        x: plain(window.x),
        ..window
    })
}

/// The plain twin: what `combine` makes of each window's taps and their values.
fn pooled(window: &Window, input: &[f32], combine: impl Fn(&[(usize, f64)]) -> f64) -> Vec<f32> {
    let Window { y, x, channels, .. } = *window;
    let result = |index: usize| {
        let row = index / channels / x.output;
        let column = index / channels % x.output;
        let value = |tap: usize| {
            let row = row / y.output * y.input + y.source(row % y.output, tap / x.taps)?;
            Some((
                tap,
                input[(row * x.input + x.source(column, tap % x.taps)?) * channels + index % channels].into(),
            ))
        };
        combine(&(0..window.taps()).filter_map(value).collect::<Vec<_>>()) as f32
    };
    (0..window.pixels() * channels).map(result).collect()
}

fn noise(window: &Window, random: &mut Random) -> Vec<f32> {
    random.floats(window.batch * window.y.input * window.x.input * window.channels)
}

#[test]
fn every_kind_matches_its_twin() {
    let cpus = cpus();
    let mut random = Random(1);
    let types = [(Number::F32, 1.0), (Number::I8, 120.0), (Number::U8, 250.0), (Number::I16, 30000.0)];
    for (window, (number, peak)) in shapes().zip(types.into_iter().flat_map(|row| [row; 3]).cycle()) {
        let quantized = Quantized::plain(number);
        let float = number == Number::F32;
        let mut values: Vec<_> = noise(&window, &mut random).into_iter().map(|x| x * peak).collect();
        let mut input = vec![0u32; values.len()];
        let input = &mut cast_slice_mut(&mut input)[..values.len() * number.width()];
        quantized.encode(cpus[0].isa, &values, input);
        quantized.decode(cpus[0].isa, input, &mut values);
        let clamp = Clamp { low: -0.5 * peak, high: 0.9 * peak };

        for &kind in &[Kind::Average, Kind::Max, Kind::L2][..2 + usize::from(float)] {
            let want = pooled(&window, &values, |taps| {
                let values = taps.iter().map(|tap| tap.1);
                let count = taps.len() as f64;
                let result = match kind {
                    Kind::Average => values.sum::<f64>() / count,
                    Kind::Max => values.fold(f64::MIN, f64::max),
                    Kind::L2 => (values.map(|x| x * x).sum::<f64>() / count).sqrt(),
                };
                (if float { result } else { result.round() }).clamp(clamp.low.into(), clamp.high.into())
            });
            let pool = Pool { kind, number, window, clamp };
            for cpu in &cpus {
                let mut stored = vec![0u32; want.len()];
                let mut got = vec![0.0; want.len()];
                let len = want.len() * number.width();
                let mut scratch = vec![f32::NAN; pool.scratch() * cpu.threads()];
                pool.run(cpu, input, &mut cast_slice_mut(&mut stored)[..len], &mut scratch);
                quantized.decode(cpu.isa, &cast_slice(&stored)[..len], &mut got);
                assert_close(&got, &want, 1e-6, (pool, cpu.isa));
            }
        }
    }
}

#[test]
fn places_match_their_twin() {
    let cpus = cpus();
    let mut random = Random(2);
    for window in shapes() {
        // Few values, so that there are ties.
        let input: Vec<_> = noise(&window, &mut random).into_iter().map(|x| (x * 3.0).floor()).collect();
        let best = |taps: &[(usize, f64)]| *taps.iter().rev().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
        let want = (
            pooled(&window, &input, |taps| best(taps).1),
            pooled(&window, &input, |taps| best(taps).0 as f64),
        );
        let Window { y, x, channels, .. } = window;
        let width = window.x.output * window.x.taps;
        let spread = |index: usize| {
            let row = index / channels / width;
            let column = index / channels % width;
            let from = (row / y.taps * x.output + column / x.taps) * channels + index % channels;
            if want.1[from] as usize == row % y.taps * x.taps + column % x.taps { want.0[from] } else { 0.0 }
        };
        let spread: Vec<_> = (0..want.0.len() * window.taps()).map(spread).collect();
        for cpu in &cpus {
            let mut got = (vec![9.0; want.0.len()], vec![9.0; want.0.len()]);
            let mut output = vec![9.0; spread.len()];
            max_with_taps(cpu, &window, Clamp::NONE, &input, &mut got.0, &mut got.1);
            unpool(cpu, [x.output, channels], [y.taps, x.taps], &got.0, &got.1, &mut output);
            assert!(got == want && output == spread, "{window:?}, {:?}", cpu.isa);
        }
    }
}
