//! Ops that make, read or compute on sparse tensors.

pub(crate) mod algebra;
mod bags;
mod compressed;
mod densify;
mod evaluator;
#[cfg(feature = "flex")]
mod flex;
pub(crate) mod pruned;
pub(crate) mod reals;
pub(crate) mod stored;
mod to_dense;

use super::prelude::*;

#[cfg(feature = "flex")]
const fn tensorflow(name: &'static str, prepare: PrepareFn, inputs: usize, types: &'static str) -> Op {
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
    Op::internal("SPARSE_EXPRESSION", boxed::<algebra::Scatter>),
    Op::internal("SPARSE_SUM", boxed::<algebra::Total>),
    Op::internal("SPARSE_PRODUCT", boxed::<algebra::Multiply>),
    Op::internal("PRUNED_LAYER", boxed::<pruned::PrunedLayers>),
    Op::internal("PRUNED_MATMUL", boxed::<pruned::PrunedLayers>),
    Op::internal("PRUNED_CHAIN", boxed::<pruned::PrunedLayers>),
];
