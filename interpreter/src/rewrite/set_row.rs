//! TensorFlow's converter writes `list[i] = row` as a concatenation of `list[..i]`, the row and
//! `list[i + 1..]`. Those slices change shape at each turn of a loop, and SET_ROW does not.

use flintlite_schema::{Builtin, options};

use super::patch::Pattern;
use super::{Editor, Pass, Phase};
use crate::DataType;
use crate::ir::{Binary, Fused, Node, OpKey, TensorId};

pub(super) const PASSES: &[Pass] =
    &[Pass::new("set-row", &[OpKey::Builtin(Builtin::Slice)], |editor| editor.rewrite(set_row))
        .emits(&[OpKey::Internal("SET_ROW")])
        .phase(Phase::Simplify)];

fn set_row(editor: &mut Editor, node: &Node) -> Option<Node> {
    let [head, new, tail] = joined(node)?;
    let [list, zeros, head_size] = operands(editor.producer(head)?, Builtin::Slice)?;
    let [same_list, tail_begin, everything] = operands(editor.producer(tail)?, Builtin::Slice)?;
    let rank = filled(editor, zeros, 0)?;
    let row = first_of(editor, head_size, -1, rank)?;
    let next = first_of(editor, tail_begin, 0, rank)?;
    let sum = editor.producer(next)?;
    let [same_row, one] = operands(sum, Binary::Add)?;

    let like = &editor.tensors[list];
    let alike = |&id: &TensorId| {
        (editor.tensors[id].dtype, &editor.tensors[id].quantization) == (like.dtype, &like.quantization)
    };
    let matches = (same_list, same_row) == (list, row)
        && (filled(editor, everything, -1)?, filled(editor, one, 1)?) == (rank, 1)
        && like.dtype.bits() >= 8
        && has_rows(editor, new)
        && [head, new, tail, node.outputs[0]].iter().all(alike);
    matches.then(|| Node::fused(Fused::SetRow, &[list, row, new], node.outputs[0]))
}

/// Scalars can be sliced and joined too. The file gives a tensor of unknown rank their shape.
fn has_rows(editor: &Editor, id: TensorId) -> bool {
    editor.tensors[id].shape.rank() > 0
        || editor.producer(id).is_some_and(|node| node.is(Builtin::ExpandDims))
}

fn operands<const N: usize>(node: &Node, pattern: impl Into<Pattern>) -> Option<[TensorId; N]> {
    let whole = pattern.into().matches(node) && node.inputs.len() == N && node.outputs.len() == 1;
    whole.then(|| node.reads().collect::<Vec<_>>().try_into().ok())?
}

/// The parts of a plain concatenation along the first axis.
fn joined<const N: usize>(node: &Node) -> Option<[TensorId; N]> {
    let parts = operands(node, Builtin::Concatenation)?;
    (node.options().ok() == Some(options::Concatenation::default())).then_some(parts)
}

/// The length of a constant that holds only `value`.
fn filled(editor: &Editor, id: TensorId, value: i32) -> Option<usize> {
    let values = editor.tensors[id].values::<i32>().filter(|values| values.len() <= 8)?;
    values.iter().all(|&other| other == value).then_some(values.len())
}

/// The number that starts a list of `len` values, all the others being `rest`.
fn first_of(editor: &Editor, list: TensorId, rest: i32, len: usize) -> Option<TensorId> {
    let [first, others] = joined(editor.producer(list)?)?;
    let [number, _] = operands(editor.producer(first)?, Builtin::Reshape)?;
    let tensor = &editor.tensors[number];
    let plain = tensor.dtype == DataType::I32 && tensor.quantization.is_none();
    (plain && filled(editor, others, rest)? + 1 == len).then_some(number)
}
