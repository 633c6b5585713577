//! Reads the float ops behind a tensor as a formula over the rows of another.

use flintlite_schema::{Builtin, Shape};

use crate::DataType;
use crate::ir::{Node, TensorId};
use crate::rewrite::Editor;
use crate::rewrite::layout::unshaped;
use crate::rewrite::patch::Pattern;

/// A tensor whose axes from `first` on are measured, giving one value for each row.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Rows {
    pub tensor: TensorId,
    pub first: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Terms<'a, 'e>(pub &'a Editor<'e>);

impl<'a> Terms<'a, '_> {
    pub fn shape(self, id: TensorId) -> &'a Shape {
        &self.0.tensors[id].shape
    }

    /// The elements in each row.
    pub fn len(self, rows: Rows) -> usize {
        self.shape(rows.tensor).span(rows.first..)
    }

    /// The inputs of a float node, if it is this op with no activation.
    pub fn inputs<const N: usize>(self, node: &Node, pattern: impl Into<Pattern>) -> Option<[TensorId; N]> {
        if !pattern.into().matches(node) {
            return None;
        }
        let mut ids = [0; N];
        for (index, id) in ids.iter_mut().enumerate() {
            *id = node.input(index)?;
        }
        // A variable may change between the nodes that read it.
        let steady = ids.iter().all(|&id| !self.0.tensors[id].is_variable);
        let floats = [ids[0], node.outputs[0]].iter().all(|&id| self.0.tensors[id].dtype == DataType::F32);
        (steady && floats).then_some(ids)
    }

    /// [`Terms::inputs`] of the node that computes a tensor.
    pub fn of<const N: usize>(self, id: TensorId, pattern: impl Into<Pattern>) -> Option<[TensorId; N]> {
        self.inputs(self.0.producer(id)?, pattern)
    }

    /// [`Terms::of`] for a value for each row, whose shape does not matter.
    pub fn of_measure<const N: usize>(
        self,
        id: TensorId,
        pattern: impl Into<Pattern>,
    ) -> Option<[TensorId; N]> {
        self.of(unshaped(self.0, id), pattern)
    }

    /// The value of a constant whose elements are all the same.
    pub fn number(self, id: TensorId) -> Option<f32> {
        let (first, rest) = self.0.tensors[id].values::<f32>()?.split_first()?;
        rest.iter().all(|value| value == first).then_some(*first)
    }

    /// The input of a reduction over the last axes.
    pub fn reduced(self, id: TensorId, code: Builtin) -> Option<Rows> {
        let [tensor, axes] = self.of_measure(id, code)?;
        let shape = self.shape(tensor);
        let axes = self.0.tensors[axes].ints()?.to_list().ok()?;
        let is_reduced = |at: usize| axes.iter().any(|&axis| shape.axis(axis).is_ok_and(|axis| axis == at));
        let first = (0..shape.rank()).rfind(|&at| shape[at] != 1 && !is_reduced(at)).map_or(0, |at| at + 1);
        let trailing = (0..first).all(|at| shape[at] == 1 || !is_reduced(at));
        (trailing && first < shape.rank() && shape.elements() > 0).then_some(Rows { tensor, first })
    }

    /// Whether broadcasting a tensor against the rows gives each row one of its values, in order.
    pub fn is_per_row(self, id: TensorId, rows: Rows) -> bool {
        self.follows(id, rows, |axis| axis < rows.first)
    }

    /// As [`Terms::is_per_row`], for each column.
    pub fn is_per_column(self, id: TensorId, rows: Rows) -> bool {
        self.follows(id, rows, |axis| axis >= rows.first)
    }

    /// Whether a tensor has the rows' lengths on some axes and 1 on the others, counting from the end.
    fn follows(self, id: TensorId, rows: Rows, varies: impl Fn(usize) -> bool) -> bool {
        let whole = self.shape(rows.tensor);
        let mut lengths = self.shape(id).iter().rev().copied();
        let wanted = |axis: usize| if varies(axis) { whole[axis] } else { 1 };
        (0..whole.rank()).rev().all(|axis| lengths.next().unwrap_or(1) == wanted(axis))
            && lengths.all(|length| length == 1)
    }
}
