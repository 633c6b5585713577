//! The executor: co-iterates the operands' levels as the lattices say, and streams the result.
//!
//! A sparse operand is a sorted list of row-major offsets. Those under one coordinate of an outer
//! loop are adjacent, so the list serves as a compressed level for every loop.

#![expect(clippy::needless_range_loop, reason = "each loop indexes several arrays, and must unroll")]

use std::ops::ControlFlow::{self, Continue};

use super::expression::{MOST_OPERANDS, Set};
use super::lattice::SETS;
use super::loops::{Cases, Kind, stored};
use super::merge::{Merge, Sink};

/// Entries wait in batches, so that an operation is interpreted once for many of them.
pub(super) const BATCH: usize = 128;
/// The sink hears from the loops after about this many turns at most, so that it can stop them.
const POLL_TURNS: u64 = 1 << 14;
/// The head of a list that has run out.
const END: u64 = u64::MAX;

/// The part of an operand that lies under the outer loops' coordinates.
#[derive(Clone, Copy)]
struct Span {
    /// The position of its first value.
    start: usize,
    /// For a sparse operand, the position after its last, and the offset of its first element.
    end: usize,
    base: u64,
}

type Spans = [Span; MOST_OPERANDS];

/// The compressed levels of one loop, padded to `N` with empty ones.
struct Levels<'a, const N: usize> {
    lists: [&'a [u64]; N],
    cursors: [usize; N],
    bases: [u64; N],
    turn: u64,
}

impl<'a, const N: usize> Levels<'a, N> {
    #[inline(always)]
    fn new(merge: &Merge<'a>, cases: &Cases, spans: &Spans) -> Self {
        let mut levels = Self { lists: [&[]; N], cursors: [0; N], bases: [0; N], turn: 0 };
        for list in 0..N {
            if let Some(&at) = cases.tested.get(list) {
                levels.lists[list] = &merge.operands[at].offsets[..spans[at].end];
                (levels.cursors[list], levels.bases[list]) = (spans[at].start, spans[at].base);
            }
        }
        levels
    }

    /// The next coordinate, the point that applies there, and which lists store it. `None` once no
    /// point can apply again. `steps` are the lists' offsets for each coordinate.
    #[inline(always)]
    fn next(&mut self, cases: &Cases, length: u64, steps: [u64; N]) -> Option<(u64, Set, [bool; N])> {
        let mut heads = [END; N];
        let mut least = END;
        let mut left = (1 << N) - 1;
        for list in 0..N {
            match self.lists[list].get(self.cursors[list]) {
                Some(head) => heads[list] = (head - self.bases[list]) / steps[list],
                None => left -= 1 << list,
            }
            least = least.min(heads[list]);
        }
        if cases.points[left] == 0 || self.turn == length {
            return None;
        }
        // A point without a condition makes the loop dense.
        let index = if cases.points[0] != 0 { self.turn } else { least };
        let mut here = [false; N];
        let mut set = 0;
        for list in 0..N {
            here[list] = heads[list] == index;
            set |= usize::from(here[list]) << list;
        }
        self.turn += 1;
        Some((index, cases.points[set], here))
    }
}

/// One run of the loops, with the entries that it has found but not yet computed.
struct Walk<'a, 'b> {
    merge: &'a Merge<'a>,
    sink: Sink<'b>,
    turns: u64,
    len: usize,
    offsets: [u64; BATCH],
    points: [Set; BATCH],
    /// Where each operand's value is, if it is present. Padding lists write to the last row.
    positions: [[usize; BATCH]; MOST_OPERANDS + 1],
}

pub(super) fn run(merge: &Merge, sink: Sink) -> ControlFlow<()> {
    let points = [0; BATCH];
    let positions = [[0; BATCH]; MOST_OPERANDS + 1];
    let mut walk = Walk { merge, sink, turns: 0, len: 0, offsets: [0; BATCH], points, positions };
    let spans = merge.operands.map(|operand| Span { start: 0, end: operand.offsets.len(), base: 0 });
    walk.enter(0, stored(&merge.merger.kinds), &spans, 0)?;
    walk.flush()
}

impl Walk<'_, '_> {
    fn enter(&mut self, depth: usize, present: Set, spans: &Spans, offset: u64) -> ControlFlow<()> {
        let all = &self.merge.nest.cases;
        let Some(cases) = &all[depth][usize::from(present)] else { return Continue(()) };
        match cases.tested.len() {
            _ if depth + 1 < all.len() => self.outer(depth, cases, spans, offset),
            0 | 1 => self.innermost::<1>(depth, cases, spans, offset),
            2 => self.innermost::<2>(depth, cases, spans, offset),
            3 => self.innermost::<3>(depth, cases, spans, offset),
            _ => self.innermost::<MOST_OPERANDS>(depth, cases, spans, offset),
        }
    }

    /// What a turn of a loop adds to the position of an operand that it does not test.
    fn step(&self, depth: usize, at: usize) -> usize {
        let merger = self.merge.merger;
        if merger.kinds[at] == Kind::Dense { merger.loops[depth].steps[at] as usize } else { 0 }
    }

    fn outer(&mut self, depth: usize, cases: &Cases, spans: &Spans, offset: u64) -> ControlFlow<()> {
        let this = &self.merge.merger.loops[depth];
        let mut levels = Levels::new(self.merge, cases, spans);
        let mut steps = [1; MOST_OPERANDS];
        let mut inner = *spans;
        steps.iter_mut().zip(&cases.tested).for_each(|(step, &at)| *step = this.steps[at]);
        while let Some((index, point, _)) = levels.next(cases, this.length, steps) {
            for (list, &at) in cases.tested.iter().enumerate() {
                let start = levels.cursors[list];
                let base = levels.bases[list] + index * steps[list];
                let rest = &levels.lists[list][start..];
                levels.cursors[list] +=
                    rest.iter().position(|&next| next >= base + steps[list]).unwrap_or(rest.len());
                inner[at] = Span { start, end: levels.cursors[list], base };
            }
            for &at in &cases.untested {
                inner[at].start = spans[at].start + index as usize * self.step(depth, at);
            }
            if point != 0 {
                self.enter(depth + 1, point, &inner, offset + index * this.step)?;
            }
            self.turns += 1;
            if self.turns >= POLL_TURNS {
                self.flush()?;
            }
        }
        Continue(())
    }

    /// No branch here depends on which point applies: each turn writes a slot, and may keep it.
    fn innermost<const N: usize>(
        &mut self,
        depth: usize,
        cases: &Cases,
        spans: &Spans,
        offset: u64,
    ) -> ControlFlow<()> {
        let length = self.merge.merger.loops[depth].length;
        let mut levels = Levels::<N>::new(self.merge, cases, spans);
        let mut rows = [MOST_OPERANDS; N];
        for list in 0..N {
            rows[list] = cases.tested.get(list).map_or(MOST_OPERANDS, |&at| at.min(MOST_OPERANDS));
        }
        loop {
            let mut slot = self.len;
            while slot < BATCH
                && let Some((index, point, here)) = levels.next(cases, length, [1; N])
            {
                (self.offsets[slot], self.points[slot]) = (offset + index, point);
                for list in 0..N {
                    self.positions[rows[list]][slot] = levels.cursors[list];
                    levels.cursors[list] += usize::from(here[list]);
                }
                slot += usize::from(point != 0);
            }
            for &at in &cases.untested {
                let start = spans[at].start;
                let step = self.step(depth, at);
                for slot in self.len..slot {
                    self.positions[at][slot] = start + (self.offsets[slot] - offset) as usize * step;
                }
            }
            self.len = slot;
            if slot < BATCH {
                self.turns += levels.turn;
                return Continue(());
            }
            self.flush()?;
        }
    }

    /// Computes the waiting entries, point by point, and hands them on.
    fn flush(&mut self) -> ControlFlow<()> {
        let len = std::mem::take(&mut self.len);
        let mut values = [0.0; BATCH];
        let mut seen = 0u32;
        for slot in 0..len {
            seen |= 1 << (usize::from(self.points[slot]) % SETS);
        }
        for point in (0..SETS).filter(|point| seen >> point & 1 == 1) {
            self.compute(point as Set, len, &mut values);
        }
        self.turns = 0;
        (self.sink)(&self.offsets[..len], &values[..len])
    }

    fn compute(&self, point: Set, len: usize, values: &mut [f32; BATCH]) {
        let Some(expression) = &self.merge.nest.expressions[usize::from(point)] else { return };
        let mut slots = [0u8; BATCH];
        let mut count = 0;
        for slot in 0..len.min(BATCH) {
            slots[count % BATCH] = slot as u8;
            count += usize::from(self.points[slot] == point);
        }
        let gather = |at: usize, out: &mut [f32]| {
            let values = self.merge.operands[at].values;
            let positions = &self.positions[at];
            for place in 0..out.len().min(BATCH) {
                out[place] = values[positions[usize::from(slots[place]) % BATCH]];
            }
        };
        if count == len {
            return self.merge.evaluate(expression, &gather, &mut values[..len]);
        }
        let results = &mut [0.0; BATCH][..count];
        self.merge.evaluate(expression, &gather, results);
        for place in 0..count {
            values[usize::from(slots[place]) % BATCH] = results[place];
        }
    }
}
