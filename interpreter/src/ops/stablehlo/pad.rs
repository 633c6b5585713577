//! StableHLO's padding, which also spreads elements apart, and crops where it is negative.

use super::axes::per_axis;
use crate::ops::layout::{Moves, Source, View};
use crate::ops::prelude::*;

pub(super) struct Padded {
    pub shape: Shape,
    /// The elements that survive.
    pub from: View,
    /// Where they go.
    pub to: View,
}

impl Padded {
    /// Along each axis, the elements land `steps` apart.
    pub fn new(input: &Shape, low: &[i64], high: &[i64], steps: &[usize]) -> Result<Self> {
        let fit = |amounts: &[i64]| {
            amounts.len() == input.rank() && amounts.iter().all(|&n| i32::try_from(n).is_ok())
        };
        ensure!(fit(low) && fit(high), "shape {input} cannot be padded by {low:?} and {high:?}");
        let spread = |axis: usize| ((input[axis] as i64 - 1) * steps[axis] as i64 + 1).max(0);
        let lengths: Vec<_> = (0..input.rank()).map(|axis| low[axis] + spread(axis) + high[axis]).collect();
        let shape = Shape::from_signed(&lengths)?;
        let mut from = View::dense(input);
        let mut to = View::dense(&shape);
        for (axis, (&low, &step)) in low.iter().zip(steps).enumerate() {
            let count_before =
                |place: i64| ((place - low).max(0) as u64).div_ceil(step as u64).min(input[axis] as u64);
            let first = count_before(0);
            let end = count_before(lengths[axis]);
            let count = (end - first) as usize;
            let place = low + first as i64 * step as i64;
            from = from.sliced(axis, first as usize, count, 1);
            to = to.sliced(axis, place.max(0) as usize, count, step as isize);
        }
        Ok(Self { shape, from, to })
    }

    /// Whether some elements of the result come from the padding value.
    pub fn has_gaps(&self) -> bool {
        !self.to.lengths().eq(self.shape.iter().copied())
    }
}

pub(super) fn pad(node: &mut Prepare) -> Result<Box<dyn Kernel>> {
    let options: options::StablehloPad = node.options()?;
    let input = node.input(0)?;
    let value = &node.input(1)?.shape;
    ensure!(value.elements() == 1, "the padding value has shape {value}, but must be one element");
    let gaps = per_axis("amounts of interior padding", &options.interior_padding, input.shape.rank(), 0)?;
    let steps: Shape = gaps.iter().map(|gap| gap + 1).collect();
    let padded = Padded::new(&input.shape, &options.edge_padding_low, &options.edge_padding_high, &steps)?;
    node.set_output(0, input.dtype, &padded.shape)?;
    let mut moves = Moves::new(input.dtype);
    if padded.has_gaps() {
        moves.fill(Source::Input(1), &View::dense(&padded.shape));
    }
    moves.copy(Source::Input(0), &padded.from, 0, &padded.to);
    Ok(Box::new(moves.finish(node)?))
}
