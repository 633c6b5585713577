//! One step of one LSTM cell.

use super::{Activation, within};
use crate::Isa;
use crate::math::ROUNDER;

/// An integer cell's gates hold 3 integer bits.
const GATE_LIMIT: f32 = 8.0;

/// The operands of a gate, with a value for each unit. Those that it lacks are empty.
#[derive(Default)]
pub struct Gate<'a> {
    pub from_input: &'a [f32],
    /// The products with the last output. They become the gate's values.
    pub sums: &'a mut [f32],
    pub peephole: &'a [f32],
    /// The factors and offsets of layer normalization.
    pub norm: [&'a [f32]; 2],
    /// Where an integer cell's sums saturate before they are normalized.
    pub norm_limit: f32,
}

#[derive(Clone, Copy)]
pub struct Cell {
    pub activation: Activation,
    /// The greatest magnitude of the state.
    pub clip: f32,
    /// The scale of an integer cell's state.
    pub step: Option<f32>,
}

impl Cell {
    /// Takes the input, forget, candidate and output gates. With no sums, the first is the
    /// complement of the second.
    #[inline(never)]
    pub fn advance(&self, isa: Isa, gates: [Gate; 4], state: &mut [f32], hidden: &mut [f32]) {
        let [input, forget, candidate, output] = gates;
        let input = self.open(isa, input, Activation::Logistic, state);
        let forget = self.open(isa, forget, Activation::Logistic, state);
        let candidate = self.open(isa, candidate, self.activation, state);
        if input.is_empty() {
            candidate.iter_mut().zip(&*forget).for_each(|(value, forget)| *value *= 1.0 - forget);
        }
        multiply(candidate, input);
        for ((state, forget), new) in state.iter_mut().zip(&*forget).zip(&*candidate) {
            *state = within(*state * forget + new, -self.clip, self.clip);
        }
        if let Some(step) = self.step {
            // A float of this size has no bits below one step.
            let rounder = step * ROUNDER;
            state.iter_mut().for_each(|state| *state = (*state + rounder) - rounder);
        }
        hidden.copy_from_slice(state);
        self.activation.apply(isa, hidden);
        multiply(hidden, self.open(isa, output, Activation::Logistic, state));
    }

    fn open<'a>(&self, isa: Isa, gate: Gate<'a>, activation: Activation, state: &[f32]) -> &'a mut [f32] {
        let Gate { from_input, sums, peephole, norm: [factors, offsets], norm_limit } = gate;
        let last_limit = if self.step.is_some() { GATE_LIMIT } else { f32::INFINITY };
        let limit = if factors.is_empty() || self.step.is_none() { last_limit } else { norm_limit };
        for (sum, &x) in sums.iter_mut().zip(from_input) {
            *sum = within(*sum + within(x, -limit, limit), -limit, limit);
        }
        for ((sum, weight), state) in sums.iter_mut().zip(peephole).zip(state) {
            *sum = within(*sum + weight * state, -limit, limit);
        }
        if !factors.is_empty() {
            let mean = mean(sums, |x| x);
            let scale = 1.0 / (self::mean(sums, |x| (x - mean) * (x - mean)) + 1e-8).sqrt();
            for ((sum, factor), offset) in sums.iter_mut().zip(factors).zip(offsets) {
                *sum = within((*sum - mean) * scale * factor + offset, -last_limit, last_limit);
            }
        }
        activation.apply(isa, sums);
        sums
    }
}

fn multiply(values: &mut [f32], factors: &[f32]) {
    values.iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor);
}

#[inline(always)]
fn mean(values: &[f32], term: impl Fn(f32) -> f32) -> f32 {
    let mut sums = [0.0; 8];
    let (blocks, rest) = values.as_chunks::<8>();
    for block in blocks {
        sums.iter_mut().zip(block).for_each(|(sum, &x)| *sum += term(x));
    }
    sums.into_iter().chain(rest.iter().map(|&x| term(x))).sum::<f32>() / values.len() as f32
}
