//! Finds the formula behind a tensor, by looking back through the nodes that compute it.

use flintlite_kernels::elementwise::Unary;
use flintlite_kernels::post::Clamp;
use flintlite_schema::{Builtin, options};

use super::cost;
use super::expanders::{self, Expander};
use crate::DataType;
use crate::ir::{Formula, FormulaSource, Fused, MOST_TERMS, Node, TensorId};
use crate::ops::sparse::reals::Reals;
use crate::rewrite::Editor;

/// The most nodes to look back through that were not worth expanding by themselves.
const MOST_NODES: usize = 16;

/// A float tensor with at least one sparse source.
pub(super) struct Value {
    pub formula: Formula,
    /// What the nodes cost that would vanish if their reader took the formula instead.
    pub dense_cost: f64,
}

impl Value {
    pub fn of(editor: &Editor, id: TensorId) -> Option<Self> {
        Search { editor, nodes_left: MOST_NODES }.tensor(id)
    }

    pub fn computed_by(editor: &Editor, node: &Node) -> Option<Self> {
        Search { editor, nodes_left: MOST_NODES }.elementwise(node)
    }
}

/// The sparse constant that a tensor is the dense form of, perhaps dequantized.
pub(super) fn stored_behind(editor: &Editor, mut id: TensorId) -> Option<TensorId> {
    if let Some(dequantize) = editor.producer(id).filter(|node| node.was(Builtin::Dequantize)) {
        id = dequantize.input(0)?;
    }
    let stored = editor.producer(id).filter(|node| node.is(Builtin::Densify))?.input(0)?;
    let dense = &editor.tensors[id];
    let sparse = &editor.tensors[stored];
    (dense.quantization == sparse.quantization && Reals::new(sparse).is_ok()).then_some(stored)
}

struct Search<'a, 'e> {
    editor: &'a Editor<'e>,
    nodes_left: usize,
}

impl Search<'_, '_> {
    fn tensor(&mut self, id: TensorId) -> Option<Value> {
        let editor = self.editor;
        let tensor = &self.editor.tensors[id];
        let node = editor.producer(id).filter(|_| tensor.dtype == DataType::F32 && tensor.elements() > 1)?;
        let mut value = if let Some(stored) = stored_behind(editor, id) {
            // Its dense form would be made once, not at each invoke.
            Value { formula: Formula::of(FormulaSource::Stored(stored), &tensor.shape), dense_cost: 0.0 }
        } else if node.is(Builtin::SparseToDense) {
            let inputs = [node.input(0)?, node.input(1)?, node.input(2)?, node.input(3)?];
            let strict = node.options::<options::SparseToDense>().ok()?.validate_indices;
            let formula = Formula::of(FormulaSource::List(inputs, strict), &tensor.shape);
            Value { dense_cost: cost::Estimate::of(editor, &formula).scattered(), formula }
        } else if let Some(Fused::SparseExpression(formula)) = node.as_fused() {
            Value {
                formula: formula.clone(),
                dense_cost: cost::Estimate::onto_copy(editor, formula).with_dense_result(),
            }
        } else {
            self.nodes_left = self.nodes_left.checked_sub(1)?;
            self.elementwise(node)?
        };
        if editor.uses(id) > 1 {
            value.dense_cost = 0.0;
        }
        Some(value)
    }

    fn elementwise(&mut self, node: &Node) -> Option<Value> {
        let expander = expanders::find(node)?;
        let editor = self.editor;
        let output = &self.editor.tensors[node.outputs[0]];
        if output.elements() == 0
            || node.reads().chain([node.outputs[0]]).any(|id| editor.tensors[id].dtype != DataType::F32)
        {
            return None;
        }
        let Value { formula, dense_cost } = match expander {
            Expander::Consumer(_) => return None,
            Expander::Unary(op) => {
                let Value { formula, dense_cost } = self.tensor(node.input(0)?)?;
                Value { formula: formula.then(op), dense_cost }
            }
            Expander::Binary(op, clamp) => {
                let ids = [node.input(0)?, node.input(1)?];
                let dense = |id: TensorId| Value {
                    formula: Formula::of(FormulaSource::Dense(id), &editor.tensors[id].shape),
                    dense_cost: 0.0,
                };
                let (left, right) = match ids.map(|id| self.tensor(id)) {
                    [None, None] => return None,
                    [left, right] => {
                        (left.unwrap_or_else(|| dense(ids[0])), right.unwrap_or_else(|| dense(ids[1])))
                    }
                };
                let formula = left.formula.combine(op, right.formula, &output.shape);
                let formula = if clamp == Clamp::NONE { formula } else { formula.then(Unary::Clamp(clamp)) };
                Value { formula, dense_cost: left.dense_cost + right.dense_cost }
            }
        };
        let dense_cost = dense_cost + cost::dense_elementwise(editor, &output.shape);
        (formula.expression.size() <= MOST_TERMS).then_some(Value { formula, dense_cost })
    }
}
