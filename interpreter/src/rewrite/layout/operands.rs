//! Finds the earliest place of a float operand, for kernels that read by strides and apply a scale themselves.

use flintlite_kernels::post::Clamp;
use flintlite_schema::{Builtin, DataType};

use super::trace::{is_move, is_reshape, moved};
use crate::ir::{Binary, Function, Node, TensorId, Unary};
use crate::ops::layout::View;
use crate::rewrite::Editor;

/// Keeps each pass linear in time.
const MOST_STEPS: usize = 8;

/// A tensor as `scale` times a view of an earlier one.
pub(crate) struct Operand {
    pub base: TensorId,
    /// It has the tensor's elements in order. Only its last axes need be the tensor's.
    pub view: View,
    pub scale: f32,
}

impl Operand {
    /// Looks back through as many moves and scales as `suits` allows, keeping the last `inner` axes apart.
    pub fn find(editor: &Editor, id: TensorId, inner: usize, suits: &dyn Fn(&Self) -> bool) -> Option<Self> {
        let shape = &editor.tensors[id].shape;
        let last = &shape[shape.rank().checked_sub(inner)?..];
        let source = |node: &Node| scaled(editor, node).map(|(input, _)| input).or(node.input(0));
        let back = |node: &&Node| editor.producer(source(node)?);
        let crosses =
            |node: &&Node| is_move(node) || node.is(Builtin::BroadcastTo) || scaled(editor, node).is_some();
        let chain: Vec<_> =
            std::iter::successors(editor.producer(id), back).take(MOST_STEPS).take_while(crosses).collect();
        (0..=chain.len()).rev().find_map(|steps| {
            let base = chain[..steps].last().map_or(Some(id), |node| source(node))?;
            let tensor =
                Some(&editor.tensors[base]).filter(|it| it.dtype == DataType::F32 && it.elements() > 0)?;
            let start = Self { base, view: View::dense(&tensor.shape), scale: 1.0 };
            let operand =
                chain[..steps].iter().rev().try_fold(start, |operand, node| operand.after(editor, node))?;
            let mut lengths = operand.view.axes.iter().rev().map(|axis| axis.0);
            let fits = last.iter().rev().all(|&len| lengths.next() == Some(len))
                && operand.view.axes.iter().all(|axis| axis.1 >= 0)
                && operand.scale.is_normal();
            (fits && suits(&operand)).then_some(operand)
        })
    }

    /// The stride of an axis, counted from the last. An axis of length 1 counts as dense.
    pub fn step(&self, back: usize) -> usize {
        self.view.axes.iter().nth_back(back).filter(|axis| axis.0 > 1).map_or(1, |axis| axis.1 as usize)
    }

    fn after(self, editor: &Editor, node: &Node) -> Option<Self> {
        let shape = &editor.tensors[*node.outputs.first()?].shape;
        let factor = scaled(editor, node).map(|(_, factor)| factor);
        if is_reshape(node) || factor.is_some() {
            // Strides cannot always merge axes, as of heads that share their keys. The order stays all the same.
            let view = self.view.reshaped(shape).unwrap_or(self.view);
            return Some(Self { view, scale: self.scale * factor.unwrap_or(1.0), ..self });
        }
        let input = &editor.tensors[node.input(0)?].shape;
        let view = if self.view.lengths().eq(input.iter().copied()) {
            self.view
        } else {
            self.view.reshaped(input)?
        };
        let view =
            if node.is(Builtin::BroadcastTo) { view.broadcast(shape)? } else { moved(editor, node, view)? };
        Some(Self { view, ..self })
    }
}

/// The operand of a product with one constant float, and that factor.
pub(crate) fn scaled(editor: &Editor, node: &Node) -> Option<(TensorId, f32)> {
    let number = |index| match editor.tensors[node.input(index)?].values::<f32>()? {
        &[number] => Some(number),
        _ => None,
    };
    let (operand, factor) = match node.function()? {
        Function::Binary(Binary::Mul, Clamp::NONE) => {
            number(1).map(|it| (0, it)).or(number(0).map(|it| (1, it)))?
        }
        Function::Binary(Binary::Div, Clamp::NONE) => (0, number(1)?.recip()),
        Function::Unary(Unary::Neg) => (0, -1.0),
        _ => return None,
    };
    Some((node.input(operand)?, factor)).filter(|_| factor.is_normal())
}
