//! The plan of a product: its kernel, its blocks, and where its weights are packed.

use std::ops::Range;

use smallvec::SmallVec;

use super::grid::block_size;
use super::grouped::Depthwise;
use super::mac::{Flush, Word};
use super::microkernel::{Cover, Microkernel};
use super::panels::Panels;
use super::stage::Stage;
use super::sweep::SweepFn;
use super::winograd::Winograd;
use super::{Order, Problem, WeightFormat, nibbles};
use crate::arch::TUNING;
use crate::simd::MOST_LANES;
use crate::window::{Axis, Window};
use crate::{Cpu, Isa, NoKernel};

/// Weights past this size are not packed whole, unless their graph is [weight-bound](Problem::weight_bound).
pub const WHOLE_BYTES: usize = 1 << 20;
/// Where packing anew at each run costs only a few percent, just this much of a layer's integers is kept.
const SMALL_BYTES: usize = 48 << 10;
/// With more rows that is so even for the quickest kernels.
const MANY_ROWS: usize = 256;
/// Too many rows for dot products to wait on memory alone, and too few to hide the cost of packing.
const AWKWARD_ROWS: Range<usize> = 2..64;
/// The rows that pass through a panel while it is in the first-level cache.
const BLOCK_ROWS: usize = 192;
/// Fewer rows do not repay a thread's reading all the weights, and packing them takes half as many again.
const LEAST_ROWS: usize = 40;
/// The input that stays in the second-level cache while all panels pass by.
const RESIDENT_BYTES: usize = 320 << 10;

/// With more rows it pays to pack weights that are stored by depth.
const MOST_ROWS_BY_DEPTH: f32 = 2.0;
/// With the widest vectors, each further pass of rows over the weights would wait on the second-level cache.
const MOST_WIDE_DOT_ROWS: f32 = 8.0;
/// What it costs a column, in multiply-adds of vectors, to finish a dot product, to start a run of one, and
/// to start a panel.
const DOT_COST: f32 = 6.0;
const RUN_COST: f32 = 4.0;
const PANEL_COST: f32 = 6.0;

#[derive(Clone)]
pub(crate) enum Method {
    /// All panels are packed first.
    Packed,
    /// Each thread packs a panel, uses it, and packs the next in its place.
    Panels,
    /// Columns are read as they are stored.
    Dots,
    Winograd(Box<Winograd>),
    /// A run that it cannot take goes by [`Method::Panels`].
    Depthwise(Box<Depthwise>),
}

/// A planned matrix product or convolution.
#[derive(Clone)]
pub struct Product {
    pub(crate) isa: Isa,
    pub(crate) kernel: &'static Microkernel,
    pub(crate) stage: Stage,
    pub(crate) panels: Panels,
    pub(crate) method: Method,
    pub(crate) threads: usize,
    /// The weights of a stored column, and the first that ever meets the input.
    pub(crate) stored_depth: usize,
    pub(crate) first_weight: usize,
    /// Even all its pixels make just one task.
    pub(crate) is_small: bool,
    /// The bytes of its output if that is one task and one block, else 0.
    pub(crate) lone_block: usize,
    /// Of a full block's rows.
    pub(crate) offsets: SmallVec<[u32; 4]>,
    pub(crate) cover: Cover,
    /// The kernel's, if the plan suits it.
    pub(crate) sweep: Option<SweepFn>,
}

impl Product {
    /// A plan for one thread may run inside another kernel's task.
    /// Only byte weights can give an output of bytes or shorts.
    pub fn new(isa: Isa, threads: usize, problem: &Problem) -> Result<Self, NoKernel> {
        Self::planned(isa, threads, problem, false)
    }

    /// A plan for weights that are packed once and serve many runs, whatever their size.
    pub fn with_packed_weights(isa: Isa, threads: usize, problem: &Problem) -> Result<Self, NoKernel> {
        Self::planned(isa, threads, problem, true)
    }

    fn planned(isa: Isa, threads: usize, problem: &Problem, packed: bool) -> Result<Self, NoKernel> {
        if let WeightFormat::Nibbles { block } = problem.format {
            assert!(
                block > 0 && block.is_multiple_of(nibbles::BLOCK) && problem.depth().is_multiple_of(block)
            );
        }
        let kernel = Microkernel::find(isa, problem)?;
        let depthwise = Depthwise::new(isa, threads, problem).filter(|_| !packed);
        let winograd = Winograd::new(isa, kernel, threads, problem).filter(|_| !packed);
        let stored_depth = problem.depth();
        let (problem, first_weight) =
            if depthwise.is_some() || winograd.is_some() { (*problem, 0) } else { trimmed(problem) };
        let problem = &flattened(&problem);
        let staged = |rows| {
            Stage::new(problem, kernel.word, block_size(&problem.window, rows, kernel.height()))
                .spanning_images(rows, 2 * RESIDENT_BYTES)
        };
        let stage = staged(BLOCK_ROWS);
        let panels = Panels::new(kernel, &stage);
        let mut this = Self {
            isa,
            kernel,
            stage,
            panels,
            method: Method::Packed,
            threads,
            stored_depth,
            first_weight,
            is_small: false,
            lone_block: 0,
            offsets: SmallVec::new(),
            cover: Cover::default(),
            sweep: None,
        };
        if let Some(depthwise) = depthwise {
            return Ok(Self { method: Method::Depthwise(Box::new(depthwise)), ..this }.with_rows());
        }
        if let Some(winograd) = winograd {
            return Ok(Self { method: Method::Winograd(Box::new(winograd)), ..this });
        }
        let pixels = problem.window.pixels();
        let bytes = this.panels.len().saturating_mul(4);
        let kept = packed || problem.constant && bytes <= this.kept_bytes();
        let row_bytes = this.stage.footprint() / this.stage.pixels();
        let resident = (RESIDENT_BYTES / row_bytes.max(1)).clamp(TUNING.repacked_rows, 8 * BLOCK_ROWS);
        let one_block = staged(resident).pixels() >= pixels;
        let (method, mut rows, least_rows) = if !packed && this.prefers_dots(kept) {
            (Method::Dots, resident, usize::MAX)
        } else if !kept && (one_block && bytes > SMALL_BYTES || bytes > WHOLE_BYTES) {
            (Method::Panels, resident, LEAST_ROWS * 3 / 2)
        } else if problem.columns < threads * kernel.width() {
            (Method::Packed, BLOCK_ROWS, kernel.height())
        } else {
            (Method::Packed, BLOCK_ROWS, LEAST_ROWS)
        };
        (this.method, this.is_small) = (method, Cpu::tasks_on(threads, this.work(pixels)) == 1);
        // Threads divide the rows if they can, as the layers before and after do. Each then reads all weights.
        if pixels / threads >= least_rows && !this.is_small {
            rows = pixels.div_ceil(pixels.div_ceil(rows).next_multiple_of(threads));
        }
        if rows != BLOCK_ROWS {
            this.stage = staged(rows);
            this.panels = Panels::new(kernel, &this.stage);
        }
        if this.is_small && this.stage.pixels() == pixels {
            this.lone_block = pixels.saturating_mul(problem.columns).saturating_mul(problem.output.bytes());
        }
        let is_one_run = problem.groups == 1 && this.stage.runs.count() == 1;
        this.sweep = kernel.sweep.filter(|_| is_one_run && matches!(this.method, Method::Packed));
        Ok(this.with_rows())
    }

    /// Works out what the rows of all blocks have in common.
    fn with_rows(mut self) -> Self {
        self.offsets = smallvec::smallvec![0; self.stage.pixels()];
        self.cover = self.kernel.cover(self.offsets.len());
        self.stage.fill_offsets(&mut self.offsets);
        self
    }

    fn kept_bytes(&self) -> usize {
        let rows = self.problem().window.pixels();
        match self.kernel.word {
            // Their point is to save memory.
            _ if self.problem().format == WeightFormat::ScaledBytes => SMALL_BYTES,
            _ if keeps_any_size(self.problem()) => usize::MAX,
            // They have no dot products to fall back on.
            Word::Halves if rows == 1 => WHOLE_BYTES,
            _ if self.problem().frugal && !AWKWARD_ROWS.contains(&rows) => SMALL_BYTES,
            Word::Float | Word::Halves => WHOLE_BYTES,
            Word::Quad { .. } if self.kernel.flush == Flush::Never && (5..=MANY_ROWS).contains(&rows) => {
                WHOLE_BYTES
            }
            Word::Quad { .. } if rows <= 4 && self.streams() => WHOLE_BYTES,
            // A few rows cannot repay packing at each run, and dot products need none.
            _ if rows <= 4 => WHOLE_BYTES / 4,
            _ => SMALL_BYTES,
        }
    }

    /// Compares costs in multiply-adds of vectors.
    fn prefers_dots(&self, kept: bool) -> bool {
        let problem = self.problem();
        let runs = self.stage.runs;
        let lanes = self.kernel.lanes as f32;
        let rows = problem.window.pixels() as f32;
        let words = runs.count() as f32 * runs.words as f32;
        let costs = match self.kernel.word {
            Word::Float => TUNING.float_products,
            Word::Halves => return false,
            _ if self.kernel.flush == Flush::Blocks => TUNING.nibble_products,
            Word::Pair => TUNING.pair_products,
            Word::Quad { .. } => TUNING.quad_products,
        };
        if problem.order == Order::ByDepth {
            return runs.count() == 1 && rows <= MOST_ROWS_BY_DEPTH && !kept && self.isa.has_vectors();
        }
        let each_run = match runs.words % self.kernel.lanes {
            0 => RUN_COST,
            _ if self.kernel.word == Word::Float
                || runs.count() == 1 && problem.columns > 2 * self.kernel.lanes =>
            {
                2.0 * RUN_COST
            }
            // Integers that do not fill a vector are copied out first.
            _ => 5.0 * RUN_COST,
        };
        let each_word = if rows > 1.0 { costs.shared_dot } else { costs.dot };
        let dots = rows * (words * each_word + (DOT_COST + each_run * runs.count() as f32) * lanes);
        let tiles = words * (rows.max(costs.least_rows) + if kept { 0.0 } else { costs.packing })
            + PANEL_COST * lanes;
        self.kernel.flush != Flush::Wide
            && self.isa.has_vectors()
            && !(kept && self.streams() && problem.columns > self.kernel.lanes)
            && !(self.kernel.lanes == MOST_LANES && rows > MOST_WIDE_DOT_ROWS)
            && dots < tiles
    }

    /// With the widest vectors even one row keeps up with memory, and packed weights stream best.
    fn streams(&self) -> bool {
        self.kernel.lanes == MOST_LANES && (self.kernel.flush == Flush::Never || self.kernel.compact)
    }

    pub fn problem(&self) -> &Problem {
        &self.stage.problem
    }

    pub fn name(&self) -> &'static str {
        match &self.method {
            Method::Packed | Method::Panels => self.kernel.name,
            Method::Depthwise(_) => "depthwise",
            Method::Dots => "dot products",
            Method::Winograd(winograd) => winograd.name(),
        }
    }

    /// The words that [`Product::pack`] fills. It is 0 where the weights are read as they are.
    pub fn packed_len(&self) -> usize {
        if matches!(self.method, Method::Packed) { self.panels.len() } else { 0 }
    }

    /// Whether packed constants are worth their memory between runs.
    pub fn keeps_packed(&self) -> bool {
        self.packed_len() <= self.kept_bytes() / 4
    }

    /// The words that [`Product::sum_columns`] fills. It is 0 where no sums are needed.
    pub fn sums_len(&self) -> usize {
        if matches!(self.kernel.word, Word::Quad { .. }) { self.problem().columns } else { 0 }
    }

    /// Equal for plans that pack the same weights in the same way.
    pub fn packing(&self) -> impl PartialEq + Send + use<> {
        let Problem { groups, columns, format, order, .. } = *self.problem();
        let layout = [self.stored_depth, self.first_weight, self.stage.runs.count(), self.stage.runs.values];
        (self.kernel.name, groups, columns, format, order, layout)
    }

    /// The words of scratch that a run takes.
    pub fn scratch_len(&self) -> usize {
        let plain =
            self.thread_scratch().saturating_mul(self.threads).saturating_add(self.image_ranges_len());
        match &self.method {
            Method::Winograd(winograd) => winograd.scratch_len(),
            Method::Depthwise(depthwise) => depthwise.scratch_len().max(plain),
            _ => plain,
        }
    }

    /// A staged block, then a panel if it is packed there.
    pub(crate) fn thread_scratch(&self) -> usize {
        let columns =
            if matches!(self.method, Method::Panels | Method::Depthwise(_)) { self.panels.width } else { 0 };
        self.stage.scratch.saturating_add(self.panels.len_of(columns.next_multiple_of(MOST_LANES)))
    }

    pub(crate) fn image_ranges_len(&self) -> usize {
        if self.stage.ranges_images() {
            (2 * self.problem().window.batch).next_multiple_of(MOST_LANES)
        } else {
            0
        }
    }

    /// About the cycles that `rows` rows take.
    pub(crate) fn work(&self, rows: usize) -> usize {
        let finishing = if self.problem().format.is_float() { 2 } else { 5 };
        let each = self.panels.len() / 2 + finishing * self.problem().columns.max(2 * self.kernel.lanes);
        let reading =
            self.problem().format.bytes_for(self.problem().depth().min(1 << 24)) / TUNING.bytes_a_cycle;
        (each / self.kernel.lanes).saturating_mul(rows).max(reading.saturating_mul(self.problem().columns))
    }
}

/// Whether packing at each run would add much to the whole graph's time.
pub(super) fn keeps_any_size(problem: &Problem) -> bool {
    problem.constant && problem.weight_bound && problem.window.pixels() < AWKWARD_ROWS.end
}

/// Leaves out taps that only ever lie on padding, as long as each column's other weights stay together.
/// Also gives the first of those weights.
fn trimmed(problem: &Problem) -> (Problem, usize) {
    let Window { y, x, channels, .. } = problem.window;
    // A window of one tap would be quantized by other ranges.
    if problem.order != Order::ByColumn || problem.is_dynamic() {
        return (*problem, 0);
    }
    let (y, rows_skipped) = y.trimmed();
    let (trimmed_x, taps_skipped) = if y.taps == 1 { x.trimmed() } else { (x, 0) };
    let first = (rows_skipped * x.taps + taps_skipped) * (channels / problem.groups);
    (Problem { window: Window { y, x: trimmed_x, ..problem.window }, ..*problem }, first)
}

/// Makes all the pixels one line, if each has a run of the input to itself.
fn flattened(problem: &Problem) -> Problem {
    let Window { y, x, channels, .. } = problem.window;
    let pointwise = |axis: Axis| axis == Axis::pointwise(axis.input);
    let spans_input =
        |axis: Axis| axis == Axis { output: 1, taps: axis.input, ..Axis::pointwise(axis.input) };
    let channels = if spans_input(y) && spans_input(x) && problem.groups == 1 {
        problem.depth()
    } else if pointwise(y) && pointwise(x) || channels == 0 {
        // Without channels, no number of taps adds anything.
        channels
    } else {
        return *problem;
    };
    let x = Axis::pointwise(problem.window.pixels());
    Problem { window: Window { batch: 1, y: Axis::pointwise(1), x, channels }, ..*problem }
}
