//! Gives offsets to blocks so that no two that are alive together overlap.

use std::cmp::Reverse;

/// With more pairs of blocks alive together than this, and this many for each block, there is no search after
/// the sweep, whose time does not depend on them.
const MOST_PAIRS: usize = 1 << 20;
const PAIRS_A_BLOCK: usize = 8;
/// The sweep forgets the smallest gaps past this many.
const MOST_GAPS: usize = 512;
/// A placement within one part in this many of the lower bound, or within a page, ends the search.
const CLOSE_ENOUGH: usize = 32;
const PAGE: usize = 4 << 10;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Block {
    pub size: usize,
    /// The first and last steps that use it.
    pub first: usize,
    pub last: usize,
}

pub(crate) struct Placement {
    pub offsets: Vec<usize>,
    /// Sizes that overflow saturate.
    pub total: usize,
    /// The most bytes alive at once: no placement can do better.
    pub peak: usize,
}

/// The indices below `count` by rising key. Every sort here has this one type, so that one is linked.
fn sorted_by(count: usize, key: &dyn Fn(usize) -> (usize, usize)) -> Vec<usize> {
    let mut keyed: Vec<_> = (0..count).map(|index| (key(index), index)).collect();
    keyed.sort_unstable();
    keyed.into_iter().map(|entry| entry.1).collect()
}

/// The bytes alive at each step.
fn alive(blocks: &[Block]) -> Vec<usize> {
    let mut change = vec![0usize; blocks.iter().map(|block| block.last + 2).max().unwrap_or(0)];
    for block in blocks {
        change[block.first] = change[block.first].wrapping_add(block.size);
        change[block.last + 1] = change[block.last + 1].wrapping_sub(block.size);
    }
    for step in 1..change.len() {
        change[step] = change[step].wrapping_add(change[step - 1]);
    }
    change
}

pub(crate) fn place(blocks: &[Block]) -> Placement {
    let alive = alive(blocks);
    let peak = alive.iter().copied().max().unwrap_or(0);
    let is_close = |placed: &Placement| placed.total <= peak.saturating_add(PAGE.max(peak / CLOSE_ENOUGH));
    let mut best = sweep(blocks, peak);
    let Some(conflicts) = (!is_close(&best)).then(|| Conflicts::new(blocks)).flatten() else { return best };
    let steps = |index: usize| blocks[index].last - blocks[index].first + 1;
    // The most is alive just when some block starts.
    let busiest = |index: usize| {
        let first = blocks[index].first;
        conflicts
            .of(index)
            .iter()
            .fold(alive[first], |most, &other| most.max(alive[blocks[other].first.max(first)]))
    };
    // No one order is best for every graph, so try the next while there is much to gain.
    let priorities: [&dyn Fn(usize) -> usize; 4] = [
        &|index| blocks[index].size,
        &busiest,
        &|index| blocks[index].size.saturating_mul(steps(index)),
        &steps,
    ];
    for priority in priorities {
        let placed = first_fit(blocks, &conflicts, priority, peak);
        best = std::cmp::min_by_key(best, placed, |placed| placed.total);
        if is_close(&best) {
            break;
        }
    }
    best
}

/// For each block, those that are alive with it.
struct Conflicts {
    starts: Vec<usize>,
    others: Vec<usize>,
}

impl Conflicts {
    /// `None` if there are too many.
    fn new(blocks: &[Block]) -> Option<Self> {
        let by_start = sorted_by(blocks.len(), &|index| (blocks[index].first, 0));
        let pairs = || {
            by_start.iter().enumerate().flat_map(|(rank, &index)| {
                let later = by_start[rank + 1..]
                    .iter()
                    .take_while(move |&&other| blocks[other].first <= blocks[index].last);
                later.map(move |&other| [index, other])
            })
        };
        let most = MOST_PAIRS + PAIRS_A_BLOCK * blocks.len();
        let mut starts = vec![0; blocks.len() + 1];
        pairs().take(most + 1).flatten().for_each(|index| starts[index] += 1);
        (1..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
        let mut others = vec![0; Some(starts[blocks.len()]).filter(|&count| count <= 2 * most)?];
        // Each list fills from its end, which leaves its start in `starts`.
        for (index, other) in pairs().flat_map(|[a, b]| [(a, b), (b, a)]) {
            starts[index] -= 1;
            others[starts[index]] = other;
        }
        Some(Self { starts, others })
    }

    fn of(&self, index: usize) -> &[usize] {
        &self.others[self.starts[index]..self.starts[index + 1]]
    }
}

/// Puts each block, by falling priority, in the lowest gap that holds it.
fn first_fit(
    blocks: &[Block],
    conflicts: &Conflicts,
    priority: &dyn Fn(usize) -> usize,
    peak: usize,
) -> Placement {
    let mut offsets = vec![None; blocks.len()];
    let mut taken = Vec::new();
    let mut total = 0;
    for index in sorted_by(blocks.len(), &|index| (!priority(index), !blocks[index].size)) {
        let range = |&other: &usize| {
            offsets[other].map(|start: usize| ((start, start.saturating_add(blocks[other].size)), other))
        };
        taken.clear();
        taken.extend(conflicts.of(index).iter().filter_map(range));
        taken.sort_unstable();
        let size = blocks[index].size;
        let mut offset = 0usize;
        for &((start, end), _) in &taken {
            if offset.saturating_add(size) <= start {
                break;
            }
            offset = offset.max(end);
        }
        offsets[index] = Some(offset);
        total = offset.saturating_add(size).max(total);
    }
    Placement { offsets: offsets.into_iter().flatten().collect(), total, peak }
}

/// Walks the steps in order, and puts each block in the smallest gap that holds it.
fn sweep(blocks: &[Block], peak: usize) -> Placement {
    let mut by_end = sorted_by(blocks.len(), &|index| (blocks[index].last, 0)).into_iter().peekable();
    let mut offsets = vec![0; blocks.len()];
    let mut heap = Heap::default();
    let mut total = 0;
    for index in sorted_by(blocks.len(), &|index| (blocks[index].first, !blocks[index].last)) {
        while let Some(dead) = by_end.next_if(|&other| blocks[other].last < blocks[index].first) {
            heap.free(Gap { start: offsets[dead], size: blocks[dead].size });
        }
        offsets[index] = heap.allocate(blocks[index].size);
        total = heap.top.max(total);
    }
    Placement { offsets, total, peak }
}

#[derive(Clone, Copy)]
struct Gap {
    start: usize,
    size: usize,
}

impl Gap {
    fn end(self) -> usize {
        self.start.saturating_add(self.size)
    }
}

#[derive(Default)]
struct Heap {
    /// In order. None touches another, or the top.
    gaps: Vec<Gap>,
    top: usize,
}

impl Heap {
    fn allocate(&mut self, size: usize) -> usize {
        let fitting = self.gaps.iter_mut().filter(|gap| gap.size >= size);
        let Some(gap) = fitting.min_by_key(|gap| gap.size) else {
            let start = self.top;
            self.top = start.saturating_add(size);
            return start;
        };
        let start = gap.start;
        *gap = Gap { start: start.saturating_add(size), size: gap.size - size };
        self.gaps.retain(|gap| gap.size > 0);
        start
    }

    fn free(&mut self, mut gap: Gap) {
        if gap.size == 0 {
            return;
        }
        let mut at = self.gaps.partition_point(|other| other.start < gap.start);
        if self.gaps.get(at).is_some_and(|after| after.start == gap.end()) {
            gap.size = gap.size.saturating_add(self.gaps.remove(at).size);
        }
        if at > 0 && self.gaps[at - 1].end() == gap.start {
            at -= 1;
            let before = self.gaps.remove(at);
            gap = Gap { start: before.start, size: before.size.saturating_add(gap.size) };
        }
        if gap.end() == self.top {
            self.top = gap.start;
            return;
        }
        self.gaps.insert(at, gap);
        if self.gaps.len() > MOST_GAPS
            && let Some(smallest) = (0..self.gaps.len()).max_by_key(|&at| Reverse(self.gaps[at].size))
        {
            self.gaps.remove(smallest);
        }
    }
}

#[cfg(test)]
mod tests {
    use flintlite_kernels::testing::Random;

    use super::*;

    fn random_blocks(random: &mut Random, count: usize, steps: usize, longest: usize) -> Vec<Block> {
        let block = |_| {
            let first = random.between(0, steps);
            Block { size: PAGE * random.between(0, 20), first, last: first + random.between(0, longest) }
        };
        (0..count).map(block).collect()
    }

    #[test]
    fn blocks_alive_together_never_overlap() {
        let mut random = Random(1);
        for count in 0..80 {
            let blocks = random_blocks(&mut random, count, 30, 6);
            let searched = place(&blocks);
            for Placement { offsets, total, peak } in [sweep(&blocks, searched.peak), searched] {
                assert!(total >= peak);
                for (i, j) in (0..count).flat_map(|i| (0..i).map(move |j| (i, j))) {
                    let [a, b] = [blocks[i], blocks[j]];
                    let overlap = offsets[i].max(offsets[j]) < (offsets[i] + a.size).min(offsets[j] + b.size);
                    assert!(
                        (!overlap || a.last < b.first || b.last < a.first) && offsets[i] + a.size <= total
                    );
                }
            }
        }
    }

    #[test]
    fn large_graphs_stay_near_their_lower_bound() {
        // Few blocks are alive at once in the first, and thousands in the second.
        for longest in [6, 3000] {
            let Placement { total, peak, .. } =
                place(&random_blocks(&mut Random(2), 10_000, 10_000, longest));
            assert!(total <= peak + peak / 8, "{total} bytes for a peak of {peak}");
        }
    }
}
