//! Ops that pick or place elements by index, and those that make a tensor from a shape.

mod coordinates;
mod embedding;
mod fill;
mod gather;
mod picks;
mod range;
mod search;
mod sequence;
mod set_row;
mod update;

pub(crate) use update::UpdateSlice;

use super::prelude::*;

const NUMBERS: &str = "floats, integers, bool";
const SIZED: &str = "any but strings";

pub(super) const OPS: &[Op] = &[
    Op::builtin(Builtin::Bucketize, boxed::<search::Bucketize>, 1..=1, NUMBERS),
    Op::builtin(Builtin::DynamicUpdateSlice, boxed::<update::UpdateSlice>, 3..=3, SIZED),
    Op::builtin(
        Builtin::EmbeddingLookup,
        boxed::<embedding::Embedding>,
        2..=2,
        "any; int8, int4 and int2 tables, by row or block, to f32 or f16",
    ),
    Op::builtin(Builtin::Fill, fill::fill, 2..=2, "any"),
    Op::builtin(Builtin::Gather, boxed::<gather::Gather>, 2..=2, "any"),
    Op::builtin(Builtin::GatherNd, boxed::<coordinates::GatherNd>, 2..=2, "any"),
    Op::builtin(Builtin::MatrixDiag, fill::matrix_diag, 1..=1, "any"),
    Op::builtin(Builtin::MatrixSetDiag, fill::matrix_set_diag, 2..=2, "any"),
    Op::builtin(Builtin::OneHot, boxed::<fill::OneHot>, 4..=4, SIZED),
    Op::builtin(Builtin::Range, boxed::<range::Range>, 3..=3, "f32, int32, int64"),
    Op::builtin(Builtin::ReverseSequence, boxed::<sequence::ReverseSequence>, 2..=2, "any"),
    Op::builtin(Builtin::ScatterNd, boxed::<coordinates::ScatterNd>, 3..=3, "f32, f64, integers, bool"),
    Op::builtin(Builtin::Where, boxed::<search::Where>, 1..=1, NUMBERS),
    Op::builtin(Builtin::ZerosLike, fill::zeros_like, 1..=1, "any"),
    Op::internal("SET_ROW", boxed::<set_row::SetRow>),
];
