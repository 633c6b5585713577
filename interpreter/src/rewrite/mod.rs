//! Infers shapes, and makes a graph faster by small named passes that, unless `f16` is allowed, do not change its results.

mod composite;
mod editor;
mod elementwise;
mod fold;
mod halves;
mod inference;
mod layers;
mod layout;
mod norms;
mod patch;
mod set_row;
mod sparse;
mod weights;

use editor::Editor;
pub(crate) use inference::Inference;
use patch::{Edit, Patch};

use crate::Result;
use crate::ir::{Graph, OpKey};
use crate::op::{Site, Step};

#[derive(Clone, Copy)]
pub(crate) struct Pass {
    pub name: &'static str,
    phase: Phase,
    /// It finds nothing in a graph that has none of these.
    pub triggers: &'static [OpKey<'static>],
    /// The ops that it may add. Without one, its patch is dropped.
    pub emits: &'static [OpKey<'static>],
    /// It finds nothing in a graph without `f32` tensors.
    pub needs_floats: bool,
    run: fn(&mut Editor) -> Result<()>,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// Once for a model, with no shapes. Nodes are unchecked: any input or output may be missing.
    Simplify,
    /// Once for each set of shapes, on prepared nodes whose outputs have fixed shapes.
    Fuse,
    /// The same, but it also sees nodes whose shapes are only hints.
    FuseDynamic,
}

impl Pass {
    const fn new(
        name: &'static str,
        triggers: &'static [OpKey<'static>],
        run: fn(&mut Editor) -> Result<()>,
    ) -> Self {
        Self { name, phase: Phase::Fuse, triggers, emits: &[], needs_floats: false, run }
    }

    const fn emits(self, emits: &'static [OpKey<'static>]) -> Self {
        Self { emits, ..self }
    }

    const fn on_floats(self) -> Self {
        Self { needs_floats: true, ..self }
    }

    const fn phase(self, phase: Phase) -> Self {
        Self { phase, ..self }
    }
}

/// In the order that they run. Order decides only what is found: a pass sees a fused op as no builtin one.
pub(crate) const FAMILIES: &[&[Pass]] = &[
    composite::PASSES,
    set_row::PASSES,
    weights::PASSES,
    sparse::PASSES,
    layout::PASSES,
    norms::PASSES,
    layers::PASSES,
    sparse::LAST_PASSES,
    elementwise::PASSES,
    halves::PASSES,
    elementwise::LAST_PASSES,
    layout::LAST_PASSES,
];

pub(crate) fn simplify(graph: &Graph, passes: &[Pass], site: Site) -> Result<Graph> {
    let mut tensors = graph.tensors.clone();
    let steps = graph.nodes.iter().cloned().map(Step::unchecked).collect();
    let results: Vec<_> = graph.results().collect();
    let steps = Editor::new(&mut tensors, steps, &results, None, site).apply(passes)?;
    Ok(Graph {
        index: graph.index,
        tensors,
        nodes: steps.into_iter().map(|step| step.node).collect(),
        inputs: graph.inputs.clone(),
        outputs: graph.outputs.clone(),
        kept: graph.kept.clone(),
        initial: graph.initial.clone(),
        folded: Default::default(),
    })
}
