//! Ops that change a shape, and move nothing.

use smallvec::SmallVec;

use super::copy::CopyBytes;
use crate::ops::prelude::*;

/// An op whose output is its first input with another shape, of as many elements.
fn with_shape(node: &mut Prepare, shape: &[usize]) -> Result<Box<dyn Kernel>> {
    node.set_output(0, node.input(0)?.dtype, shape)?;
    node.view_of_input(0);
    Ok(Box::new(CopyBytes))
}

pub(super) fn reshape(node: &mut Prepare) -> Result<Box<dyn Kernel>> {
    with_shape(node, &reshaped(node)?)
}

pub(super) fn reshaped(node: &Prepare) -> Result<Shape> {
    let input = &node.input(0)?.shape;
    let stored = node.options::<options::Reshape>()?.new_shape;
    let is_list = |shape: &TensorInfo| {
        shape.shape.rank() == 1
            && (shape.dtype == DataType::I32 || shape.dtype == DataType::I64 && stored.is_empty())
    };
    let asked = match node.optional_input(1) {
        Some(shape) if is_list(shape) => node.ints(1)?.to_list()?,
        // Old converters wrote a scalar's shape as [0].
        _ if stored == [0] => Default::default(),
        _ => Ints::I32(&stored).to_list()?,
    };
    let mut lengths = SmallVec::<[i64; 8]>::from_slice(&asked);
    if let Some(unknown) = lengths.iter().position(|&len| len == -1) {
        lengths[unknown] = 1;
        let known = Shape::from_signed(&lengths)?;
        // Empty axes on both sides cancel.
        let count = |shape: &Shape| shape.iter().map(|&len| len.max(1) as i64).fold(1, i64::saturating_mul);
        let only_input_is_empty = input.elements() == 0 && known.elements() > 0;
        lengths[unknown] = if only_input_is_empty { 0 } else { count(input) / count(&known) };
    }
    let shape = Shape::from_signed(&lengths)?;
    ensure!(shape.elements() == input.elements(), "shape {input} cannot become {asked:?}");
    Ok(shape)
}

pub(super) fn squeeze(node: &mut Prepare) -> Result<Box<dyn Kernel>> {
    const DROPPED: usize = usize::MAX;
    let input = &node.input(0)?.shape;
    let axes = node.options::<options::Squeeze>()?.squeeze_dims;
    let mut shape = input.clone();
    for &axis in &axes {
        let at = input.axis(axis)?;
        ensure!(input[at] == 1, "axis {axis} of shape {input} is not of length 1");
        shape[at] = DROPPED;
    }
    shape.retain(|len| *len != if axes.is_empty() { 1 } else { DROPPED });
    with_shape(node, &shape)
}

pub(super) fn expand_dims(node: &mut Prepare) -> Result<Box<dyn Kernel>> {
    let (shape, _) = with_axis(&node.input(0)?.shape, node.ints(1)?.scalar()?, 1)?;
    with_shape(node, &shape)
}

/// A shape with one more axis, and that axis, which may count from the end.
pub(crate) fn with_axis(shape: &Shape, axis: i64, len: usize) -> Result<(Shape, usize)> {
    let rank = shape.rank() as i64 + 1;
    let mut shape = shape.clone();
    ensure!((-rank..rank).contains(&axis), "a new axis {axis} does not fit shape {shape}");
    let axis = axis.rem_euclid(rank) as usize;
    shape.insert(axis, len);
    Ok((shape, axis))
}
