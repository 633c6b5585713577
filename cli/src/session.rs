//! An interpreter under the flags for threads, limits and time.

use std::collections::HashMap;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::ArgAction;
use clap::builder::BoolishValueParser;
use flintlite::{DataType, ErrorKind, Interpreter, Limits, Model, Options, Runner};

use crate::array::Array;
use crate::model::{Entry, Port};

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct LimitArgs {
    /// Memory for tensors, scratch and packed weights, such as 512MiB or 2GB
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_memory: Option<usize>,
    /// Axes of one tensor
    #[arg(long, value_name = "N")]
    max_rank: Option<usize>,
    /// Tensors in the file
    #[arg(long, value_name = "N")]
    max_tensors: Option<usize>,
    /// Nodes in the file or the plan
    #[arg(long, value_name = "N")]
    max_nodes: Option<usize>,
    /// Subgraph calls inside one another
    #[arg(long, value_name = "N")]
    max_subgraph_depth: Option<usize>,
}

impl LimitArgs {
    pub fn limits(&self) -> Limits {
        let mut limits = Limits::default();
        limits.memory = self.max_memory.unwrap_or(limits.memory);
        limits.rank = self.max_rank.unwrap_or(limits.rank);
        limits.tensors = self.max_tensors.unwrap_or(limits.tensors);
        limits.nodes = self.max_nodes.unwrap_or(limits.nodes);
        limits.subgraph_depth = self.max_subgraph_depth.unwrap_or(limits.subgraph_depth);
        limits
    }

    pub fn options(&self) -> Options {
        Options::new().limits(self.limits())
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Running")]
pub struct SessionArgs {
    /// The entry point [default: the main subgraph's]
    #[arg(long, value_name = "KEY", alias = "signature_to_run_for")]
    pub signature: Option<String>,
    /// Threads that compute
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=64))]
    pub threads: u8,
    /// Let float layers compute in f16, on a CPU that has it
    #[arg(long, aliases = ["allow_fp16", "xnnpack_force_fp16"], num_args = 0..=1, require_equals = true)]
    #[arg(default_value = "false", default_missing_value = "true", value_parser = BoolishValueParser::new())]
    #[arg(action = ArgAction::Set, value_name = "ON", hide_default_value = true, hide_possible_values = true)]
    pub allow_f16: bool,
    /// Stop the model after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
    #[command(flatten)]
    pub limits: LimitArgs,
}

impl SessionArgs {
    pub fn options(&self) -> Options {
        self.limits.options().threads(self.threads.into()).allow_f16(self.allow_f16)
    }
}

pub fn seconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}

fn size(text: &str) -> Result<usize> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let unit: u64 = match &*text[number.len()..].to_lowercase() {
        "" | "b" => 1,
        "kb" => 1_000,
        "mb" => 1_000_000,
        "gb" => 1_000_000_000,
        "k" | "kib" => 1 << 10,
        "m" | "mib" => 1 << 20,
        "g" | "gib" => 1 << 30,
        _ => bail!("the units are kB, MB, GB, KiB, MiB and GiB"),
    };
    let count = number.trim().parse::<f64>().ok().filter(|&count| count >= 0.0);
    Ok((count.context("it must be a number of bytes, such as 512MiB")? * unit as f64) as usize)
}

/// Like [`Interpreter::with_options`], with the missing ops on one line.
pub fn interpreter(model: &Model, options: &Options) -> Result<Interpreter> {
    Interpreter::with_options(model, options).or_else(|error| {
        let mut names: Vec<_> = match error.kind() {
            ErrorKind::Unsupported => {
                flintlite::inspect::gaps(model, options)?.into_iter().map(|gap| gap.op).collect()
            }
            _ => Vec::new(),
        };
        names.dedup();
        if names.is_empty() {
            bail!(error);
        }
        bail!("the model needs ops that Flintlite lacks: {}; `flintlite check` says more", names.join(", "))
    })
}

/// Calls `cancel` after the timeout, unless the sender is dropped first.
pub fn watchdog(timeout: Duration, cancel: impl FnOnce() + Send + 'static) -> mpsc::Sender<()> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        if receiver.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout) {
            cancel();
        }
    });
    sender
}

pub struct Session<'a> {
    interpreter: Interpreter,
    entry: &'a Entry,
    /// Dropping the sender ends the thread that would cancel the interpreter.
    watchdog: Option<(Duration, mpsc::Sender<()>)>,
}

impl<'a> Session<'a> {
    /// The time of `--timeout` counts from here.
    pub fn new(model: &Model, entry: &'a Entry, args: &SessionArgs, options: &Options) -> Result<Self> {
        let interpreter = interpreter(model, options)?;
        let watchdog = args.timeout.map(|timeout| {
            let canceller = interpreter.canceller();
            (timeout, watchdog(timeout, move || canceller.cancel()))
        });
        Ok(Self { interpreter, entry, watchdog })
    }

    pub fn runner(&mut self) -> Result<Runner<'_>> {
        Ok(self.entry.runner(&mut self.interpreter)?)
    }

    /// Gives each input its shape, and allocates.
    pub fn allocate<'s>(&mut self, shapes: impl IntoIterator<Item = &'s [usize]>) -> Result<()> {
        let entry = self.entry;
        let mut runner = self.runner()?;
        let mut given = HashMap::new();
        for (port, shape) in entry.inputs.iter().zip(shapes) {
            // A signature may give one tensor several names.
            let earlier = *given.entry(port.tensor).or_insert(shape);
            ensure!(earlier == shape, "input {port} is also another input, which has shape {earlier:?}");
            runner.resize_input(port.position, shape)?;
        }
        let result = runner.allocate();
        self.explain(result)
    }

    /// Takes an array for each input, of its type.
    pub fn feed(&mut self, arrays: Vec<Array>) -> Result<()> {
        self.allocate(arrays.iter().map(|array| &array.shape[..]))?;
        let entry = self.entry;
        let mut runner = self.runner()?;
        for (port, array) in entry.inputs.iter().zip(arrays) {
            let input = runner.input_mut(port.position)?;
            match array.dtype {
                DataType::String => input.set_strings(&array.strings())?,
                DataType::Variant => bail!("input {port} cannot be given"),
                _ => input.bytes_mut()?.copy_from_slice(&array.bytes),
            }
        }
        Ok(())
    }

    /// Says how long the invoke took.
    pub fn invoke(&mut self) -> Result<Duration> {
        let mut runner = self.runner()?;
        let started = std::time::Instant::now();
        let result = runner.invoke();
        let elapsed = started.elapsed();
        self.explain(result).map(|()| elapsed)
    }

    pub fn outputs(&mut self) -> Result<Vec<Array>> {
        self.entry.outputs.iter().map(|port| self.read(port)).collect()
    }

    /// A copy of an input, an output or a tensor that is kept.
    pub fn read(&mut self, port: &Port) -> Result<Array> {
        let runner = self.runner()?;
        let tensor = runner.tensor(port.tensor)?;
        Array::new(tensor.dtype(), tensor.shape(), tensor.bytes()?.to_vec())
    }

    fn explain(&self, result: flintlite::Result<()>) -> Result<()> {
        match (result, &self.watchdog) {
            (Err(error), Some((timeout, _))) if error.kind() == ErrorKind::Cancelled => {
                Err(error).context(format!("the timeout of {} s passed", timeout.as_secs_f64()))
            }
            (result, _) => Ok(result?),
        }
    }
}
