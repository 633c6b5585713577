//! What Flintlite can run, and how it runs a model, as plain data for tools.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::registry::Rows;
pub use super::selection::{Selection, selection};
use crate::ir::OpKey;
use crate::memory::{Place, Region};
use crate::op::{Op, Site, Step};
use crate::plan::StepView;
use crate::{ErrorKind, Model, Options, Result, Runner};

/// An op that Flintlite has.
#[non_exhaustive]
pub struct OpRow {
    /// As files name it.
    pub name: &'static str,
    /// Whether it is no builtin op.
    pub is_custom: bool,
    /// The types that it takes, in words.
    pub types: &'static str,
    /// Whether LiteRT lacks it.
    pub beyond_litert: bool,
}

/// Every op that a file can name, in order of name.
pub fn operators() -> Vec<OpRow> {
    let row = |op: &Op| OpRow {
        name: op.key.name(),
        is_custom: matches!(op.key, OpKey::Custom(_)),
        types: op.types,
        beyond_litert: op.beyond_litert,
    };
    let mut rows: Vec<_> =
        Rows::all().ops.iter().filter(|op| !matches!(op.key, OpKey::Internal(_))).map(row).collect();
    rows.sort_by_key(|row| (row.is_custom, row.name));
    rows
}

/// The names of the graph rewrites, in the order that they run.
pub fn rewrites() -> Vec<&'static str> {
    Rows::all().passes.iter().map(|pass| pass.name).collect()
}

/// Nodes of one op that cannot run, for one reason.
#[non_exhaustive]
pub struct Gap {
    /// The op's name.
    pub op: String,
    /// Why they cannot run.
    pub reason: String,
    /// How many they are.
    pub nodes: usize,
}

/// Every unsupported op, type or option in any subgraph, in order of op.
///
/// The file's hints stand in for shapes that are known only while running, so other faults are left out.
pub fn gaps(model: &Model, options: &Options) -> Result<Vec<Gap>> {
    let context = model.context(options)?;
    let mut counts = BTreeMap::<_, usize>::new();
    for graph in context.graphs.iter() {
        let site = Site { context: &context, subgraph: graph.index, depth: 0 };
        let mut tensors = graph.tensors.clone();
        for node in &graph.nodes {
            let error = Step::unchecked(node.clone()).plan(&mut tensors, site).err();
            node.outputs.iter().for_each(|&id| tensors[id].dynamic = false);
            // A fault in a called subgraph has a place, and is listed at its own node.
            if let Some(error) =
                error.filter(|error| error.kind() == ErrorKind::Unsupported && error.place().is_none())
            {
                let reason = error.to_string();
                *counts.entry((node.name().to_string(), reason)).or_default() += 1;
            }
        }
    }
    Ok(counts.into_iter().map(|((op, reason), nodes)| Gap { op, reason, nodes }).collect())
}

/// One step of a plan: a node, or several that are fused.
#[non_exhaustive]
pub struct StepRow {
    /// The op's name.
    pub op: String,
    /// Empty for an op with one kernel.
    pub kernel: &'static str,
    /// The file's nodes that it stands for.
    pub sources: Vec<usize>,
    /// Of the inputs that are not omitted.
    pub input_shapes: Vec<Vec<usize>>,
    /// Of the outputs.
    pub output_shapes: Vec<Vec<usize>>,
    /// It is prepared while running.
    pub deferred: bool,
    /// Its work, if it is a convolution or a matrix product.
    pub multiply_adds: u64,
    /// Its start and duration in the last profiled invoke. A step that only gives bytes another name has none.
    pub timing: Option<(Instant, Duration)>,
}

/// The steps of an allocated entry point. Deferred ones appear as they last ran, and so may be fused.
pub fn steps(runner: &Runner) -> Vec<StepRow> {
    let mut rows = Vec::new();
    runner.program.visit_steps(&mut |StepView { node, tensors, requests, deferred, timing }| {
        let shape = |id: usize| tensors[id].shape.to_vec();
        rows.push(StepRow {
            op: node.name().into(),
            kernel: requests.kernel_name,
            sources: node.sources.to_vec(),
            input_shapes: node.reads().map(shape).collect(),
            output_shapes: node.outputs.iter().copied().map(shape).collect(),
            deferred,
            multiply_adds: requests.multiply_adds,
            timing,
        });
    });
    rows
}

/// The block of memory that intermediate tensors share.
#[non_exhaustive]
pub struct Arena {
    /// Its size.
    pub bytes: usize,
    /// The most bytes alive at once, scratch included.
    pub peak: usize,
    /// What lies in it.
    pub blocks: Vec<ArenaBlock>,
}

/// A tensor, or a step's scratch, in the [`Arena`].
#[non_exhaustive]
pub struct ArenaBlock {
    /// `None` for scratch. Indices past the file's are tensors that rewrites made.
    pub tensor: Option<usize>,
    /// From the arena's start.
    pub offset: usize,
    /// Its size.
    pub bytes: usize,
    /// The step that writes it.
    pub first_step: usize,
    /// The last step that reads it.
    pub last_step: usize,
}

/// `None` until the entry point is allocated.
pub fn arena(runner: &Runner) -> Option<Arena> {
    let layout = runner.program.layout()?;
    let mut blocks = Vec::new();
    for (id, tensor) in runner.program.tensors.iter().enumerate().filter(|(id, _)| layout.roots[*id] == *id) {
        if let (Place::Arena(offset), (first_step, last_step)) = (layout.places[id], layout.lifetimes[id]) {
            blocks.push(ArenaBlock {
                tensor: Some(id),
                offset,
                bytes: tensor.byte_len(),
                first_step,
                last_step,
            });
        }
    }
    for (step, &Region { offset, len: bytes }) in
        layout.scratch.iter().enumerate().filter(|(_, it)| it.len > 0)
    {
        blocks.push(ArenaBlock { tensor: None, offset, bytes, first_step: step, last_step: step });
    }
    Some(Arena { bytes: layout.arena, peak: layout.peak, blocks })
}
