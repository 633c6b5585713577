//! Reading a variable, updating a slice and assigning the result becomes an update in place, so
//! that a key-value cache is never copied.

use std::collections::HashMap;

use flintlite_schema::Builtin;

use crate::Result;
use crate::ir::{Fused, Node, TensorId};
use crate::rewrite::{Edit, Editor, Patch};

/// What the graph does with one variable.
#[derive(Default)]
struct Variable {
    /// Its latest value, and how many unknown effects came before that was read.
    read: Option<(TensorId, usize)>,
    /// The result and the handle of its only assignment, if that updates the latest value.
    update: Option<(TensorId, TensorId)>,
    assigned: bool,
}

/// What the survey knows of a tensor.
#[derive(Clone, Copy, Default)]
struct Notes {
    /// For the result of an update of fixed shape.
    operand: Option<TensorId>,
    /// The nodes that read it: any other use is an output of the graph.
    readers: usize,
    /// For the result of an update to fuse.
    handle: Option<TensorId>,
}

fn survey(editor: &Editor) -> Vec<Notes> {
    let mut notes = vec![Notes::default(); editor.tensors.len()];
    let mut variables = HashMap::<usize, Variable>::new();
    let mut effects = 0;
    for node in editor.nodes() {
        node.reads().for_each(|id| notes[id].readers += 1);
        match (node.code(), &node.inputs[..], &node.outputs[..]) {
            (Some(Builtin::ReadVariable), _, &[value]) if let Some(number) = variable_of(editor, node) => {
                variables.entry(number).or_default().read = Some((value, effects));
            }
            (Some(Builtin::AssignVariable), &[Some(handle), Some(value)], _)
                if let Some(number) = variable_of(editor, node) =>
            {
                let variable = variables.entry(number).or_default();
                let follows =
                    notes[value].operand.is_some_and(|operand| variable.read == Some((operand, effects)));
                variable.update = (follows && !variable.assigned).then_some((value, handle));
                variable.assigned = true;
            }
            (Some(Builtin::DynamicUpdateSlice), _, &[result]) if !editor.tensors[result].dynamic => {
                notes[result].operand = node.input(0);
            }
            _ => effects += usize::from(node.stateful),
        }
    }
    for (result, handle) in variables.values().filter_map(|variable| variable.update) {
        if let Notes { operand: Some(operand), readers, .. } = notes[result]
            && (editor.uses(operand), editor.uses(result)) == (1, readers)
        {
            notes[result].handle = Some(handle);
        }
    }
    notes
}

/// Which variable a node's handle names, if that is constant.
pub(super) fn variable_of(editor: &Editor, node: &Node) -> Option<usize> {
    let bytes = editor.tensors[node.input(0)?].constant.as_ref()?.bytes();
    Some(u32::from_le_bytes(*bytes.first_chunk()?) as usize)
}

pub(super) fn update(editor: &mut Editor) -> Result<()> {
    let notes = survey(editor);
    editor.rewrite(|editor, node| {
        let result = node.input(1).filter(|_| node.is(Builtin::AssignVariable))?;
        let handle = notes[result].handle.filter(|&handle| Some(handle) == node.input(0))?;
        let update = editor.producer(result)?;
        let in_place =
            Node::fused(Fused::UpdateVariable, &[handle, update.input(1)?, update.input(2)?], result);
        let earlier =
            vec![Edit { result, node: Some(in_place) }, Edit { result: update.input(0)?, node: None }];
        Some(Patch { earlier, ..Patch::default() })
    })
}
