//! `flintlite bench`: how long a model takes, and how much memory.

mod compat;
mod inputs;
mod language;
mod memory;
mod profile;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::files;
use crate::input::InputArgs;
use crate::inspect::plan::Plan;
use crate::model::{self, Entry};
use crate::session::{Session, SessionArgs};
use crate::terminal::{self, Page, bytes};
pub use compat::as_benchmark_model;
use compat::{BenchmarkModelArgs, Phase};
use memory::Footprint;
use profile::Profile;

#[derive(clap::Args)]
#[command(
    after_help = "The flags of benchmark_model work too: --graph, --num_threads, --num_runs and the rest."
)]
pub struct Args {
    /// The .tflite file, a .task bundle, or BUNDLE:NAME
    #[arg(required_unless_present = "graph", conflicts_with = "graph")]
    model: Option<PathBuf>,
    /// As for `run` [default: random values]
    #[arg(value_name = "INPUT", allow_negative_numbers = true)]
    inputs: Vec<OsString>,
    /// Time this many runs [default: at least 50, and at least a second]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    runs: Option<u32>,
    /// Add a table of the time in each op
    #[arg(long)]
    profile: bool,
    /// Write one run's steps, for Perfetto
    #[arg(long, value_name = "OUT.json")]
    trace: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    language: language::LanguageArgs,
    #[command(flatten)]
    session: SessionArgs,
    #[command(flatten)]
    compat: BenchmarkModelArgs,
}

struct Figures {
    threads: usize,
    /// From the path to allocated tensors.
    load: Duration,
    /// The first of these is the first run.
    warmup: Vec<Duration>,
    /// In rising order.
    runs: Vec<Duration>,
    arena: usize,
    footprint: Footprint,
}

pub fn bench(args: &Args) -> Result<()> {
    let compat = &args.compat;
    compat.note_ignored();
    let path = args.model.as_ref().or(compat.graph.as_ref()).context("no model is given")?;
    let threads = compat.threads().unwrap_or(args.session.threads.into());
    if crate::language::is_bundle(path) {
        return language::bench(path, args, threads);
    }
    ensure!(!args.language.are_given(), "--prefill and --decode are for a language model's bundle");
    let profiling = args.profile || compat.wants_profile();
    let options = args.session.options().threads(threads).profile(profiling || args.trace.is_some());

    // The inputs are made from a model of their own, before any time or memory is counted.
    let (entry, arrays) = {
        let model = model::open(path)?;
        if compat.list_signatures {
            let mut page = Page::default();
            model.signature_keys().for_each(|key| page.line(key));
            return page.print();
        }
        let entry = Entry::find(&model, args.session.signature.as_deref())?;
        let arrays = inputs::make(&model, &entry.inputs, args)?;
        (entry, arrays)
    };
    let mut footprint = Footprint::start(compat.report_peak_memory_footprint);
    let started = Instant::now();
    let model = model::open(path)?;
    let mut session = Session::new(&model, &entry, &args.session, &options)?;
    session.allocate(arrays.iter().map(|array| &array.shape[..]))?;
    let load = started.elapsed();
    footprint.loaded();
    // A copy, since freeing the arrays would lower the memory that is counted.
    session.feed(arrays.clone())?;

    let mut profile = Profile::default();
    let [warmup, timed] = compat.phases(args.runs);
    let warmup = repeat(&warmup, || session.invoke())?;
    let mut runs = repeat(&timed, || {
        let time = session.invoke()?;
        if profiling {
            profile.add(&session.runner()?);
        }
        Ok(time)
    })?;
    footprint.finish(size_of_val(&warmup[..]) + size_of_val(&runs[..]));
    runs.sort_unstable();
    let plan = Plan::of(&model, &entry, &session.runner()?)?;
    let figures = Figures { threads, load, warmup, runs, arena: plan.arena.bytes, footprint };

    let ops = profiling.then(|| profile.by_op(&plan.steps));
    if args.json {
        let mut json = figures.json();
        if let Some(ops) = &ops {
            json["profile"] = profile::json(ops);
        }
        terminal::print_json(&json)?;
    } else {
        let mut page = figures.page();
        ops.iter().for_each(|ops| profile::describe(ops, &mut page));
        if compat.wants_plan() {
            plan.describe(&mut page);
        }
        page.line("");
        compat::summary(&figures, &mut page);
        page.print()?;
    }
    if let Some(path) = &args.trace {
        files::write(path, profile::trace(&plan.steps).to_string().as_bytes())?;
    }
    compat.write_files(ops.as_deref(), &mut session)
}

fn repeat(phase: &Phase, mut run: impl FnMut() -> Result<Duration>) -> Result<Vec<Duration>> {
    let started = Instant::now();
    let mut times = Vec::new();
    while (times.len() < phase.runs || started.elapsed() < phase.least)
        && (times.is_empty() || started.elapsed() < phase.most)
    {
        let due = started + phase.period.saturating_mul(times.len() as u32 + 1).min(phase.most);
        times.push(run()?);
        std::thread::sleep(phase.delay.max(due.saturating_duration_since(Instant::now())));
    }
    Ok(times)
}

fn mean(times: &[Duration]) -> Duration {
    times.iter().sum::<Duration>().div_f64(times.len().max(1) as f64)
}

fn milliseconds(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e6
}

impl Figures {
    /// Each time by its name in JSON, and in the table.
    fn times(&self) -> [(&str, &str, Duration); 9] {
        let percentile = |percent: usize| {
            self.runs
                .get((self.runs.len() * percent).div_ceil(100).saturating_sub(1))
                .copied()
                .unwrap_or_default()
        };
        [
            ("load_ms", "load", self.load),
            ("first_run_ms", "first run", self.warmup.first().copied().unwrap_or_default()),
            ("median_ms", "median", percentile(50)),
            ("mean_ms", "mean", mean(&self.runs)),
            ("min_ms", "fastest", percentile(0)),
            ("p90_ms", "90th percentile", percentile(90)),
            ("p95_ms", "95th percentile", percentile(95)),
            ("p99_ms", "99th percentile", percentile(99)),
            ("max_ms", "slowest", percentile(100)),
        ]
    }

    fn page(&self) -> Page {
        let mut page = Page::default();
        page.heading(&format!(
            "{} on {}",
            terminal::counted(self.runs.len(), "run"),
            terminal::counted(self.threads, "thread")
        ));
        let times =
            self.times().map(|(_, name, time)| [name.into(), format!("{:.3} ms", milliseconds(time))]);
        let memory =
            [["arena".into(), bytes(self.arena)], ["memory gained".into(), bytes(self.footprint.overall)]];
        page.table("<>", times.into_iter().chain(memory));
        page
    }

    fn json(&self) -> Value {
        let counts = [
            ("runs", self.runs.len()),
            ("threads", self.threads),
            ("arena_bytes", self.arena),
            ("memory_bytes", self.footprint.overall),
        ];
        let times = self.times().map(|(key, _, time)| (key, json!(milliseconds(time))));
        counts.into_iter().map(|(key, count)| (key, json!(count))).chain(times).collect()
    }
}
