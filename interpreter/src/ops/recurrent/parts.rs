//! The operands that recurrent ops share: weight matrices, vectors and state.

use flintlite_kernels::gemm::{Input, Output, Problem, Product};
use flintlite_kernels::post::Clamp;
use flintlite_kernels::recurrent::{Activation, Format};

use super::inputs::present;
use crate::ir::view;
use crate::ops::layers::layer::{Layer, Parameters};
use crate::ops::layers::linear::Linear;
use crate::ops::layers::operands::Scaled;
use crate::ops::prelude::*;

pub(super) fn activation_for(activation: options::Activation) -> Activation {
    match activation {
        options::Activation::Tanh => Activation::Tanh,
        options::Activation::SignBit => Activation::SignBit,
        clamp => Activation::Clamp(clamp_for(clamp)),
    }
}

/// How to store values in a tensor, within `clamp` if they are integers.
pub(super) fn format_of(node: &Prepare, tensor: &TensorInfo, clamp: Clamp) -> Result<Format> {
    match Scaled::output(tensor, clamp)? {
        Some(Scaled(Output::Floats(_), _)) => Ok(Format::Floats),
        Some(Scaled(Output::Bytes(rule), scale)) => Ok(Format::Bytes(scale, rule)),
        Some(Scaled(Output::Shorts(rule), scale)) => Ok(Format::Shorts(scale, rule)),
        _ => Err(node.unsupported_types()),
    }
}

/// A variable of `count` values.
pub(super) fn state<'a>(
    node: &Prepare<'a>,
    index: usize,
    dtype: DataType,
    count: usize,
) -> Result<&'a TensorInfo> {
    let state = node.input_of(index, dtype)?;
    ensure!(state.is_variable, "input {index} holds state, so it must be a variable");
    ensure!(
        state.elements() == count,
        "input {index} has shape {}, but must hold {count} values",
        state.shape
    );
    Ok(state)
}

/// Plans a node's matrix products, which give real values and share their scratch.
#[derive(Default)]
pub(super) struct Products {
    scratch: usize,
    multiply_adds: u64,
}

/// What a matrix multiplies.
#[derive(Clone, Copy)]
pub(super) struct Rows {
    pub stored: Scaled<Input>,
    pub count: usize,
    pub depth: usize,
    /// How many times the product runs in one eval.
    pub steps: usize,
}

impl Rows {
    pub fn new(
        node: &Prepare,
        tensor: &TensorInfo,
        count: usize,
        depth: usize,
        steps: usize,
    ) -> Result<Self> {
        let stored = Scaled::input(tensor)?.ok_or_else(|| node.unsupported_types())?;
        Ok(Self { stored, count, depth, steps })
    }
}

impl Products {
    /// Fewer steps do not repay packing weights that are too large to keep packed.
    const STEPS_TO_PACK: usize = 8;

    pub fn plan(
        &mut self,
        node: &mut Prepare,
        rows: Rows,
        columns: usize,
        weights: usize,
        bias: Option<usize>,
    ) -> Result<Linear> {
        let shape = &node.input(weights)?.shape;
        let wanted = [columns, rows.depth];
        ensure!(shape[..] == wanted, "input {weights} has shape {shape}, but must have {wanted:?}");
        let parameters = Parameters { weights, bias: bias.filter(|&bias| present(node, bias)) };
        let problem = Problem::new(rows.count, rows.depth, columns);
        let layer = Layer::new(node, problem, (rows.stored, Scaled::FLOATS), parameters)?;
        let plan = if rows.steps < Self::STEPS_TO_PACK { Product::new } else { Product::with_packed_weights };
        let product = plan(node.cpu().isa, node.cpu().threads(), &layer.problem).map_err(no_kernel)?;
        self.scratch = self.scratch.max(product.scratch_len());
        let multiply_adds = problem.multiply_adds().saturating_mul(rows.steps as u64);
        self.multiply_adds = self.multiply_adds.saturating_add(multiply_adds);
        layer.with_product(node, product)
    }

    /// Reserves the shared scratch, and gives its length in words.
    pub fn reserve(self, node: &mut Prepare) -> usize {
        node.describe("", self.multiply_adds);
        node.reserve::<u32>(self.scratch);
        self.scratch
    }
}

/// An input that is read as real values.
#[derive(Clone, Copy)]
pub(super) struct Reals {
    index: usize,
    /// Of its integers.
    pub scale: f32,
}

impl Reals {
    pub fn new(node: &mut Prepare, index: usize, shape: &[usize]) -> Result<Self> {
        let input = node.input(index)?;
        ensure!(
            input.shape[..] == *shape,
            "input {index} has shape {}, but must have {shape:?}",
            input.shape
        );
        if input.dtype == DataType::F32 {
            return Ok(Self { index, scale: 1.0 });
        }
        if !matches!(input.dtype, DataType::I8 | DataType::U8 | DataType::I16 | DataType::I32) {
            return Err(node.unsupported_types());
        }
        node.reserve::<f32>(input.elements());
        Ok(Self { index, scale: input.quantization().map_or(0.0, |table| table.scales[0]) })
    }

    /// A list of `len` values, if the node has it.
    pub fn optional(node: &mut Prepare, index: usize, len: usize) -> Result<Option<Self>> {
        present(node, index).then(|| Self::new(node, index, &[len])).transpose()
    }

    pub fn read<'a>(self, io: &mut Eval<'a>) -> Result<&'a [f32]> {
        let input = io.input_info(self.index)?;
        let bytes = io.input_bytes(self.index)?;
        if input.dtype == DataType::F32 {
            return Ok(view(bytes));
        }
        let reals = io.scratch(input.elements())?;
        to_reals(input.dtype, bytes, self.scale, reals);
        Ok(reals)
    }
}

/// Integers have no zero point here. Even `uint8`s are signed, as old converters wrote them.
pub(super) fn to_reals(dtype: DataType, bytes: &[u8], scale: f32, reals: &mut [f32]) {
    fn scaled<T: bytemuck::Pod + Into<i32>>(bytes: &[u8], scale: f32, reals: &mut [f32]) {
        reals.iter_mut().zip(view::<T>(bytes)).for_each(|(real, &value)| *real = value.into() as f32 * scale);
    }
    match dtype {
        DataType::F32 => reals.copy_from_slice(view(bytes)),
        DataType::I32 => scaled::<i32>(bytes, scale, reals),
        DataType::I16 => scaled::<i16>(bytes, scale, reals),
        _ => scaled::<i8>(bytes, scale, reals),
    }
}

pub(super) fn bytes_of(values: &mut [f32]) -> &mut [u8] {
    bytemuck::cast_slice_mut(values)
}
