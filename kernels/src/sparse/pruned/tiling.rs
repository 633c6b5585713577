//! Cuts a pruned layer, or a chain of them, into panels of rows.

use super::panel::{self, Finish};
use super::{FloatPost, QuantizedPost, Weights, rows};
use crate::copy::transpose_floats;
use crate::post::Curve;
use crate::sparse::all_finite;
use crate::{Cpu, dispatch};

/// Units whose sums are transposed together.
const GROUP: usize = 32;
/// The greatest height of a panel, in vectors and in rows.
pub(super) const MOST_VECTORS: usize = 8;
const MOST_ROWS: usize = 64;
/// What the first cache holds.
const CACHED_FLOATS: usize = 8192;

/// How the work of a layer, or of a chain of them, is cut up.
#[derive(Clone, Copy)]
pub struct Tiling {
    lanes: usize,
    /// Rows in a whole panel.
    pub height: usize,
    /// Lines of a panel, of the staging area, and of the sums that are transposed together.
    lines: [usize; 3],
    /// Threads share each panel's units, since there are too few panels to go round.
    shares_units: bool,
}

impl Tiling {
    /// A chain gives its greatest depth and units. It and a quantized layer must be `staged`.
    pub fn new(cpu: &Cpu, [rows, depth, units]: [usize; 3], staged: bool) -> Self {
        let lanes = cpu.isa.lanes();
        let tallest = MOST_ROWS.min(MOST_VECTORS * lanes);
        // The tallest panel pays only while it fits in the first cache.
        let is_tall = depth.saturating_mul(tallest) <= CACHED_FLOATS && rows >= 2 * tallest;
        let height = match lanes {
            // The portable path has one height, to keep its code small.
            4 => 4,
            _ if is_tall => tallest,
            _ => rows.clamp(lanes, tallest / 2).next_power_of_two(),
        };
        let shares_units = rows.div_ceil(height) < cpu.threads() && cpu.threads() > 1;
        let lines =
            [depth, if staged { depth.max(units) } else { 0 }, if shares_units { units } else { GROUP }];
        Self { lanes, height, lines, shares_units }
    }

    /// Floats of scratch, for each thread.
    pub fn scratch(&self) -> usize {
        self.lines.into_iter().fold(0, usize::saturating_add).saturating_mul(self.height)
    }

    /// The height of a panel of so many rows: the last one may be lower.
    pub fn height_for(&self, rows: usize) -> usize {
        rows.clamp(self.lanes, self.height).next_power_of_two()
    }

    /// Calls `task(first row, panel, its outputs)`. `weights` is how many a panel meets.
    fn for_each_panel<T: Send>(
        &self,
        cpu: &Cpu,
        [weights, units]: [usize; 2],
        scratch: &mut [f32],
        out: &mut [T],
        task: Task<T>,
    ) {
        let size = self.height * units;
        let panels = |first: usize, part: &mut [T], scratch: &mut [f32]| {
            for (index, out) in (first..).zip(part.chunks_mut(size)) {
                let rows = out.len() / units;
                let height = self.height_for(out.len() / units);
                let (lines, rest) = scratch.split_at_mut(self.lines[0] * height);
                let (staging, rest) = rest.split_at_mut(self.lines[1] * height);
                let sums = &mut rest[..self.lines[2] * height];
                let shared = self.shares_units;
                task(index * self.height, Panel { cpu, rows, height, shared, lines, staging, sums }, out);
            }
        };
        if self.shares_units {
            return panels(0, out, scratch);
        }
        cpu.split_with(out, size, weights * (self.height / self.lanes) + size, scratch, panels);
    }

    /// Runs float layers one on the result of the other. Only the last may have a residual or a
    /// curve, and one row may have only one layer.
    pub fn floats(
        &self,
        cpu: &Cpu,
        chain: &[(Weights, FloatPost)],
        input: &[f32],
        scratch: &mut [f32],
        out: &mut [f32],
    ) {
        let ((last, post), earlier) = chain.split_last().expect("a layer");
        let isa = cpu.isa;
        let depth = chain[0].0.pattern.depth;
        let units = last.pattern.units();
        let all_rows = input.len() / depth;
        let work = chain.iter().map(|layer| layer.0.values.len()).sum();
        self.for_each_panel(cpu, [work, units], scratch, out, &|first, mut panel, out| {
            let rows = panel.rows;
            let input = &input[first * depth..][..panel.rows * depth];
            let mut finite = all_finite(isa, input);
            if all_rows == 1 {
                cpu.split(out, 1, work / units, |first, out| panel::one_row(last, input, post, first, out));
                if !finite {
                    last.spoil(input, 1, out, 1);
                }
            } else {
                panel.pack(input);
                for (weights, post) in earlier {
                    finite = panel.advance(weights, post, finite);
                }
                panel.unpack(last, Finish::Float(post), out);
                for row in (0..rows).filter(|_| !finite) {
                    last.spoil(&panel.lines[row..], panel.height, &mut out[row * units..], 1);
                }
            }
            if let Some((residual, clamp)) = post.residual {
                let width = residual.len() / all_rows;
                let residual = &residual[first * width..][..rows * width];
                // Where the rows are whole, a panel of them is one long row.
                let widths = if width == units { [out.len(); 2] } else { [width, units] };
                dispatch!(isa, |s| rows::add_residual(s, residual, clamp, widths, out));
            }
            if post.curve != Curve::None {
                dispatch!(isa, |s| rows::apply_curve(s, post.curve, units, out));
            }
        });
    }

    pub fn quantized(
        &self,
        cpu: &Cpu,
        (weights, post): (&Weights, &QuantizedPost),
        input: &[i8],
        scratch: &mut [f32],
        out: &mut [i8],
    ) {
        let depth = weights.pattern.depth;
        let units = weights.pattern.units();
        self.for_each_panel(cpu, [weights.values.len(), units], scratch, out, &|first, mut panel, out| {
            let staging = std::mem::take(&mut panel.staging);
            let input = &input[first * depth..][..panel.rows * depth];
            for (word, &value) in staging.iter_mut().zip(input) {
                *word = f32::from_bits((i32::from(value) - post.input_zero_point) as u32);
            }
            panel.pack(&staging[..input.len()]);
            panel.unpack(weights, Finish::Quantized(post), staging);
            out.iter_mut().zip(staging).for_each(|(out, word)| *out = word.to_bits() as i8);
        });
    }
}

type Task<'a, T> = &'a (dyn Fn(usize, Panel, &mut [T]) + Sync);

/// Some rows of the input, with one line for each step along the depth. Spare lanes hold anything.
struct Panel<'a> {
    cpu: &'a Cpu,
    rows: usize,
    height: usize,
    shared: bool,
    lines: &'a mut [f32],
    staging: &'a mut [f32],
    sums: &'a mut [f32],
}

impl Panel<'_> {
    fn pack(&mut self, input: &[f32]) {
        let depth = input.len() / self.rows;
        transpose_floats(self.cpu.isa, [self.rows, depth], (input, depth), (self.lines, self.height));
    }

    /// Computes the lines of the units from `first` on.
    fn multiply(&self, weights: &Weights, finish: Finish, first: usize, out: &mut [f32]) {
        let isa = self.cpu.isa;
        let lines = &*self.lines;
        let height = self.height;
        let part = |skipped: usize, out: &mut [f32]| {
            panel::sums(isa, weights, (lines, height), finish, first + skipped, out)
        };
        if self.shared {
            self.cpu.split(out, height, weights.values.len() / weights.pattern.units() * height / 8, part);
        } else {
            part(0, out);
        }
    }

    /// Replaces the lines with a layer's results. Takes and tells whether all lines are finite.
    fn advance(&mut self, weights: &Weights, post: &FloatPost, finite: bool) -> bool {
        let next = std::mem::take(&mut self.staging);
        let height = self.height;
        let len = weights.pattern.units() * height;
        self.multiply(weights, Finish::Float(post), 0, &mut next[..len]);
        for row in (0..self.rows).filter(|_| !finite) {
            weights.spoil(&self.lines[row..], height, &mut next[row..], height);
        }
        self.staging = std::mem::replace(&mut self.lines, next);
        all_finite(self.cpu.isa, &self.lines[..len])
    }

    /// Computes every unit, as rows.
    fn unpack(&mut self, weights: &Weights, finish: Finish, out: &mut [f32]) {
        let sums = std::mem::take(&mut self.sums);
        let height = self.height;
        let units = weights.pattern.units();
        let group = sums.len() / height;
        for first in (0..units).step_by(group) {
            let count = group.min(units - first);
            self.multiply(weights, finish, first, &mut sums[..count * height]);
            transpose_floats(self.cpu.isa, [count, self.rows], (sums, height), (&mut out[first..], units));
        }
    }
}
