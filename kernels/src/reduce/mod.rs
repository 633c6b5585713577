//! Combining and ranking the elements along axes.

mod extremes;
mod fold;
pub(crate) mod lanes;
mod pairs;
mod plain;
pub(crate) mod planes;
mod product;
mod rank;
mod scan;
#[cfg(test)]
mod tests;
mod vector;

pub use extremes::{Extreme, arg_extreme};
pub use fold::{Fold, Reducer};
pub use pairs::unzip;
pub use product::wide_product;
pub use rank::{Ranked, sort_ranked, top_k, top_k_room};
pub use scan::Scan;
use smallvec::SmallVec;

use crate::Cpu;

/// So many adjacent elements keep a vector loop busy.
const WIDE: usize = 32;

/// A tensor seen as `[outer, len, inner]`, to work along its middle axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extent {
    pub outer: usize,
    pub len: usize,
    pub inner: usize,
}

impl Extent {
    pub fn around(shape: &[usize], axis: usize) -> Self {
        Self { outer: product(&shape[..axis]), len: shape[axis], inner: product(&shape[axis + 1..]) }
    }

    /// How many lines run along the middle axis.
    pub fn lines(self) -> usize {
        self.outer.saturating_mul(self.inner)
    }

    /// Shares out the lines. `task` gets the element that some lines start at, and their results of
    /// `width` values each. The lines are whole rows if `inner` is 1, else neighbouring columns.
    fn split<T: Send>(
        self,
        cpu: &Cpu,
        results: &mut [T],
        width: usize,
        task: impl Fn(usize, &mut [T]) + Sync,
    ) {
        let Self { len, inner, .. } = self;
        if inner == 1 {
            return cpu.split(results, width, 8 + len / 8, |first, part| task(first * len, part));
        }
        // Threads sweep wide strips faster than narrow ones.
        let strip = (self.lines() / cpu.threads()).clamp(1, 1024).next_multiple_of(16);
        cpu.split(results, strip * width, len.saturating_mul(strip / 8), |first, mut part| {
            let mut line = first * strip;
            while !part.is_empty() {
                let count = (inner - line % inner).min(part.len() / width);
                let (columns, rest) = part.split_at_mut(count * width);
                task(line / inner * len * inner + line % inner, columns);
                (line, part) = (line + count, rest);
            }
        });
    }
}

fn product(lengths: &[usize]) -> usize {
    lengths.iter().fold(1, |count, &length| usize::saturating_mul(count, length))
}

/// A reduction over any set of axes, as passes over one axis each.
pub struct Reduction {
    passes: SmallVec<[Extent; 2]>,
}

impl Reduction {
    pub fn new(shape: &[usize], reduced: &[bool]) -> Self {
        // Neighbouring axes of one kind merge. Kept ones take the even places.
        let mut runs = SmallVec::<[usize; 8]>::from_slice(&[1]);
        for (&length, &reduced) in shape.iter().zip(reduced).filter(|axis| *axis.0 != 1) {
            if reduced != runs.len().is_multiple_of(2) {
                runs.push(1);
            }
            let last = runs.len() - 1;
            runs[last] = runs[last].saturating_mul(length);
        }
        let mut passes = SmallVec::new();
        if runs.len() == 1 || runs.contains(&0) {
            let inner = runs.iter().step_by(2).fold(1, |count, &length| usize::saturating_mul(count, length));
            passes.push(Extent { outer: 1, len: usize::from(!runs.contains(&0)), inner });
            return Self { passes };
        }
        // The first pass reads everything, so it should fill vectors. After that, the longest axis leaves least.
        let merit = |runs: &[usize], axis: usize| {
            let Extent { len, inner, .. } = Extent::around(runs, axis);
            (if inner == 1 { len } else { inner } >= WIDE, len)
        };
        while let Some(axis) =
            (1..runs.len()).step_by(2).filter(|&at| runs[at] > 1).max_by_key(|&at| merit(&runs, at))
        {
            let Extent { outer, len, inner } = Extent::around(&runs, axis);
            let parts = 1 << len.trailing_zeros().min(4);
            if len >= 256 && parts > 1 && (2..16).contains(&inner) {
                // Several narrow rows side by side fill the vectors.
                passes.push(Extent { outer, len: len / parts, inner: inner * parts });
                runs[axis] = parts;
            } else if len >= 1 << 15 && parts > 1 && outer < 4 {
                // Parts of a long axis give the threads something to share.
                passes.push(Extent { outer: outer * parts, len: len / parts, inner });
                runs[axis] = parts;
            } else {
                passes.push(Extent { outer, len, inner });
                runs[axis] = 1;
            }
        }
        Self { passes }
    }

    /// How many partial results [`Reduction::run`] keeps in its scratch.
    pub fn partials(&self) -> usize {
        self.passes.iter().rev().skip(1).map(|pass| pass.lines()).fold(0, usize::saturating_add)
    }

    /// Each result starts from the value `start`. Scratch and output hold `reducer.gives()`.
    pub fn run(
        &self,
        cpu: &Cpu,
        reducer: Reducer,
        start: &[u8],
        input: &[u8],
        scratch: &mut [u8],
        output: &mut [u8],
    ) {
        let Some((last, earlier)) = self.passes.split_last() else { return };
        let mut reducer = reducer;
        let mut input = input;
        let mut scratch = scratch;
        for pass in earlier {
            let (partials, rest) = scratch.split_at_mut(pass.lines() * reducer.gives().width());
            reduce(cpu, reducer, reducer.identity(), *pass, input, partials);
            (reducer, input, scratch) = (reducer.of_results(), partials, rest);
        }
        reduce(cpu, reducer, start, *last, input, output);
    }
}

fn reduce(cpu: &Cpu, reducer: Reducer, start: &[u8], extent: Extent, input: &[u8], output: &mut [u8]) {
    extent.split(cpu, output, start.len(), |first, results| {
        fill(results, start);
        if extent.len > 0 {
            reducer.apply(
                cpu.isa,
                &input[first * reducer.takes().width()..],
                extent.len,
                extent.inner,
                results,
            );
        }
    });
}

/// Fills aligned bytes with a value of 1, 2, 4 or 8 bytes.
pub fn fill(bytes: &mut [u8], value: &[u8]) {
    fn with<T: bytemuck::Pod>(bytes: &mut [u8], value: &[u8]) {
        bytemuck::cast_slice_mut(bytes).fill(bytemuck::pod_read_unaligned::<T>(value));
    }
    match value.len() {
        _ if bytes.is_empty() => {}
        1 => with::<u8>(bytes, value),
        2 => with::<u16>(bytes, value),
        4 => with::<u32>(bytes, value),
        _ => with::<u64>(bytes, value),
    }
}
