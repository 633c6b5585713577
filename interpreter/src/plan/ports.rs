//! Gives the results that turned out constant bytes of their own, which their user may write to.

use std::sync::Arc;

use crate::Result;
use crate::ir::{Fused, Node, TensorId, TensorInfo};
use crate::op::{Site, Step, Steps};

/// Moves each constant among `results` to a new tensor, and appends a step that copies it back.
pub(super) fn copy_constants(
    results: &[TensorId],
    steps: &mut Steps,
    tensors: &mut Vec<TensorInfo>,
    site: Site,
) -> Result<()> {
    let is_sparse = results.iter().any(|&id| tensors[id].sparsity.is_some());
    ensure!(!is_sparse, Unsupported, "an output is a sparse constant, with no DENSIFY before it");
    let is_constant = |tensor: &TensorInfo| tensor.constant.is_some();
    if !results.iter().any(|&id| is_constant(&tensors[id])) {
        return Ok(());
    }
    let mut moved: Vec<_> = (0..tensors.len()).collect();
    let mut copies = Vec::new();
    for &id in results {
        if is_constant(&tensors[id]) {
            moved[id] = tensors.len();
            tensors.push(tensors[id].clone());
            tensors[id].constant = None;
            let mut copy = Step::unchecked(Node::fused(Fused::Constant, &[moved[id]], id));
            copy.plan(tensors, site)?;
            copies.push(copy);
        }
    }
    steps.iter_mut().for_each(|step| Arc::make_mut(&mut step.node).renumber(&mut |id| moved[id]));
    steps.append(&mut copies);
    Ok(())
}
