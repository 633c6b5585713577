//! The nodes that consume a [`Formula`](crate::ir::Formula): they make it dense, sum it, or multiply a matrix by it.

use std::sync::Arc;

use flintlite_kernels::post::Clamp;
use flintlite_kernels::sparse::{self, Product, Steps, Sum};

use super::evaluator::Evaluator;
use super::reals::Reals;
use crate::memory::Buffer;
use crate::ops::prelude::*;

/// It replaces a node that has been prepared, so its output has its shape.
fn consumer<'a>(node: &mut Prepare<'a>) -> Result<Option<&'a Fused>> {
    node.set_output(0, DataType::F32, &node.output(0)?.shape).map(|()| node.fused())
}

/// SPARSE_EXPRESSION.
pub(super) struct Scatter(Evaluator);

impl Kernel for Scatter {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let Some(Fused::SparseExpression(formula)) = consumer(node)? else {
            return Err(node.unsupported_types());
        };
        Evaluator::prepare(node, formula, 0, true).map(Self)
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let stream = self.0.start(io)?;
        let out = io.output::<f32>(0)?;
        match stream.merge.background() {
            Some(background) => out.copy_from_slice(background),
            None => sparse::fill(bytemuck::cast_slice_mut(out), &stream.merge.fill().to_ne_bytes()),
        }
        stream.for_each(&mut |offsets, values| {
            offsets.iter().zip(values).for_each(|(&offset, &value)| out[offset as usize] = value);
        })
    }
}

/// SPARSE_SUM.
pub(super) struct Total {
    evaluator: Evaluator,
    sum: Sum,
}

impl Kernel for Total {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let Some(Fused::SparseSum(formula, sum)) = consumer(node)? else {
            return Err(node.unsupported_types());
        };
        Ok(Self { evaluator: Evaluator::prepare(node, formula, 0, false)?, sum: sum.clone() })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let stream = self.evaluator.start(io)?;
        let sum = &self.sum;
        let out = io.output::<f32>(0)?;
        out.fill(0.0);
        let fill = stream.merge.fill();
        if fill != 0.0 {
            stream.for_each(&mut |offsets, _| sum.count(offsets, out))?;
            sum.start_with_fill(fill, out);
        }
        stream.for_each(&mut |offsets, values| sum.add(offsets, values, out))
    }
}

/// SPARSE_PRODUCT. Its inputs are the dense operand, an optional bias, and the sources of a formula
/// that vanishes.
pub(super) struct Multiply {
    evaluator: Evaluator,
    product: Product,
    clamp: Clamp,
    /// Made by the first eval.
    table: Option<Arc<Table>>,
}

/// A constant dense operand, as the product reads it.
struct Table {
    /// Its lines as floats, one after the other, unless it has that form already.
    lines: Option<Buffer>,
    finite: bool,
}

/// Whether a product will find the lines of its dense operand in one piece each.
pub(crate) fn reads_whole_lines(product: &Product, dense: &TensorInfo) -> bool {
    product.dense.element == 1 || dense.constant.is_some()
}

impl Table {
    fn of(io: &Eval, product: &Product) -> Result<Arc<Self>> {
        let tensor = io.input_info(0)?;
        let Steps { batch, line, element } = product.dense;
        let Some(constant) = &tensor.constant else { bail!("the table is not constant") };
        let depth = product.lines()[0];
        let width = product.width;
        let reals = Reals::new(tensor)?;
        let key = (
            [batch, line, element, depth, width],
            tensor.shape.clone(),
            tensor.dtype,
            tensor.quantization.clone(),
        );
        io.context.memory.derive(constant, key, |quota| {
            if let Some(values) = tensor.values::<f32>().filter(|_| element == 1 || width == 1) {
                return Ok(Self { lines: None, finite: sparse::all_finite(io.cpu().isa, values) });
            }
            let mut lines = Buffer::of::<f32>(tensor.elements(), quota)?;
            for (first, out) in
                (0..).step_by(depth * width).zip(lines.values_mut::<f32>().chunks_mut(depth * width))
            {
                match tensor.values::<f32>() {
                    Some(values) => sparse::transpose(io.cpu().isa, [width, depth], &values[first..], out),
                    None => {
                        for (at, out) in out.iter_mut().enumerate() {
                            let offset = first + at / width * line + at % width * element;
                            *out = reals.get(offset, offset as u64);
                        }
                    }
                }
            }
            Ok(Self { finite: sparse::all_finite(io.cpu().isa, lines.values()), lines: Some(lines) })
        })
    }
}

impl Kernel for Multiply {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let Some(&Fused::SparseProduct { ref formula, product, clamp }) = consumer(node)? else {
            return Err(node.unsupported_types());
        };
        let dense = node.input(0)?;
        if dense.dtype != DataType::F32 {
            Reals::new(dense)?;
        }
        if node.optional_input(1).is_some() {
            node.input_of(1, DataType::F32)?;
        }
        Ok(Self { evaluator: Evaluator::prepare(node, formula, 2, false)?, product, clamp, table: None })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let isa = io.cpu().isa;
        let mut product = self.product;
        if self.table.is_none() && io.input_info(0)?.constant.is_some() {
            self.table = Some(Table::of(io, &product)?);
        }
        let dense = match self.table.as_ref().and_then(|table| table.lines.as_ref()) {
            Some(lines) => {
                product.dense = Steps { line: product.width, element: 1, ..product.dense };
                lines.values()
            }
            None => io.input(0)?,
        };
        let finite = self.table.as_ref().map_or_else(|| sparse::all_finite(isa, dense), |table| table.finite);
        let stream = self.evaluator.start(io)?;
        let out = io.output::<f32>(0)?;
        out.fill(0.0);
        // The fill of a formula that vanishes is zero, or NaN after a scalar that is not finite.
        let fill = stream.merge.fill();
        if !finite || fill != 0.0 {
            let spoils = |factor: f32| (factor * fill).is_nan();
            stream.for_each(&mut |offsets, _| product.count(offsets, dense, &spoils, out))?;
            product.start_with_nans(dense, &spoils, out);
        }
        stream.for_each(&mut |offsets, values| product.add(isa, offsets, values, dense, out))?;
        sparse::finish_rows(out, io.optional_input(1)?, self.clamp);
        Ok(())
    }
}
