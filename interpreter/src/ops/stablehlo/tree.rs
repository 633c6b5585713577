//! A reduction by any body, as a tree of its runs.

use flintlite_kernels::copy::{Strided, View};
use flintlite_kernels::reduce::{Extent, unzip};
use smallvec::SmallVec;

use super::body::Body;
use super::tiles::tiles;
use crate::op::Context;
use crate::ops::prelude::*;

/// Rows of this many elements are combined where they lie. Shorter ones are gathered to fill the lanes.
const LONG_ROW: usize = 128;
/// About this many elements climb the whole tree together, so that its levels stay in cache.
const BAND: usize = 1 << 16;

/// Each level halves an axis by combining neighbours, which fills the lanes whatever the
/// shape, and keeps the elements in order for bodies that are not commutative.
pub(super) struct Tree {
    body: Body,
    /// For one slab: a position of the axes before the first reduced one.
    levels: Vec<Extent>,
    slabs: usize,
    /// The slabs in a band.
    band: usize,
    /// The elements of each of the two buffers that the levels write in turn.
    room: usize,
}

/// One operand on its way up the tree.
struct Partials<'a> {
    /// The slabs still to come.
    rest: &'a [u8],
    /// A band, until its first level has run.
    input: Option<&'a [u8]>,
    latest: &'a mut [u8],
    next: &'a mut [u8],
    initial: &'a [u8],
    output: &'a mut [u8],
}

impl Partials<'_> {
    fn values(&self) -> &[u8] {
        self.input.unwrap_or(self.latest)
    }

    /// Ends a level whose pairs are combined. The last element of an odd axis goes up as it is.
    fn advance(&mut self, context: &Context, level: Extent) {
        let values = self.input.take().unwrap_or(self.latest);
        if level.len % 2 == 1 {
            let [before, after] = views(level);
            let pairs = level.len / 2;
            let from = before.sliced(1, 2 * pairs, 1, 1);
            let to = after.sliced(1, pairs, 1, 1);
            Strided::new(&from, &to, self.initial.len()).run(&context.cpu, values, self.next);
        }
        std::mem::swap(&mut self.latest, &mut self.next);
    }
}

impl Tree {
    pub fn new(node: &mut Prepare, body: Body, reduced: &[bool], results: usize) -> Result<Self> {
        let input = &node.input(0)?.shape;
        let leading = reduced.iter().take_while(|&&reduced| !reduced).count();
        let mut slab = Shape::from(&input[leading..]);
        let mut levels = Vec::new();
        let slabs = input.span(..leading);
        let band = (BAND / slab.elements().max(1)).min(slabs).max(1);
        for axis in (0..slab.rank()).rev().filter(|&axis| reduced[leading + axis]) {
            while slab[axis] > 1 && slab.elements() > 0 {
                levels.push(Extent::around(&slab, axis));
                slab[axis] = slab[axis].div_ceil(2);
            }
        }
        let room =
            levels.first().map_or(0, |level| level.lines().saturating_mul(level.len.div_ceil(2)) * band);
        for index in 0..2 * node.output_count() {
            node.reserve::<u8>(room.saturating_mul(body.width(index)));
        }
        let body = body.widened(node, results.max(room));
        node.reserve::<u8>(2 * body.lanes * body.width(0));
        node.describe(if body.lanes > 1 { "rows" } else { "scalars" }, 0);
        Ok(Self { body, levels, slabs, band, room })
    }

    pub fn run(&mut self, io: &mut Eval) -> Result<()> {
        let body = &mut self.body;
        let context = io.context;
        let count = io.output_count();
        let mut operands = SmallVec::<[Partials; 8]>::new();
        for index in 0..count {
            let rest = io.input_bytes(index)?;
            let initial = io.input_bytes(count + index)?;
            let latest = io.scratch(self.room * initial.len())?;
            let next = io.scratch(self.room * initial.len())?;
            operands.push(Partials {
                rest,
                input: None,
                latest,
                next,
                initial,
                output: io.output_bytes(index)?,
            });
        }
        let slab = io.input_info(0)?.elements() / self.slabs;
        let results = io.output_info(0)?.elements() / self.slabs;
        if slab == 0 {
            for Partials { initial, output, .. } in operands {
                output.chunks_exact_mut(initial.len()).for_each(|result| result.copy_from_slice(initial));
            }
            return Ok(());
        }
        let unzipped = io.scratch(2 * body.lanes * body.width(0))?;
        for first in (0..self.slabs).step_by(self.band) {
            let slabs = self.band.min(self.slabs - first);
            for Partials { rest, input, initial, .. } in &mut operands {
                *input = rest.split_off(..slabs * slab * initial.len());
            }
            for level in self.levels.iter().map(|&level| Extent { outer: slabs * level.outer, ..level }) {
                if !pair_directly(body, context, level, &mut operands[0], unzipped)? {
                    pair_in_tiles(body, context, level, &mut operands)?;
                }
                operands.iter_mut().for_each(|operand| operand.advance(context, level));
            }
            finish(body, context, first * results, slabs * results, &mut operands)?;
        }
        Ok(())
    }
}

/// Combines the initial values with `len` totals, and writes them from result `first` on.
fn finish(
    body: &mut Body,
    context: &Context,
    first: usize,
    len: usize,
    operands: &mut [Partials],
) -> Result<()> {
    let totals = View::dense(&[len]);
    let repeated = View::repeated(&totals);
    let results = View { start: first, ..totals.clone() };
    for tile in tiles(&totals.lengths().collect(), body.lanes) {
        for (index, operand) in operands.iter().enumerate() {
            body.load(context, index, operand.initial, &tile.of(&repeated))?;
            body.load(context, operands.len() + index, operand.values(), &tile.of(&totals))?;
        }
        body.run(context, tile.count)?;
        for (index, operand) in operands.iter_mut().enumerate() {
            body.store(context, index, operand.output, &tile.of(&results));
        }
    }
    Ok(())
}

/// A level's input and its output.
fn views(Extent { outer, len, inner }: Extent) -> [View; 2] {
    [len, len.div_ceil(2)].map(|len| View::dense(&[outer, len, inner]))
}

/// Combines the pairs of a level without gathering them, if the body and the shape allow.
fn pair_directly(
    body: &mut Body,
    context: &Context,
    level: Extent,
    operand: &mut Partials,
    unzipped: &mut [u8],
) -> Result<bool> {
    let Extent { outer, len, inner } = level;
    let width = body.width(0);
    let isa = context.cpu.isa;
    let piece = body.lanes * width;
    let from = operand.input.unwrap_or(operand.latest);
    let Some(mut combine) = body.direct(isa) else { return Ok(false) };
    if inner == 1 && len % 2 == 0 {
        let (even, odd) = unzipped.split_at_mut(piece);
        for (pairs, out) in
            from.chunks(2 * piece).zip(operand.next[..outer * len / 2 * width].chunks_mut(piece))
        {
            unzip(isa, width, pairs, &mut even[..out.len()], &mut odd[..out.len()]);
            combine(even, odd, out);
            context.canceller.check()?;
        }
        return Ok(true);
    }
    if inner < LONG_ROW {
        return Ok(false);
    }
    let row = inner * width;
    for (from, to) in from.chunks(len * row).zip(operand.next.chunks_mut(len.div_ceil(2) * row)).take(outer) {
        for (pair, out) in from.chunks_exact(2 * row).zip(to.chunks_mut(row)) {
            for (index, out) in out.chunks_mut(piece).enumerate() {
                combine(&pair[index * piece..], &pair[row + index * piece..], out);
                context.canceller.check()?;
            }
        }
    }
    Ok(true)
}

fn pair_in_tiles(body: &mut Body, context: &Context, level: Extent, operands: &mut [Partials]) -> Result<()> {
    let [before, after] = views(level);
    let pairs = level.len / 2;
    let [left, right] = [0, 1].map(|side| before.clone().sliced(1, side, pairs, 2));
    let combined = after.sliced(1, 0, pairs, 1);
    for tile in tiles(&combined.lengths().collect(), body.lanes) {
        for (index, operand) in operands.iter().enumerate() {
            body.load(context, index, operand.values(), &tile.of(&left))?;
            body.load(context, operands.len() + index, operand.values(), &tile.of(&right))?;
        }
        body.run(context, tile.count)?;
        for (index, operand) in operands.iter_mut().enumerate() {
            body.store(context, index, operand.next, &tile.of(&combined));
        }
    }
    Ok(())
}
