//! What Flintlite can run, and how it runs a model, as plain data for tools.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::memory::Place;
use crate::ops::{self, Key};
use crate::program::{Site, Step};
use crate::{ErrorKind, Model, Options, Result, Runner, rewrite};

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
    let row = |op: &ops::Op| OpRow {
        name: op.name(),
        is_custom: matches!(op.key, Key::Custom(_)),
        types: op.types,
        beyond_litert: op.beyond_litert,
    };
    let mut rows: Vec<_> = ops::all().map(row).collect();
    rows.sort_by_key(|row| (row.is_custom, row.name));
    rows
}

/// The names of the graph rewrites, in the order that they run.
pub fn rewrites() -> Vec<&'static str> {
    rewrite::pass_names().collect()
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
            let error = Step::plan(node.clone(), &mut tensors, site).err();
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
    /// Its start and duration in the last profiled invoke.
    pub timing: Option<(Instant, Duration)>,
}

/// The steps of an allocated entry point.
pub fn steps(runner: &Runner) -> Vec<StepRow> {
    let shape = |id: usize| runner.program.tensors[id].shape.to_vec();
    let row = |step: &Step| {
        let requests = step.plan.as_ref().map(|plan| plan.requests).unwrap_or_default();
        StepRow {
            op: step.node.name().into(),
            kernel: requests.kernel_name,
            sources: step.node.sources.to_vec(),
            input_shapes: step.node.reads().map(shape).collect(),
            output_shapes: step.node.outputs.iter().copied().map(shape).collect(),
            deferred: step.deferred,
            multiply_adds: requests.multiply_adds,
            timing: step.timing,
        }
    };
    runner.program.steps.iter().flatten().map(row).collect()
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
    let layout = &runner.program.storage.as_ref()?.layout;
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
    for (step, &(offset, bytes)) in layout.scratch.iter().enumerate().filter(|(_, scratch)| scratch.1 > 0) {
        blocks.push(ArenaBlock { tensor: None, offset, bytes, first_step: step, last_step: step });
    }
    Some(Arena { bytes: layout.arena, peak: layout.peak, blocks })
}
