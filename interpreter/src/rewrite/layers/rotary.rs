//! Rotary position embeddings, which files spell out in slices, products and a concatenation, become one node.

use flintlite_kernels::attention::Rotary;
use flintlite_schema::{Builtin, options};

use crate::ir::{Binary, Fused, Node, TensorId};
use crate::ops::layout::View;
use crate::rewrite::Editor;
use crate::rewrite::layout::Operand;
use crate::rewrite::patch::either_way;

pub(super) fn fuse(editor: &mut Editor, node: &Node) -> Option<Node> {
    let shape = &editor.tensors[*node.outputs.first()?].shape;
    let half = shape.last().filter(|&&len| len > 0 && len % 2 == 0)? / 2;
    let (input, tables, table_step) = match halves(editor, node) {
        Some(halves) => by_halves(editor, halves, half).map(|(input, tables)| (input, tables, 0))?,
        None => whole(editor, node, half).map(|(input, tables)| (input, tables, half))?,
    };
    let table_rows = |id: TensorId| {
        let table =
            Some(&editor.tensors[id].shape).filter(|table| table.last() == Some(&(half + table_step)))?;
        View::dense(table).without_last(1).broadcast(&shape[..shape.rank() - 1])
    };
    let rows = [input.view.without_last(1), table_rows(tables[0])?, table_rows(tables[1])?];
    let fits = input.scale == 1.0 && rows[0].lengths().product::<usize>() == shape.elements() / (2 * half);
    let rotary = Fused::Rotary(Rotary { half, rows, table_step }.into());
    fits.then(|| Node::fused(rotary, &[input.base, tables[0], tables[1]], node.outputs[0]))
}

/// `x cos + [-b, a] sin`, where `x` is `[a, b]`. Gives `x`, and the cosines and sines.
fn whole(editor: &Editor, sum: &Node, half: usize) -> Option<(Operand, [TensorId; 2])> {
    let terms = pair(sum).filter(|_| sum.function() == Some(Binary::Add.into()))?;
    either_way(terms, |straight, turned| {
        either_way(of(editor, turned, Binary::Mul)?, |swapped, sines| {
            let [minus_b, a] = halves(editor, editor.sole_producer(swapped)?)?;
            either_way(of(editor, straight, Binary::Mul)?, |x, cosines| {
                let x = rows(editor, x, 2 * half)?;
                let fits = follows(&x, &rows(editor, a, half)?, 0, 1.0)
                    && follows(&x, &rows(editor, minus_b, half)?, half, -1.0);
                fits.then_some((x, [cosines, sines]))
            })
        })
    })
}

/// `[a cos - b sin, b cos + a sin]`. Gives `a`, and the cosines and sines.
fn by_halves(editor: &Editor, [low, high]: [TensorId; 2], half: usize) -> Option<(Operand, [TensorId; 2])> {
    let [straight, turned] = of(editor, low, Binary::Sub)?;
    let is_product = |id, left, right| {
        of(editor, id, Binary::Mul).is_some_and(|it| it == [left, right] || it == [right, left])
    };
    either_way(of(editor, straight, Binary::Mul)?, |a, cosines| {
        either_way(of(editor, turned, Binary::Mul)?, |b, sines| {
            either_way(of(editor, high, Binary::Add)?, |straight, turned| {
                (is_product(straight, b, cosines) && is_product(turned, a, sines)).then_some(())
            })?;
            let a = rows(editor, a, half)?;
            follows(&a, &rows(editor, b, half)?, half, 1.0).then_some((a, [cosines, sines]))
        })
    })
}

fn pair(node: &Node) -> Option<[TensorId; 2]> {
    Some([node.input(0)?, node.input(1)?]).filter(|_| node.inputs.len() == 2)
}

fn of(editor: &Editor, id: TensorId, function: Binary) -> Option<[TensorId; 2]> {
    pair(editor.sole(id, function)?)
}

/// The two parts of a plain concatenation along the last axis.
fn halves(editor: &Editor, node: &Node) -> Option<[TensorId; 2]> {
    let options: options::Concatenation = node.is(Builtin::Concatenation).then(|| node.options().ok())??;
    let shape = &editor.tensors[node.outputs[0]].shape;
    let is_last = shape.axis(options.axis).ok()? + 1 == shape.rank();
    pair(node).filter(|_| is_last && options.activation == options::Activation::None)
}

/// A tensor whose rows have this length, and lie each in one piece.
fn rows(editor: &Editor, id: TensorId, len: usize) -> Option<Operand> {
    Operand::find(editor, id, 1, &|it| it.step(0) == 1)
        .filter(|_| editor.tensors[id].shape.last() == Some(&len))
}

/// Whether each row of `other` starts `offset` after that of `first`, and is `sign` times what lies there.
fn follows(first: &Operand, other: &Operand, offset: usize, sign: f32) -> bool {
    let [own, others] = [first, other]
        .map(|it| it.view.axes.iter().rev().skip(1).map(|&(len, stride)| (len, (len > 1).then_some(stride))));
    (first.base, first.view.start + offset, first.scale * sign) == (other.base, other.view.start, other.scale)
        && own.eq(others)
}
