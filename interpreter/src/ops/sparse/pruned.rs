//! A FULLY_CONNECTED, a 1x1 CONV_2D or a BATCH_MATMUL whose weights stay compressed, or a chain of them.

use std::sync::Arc;

use flintlite_kernels::post::{Clamp, Curve, Requantize};
use flintlite_kernels::sparse::pruned::{self, FloatPost, QuantizedPost, Tiling, Weights};
use smallvec::SmallVec;

use super::PRUNED_MATMUL;
use super::compressed::{Geometry, Rows, rows_of};
use super::reals::Reals;
use super::stored::Stored;
use crate::graph::Node;
use crate::op::view;
use crate::ops::extras::Extras;
use crate::ops::layers::large_bias::is_large_bias;
use crate::ops::prelude::*;

pub(crate) const LONGEST_CHAIN: usize = 8;

/// Layers that each read the result of the one before.
///
/// The last has the inputs of a FULLY_CONNECTED with [`Extras`]; the weights and the bias of each
/// earlier one follow. A node of one layer has that op's options and detail too, and any other
/// has this as its detail.
#[derive(Clone)]
pub(crate) struct Chain {
    pub links: Vec<(Geometry, Clamp)>,
    pub extras: Extras,
}

impl Chain {
    /// The input with the first earlier layer's weights.
    pub const EARLIER: usize = Extras::RESIDUAL + 1;

    /// The node replaces one that has been prepared, so its output has its shape.
    pub fn of(node: &Node, tensors: &[TensorInfo]) -> Option<Self> {
        if let Some(chain) = node.detail::<Self>() {
            return Some(chain.clone());
        }
        let units = *tensors[node.outputs[0]].shape.last()?;
        let depth = tensors[node.input(1)?].elements().checked_div(units)?;
        let geometry = Geometry { depth, units, units_last: node.op.key == PRUNED_MATMUL.key };
        let clamp = clamp_for(node.options::<options::FullyConnected>().ok()?.activation);
        Some(Self { links: vec![(geometry, clamp)], extras: node.detail().cloned().unwrap_or_default() })
    }
}

pub(super) struct PrunedLayers {
    layers: Vec<Layer>,
    extras: Extras,
    tiling: Tiling,
    /// In an int8 layer: the input's zero point, and how to store a result.
    quantized: Option<(i32, Requantize)>,
}

struct Layer {
    /// The input with its weights. Its bias is the next.
    input: usize,
    geometry: Geometry,
    clamp: Clamp,
    /// For each unit or for all: from a sum to the output's steps, or to a float.
    scales: Vec<f32>,
    /// After the first eval.
    copy: Option<Arc<Option<Rows>>>,
}

impl Layer {
    /// A quantized layer has a `factor`: its input's scale over its output's.
    fn prepare(
        node: &mut Prepare,
        input: usize,
        (geometry, clamp): (Geometry, Clamp),
        factor: Option<f32>,
    ) -> Result<Self> {
        let (Geometry { depth, units, units_last }, weights) = (geometry, Stored::new(node.input(input)?)?);
        let (reals, dtype) = (Reals::new(weights.tensor)?, weights.tensor.dtype);
        let unit_span = if units_last { 1 } else { depth as u64 };
        let by_unit = reals.span == unit_span && reals.scales.len() == units;
        ensure!(reals.scales.len() == 1 || by_unit, "the weights' scales are not for each unit");
        let scales: Vec<_> = reals.scales.iter().map(|scale| scale * factor.unwrap_or(1.0)).collect();
        ensure!(scales.iter().all(|scale| scale.abs() < 1e18), "the scales are too far apart");
        if factor.is_some() && dtype != DataType::I8 {
            return Err(node.unsupported_types());
        }
        if node.optional_input(input + 1).is_some() {
            let bias =
                node.input_of(input + 1, if factor.is_some() { DataType::I32 } else { DataType::F32 })?;
            ensure!(!is_large_bias(bias, depth), "the sums may pass 32 bits");
            ensure!(bias.elements() == units, "the bias has {} values for {units} units", bias.elements());
        }
        node.reserve::<f32>(if dtype == DataType::F32 { 0 } else { weights.count() });
        Ok(Self { input, geometry, clamp, scales, copy: None })
    }

    /// Narrow values are widened at each eval, so that only the file's copy of them lasts.
    fn bind<'a, 'io: 'a>(
        &'a mut self,
        io: &mut Eval<'io>,
        quantized: bool,
    ) -> Result<(Weights<'a>, &'a [f32])> {
        let weights = Stored::new(io.input_info(self.input)?)?;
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
        let Chain { links, extras } =
            Chain::of(node.node, node.tensors).ok_or_else(|| error!("it has no layers"))?;
        let (input, output, last) = (node.input(0)?, node.output(0)?, links.len() - 1);
        let (depth, (Geometry { units, .. }, clamp)) = (links[0].0.depth, links[last]);
        let rows = output.elements() / units;
        let fits = input.elements() == rows.saturating_mul(depth);
        ensure!(fits, "an input of shape {} does not give {rows} rows of {depth}", input.shape);
        if extras.residual.is_some() {
            let shape = &node.input_of(Extras::RESIDUAL, DataType::F32)?.shape;
            let fits = |&width: &usize| width <= units && shape.elements() == rows.saturating_mul(width);
            ensure!(shape.last().is_some_and(fits), "the residual does not fit the result");
        }
        let (factor, quantized) = match input.dtype {
            DataType::F32 => (None, None),
            DataType::I8 => {
                let from = input.affine()?;
                (
                    Some(from.scale / output.affine()?.scale),
                    Some((from.zero_point, requantize_for(output, clamp)?)),
                )
            }
            _ => return Err(node.unsupported_types()),
        };
        node.set_output(0, input.dtype, &output.shape)?;

        let (mut layers, mut sizes, mut stored) = (Vec::new(), [rows, 0, 0], 0);
        for (at, link) in links.into_iter().enumerate() {
            let input = if at == last { 1 } else { Chain::EARLIER + 2 * at };
            layers.push(Layer::prepare(node, input, link, factor)?);
            sizes = [rows, sizes[1].max(link.0.depth), sizes[2].max(link.0.units)];
            stored += Stored::new(node.input(input)?)?.count() as u64;
        }
        let tiling = Tiling::new(node.cpu(), sizes, quantized.is_some() || last > 0);
        node.reserve_per_thread::<f32>(tiling.scratch());
        node.describe("", stored.saturating_mul(rows as u64));
        Ok(Self { layers, extras, tiling, quantized })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let (cpu, scratch) = (io.cpu(), io.thread_scratch(self.tiling.scratch())?);
        if let Some((input_zero_point, requantize)) = self.quantized {
            let (weights, scales) = self.layers[0].bind(io, true)?;
            let post = QuantizedPost { input_zero_point, bias: io.optional_input(2)?, scales, requantize };
            self.tiling.quantized(cpu, (&weights, &post), io.input(0)?, scratch, io.output(0)?);
            return Ok(());
        }
        let mut chain = SmallVec::<[_; LONGEST_CHAIN]>::new();
        for layer in &mut self.layers {
            let (bias, clamp) = (io.optional_input(layer.input + 1)?, layer.clamp);
            let (weights, scales) = layer.bind(io, false)?;
            chain.push((weights, FloatPost { scales, bias, clamp, residual: None, curve: Curve::None }));
        }
        if let Some((_, post)) = chain.last_mut() {
            post.residual = io.optional_input(Extras::RESIDUAL)?.zip(self.extras.residual);
            post.curve = self.extras.curve.get();
        }
        self.tiling.floats(cpu, &chain, io.input(0)?, scratch, io.output(0)?);
        Ok(())
    }
}
