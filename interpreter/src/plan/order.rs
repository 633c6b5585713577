//! Puts deferred steps together, so that long stretches of them can be planned as one.

use crate::ir::TensorInfo;
use crate::op::Steps;

/// Delays each deferred step until a step that is not needs its result, or has effects.
pub(super) fn gather_deferred(steps: Steps, tensors: &[TensorInfo]) -> Steps {
    if steps.iter().all(|step| step.prepared().is_some()) {
        return steps;
    }
    let mut ordered = Vec::with_capacity(steps.len());
    let mut waiting: Steps = Vec::new();
    let mut is_awaited = vec![false; tensors.len()];
    for step in steps {
        if step.prepared().is_none() {
            step.node.outputs.iter().for_each(|&id| is_awaited[id] = true);
            waiting.push(step);
            continue;
        }
        if step.node.has_effects(tensors) || step.node.reads().any(|id| is_awaited[id]) {
            waiting.iter().flat_map(|step| &step.node.outputs).for_each(|&id| is_awaited[id] = false);
            ordered.append(&mut waiting);
        }
        ordered.push(step);
    }
    ordered.append(&mut waiting);
    ordered
}
