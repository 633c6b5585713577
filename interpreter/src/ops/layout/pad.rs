//! Ops that put other elements around or between a tensor's own.

use smallvec::SmallVec;

use super::{Moves, Source, View};
use crate::ops::prelude::*;

/// Each axis that is cut in three triples the copies.
pub(super) const MOST_CUT_AXES: usize = 8;

/// The amounts before and after each of `count` axes.
pub(super) fn edges(node: &Prepare, index: usize, count: usize) -> Result<SmallVec<[[usize; 2]; 8]>> {
    let shape = &node.input(index)?.shape;
    let amounts = node.ints(index)?.to_list()?;
    ensure!(shape[..] == [count, 2], "input {index} has shape {shape}, but must have [{count}, 2]");
    let fit = amounts.iter().all(|amount| (0..=i32::MAX.into()).contains(amount));
    ensure!(fit, "the amounts {amounts:?} must be from 0 to 2^31");
    Ok(amounts.as_chunks().0.iter().map(|&[before, after]| [before as usize, after as usize]).collect())
}

pub(super) fn padded(len: usize, [before, after]: [usize; 2]) -> usize {
    len.saturating_add(before).saturating_add(after)
}

/// An optional input of one element.
fn filler(node: &Prepare, index: usize) -> Result<Source> {
    let Some(value) = node.optional_input(index) else { return Ok(Source::Zero) };
    ensure!(value.elements() == 1, "the padding value has shape {}, but must be one element", value.shape);
    Ok(Source::Input(index))
}

/// PAD and PADV2. Only the borders are filled.
pub(super) fn pad(node: &mut Prepare) -> Result<Box<dyn Kernel>> {
    let input = node.input(0)?;
    let filler = filler(node, 2)?;
    let edges = edges(node, 1, input.shape.rank())?;
    let shape: Shape = input.shape.iter().zip(&edges).map(|(&len, &edge)| padded(len, edge)).collect();
    node.set_output(0, input.dtype, &shape)?;
    let mut moves = Moves::new(input.dtype);
    let mut inside = View::dense(&shape);
    for (axis, (&len, &[before, after])) in input.shape.iter().zip(&edges).enumerate() {
        moves.fill(filler, &inside.clone().sliced(axis, 0, before, 1));
        moves.fill(filler, &inside.clone().sliced(axis, before + len, after, 1));
        inside = inside.sliced(axis, before, len, 1);
    }
    moves.copy(Source::Input(0), &View::dense(&input.shape), 0, &inside);
    Ok(Box::new(moves.finish(node)?))
}

pub(super) fn mirror_pad(node: &mut Prepare) -> Result<Box<dyn Kernel>> {
    let input = node.input(0)?;
    let edges = edges(node, 1, input.shape.rank())?;
    let count = edges.iter().filter(|&&edge| edge != [0, 0]).count();
    ensure!(count <= MOST_CUT_AXES, Limit, "it pads {count} axes, and {MOST_CUT_AXES} is the most");
    let shape: Shape = input.shape.iter().zip(&edges).map(|(&len, &edge)| padded(len, edge)).collect();
    node.set_output(0, input.dtype, &shape)?;

    // A reflection does not repeat the edge.
    let skip = usize::from(node.options::<options::MirrorPad>()?.mode == options::MirrorMode::Reflect);
    let mut parts = vec![(View::dense(&input.shape), View::dense(&shape))];
    for (axis, (&len, &[before, after])) in input.shape.iter().zip(&edges).enumerate() {
        let most = before.max(after);
        ensure!(
            most <= len.saturating_sub(skip),
            "axis {axis} of length {len} cannot mirror {most} elements"
        );
        let thirds = [
            ((before + skip).wrapping_sub(1), -1, 0, before),
            (0, 1, before, len),
            (len.wrapping_sub(1 + skip), -1, before + len, after),
        ];
        for (from, to) in std::mem::take(&mut parts) {
            for &(source, stride, target, len) in thirds.iter().filter(|third| third.3 > 0) {
                parts.push((
                    from.clone().sliced(axis, source, len, stride),
                    to.clone().sliced(axis, target, len, 1),
                ));
            }
        }
    }
    let mut moves = Moves::new(input.dtype);
    parts.iter().for_each(|(from, to)| moves.copy(Source::Input(0), from, 0, to));
    Ok(Box::new(moves.finish(node)?))
}

pub(super) fn dilate(node: &mut Prepare) -> Result<Box<dyn Kernel>> {
    let input = node.input(0)?;
    let factors = node.ints(1)?.to_list()?;
    let filler = filler(node, 2)?;
    let fit =
        factors.len() == input.shape.rank() && factors.iter().all(|n| (1..=i32::MAX.into()).contains(n));
    ensure!(fit, "shape {} cannot be dilated by {factors:?}", input.shape);
    let spread = |(&len, &factor): (&usize, &i64)| {
        len.checked_sub(1).map_or(0, |gaps| gaps.saturating_mul(factor as usize).saturating_add(1))
    };
    let shape: Shape = input.shape.iter().zip(&factors).map(spread).collect();
    node.set_output(0, input.dtype, &shape)?;
    let mut moves = Moves::new(input.dtype);
    let mut to = View::dense(&shape);
    moves.fill(filler, &to);
    for (axis, &factor) in factors.iter().enumerate() {
        to = to.sliced(axis, 0, input.shape[axis], factor as isize);
    }
    moves.copy(Source::Input(0), &View::dense(&input.shape), 0, &to);
    Ok(Box::new(moves.finish(node)?))
}
