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

use expanders::Expander;
use flintlite_kernels::sparse::Sum;
use flintlite_schema::Builtin;
use value::Value;

use super::{Editor, Pass};
use crate::ir::{Fused, Node, OpKey, TensorId};

const SOURCES: &[OpKey] = &[OpKey::Builtin(Builtin::Densify), OpKey::Builtin(Builtin::SparseToDense)];
const EXPANDED: &[OpKey] = &[
    OpKey::Internal("SPARSE_EXPRESSION"),
    OpKey::Internal("SPARSE_SUM"),
    OpKey::Internal("SPARSE_PRODUCT"),
    OpKey::Internal("PRUNED_LAYER"),
    OpKey::Internal("PRUNED_MATMUL"),
];

pub(super) const PASSES: &[Pass] = &[
    Pass::new("sparse-expand", SOURCES, |editor| editor.rewrite(expand)).emits(EXPANDED),
    Pass::new("sparse-densify", &[OpKey::Builtin(Builtin::Densify)], |editor| editor.rewrite(densify::fold)),
];

/// They run once layers have taken in their neighbours.
pub(super) const LAST_PASSES: &[Pass] =
    &[Pass::new("sparse-chains", &[OpKey::Builtin(Builtin::Densify)], |editor| editor.rewrite(chains::join))
        .emits(&[OpKey::Internal("PRUNED_CHAIN")])];

fn expand(editor: &mut Editor, node: &Node) -> Option<Node> {
    match expanders::find(node) {
        _ if node.has_effects(editor.tensors) => None,
        Some(Expander::Unary(_) | Expander::Binary(..)) => elementwise(editor, node),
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
    }
}

fn elementwise(editor: &Editor, node: &Node) -> Option<Node> {
    let Value { formula, dense_cost } = Value::computed_by(editor, node)?;
    let sparse_cost = cost::Estimate::onto_copy(editor, &formula).with_dense_result();
    cost::prefers_sparse(editor, sparse_cost, dense_cost)
        .then(|| consumer(Fused::SparseExpression(formula), &[], node.outputs[0]))
}

fn sum(editor: &Editor, node: &Node) -> Option<Node> {
    let input = node.input(0)?;
    let output = node.outputs[0];
    let Value { formula, dense_cost } = Value::of(editor, input)?;
    let mut summed = vec![false; formula.shape.rank()];
    for axis in editor.tensors[node.input(1)?].ints()?.iter() {
        summed[formula.shape.axis(axis).ok()?] = true;
    }
    let how = Sum::new(formula.shape.iter().copied().zip(summed));
    let sparse_cost = cost::Estimate::of(editor, &formula).with_sum(&editor.tensors[output].shape);
    cost::prefers_sparse(editor, sparse_cost, dense_cost + cost::dense_sum(editor, &formula.shape))
        .then(|| consumer(Fused::SparseSum(formula, how), &[], output))
}

/// A node that reads `others`, and then the sources of its formula.
fn consumer(fused: Fused, others: &[Option<TensorId>], output: TensorId) -> Node {
    let mut inputs = smallvec::SmallVec::from(others);
    if let Fused::SparseExpression(formula)
    | Fused::SparseSum(formula, _)
    | Fused::SparseProduct { formula, .. } = &fused
    {
        inputs.extend(formula.inputs().map(Some));
    }
    Node { inputs, ..Node::fused(fused, &[], output) }
}
