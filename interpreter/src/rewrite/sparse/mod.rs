//! Keeps sparse tensors sparse, where that is faster.
//!
//! Each node with a sparse input goes to its op's expander. Elementwise ops lengthen a formula, and
//! sums and products consume one. The nodes that a formula takes in vanish once nothing reads them.

mod chains;
mod cost;
mod densify;
mod expanders;
mod products;
mod value;

use flintlite_kernels::sparse::Sum;

use super::{Editor, Pass};
use crate::graph::Node;
use crate::ops::sparse::algebra::Consumer;
use crate::ops::sparse::{EXPRESSION, SUM};
use expanders::Expander;
use value::Value;

pub(super) const PASSES: &[Pass] =
    &[Pass::new("sparse-expand", expand), Pass::new("sparse-densify", densify::fold)];

/// They run once layers have taken in their neighbours.
pub(super) const LAST_PASSES: &[Pass] = &[Pass::new("sparse-chains", chains::join)];

fn expand(editor: &mut Editor, node: &Node) -> Option<Vec<Node>> {
    let expanded = match expanders::find(node) {
        _ if node.has_effects(&editor.tensors) => None,
        Some(Expander::Elementwise(_)) => elementwise(editor, node),
        Some(Expander::Consumer(expander)) => expander(editor, node),
        None => {
            if log::log_enabled!(log::Level::Debug) && node.reads().any(|id| Value::of(editor, id).is_some())
            {
                log::debug!(
                    "{} has no sparse expander, so its input is made dense",
                    node.name().escape_debug()
                );
            }
            None
        }
    };
    Some(vec![expanded?])
}

fn elementwise(editor: &Editor, node: &Node) -> Option<Node> {
    let Value { formula, dense_cost } = Value::computed_by(editor, node)?;
    let sparse_cost = cost::Estimate::onto_copy(editor, &formula).with_dense_result();
    cost::prefers_sparse(editor, sparse_cost, dense_cost)
        .then(|| formula.node(&EXPRESSION, &[], node.outputs[0]).with_detail(Consumer { formula, how: () }))
}

fn sum(editor: &Editor, node: &Node) -> Option<Node> {
    let (input, output) = (node.input(0)?, node.outputs[0]);
    let Value { formula, dense_cost } = Value::of(editor, input)?;
    let mut summed = vec![false; formula.shape.rank()];
    for axis in editor.tensors[node.input(1)?].ints()?.iter() {
        summed[formula.shape.axis(axis).ok()?] = true;
    }
    let how = Sum::new(formula.shape.iter().copied().zip(summed));
    let sparse_cost = cost::Estimate::of(editor, &formula).with_sum(&editor.tensors[output].shape);
    cost::prefers_sparse(editor, sparse_cost, dense_cost + cost::dense_sum(editor, &formula.shape))
        .then(|| formula.node(&SUM, &[], output).with_detail(Consumer { formula, how }))
}
