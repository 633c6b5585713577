//! The copy behind every op that picks slices out of a table.

use flintlite_kernels::copy::{checked_positions, pick};

use crate::ops::layout::elements::{StringWriter, copy_element, reserve_strings};
use crate::ops::prelude::*;

/// The table is a row of runs, each of `choices` slices. The output takes `picks` slices from each.
#[derive(Clone, Copy)]
pub(super) struct Picks {
    /// Which input is the table.
    pub table: usize,
    pub choices: usize,
    pub picks: usize,
    /// How many runs in a row share their positions.
    pub repeats: usize,
    /// Elements in a slice.
    pub slice: usize,
}

impl Picks {
    /// For a table of one run.
    pub fn once(table: usize, picks: usize, slice: usize) -> Self {
        Self { table, choices: 0, picks, repeats: 1, slice }
    }

    /// Sets the output, and reserves scratch for `count` positions, which eval takes first.
    pub fn finish(self, node: &mut Prepare, count: usize, shape: &Shape) -> Result<Self> {
        let dtype = node.input(self.table)?.dtype;
        if dtype == DataType::Variant {
            return Err(node.unsupported_types());
        }
        node.set_output(0, dtype, shape)?;
        if shape.elements() > 0 {
            node.reserve::<usize>(count);
            reserve_strings(node, dtype, shape.elements());
        }
        Ok(self)
    }

    /// `positions` must be within a run.
    pub fn run(self, io: &mut Eval, positions: &[usize]) -> Result<()> {
        let Self { table, choices, picks, repeats, slice } = self;
        let dtype = io.input_info(table)?.dtype;
        let count = io.output_info(0)?.elements();
        let positions_of = |run: usize| &positions[run / repeats * picks..][..picks];
        let source = |element: usize| {
            let run = element / slice / picks;
            let pick = element / slice % picks;
            (run * choices + positions_of(run)[pick]) * slice + element % slice
        };
        if dtype == DataType::String {
            let strings = io.strings(table)?;
            return StringWriter::new(io)?.write(io, 0, &mut |_, put| {
                (0..count).for_each(|at| put(at, strings.get(source(at))));
                Ok(())
            });
        }
        let from = io.input_bytes(table)?;
        let to = io.output_bytes(0)?;
        let width = dtype.bytes_for(slice);
        if dtype.bits() < 8 && slice % (8 / dtype.bits()) != 0 {
            to.fill(0);
            (0..count).for_each(|at| copy_element(dtype.bits(), from, source(at), to, at));
            return Ok(());
        }
        io.cpu().split(to, width, 2 + width / 16, |first, mut part| {
            let mut run = first / picks;
            let mut skipped = first % picks;
            while !part.is_empty() {
                let (to, rest) = part.split_at_mut(part.len().min((picks - skipped) * width));
                pick(&from[run * choices * width..], &positions_of(run)[skipped..], width, to);
                (run, skipped, part) = (run + 1, 0, rest);
            }
        });
        Ok(())
    }
}

/// Checked indices into one axis, in the step's next scratch.
pub(super) fn positions_along<'a>(
    io: &mut Eval<'a>,
    input: usize,
    axis: usize,
    len: usize,
) -> Result<&'a [usize]> {
    let indices = io.ints(input)?;
    let positions = io.scratch(indices.len())?;
    if let Ints::I32(indices) = indices
        && checked_positions(indices, len, positions)
    {
        return Ok(positions);
    }
    for (position, index) in positions.iter_mut().zip(indices.iter()) {
        *position = inside(index, axis, len)?;
    }
    Ok(positions)
}

#[inline]
pub(super) fn inside(index: i64, axis: usize, len: usize) -> Result<usize> {
    ensure!((0..len as i64).contains(&index), "index {index} is outside axis {axis} of length {len}");
    Ok(index as usize)
}
