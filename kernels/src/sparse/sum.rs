//! Sums a stream of entries along some axes.

use smallvec::SmallVec;

#[derive(Clone)]
pub struct Sum {
    /// Runs of axes, innermost first: each has a length, and its step in the output, 0 if summed.
    runs: SmallVec<[(u64, u64); 8]>,
}

impl Sum {
    /// Each axis, outermost first, is a length and whether it is summed.
    pub fn new(axes: impl DoubleEndedIterator<Item = (usize, bool)>) -> Self {
        let mut runs = SmallVec::<[(u64, u64); 8]>::new();
        let mut step = 1;
        for (length, summed) in
            axes.rev().map(|(length, summed)| (length as u64, summed)).filter(|axis| axis.0 != 1)
        {
            match runs.last_mut() {
                Some(inner) if (inner.1 == 0) == summed => inner.0 *= length,
                _ => runs.push((length, if summed { 0 } else { step })),
            }
            step *= if summed { 1 } else { length };
        }
        if runs.is_empty() {
            runs.push((1, 0));
        }
        Self { runs }
    }

    fn target(&self, mut offset: u64) -> usize {
        let (outermost, inner) = self.runs.split_last().expect("at least one run");
        let mut target = 0;
        for &(length, step) in inner {
            (target, offset) = (target + offset % length * step, offset / length);
        }
        (target + offset * outermost.1) as usize
    }

    pub fn add(&self, offsets: &[u64], values: &[f32], out: &mut [f32]) {
        // Neighbours with one target are summed apart, which keeps the rounding error of long sums low.
        let mut current = 0;
        let mut partial = 0.0;
        for (&offset, &value) in offsets.iter().zip(values) {
            let target = self.target(offset);
            if target != current {
                out[current] += partial;
                (current, partial) = (target, 0.0);
            }
            partial += value;
        }
        out[current] += partial;
    }

    /// Counts the entries of each sum, for [`Sum::start_with_fill`]. `out` starts as zeros.
    pub fn count(&self, offsets: &[u64], out: &mut [f32]) {
        let counts: &mut [u32] = bytemuck::cast_slice_mut(out);
        for target in offsets.iter().map(|&offset| self.target(offset)) {
            counts[target] = counts[target].saturating_add(1);
        }
    }

    /// Turns each count into the sum of the elements that have no entry.
    pub fn start_with_fill(&self, fill: f32, out: &mut [f32]) {
        let terms: u64 = self.runs.iter().filter(|run| run.1 == 0).map(|run| run.0).product();
        for sum in out {
            let unstored = terms - u64::from(sum.to_bits());
            *sum = if unstored == 0 { 0.0 } else { fill * unstored as f32 };
        }
    }
}
