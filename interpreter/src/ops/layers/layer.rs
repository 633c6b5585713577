//! A node's weights and bias, checked and brought to the form that a product takes.

use std::sync::Arc;

use flintlite_kernels::gemm::{
    BlockScales, Epilogue, Input, Order, Output, Problem, Product, WeightFormat, Weights,
};
use flintlite_kernels::{Number, Quantized};

use super::kept::{Kept, made};
use super::large_bias::{is_large_bias, trade_for_scale};
use super::linear::Linear;
use super::operands::{Ends, choose};
use super::plain_weights::Conversion;
use crate::ir::view;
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
    pub(super) parameters: Parameters,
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
            frugal: node.context.census.is_large,
            weight_bound: node.is_weight_bound(),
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
        let input = Input::Bytes(Quantized::plain(Number::I8));
        let format = WeightFormat::Bytes(Quantized::plain(Number::I8));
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
        Ok(Linear::new(self, product))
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
        node.reserve::<f32>(if self.copies_scales() { self.problem.columns } else { 0 });
        node.reserve::<u32>(if self.copies_bias() { self.problem.columns } else { 0 });
        Ok(())
    }

    /// Whether each run makes some of its operands in scratch, the weights apart.
    pub(super) fn copies_any(&self) -> bool {
        self.copies_scales() || self.copies_bias()
    }

    fn copies_scales(&self) -> bool {
        repeats(&self.problem) > 1 || self.large_bias
    }

    fn copies_bias(&self) -> bool {
        self.problem.is_wide() || self.large_bias
    }

    /// Weights in a format that kernels read, with the scales of their tensor and a bias as it is stored.
    pub(super) fn assemble<'a>(&self, info: &'a TensorInfo, bytes: &'a [u8], bias: &'a [u8]) -> Operands<'a> {
        let blocks = match info.blocks.as_deref() {
            Some(blocks) if self.problem.format.is_nibbles() => match blocks.scales.values() {
                Some(scales) => BlockScales::F16(scales),
                None => BlockScales::F32(blocks.scales.values().unwrap_or_default()),
            },
            _ => BlockScales::None,
        };
        let scales = info.quantization().map_or(&[1.0][..], |table| table.scales);
        Operands {
            weights: Weights { bytes, blocks, scales, ..Weights::default() },
            epilogue: Epilogue { bias: view(bias), scales, factor: self.factor, ..Epilogue::default() },
        }
    }

    /// The weights in a format that kernels read, and their epilogue. `kept` holds converted constants.
    pub(super) fn operands<'a, 'e: 'a>(&self, io: &mut Eval<'e>, kept: &'a mut Kept) -> Result<Operands<'a>> {
        let info = io.input_info(self.parameters.weights)?;
        let mut bytes = io.input_bytes(self.parameters.weights)?;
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
        let bias = self.parameters.bias.map(|index| io.input_bytes(index)).transpose()?;
        let mut operands = self.assemble(info, bytes, bias.unwrap_or_default());
        let Operands { weights, epilogue } = &mut operands;
        if self.copies_scales() {
            let repeated = io.scratch::<f32>(self.problem.columns)?;
            repeated.iter_mut().zip(weights.scales.iter().cycle()).for_each(|(to, &scale)| *to = scale);
            if self.large_bias {
                let copy = io.scratch::<u32>(self.problem.columns)?;
                copy.copy_from_slice(epilogue.bias);
                trade_for_scale(self.problem.depth(), bytemuck::cast_slice_mut(copy), repeated);
                epilogue.bias = copy;
            }
            weights.scales = repeated;
            epilogue.scales = repeated;
        }
        if self.problem.is_wide() {
            let floats = io.scratch::<f32>(self.problem.columns)?;
            if let Some(index) = self.parameters.bias {
                floats.iter_mut().zip(io.ints(index)?.iter()).for_each(|(to, value)| *to = value as f32);
                epilogue.bias = bytemuck::cast_slice(floats);
            }
        }
        Ok(operands)
    }
}

/// What a product takes besides its input.
#[derive(Clone, Copy)]
pub(super) struct Operands<'a> {
    pub weights: Weights<'a>,
    pub epilogue: Epilogue<'a>,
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
        (Input::Floats | Input::Halves, DataType::F32) | (Input::Bytes(_) | Input::Shorts, DataType::I32) => {
            Ok(())
        }
        (Input::Bytes(_) | Input::Shorts, DataType::I64) if problem.is_wide() => Ok(()),
        _ => Err(node.unsupported_types()),
    }
}
