//! BATCH_MATMUL: a product for each pair of matrices, with the leading axes broadcast.

use flintlite_kernels::copy::{Strided, View};
use flintlite_kernels::elementwise::Broadcast;
use flintlite_kernels::gemm::{Epilogue, Order, Problem, Product, TinyProducts, Weights, wide};
use flintlite_kernels::post::{Clamp, Requantize};

use super::kept::Kept;
use super::layer::{Layer, Parameters};
use super::operands::ends;
use crate::ir::{view, view_mut};
use crate::op::whole_lines;
use crate::ops::elementwise::broadcast_shape;
use crate::ops::prelude::*;

/// Which matrix of each operand goes into each matrix of the result.
struct Batches {
    shape: Shape,
    broadcast: Broadcast,
}

impl Batches {
    /// From the whole shapes of the operands and of the result.
    fn new(shapes: [&[usize]; 3]) -> Self {
        let [left, right, result] = shapes.map(leading);
        Self { broadcast: Broadcast::new(result, &[left, right]), shape: result.into() }
    }

    fn sources(&self, index: usize) -> [usize; 2] {
        let [left, right, ..] = self.broadcast.sources(index);
        [left, right]
    }
}

/// The axes before the matrices.
fn leading(shape: &[usize]) -> &[usize] {
    &shape[..shape.len() - 2]
}

pub(super) fn shape(node: &Prepare) -> Result<Shape> {
    let options::BatchMatMul { adj_x, adj_y, .. } = node.options()?;
    let left = &node.input(0)?.shape;
    let right = &node.input(1)?.shape;
    let misfit = || error!("operands of shapes {left} and {right} cannot be multiplied");
    let last_two = |shape: &Shape, swapped: bool| {
        shape.last_chunk().map(|&[a, b]| if swapped { [b, a] } else { [a, b] }).ok_or_else(misfit)
    };
    let [rows, depth] = last_two(left, adj_x)?;
    let [right_depth, columns] = last_two(right, adj_y)?;
    let batches = broadcast_shape(&[leading(left), leading(right)]).ok().filter(|_| depth == right_depth);
    let mut shape = batches.ok_or_else(misfit)?;
    shape.extend_from_slice(&[rows, columns]);
    Ok(shape)
}

pub(super) struct BatchMatMul {
    batches: Batches,
    /// The bytes of one matrix of each operand, then of the result.
    sizes: [usize; 3],
    /// For the operands that kernels need the other way round.
    swaps: [Option<Strided>; 2],
    method: Method,
}

enum Method {
    /// `apart` gives each thread whole matrices.
    Packed {
        layer: Box<Layer>,
        product: Box<Product>,
        converted: Kept,
        apart: bool,
    },
    Tiny {
        layer: Box<Layer>,
        products: TinyProducts,
        converted: Kept,
    },
    Shorts {
        columns: usize,
        scale: f32,
        rule: Requantize,
    },
}

/// Swaps a tensor's last two axes.
pub(crate) fn swap(tensor: &TensorInfo) -> Strided {
    let rank = tensor.shape.rank();
    let [count, rows, columns] =
        [tensor.shape.span(..rank - 2), tensor.shape[rank - 2], tensor.shape[rank - 1]];
    let from = View::dense(&[count, rows, columns]).permuted(&[0, 2, 1]);
    Strided::new(&from, &View::dense(&[count, columns, rows]), tensor.dtype.bytes_for(1))
}

/// The scratch of a product whose weights are new at each run.
fn fresh_len(product: &Product) -> usize {
    let parts = [product.packed_len(), product.sums_len(), product.scratch_len()];
    parts.into_iter().map(whole_lines::<u32>).fold(0, usize::saturating_add)
}

/// Packs weights at the start of [`fresh_len`] words, and gives the rest.
fn fresh<'a>(
    product: &Product,
    weights: Weights<'a>,
    scratch: &'a mut [u32],
) -> (Weights<'a>, &'a mut [u32]) {
    let (packed, scratch) = scratch.split_at_mut(whole_lines::<u32>(product.packed_len()));
    let (sums, scratch) = scratch.split_at_mut(whole_lines::<u32>(product.sums_len()));
    product.pack(&weights, packed);
    product.sum_columns(&weights, &mut sums[..product.sums_len()]);
    (Weights { packed, sums, ..weights }, scratch)
}

impl Kernel for BatchMatMul {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let options::BatchMatMul { adj_x, adj_y, .. } = node.options()?;
        let left = node.input(0)?;
        let right = node.input(1)?;
        let output = node.output(0)?;
        let result = shape(node)?;
        node.set_output_shape(0, &result)?;
        let mut rows = result[result.rank() - 2];
        let columns = result[result.rank() - 1];
        let depth = left.shape[left.shape.rank() - if adj_x { 2 } else { 1 }];
        let mut batches = Batches::new([&left.shape, &right.shape, &result]);
        if right.shape.span(..right.shape.rank() - 2) == 1 {
            rows = rows.saturating_mul(batches.shape.elements());
            batches = Batches { shape: Shape::default(), broadcast: Broadcast::new(&[], &[]) };
        }
        if right.dtype.bits() < 8 || right.blocks.is_some() {
            return Err(node.unsupported_types());
        }

        let by_depth = !adj_y && right.dtype == DataType::F32;
        let order = if by_depth { Order::ByDepth } else { Order::ByColumn };
        let shape = Problem { order, ..Problem::new(rows, depth, columns) };
        let swaps = [(left, adj_x), (right, !adj_y && !by_depth)].map(|(tensor, swapped)| {
            node.reserve::<u8>(if swapped { tensor.byte_len() } else { 0 });
            swapped.then(|| swap(tensor))
        });
        let method = Method::new(node, shape, batches.shape.elements())?;
        let size = |tensor: &TensorInfo, a: usize, b| tensor.dtype.bytes_for(a.saturating_mul(b));
        let sizes = [size(left, rows, depth), size(right, depth, columns), size(output, rows, columns)];
        Ok(Self { batches, sizes, swaps, method })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let Self { batches, sizes, swaps, method } = self;
        let cpu = io.cpu();
        let mut operands = [io.input_bytes(0)?, io.input_bytes(1)?];
        for (operand, swap) in operands.iter_mut().zip(swaps) {
            let Some(swap) = swap else { continue };
            let swapped = io.scratch(operand.len())?;
            swap.run(cpu, operand, swapped);
            *operand = swapped;
        }
        let output = io.output_bytes(0)?;
        let matrices = |index| {
            let sources = batches.sources(index);
            [0, 1].map(|side| &operands[side][sources[side] * sizes[side]..][..sizes[side]])
        };
        match method {
            Method::Shorts { columns, scale, rule } => {
                let epilogue = wide::Epilogue { bias: &[], scales: &[*scale], rule: *rule };
                for (index, to) in output.chunks_exact_mut(sizes[2]).enumerate() {
                    wide::multiply(cpu, matrices(index).map(view), *columns, epilogue, view_mut(to));
                }
            }
            Method::Tiny { layer, products, converted } => {
                products.run(
                    cpu,
                    &batches.broadcast,
                    operands,
                    &layer.operands(io, converted)?.epilogue,
                    output,
                );
            }
            Method::Packed { layer, product, converted, apart } => {
                let epilogue: Epilogue = layer.operands(io, converted)?.epilogue;
                let run = |first: usize, part: &mut [u8], scratch: &mut [u32]| {
                    for (index, to) in (first..).zip(part.chunks_exact_mut(sizes[2])) {
                        let [left, bytes] = matrices(index);
                        let (weights, scratch) =
                            fresh(product, Weights { bytes, ..Weights::default() }, scratch);
                        product.run(cpu, left, &weights, &epilogue, to, scratch);
                    }
                };
                if *apart {
                    let work =
                        (product.problem().multiply_adds() / 16 + 100).try_into().unwrap_or(usize::MAX);
                    cpu.split_with(output, sizes[2], work, io.thread_scratch(fresh_len(product))?, run);
                } else {
                    run(0, output, io.scratch(fresh_len(product))?);
                }
            }
        }
        Ok(())
    }
}

impl Method {
    fn new(node: &mut Prepare, shape: Problem, count: usize) -> Result<Self> {
        let left = node.input(0)?;
        let right = node.input(1)?;
        let output = node.output(0)?;
        let work = shape.multiply_adds().saturating_mul(count as u64);
        let parameters = Parameters { weights: 1, bias: None };
        let layer = match (left.dtype, right.dtype, output.dtype) {
            (DataType::I16, DataType::I16, DataType::I16) => {
                let [left, right] = [left.quantized()?, right.quantized()?];
                ensure!(
                    left.zero_point == 0 && right.zero_point == 0,
                    "int16 operands need zero points of 0"
                );
                node.describe("i16 by i16", work);
                let scale = left.scale * right.scale / output.quantized()?.scale;
                let rule = requantize_for(output, Clamp::NONE)?;
                return Ok(Self::Shorts { columns: shape.columns, scale, rule });
            }
            (DataType::I8, DataType::I8, DataType::I32) => Layer::plain_sums(shape, parameters),
            _ => Layer::new(node, shape, ends(node, left, output, Clamp::NONE)?, parameters)?,
        };
        let cpu = node.cpu();
        let problem = Problem { constant: false, ..layer.problem };
        let apart = count.is_multiple_of(cpu.threads()) || count >= 4 * cpu.threads();
        let product =
            Product::new(cpu.isa, if apart { 1 } else { cpu.threads() }, &problem).map_err(no_kernel)?;
        layer.reserve(node)?;
        if let Some(products) = TinyProducts::new(&problem) {
            node.describe("tiny products", work);
            return Ok(Self::Tiny { layer: Box::new(layer), products, converted: None });
        }
        if apart {
            node.reserve_per_thread::<u32>(fresh_len(&product));
        } else {
            node.reserve::<u32>(fresh_len(&product));
        }
        node.describe(product.name(), work);
        Ok(Self::Packed { layer: Box::new(layer), product: Box::new(product), converted: None, apart })
    }
}
