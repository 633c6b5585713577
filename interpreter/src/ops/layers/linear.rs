//! A node's weights and bias, planned for products with them. Every layer is built on this.

use std::sync::Arc;

use flintlite_kernels::gemm::{
    Addend, BlockScales, Epilogue, Input, Order, Output, Problem, Product, WeightFormat, Weights,
};
use flintlite_kernels::post::Curve;
use flintlite_kernels::{Cpu, Number, Quantized};

use super::large_bias::{is_large_bias, trade_for_scale};
use super::operands::choose;
pub(crate) use super::operands::{Ends, Scaled, ends};
use super::plain_weights::Conversion;
use crate::ir::view;
use crate::memory::{Buffer, Quota};
use crate::ops::prelude::*;

/// Which of a node's inputs hold a layer's parameters.
#[derive(Clone, Copy)]
pub(crate) struct Parameters {
    pub weights: usize,
    /// It may name an omitted input.
    pub bias: Option<usize>,
}

/// A layer before its kernel is chosen.
#[derive(Clone, Copy)]
pub(crate) struct Layer {
    pub problem: Problem,
    parameters: Parameters,
    pub(super) conversion: Option<Conversion>,
    /// The input's scale over the output's.
    factor: f32,
    large_bias: bool,
}

impl Layer {
    /// `shape` gives the window, groups, columns and order, which the caller has checked against
    /// the weights' shape.
    pub fn new(
        node: &Prepare,
        shape: Problem,
        (input, output): Ends,
        parameters: Parameters,
    ) -> Result<Self> {
        let weights = node.input(parameters.weights)?;
        let mut problem = Problem {
            input: input.0,
            output: output.0,
            constant: weights.constant.is_some() && node.may_keep(),
            ..shape
        };
        let channels = problem.columns / repeats(&problem);
        let conversion = choose(node, &mut problem, weights, channels)?;
        let bias = parameters.bias.filter(|&index| node.optional_input(index).is_some());
        let mut large_bias = false;
        if let Some(index) = bias {
            let bias = node.input(index)?;
            check_bias(node, bias, &problem, channels)?;
            large_bias = !problem.is_wide() && is_large_bias(bias, problem.depth());
        }
        Ok(Self {
            problem,
            parameters: Parameters { bias, ..parameters },
            conversion,
            factor: input.1 / output.1,
            large_bias,
        })
    }

    /// Unquantized `i8`s whose sums are kept as `i32`s.
    pub(super) fn plain_sums(shape: Problem, parameters: Parameters) -> Self {
        let (input, format) =
            (Input::Bytes(Quantized::plain(Number::I8)), WeightFormat::Bytes(Quantized::plain(Number::I8)));
        let problem = Problem { input, format, output: Output::Sums, ..shape };
        Self { problem, parameters, conversion: None, factor: 1.0, large_bias: false }
    }

    /// Plans it for all threads, and reserves its scratch.
    pub fn plan(self, node: &mut Prepare) -> Result<Linear> {
        let product = Product::new(node.cpu().isa, node.cpu().threads(), &self.problem).map_err(no_kernel)?;
        node.describe(product.name(), self.problem.multiply_adds());
        node.reserve::<u32>(product.scratch_len());
        self.with_product(node, product)
    }

    /// Takes a plan whose scratch is the caller's to supply.
    pub fn with_product(self, node: &mut Prepare, product: Product) -> Result<Linear> {
        self.reserve(node)?;
        let constant = self.problem.constant;
        for (len, lasts) in
            [(product.sums_len(), constant), (product.packed_len(), constant && product.keeps_packed())]
        {
            if lasts { node.keep::<u32>(len) } else { node.reserve::<u32>(len) }
        }
        Ok(Linear { layer: self, product, kept: Default::default() })
    }

    /// Reserves what [`Layer::operands`] takes.
    pub(super) fn reserve(&self, node: &mut Prepare) -> Result<()> {
        let weights = node.input(self.parameters.weights)?;
        let converted = self.conversion.map_or(0, |conversion| conversion.len(weights));
        if self.problem.constant {
            node.keep::<u8>(converted)
        } else {
            node.reserve::<u8>(converted)
        }
        let copies_scales = repeats(&self.problem) > 1 || self.large_bias;
        let copies_bias = self.problem.is_wide() || self.large_bias;
        node.reserve::<f32>(if copies_scales { self.problem.columns } else { 0 });
        node.reserve::<u32>(if copies_bias { self.problem.columns } else { 0 });
        Ok(())
    }

    /// The weights in a format that kernels read, and their epilogue. `kept` holds converted constants.
    pub(super) fn operands<'a, 'e: 'a>(
        &self,
        io: &mut Eval<'e>,
        kept: &'a mut Kept,
    ) -> Result<(Weights<'a>, Epilogue<'a>)> {
        let (info, mut bytes) =
            (io.input_info(self.parameters.weights)?, io.input_bytes(self.parameters.weights)?);
        if let Some(conversion) = self.conversion {
            let key = (conversion, info.dtype, info.blocks.as_ref().map(|blocks| Arc::as_ptr(blocks).addr()));
            let convert = |to: &mut [u8]| conversion.apply(info, bytes, to);
            bytes = made(
                io,
                info,
                self.problem.constant.then_some((|| key, kept)),
                conversion.len(info),
                convert,
            )?;
        }
        let blocks = match info.blocks.as_deref() {
            Some(blocks) if self.problem.format == WeightFormat::Nibbles => match blocks.scales.values() {
                Some(scales) => BlockScales::F16(scales, blocks.size),
                None => BlockScales::F32(blocks.scales.values().unwrap_or_default(), blocks.size),
            },
            _ => BlockScales::None,
        };
        let mut scales = info.quantization().map_or(&[1.0][..], |table| table.scales);
        let mut bias: &[u32] =
            self.parameters.bias.map(|index| io.input_as(index)).transpose()?.unwrap_or_default();
        if repeats(&self.problem) > 1 || self.large_bias {
            let repeated = io.scratch::<f32>(self.problem.columns)?;
            repeated.iter_mut().zip(scales.iter().cycle()).for_each(|(to, &scale)| *to = scale);
            if self.large_bias {
                let copy = io.scratch::<u32>(self.problem.columns)?;
                copy.copy_from_slice(bias);
                trade_for_scale(self.problem.depth(), bytemuck::cast_slice_mut(copy), repeated);
                bias = copy;
            }
            scales = repeated;
        }
        if self.problem.is_wide() {
            let floats = io.scratch::<f32>(self.problem.columns)?;
            if let Some(index) = self.parameters.bias {
                floats.iter_mut().zip(io.ints(index)?.iter()).for_each(|(to, value)| *to = value as f32);
                bias = bytemuck::cast_slice(floats);
            }
        }
        Ok((
            Weights { bytes, blocks, scales, ..Weights::default() },
            Epilogue { bias, scales, factor: self.factor, ..Epilogue::default() },
        ))
    }
}

/// How many times the columns run through the output channels.
fn repeats(problem: &Problem) -> usize {
    if let Order::Interleaved(taps) = problem.order { taps } else { 1 }
}

pub(super) fn check_bias(
    node: &Prepare,
    bias: &TensorInfo,
    problem: &Problem,
    channels: usize,
) -> Result<()> {
    let count = bias.elements();
    ensure!(count == channels, "the bias has {count} values for {channels} output channels");
    match (problem.input, bias.dtype) {
        (Input::Floats, DataType::F32) | (Input::Bytes(_) | Input::Shorts, DataType::I32) => Ok(()),
        (Input::Bytes(_) | Input::Shorts, DataType::I64) if problem.is_wide() => Ok(()),
        _ => Err(node.unsupported_types()),
    }
}

/// A form of constant weights that the model's interpreters share.
pub(super) type Kept = Option<Arc<Buffer>>;

/// `len` values that `fill` derives from weights: once if there is a place to keep them, else in scratch.
fn made<'a, 'e: 'a, T: bytemuck::Pod, K: PartialEq + Send + 'static>(
    io: &mut Eval<'e>,
    weights: &TensorInfo,
    keep: Option<(impl FnOnce() -> K, &'a mut Kept)>,
    len: usize,
    fill: impl FnOnce(&mut [T]),
) -> Result<&'a [T]> {
    match keep.zip(weights.constant.as_ref()) {
        _ if len == 0 => Ok(&[]),
        Some(((_, Some(kept)), _)) => Ok(view((**kept).as_ref())),
        Some(((key, place), constant)) => {
            // The step's share of the packing budget has paid for it.
            let buffer = Quota::unlimited().derive(constant, (key(), len), |quota| {
                let mut buffer = Buffer::of::<T>(len, quota)?;
                buffer.populate();
                fill(buffer.values_mut());
                Ok(buffer)
            })?;
            Ok(place.insert(buffer).values())
        }
        None => {
            let scratch = io.scratch(len)?;
            fill(scratch);
            Ok(scratch)
        }
    }
}

/// A planned layer.
pub(crate) struct Linear {
    layer: Layer,
    pub product: Product,
    /// Converted weights, packed weights and column sums.
    kept: [Kept; 3],
}

impl Linear {
    /// The working memory that [`Layer::plan`] reserved. Take it just before [`Linear::bind`].
    pub fn scratch<'a>(&self, io: &mut Eval<'a>) -> Result<&'a mut [u32]> {
        io.scratch(self.product.scratch_len())
    }

    /// Readies the weights for any number of runs in this eval.
    pub fn bind<'a, 'e: 'a>(&'a mut self, io: &mut Eval<'e>) -> Result<Bound<'a>> {
        let Self { layer, product, kept: [converted, packed, sums] } = self;
        let (mut weights, epilogue) = layer.operands(io, converted)?;
        let (info, constant) = (io.input_info(layer.parameters.weights)?, layer.problem.constant);
        let scales = weights.scales;
        // Tensors that share a buffer may differ in type and in their scales.
        let key = |part| {
            let packed_scales = (layer.problem.format == WeightFormat::ScaledBytes)
                .then(|| scales.iter().map(|scale| scale.to_bits()).collect::<Vec<_>>());
            (
                part,
                product.packing(),
                packed_scales,
                info.dtype,
                info.blocks.as_ref().map(|it| Arc::as_ptr(it).addr()),
            )
        };
        // Sums read the weights in order, which brings them into the cache sooner than packing would.
        let keep = constant.then_some((|| key(1), sums));
        weights.sums = made(io, info, keep, product.sums_len(), |to| product.sum_columns(&weights, to))?;
        let keep = (constant && product.keeps_packed()).then_some((|| key(0), packed));
        weights.packed = made(io, info, keep, product.packed_len(), |to| product.pack(&weights, to))?;
        Ok(Bound { product, weights, epilogue, cpu: io.cpu() })
    }
}

/// A layer that is ready to run.
#[derive(Clone, Copy)]
pub(crate) struct Bound<'a> {
    pub product: &'a Product,
    pub weights: Weights<'a>,
    pub epilogue: Epilogue<'a>,
    cpu: &'a Cpu,
}

impl<'a> Bound<'a> {
    pub fn then(self, addend: Option<Addend<'a>>, curve: Curve<'a>) -> Self {
        Self { epilogue: Epilogue { addend, curve, ..self.epilogue }, ..self }
    }

    pub fn run(&self, input: &[u8], output: &mut [u8], scratch: &mut [u32]) {
        self.run_from(0, input, output, scratch);
    }

    /// See [`Product::run_from`].
    pub fn run_from(&self, first: usize, input: &[u8], output: &mut [u8], scratch: &mut [u32]) {
        self.product.run_from(self.cpu, (input, first), &self.weights, &self.epilogue, output, scratch);
    }
}
