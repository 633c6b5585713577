//! Ops that make a tensor mostly of one value.

use crate::ops::layout::elements::copy_element;
use crate::ops::layout::{Moves, Source, View, with_axis};
use crate::ops::prelude::*;

fn filled(node: &mut Prepare, dtype: DataType, shape: &Shape, value: Source) -> Result<Moves> {
    node.set_output(0, dtype, shape)?;
    let mut moves = Moves::new(dtype);
    moves.fill(value, &View::dense(&[shape.elements()]));
    Ok(moves)
}

pub(super) fn fill(node: &mut Prepare) -> Result<Box<dyn Kernel>> {
    let dtype = single_element(node, 1)?;
    let shape = shape_in(node, 0)?;
    Ok(Box::new(filled(node, dtype, &shape, Source::Input(1))?.finish(node)?))
}

pub(super) fn zeros_like(node: &mut Prepare) -> Result<Box<dyn Kernel>> {
    let TensorInfo { dtype, shape, .. } = node.input(0)?;
    node.reads_only_shapes();
    Ok(Box::new(filled(node, *dtype, shape, Source::Zero)?.finish(node)?))
}

/// Copies an input to the diagonals of matrices of this shape.
fn set_diagonals(
    node: &mut Prepare,
    mut moves: Moves,
    input: usize,
    shape: &Shape,
) -> Result<Box<dyn Kernel>> {
    let [.., rows, columns] = shape[..] else { bail!("shape {shape} holds no matrices") };
    let batch = &shape[..shape.rank() - 2];
    let len = rows.min(columns);
    let given = &node.input(input)?.shape;
    ensure!(given.split_last() == Some((&len, batch)), "shape {given} is not the diagonal of shape {shape}");
    let count = shape.span(..batch.len());
    let matrices = View::dense(&[count, rows.saturating_mul(columns)]);
    let diagonals = matrices.sliced(1, 0, len, (columns + 1) as isize);
    moves.copy(Source::Input(input), &View::dense(&[count, len]), 0, &diagonals);
    Ok(Box::new(moves.finish(node)?))
}

pub(super) fn matrix_diag(node: &mut Prepare) -> Result<Box<dyn Kernel>> {
    let input = node.input(0)?;
    let shape: Shape = input.shape.iter().chain(input.shape.last()).copied().collect();
    let moves = filled(node, input.dtype, &shape, Source::Blank)?;
    set_diagonals(node, moves, 0, &shape)
}

pub(super) fn matrix_set_diag(node: &mut Prepare) -> Result<Box<dyn Kernel>> {
    let TensorInfo { dtype, shape, .. } = node.input(0)?;
    node.set_output(0, *dtype, shape)?;
    let mut moves = Moves::new(*dtype);
    let whole = View::dense(shape);
    moves.copy(Source::Input(0), &whole, 0, &whole);
    set_diagonals(node, moves, 1, shape)
}

pub(super) struct OneHot {
    background: Moves,
    depth: usize,
    /// The elements after the new axis.
    inner: usize,
}

impl Kernel for OneHot {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let indices = node.input(0)?;
        let dtype = single_element(node, 2)?;
        check_integers(indices)?;
        if single_element(node, 3)? != dtype || dtype.bits() == 0 {
            return Err(node.unsupported_types());
        }
        let depth = Shape::from_signed(&[node.ints(1)?.scalar()?])?[0];
        let (shape, axis) = with_axis(&indices.shape, node.options::<options::OneHot>()?.axis.into(), depth)?;
        let background = filled(node, dtype, &shape, Source::Input(3))?.finish(node)?;
        node.always_runs();
        Ok(Self { background, depth, inner: shape.span(axis + 1..) })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let Self { depth, inner, .. } = *self;
        let indices = io.ints(0)?;
        let on = io.input_bytes(2)?;
        let bits = io.input_info(2)?.dtype.bits();
        let output = self.background.run_and_take(io)?;
        for (at, index) in indices.iter().enumerate().filter(|(_, index)| (0..depth as i64).contains(index)) {
            copy_element(bits, on, 0, output, (at / inner * depth + index as usize) * inner + at % inner);
        }
        Ok(())
    }
}
