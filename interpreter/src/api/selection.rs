//! Finds the part of the registry that given models need.

use super::dry_run::{self, StandIn};
use super::registry::Rows;
use crate::ir::{self, OpKey};
use crate::op::{Feature, Kernel, Op};
use crate::{DataType, Model, Options, Result};

/// The names that make a [`Registry`](crate::Registry).
#[non_exhaustive]
pub struct Selection {
    /// Those that rewrites and lowerings may add are among them.
    pub ops: Vec<&'static str>,
    /// In the order that they run.
    pub rewrites: Vec<&'static str>,
    /// For `FLINTLITE_KERNELS`, which the kernels read while they compile. The list holds all that this process has
    /// planned with, so make it before running other models.
    pub kernels: Vec<&'static str>,
    /// Whether a model has a custom op, which a program could supply or replace.
    pub has_custom_ops: bool,
}

/// What these models need in order to run, at any input shape, as they do with everything.
///
/// A custom op that is neither Flintlite's nor TensorFlow's is taken to be the program's own.
pub fn selection(models: &[Model]) -> Result<Selection> {
    let all = Rows::all();
    let mut options = Options::new();
    let context = options.context()?;
    let mut chosen = Chosen { rows: all.ops, marks: vec![false; all.ops.len()] };
    chosen.add(OpKey::CONSTANT);
    let mut has_floats = false;
    let mut has_custom_ops = false;
    for mut graph in models.iter().flat_map(|model| ir::import(model.file())) {
        has_floats |= graph.tensors.iter().any(|tensor| tensor.dtype == DataType::F32);
        for node in &mut graph.nodes {
            has_custom_ops |= matches!(node.key(), OpKey::Custom(_));
            chosen.add(node.key());
            // An alias names another row.
            context.canonicalize(node, &graph.tensors);
            chosen.add(node.origin());
            if let OpKey::Custom(name) = node.key() {
                has_custom_ops = true;
                if !context.has_op(node) && Feature::of(name).is_none() {
                    options = options.custom_op(name, StandIn::prepare);
                }
            }
        }
    }
    models.iter().try_for_each(|model| dry_run::plan(model, &options))?;
    let mut rewrites = Vec::new();
    for pass in all.passes.iter().filter(|pass| has_floats || !pass.needs_floats) {
        if pass.triggers.iter().any(|&key| chosen.position(key).is_some_and(|at| chosen.marks[at])) {
            rewrites.push(pass.name);
            pass.emits.iter().for_each(|&key| chosen.add(key));
        }
    }
    let ops = all.ops.iter().zip(chosen.marks).filter(|(_, marked)| *marked).map(|(op, _)| op.key.name());
    Ok(Selection { ops: ops.collect(), rewrites, kernels: flintlite_kernels::parts_used(), has_custom_ops })
}

struct Chosen {
    rows: &'static [Op],
    marks: Vec<bool>,
}

impl Chosen {
    fn position(&self, key: OpKey) -> Option<usize> {
        self.rows.iter().position(|op| op.key == key)
    }

    /// Marks a row, and those that it needs.
    fn add(&mut self, key: OpKey) {
        if let Some(at) = self.position(key).filter(|&at| !self.marks[at]) {
            self.marks[at] = true;
            self.rows[at].needs.iter().for_each(|&needed| self.add(needed));
        }
    }
}
