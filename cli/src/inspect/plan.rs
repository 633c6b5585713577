//! The steps that an entry point runs as, beside the file's nodes.

use std::collections::HashSet;

use anyhow::{Context, Result};
use flintlite::inspect::{self, Arena, StepRow};
use flintlite::{Model, Options, Runner};
use serde_json::{Value, json};

use crate::model::Entry;
use crate::session;
use crate::terminal::{Page, amount, counted};

pub struct Plan {
    pub steps: Vec<StepRow>,
    pub arena: Arena,
    /// The op of each of the subgraph's nodes.
    nodes: Vec<String>,
}

impl Plan {
    /// For the shapes stored in the file.
    pub fn new(model: &Model, entry: &Entry, options: &Options) -> Result<Self> {
        let mut interpreter = session::interpreter(model, options)?;
        let mut runner = entry.runner(&mut interpreter)?;
        runner.allocate()?;
        Self::of(model, entry, &runner)
    }

    pub fn of(model: &Model, entry: &Entry, runner: &Runner) -> Result<Self> {
        let nodes = model.file().subgraphs[entry.subgraph].operators.iter().map(|node| node.code.to_string());
        let arena = inspect::arena(runner).context("the tensors are not allocated")?;
        Ok(Self { steps: inspect::steps(runner), arena, nodes: nodes.collect() })
    }

    pub fn multiply_adds(&self) -> u64 {
        self.steps.iter().fold(0, |sum, step| sum.saturating_add(step.multiply_adds))
    }

    pub fn describe(&self, page: &mut Page) {
        let used: HashSet<_> = self.steps.iter().flat_map(|step| &step.sources).collect();
        let gone = (0..self.nodes.len()).filter(|node| !used.contains(node)).count();
        let steps = counted(self.steps.len(), "step");
        let nodes = counted(self.nodes.len(), "node");
        page.section(&format!("{steps} for {nodes}, of which {gone} are computed ahead or not needed"));
        let header = ["step", "op", "kernel", "output", "multiply-adds", "nodes"].map(String::from);
        let rows = self.steps.iter().enumerate().map(|(index, step)| {
            let shapes: Vec<_> = step.output_shapes.iter().map(|shape| format!("{shape:?}")).collect();
            let output = if step.deferred { "sized while running".into() } else { shapes.join(" ") };
            let work = if step.multiply_adds > 0 { amount(step.multiply_adds as f64) } else { String::new() };
            [index.to_string(), step.op.clone(), step.kernel.into(), output, work, self.sources(step)]
        });
        page.table("><<<><", std::iter::once(header).chain(rows));
    }

    /// Such as `3 PAD + 4 CONV_2D`.
    fn sources(&self, step: &StepRow) -> String {
        let mut sources = step.sources.clone();
        sources.sort_unstable();
        sources.dedup();
        let name = |&node: &usize| format!("{node} {}", self.nodes.get(node).map_or("", String::as_str));
        sources.iter().map(name).collect::<Vec<_>>().join(" + ")
    }

    pub fn json(&self) -> Value {
        let step = |step: &StepRow| {
            json!({
                "op": step.op,
                "kernel": Some(step.kernel).filter(|kernel| !kernel.is_empty()),
                "nodes": step.sources,
                "output_shapes": Some(&step.output_shapes).filter(|_| !step.deferred),
                "multiply_adds": step.multiply_adds,
            })
        };
        self.steps.iter().map(step).collect()
    }
}
