//! Passes that remove copies: of transposes above all, which PyTorch's converters put around
//! every convolution.

mod copies;
mod dilation;
mod operands;
mod regions;
mod reorder;
mod rows;
mod streams;
mod trace;
mod transposes;
mod variables;

use flintlite_schema::Builtin;
pub(super) use operands::{Operand, scaled};
pub(super) use trace::{inverse, order_of, unshaped};

use super::{Editor, Pass, Phase};
use crate::ir::{OpKey, TensorId, TensorInfo};

const READ_VARIABLE: &[OpKey] = &[OpKey::Builtin(Builtin::ReadVariable)];
const TRANSPOSE: &[OpKey] = &[OpKey::Builtin(Builtin::Transpose)];
const RESHAPE: &[OpKey] = &[OpKey::Builtin(Builtin::Reshape)];
const RESHAPES: &[OpKey] = &[
    OpKey::Builtin(Builtin::Reshape),
    OpKey::Builtin(Builtin::Squeeze),
    OpKey::Builtin(Builtin::ExpandDims),
];
const SLICES: &[OpKey] = &[OpKey::Builtin(Builtin::Slice), OpKey::Builtin(Builtin::StridedSlice)];
const COPIES: &[OpKey] = &[
    OpKey::Builtin(Builtin::Slice),
    OpKey::Builtin(Builtin::StridedSlice),
    OpKey::Builtin(Builtin::Transpose),
    OpKey::Internal("STRIDED_COPY"),
];

pub(super) const PASSES: &[Pass] = &[
    Pass::new("update-variables", READ_VARIABLE, variables::update)
        .emits(&[OpKey::Internal("UPDATE_VARIABLE")])
        .phase(Phase::FuseDynamic),
    Pass::new("join-variables", READ_VARIABLE, streams::join)
        .emits(&[OpKey::Internal("JOIN_VARIABLE")])
        .phase(Phase::FuseDynamic),
    Pass::new("dilate-convolutions", &[OpKey::Builtin(Builtin::BatchToSpaceNd)], |editor| {
        editor.rewrite(dilation::dilate)
    })
    .emits(&[OpKey::Builtin(Builtin::Pad)]),
    Pass::new("merge-transposes", TRANSPOSE, |editor| editor.rewrite(transposes::merge)).emits(RESHAPE),
    Pass::new("sink-transposes", TRANSPOSE, transposes::sink).emits(RESHAPE),
    Pass::new("transpose-into-matmul", TRANSPOSE, |editor| editor.rewrite(transposes::into_matmul))
        .emits(RESHAPE),
    Pass::new("drop-reshapes", RESHAPES, |editor| editor.rewrite(copies::drop_reshapes)).emits(RESHAPE),
];

/// These hide the ops that other passes look for.
pub(super) const LAST_PASSES: &[Pass] = &[
    Pass::new("slice-rows-first", SLICES, |editor| editor.rewrite(rows::slice_first))
        .emits(&[OpKey::Internal("STRIDED_COPY"), OpKey::Builtin(Builtin::Reshape)]),
    Pass::new("merge-copies", COPIES, |editor| editor.rewrite(copies::merge))
        .emits(&[OpKey::Internal("STRIDED_COPY")]),
];

/// Adds a constant of axes or lengths.
fn add_list(editor: &mut Editor, values: &[usize]) -> Option<TensorId> {
    let values = values.iter().map(|&value| value.try_into().ok()).collect::<Option<Vec<i32>>>()?;
    Some(editor.add(TensorInfo::of(&[values.len()], &values).ok()?))
}

/// Whether moving elements from one to the other keeps their meaning, wherever they go.
fn coded_alike(a: &TensorInfo, b: &TensorInfo) -> bool {
    a.quantization == b.quantization && is_uniform(a)
}

/// Whether it is not quantized, or quantized as a whole.
fn is_uniform(tensor: &TensorInfo) -> bool {
    tensor.quantization.is_none() || tensor.quantization().is_some_and(|table| table.scales.len() == 1)
}
