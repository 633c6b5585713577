//! The ops that can work on tensors whose axes are in any order.

use std::ops::Range;

use flintlite_schema::{Builtin, Shape, options};

use super::trace::{Trace, arranged, inverse};
use super::{add_list, is_uniform};
use crate::ir::{Node, TensorInfo};
use crate::rewrite::Editor;

/// How an op speaks of axes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Elementwise,
    Concatenation,
    /// Inputs 1 to this one have a row for each axis: pads, slices and tiles.
    Rows(usize),
    /// Input `axes` names axes of input `data`.
    Names {
        data: usize,
        axes: usize,
    },
    /// Input 1 names the axes that it drops.
    Drops,
}

impl Role {
    pub fn of(editor: &Editor, node: &Node) -> Option<Self> {
        let role = match node.code() {
            // Its vector of conditions picks along the first axis.
            None if node.was(Builtin::Select) && editor.tensors[node.input(0)?].shape.rank() == 1 => {
                return None;
            }
            None => node.function().map(|_| Self::Elementwise)?,
            Some(code) => Self::of_builtin(code, node)?,
        };
        let input = |index: usize| node.input(index).map(|id| &editor.tensors[id]);
        let rank = input(role.data(node).start)?.shape.rank();
        let known = match role {
            Self::Elementwise | Self::Concatenation => true,
            Self::Rows(last) => (1..=last).all(|index| {
                input(index).is_some_and(|rows| rows.ints().is_some() && rows.shape.first() == Some(&rank))
            }),
            Self::Names { axes, .. } => input(axes)?.ints().is_some(),
            Self::Drops => input(1)?.ints().is_some(),
        };
        let plain = |tensor: &TensorInfo| is_uniform(tensor) && tensor.elements() > 0 && !tensor.is_variable;
        let mut tensors = node.operands();
        (known && tensors.all(|id| plain(&editor.tensors[id]))).then_some(role)
    }

    fn of_builtin(code: Builtin, node: &Node) -> Option<Self> {
        use Builtin::*;
        Some(match code {
            AddN => Self::Elementwise,
            Concatenation => Self::Concatenation,
            MirrorPad | Pad | Padv2 | Tile => Self::Rows(1),
            Slice => Self::Rows(2),
            StridedSlice => {
                let masks: options::StridedSlice = node.options().ok()?;
                (masks.ellipsis_mask | masks.new_axis_mask | masks.shrink_axis_mask == 0)
                    .then_some(Self::Rows(3))?
            }
            Split => Self::Names { data: 1, axes: 0 },
            SplitV => Self::Names { data: 0, axes: 2 },
            ReverseV2 => Self::Names { data: 0, axes: 1 },
            Mean | ReduceMax | ReduceMin | Sum => match node.options::<options::Reducer>().ok()?.keep_dims {
                true => Self::Names { data: 0, axes: 1 },
                false => Self::Drops,
            },
            _ => return None,
        })
    }

    /// The inputs whose elements it works on.
    pub fn data(self, node: &Node) -> Range<usize> {
        match self {
            Self::Elementwise | Self::Concatenation => 0..node.inputs.len(),
            Self::Names { data, .. } => data..data + 1,
            Self::Rows(_) | Self::Drops => 0..1,
        }
    }

    /// The order of the results' axes when the inputs' are in `order`.
    pub fn result_order(self, editor: &Editor, node: &Node, order: &[usize]) -> Option<Shape> {
        if self != Self::Drops {
            return Some(order.into());
        }
        let dropped = named_axes(editor, node, 1, order.len())?;
        let kept = || order.iter().filter(|axis| !dropped.contains(axis));
        Some(kept().map(|axis| kept().filter(|other| *other < axis).count()).collect())
    }
}

fn named_axes(editor: &Editor, node: &Node, input: usize, rank: usize) -> Option<Shape> {
    let axes = editor.tensors[node.input(input)?].ints()?;
    axes.iter().map(|axis| axis.checked_rem_euclid(rank as i64).map(|axis| axis as usize)).collect()
}

/// Nodes that bring a node's inputs into `order`, then the node on those, with new outputs.
pub(super) fn reordered(editor: &mut Editor, old: &Node, role: Role, order: &[usize]) -> Option<Vec<Node>> {
    let mut nodes = Vec::new();
    let mut node = old.clone();
    let rank = order.len();
    let places = inverse(order);
    for input in node.inputs[role.data(old)].iter_mut().flatten() {
        let shape = &editor.tensors[*input].shape;
        if shape.elements() > 1 || shape.rank() == rank {
            let mut trace = Trace::through_transposes(editor, *input);
            trace.view.axes.insert_many(0, std::iter::repeat_n((1, 0), rank.checked_sub(shape.rank())?));
            trace.view = trace.view.permuted(order);
            *input = trace.tensor(editor, &mut nodes)?;
        }
    }
    match role {
        Role::Elementwise => {}
        Role::Concatenation => {
            let options: options::Concatenation = old.options().ok()?;
            let axis = places[options.axis.rem_euclid(rank as i32) as usize] as i32;
            node.options = options::Concatenation { axis, ..options }.into();
        }
        Role::Rows(last) => {
            for input in node.inputs[1..=last].iter_mut().flatten() {
                *input = editor.add(with_rows(&editor.tensors[*input], order)?);
            }
            if old.is(Builtin::StridedSlice) {
                let mut options: options::StridedSlice = old.options().ok()?;
                for mask in [&mut options.begin_mask, &mut options.end_mask] {
                    *mask = order.iter().rev().fold(0, |bits, &axis| bits << 1 | *mask >> axis & 1);
                }
                node.options = options.into();
            }
        }
        Role::Names { .. } | Role::Drops => {
            let input = if let Role::Names { axes, .. } = role { axes } else { 1 };
            let axes = arranged(&places, &named_axes(editor, old, input, rank)?);
            node.inputs[input] = Some(add_list(editor, &axes)?);
        }
    }
    let result_order = role.result_order(editor, old, order)?;
    for output in &mut node.outputs {
        let tensor =
            Some(&editor.tensors[*output]).filter(|tensor| tensor.shape.rank() == result_order.len())?;
        *output = editor.add(tensor.like(&arranged(&tensor.shape, &result_order)));
    }
    nodes.push(node);
    Some(nodes)
}

/// An integer constant with its rows in another order.
fn with_rows(rows: &TensorInfo, order: &[usize]) -> Option<TensorInfo> {
    let values = rows.ints()?;
    let width = rows.shape.span(1..);
    let positions = order.iter().flat_map(|row| row * width..(row + 1) * width);
    let values = positions.map(|at| values.get(at).try_into().ok()).collect::<Option<Vec<i32>>>()?;
    TensorInfo::of(&rows.shape, &values).ok()
}
