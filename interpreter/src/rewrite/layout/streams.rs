//! A streaming layer joins its new input to the past that a variable holds, and assigns the end of
//! the result. That becomes one step, which reads the variable where it is.

use std::collections::HashMap;

use flintlite_schema::Builtin;
use flintlite_schema::options::Concatenation;

use super::coded_alike;
use super::trace::moved;
use super::variables::variable_of;
use crate::Result;
use crate::ir::{Fused, JoinVariable, Node, TensorId};
use crate::ops::layout::View;
use crate::rewrite::{Edit, Editor, Patch};

/// What the survey knows of a tensor.
#[derive(Clone, Copy, Default)]
struct Notes {
    /// For a variable's value: its handle and its number.
    variable: Option<(TensorId, usize)>,
    /// The join that reads a value in place, or that assigns it.
    join: Option<TensorId>,
    /// For a join: whether it assigns its end.
    shifts: bool,
}

fn survey(editor: &Editor) -> Vec<Notes> {
    let mut notes = vec![Notes::default(); editor.tensors.len()];
    // Each variable's last use if that was a read, and how many unknown effects came before.
    let mut reads = HashMap::<usize, (TensorId, usize)>::new();
    let mut effects = 0;
    for node in editor.nodes() {
        match (node.code(), &node.inputs[..], &node.outputs[..]) {
            (Some(Builtin::ReadVariable), &[Some(handle)], &[past])
                if let Some(number) = variable_of(editor, node) =>
            {
                notes[past].variable = Some((handle, number));
                reads.insert(number, (past, effects));
            }
            (Some(Builtin::Concatenation), &[Some(past), Some(_)], &[join])
                if let Some((_, number)) = notes[past].variable
                    && reads.get(&number) == Some(&(past, effects))
                    && is_appending(editor, node) =>
            {
                notes[past].join = Some(join);
            }
            (Some(Builtin::AssignVariable), &[_, Some(value)], _)
                if let Some(number) = variable_of(editor, node) =>
            {
                if let Some((past, _)) = reads.remove(&number).filter(|read| read.1 == effects)
                    && let Some(join) = notes[past].join
                    && is_end(editor, value, past, join)
                {
                    (notes[value].join, notes[join].shifts) = (Some(join), true);
                }
            }
            _ => effects += usize::from(node.stateful),
        }
    }
    notes
}

/// Whether a concatenation just puts one input's bytes after those of the other, which only it reads.
fn is_appending(editor: &Editor, node: &Node) -> bool {
    let result = &editor.tensors[node.outputs[0]];
    let axis = node.options::<Concatenation>().and_then(|options| result.shape.axis(options.axis));
    axis.is_ok_and(|axis| result.shape.span(..axis) == 1)
        && !result.dynamic
        && !node.has_effects(editor.tensors)
        && result.dtype.bits() >= 8
        && node.reads().all(|id| coded_alike(&editor.tensors[id], result))
        && node.input(0).is_some_and(|past| editor.uses(past) == 1)
}

/// Whether a value is the last elements of a join, in the shape of its past, and is only assigned.
fn is_end(editor: &Editor, value: TensorId, past: TensorId, join: TensorId) -> bool {
    let past = &editor.tensors[past].shape;
    let whole = &editor.tensors[join].shape;
    let cut = editor.sole_producer(value).filter(|cut| cut.input(0) == Some(join));
    let view = cut.and_then(|cut| moved(editor, cut, View::dense(whole)));
    editor.tensors[value].shape == *past
        && !editor.tensors[value].dynamic
        && view.is_some_and(|view| {
            view.start + past.elements() == whole.elements() && View { start: 0, ..view }.is_dense()
        })
}

pub(super) fn join(editor: &mut Editor) -> Result<()> {
    let notes = survey(editor);
    // The step that replaces a concatenation, and the removal of its read.
    let fuse = |editor: &Editor, concatenation: &Node, shifts: bool| {
        let past = concatenation.input(0)?;
        let (join, (handle, _)) =
            notes[past].join.filter(|&join| notes[join].shifts == shifts).zip(notes[past].variable)?;
        let fused = Fused::JoinVariable(JoinVariable { past: editor.tensors[past].clone(), shifts });
        Some((
            Node::fused(fused, &[handle, concatenation.input(1)?], join),
            Edit { result: past, node: None },
        ))
    };
    editor.rewrite(|editor, node| match node.code()? {
        Builtin::Concatenation => {
            let (joining, read) = fuse(editor, node, false)?;
            Some(Patch { earlier: vec![read], ..joining.into() })
        }
        Builtin::AssignVariable => {
            let join = notes[node.input(1)?].join?;
            let (joining, read) = fuse(editor, editor.producer(join)?, true)?;
            Some(Patch {
                earlier: vec![Edit { result: join, node: Some(joining) }, read],
                ..Patch::default()
            })
        }
        _ => None,
    })
}
