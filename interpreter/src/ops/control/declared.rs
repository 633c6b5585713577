//! What the whole model says of its variables: their handles, and the shapes assigned to them.

use std::cell::RefMut;
use std::collections::HashMap;

use crate::ir::Node;
use crate::op::Context;
use crate::ops::prelude::*;

/// Handles follow from the model alone, so they fold.
#[derive(Default)]
pub(super) struct Declarations {
    taken: bool,
    handles: HashMap<(String, String), usize>,
    /// By handle.
    assigned: Vec<Assigned>,
}

/// The shapes that the file gives to a variable's values.
#[derive(Default)]
struct Assigned {
    first: Option<Shape>,
    differ: bool,
    /// One of them is a constant's, and so no mere hint.
    certain: bool,
}

impl Declarations {
    pub fn of(context: &Context) -> RefMut<'_, Self> {
        let mut declarations = context.state::<Self>();
        if std::mem::replace(&mut declarations.taken, true) {
            return declarations;
        }
        for graph in context.graphs.iter() {
            let mut handles = vec![None; graph.tensors.len()];
            for node in &graph.nodes {
                if node.is(Builtin::VarHandle)
                    && let &[id] = &node.outputs[..]
                {
                    handles[id] = declarations.handle(node).ok();
                } else if node.is(Builtin::AssignVariable)
                    && let &[Some(id), Some(value)] = &node.inputs[..]
                    && let Some(handle) = handles[id]
                {
                    let assigned = &mut declarations.assigned[handle];
                    let value = &graph.tensors[value];
                    assigned.differ |= *assigned.first.get_or_insert(value.shape.clone()) != value.shape;
                    assigned.certain |= value.constant.is_some();
                }
            }
        }
        declarations
    }

    pub fn handle(&mut self, node: &Node) -> Result<usize> {
        let options::VarHandle { container, shared_name } = node.options()?;
        let handle = *self.handles.entry((container, shared_name)).or_insert(self.assigned.len());
        self.assigned.resize_with(self.handles.len(), Assigned::default);
        Ok(handle)
    }

    /// Whether a value has another shape than the one that the file gives to all of its variable's.
    pub fn contradicts(&self, handle: usize, shape: &Shape) -> bool {
        let declared = self.assigned.get(handle).and_then(|assigned| assigned.first.as_ref());
        declared.is_some_and(|declared| declared != shape && self.confirms(Some(handle), declared))
    }

    /// Whether a read that declares `shape` can count on it. `handle` is `None` if it is no constant.
    pub fn confirms(&self, handle: Option<usize>, shape: &Shape) -> bool {
        // No axes may also mean that the rank is unknown.
        let ranked = shape.rank() > 0;
        match handle.and_then(|handle| self.assigned.get(handle)) {
            Some(Assigned { first: Some(first), differ, certain }) => {
                first == shape && !differ && (ranked || *certain)
            }
            _ => ranked,
        }
    }
}
