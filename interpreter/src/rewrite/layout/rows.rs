//! A slice of whole rows moves ahead of the ops that make each row by itself, which then make only those.
//! Language models and classifiers end so, with their last or their first token.

use flintlite_schema::Builtin;

use super::trace::{is_reshape, moved, reshape};
use super::{coded_alike, is_uniform};
use crate::ir::{Fused, FusedLayer, LayerKind, Node, Norm, OpKey, StridedCopy, TensorId};
use crate::ops::layout::View;
use crate::rewrite::Editor;

/// Keeps the pass linear in time, and its stack small.
const MOST_DEPTH: usize = 12;

pub(super) fn slice_first(editor: &mut Editor, node: &Node) -> Option<Vec<Node>> {
    let input = node.input(0).filter(|_| node.is(Builtin::Slice) || node.is(Builtin::StridedSlice))?;
    let output = node.outputs[0];
    let [whole, part] = [input, output].map(|id| &editor.tensors[id]);
    if !(1..whole.elements()).contains(&part.elements()) || !coded_alike(whole, part) {
        return None;
    }
    let &width = whole.shape.last()?;
    let shape = part.shape.clone();
    let rows = in_rows(moved(editor, node, View::dense(&whole.shape))?, width)?;
    let all_rows = whole.elements() / width;
    let mut slicer = Slicer { editor, rows, all_rows, nodes: Vec::new(), met_product: false };
    let sliced = slicer.sliced(input, MOST_DEPTH)?;
    let Slicer { mut nodes, met_product, .. } = slicer;
    nodes.push(reshape(editor, sliced, &shape, output)?);
    met_product.then_some(nodes)
}

/// The same view with a row for its unit, if it takes only whole rows.
fn in_rows(mut view: View, width: usize) -> Option<View> {
    view.axes.pop().filter(|&last| last == (width, 1))?;
    view.axes.retain(|&mut (len, _)| len > 1);
    let step = width.cast_signed();
    let is_aligned =
        view.start.is_multiple_of(width) && view.axes.iter().all(|(_, stride)| stride % step == 0);
    let axes = view.axes.iter().map(|&(len, stride)| (len, stride / step)).collect();
    is_aligned.then(|| View { start: view.start / width, axes })
}

struct Slicer<'a, 'e> {
    editor: &'a mut Editor<'e>,
    rows: View,
    all_rows: usize,
    nodes: Vec<Node>,
    met_product: bool,
}

impl Slicer<'_, '_> {
    /// A matrix of the tensor's chosen rows.
    fn sliced(&mut self, id: TensorId, depth: usize) -> Option<TensorId> {
        let width = self.width(id)?;
        let shape = [self.rows.lengths().product(), width];
        let producer = self.editor.sole_producer(id).filter(|node| depth > 0 && node.outputs.len() == 1);
        let mut node = match producer.and_then(|node| self.by_row(node)) {
            Some((node, operands)) if is_reshape(&node) => {
                return self.sliced(node.input(operands[0])?, depth - 1);
            }
            Some((mut node, operands)) => {
                self.met_product |= node.key() == OpKey::Builtin(Builtin::FullyConnected);
                for operand in operands {
                    node.inputs[operand] = Some(self.sliced(node.input(operand)?, depth - 1)?);
                }
                node
            }
            None => {
                Node::fused(Fused::StridedCopy(StridedCopy::of_view(self.view(width), &shape)), &[id], id)
            }
        };
        let result = self.editor.add(self.editor.tensors[id].like(&shape));
        node.outputs[0] = result;
        self.nodes.push(node);
        Some(result)
    }

    /// The node as it would run on matrices, and which of its inputs have a row for each of its result's.
    fn by_row(&self, node: &Node) -> Option<(Node, Vec<usize>)> {
        let mut node = node.clone();
        let width = self.width(node.outputs[0])?;
        let tensor = |operand| Some(&self.editor.tensors[node.input(operand)?]);
        let operands = match node.as_fused() {
            _ if is_reshape(&node) && coded_alike(tensor(0)?, &self.editor.tensors[node.outputs[0]]) => {
                vec![0]
            }
            Some(Fused::Norm(norm)) if norm.len == width => vec![Norm::ROWS],
            Some(Fused::Table(_) | Fused::MulAdd(_) | Fused::Gated(_)) => self.unbroadcast(&node, width)?,
            _ if node.function().is_some() => self.unbroadcast(&node, width)?,
            _ => {
                let mut layer = FusedLayer::of(&node).ok()??;
                let LayerKind::FullyConnected(_) = layer.kind else { return None };
                let mut operands = vec![0];
                if let Some(residual) = &mut layer.residual {
                    residual.rank = 2;
                    operands.push(residual.operand);
                }
                node.operation = Fused::Layer(layer).into();
                operands
            }
        };
        let has_rows = |&operand: &usize| node.input(operand).and_then(|id| self.width(id)).is_some();
        operands.iter().all(has_rows).then_some((node, operands))
    }

    /// An elementwise node's inputs that are as large as its result, if the others are the same in every row.
    fn unbroadcast(&self, node: &Node, width: usize) -> Option<Vec<usize>> {
        let mut operands = Vec::new();
        for (operand, id) in node.reads().enumerate() {
            let tensor = &self.editor.tensors[id];
            if self.width(id) == Some(width) {
                operands.push(operand);
            } else if tensor.shape.last().is_some_and(|&len| len != tensor.elements()) {
                return None;
            }
        }
        Some(operands)
    }

    /// The length of a tensor's last axis, if it has as many rows as the sliced one.
    fn width(&self, id: TensorId) -> Option<usize> {
        let tensor = &self.editor.tensors[id];
        let &width = tensor.shape.last().filter(|&&len| len > 0 && is_uniform(tensor))?;
        (tensor.elements() / width == self.all_rows).then_some(width)
    }

    fn view(&self, width: usize) -> View {
        let rows = self.rows.axes.iter().map(|&(len, stride)| (len, stride * width.cast_signed()));
        View { start: self.rows.start * width, axes: rows.chain([(width, 1)]).collect() }
    }
}
