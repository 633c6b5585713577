//! FULLY_CONNECTED with `int16` weights, whose sums need 64 bits.

use flintlite_kernels::gemm::{Input, Output, wide};
use flintlite_kernels::post::Requantize;

use super::conv::{fully_connected_shape, layer_of};
use super::layer::check_bias;
use super::operands::{Scaled, ends};
use crate::ir::{FusedLayer, LayerKind};
use crate::ops::prelude::*;

pub(super) struct Int16Weights {
    columns: usize,
    /// From a column's sum to the output's steps.
    scales: Vec<f32>,
    rule: Requantize,
}

impl Kernel for Int16Weights {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let FusedLayer { kind: LayerKind::FullyConnected(options), activation, residual: None, .. } =
            layer_of(node)?
        else {
            return Err(node.unsupported_types());
        };
        let (mut problem, shape) = fully_connected_shape(node, &options)?;
        let (Scaled(Input::Shorts, input_scale), Scaled(Output::Shorts(rule), output_scale)) =
            ends(node, node.input(0)?, node.output(0)?, activation)?
        else {
            return Err(node.unsupported_types());
        };
        ensure!(node.output_count() == 1 && node.input_count() <= 3, Malformed, "it has too many operands");
        let columns = problem.columns;
        let Some(table) = node.input(1)?.quantization() else { bail!("the int16 weights have no scales") };
        let count = table.scales.len();
        ensure!(count == 1 || count == columns, "the weights have {count} scales for {columns} channels");
        ensure!(table.zero_points.iter().all(|&zero| zero == 0), "int16 weights need zero points of 0");
        problem.input = Input::Shorts;
        if let Some(bias) = node.optional_input(2) {
            check_bias(node, bias, &problem, columns)?;
            node.reserve::<i64>(columns);
        }
        node.set_output_shape(0, &shape)?;
        node.describe("i16 by i16", problem.multiply_adds());
        let scales = table.scales.iter().map(|scale| input_scale * scale / output_scale).collect();
        Ok(Self { columns, scales, rule })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let mut bias: &mut [i64] = &mut [];
        if io.has_input(2) {
            bias = io.scratch(self.columns)?;
            bias.iter_mut().zip(io.ints(2)?.iter()).for_each(|(to, value)| *to = value);
        }
        let epilogue = wide::Epilogue { bias, scales: &self.scales, rule: self.rule };
        wide::multiply(io.cpu(), [io.input(0)?, io.input(1)?], self.columns, epilogue, io.output(0)?);
        Ok(())
    }
}
