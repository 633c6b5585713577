//! The basic LSTM kernel: one matrix for all gates, with the state passed in and out.

use flintlite_kernels::post::Clamp;
use flintlite_kernels::recurrent::{Activation, Cell, Format, Gate};

use super::parts::{Products, Rows, bytes_of, format_of, to_reals};
use crate::ops::layers::linear::Linear;
use crate::ops::prelude::*;

// Its inputs.
const LAST_OUTPUT: usize = 1;
const WEIGHTS: usize = 2;
const BIAS: usize = 3;
const LAST_STATE: usize = 4;

pub(super) struct BasicLstm {
    batch: usize,
    units: usize,
    weights: Linear,
    cell: Cell,
    /// Of the outputs: the hidden values, the state, the joined inputs and the gates' sums.
    formats: [Format; 4],
    scratch: usize,
}

impl Kernel for BasicLstm {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let input = node.input(0)?;
        let wide = match input.dtype {
            DataType::F32 => DataType::F32,
            DataType::U8 => DataType::I16,
            _ => return Err(node.unsupported_types()),
        };
        let last_output = node.input_of(LAST_OUTPUT, input.dtype)?;
        let last_state = node.input_of(LAST_STATE, wide)?;
        let [batch, depth] = input.shape.dims("the input")?;
        let [rows, units] = last_state.shape.dims("the state")?;
        let fits = rows == batch && (1..1 << 28).contains(&units) && last_output.shape == last_state.shape;
        ensure!(
            fits,
            "the input {}, output {} and state {} do not fit",
            input.shape,
            last_output.shape,
            last_state.shape
        );
        let outputs = [(input.dtype, units), (wide, units), (input.dtype, depth + units), (wide, 4 * units)];
        let mut formats = [Format::Floats; 4];
        for (index, (dtype, width)) in outputs.into_iter().enumerate() {
            node.set_output(index, dtype, &[batch, width])?;
        }
        let mut cell = Cell { activation: Activation::Tanh, clip: f32::INFINITY, step: None };
        if wide == DataType::I16 {
            let state = format_of(node, node.output(1)?, Clamp::NONE)?;
            let (Format::Shorts(step, rule), bytes) = (state, format_of(node, input, Clamp::NONE)?) else {
                return Err(node.unsupported_types());
            };
            formats = [bytes, state, bytes, Format::Shorts(1.0 / 4096.0, rule)];
            cell = Cell { clip: step * f32::from(i16::MAX), step: Some(step), ..cell };
        }
        let mut products = Products::default();
        let joined = Rows::new(node, input, batch, depth + units, 1)?;
        let weights = products.plan(node, joined, 4 * units, WEIGHTS, Some(BIAS))?;
        // The gates' sums, the state and the hidden values.
        for width in [4 * units, units, units] {
            node.reserve::<f32>(batch.saturating_mul(width));
        }
        Ok(Self { batch, units, weights, cell, formats, scratch: products.reserve(node) })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let Self { batch, units, cell, formats, .. } = *self;
        let isa = io.cpu().isa;
        let joined = io.output_bytes(2)?;
        let input = io.input_bytes(0)?;
        let lasts = [Last::take(io, LAST_OUTPUT)?, Last::take(io, LAST_STATE)?];
        let last_output = lasts[0].bytes();
        let left = input.len() / batch;
        let right = last_output.len() / batch;
        for (member, row) in joined.chunks_exact_mut(left + right).enumerate() {
            row[..left].copy_from_slice(&input[member * left..][..left]);
            row[left..].copy_from_slice(&last_output[member * right..][..right]);
        }
        let sums = io.scratch::<f32>(4 * batch * units)?;
        let scratch = io.scratch(self.scratch)?;
        self.weights.run(io, joined, bytes_of(sums), scratch)?;
        formats[3].store(isa, sums, io.output_bytes(3)?);

        let state = io.scratch::<f32>(batch * units)?;
        let hidden = io.scratch::<f32>(batch * units)?;
        to_reals(io.input_info(LAST_STATE)?.dtype, lasts[1].bytes(), cell.step.unwrap_or(1.0), state);
        let rows = state.chunks_exact_mut(units).zip(hidden.chunks_exact_mut(units));
        for (sums, (state, hidden)) in sums.chunks_exact_mut(4 * units).zip(rows) {
            let mut parts = sums.chunks_exact_mut(units);
            let [input, candidate, forget, output] =
                [(); 4].map(|()| Gate { sums: parts.next().unwrap_or_default(), ..Gate::default() });
            cell.advance(isa, [input, forget, candidate, output], state, hidden);
        }
        for (output, (values, last)) in [hidden, state].into_iter().zip(lasts).enumerate() {
            formats[output].store(isa, values, io.output_bytes(output)?);
            if let Last::Variable(bytes) = last {
                formats[output].store(isa, values, bytes);
            }
        }
        Ok(())
    }
}

/// A result of the last step. If it is in a variable, this step's takes its place.
enum Last<'a> {
    Given(&'a [u8]),
    Variable(&'a mut [u8]),
}

impl<'a> Last<'a> {
    fn take(io: &mut Eval<'a>, index: usize) -> Result<Self> {
        match io.input_info(index)?.is_variable {
            true => io.variable(index).map(Self::Variable),
            false => io.input_bytes(index).map(Self::Given),
        }
    }

    fn bytes(&self) -> &[u8] {
        match self {
            Self::Given(bytes) => bytes,
            Self::Variable(bytes) => bytes,
        }
    }
}
