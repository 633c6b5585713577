//! STABLEHLO_DOT_GENERAL, as a batch of matrix products.

use flintlite_kernels::Number;
use flintlite_kernels::reduce::wide_product;

use crate::ir::TensorId;
use crate::op::{Builder, is_quantized};
use crate::ops::prelude::*;
use crate::ops::stablehlo::axes::{axes, lengths, others};

/// The type that the first two inputs are multiplied in. Sums that wrap in 64 bits also wrap in fewer.
pub(super) fn working_type(builder: &Builder) -> Result<TensorInfo> {
    use DataType::*;
    let operands = [&builder.tensors[0], &builder.tensors[1], &builder.output];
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
pub(super) fn multiply(builder: &mut Builder, left: TensorId, right: TensorId) -> Result<TensorId> {
    match builder.tensors[left].dtype {
        DataType::F32 => builder.then(Builtin::BatchMatmul, &[left, right], ()),
        _ => builder.fused(Fused::WideMatMul, &[left, right]),
    }
}

pub(crate) fn dot_general(builder: &mut Builder) -> Result<TensorId> {
    let options: options::StablehloDotGeneral = builder.options()?;
    let left =
        Side::new(builder.shape(0), &options.lhs_batching_dimensions, &options.lhs_contracting_dimensions)?;
    let right =
        Side::new(builder.shape(1), &options.rhs_batching_dimensions, &options.rhs_contracting_dimensions)?;
    for (role, group) in [("batch", Side::BATCH), ("contracting", Side::CONTRACTED)] {
        let a = left.lengths(group);
        let b = right.lengths(group);
        ensure!(a == b, "the {role} dimensions have lengths {a} on the left, but {b} on the right");
    }
    let working = working_type(builder)?;
    let a = left.matrices(builder, 0, &working, [Side::BATCH, Side::FREE, Side::CONTRACTED])?;
    let b = right.matrices(builder, 1, &working, [Side::BATCH, Side::CONTRACTED, Side::FREE])?;
    let product = multiply(builder, a, b)?;
    let shape =
        [&left.lengths(Side::BATCH)[..], &left.lengths(Side::FREE), &right.lengths(Side::FREE)].concat();
    let result = builder.reshape(product, &shape)?;
    builder.converted(result, &builder.output.clone())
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
        builder: &mut Builder,
        id: TensorId,
        working: &TensorInfo,
        order: [usize; 3],
    ) -> Result<TensorId> {
        let id = builder.converted(id, working)?;
        let axes = order.map(|group| &self.groups[group][..]).concat();
        builder.arranged(id, &axes, &order.map(|group| self.lengths(group).elements()))
    }
}

/// The products of `int64` and `float64` matrices, which the GEMM engine lacks.
pub(crate) struct WideProduct {
    number: Number,
    /// m, k and n.
    sizes: [usize; 3],
}

impl Kernel for WideProduct {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let left = node.input(0)?;
        let right = node.input(1)?;
        let [batch, m, k] = left.shape.dims("the left side")?;
        let [.., n] = right.shape.dims::<3>("the right side")?;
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
