//! Resizing, writing and reading a subgraph's tensors, with LiteRT's rules and its first words.

use flintlite::file::{self, Level, Subgraph};
use flintlite::{Runner, Tensor};
use pyo3::prelude::*;

use crate::array::Array;
use crate::{elements, runtime_error, value_error};

pub fn is_constant(graph: &Subgraph, index: usize) -> bool {
    graph.tensors[index].data.is_some() && !graph.inputs.contains(&index)
}

/// Whether it has memory of its own, whatever is fused.
pub fn is_lasting(graph: &Subgraph, index: usize) -> bool {
    graph.outputs.contains(&index) || graph.inputs.contains(&index) || graph.tensors[index].is_variable
}

/// A sparse constant's values are those that it stores, in one axis.
pub fn stored_shape(stored: &file::Tensor) -> Vec<usize> {
    let count = |count, level: &Level| match level {
        Level::Dense(length) => count * length,
        Level::Compressed { indices, .. } => indices.len(),
    };
    match &stored.sparsity {
        Some(layout) => vec![layout.levels.iter().fold(1, count)],
        None => stored.shape.to_vec(),
    }
}

pub fn resize(runner: &mut Runner, index: usize, shape: &[usize]) -> PyResult<()> {
    if runner.tensor(index).map_err(value_error)?.shape() == shape {
        return Ok(());
    }
    runner.resize_tensor(index, shape).map_err(runtime_error)
}

pub fn write(runner: &mut Runner, index: usize, array: &Array) -> PyResult<()> {
    let refusal = |reason: &str| value_error(format_args!("Cannot set tensor: {reason}"));
    let tensor = runner.tensor(index).map_err(value_error)?;
    let dtype = tensor.dtype();
    if let Some(mismatch) = mismatch(tensor, array)? {
        return Err(refusal(&format!(
            "{mismatch} for input {index}, name: {}",
            tensor.name().escape_debug()
        )));
    }
    if !runner.is_allocated() {
        return Err(refusal("Tensor is unallocated. Try calling allocate_tensors() first"));
    }
    elements::write(runner.tensor_mut(index).map_err(|cause| refusal(cause.reason()))?, dtype, array)
}

fn mismatch(tensor: Tensor, array: &Array) -> PyResult<Option<String>> {
    Ok(if !elements::accepts(tensor.dtype(), array)? {
        let given = array.dtype().str()?.to_cow()?.to_uppercase();
        let expected = tensor.dtype().to_string().to_uppercase();
        Some(format!("Got value of type {given} but expected type {expected}"))
    } else if array.shape() != tensor.shape() {
        Some(format!("Dimension mismatch. Got {:?} but expected {:?}", array.shape(), tensor.shape()))
    } else {
        None
    })
}

pub fn readable<'a>(runner: &'a Runner, index: usize) -> PyResult<Tensor<'a>> {
    if !runner.is_allocated() {
        return Err(value_error("Tensor data is null. Run allocate_tensors() first"));
    }
    runner.tensor(index).map_err(value_error)
}
