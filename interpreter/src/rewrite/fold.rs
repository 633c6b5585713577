//! Computes ahead of time the steps whose results are the same at every invoke.

use std::sync::PoisonError;

use flintlite_schema::Bytes;

use crate::Result;
use crate::ir::{Constant, Graph, TensorId, TensorInfo};
use crate::memory::{Quota, Reuse, Storage};
use crate::op::{Context, Step};

/// A node is folded when its results are this small, or not much larger than its inputs.
const FOLD_BYTES: usize = 1 << 16;
const FOLD_GROWTH: usize = 16;

#[derive(Default)]
pub(super) struct Folder<'a> {
    /// Keeps the results that hold at every input shape.
    graph: Option<&'a Graph>,
    /// For each of its tensors.
    origins: Vec<Origin>,
    /// The large constants that went into results which the graph keeps.
    spent: Vec<TensorId>,
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    /// A node of the graph computes it, as the file has it.
    Original,
    /// It follows from the file's constants alone.
    Stable,
    /// A rewrite's node computes it, which may have taken in shapes and values of this plan.
    Rewritten,
}

impl<'a> Folder<'a> {
    pub fn of(graph: &'a Graph) -> Self {
        let origin =
            |tensor: &TensorInfo| if tensor.constant.is_some() { Origin::Stable } else { Origin::Original };
        Self { graph: Some(graph), origins: graph.tensors.iter().map(origin).collect(), spent: Vec::new() }
    }

    pub fn mark_stable(&mut self, id: TensorId) {
        self.origins.get_mut(id).into_iter().for_each(|origin| *origin = Origin::Stable);
    }

    pub fn mark_rewritten(&mut self, id: TensorId) {
        self.origins.get_mut(id).into_iter().for_each(|origin| *origin = Origin::Rewritten);
    }

    /// Turns a step's outputs into constants, if it can. A step that fails is left to fail in eval.
    pub fn fold(&mut self, step: &mut Step, tensors: &mut [TensorInfo], context: &Context) -> bool {
        if !can_fold(step, tensors) {
            return false;
        }
        let has = |id: TensorId, origin: Origin| self.origins.get(id) == Some(&origin);
        let is_stable = step.node.reads().all(|id| has(id, Origin::Stable))
            && step.node.outputs.iter().all(|&id| has(id, Origin::Original));
        let has_shapes = step.node.outputs.iter().all(|&id| !tensors[id].dynamic);
        let results = match (view_of_constant(step, tensors), self.graph) {
            (Some(same), _) => Ok(vec![same]),
            (None, Some(graph)) if is_stable && has_shapes => {
                self.spent.extend(step.node.reads().filter(|&id| tensors[id].byte_len() > FOLD_BYTES));
                shared(graph, step, tensors, context)
            }
            (None, _) => compute(step, tensors, context, &context.memory),
        };
        let Ok(results) = results else { return false };
        for (&id, constant) in step.node.outputs.iter().zip(results) {
            tensors[id].constant = Some(constant);
            tensors[id].dynamic = false;
            if is_stable {
                self.mark_stable(id);
            }
        }
        true
    }

    /// Frees the large results that only led to other results. A later plan computes them again, so a graph
    /// that is meant to be resized keeps them.
    pub fn free_spent(&self, tensors: &mut [TensorInfo], is_read: impl Fn(TensorId) -> bool) {
        let is_fixed = |graph: &&Graph| graph.inputs.iter().all(|&id| !graph.tensors[id].open_shape);
        let Some(graph) = self.graph.filter(is_fixed) else { return };
        let mut folded = graph.folded.lock().unwrap_or_else(PoisonError::into_inner);
        for &id in self.spent.iter().filter(|&&id| !is_read(id)) {
            if folded.remove(&id).is_some() {
                tensors[id].constant = None;
            }
        }
    }
}

fn can_fold(step: &Step, tensors: &[TensorInfo]) -> bool {
    let node = &step.node;
    let Some(prepared) = step.prepared().filter(|prepared| prepared.foldable && !node.stateful) else {
        return false;
    };
    let is_known =
        |id: TensorId| tensors[id].constant.is_some() && !tensors[id].is_variable || tensors[id].is_empty();
    let bytes = |sum: usize, id: TensorId| sum.saturating_add(tensors[id].byte_len());
    let small = || {
        let allowed = node.reads().fold(0, bytes).saturating_mul(FOLD_GROWTH).max(FOLD_BYTES);
        node.outputs.iter().copied().fold(0, bytes) <= allowed
    };
    (prepared.requests.reads_only_shapes || node.reads().all(is_known))
        && node.outputs.iter().all(|&id| !tensors[id].is_variable)
        && small()
}

/// The constant that a step only gives another shape or type.
fn view_of_constant(step: &Step, tensors: &[TensorInfo]) -> Option<Constant> {
    let Reuse::View(index) = step.requests().reuse else { return None };
    let alignment = (tensors[step.node.outputs[0]].dtype.bits() / 8).clamp(1, 8);
    let constant = tensors[step.node.input(index)?].constant.as_ref()?;
    constant.bytes().as_ptr().addr().is_multiple_of(alignment).then(|| constant.clone())
}

/// The results that the graph has from an earlier plan, or that it has from now on.
fn shared(
    graph: &Graph,
    step: &mut Step,
    tensors: &mut [TensorInfo],
    context: &Context,
) -> Result<Vec<Constant>> {
    let lock = || graph.folded.lock().unwrap_or_else(PoisonError::into_inner);
    let known: Option<Vec<_>> = step.node.outputs.iter().map(|id| lock().get(id).cloned()).collect();
    let results = match known {
        Some(results) => results,
        None => compute(step, tensors, context, &context.memory.remainder())?,
    };
    for (&id, constant) in step.node.outputs.iter().zip(&results) {
        context.memory.charge(constant.downgrade(), constant.bytes().len())?;
        lock().entry(id).or_insert_with(|| constant.clone());
    }
    Ok(results)
}

fn compute(
    step: &mut Step,
    tensors: &mut [TensorInfo],
    context: &Context,
    quota: &Quota,
) -> Result<Vec<Constant>> {
    let first_output = step.node.reads().count();
    let mut storage =
        Storage::of_operands(&mut step.node.operands().map(|id| tensors[id].constant.as_ref()), quota);
    for (slot, &id) in (first_output..).zip(&step.node.outputs).filter(|(_, id)| !tensors[**id].dynamic) {
        storage.resized(slot, tensors[id].byte_len())?;
    }
    let access = storage.access_with_spill(step.requests().scratch)?;
    let mut slots = 0..;
    if let Some(mut call) = step.bind(&mut |_| slots.next().unwrap_or(0)) {
        let result = call.run(tensors, access, context);
        step.unbind(call);
        result?;
    }
    let outputs = first_output..first_output + step.node.outputs.len();
    Ok(outputs.map(|slot| Constant::new(Bytes::new(storage.take(slot)))).collect())
}
