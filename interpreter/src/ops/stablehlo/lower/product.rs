//! STABLEHLO_DOT_GENERAL, as a batch of matrix products.

use flintlite_kernels::Number;
use flintlite_kernels::reduce::wide_product;

use super::Sequence;
use super::sequence::is_quantized;
use crate::graph::{Node, TensorId};
use crate::ops::prelude::*;
use crate::ops::stablehlo::axes::{axes, lengths, others};

/// The type that the first two inputs are multiplied in. Sums that wrap in 64 bits also wrap in fewer.
pub(super) fn working_type(sequence: &Sequence) -> Result<TensorInfo> {
    use DataType::*;
    let operands = [&sequence.tensors[0], &sequence.tensors[1], &sequence.output];
    let any_of = |types: &[DataType]| operands.iter().find(|tensor| types.contains(&tensor.dtype));
    if let Some(tensor) = any_of(&[Complex64, Complex128, String, Resource, Variant]) {
        bail!(Unsupported, "no kernel multiplies {} matrices", tensor.dtype);
    }
    let is_real = any_of(&[F32, F16, Bf16]).is_some() || operands.into_iter().any(is_quantized);
    let dtype = match any_of(&[F64]) {
        Some(_) => F64,
        None if is_real => F32,
        None => I64,
    };
    Ok(TensorInfo::new(dtype, &[]))
}

/// `[batch, m, k]` times `[batch, k, n]`, both of the working type.
pub(super) fn multiply(sequence: &mut Sequence, left: TensorId, right: TensorId) -> Result<TensorId> {
    match sequence.tensors[left].clone() {
        like if like.dtype == DataType::F32 => sequence.then(Builtin::BatchMatmul, &[left, right], ()),
        like => sequence.add(Node::new(&WIDE_MATMUL, &[left, right], &[]), &like),
    }
}

pub(super) fn dot_general(sequence: &mut Sequence) -> Result<TensorId> {
    let options: options::StablehloDotGeneral = sequence.options()?;
    let left =
        Side::new(sequence.shape(0), &options.lhs_batching_dimensions, &options.lhs_contracting_dimensions)?;
    let right =
        Side::new(sequence.shape(1), &options.rhs_batching_dimensions, &options.rhs_contracting_dimensions)?;
    for (role, group) in [("batch", Side::BATCH), ("contracting", Side::CONTRACTED)] {
        let (a, b) = (left.lengths(group), right.lengths(group));
        ensure!(a == b, "the {role} dimensions have lengths {a} on the left, but {b} on the right");
    }
    let working = working_type(sequence)?;
    let a = left.matrices(sequence, 0, &working, [Side::BATCH, Side::FREE, Side::CONTRACTED])?;
    let b = right.matrices(sequence, 1, &working, [Side::BATCH, Side::CONTRACTED, Side::FREE])?;
    let product = multiply(sequence, a, b)?;
    let shape =
        [&left.lengths(Side::BATCH)[..], &left.lengths(Side::FREE), &right.lengths(Side::FREE)].concat();
    let shape = sequence.list(&shape)?;
    let result = sequence.then(Builtin::Reshape, &[product, shape], ())?;
    sequence.converted(result, &sequence.output.clone())
}

/// An operand's axes, in three groups.
struct Side {
    shape: Shape,
    groups: [Shape; 3],
}

impl Side {
    const BATCH: usize = 0;
    const CONTRACTED: usize = 1;
    const FREE: usize = 2;

    fn new(shape: Shape, batch: &[i64], contracted: &[i64]) -> Result<Self> {
        let named = axes("batch and contracting dimensions", &[batch, contracted].concat(), shape.rank())?;
        let (batch, contracted) = named.split_at(batch.len());
        Ok(Self { groups: [batch.into(), contracted.into(), others(&named, shape.rank())], shape })
    }

    fn lengths(&self, group: usize) -> Shape {
        lengths(&self.shape, &self.groups[group])
    }

    /// The operand with each group as one axis.
    fn matrices(
        &self,
        sequence: &mut Sequence,
        id: TensorId,
        working: &TensorInfo,
        order: [usize; 3],
    ) -> Result<TensorId> {
        let id = sequence.converted(id, working)?;
        let axes = order.map(|group| &self.groups[group][..]).concat();
        sequence.arranged(id, &axes, &order.map(|group| self.lengths(group).elements()))
    }
}

static WIDE_MATMUL: Op = Op::fused("WIDE_MATMUL", boxed::<WideProduct>);

/// The products of `int64` and `float64` matrices, which the GEMM engine lacks.
struct WideProduct {
    number: Number,
    /// m, k and n.
    sizes: [usize; 3],
}

impl Kernel for WideProduct {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let (left, right) = (node.input(0)?, node.input(1)?);
        let ([batch, m, k], [.., n]) =
            (left.shape.dims("the left side")?, right.shape.dims::<3>("the right side")?);
        node.set_output(0, left.dtype, &[batch, m, n])?;
        Ok(Self {
            number: if left.dtype == DataType::F64 { Number::F64 } else { Number::I64 },
            sizes: [m, k, n],
        })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        wide_product(io.cpu(), self.number, self.sizes, io.input_as(0)?, io.input_as(1)?, io.output_as(0)?);
        Ok(())
    }
}
