//! One pass of an RNN or an LSTM over a sequence.
//!
//! The inputs of all steps are multiplied at once. Only the products with the last output are
//! left for the loop over time.

use flintlite_kernels::Quantized;
use flintlite_kernels::gemm::Input;
use flintlite_kernels::post::{Clamp, Requantize};
use flintlite_kernels::recurrent::{self as kernels, Activation, Cell, Format};

use super::gate::Gate;
use super::inputs::{Clock, Places, Settings, intermediate, present};
use super::parts::{Products, Rows, activation_for, bytes_of, format_of, state, to_reals};
use crate::ops::layers::linear::Linear;
use crate::ops::layers::operands::Scaled;
use crate::ops::prelude::*;

pub(super) struct Direction {
    places: Places,
    clock: Clock,
    units: usize,
    /// The values of one output.
    pub width: usize,
    gates: Box<[Option<Gate>; 4]>,
    cell: Cell,
    /// How the states are stored.
    output_format: Format,
    cell_format: Format,
    projection: Option<Projection>,
}

struct Projection {
    weights: Linear,
    input_format: Format,
    clip: Clamp,
}

/// A clip that is not positive is none.
fn limit(clip: f32) -> f32 {
    if clip > 0.0 { clip } else { f32::INFINITY }
}

impl Direction {
    pub fn new(
        node: &mut Prepare,
        products: &mut Products,
        settings: &Settings,
        places: Places,
        clock: Clock,
    ) -> Result<Self> {
        let input = node.input(0)?;
        let last_gate = places.gates[3];
        let [units, _] = node.input(last_gate.weights)?.shape.dims("the matrix of weights")?;
        let projected = present(node, places.projection);
        let width = if projected {
            node.input(places.projection)?.shape.dims::<2>("the projection")?[0]
        } else {
            units
        };
        ensure!(units > 0 && width > 0, "it has {units} units and {width} outputs");
        let integer = matches!(input.dtype, DataType::I8 | DataType::I16) && places.cell_state.is_some();
        if !integer && input.dtype != DataType::F32 {
            return Err(node.unsupported_types());
        }
        ensure!(!projected || input.dtype != DataType::I16, Unsupported, "an int16 LSTM has a projection");
        let batch_units = clock.batch.saturating_mul(units);
        let batch_width = clock.batch.saturating_mul(width);
        let last_output = state(node, places.output_state, input.dtype, batch_width)?;

        let mut cell = Cell {
            activation: activation_for(settings.activation),
            clip: limit(settings.cell_clip),
            step: None,
        };
        let mut cell_format = Format::Floats;
        if let Some(index) = places.cell_state {
            let tensor =
                state(node, index, if integer { DataType::I16 } else { DataType::F32 }, batch_units)?;
            cell_format = format_of(node, tensor, Clamp::NONE)?;
            if let Format::Shorts(step, _) = cell_format {
                // As in LiteRT, an integer cell ignores the activation in its options.
                let clip = (cell.clip / step).floor().min(i16::MAX.into()) * step;
                cell = Cell { activation: Activation::Tanh, clip, step: Some(step) };
            }
        }

        let mut gates = Box::<[Option<Gate>; 4]>::default();
        let fed_back = Rows::new(node, last_output, clock.batch, width, clock.steps)?;
        let first_gate = match places.cell_state {
            None => 3,
            Some(_) if present(node, places.gates[0].weights) => 0,
            // The input gate is coupled to the forget gate.
            Some(_) => 1,
        };
        for (index, gate) in gates.iter_mut().enumerate().skip(first_gate) {
            *gate = Some(Gate::new(node, products, &places, index, units, fed_back)?);
        }
        let hidden_rows = Rows { depth: units, ..fed_back };
        let projection = projected
            .then(|| Projection::new(node, products, &places, hidden_rows, width, settings.proj_clip))
            .transpose()?;
        // Without a projection, LiteRT stores 8-bit hidden values by their own scale.
        let hidden =
            if input.dtype == DataType::I8 && !projected { intermediate(node, 4)? } else { last_output };
        let output_format =
            format_of(node, &TensorInfo { dtype: input.dtype, ..hidden.clone() }, Clamp::NONE)?;
        // The cell's state and the hidden values.
        node.reserve::<f32>(batch_units);
        node.reserve::<f32>(batch_units.max(batch_width));
        Ok(Self { places, clock, units, width, gates, cell, output_format, cell_format, projection })
    }

    /// Writes `width` values from column `first` on in each row of the output.
    pub fn run(&mut self, io: &mut Eval, output: &mut [u8], first: usize, scratch: &mut [u32]) -> Result<()> {
        let Self { places, clock, units, width, cell, output_format, cell_format, .. } = *self;
        let isa = io.cpu().isa;
        let batch = clock.batch;
        let mut gates = [const { None }; 4];
        for (bound, gate) in gates.iter_mut().zip(&mut *self.gates) {
            *bound = gate.as_mut().map(|gate| gate.bind(io, &places, clock, units, scratch)).transpose()?;
        }
        let mut projection = match &mut self.projection {
            Some(Projection { weights, input_format, clip }) => Some((
                weights.bind(io)?,
                *input_format,
                *clip,
                io.scratch::<u8>(batch * units * input_format.width())?,
            )),
            None => None,
        };
        let last_output = io.variable::<u8>(places.output_state)?;
        let stored_state = places.cell_state.map(|index| io.variable::<u8>(index)).transpose()?;
        let state = io.scratch::<f32>(batch * units)?;
        let hidden = io.scratch::<f32>(batch * units.max(width))?;
        if let Some(bytes) = &stored_state {
            let dtype = if cell.step.is_some() { DataType::I16 } else { DataType::F32 };
            to_reals(dtype, bytes, cell.step.unwrap_or(1.0), state);
        }

        let stride = output.len() / clock.rows();
        let row_bytes = width * output_format.width();
        for step in 0..clock.steps {
            gates.iter_mut().flatten().for_each(|gate| gate.feed_back(isa, last_output, scratch));
            for member in 0..batch {
                let row = clock.row(step, member) * units;
                let own = member * units..(member + 1) * units;
                let operands = gates
                    .each_mut()
                    .map(|gate| gate.as_mut().map(|gate| gate.part(row, own.clone())).unwrap_or_default());
                if stored_state.is_some() {
                    cell.advance(isa, operands, &mut state[own.clone()], &mut hidden[own]);
                } else {
                    hidden[own.clone()].copy_from_slice(operands[3].sums);
                    kernels::rnn(isa, cell.activation, operands[3].from_input, &mut hidden[own]);
                }
            }
            if let Some((weights, format, clip, stored)) = &mut projection {
                format.store(isa, &hidden[..batch * units], stored);
                weights.run(stored, bytes_of(&mut hidden[..batch * width]), scratch);
                Activation::Clamp(*clip).apply(isa, &mut hidden[..batch * width]);
            }
            output_format.store(isa, &hidden[..batch * width], last_output);
            for (member, values) in last_output.chunks_exact(row_bytes).enumerate() {
                output[clock.row(step, member) * stride + first * output_format.width()..][..row_bytes]
                    .copy_from_slice(values);
            }
            io.context.canceller.check()?;
        }
        if let Some(bytes) = stored_state {
            cell_format.store(isa, state, bytes);
        }
        Ok(())
    }
}

impl Projection {
    /// `rows` has the type of the op's output.
    fn new(
        node: &mut Prepare,
        products: &mut Products,
        places: &Places,
        mut rows: Rows,
        width: usize,
        clip: f32,
    ) -> Result<Self> {
        let mut input_format = Format::Floats;
        if let Scaled(Input::Bytes(quantized), _) = rows.stored {
            // LiteRT negates this zero point, which moves where the values saturate.
            let affine = intermediate(node, 4)?.quantized()?;
            let zero_point = affine.zero_point.saturating_neg().clamp(-128, 127);
            input_format = Format::Bytes(affine.scale, Requantize::new(zero_point, -128, 127));
            rows.stored = Scaled(Input::Bytes(Quantized { zero_point, ..quantized }), affine.scale);
        }
        node.reserve::<u8>(rows.count.saturating_mul(rows.depth).saturating_mul(input_format.width()));
        let weights = products.plan(node, rows, width, places.projection, Some(places.projection_bias))?;
        Ok(Self { weights, input_format, clip: Clamp { low: -limit(clip), high: limit(clip) } })
    }
}
