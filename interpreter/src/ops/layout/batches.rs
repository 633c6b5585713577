//! SPACE_TO_BATCH_ND and BATCH_TO_SPACE_ND: each place within a block has a batch of its own.

use super::pad::{MOST_CUT_AXES, edges, padded};
use super::{Moves, Source, View};
use crate::ops::prelude::*;

pub(super) fn prepare(node: &mut Prepare) -> Result<Box<dyn Kernel>> {
    let input = node.input(0)?;
    let block = shape_in(node, 1)?;
    let fits = block.rank() < input.shape.rank() && block.rank() <= MOST_CUT_AXES && block.elements() > 0;
    ensure!(fits, "the block {block} does not fit shape {}", input.shape);
    let edges = edges(node, 2, block.rank())?;
    let to_batch = node.code() == Some(Builtin::SpaceToBatchNd);

    let mut shape = input.shape.clone();
    let whole = to_batch || shape[0] % block.elements() == 0;
    ensure!(whole, "a batch of {} is not made of blocks of {block}", shape[0]);
    shape[0] = if to_batch { shape[0].saturating_mul(block.elements()) } else { shape[0] / block.elements() };
    for ((len, &side), &edge) in shape[1..].iter_mut().zip(block.iter()).zip(&edges) {
        if to_batch {
            ensure!(
                padded(*len, edge).is_multiple_of(side),
                "a length of {len} padded by {edge:?} is no multiple of {side}"
            );
            *len = padded(*len, edge) / side;
        } else {
            let cropped = len.saturating_mul(side).checked_sub(padded(0, edge));
            *len = cropped.ok_or_else(|| error!("{len} blocks of {side} cannot be cropped by {edge:?}"))?;
        }
    }
    node.set_output(0, input.dtype, &shape)?;

    let mut moves = Moves::new(input.dtype);
    if to_batch && shape.elements() > input.elements() {
        moves.fill(Source::Zero, &View::dense(&shape));
    }
    let (space, batches) = if to_batch { (&input.shape, &shape) } else { (&shape, &input.shape) };
    for (space, batches) in parts(space, batches, &block, &edges) {
        let (from, to) = if to_batch { (space, batches) } else { (batches, space) };
        moves.copy(Source::Input(0), &from, 0, &to);
    }
    Ok(Box::new(moves.finish(node)?))
}

/// Matching views of the two sides. Each spatial axis is cut into the end of its first block, its
/// whole blocks, and the start of its last.
fn parts(space: &Shape, batches: &Shape, block: &Shape, edges: &[[usize; 2]]) -> Vec<(View, View)> {
    let count = block.rank();
    let apart: Shape = block.iter().chain(&space[..1]).chain(&batches[1..]).copied().collect();
    let spatial = (0..count).flat_map(|axis| [count + 1 + axis, axis]);
    let order: Shape = [count].into_iter().chain(spatial).chain(2 * count + 1..apart.rank()).collect();
    let mut parts = vec![(View::dense(space), View::dense(&apart).permuted(&order))];
    for (index, (&side, &[before, _])) in block.iter().zip(edges).enumerate() {
        let axis = 1 + 2 * index;
        let len = space[1 + index];
        for (space, batches) in std::mem::take(&mut parts) {
            let mut done = 0;
            while done < len {
                let first = (before + done) / side;
                let place = (before + done) % side;
                let places = (side - place).min(len - done);
                let blocks = if places == side { (len - done) / side } else { 1 };
                parts.push((
                    space.clone().sliced(axis, done, blocks * places, 1).split(axis, blocks, places),
                    batches.clone().sliced(axis, first, blocks, 1).sliced(axis + 1, place, places, 1),
                ));
                done += blocks * places;
            }
        }
    }
    parts
}
