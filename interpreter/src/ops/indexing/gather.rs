//! GATHER: picks slices of a tensor along one axis.

use super::picks::{Picks, positions_along};
use crate::ops::prelude::*;

pub(super) struct Gather {
    axis: usize,
    picks: Picks,
}

impl Kernel for Gather {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let options: options::Gather = node.options()?;
        let table = &node.input(0)?.shape;
        let positions = &node.input(1)?.shape;
        check_integers(node.input(1)?)?;
        let axis = table.axis(options.axis)?;
        let batch = if options.batch_dims < 0 {
            positions.axis(options.batch_dims)?
        } else {
            options.batch_dims as usize
        };
        let batched = batch <= axis && positions.get(..batch) == Some(&table[..batch]);
        ensure!(batched, "shapes {table} and {positions} do not share {batch} axes before axis {axis}");

        let parts = [&table[..axis], &positions[batch..], &table[axis + 1..]];
        let picks = Picks {
            table: 0,
            choices: table[axis],
            picks: positions.span(batch..),
            repeats: table.span(batch..axis),
            slice: table.span(axis + 1..),
        };
        let shape = parts.into_iter().flatten().copied().collect();
        Ok(Self { axis, picks: picks.finish(node, positions.elements(), &shape)? })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let positions = positions_along(io, 1, self.axis, self.picks.choices)?;
        self.picks.run(io, positions)
    }
}
