//! Gives offsets to blocks so that no two that are alive together overlap.

use std::cmp::Reverse;
use std::collections::HashMap;

/// Past this many blocks the quadratic search gives way to a linear one.
const MOST_FOR_SEARCH: usize = 4096;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Block {
    pub size: usize,
    /// The first and last steps that use it.
    pub first: usize,
    pub last: usize,
}

/// The most bytes alive at once: no placement can do better.
pub(crate) fn peak(blocks: &[Block]) -> usize {
    alive(blocks).into_iter().max().unwrap_or(0)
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

/// Each block's offset, and the size of the whole. Sizes that overflow saturate.
pub(crate) fn place(blocks: &[Block]) -> (Vec<usize>, usize) {
    if blocks.len() > MOST_FOR_SEARCH {
        return recycle(blocks);
    }
    let (alive, peak) = (alive(blocks), peak(blocks));
    let busiest = |block: &Block| alive[block.first..=block.last].iter().copied().max().unwrap_or(0);
    // No one order is best for every graph, so try the next while there is much to gain.
    let orders: [&dyn Fn(&Block) -> usize; 4] = [
        &|block| block.size,
        &busiest,
        &|block| block.size.saturating_mul(block.last - block.first + 1),
        &|block| block.last - block.first,
    ];
    let mut best = first_fit(blocks, orders[0]);
    for order in &orders[1..] {
        if best.1 > peak.saturating_add(peak / 32) {
            best = std::cmp::min_by_key(best, first_fit(blocks, order), |placed| placed.1);
        }
    }
    best
}

/// Puts each block, by falling priority, in the lowest gap that holds it.
fn first_fit(blocks: &[Block], priority: &dyn Fn(&Block) -> usize) -> (Vec<usize>, usize) {
    let mut order: Vec<_> =
        blocks.iter().zip(0..).map(|(b, i)| (Reverse((priority(b), b.size)), i)).collect();
    order.sort_unstable();
    let (mut offsets, mut total) = (vec![0; blocks.len()], 0);
    let mut placed: Vec<(usize, Block)> = Vec::with_capacity(blocks.len());
    for (_, index) in order {
        let (block, mut offset) = (blocks[index], 0usize);
        for (start, other) in placed.iter().filter(|(_, b)| b.first <= block.last && block.first <= b.last) {
            if offset.saturating_add(block.size) <= *start {
                break;
            }
            offset = offset.max(start.saturating_add(other.size));
        }
        placed.insert(placed.partition_point(|entry| entry.0 <= offset), (offset, block));
        (offsets[index], total) = (offset, offset.saturating_add(block.size).max(total));
    }
    (offsets, total)
}

/// Walks the steps in order, and reuses the room of dead blocks of the same power-of-two size.
fn recycle(blocks: &[Block]) -> (Vec<usize>, usize) {
    // Even times are starts, and odd ones ends. Events have the type that `first_fit` sorts, so that
    // only one sort is linked.
    let starts = blocks.iter().zip(0..).map(|(block, index)| (Reverse((2 * block.first, 0)), index));
    let ends = blocks.iter().zip(0..).map(|(block, index)| (Reverse((2 * block.last + 1, 0)), index));
    let mut events: Vec<(Reverse<(usize, usize)>, usize)> = starts.chain(ends).collect();
    events.sort_unstable();
    let (mut offsets, mut total) = (vec![0; blocks.len()], 0usize);
    let mut free: HashMap<usize, Vec<usize>> = HashMap::new();
    for (Reverse((time, _)), index) in events.into_iter().rev() {
        let size = blocks[index].size.checked_next_power_of_two().unwrap_or(usize::MAX);
        let free = free.entry(size).or_default();
        if time % 2 == 1 {
            free.push(offsets[index]);
        } else if let Some(offset) = free.pop() {
            offsets[index] = offset;
        } else {
            (offsets[index], total) = (total, total.saturating_add(size));
        }
    }
    (offsets, total)
}

#[cfg(test)]
mod tests {
    use flintlite_kernels::testing::Random;

    use super::*;

    #[test]
    fn blocks_alive_together_never_overlap() {
        let mut random = Random(1);
        for count in 0..80 {
            let block = |_| {
                let first = random.between(0, 30);
                Block { size: 64 * random.between(1, 20), first, last: first + random.between(0, 6) }
            };
            let blocks: Vec<_> = (0..count).map(block).collect();
            for (offsets, total) in [place(&blocks), recycle(&blocks)] {
                assert!(total >= peak(&blocks));
                for (i, j) in (0..count).flat_map(|i| (0..i).map(move |j| (i, j))) {
                    let (a, b) = (blocks[i], blocks[j]);
                    let apart = offsets[i] + a.size <= offsets[j] || offsets[j] + b.size <= offsets[i];
                    assert!((apart || a.last < b.first || b.last < a.first) && offsets[i] + a.size <= total);
                }
            }
        }
    }
}
