//! The flags and the summary lines of LiteRT's `benchmark_model`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::builder::BoolishValueParser;
use clap::{Arg, ArgAction, ArgMatches, Command};

use super::profile::{self, OpTime};
use super::{Figures, mean};
use crate::files;
use crate::model::Port;
use crate::session::Session;
use crate::terminal::{self, Page};

/// Tells these flags from Flintlite's own.
const HEADING: &str = "benchmark_model";

#[derive(clap::Args)]
#[command(rename_all = "snake_case", next_help_heading = HEADING, mut_args = adapt, args_override_self = true)]
pub struct BenchmarkModelArgs {
    #[arg(long)]
    pub graph: Option<PathBuf>,
    #[arg(long)]
    num_threads: Option<i64>,
    #[arg(long, default_value_t = 50)]
    num_runs: i64,
    #[arg(long, default_value_t = 1.0)]
    min_secs: f64,
    #[arg(long, default_value_t = 150.0)]
    max_secs: f64,
    #[arg(long, default_value_t = 1)]
    warmup_runs: i64,
    #[arg(long, default_value_t = 0.5)]
    warmup_min_secs: f64,
    #[arg(long, default_value_t = -1.0)]
    run_delay: f64,
    #[arg(long, default_value_t = -1.0)]
    run_frequency: f64,
    #[arg(long, default_value = "")]
    input_layer: String,
    #[arg(long, default_value = "")]
    input_layer_shape: String,
    #[arg(long, default_value = "")]
    input_layer_value_range: String,
    #[arg(long, default_value = "")]
    input_layer_value_files: String,
    #[arg(long)]
    output_filepath: Option<PathBuf>,
    #[arg(long, alias = "profiling_output_csv_file")]
    op_profiling_output_file: Option<PathBuf>,
    #[arg(long, value_parser = ["stdout", "csv"])]
    op_profiling_output_mode: Option<String>,
    #[arg(long)]
    enable_op_profiling: bool,
    #[arg(long)]
    dry_run: bool,
    #[arg(long)]
    pub list_signatures: bool,
    #[arg(long)]
    pub report_peak_memory_footprint: bool,
    #[arg(long)]
    print_preinvoke_state: bool,
    #[arg(long)]
    print_postinvoke_state: bool,
    #[command(flatten)]
    ignored: Ignored,
}

/// With `--graph`, a command line is `benchmark_model`'s: it needs no `bench`, and flags that `program` does
/// not know get only a note.
pub fn as_benchmark_model(mut args: Vec<OsString>, program: fn() -> Command) -> Vec<OsString> {
    let flag =
        |arg: &OsString| Some(arg.to_string_lossy().strip_prefix("--")?.split('=').next()?.to_string());
    if !args.iter().skip(1).any(|arg| flag(arg).is_some_and(|name| name == "graph")) {
        return args;
    }
    if flag(&args[1]).is_some() {
        args.insert(1, "bench".into());
    }
    let program = program();
    let Some(bench) = program.find_subcommand("bench").filter(|_| args[1] == "bench") else { return args };
    let names = bench
        .get_arguments()
        .flat_map(|arg| arg.get_all_aliases().into_iter().flatten().chain(arg.get_long()));
    let names: Vec<_> = names.chain(["help"]).collect();
    let mut unknown = Vec::new();
    let mut may_be_its_value = false;
    args.retain(|arg| {
        let Some(name) = flag(arg) else { return !std::mem::take(&mut may_be_its_value) };
        let is_known = names.contains(&&*name);
        may_be_its_value = !is_known && !arg.as_encoded_bytes().contains(&b'=');
        if !is_known {
            unknown.push(format!("--{name}"));
        }
        is_known
    });
    if !unknown.is_empty() {
        terminal::note(&format!("ignoring unknown flags: {}", unknown.join(", ")));
    }
    args
}

/// Makes the flags above and below behave as `benchmark_model`'s do, and hides them from the help.
fn adapt(arg: Arg) -> Arg {
    match arg.get_action() {
        _ if arg.get_help_heading() != Some(HEADING) => arg,
        ArgAction::SetTrue => {
            let switch = arg.action(ArgAction::Set).num_args(0..=1).require_equals(true).hide(true);
            switch
                .default_value("false")
                .default_missing_value("true")
                .value_parser(BoolishValueParser::new())
        }
        _ => arg.allow_negative_numbers(true).hide(true),
    }
}

/// Flags about delegates and LiteRT's insides, which Flintlite has no use for.
const IGNORED: &str = "allow_dynamic_profiling_buffer_increase benchmark_name \
    disable_delegate_clustering disable_nnapi_cpu enable_builtin_cast_constant_cache external_delegate_options \
    external_delegate_path gpu_backend gpu_precision_loss_allowed max_delegated_partitions \
    max_profiling_buffer_entries memory_footprint_check_interval_ms min_nodes_per_partition nnapi_accelerator_name \
    optimize_memory_for_large_tensors output_prefix release_dynamic_tensors require_full_delegation use_caching \
    use_coreml use_gpu use_hexagon use_nnapi use_xnnpack use_ynnpack verbose \
    xnnpack_runtime_flags xnnpack_weight_cache_file_path";

/// Those of [`IGNORED`] that were given and not turned off.
struct Ignored(Vec<String>);

impl clap::FromArgMatches for Ignored {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let on = |name: &&str| {
            matches.get_one::<String>(name).is_some_and(|value| !matches!(&**value, "false" | "0" | ""))
        };
        Ok(Self(IGNORED.split(' ').filter(on).map(|name| format!("--{name}")).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|ignored| *self = ignored)
    }
}

impl clap::Args for Ignored {
    fn augment_args(command: Command) -> Command {
        let flag = |name| {
            Arg::new(name).long(name).num_args(0..=1).require_equals(true).default_missing_value("true")
        };
        command.args(IGNORED.split(' ').map(flag))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

/// A series of runs. It lasts for `runs` and for `least`, unless `most` passes first.
#[derive(Clone, Copy, Default)]
pub struct Phase {
    pub runs: usize,
    pub least: Duration,
    pub most: Duration,
    /// From the end of a run to the next.
    pub delay: Duration,
    /// From the start of a run to the next.
    pub period: Duration,
}

/// What the `input_layer` flags say about one input.
#[derive(Clone, Default)]
pub struct Layer {
    pub shape: Option<Vec<usize>>,
    pub range: Option<[i64; 2]>,
    pub file: Option<PathBuf>,
}

impl BenchmarkModelArgs {
    pub fn note_ignored(&self) {
        if !self.ignored.0.is_empty() {
            terminal::note(&format!(
                "ignoring {}: this times Flintlite's CPU kernels",
                self.ignored.0.join(", ")
            ));
        }
    }

    pub fn threads(&self) -> Option<usize> {
        self.num_threads.map(|threads| threads.clamp(1, 64) as usize)
    }

    pub fn wants_profile(&self) -> bool {
        self.enable_op_profiling
            || self.op_profiling_output_file.is_some()
            || self.op_profiling_output_mode.is_some()
    }

    pub fn wants_plan(&self) -> bool {
        self.print_preinvoke_state || self.print_postinvoke_state
    }

    /// The warm-up and the timed runs. `exactly` is from `--runs`.
    pub fn phases(&self, exactly: Option<u32>) -> [Phase; 2] {
        const YEAR: f64 = 3.2e7;
        // Negative values turn a flag off.
        let span = |seconds: f64| Duration::try_from_secs_f64(seconds.clamp(0.0, YEAR)).unwrap_or_default();
        let phase = |runs: i64, least: f64| Phase {
            runs: usize::try_from(runs).unwrap_or(0).max(1),
            least: span(least),
            most: span(self.max_secs),
            delay: span(self.run_delay),
            period: span(if self.run_frequency > 0.0 { self.run_frequency.recip() } else { 0.0 }),
        };
        match exactly {
            _ if self.dry_run => Default::default(),
            Some(runs) => {
                [phase(self.warmup_runs, 0.0), Phase { most: span(YEAR), ..phase(runs.into(), 0.0) }]
            }
            None => [phase(self.warmup_runs, self.warmup_min_secs), phase(self.num_runs, self.min_secs)],
        }
    }

    /// One for each port. The names of `--input_layer` stand for the inputs in order, whatever those are called.
    pub fn layers(&self, ports: &[Port]) -> Result<Vec<Layer>> {
        let list = |text: &'_ str, separator: char| {
            text.split(separator).filter(|item| !item.is_empty()).map(String::from).collect::<Vec<_>>()
        };
        let names = list(&self.input_layer, ',');
        let shapes = list(&self.input_layer_shape, ':');
        for (flag, count) in [("--input_layer", names.len()), ("--input_layer_shape", shapes.len())] {
            ensure!(
                count == 0 || count == ports.len(),
                "{flag} has {count} items, but the inputs are {:?}",
                Port::names(ports)
            );
        }
        let find = |name: &str| {
            let index = names.iter().position(|known| known == name).or_else(|| Port::find(ports, name));
            index.with_context(|| format!("{name:?} is neither in --input_layer nor an input"))
        };
        let mut layers = vec![Layer::default(); ports.len()];
        for (layer, text) in layers.iter_mut().zip(shapes) {
            let shape = text.split(',').map(|length| length.trim().parse()).collect::<Result<_, _>>();
            layer.shape =
                Some(shape.ok().with_context(|| format!("{text:?} is not a shape such as 1,224,224,3"))?);
        }
        for item in list(&self.input_layer_value_range, ':') {
            let parse = || {
                let [name, low, high] = item.split(',').collect::<Vec<_>>().try_into().ok()?;
                Some((name, [low.parse().ok()?, high.parse().ok()?])).filter(|(_, [low, high])| low <= high)
            };
            let (name, range) =
                parse().with_context(|| format!("{item:?} is not a range such as NAME,0,9"))?;
            layers[find(name)?].range = Some(range);
        }
        for item in list(&self.input_layer_value_files, ',') {
            // Two colons stand for one. No argument holds a NUL.
            let masked = item.replace("::", "\0");
            let (name, file) =
                masked.split_once(':').with_context(|| format!("{item:?} is not NAME:FILE"))?;
            layers[find(&name.replace('\0', ":"))?].file = Some(file.replace('\0', ":").into());
        }
        Ok(layers)
    }

    pub fn write_files(&self, ops: Option<&[OpTime]>, session: &mut Session) -> Result<()> {
        if let Some(path) = &self.output_filepath {
            files::write(
                path,
                &session.outputs()?.into_iter().flat_map(|array| array.bytes).collect::<Vec<_>>(),
            )?;
        }
        match (ops, &self.op_profiling_output_file, self.op_profiling_output_mode.as_deref()) {
            (Some(ops), Some(path), _) => files::write(path, &profile::csv(ops)?),
            (Some(ops), None, Some("csv")) => terminal::print(&String::from_utf8(profile::csv(ops)?)?),
            _ => Ok(()),
        }
    }
}

/// The lines that scripts look for.
pub fn summary(figures: &Figures, page: &mut Page) {
    let Figures { load, warmup, runs, footprint, .. } = figures;
    let init = load.as_micros();
    let first = warmup.first().map_or(0, Duration::as_micros);
    let [warmup, inference] = [warmup, runs].map(|times| mean(times).as_nanos() as f64 / 1e3);
    page.line(&format!(
        "Inference timings in us: Init: {init}, First inference: {first}, Warmup (avg): {warmup}, Inference (avg): {inference}"
    ));
    let megabytes = |bytes: usize| format!("{:.3}", bytes as f64 / f64::from(1 << 20));
    let [init, overall] = [footprint.init, footprint.overall].map(megabytes);
    page.line(&format!(
        "Memory footprint delta from the start of the tool (MB): init={init} overall={overall}"
    ));
    if let Some(peak) = footprint.peak {
        page.line(&format!(
            "Overall peak memory footprint (MB) via periodic monitoring: {}",
            megabytes(peak)
        ));
    }
}
