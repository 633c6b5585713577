//! Runs many damaged models, and reports each crash, panic, hang and overdraft of memory.
//!
//! ```text
//! mutate bytes COUNT MODEL...    a few random bytes of each model's structure, under a 1 GB limit
//! mutate graphs COUNT FOLDER     random graphs from a folder of small models, as the fuzz target makes
//! ```
//!
//! COUNT may be a range of trial numbers, `FIRST..END`. Each finding is saved as `trial-N.tflite`.

use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::process::{Command, ExitCode, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{env, fs, panic, thread};

use flintlite::Options;
use flintlite_schema::{Bytes, Model};
use flintlite_tests::fuzz::{self, Budget, Choices};

const BUDGET: Budget = Budget { memory: 1 << 30, nodes: 1_000_000, deadline: Duration::from_secs(2) };
/// A trial that takes this long has ignored its cancellation.
const HANG: Duration = Duration::from_secs(30);
/// What a process may hold beside the limit: the files, their copies and the graphs.
const OVERHEAD: usize = 512 << 20;
/// Set for the child process that runs the trials.
const WORKER_VARIABLE: &str = "FLINTLITE_MUTATE_WORKER";

enum Source {
    /// Each model with the positions of its structure.
    Bytes(Vec<(Model, Vec<usize>)>),
    Graphs(Vec<Model>),
}

impl Source {
    fn new(mode: &str, paths: &[String]) -> Option<Self> {
        let read = |path: &String| {
            let model = Bytes::map(path.as_ref()).and_then(Model::parse);
            let model = model.inspect_err(|error| eprintln!("{path}: {error}")).ok()?;
            let positions = fuzz::structure(&model);
            Some((model, positions))
        };
        match (mode, paths) {
            ("bytes", [_, ..]) => paths.iter().map(read).collect::<Option<_>>().map(Self::Bytes),
            ("graphs", [folder]) => Some(Self::Graphs(fuzz::read_seeds(folder.as_ref()))),
            _ => None,
        }
    }

    fn file(&self, trial: u64) -> Vec<u8> {
        match self {
            Self::Bytes(models) => {
                let (model, positions) = &models[trial as usize % models.len()];
                fuzz::damaged(&model.file, positions, trial)
            }
            Self::Graphs(seeds) => {
                fuzz::generate(seeds, &mut Choices::new(&Choices::seeded(trial))).0.to_bytes()
            }
        }
    }

    /// Whether the model ran to its end.
    fn run(&self, trial: u64) -> bool {
        match self {
            Self::Bytes(_) => fuzz::exercise(self.file(trial), Options::new(), BUDGET).is_ok(),
            Self::Graphs(seeds) => fuzz::graph(seeds, &Choices::seeded(trial)),
        }
    }

    fn memory(&self) -> usize {
        OVERHEAD + if let Self::Bytes(_) = self { BUDGET.memory } else { Budget::SMALL.memory }
    }
}

/// The most memory that this process has held, on systems that tell.
fn peak_memory() -> Option<usize> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.trim().strip_suffix(" kB")?;
    kilobytes.parse::<usize>().ok()?.checked_mul(1024)
}

/// Prints a line for each trial: `ran`, `refused`, or a finding, which ends the process.
fn work(source: &Source, trials: Range<u64>) {
    panic::set_hook(Box::new(|panic| {
        println!("{}", panic.to_string().replace('\n', " "));
        eprint!(
            "{}",
            std::backtrace::Backtrace::capture().to_string().trim_start_matches("disabled backtrace")
        );
        std::process::exit(1);
    }));
    for trial in trials {
        let ran = source.run(trial);
        let peak = peak_memory().unwrap_or(0);
        assert!(peak <= source.memory(), "the process held {peak} bytes");
        println!("{}", if ran { "ran" } else { "refused" });
    }
}

/// Runs trials in a child process until one gives a finding. Takes those that passed out of `trials`.
fn supervise(mode: &str, paths: &[String], trials: &mut Range<u64>, ran: &mut u64) -> Option<String> {
    let mut command = Command::new(env::current_exe().expect("this program's path"));
    command.args([mode, &format!("{trials:?}")]).args(paths).env(WORKER_VARIABLE, "1").stdout(Stdio::piped());
    let mut child = command.spawn().expect("a child process");
    let output = BufReader::new(child.stdout.take().expect("piped"));
    let (sender, lines) = mpsc::channel();
    thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
    let finding = loop {
        match lines.recv_timeout(HANG) {
            Ok(line) if line == "ran" || line == "refused" => {
                *ran += u64::from(line == "ran");
                trials.start += 1;
            }
            Ok(line) => break Some(line),
            Err(RecvTimeoutError::Timeout) => break Some("hung".into()),
            Err(_) if trials.is_empty() => break None,
            Err(_) => break Some(format!("crashed: {}", child.wait().expect("the child's status"))),
        }
    };
    // It may have ended already.
    drop((child.kill(), child.wait()));
    finding
}

fn parse_trials(text: &str) -> Option<Range<u64>> {
    let (first, end) = text.split_once("..").unwrap_or(("0", text));
    Some(first.parse().ok()?..end.parse().ok()?)
}

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let parsed = match &arguments[..] {
        [mode, trials, paths @ ..] => {
            parse_trials(trials).zip(Source::new(mode, paths)).map(|both| (mode, paths, both))
        }
        _ => None,
    };
    let Some((mode, paths, (mut trials, source))) = parsed else {
        eprintln!("usage: mutate bytes COUNT MODEL...\n       mutate graphs COUNT FOLDER");
        return ExitCode::from(2);
    };
    if env::var_os(WORKER_VARIABLE).is_some() {
        work(&source, trials);
        return ExitCode::SUCCESS;
    }
    let count = trials.clone().count();
    let mut ran = 0;
    let mut findings = 0;
    while let Some(finding) = supervise(mode, paths, &mut trials, &mut ran)
        && let Some(trial) = trials.next()
    {
        println!("trial {trial}: {finding}");
        fs::write(format!("trial-{trial}.tflite"), source.file(trial)).expect("a writable folder");
        findings += 1;
    }
    println!("{count} trials: {ran} ran to the end, {findings} findings");
    ExitCode::from(u8::from(findings > 0))
}
