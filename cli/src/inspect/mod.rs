//! `flintlite inspect`: what a model takes, gives, holds and costs.

mod arena;
pub mod plan;
mod weights;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use flintlite::Model;
use serde_json::{Value, json};

use crate::array::json_real;
use crate::files;
use crate::language;
use crate::model::{self, Entry, Normalization, Port};
use crate::session::LimitArgs;
use crate::terminal::{self, Page, amount, bytes, counted, real};
use plan::Plan;
use weights::Weights;

#[derive(clap::Args)]
pub struct Args {
    /// The .tflite file, a .task bundle, or BUNDLE:NAME
    model: PathBuf,
    /// The entry point to plan [default: the main subgraph's]
    #[arg(long, value_name = "KEY")]
    signature: Option<String>,
    /// List the steps: what was fused or kept sparse, and each kernel
    #[arg(long)]
    plan: bool,
    /// Draw the tensors' lifetimes against their offsets
    #[arg(long, value_name = "OUT.svg")]
    arena: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    limits: LimitArgs,
}

struct Facts<'a> {
    /// `BUNDLE:NAME`, if it is one of a bundle's.
    member: Option<String>,
    model: &'a Model,
    entries: Vec<Entry>,
    /// The most frequent first.
    ops: Vec<(String, usize)>,
    weights: Vec<Weights>,
    /// Or why there is none.
    plan: Result<Plan>,
    with_steps: bool,
}

pub fn inspect(args: &Args) -> Result<()> {
    if language::is_bundle(&args.model) {
        let wants_plan = args.plan || args.arena.is_some() || args.signature.is_some();
        ensure!(!wants_plan, "a plan is of one model; pick it as BUNDLE:tf_lite_prefill_decode");
        return language::describe::inspect(&args.model, args.json);
    }
    let paths = model::each_in(&args.model);
    ensure!(args.arena.is_none() || paths.len() == 1, "--arena draws one model; pick it as BUNDLE:NAME");
    for (index, path) in paths.iter().enumerate() {
        if index > 0 && !args.json {
            terminal::print("\n")?;
        }
        inspect_one(path, args)?;
    }
    Ok(())
}

fn inspect_one(path: &Path, args: &Args) -> Result<()> {
    let model = model::open(path)?;
    let entry = Entry::find(&model, args.signature.as_deref())?;
    let mut counts = BTreeMap::<String, usize>::new();
    for operator in model.file().subgraphs.iter().flat_map(|graph| &graph.operators) {
        *counts.entry(operator.code.to_string()).or_default() += 1;
    }
    let mut ops: Vec<_> = counts.into_iter().collect();
    ops.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let facts = Facts {
        member: (path != args.model).then(|| path.display().to_string()),
        model: &model,
        entries: Entry::all(&model),
        ops,
        weights: weights::by_type(model.file()),
        plan: Plan::new(&model, &entry, &args.limits.options()),
        with_steps: args.plan,
    };
    if args.json {
        terminal::print_json(&facts.json())?
    } else {
        facts.page().print()?
    }
    if let Some(path) = &args.arena {
        let plan = facts.plan.context("there is no arena to draw")?;
        files::write(path, arena::svg(&plan, &model.file().subgraphs[entry.subgraph]).as_bytes())?;
    }
    Ok(())
}

impl Facts<'_> {
    fn page(&self) -> Page {
        let file = self.model.file();
        let mut page = Page::default();
        let nodes = counted(self.ops.iter().map(|op| op.1).sum(), "node");
        page.heading(&self.member.as_ref().map_or("Model".into(), |member| format!("Model {member}")));
        let size =
            format!("{}, {nodes} in {}", bytes(file.file.len()), counted(file.subgraphs.len(), "subgraph"));
        let entries: Vec<_> = file.metadata.iter().map(|entry| &*entry.0).collect();
        let rows = [("size", size), ("written by", file.description.clone())].into_iter();
        let rows = rows.chain(model::about(self.model));
        let rows = rows.chain([
            ("metadata", entries.join(", ")),
            ("files", model::embedded_files(self.model).join(", ")),
        ]);
        page.table("<<", rows.filter(|row| !row.1.is_empty()).map(|(name, text)| [name.into(), text]));

        for entry in &self.entries {
            page.section(
                &entry.key.as_ref().map_or("Main subgraph".into(), |key| format!("Signature {key}")),
            );
            let inputs = entry.inputs.iter().map(|port| port_row("input", port));
            page.table("<<<<<", inputs.chain(entry.outputs.iter().map(|port| port_row("output", port))));
        }
        if !self.ops.is_empty() {
            page.section("Operators");
            page.table("><", self.ops.iter().map(|(name, count)| [count.to_string(), name.clone()]));
        }
        if !self.weights.is_empty() {
            page.section("Weights");
            page.table("<>>><", self.weights.iter().map(Weights::row));
        }

        page.section("Plan");
        match &self.plan {
            Ok(plan) => {
                let deferred = plan.steps.iter().filter(|step| step.deferred).count();
                let later = if deferred > 0 {
                    format!(", without {} sized while running", counted(deferred, "step"))
                } else {
                    String::new()
                };
                let arena =
                    format!("{} ({} alive at once){later}", bytes(plan.arena.bytes), bytes(plan.arena.peak));
                let work = amount(plan.multiply_adds() as f64) + &later;
                page.table("<<", [["multiply-adds".into(), work], ["arena".into(), arena]]);
                if self.with_steps {
                    plan.describe(&mut page);
                }
            }
            Err(error) => page.line(&format!("  none: {error:#}")),
        }
        page
    }

    fn json(&self) -> Value {
        let file = self.model.file();
        let plan = self.plan.as_ref().ok();
        let ports = |ports: &[Port]| ports.iter().map(port_json).collect::<Value>();
        let entry = |entry: &Entry| json!({"key": entry.key, "inputs": ports(&entry.inputs), "outputs": ports(&entry.outputs)});
        let mut facts = json!({
            "file_bytes": file.file.len(),
            "description": file.description,
            "subgraphs": file.subgraphs.len(),
            "about": model::about(self.model).into_iter().collect::<Value>(),
            "metadata": file.metadata.iter().map(|entry| &*entry.0).collect::<Value>(),
            "embedded_files": model::embedded_files(self.model),
            "signatures": self.entries.iter().map(entry).collect::<Value>(),
            "operators": self.ops.iter().cloned().collect::<Value>(),
            "weights": self.weights.iter().map(Weights::json).collect::<Value>(),
            "multiply_adds": plan.map(Plan::multiply_adds),
            "arena_bytes": plan.map(|plan| plan.arena.bytes),
            "error": self.plan.as_ref().err().map(|error| format!("{error:#}")),
        });
        if let Some(member) = &self.member {
            facts["model"] = json!(member);
        }
        if self.with_steps {
            facts["plan"] = plan.map(Plan::json).into();
        }
        facts
    }
}

fn port_row(side: &str, port: &Port) -> [String; 5] {
    let quantization = port.scales.as_ref().map(|scales| match scales.pairs[..] {
        [(scale, zero)] => format!("scale {}, zero point {zero}", real(scale.into())),
        _ => format!("{} scales along axis {}", scales.pairs.len(), scales.axis),
    });
    let hints = &port.hints;
    let notes = [
        quantization,
        hints.normalization.as_ref().map(|Normalization { mean, std }| format!("mean {mean:?}, std {std:?}")),
        hints.sample_rate.map(|rate| format!("{rate} Hz")),
        port.tokenizer().map(|_| "tokens of a text".into()),
        hints.labels.as_ref().map(|name| format!("labels in {name}")),
    ];
    let notes = notes.into_iter().flatten().collect::<Vec<_>>().join("; ");
    [side.into(), port.name.clone(), port.dtype.to_string(), port.shape_text(), notes]
}

fn port_json(port: &Port) -> Value {
    let reals = |values: &[f32]| values.iter().map(|&value| json_real(value.into())).collect::<Value>();
    let quantization = port.scales.as_ref().map(|scales| {
        let (factors, zero_points): (Vec<_>, Vec<_>) = scales.pairs.iter().copied().unzip();
        json!({"scales": reals(&factors), "zero_points": zero_points, "axis": scales.axis})
    });
    json!({
        "name": port.name,
        "dtype": port.dtype.to_string(),
        "shape": port.shape,
        "dynamic_axes": (0..port.shape.len()).filter(|&axis| port.dynamic[axis]).collect::<Value>(),
        "quantization": quantization,
        "normalization": port.hints.normalization.as_ref().map(|Normalization { mean, std }| json!({"mean": reals(mean), "std": reals(std)})),
        "sample_rate": port.hints.sample_rate,
    })
}
