//! Finds the part of the registry that given models need.

use super::registry::Rows;
use crate::ir::{self, OpKey};
use crate::op::Op;
use crate::{EntryPoint, Interpreter, Model, Options, Result};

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
}

/// What these models need in order to run, at any input shape, as they do with everything.
pub fn selection(models: &[Model]) -> Result<Selection> {
    let all = Rows::all();
    let context = Options::new().context()?;
    let mut chosen = Chosen { rows: all.ops, marks: vec![false; all.ops.len()] };
    chosen.add(OpKey::CONSTANT);
    for mut graph in models.iter().flat_map(|model| ir::import(model.file())) {
        for node in &mut graph.nodes {
            chosen.add(node.key());
            // An alias names another row.
            context.canonicalize(node, &graph.tensors);
            chosen.add(node.origin());
        }
    }
    for model in models {
        // The first prepares every node, and the second the fused ones. Placeholder shapes need not allocate.
        super::inspect::gaps(model, &Options::new())?;
        let mut interpreter = Interpreter::new(model)?;
        for entry in model.entry_points().map(|(_, entry)| entry).chain([EntryPoint::MAIN]) {
            drop(interpreter.runner(entry)?.allocate());
        }
    }
    let mut rewrites = Vec::new();
    for pass in all.passes {
        if pass.triggers.iter().any(|&key| chosen.position(key).is_some_and(|at| chosen.marks[at])) {
            rewrites.push(pass.name);
            pass.emits.iter().for_each(|&key| chosen.add(key));
        }
    }
    let ops = all.ops.iter().zip(chosen.marks).filter(|(_, marked)| *marked).map(|(op, _)| op.key.name());
    Ok(Selection { ops: ops.collect(), rewrites, kernels: flintlite_kernels::parts_used() })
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
