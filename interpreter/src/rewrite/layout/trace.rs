//! Follows a tensor back through the ops that only move its elements.

use flintlite_schema::{Builtin, Shape};

use super::{add_list, coded_alike};
use crate::ir::{Fused, Node, Piece, StridedCopy, TensorId};
use crate::ops::layout::{Cut, View, permutation};
use crate::rewrite::Editor;

/// Keeps each pass linear in time.
const MOST_STEPS: usize = 8;

/// A tensor as a view of an earlier one.
pub(super) struct Trace {
    pub base: TensorId,
    pub view: View,
    /// The transposes and slices between the two.
    pub copies: usize,
}

impl Trace {
    /// Through transposes and reshapes, so the view has each element of the base once.
    pub fn through_transposes(editor: &Editor, id: TensorId) -> Self {
        Self::back(editor, id, MOST_STEPS, &mut |node| node.is(Builtin::Transpose) || is_reshape(node))
    }

    /// Through slices too, but not through a copy that others need and that gathers a scattered
    /// last axis: reading its result is then faster.
    pub fn through_copies(editor: &Editor, id: TensorId) -> Self {
        let mut shared = false;
        Self::back(editor, id, MOST_STEPS, &mut |node| {
            shared |= node.outputs.iter().any(|&id| editor.uses(id) > 1);
            let whole = node.input(0).map(|input| View::dense(&editor.tensors[input].shape));
            let own = whole.and_then(|whole| moved(editor, node, whole));
            let last = |view: View| view.axes.into_iter().rfind(|axis| axis.0 > 1);
            own.is_some_and(|view| !shared || last(view).is_none_or(|axis| axis.1 == 1))
        })
    }

    fn back(editor: &Editor, id: TensorId, steps: usize, crosses: &mut dyn FnMut(&Node) -> bool) -> Self {
        let mut further = || {
            let (node, input) = step_back(editor, id).filter(|&(node, _)| steps > 0 && crosses(node))?;
            let Self { base, view, copies } = Self::back(editor, input, steps - 1, crosses);
            let copies = Some(copies + usize::from(!is_reshape(node))).filter(|&copies| copies > 0)?;
            Some(Self { base, view: moved(editor, node, view)?, copies })
        };
        further().unwrap_or_else(|| Self {
            base: id,
            view: View::dense(&editor.tensors[id].shape),
            copies: 0,
        })
    }

    /// For a trace through transposes: the fewest nodes that compute the view into `output`.
    pub fn nodes(&self, editor: &mut Editor, output: TensorId) -> Option<Vec<Node>> {
        let shape: Shape = self.view.lengths().collect();
        if self.view.is_dense() {
            return Some(vec![reshape(editor, self.base, &shape, output)?]);
        }
        let order = storage_order(&self.view);
        let mut nodes = Vec::new();
        let mut input = self.base;
        let stored = arranged(&shape, &order);
        if stored != editor.tensors[input].shape {
            input = editor.add(editor.tensors[input].like(&stored));
            nodes.push(reshape(editor, self.base, &stored, input)?);
        }
        nodes.push(transpose(editor, input, &inverse(&order), output)?);
        Some(nodes)
    }

    /// A tensor that holds the view. The nodes that it takes, if any, join `nodes`.
    pub fn tensor(&self, editor: &mut Editor, nodes: &mut Vec<Node>) -> Option<TensorId> {
        let base = &editor.tensors[self.base];
        let shape = self.view.lengths().collect::<Shape>();
        if self.view.is_dense() && base.shape == shape {
            return Some(self.base);
        }
        let tensor = editor.add(base.like(&shape));
        nodes.extend(self.nodes(editor, tensor)?);
        Some(tensor)
    }
}

/// A tensor's producer and that one's first input, if the two code their elements alike.
fn step_back<'a>(editor: &'a Editor, id: TensorId) -> Option<(&'a Node, TensorId)> {
    let node = editor.producer(id)?;
    let input = node.input(0)?;
    let tensor = &editor.tensors[id];
    (tensor.elements() > 0 && coded_alike(&editor.tensors[input], tensor)).then_some((node, input))
}

/// What a reshape, a transpose, a constant slice or a merger of those makes of a view of its input.
pub(super) fn moved(editor: &Editor, node: &Node, view: View) -> Option<View> {
    let constant = |index: usize| editor.tensors[node.input(index)?].ints();
    let bounds = || Some([constant(1)?, constant(2)?, constant(node.inputs.len() - 1)?]);
    let view = match node.code() {
        Some(Builtin::Transpose) => return Some(view.permuted(&order_of(editor, node)?)),
        Some(Builtin::Slice) => Cut::new(None, view, bounds()?).ok()?.view,
        Some(Builtin::StridedSlice) => Cut::new(Some(&node.options().ok()?), view, bounds()?).ok()?.view,
        _ if is_reshape(node) => view,
        _ => match node.as_fused()? {
            Fused::StridedCopy(StridedCopy { pieces, .. })
                if let [Piece { from, .. }] = &pieces[..]
                    && view.is_dense() =>
            {
                View { start: view.start + from.start, ..from.clone() }
            }
            _ => return None,
        },
    };
    view.reshaped(&editor.tensors[node.outputs[0]].shape)
}

/// Whether [`moved`] may know a node.
pub(super) fn is_move(node: &Node) -> bool {
    is_reshape(node)
        || matches!(node.code(), Some(Builtin::Transpose | Builtin::Slice | Builtin::StridedSlice))
        || matches!(node.as_fused(), Some(Fused::StridedCopy(_)))
}

pub(super) fn is_reshape(node: &Node) -> bool {
    matches!(node.code(), Some(Builtin::Reshape | Builtin::Squeeze | Builtin::ExpandDims))
}

/// The earliest tensor of which this one is only a reshape.
pub(crate) fn unshaped(editor: &Editor, mut id: TensorId) -> TensorId {
    for _ in 1..MOST_STEPS {
        match editor.producer(id).filter(|node| is_reshape(node)).and_then(|_| step_back(editor, id)) {
            Some((_, input)) => id = input,
            None => break,
        }
    }
    id
}

/// A TRANSPOSE's constant order of axes.
pub(crate) fn order_of(editor: &Editor, node: &Node) -> Option<Shape> {
    permutation(&editor.tensors[node.input(0)?].shape, editor.tensors[node.input(1)?].ints()?).ok()
}

/// A view's axes from the outermost in memory to the innermost. A leading batch of one stays first.
pub(super) fn storage_order(view: &View) -> Shape {
    let mut order = Shape::default();
    let leading = view.lengths().take(1).filter(|&len| len == 1).count();
    let key = |axis: usize| (view.axes[axis].1, view.axes[axis].0 > 1);
    for axis in 0..view.axes.len() {
        let place = order.partition_point(|&outer| outer < leading || key(outer) >= key(axis));
        order.insert(place, axis);
    }
    order
}

/// Entry `i` of the result is entry `order[i]`.
pub(super) fn arranged(entries: &[usize], order: &[usize]) -> Shape {
    order.iter().map(|&axis| entries[axis]).collect()
}

pub(crate) fn inverse(order: &[usize]) -> Shape {
    let mut places = Shape::from(order);
    order.iter().enumerate().for_each(|(place, &axis)| places[axis] = place);
    places
}

pub(super) fn reshape(
    editor: &mut Editor,
    input: TensorId,
    shape: &[usize],
    output: TensorId,
) -> Option<Node> {
    Some(Node::builtin(Builtin::Reshape, &[input, add_list(editor, shape)?], output, ()))
}

fn transpose(editor: &mut Editor, input: TensorId, order: &[usize], output: TensorId) -> Option<Node> {
    Some(Node::builtin(Builtin::Transpose, &[input, add_list(editor, order)?], output, ()))
}
