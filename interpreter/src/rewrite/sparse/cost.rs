//! The cost rule: estimates, in nanoseconds, of running a node sparse and dense.
//!
//! `tests/benches/sparse.rs` measures both against density. Where the two are close, dense wins.

use flintlite_kernels::sparse::pruned::Tiling;
use flintlite_kernels::sparse::{self, Kind, Product};

use crate::DataType;
use crate::ir::{Formula, FormulaSource, TensorInfo};
use crate::ops::sparse::algebra::reads_whole_lines;
use crate::ops::sparse::stored::Stored;
use crate::rewrite::Editor;

/// Turning this off, as if it were a pass, expands every node that can be.
const SWITCH: &str = "sparse-cost-rule";
/// Sparse must be expected to take at most this share of the dense time.
const MARGIN: f64 = 0.85;

const CYCLES_A_NANOSECOND: f64 = 3.0;

// For each element of a dense tensor that fits in the caches.
const FILL: f64 = 0.08;
const SCAN: f64 = 0.08;
const ELEMENTWISE: f64 = 0.17;
/// Tensors of more elements take this many times as long.
const UNCACHED: (f64, f64) = (2e6, 3.0);

// For each entry of a sparse one.
const SCATTER: f64 = 1.5;
const LOAD: f64 = 2.0;
const SORT: f64 = 10.0;
const MERGE_TURN: f64 = 6.0;
const RESULT: f64 = 4.0;
const TERM: f64 = 0.4;
const LOCATE: f64 = 4.0;

// For each node, each list that it may have to sort, and each entry into an inner loop.
const START: f64 = 500.0;
const START_SORT: f64 = 2000.0;
const START_LOOP: f64 = 40.0;

// For each multiply-add.
const DENSE_MULTIPLY: f64 = 0.023;
const LINE_MULTIPLY: f64 = 0.12;
const STRIDED_MULTIPLY: f64 = 2.5;
const PANEL_MULTIPLY: f64 = 0.022;

// For each weight of a layer, and each panel that a stored one meets.
const DENSE_WEIGHT_BYTE: f64 = 0.025;
/// Weights of so few bytes stay cached, and take this share of that.
const CACHED_WEIGHTS: (f64, f64) = (256e3, 0.5);
const STORED_WEIGHT: f64 = 0.5;

// For a pruned layer, and each of its inputs and outputs.
const START_PRUNED: f64 = 200.0;
const TRANSPOSE: f64 = 0.15;

pub(super) fn prefers_sparse(editor: &Editor, sparse: f64, dense: f64) -> bool {
    sparse < MARGIN * dense || !editor.context().settings.allows(SWITCH)
}

fn elements(shape: &[usize]) -> f64 {
    shape.iter().map(|&length| length as f64).product()
}

/// The elements of a pass over a dense tensor, weighted by where they lie.
fn traffic(shape: &[usize]) -> f64 {
    elements(shape) * if elements(shape) > UNCACHED.0 { UNCACHED.1 } else { 1.0 }
}

/// Dense nodes and pruned layers use every thread; formulas use one.
fn threaded(editor: &Editor, cost: f64) -> f64 {
    let cpu = &editor.context().cpu;
    cost / cpu.tasks_for((cost * CYCLES_A_NANOSECOND) as usize).min(cpu.threads()) as f64
}

pub(super) fn dense_elementwise(editor: &Editor, shape: &[usize]) -> f64 {
    threaded(editor, ELEMENTWISE * traffic(shape))
}

pub(super) fn dense_sum(editor: &Editor, shape: &[usize]) -> f64 {
    threaded(editor, SCAN * traffic(shape))
}

pub(super) fn dense_product(editor: &Editor, sizes: [usize; 3], weights: DataType) -> f64 {
    let multiply = if weights == DataType::I8 { DENSE_MULTIPLY / 2.0 } else { DENSE_MULTIPLY };
    let bytes = weights.bytes_for(1) as f64 * elements(&sizes[1..]);
    let reading = DENSE_WEIGHT_BYTE * bytes * if bytes < CACHED_WEIGHTS.0 { CACHED_WEIGHTS.1 } else { 1.0 };
    threaded(editor, reading.max(multiply * elements(&sizes)))
}

pub(super) fn pruned_product(editor: &Editor, sizes: [usize; 3], weights: &Stored, input: DataType) -> f64 {
    let [rows, depth, units] = sizes;
    let tiling = Tiling::new(&editor.context().cpu, sizes, false);
    let panel = |rows: usize| match rows {
        0 => 0.0,
        _ if sizes[0] == 1 && input == DataType::F32 => STORED_WEIGHT,
        _ => STORED_WEIGHT + PANEL_MULTIPLY * tiling.height_for(rows) as f64,
    };
    let each = (rows / tiling.height) as f64 * panel(tiling.height) + panel(rows % tiling.height);
    let moving = TRANSPOSE * rows as f64 * (depth as f64 + units as f64);
    START_PRUNED + threaded(editor, weights.count() as f64 * each + moving)
}

/// The cost of streaming a formula.
pub(super) struct Estimate {
    /// What its dense form takes to fill.
    filling: f64,
    /// At most this many come out.
    entries: f64,
    vanishes: bool,
    cost: f64,
}

impl Estimate {
    pub fn of(editor: &Editor, formula: &Formula) -> Self {
        Self::new(editor, formula, false)
    }

    /// For a dense result, which may start as a copy of a dense operand.
    pub fn onto_copy(editor: &Editor, formula: &Formula) -> Self {
        Self::new(editor, formula, true)
    }

    fn new(
        editor: &Editor,
        Formula { expression, sources, shape: whole }: &Formula,
        onto_copy: bool,
    ) -> Self {
        let all = elements(whole);
        let mut cost = START;
        let mut broadcasts = false;
        let mut kinds = Vec::new();
        let mut counts = Vec::new();
        for (source, shape) in sources {
            let inputs = source.inputs();
            let first = &editor.tensors[inputs[0]];
            let last = &editor.tensors[inputs[inputs.len() - 1]];
            let kind = source.kind(last);
            let (stored, loading) = match *source {
                FormulaSource::List(_, strict) => {
                    let count = first.shape.first().map_or(1.0, |&count| count as f64);
                    (count, LOAD * count + if strict { 0.0 } else { START_SORT + SORT * count })
                }
                FormulaSource::Stored(_) => {
                    (Stored::new(first).map_or(0, |stored| stored.count()) as f64, 0.0)
                }
                FormulaSource::Dense(_) if kind == Kind::Scalar => (0.0, 0.0),
                FormulaSource::Dense(_) => (elements(shape), SCAN * traffic(shape)),
            };
            let count = stored * all / elements(shape);
            cost += loading + if matches!(kind, Kind::Sparse { .. }) { MERGE_TURN * count } else { 0.0 };
            broadcasts |= kind != Kind::Scalar && elements(shape) < all;
            kinds.push(kind);
            counts.push(count as u64);
        }
        let copied = sparse::copied_operand(expression, &kinds);
        if let Some(at) = copied.filter(|&at| onto_copy && elements(&sources[at].1) == all) {
            counts[at] = 0;
        }
        let leaf = |at: usize| (counts[at], kinds[at] == Kind::Sparse { zero_fill: true });
        let (entries, vanishes) = sparse::most_entries(expression, &leaf);
        let entries = all.min(entries as f64);
        cost += entries * (RESULT + TERM * expression.size() as f64);
        if broadcasts {
            cost += START_LOOP * entries.min(elements(&whole[..whole.rank() - 1]));
        }
        Self { filling: FILL * traffic(whole), entries, vanishes, cost }
    }

    /// What SPARSE_TO_DENSE itself takes, for a formula of one list.
    pub fn scattered(&self) -> f64 {
        self.filling + SCATTER * self.entries
    }

    pub fn with_dense_result(&self) -> f64 {
        self.cost + self.scattered()
    }

    pub fn with_sum(&self, result: &[usize]) -> f64 {
        let passes = if self.vanishes { 1.0 } else { 2.0 };
        passes * (self.cost + LOCATE * self.entries) + FILL * elements(result)
    }

    /// `None` if the formula's fill may not be zero.
    pub fn with_product(&self, product: &Product, dense: &TensorInfo) -> Option<f64> {
        let in_lines = reads_whole_lines(product, dense) && product.out.element == 1;
        let each = LOCATE + product.width as f64 * if in_lines { LINE_MULTIPLY } else { STRIDED_MULTIPLY };
        let scanned = if dense.constant.is_some() { 0.0 } else { elements(&dense.shape) };
        let outputs = elements(&[product.shape[0], product.lines()[1], product.width]);
        self.vanishes
            .then_some(self.cost + each * self.entries + SCAN * scanned + 2.0 * ELEMENTWISE * outputs)
    }
}
