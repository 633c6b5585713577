//! Ops that join tensors along an axis, or cut one apart.

use super::reshape::with_axis;
use super::{Moves, Source, View};
use crate::ops::prelude::*;

/// A tensor as the axes before `axis`, that axis, and those after it.
fn around(shape: &Shape, axis: usize, len: usize) -> View {
    View::dense(&[shape.span(..axis), len, shape.span(axis + 1..)])
}

fn equal_lengths(count: usize, len: usize) -> Shape {
    std::iter::repeat_n(len, count).collect()
}

/// Lays the inputs, of these lengths, one after another along an axis of the output.
fn joined(node: &mut Prepare, shape: &Shape, axis: usize, lengths: &[usize]) -> Result<Moves> {
    let dtype = node.input(0)?.dtype;
    node.set_output(0, dtype, shape)?;
    let mut moves = Moves::new(dtype);
    let whole = around(shape, axis, shape[axis]);
    let mut first = 0;
    for (index, &len) in lengths.iter().enumerate() {
        moves.copy(
            Source::Input(index),
            &around(shape, axis, len),
            0,
            &whole.clone().sliced(1, first, len, 1),
        );
        first += len;
    }
    moves.finish(node)
}

/// CONCATENATION, which also brings 8-bit inputs to the output's scale.
pub(super) struct Concatenation {
    moves: Moves,
    /// The elements from the joined axis inwards.
    row: usize,
    /// The parts of each row that change scale, with the new value of each byte.
    rescaled: Vec<(std::ops::Range<usize>, [u8; 256])>,
}

impl Kernel for Concatenation {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let options::Concatenation { axis, activation } = node.options()?;
        ensure!(activation == options::Activation::None, Unsupported, "it has the activation {activation:?}");
        // Scalars count as vectors of one.
        let shape_of =
            |input: &TensorInfo| if input.shape.is_empty() { [1][..].into() } else { input.shape.clone() };
        let first: Shape = shape_of(node.input(0)?);
        let axis = first.axis(axis)?;
        let mut lengths = Shape::default();
        for index in 0..node.input_count() {
            let other = shape_of(node.input(index)?);
            let alike = other.rank() == first.rank()
                && (0..first.rank()).all(|at| at == axis || other[at] == first[at]);
            ensure!(alike, "shapes {first} and {other} cannot be joined along axis {axis}");
            lengths.push(other[axis]);
        }
        let mut shape = first;
        shape[axis] = lengths.iter().copied().fold(0, usize::saturating_add);
        let moves = joined(node, &shape, axis, &lengths)?;

        let mut rescaled = Vec::new();
        let mut row = 0usize;
        for (index, len) in lengths.iter().enumerate() {
            let part = row..row.saturating_add(len.saturating_mul(shape.span(axis + 1..)));
            row = part.end;
            rescaled.extend(rescaling(node.input(index)?, node.output(0)?).map(|table| (part, table)));
        }
        if !rescaled.is_empty() {
            node.always_runs();
        }
        Ok(Self { moves, row, rescaled })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        if self.rescaled.is_empty() {
            return self.moves.eval(io);
        }
        for row in self.moves.run_and_take(io)?.chunks_exact_mut(self.row) {
            for (part, table) in &self.rescaled {
                row[part.clone()].iter_mut().for_each(|byte| *byte = table[usize::from(*byte)]);
            }
        }
        Ok(())
    }
}

/// The output's byte for each of an input's, if their 8-bit quantizations differ.
fn rescaling(input: &TensorInfo, output: &TensorInfo) -> Option<[u8; 256]> {
    if !matches!(output.dtype, DataType::I8 | DataType::U8) || !output.has_scale() {
        return None;
    }
    let from = input.quantized().ok()?;
    let to = output.quantized().ok()?;
    let (low, high) = output.limits();
    let scale = from.scale * (1.0 / to.scale);
    let rescale = |byte: usize| {
        let value = if low < 0 { f32::from(byte as i8) } else { byte as f32 };
        let steps = (value * scale - from.zero_point as f32 * scale).round() as i32;
        steps.saturating_add(to.zero_point).clamp(low, high) as u8
    };
    (from != to).then(|| std::array::from_fn(rescale))
}

pub(super) fn pack(node: &mut Prepare) -> Result<Box<dyn Kernel>> {
    let first = &node.input(0)?.shape;
    let count = node.input_count();
    for index in 1..count {
        let other = &node.input(index)?.shape;
        ensure!(other == first, "input {index} has shape {other}, but the first has {first}");
    }
    let (shape, axis) = with_axis(first, node.options::<options::Pack>()?.axis.into(), count)?;
    Ok(Box::new(joined(node, &shape, axis, &equal_lengths(count, 1))?))
}

/// Cuts an input along an axis into outputs of these lengths.
fn cut(node: &mut Prepare, input: usize, axis: usize, lengths: &[usize]) -> Result<Box<dyn Kernel>> {
    let TensorInfo { dtype, shape, .. } = node.input(input)?;
    let mut moves = Moves::new(*dtype);
    let whole = around(shape, axis, shape[axis]);
    let mut first = 0;
    for (output, &len) in lengths.iter().enumerate() {
        let mut part = shape.clone();
        part[axis] = len;
        if node.code() == Some(Builtin::Unpack) {
            part.remove(axis);
        }
        node.set_output(output, *dtype, &part)?;
        let from = whole.clone().sliced(1, first, len, 1);
        moves.copy(Source::Input(input), &from, output, &around(shape, axis, len));
        first += len;
    }
    Ok(Box::new(moves.finish(node)?))
}

pub(super) fn unpack(node: &mut Prepare) -> Result<Box<dyn Kernel>> {
    let shape = &node.input(0)?.shape;
    let count = node.output_count();
    let axis = shape.axis(node.options::<options::Unpack>()?.axis)?;
    ensure!(shape[axis] == count, "axis {axis} of shape {shape} does not unpack into {count} outputs");
    cut(node, 0, axis, &equal_lengths(count, 1))
}

pub(super) fn split(node: &mut Prepare) -> Result<Box<dyn Kernel>> {
    let shape = &node.input(1)?.shape;
    let count = node.output_count();
    let axis = shape.axis(node.ints(0)?.scalar()?)?;
    ensure!(shape[axis] % count == 0, "axis {axis} of shape {shape} does not split into {count} equal parts");
    cut(node, 1, axis, &equal_lengths(count, shape[axis] / count))
}

pub(super) fn split_v(node: &mut Prepare) -> Result<Box<dyn Kernel>> {
    let shape = &node.input(0)?.shape;
    let count = node.output_count();
    let sizes = node.ints(1)?.to_list()?;
    let axis = shape.axis(node.ints(2)?.scalar()?)?;
    ensure!(sizes.len() == count, "it has {count} outputs, but the sizes {sizes:?}");
    let known = sizes.iter().filter(|&&size| size != -1).copied().fold(0, i64::saturating_add);
    let rest = (shape[axis] as i64).saturating_sub(known);
    let fits = match sizes.iter().filter(|&&size| size == -1).count() {
        0 => rest == 0,
        unknown => unknown == 1 && rest >= 0,
    };
    let fits = fits && sizes.iter().all(|&size| size >= -1);
    ensure!(fits, "axis {axis} of shape {shape} does not split into the sizes {sizes:?}");
    let lengths: Shape = sizes.iter().map(|&size| if size < 0 { rest } else { size } as usize).collect();
    cut(node, 0, axis, &lengths)
}
