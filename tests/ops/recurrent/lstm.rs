//! LSTMs against their equations. Weights are bytes, so that every type holds the same model.

use flintlite_schema::options::Options;
use flintlite_tests::prelude::*;

use super::variable;

const DEPTH: usize = 5;
const UNITS: usize = 11;
const STEPS: usize = 9;
/// The scale of weights, and of quantized inputs and outputs.
const SCALE: f32 = 1.0 / 128.0;

#[derive(Clone, Copy, Default, PartialEq)]
enum Types {
    #[default]
    Floats,
    DynamicRange,
    Integers,
    /// 16-bit activations, and 64-bit biases.
    Shorts,
}

#[derive(Clone, Copy, Default)]
struct Lstm {
    types: Types,
    coupled: bool,
    peephole: bool,
    norm: bool,
    projection: bool,
}

/// The values of the operand at this place among the inputs.
fn values(place: usize, count: usize) -> Vec<f32> {
    Random(place as u64).ints::<i8>(count).into_iter().map(|byte| f32::from(byte / 2) * SCALE).collect()
}

fn times(place: usize, rows: usize, vector: &[f32]) -> Vec<f32> {
    let dot = |row: &[f32]| row.iter().zip(vector).map(|(weight, x)| weight * x).sum();
    values(place, rows * vector.len()).chunks(vector.len()).map(dot).collect()
}

fn each(lists: [&[f32]; 2], op: impl Fn(f32, f32) -> f32) -> Vec<f32> {
    lists[0].iter().zip(lists[1]).map(|(&a, &b)| op(a, b)).collect()
}

fn logistic(x: f32) -> f32 {
    1.0 / (1.0 + (-x).exp())
}

fn stored(dtype: DataType, shape: &[usize], values: &[f32], scale: f32) -> Tensor {
    let bytes =
        |value: &f32| ((value / scale).round() as i64).to_le_bytes().into_iter().take(dtype.bits() / 8);
    match dtype {
        DataType::F32 => f32s(shape, values),
        _ => {
            Tensor::raw(dtype, shape, &values.iter().flat_map(bytes).collect::<Vec<_>>()).quantized(scale, 0)
        }
    }
}

impl Lstm {
    fn width(self) -> usize {
        if self.projection { 7 } else { UNITS }
    }

    fn or_float(self, dtype: DataType) -> DataType {
        if matches!(self.types, Types::Integers | Types::Shorts) { dtype } else { DataType::F32 }
    }

    /// The type and scale of inputs and outputs.
    fn activations(self) -> (DataType, f32) {
        match self.types {
            Types::Shorts => (DataType::I16, SCALE / 256.0),
            _ => (self.or_float(DataType::I8), SCALE),
        }
    }

    fn outputs<'a>(self, inputs: impl Iterator<Item = &'a [f32]>) -> Vec<Vec<f32>> {
        let mut output = vec![0.0; self.width()];
        let mut state = vec![0.0; UNITS];
        let step = |input: &[f32]| {
            let gate = |gate: usize, state: &[f32], activation: fn(f32) -> f32| {
                let mut sums =
                    each([&times(1 + gate, UNITS, input), &times(5 + gate, UNITS, &output)], |a, b| a + b);
                if self.peephole && gate != 2 {
                    sums = each(
                        [&sums, &each([&values(9 + gate.min(2), UNITS), state], |a, b| a * b)],
                        |a, b| a + b,
                    );
                }
                if self.norm {
                    let mean = sums.iter().sum::<f32>() / UNITS as f32;
                    let deviation =
                        (sums.iter().map(|x| (x - mean).powi(2)).sum::<f32>() / UNITS as f32).sqrt();
                    sums =
                        each([&sums, &values(20 + gate, UNITS)], |x, factor| (x - mean) / deviation * factor);
                }
                each([&sums, &values(12 + gate, UNITS)], |x, bias| activation(x + bias))
            };
            let forget = gate(1, &state, logistic);
            let admit = if self.coupled {
                forget.iter().map(|x| 1.0 - x).collect()
            } else {
                gate(0, &state, logistic)
            };
            let new = each([&admit, &gate(2, &state, f32::tanh)], |a, b| a * b);
            state = each([&each([&forget, &state], |a, b| a * b), &new], |a, b| (a + b).clamp(-0.25, 0.25));
            output = each([&gate(3, &state, logistic), &state], |gate, state| gate * state.tanh());
            if self.projection {
                output = each([&times(16, 7, &output), &values(17, 7)], |a, b| a + b);
            }
            output.clone()
        };
        inputs.map(step).collect()
    }

    /// The input at a place from 1 to 23.
    fn operand(self, place: usize) -> Option<Tensor> {
        let weights = if self.types == Types::Floats { DataType::F32 } else { DataType::I8 };
        let short = self.or_float(DataType::I16);
        let int = self.or_float(DataType::I32);
        let (activations, step) = self.activations();
        let (dtype, shape, scale): (_, &[usize], _) = match place {
            1 | 5 | 9 | 12 | 20 if self.coupled => return None,
            1..=4 => (weights, &[UNITS, DEPTH], SCALE),
            5..=8 => (weights, &[UNITS, self.width()], SCALE),
            9..=11 if self.peephole => (short, &[UNITS], SCALE),
            12..=15 if self.types == Types::Shorts => (DataType::I64, &[UNITS], SCALE * step),
            12..=15 => (int, &[UNITS], SCALE * if self.norm { 1.0 / 1024.0 } else { SCALE }),
            16 if self.projection => (weights, &[7, UNITS], SCALE),
            17 if self.projection => (int, &[7], SCALE * SCALE),
            18 => return Some(variable(activations, &[1, self.width()]).quantized(step, 0)),
            19 => return Some(variable(short, &[1, UNITS]).quantized(1.0 / 2048.0, 0)),
            20..=23 if self.norm => (short, &[UNITS], SCALE),
            _ => return None,
        };
        Some(stored(dtype, shape, &values(place, shape.iter().product()), scale))
    }

    fn tensor(self, leading: &[usize], values: &[f32]) -> Tensor {
        let shape = [leading, &[values.len() / leading.iter().product::<usize>()]].concat();
        let (dtype, scale) = self.activations();
        stored(dtype, &shape, values, scale)
    }

    fn case(self, name: &str, code: Builtin, input: Tensor, places: impl Iterator<Item = usize>) -> Case {
        let activation = Activation::Tanh;
        let cell_clip = 0.25;
        let options: Options = match code {
            Builtin::Lstm => options::Lstm { activation, cell_clip, ..Default::default() }.into(),
            Builtin::UnidirectionalSequenceLstm => {
                options::UnidirectionalSequenceLstm { activation, cell_clip, ..Default::default() }.into()
            }
            _ => options::BidirectionalSequenceLstm {
                activation,
                cell_clip,
                time_major: false,
                ..Default::default()
            }
            .into(),
        };
        let mut case = places.fold(Case::op(name, code, options).input(input), |case, place| {
            match self.operand(place) {
                Some(operand) => case.constant(operand),
                None => case.omitted(),
            }
        });
        let scales = [1.0 / 4096.0, 1.0 / 4096.0, 1.0 / 4096.0, 1.0 / 4096.0, SCALE];
        let ids = scales
            .map(|scale| case.model.subgraphs[0].add(Tensor::new(DataType::I8, &[0]).quantized(scale, 0)));
        case.edit(|operator| operator.intermediates = ids.into())
            .tolerance([1e-5, 1e-2, 1.0, 16.0][self.types as usize])
    }
}

pub fn cases() -> Vec<Case> {
    let input = values(0, STEPS * DEPTH);
    let plain = Lstm::default();
    let mut cases = basic();
    for types in [Types::Floats, Types::DynamicRange, Types::Integers] {
        let full = Lstm { types, coupled: false, peephole: true, norm: true, projection: true };
        for (name, lstm) in [
            ("plain", Lstm { types, ..plain }),
            ("full", full),
            ("coupled", Lstm { coupled: true, norm: false, ..full }),
        ] {
            let outputs = lstm.outputs(input.chunks(DEPTH));
            let row = |values: &[f32]| lstm.tensor(&[1], values);
            let sequence =
                lstm.case(name, Builtin::UnidirectionalSequenceLstm, lstm.tensor(&[1, STEPS], &input), 1..24);
            let steps = lstm.case(name, Builtin::Lstm, row(&input[..DEPTH]), 1..24).gives(row(&outputs[0]));
            cases.push(sequence.gives(lstm.tensor(&[1, STEPS], &outputs.concat())));
            cases.push(steps.then(&[row(&input[DEPTH..2 * DEPTH])], &[row(&outputs[1])]));
        }
    }
    let shorts = |name, lstm: Lstm| {
        let outputs = lstm.tensor(&[1, STEPS], &lstm.outputs(input.chunks(DEPTH)).concat());
        lstm.case(name, Builtin::UnidirectionalSequenceLstm, lstm.tensor(&[1, STEPS], &input), 1..24)
            .gives(outputs)
    };
    let wide = Lstm { types: Types::Shorts, ..plain };
    cases.extend([
        shorts("16 bits", wide),
        shorts("16 bits, coupled", Lstm { coupled: true, peephole: true, ..wide }),
        shorts("16 bits, projected", Lstm { projection: true, ..wide }).refused("has a projection"),
    ]);
    let sequence = |values: &[f32]| plain.tensor(&[1, STEPS], values);
    let both = |name, input| {
        let places = (1..18).chain(1..18).chain([18, 19, 18, 19]).chain([24; 9]);
        let mut backward = plain.outputs(values(0, STEPS * DEPTH).chunks(DEPTH).rev());
        backward.reverse();
        let forward = plain.outputs(values(0, STEPS * DEPTH).chunks(DEPTH));
        plain
            .case(name, Builtin::BidirectionalSequenceLstm, input, places)
            .gives(sequence(&forward.concat()))
            .gives(sequence(&backward.concat()))
    };
    let stateless = plain.case("no variable", Builtin::UnidirectionalSequenceLstm, sequence(&input), 1..20);
    cases.extend([
        both("both ways", sequence(&input)),
        both("one step", noise(&[1, DEPTH], 0)).refused("must have rank 3"),
        stateless
            .edit(|operator| operator.inputs[19] = operator.inputs[12])
            .gives(sequence(&input))
            .refused("must be a variable"),
    ]);
    cases
}

/// One unit, whose gates' sums are its input times 1, 2, 3 and 4.
fn basic() -> Vec<Case> {
    let one = |value| f32s(&[1, 1], &[value]);
    let case = |name, last_state| {
        let options = options::Lstm { kernel_type: options::LstmKernel::Basic, ..Default::default() };
        let state = logistic(1.5) * 2. + logistic(0.5) * 1f32.tanh();
        Case::op(name, Builtin::Lstm, options)
            .input(one(0.5))
            .input(one(7.))
            .constant(f32s(&[4, 2], &[1., 0., 2., 0., 3., 0., 4., 0.]))
            .constant(f32s(&[4], &[0.; 4]))
            .input(last_state)
            .gives(one(logistic(2.) * state.tanh()))
            .gives(one(state))
            .gives(f32s(&[1, 2], &[0.5, 7.]))
            .gives(f32s(&[1, 4], &[0.5, 1., 1.5, 2.]))
    };
    vec![case("basic", one(2.)), case("a wider state", noise(&[1, 2], 0)).refused("do not fit")]
}
