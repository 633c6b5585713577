//! Cuts a product's columns into panels, which never span two groups.

use std::ops::Range;

use super::mac::Flush;
use super::microkernel::Microkernel;
use super::nibbles;
use super::stage::Stage;

/// Worked out once: in a layer of a microsecond, a few dozen divisions would count.
#[derive(Clone, Copy)]
pub(crate) struct Panels {
    groups: usize,
    /// The columns and the panels of each group.
    columns: usize,
    across: usize,
    /// The columns of a full panel.
    pub width: usize,
    lanes: usize,
    /// The words that a packed column takes.
    pub words: usize,
}

impl Panels {
    pub fn new(kernel: &Microkernel, Stage { problem, runs, .. }: &Stage) -> Self {
        let groups = problem.groups;
        let width = kernel.width();
        let lanes = kernel.lanes;
        let words = match kernel.flush {
            Flush::Blocks => {
                let blocks = problem.depth() / nibbles::BLOCK;
                blocks * nibbles::block_rows(kernel.compact)
                    + blocks / if kernel.narrow { 1 } else { runs.span }
            }
            _ => runs.count().saturating_mul(runs.words),
        };
        let columns = problem.columns / groups;
        Self { groups, columns, across: columns.div_ceil(width), width, lanes, words }
    }

    pub fn count(&self) -> usize {
        self.groups * self.across
    }

    /// The columns of some panels.
    pub fn columns_of(&self, panels: Range<usize>) -> Range<usize> {
        let first_column = |panel: usize| match panel < self.across {
            true => panel * self.width,
            false => panel / self.across * self.columns + panel % self.across * self.width,
        };
        first_column(panels.start)..first_column(panels.end)
    }

    /// Each group that has some of these columns, with those.
    #[inline(always)]
    pub fn groups_in(&self, mut columns: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
        let first = if columns.start < self.columns { 0 } else { columns.start / self.columns };
        (first..).map_while(move |group| {
            let own = columns.start..columns.end.min((group + 1) * self.columns);
            columns.start = own.end;
            (!own.is_empty()).then_some((group, own))
        })
    }

    /// Cuts columns of one group into panels.
    #[inline(always)]
    pub fn cut(&self, mut columns: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let width = self.width;
        std::iter::from_fn(move || {
            let panel = columns.start..columns.end.min(columns.start + width);
            columns.start = panel.end;
            (!panel.is_empty()).then_some(panel)
        })
    }

    /// The packed words before the panel that starts at this column of a group.
    pub fn start_of(&self, group: usize, column: usize) -> usize {
        group * self.len_of(self.columns) + self.len_of(column - group * self.columns)
    }

    /// The packed words of so many of a group's columns, which fill whole vectors.
    pub fn len_of(&self, columns: usize) -> usize {
        self.words.saturating_mul((columns + self.lanes - 1) & self.lanes.wrapping_neg())
    }

    /// The packed words of all the panels.
    pub fn len(&self) -> usize {
        self.len_of(self.columns).saturating_mul(self.groups)
    }
}
