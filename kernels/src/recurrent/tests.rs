use super::*;
use crate::testing::{Random, assert_close, cpus};

fn logistic(x: f32) -> f32 {
    1.0 / (1.0 + (-x).exp())
}

#[test]
fn activations_are_accurate_and_the_same_on_every_cpu() {
    let inputs: Vec<_> = (-6001..6000).map(|n| n as f32 / 500.0).chain([1e30, f32::NEG_INFINITY]).collect();
    for (activation, plain) in
        [(Activation::Tanh, f32::tanh as fn(f32) -> f32), (Activation::Logistic, logistic)]
    {
        let want: Vec<_> = inputs.iter().copied().map(plain).collect();
        let apply = |cpu: &crate::Cpu| {
            let mut values = inputs.clone();
            activation.apply(cpu.isa, &mut values);
            values
        };
        let results: Vec<_> = cpus().iter().map(apply).collect();
        assert_close(&results[0], &want, 4e-7, activation);
        assert!(results.iter().all(|result| *result == results[0]));
    }
}

#[test]
fn a_cell_matches_its_equations() {
    for (cpu, units) in cpus().iter().flat_map(|cpu| (1..36).map(move |units| (cpu, units))) {
        let mut random = Random(units as u64);
        let [inputs, mut sums] = [(); 2].map(|()| [(); 4].map(|()| random.floats(units)));
        let mut state = random.floats(units);
        let peephole = random.floats(units);
        let plain = |unit: usize| {
            let sum =
                |gate: usize, state: f32| inputs[gate][unit] + sums[gate][unit] + peephole[unit] * state;
            let old = state[unit];
            let new =
                (logistic(sum(1, old)) * old + logistic(sum(0, old)) * sum(2, old).tanh()).clamp(-0.7, 0.7);
            logistic(sum(3, new)) * new.tanh()
        };
        let want = Vec::from_iter((0..units).map(plain));
        let mut hidden = vec![0.0; units];
        let mut inputs = inputs.iter();
        let gates = sums.each_mut().map(|sums| Gate {
            from_input: inputs.next().unwrap(),
            sums,
            peephole: &peephole,
            ..Gate::default()
        });
        Cell { activation: Activation::Tanh, clip: 0.7, step: None }.advance(
            cpu.isa,
            gates,
            &mut state,
            &mut hidden,
        );
        assert_close(&hidden, &want, 1e-6, units);
    }
}

#[test]
fn integers_are_rounded_and_saturated() {
    for (cpu, len) in cpus().iter().flat_map(|cpu| (1..36).map(move |len| (cpu, len))) {
        let values = Random(7).floats(len);
        let rule = Requantize::new(3, -100, 127);
        let mut bytes = vec![0i8; len];
        let mut shorts = vec![0i16; len];
        Format::Bytes(1.0 / 256.0, rule).store(cpu.isa, &values, bytemuck::cast_slice_mut(&mut bytes));
        Format::Shorts(1.0 / 256.0, rule).store(cpu.isa, &values, bytemuck::cast_slice_mut(&mut shorts));
        for ((value, byte), short) in values.iter().zip(bytes).zip(shorts) {
            assert_eq!([i32::from(byte), short.into()], [rule.scalar(value * 256.0); 2]);
        }
    }
}

#[test]
fn small_products_match_plain_ones() {
    for (columns, depth) in (1..36).flat_map(|columns| [(columns, 1), (columns, 7)]) {
        let weights = Random(1).floats(columns * depth);
        let row = Random(2).floats(depth);
        let dot = |weights: &[f32]| weights.iter().zip(&row).map(|(weight, x)| weight * x).sum();
        let want = Vec::from_iter(weights.chunks(depth).map(dot));
        let mut packed = vec![0.0; small::packed_len(columns, depth)];
        small::pack(&weights, depth, &mut packed);
        for cpu in cpus() {
            let mut got = vec![0.0; columns];
            small::multiply(cpu.isa, &packed, &row, &mut got);
            assert_close(&got, &want, 1e-6, (columns, depth));
        }
    }
}
