//! A FULLY_CONNECTED, a 1x1 CONV_2D or a BATCH_MATMUL whose weights stay compressed, or a chain of them.

use std::sync::Arc;

use flintlite_kernels::post::{Clamp, Curve, Requantize};
use flintlite_kernels::sparse::pruned::{self, FloatPost, QuantizedPost, Tiling, Weights};
use smallvec::SmallVec;

use super::compressed::{Rows, rows_of};
use super::reals::Reals;
use super::stored::Stored;
use crate::ir::{self, FusedLayer, LayerKind, PrunedWeights, Residual, view};
use crate::ops::layers::large_bias::is_large_bias;
use crate::ops::prelude::*;

pub(crate) const LONGEST_CHAIN: usize = 8;

/// The layers of a node that is one pruned layer, or a chain of them.
pub(crate) fn pruned_layers(fused: &Fused) -> Option<&[FusedLayer]> {
    match fused {
        Fused::Layer(layer @ FusedLayer { kind: LayerKind::Pruned(_), .. }) => {
            Some(std::slice::from_ref(layer))
        }
        Fused::PrunedChain(layers) => Some(layers),
        _ => None,
    }
}

pub(super) struct PrunedLayers {
    layers: Vec<Layer>,
    /// Both are the last layer's.
    residual: Option<Residual>,
    curve: ir::Curve,
    tiling: Tiling,
    /// In an int8 layer: the input's zero point, and how to store a result.
    quantized: Option<(i32, Requantize)>,
}

struct Layer {
    /// Positions among the inputs.
    weights: usize,
    bias: usize,
    geometry: PrunedWeights,
    clamp: Clamp,
    /// For each unit or for all: from a sum to the output's steps, or to a float.
    scales: Vec<f32>,
    /// After the first eval.
    copy: Option<Arc<Option<Rows>>>,
}

impl Layer {
    /// A quantized layer has a `factor`: its input's scale over its output's.
    fn prepare(node: &mut Prepare, fused: &FusedLayer, factor: Option<f32>) -> Result<Self> {
        let LayerKind::Pruned(geometry) = fused.kind else { return Err(node.unsupported_types()) };
        let PrunedWeights { depth, units, units_last } = geometry;
        let weights = Stored::new(node.input(fused.weights)?)?;
        let reals = Reals::new(weights.tensor)?;
        let dtype = weights.tensor.dtype;
        let unit_span = if units_last { 1 } else { depth as u64 };
        let by_unit = reals.span == unit_span && reals.scales.len() == units;
        ensure!(reals.scales.len() == 1 || by_unit, "the weights' scales are not for each unit");
        let scales: Vec<_> = reals.scales.iter().map(|scale| scale * factor.unwrap_or(1.0)).collect();
        ensure!(scales.iter().all(|scale| scale.abs() < 1e18), "the scales are too far apart");
        if factor.is_some() && dtype != DataType::I8 {
            return Err(node.unsupported_types());
        }
        if node.optional_input(fused.bias).is_some() {
            let bias =
                node.input_of(fused.bias, if factor.is_some() { DataType::I32 } else { DataType::F32 })?;
            ensure!(!is_large_bias(bias, depth), "the sums may pass 32 bits");
            ensure!(bias.elements() == units, "the bias has {} values for {units} units", bias.elements());
        }
        node.reserve::<f32>(if dtype == DataType::F32 { 0 } else { weights.count() });
        Ok(Self {
            weights: fused.weights,
            bias: fused.bias,
            geometry,
            clamp: fused.activation,
            scales,
            copy: None,
        })
    }

    /// Narrow values are widened at each eval, so that only the file's copy of them lasts.
    fn bind<'a, 'io: 'a>(
        &'a mut self,
        io: &mut Eval<'io>,
        quantized: bool,
    ) -> Result<(Weights<'a>, &'a [f32])> {
        let weights = Stored::new(io.input_info(self.weights)?)?;
        let copy = match &mut self.copy {
            Some(copy) => copy,
            none => none.insert(Rows::if_needed(&weights, self.geometry, &io.context.memory)?),
        };
        let (pattern, bytes) =
            rows_of(&weights, self.geometry, copy).ok_or_else(|| error!("the weights have no rows"))?;
        let values = match weights.tensor.dtype {
            DataType::F32 => view(bytes),
            dtype => {
                let wide = io.scratch(bytes.len() / dtype.bytes_for(1))?;
                match dtype {
                    DataType::F16 => pruned::widen_halves(io.cpu().isa, view(bytes), wide),
                    _ if quantized => pruned::widen_to_words(view(bytes), wide),
                    _ => pruned::widen_bytes(view(bytes), wide),
                }
                wide
            }
        };
        Ok((Weights { pattern, values }, &self.scales))
    }
}

impl Kernel for PrunedLayers {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let Some(chain @ [.., last]) = node.fused().and_then(pruned_layers) else {
            return Err(node.unsupported_types());
        };
        let input = node.input(0)?;
        // It replaces a node that has been prepared, so its output has its shape.
        let output = node.output(0)?;
        let (factor, quantized) = match input.dtype {
            DataType::F32 => (None, None),
            DataType::I8 => {
                let from = input.quantized()?;
                (
                    Some(from.scale / output.quantized()?.scale),
                    Some((from.zero_point, requantize_for(output, last.activation)?)),
                )
            }
            _ => return Err(node.unsupported_types()),
        };
        node.set_output(0, input.dtype, &output.shape)?;

        let layers: Vec<_> =
            chain.iter().map(|fused| Layer::prepare(node, fused, factor)).collect::<Result<_>>()?;
        let depth = layers[0].geometry.depth;
        let units = layers[layers.len() - 1].geometry.units;
        let rows = output.elements() / units;
        let fits = input.elements() == rows.saturating_mul(depth);
        ensure!(fits, "an input of shape {} does not give {rows} rows of {depth}", input.shape);
        if let Some(residual) = last.residual {
            let shape = &node.input_of(residual.operand, DataType::F32)?.shape;
            let fits = |&width: &usize| width <= units && shape.elements() == rows.saturating_mul(width);
            ensure!(shape.last().is_some_and(fits), "the residual does not fit the result");
        }
        let mut sizes = [rows, 0, 0];
        let mut stored = 0;
        for Layer { weights, geometry, .. } in &layers {
            sizes = [rows, sizes[1].max(geometry.depth), sizes[2].max(geometry.units)];
            stored += Stored::new(node.input(*weights)?)?.count() as u64;
        }
        let tiling = Tiling::new(node.cpu(), sizes, quantized.is_some() || layers.len() > 1);
        node.reserve_per_thread::<f32>(tiling.scratch());
        node.describe("", stored.saturating_mul(rows as u64));
        Ok(Self { layers, residual: last.residual, curve: last.curve.clone(), tiling, quantized })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let cpu = io.cpu();
        let scratch = io.thread_scratch(self.tiling.scratch())?;
        if let Some((input_zero_point, requantize)) = self.quantized {
            let bias = io.optional_input(self.layers[0].bias)?;
            let (weights, scales) = self.layers[0].bind(io, true)?;
            let post = QuantizedPost { input_zero_point, bias, scales, requantize };
            self.tiling.quantized(cpu, (&weights, &post), io.input(0)?, scratch, io.output(0)?);
            return Ok(());
        }
        let mut chain = SmallVec::<[_; LONGEST_CHAIN]>::new();
        for layer in &mut self.layers {
            let bias = io.optional_input(layer.bias)?;
            let clamp = layer.clamp;
            let (weights, scales) = layer.bind(io, false)?;
            chain.push((weights, FloatPost { scales, bias, clamp, residual: None, curve: Curve::None }));
        }
        if let Some((_, post)) = chain.last_mut() {
            if let Some(Residual { operand, clamp, .. }) = self.residual {
                post.residual = Some((io.input(operand)?, clamp));
            }
            post.curve = self.curve.borrowed();
        }
        self.tiling.floats(cpu, &chain, io.input(0)?, scratch, io.output(0)?);
        Ok(())
    }
}
