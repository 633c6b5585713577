//! Makes dense, once, the sparse constants that no expander took.

use flintlite_schema::Builtin;

use crate::graph::{Node, TensorInfo};
use crate::ops::sparse::DENSIFIED;
use crate::ops::sparse::stored::Stored;
use crate::rewrite::Editor;

pub(super) fn fold(editor: &mut Editor, node: &Node) -> Option<Vec<Node>> {
    if !node.is(Builtin::Densify) {
        return None;
    }
    let stored = Stored::new(&editor.tensors[node.input(0)?]).ok()?;
    let constant = stored.densified(&editor.context().memory).ok()?;
    let dense = TensorInfo { constant: Some(constant), sparsity: None, ..stored.tensor.clone() };
    // The copy is a view of a constant, so it folds away, and its readers may fold in turn.
    Some(vec![Node::new(&DENSIFIED, &[editor.add(dense)], &node.outputs)])
}
