//! Makes dense, once, the sparse constants that no expander took.

use flintlite_schema::Builtin;

use crate::ir::Node;
use crate::ops::sparse::stored::Stored;
use crate::rewrite::{Editor, Patch};

pub(super) fn fold(editor: &mut Editor, node: &Node) -> Option<Patch> {
    let stored = Stored::new(&editor.tensors[node.input(0).filter(|_| node.is(Builtin::Densify))?]).ok()?;
    let dense =
        stored.densified(&editor.context().memory).ok().filter(|_| !node.has_effects(editor.tensors))?;
    Some(Patch { constant: Some(dense), ..Patch::default() })
}
