//! Ops that make, read or compute on sparse tensors.

pub(crate) mod algebra;
mod bags;
mod compressed;
mod densify;
mod evaluator;
#[cfg(feature = "flex")]
mod flex;
pub(crate) mod formula;
pub(crate) mod pruned;
pub(crate) mod reals;
pub(crate) mod stored;
mod to_dense;

use super::prelude::*;

#[cfg(feature = "flex")]
const fn tensorflow(name: &'static str, prepare: super::PrepareFn, inputs: usize, types: &'static str) -> Op {
    Op::custom(name, prepare, inputs..=inputs, types).beyond_litert()
}

pub(super) const OPS: &[Op] = &[
    Op::builtin(Builtin::SparseToDense, boxed::<to_dense::SparseToDense>, 4..=4, "any"),
    Op::builtin(Builtin::Densify, boxed::<densify::Densify>, 1..=1, "any").unfolded(),
    Op::builtin(Builtin::EmbeddingLookupSparse, boxed::<bags::Lookup>, 5..=5, "f32"),
    #[cfg(feature = "flex")]
    tensorflow("FlexSparseTensorDenseMatMul", boxed::<flex::MatMul>, 4, "f32"),
    #[cfg(feature = "flex")]
    tensorflow("FlexSparseSegmentSum", boxed::<flex::Segments>, 3, "f32"),
    #[cfg(feature = "flex")]
    tensorflow("FlexSparseSegmentMean", boxed::<flex::Segments>, 3, "f32"),
    #[cfg(feature = "flex")]
    tensorflow("FlexSparseSegmentSqrtN", boxed::<flex::Segments>, 3, "f32"),
    #[cfg(feature = "flex")]
    tensorflow("FlexSparseFillEmptyRows", boxed::<flex::FillEmptyRows>, 4, "any").outputs(4..=4),
    #[cfg(feature = "flex")]
    tensorflow("FlexSparseReshape", boxed::<flex::Reshape>, 3, "int64").outputs(2..=2),
];

/// A DENSIFY whose result is at hand, as its input.
pub(crate) static DENSIFIED: Op = Op::fused("DENSIFIED", boxed::<densify::Densified>);
pub(crate) static EXPRESSION: Op = Op::fused("SPARSE_EXPRESSION", boxed::<algebra::Scatter>);
pub(crate) static SUM: Op = Op::fused("SPARSE_SUM", boxed::<algebra::Total>);
pub(crate) static PRODUCT: Op = Op::fused("SPARSE_PRODUCT", boxed::<algebra::Multiply>);
pub(crate) static PRUNED_LAYER: Op = Op::fused("PRUNED_LAYER", boxed::<pruned::PrunedLayers>);
/// A [`PRUNED_LAYER`] whose weights are depth by units.
pub(crate) static PRUNED_MATMUL: Op = Op::fused("PRUNED_MATMUL", boxed::<pruned::PrunedLayers>);
pub(crate) static PRUNED_CHAIN: Op = Op::fused("PRUNED_CHAIN", boxed::<pruned::PrunedLayers>);

pub(crate) fn is_pruned_layer(op: &Op) -> bool {
    op.key == PRUNED_LAYER.key || op.key == PRUNED_MATMUL.key
}
