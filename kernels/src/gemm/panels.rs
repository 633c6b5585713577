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
    pub columns: usize,
    across: usize,
    /// The columns of a full panel.
    pub width: usize,
    lanes: usize,
    /// The words that a packed column takes.
    words: usize,
}

impl Panels {
    pub fn new(kernel: &Microkernel, Stage { problem, runs, .. }: &Stage) -> Self {
        let (groups, width, lanes) = (problem.groups, kernel.width(), kernel.lanes);
        let words = match kernel.flush {
            Flush::Blocks => problem.depth() / nibbles::BLOCK * nibbles::block_rows(kernel.compact),
            _ => runs.count().saturating_mul(runs.words),
        };
        let columns = problem.columns / groups;
        Self { groups, columns, across: columns.div_ceil(width), width, lanes, words }
    }

    pub fn count(&self) -> usize {
        self.groups * self.across
    }

    /// A panel's group, and how many of that group's columns come before it.
    pub fn locate(&self, panel: usize) -> (usize, usize) {
        match panel < self.across {
            true => (0, panel * self.width),
            false => (panel / self.across, panel % self.across * self.width),
        }
    }

    /// The columns of the panel that [`Panels::locate`] gave.
    pub fn columns_at(&self, (group, skipped): (usize, usize)) -> Range<usize> {
        group * self.columns + skipped..group * self.columns + self.columns.min(skipped + self.width)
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
