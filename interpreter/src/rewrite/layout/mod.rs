//! Passes that remove copies: of transposes above all, which PyTorch's converters put around
//! every convolution.

mod copies;
mod dilation;
mod regions;
mod reorder;
mod streams;
mod trace;
mod transposes;
mod variables;

pub(super) use trace::unshaped;

use super::{Editor, Pass};
use crate::graph::{TensorId, TensorInfo};

pub(super) const PASSES: &[Pass] = &[
    Pass::new("update-variables", variables::update).with_survey(variables::survey).with_dynamic_nodes(),
    Pass::new("join-variables", streams::join).with_survey(streams::survey).with_dynamic_nodes(),
    Pass::new("dilate-convolutions", dilation::dilate),
    Pass::new("merge-transposes", transposes::merge),
    Pass::new("sink-transposes", transposes::sink).with_survey(regions::survey),
    Pass::new("transpose-into-matmul", transposes::into_matmul),
    Pass::new("drop-reshapes", copies::drop_reshapes),
];

/// These hide the ops that other passes look for.
pub(super) const LAST_PASSES: &[Pass] = &[Pass::new("merge-copies", copies::merge)];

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
