//! Where the time goes: a table by op, and a trace by step.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use flintlite::Runner;
use flintlite::inspect::StepRow;
use serde_json::{Value, json};

use super::milliseconds;
use crate::sheet;
use crate::terminal::{Page, amount};

/// Each step's time, added up over the runs.
#[derive(Default)]
pub struct Profile {
    totals: Vec<Duration>,
    runs: u32,
}

/// The steps of one op, in a mean run.
#[derive(Default)]
pub struct OpTime {
    op: String,
    steps: usize,
    time: Duration,
    multiply_adds: u64,
}

impl Profile {
    pub fn add(&mut self, runner: &Runner) {
        self.totals.resize(runner.profile().count(), Duration::ZERO);
        self.totals.iter_mut().zip(runner.profile()).for_each(|(total, (_, time))| *total += time);
        self.runs += 1;
    }

    /// The slowest first.
    pub fn by_op(&self, steps: &[StepRow]) -> Vec<OpTime> {
        let mut ops = BTreeMap::<&str, OpTime>::new();
        for (step, total) in steps.iter().filter(|step| step.timing.is_some()).zip(&self.totals) {
            let op =
                ops.entry(&step.op).or_insert_with(|| OpTime { op: step.op.clone(), ..OpTime::default() });
            op.steps += 1;
            op.time += *total / self.runs;
            op.multiply_adds = op.multiply_adds.saturating_add(step.multiply_adds);
        }
        let mut ops: Vec<_> = ops.into_values().collect();
        ops.sort_by_key(|op| std::cmp::Reverse(op.time));
        ops
    }
}

pub fn describe(ops: &[OpTime], page: &mut Page) {
    let total = ops.iter().map(|op| op.time).sum::<Duration>().max(Duration::from_nanos(1));
    let row = |op: &OpTime| {
        let rate = op.multiply_adds as f64 / op.time.as_secs_f64().max(1e-9);
        [
            op.op.clone(),
            op.steps.to_string(),
            format!("{:.3}", milliseconds(op.time)),
            format!("{:.1}%", 100.0 * op.time.div_duration_f64(total)),
            if op.multiply_adds > 0 { amount(rate) } else { String::new() },
        ]
    };
    page.section("Profile of a mean run");
    let header = ["op", "steps", "ms", "share", "multiply-adds/s"].map(String::from);
    page.table("<>>>>", std::iter::once(header).chain(ops.iter().map(row)));
}

pub fn json(ops: &[OpTime]) -> Value {
    let row = |op: &OpTime| json!({"op": op.op, "steps": op.steps, "mean_ms": milliseconds(op.time), "multiply_adds": op.multiply_adds});
    ops.iter().map(row).collect()
}

/// Only ops of the registry run, so no cell holds text from the model.
pub fn csv(ops: &[OpTime]) -> Result<Vec<u8>> {
    let header = ["op", "steps", "mean_ms", "multiply_adds"].map(String::from);
    let row = |OpTime { op, steps, time, multiply_adds }: &OpTime| {
        [sheet::text(op), steps.to_string(), milliseconds(*time).to_string(), multiply_adds.to_string()]
    };
    sheet::write(std::iter::once(header).chain(ops.iter().map(row)))
}

/// The last run, in the Trace Event format.
pub fn trace(steps: &[StepRow]) -> Value {
    let origin = steps.iter().find_map(|step| step.timing).map(|(start, _)| start);
    let event = |step: &StepRow| {
        let (start, time) = step.timing?;
        let [start, time] = [start - origin?, time].map(|span| span.as_nanos() as f64 / 1e3);
        let args = json!({
            "kernel": step.kernel,
            "nodes": step.sources,
            "inputs": format!("{:?}", step.input_shapes),
            "outputs": format!("{:?}", step.output_shapes),
            "multiply_adds": step.multiply_adds,
        });
        Some(json!({"name": step.op, "ph": "X", "pid": 1, "tid": 1, "ts": start, "dur": time, "args": args}))
    };
    json!({"traceEvents": steps.iter().filter_map(event).collect::<Value>()})
}
