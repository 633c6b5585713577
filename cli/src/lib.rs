//! The `flintlite` command, as a function that other programs can call. `docs/cli.md` is its reference.

mod agreement;
mod array;
mod bench;
mod check;
mod diff;
mod files;
mod findings;
mod input;
mod inspect;
mod labels;
mod language;
mod model;
mod ops;
mod registry;
mod run;
mod session;
mod sheet;
mod svg;
mod terminal;

use std::ffi::OsString;

use anyhow::Result;
use clap::{CommandFactory, Parser};

/// Runs, inspects and times .tflite models
#[derive(Parser)]
#[command(name = "flintlite", bin_name = "flintlite", version)]
enum Command {
    /// Run a model on pictures, sound, text or arrays
    Run(run::Args),
    /// Answer a prompt with a language model
    Generate(language::generate::Args),
    /// Talk with a language model
    Chat(language::ConversationArgs),
    /// Describe a model, even one that cannot run
    Inspect(inspect::Args),
    /// Say whether models will run, and list all that they lack
    Check(check::Args),
    /// Find the layer where two models part, such as a float one and its quantized twin
    Diff(diff::Args),
    /// Time a model
    Bench(bench::Args),
    /// List the operators, as Markdown
    Ops,
    /// Write the registry that some models need, for a smaller build
    Registry(registry::Args),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

/// The exit codes.
#[derive(Clone, Copy)]
enum Status {
    Success = 0,
    Failure = 1,
    WrongFlag = 2,
    Different = 3,
}

/// Runs a command line, and gives its exit code. As in [`std::env::args_os`], the program's name comes first.
pub fn main(args: impl IntoIterator<Item = OsString>) -> u8 {
    let args = bench::as_benchmark_model(args.into_iter().collect(), Command::command);
    let status = match Command::try_parse_from(args) {
        Ok(command) => execute(command).unwrap_or_else(|error| {
            terminal::error(&error);
            Status::Failure
        }),
        // The help and the version come this way too.
        Err(message) => {
            // A failure to print has nowhere to be reported.
            let _ = message.print();
            if message.use_stderr() { Status::WrongFlag } else { Status::Success }
        }
    };
    status as u8
}

fn execute(command: Command) -> Result<Status> {
    match command {
        Command::Run(args) => return run::run(&args),
        Command::Check(args) => return check::check(&args),
        Command::Generate(args) => language::generate::generate(&args)?,
        Command::Chat(args) => language::chat::chat(&args)?,
        Command::Inspect(args) => inspect::inspect(&args)?,
        Command::Diff(args) => diff::diff(&args)?,
        Command::Bench(args) => bench::bench(&args)?,
        Command::Ops => terminal::print(&ops::markdown())?,
        Command::Registry(args) => registry::registry(&args)?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "flintlite", &mut script);
            terminal::print(&String::from_utf8(script)?)?;
        }
    }
    Ok(Status::Success)
}
