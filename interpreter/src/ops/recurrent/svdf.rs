//! SVDF: filters over the input's features, then over their own last few results.

use flintlite_kernels::post::Clamp;
use flintlite_kernels::recurrent::{Activation, Format, svdf};

use super::parts::{Products, Reals, Rows, activation_for, bytes_of, format_of, state};
use crate::ir::view;
use crate::ops::layers::linear::Linear;
use crate::ops::prelude::*;

// Its inputs.
const FEATURE_WEIGHTS: usize = 1;
const TIME_WEIGHTS: usize = 2;
const BIAS: usize = 3;
const STATE: usize = 4;

pub(super) struct Svdf {
    batch: usize,
    filters: usize,
    units: usize,
    features: Linear,
    arithmetic: Arithmetic,
    scratch: usize,
}

#[derive(Clone, Copy)]
enum Arithmetic {
    Floats {
        time_weights: Reals,
        activation: Activation,
    },
    /// As in LiteRT, the output's range stands in for the activation.
    Integers {
        state: Format,
        output: Format,
        sum_scale: f32,
    },
}

impl Kernel for Svdf {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let options::Svdf { rank, activation, .. } = node.options()?;
        let input = node.input(0)?;
        let [batch, depth] = input.shape.dims("the input")?;
        let [filters, memory] = node.input(TIME_WEIGHTS)?.shape.dims("the matrix of time weights")?;
        let units = filters.checked_div(rank.max(0) as usize).unwrap_or(0);
        let fits = units > 0 && units * rank as usize == filters && memory > 0;
        ensure!(fits, "{filters} filters with a memory of {memory} do not make units of rank {rank}");
        node.set_output(0, input.dtype, &[batch, units])?;

        let features = batch.saturating_mul(filters);
        let remembered = batch.saturating_mul(filters).saturating_mul(memory);
        let (arithmetic, bias_type) = match input.dtype {
            DataType::F32 => {
                state(node, STATE, DataType::F32, remembered)?;
                let time_weights = Reals::new(node, TIME_WEIGHTS, &[filters, memory])?;
                (Arithmetic::Floats { time_weights, activation: activation_for(activation) }, DataType::F32)
            }
            DataType::I8 => {
                let time_weights = node.input(TIME_WEIGHTS)?;
                if !matches!(time_weights.dtype, DataType::I8 | DataType::I16) {
                    return Err(node.unsupported_types());
                }
                let state = state(node, STATE, time_weights.dtype, remembered)?;
                let sum_scale = state.quantized()?.scale * time_weights.quantized()?.scale;
                let state = format_of(node, state, Clamp::NONE)?;
                let output = format_of(node, node.output(0)?, Clamp::NONE)?;
                node.reserve::<u8>(features.saturating_mul(state.width()));
                (Arithmetic::Integers { state, output, sum_scale }, DataType::I32)
            }
            _ => return Err(node.unsupported_types()),
        };
        if node.optional_input(BIAS).is_some() {
            let count = node.input_of(BIAS, bias_type)?.elements();
            ensure!(count == units, "the bias has {count} values for {units} units");
        }
        node.reserve::<f32>(features);
        let mut products = Products::default();
        let features =
            products.plan(node, Rows::new(node, input, batch, depth, 1)?, filters, FEATURE_WEIGHTS, None)?;
        Ok(Self { batch, filters, units, features, arithmetic, scratch: products.reserve(node) })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let Self { batch, filters, units, .. } = *self;
        let isa = io.cpu().isa;
        let newest = io.scratch::<f32>(batch * filters)?;
        let scratch = io.scratch(self.scratch)?;
        let input = io.input_bytes(0)?;
        self.features.run(io, input, bytes_of(newest), scratch)?;
        match self.arithmetic {
            Arithmetic::Floats { time_weights, activation } => {
                let state = io.variable(STATE)?;
                let weights = time_weights.read(io)?;
                let bias = io.optional_input(BIAS)?;
                svdf::remember(state, newest);
                for (state, sums) in
                    state.chunks_exact(weights.len()).zip(io.output(0)?.chunks_exact_mut(units))
                {
                    match bias {
                        Some(bias) => sums.copy_from_slice(bias),
                        None => sums.fill(0.0),
                    }
                    svdf::weigh_floats(state, weights, sums);
                    activation.apply(isa, sums);
                }
            }
            Arithmetic::Integers { state: format, output, sum_scale } => {
                let state = io.variable::<u8>(STATE)?;
                let weights = io.input_bytes(TIME_WEIGHTS)?;
                let rounded = io.scratch::<u8>(newest.len() * format.width())?;
                let bias = io.optional_input(BIAS)?.unwrap_or_default();
                format.store(isa, newest, rounded);
                match format {
                    Format::Bytes(..) => svdf::remember(state, rounded),
                    _ => svdf::remember::<i16>(bytemuck::cast_slice_mut(state), view(rounded)),
                }
                let sums = &mut newest[..batch * units];
                for (state, sums) in state.chunks_exact(weights.len()).zip(sums.chunks_exact_mut(units)) {
                    match format {
                        Format::Bytes(_, rule) => svdf::weigh_bytes(
                            view(state),
                            rule.zero_point,
                            view(weights),
                            bias,
                            sum_scale,
                            sums,
                        ),
                        _ => svdf::weigh_shorts(isa, view(state), view(weights), bias, sum_scale, sums),
                    }
                }
                output.store(isa, sums, io.output_bytes(0)?);
            }
        }
        Ok(())
    }
}
