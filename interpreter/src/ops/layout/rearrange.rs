//! Ops whose output is one strided view of their input.

use super::{Moves, View};
use crate::ops::prelude::*;

/// The axes of `shape` in a new order. They may count from the end.
pub(crate) fn permutation(shape: &Shape, axes: Ints) -> Result<Shape> {
    let misfit = || Err(error!("{:?} is no order of the axes of shape {shape}", axes.to_list()?));
    if axes.len() != shape.rank() {
        return misfit();
    }
    let mut order = shape.clone();
    let places = &mut order[..];
    for at in 0..places.len() {
        places[at] = shape.axis(axes.get(at))?;
        if places[..at].contains(&places[at]) {
            return misfit();
        }
    }
    Ok(order)
}

pub(super) fn transposed(node: &Prepare) -> Result<Shape> {
    let input = &node.input(0)?.shape;
    let mut shape = permutation(input, node.ints(1)?)?;
    shape.iter_mut().for_each(|axis| *axis = input[*axis]);
    Ok(shape)
}

pub(super) fn transpose(node: &mut Prepare) -> Result<Box<dyn Kernel>> {
    let input = &node.input(0)?.shape;
    let view = View::dense(input).permuted(&permutation(input, node.ints(1)?)?);
    Moves::of_view(node, &view, &transposed(node)?)
}

pub(super) fn reverse(node: &mut Prepare) -> Result<Box<dyn Kernel>> {
    let input = &node.input(0)?.shape;
    // Before the axes are read, so that the output has a fixed place even if they are not constant.
    node.set_output_shape(0, input)?;
    let mut view = View::dense(input);
    let mut seen = Shape::default();
    for axis in node.ints(1)?.to_list()? {
        let axis = input.axis(axis)?;
        ensure!(!seen.contains(&axis), "axis {axis} is reversed twice");
        seen.push(axis);
        view = view.sliced(axis, input[axis].saturating_sub(1), input[axis], -1);
    }
    Moves::of_view(node, &view, input)
}

pub(super) fn tile(node: &mut Prepare) -> Result<Box<dyn Kernel>> {
    let input = &node.input(0)?.shape;
    let times = node.ints(1)?.to_list()?;
    let fit = times.len() == input.rank() && times.iter().all(|times| (0..=i32::MAX.into()).contains(times));
    ensure!(fit, "shape {input} cannot be tiled {times:?} times");
    let mut view = View::dense(input);
    let mut shape = input.clone();
    for (axis, &times) in times.iter().enumerate().rev() {
        view.axes.insert(axis, (times as usize, 0));
        shape[axis] = shape[axis].saturating_mul(times as usize);
    }
    Moves::of_view(node, &view, &shape)
}

pub(super) fn broadcast_to(node: &mut Prepare) -> Result<Box<dyn Kernel>> {
    let input = &node.input(0)?.shape;
    let shape = shape_in(node, 1)?;
    let Some(view) = View::dense(input).broadcast(&shape) else {
        bail!("shape {input} does not broadcast to {shape}")
    };
    Moves::of_view(node, &view, &shape)
}

fn block_size(size: i32) -> Result<usize> {
    ensure!((1..1 << 15).contains(&size), "the block size {size} must be from 1 to 2^15");
    Ok(size as usize)
}

pub(super) fn space_to_depth(node: &mut Prepare) -> Result<Box<dyn Kernel>> {
    let input = &node.input(0)?.shape;
    let block = block_size(node.options::<options::SpaceToDepth>()?.block_size)?;
    let [batch, height, width, depth] = input.dims("the input")?;
    ensure!(height % block == 0 && width % block == 0, "shape {input} is not made of blocks of {block}");
    let height = height / block;
    let width = width / block;
    let view = View::dense(&[batch, height, block, width, block, depth]).permuted(&[0, 1, 3, 2, 4, 5]);
    Moves::of_view(node, &view, &[batch, height, width, depth.saturating_mul(block * block)])
}

pub(super) fn depth_to_space(node: &mut Prepare) -> Result<Box<dyn Kernel>> {
    let input = &node.input(0)?.shape;
    let block = block_size(node.options::<options::DepthToSpace>()?.block_size)?;
    let [batch, height, width, depth] = input.dims("the input")?;
    ensure!(depth % (block * block) == 0, "shape {input} is not made of blocks of {block}");
    let depth = depth / (block * block);
    let view = View::dense(&[batch, height, width, block, block, depth]).permuted(&[0, 1, 3, 2, 4, 5]);
    Moves::of_view(node, &view, &[batch, height.saturating_mul(block), width.saturating_mul(block), depth])
}
