//! `exp(x - max(x)) / sum(exp(x - max(x)))` along the last axis.

use flintlite_schema::{Builtin, options};

use super::terms::{Rows, Terms};
use crate::ir::{Binary, Node, Unary};
use crate::rewrite::Editor;

pub(super) fn fuse(editor: &mut Editor, node: &Node) -> Option<Node> {
    let terms = Terms(editor);
    let [powers, sum] = terms.inputs(node, Binary::Div)?;
    let [shifted] = terms.of(powers, Unary::Exp)?;
    let [x, peak] = terms.of(shifted, Binary::Sub)?;
    let measures = |measure, code, tensor| {
        terms.reduced(measure, code).is_some_and(|rows: Rows| {
            let is_last_axis = terms.shape(tensor).last() == Some(&terms.len(rows));
            rows.tensor == tensor && is_last_axis && terms.is_per_row(measure, rows)
        })
    };
    let is_softmax = measures(peak, Builtin::ReduceMax, x) && measures(sum, Builtin::Sum, powers);
    let options = options::Softmax { beta: 1.0 };
    is_softmax.then(|| Node::builtin(Builtin::Softmax, &[x], node.outputs[0], options))
}
