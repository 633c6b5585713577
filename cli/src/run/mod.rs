//! `flintlite run`: inputs in, results out.

mod describe;
mod draw;
mod expect;
mod findings;
mod labels;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use flintlite::Model;

use crate::array::{Array, npy};
use crate::input::{self, Feed, InputArgs, Loader, Picture, Source, Sources};
use crate::model::{self, Entry, Port};
use crate::session::{self, Session, SessionArgs};
use crate::{files, terminal};
use findings::Reader;

/// The exit code when `--expect` finds a difference.
const DIFFERENT: u8 = 3;

#[derive(clap::Args)]
pub struct Args {
    /// The .tflite file
    model: PathBuf,
    /// FILE, FOLDER, NAME=FILE, or a literal such as 'indices=[[0,1],[2,2]]'
    #[arg(value_name = "INPUT", allow_negative_numbers = true)]
    inputs: Vec<OsString>,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    session: SessionArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Outputs")]
struct OutputArgs {
    /// Class names, one a line [default: the model's own]
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// How many classes to show
    #[arg(long, value_name = "N", default_value_t = 5)]
    top: usize,
    /// The least score of a box
    #[arg(long, value_name = "SCORE", default_value_t = 0.5)]
    threshold: f64,
    /// Draw boxes or a mask on the picture; a folder, for several pictures
    #[arg(long, value_name = "OUT.png")]
    draw: Option<PathBuf>,
    /// Print a line of JSON for each invoke
    #[arg(long)]
    json: bool,
    /// Save the outputs
    #[arg(long, value_name = "OUT.npz")]
    output: Option<PathBuf>,
    /// Compare the outputs with saved ones; exit with 3 if they differ
    #[arg(long, value_name = "FILE.npz")]
    expect: Option<PathBuf>,
    /// Absolute tolerance [default: 1e-4, one step if quantized, 0 for integers]
    #[arg(long, value_name = "X", requires = "expect")]
    atol: Option<f64>,
    /// Relative tolerance [default: 1e-3 for floats, else 0]
    #[arg(long, value_name = "X", requires = "expect")]
    rtol: Option<f64>,
}

/// The outputs of one run, kept for `--output` and `--expect`.
struct Saved {
    /// Before each output's name: empty, or for a batch `FILE/`.
    prefix: String,
    arrays: Vec<Array>,
}

struct Job<'a> {
    args: &'a Args,
    model: &'a Model,
    entry: &'a Entry,
    shared: &'a [Source],
    reader: Reader<'a>,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let model = model::open(&args.model)?;
    // A model that cannot run is refused once, before any input is read.
    session::interpreter(&model, &args.session.limits.options())?;
    let entry = Entry::find(&model, args.session.signature.as_deref())?;
    let wanted: Vec<_> = entry.inputs.iter().map(Port::to_string).collect();
    ensure!(
        wanted.is_empty() || !args.inputs.is_empty(),
        "no input is given; the model takes {}",
        wanted.join(", ")
    );
    let sources = Sources::parse(&args.inputs, &entry.inputs)?;
    let expected = args.output.expect.as_deref().map(expect::read).transpose()?;
    let reader = Reader::new(&model, &entry.outputs, &args.output)?;
    let job = Job { args, model: &model, entry: &entry, shared: &sources.shared, reader };

    let (saved, failures) = match &sources.batch[..] {
        [] => (vec![job.run(None)?], 0),
        batch => job.run_batch(batch),
    };
    if let Some(path) = args.output.output.as_ref().filter(|_| !saved.is_empty()) {
        let named = saved.iter().flat_map(|saved| {
            let name = |port: &Port| format!("{}{}", saved.prefix, port.name);
            entry.outputs.iter().map(name).zip(&saved.arrays)
        });
        files::write(path, &npy::write_archive(&named.collect::<Vec<_>>())?)?;
    }
    ensure!(failures == 0, "{failures} of {} failed", terminal::counted(sources.batch.len(), "file"));
    let same =
        expected.is_none_or(|expected| expect::compare(&expected, &saved, &entry.outputs, &args.output));
    Ok(if same { ExitCode::SUCCESS } else { DIFFERENT.into() })
}

impl Job<'_> {
    /// What the files gave, and how many failed.
    fn run_batch(&self, batch: &[(PathBuf, Source)]) -> (Vec<Saved>, usize) {
        let (mut saved, mut failures) = (Vec::new(), 0);
        let progress = terminal::progress(batch.len());
        for file in progress.wrap_iter(batch.iter()) {
            match self.run(Some(file)) {
                Ok(outputs) => saved.push(outputs),
                Err(error) => {
                    let name = file.1.path().display().to_string();
                    let named = format!("{error:#}").contains(&name);
                    terminal::error(&if named { error } else { error.context(name) });
                    failures += 1;
                }
            }
            if terminal::is_closed() && !self.keeps_outputs() && self.args.output.draw.is_none() {
                break;
            }
        }
        progress.finish_and_clear();
        (saved, failures)
    }

    fn keeps_outputs(&self) -> bool {
        self.args.output.output.is_some() || self.args.output.expect.is_some()
    }

    /// Each run has its own interpreter, so that no state passes from one file to the next.
    fn run(&self, file: Option<&(PathBuf, Source)>) -> Result<Saved> {
        let Args { session: flags, output, .. } = self.args;
        let feeds = self.load(file.map(|file| &file.1))?;
        let picture = feeds.iter().find_map(Feed::picture);
        let sounds = feeds.iter().filter_map(Feed::sound);
        let sound = sounds.max_by_key(|sound| sound.arrays.len()).filter(|sound| sound.arrays.len() > 1);
        let count = sound.map_or(1, |sound| sound.arrays.len());

        let options = flags.limits.options().threads(flags.threads.into());
        let mut session = Session::new(self.model, self.entry, flags, &options)?;
        let mut kept = Vec::new();
        for window in 0..count {
            session.feed(&feeds.iter().map(|feed| feed.array(window)).collect::<Vec<_>>())?;
            session.invoke()?;
            let arrays = session.outputs()?;
            let report = describe::Report {
                file: file.map(|file| file.1.path()),
                span: sound.map(|sound| sound.span(window)),
                ports: &self.entry.outputs,
                arrays: &arrays,
                findings: self.reader.read(&arrays, picture)?,
            };
            if output.json {
                terminal::print_json(&report.json())?
            } else {
                report.page().print()?
            }
            if let Some(path) = &output.draw {
                save_drawing(path, file.map(|file| &*file.0), picture, &report.findings)?;
            }
            if self.keeps_outputs() {
                kept.push(arrays);
            }
        }
        let name = file.map(|file| file.0.iter().map(|part| part.to_string_lossy() + "/").collect());
        Ok(Saved { prefix: name.unwrap_or_default(), arrays: self.join(kept)? })
    }

    fn load(&self, file: Option<&Source>) -> Result<Vec<Feed>> {
        let memory = self.args.session.limits.limits().memory;
        let mut loader = Loader::new(&self.entry.inputs, &self.args.input, memory);
        loader.load(file.into_iter().chain(self.shared))?;
        loader.finish(|_, port| {
            terminal::note(&format!("input {port} is not given; assuming zeros"));
            input::check_size(port, &port.shape, memory)?;
            Array::zeros(port, &port.shape)
        })
    }

    /// Several windows become the first axis of each output.
    fn join(&self, mut windows: Vec<Vec<Array>>) -> Result<Vec<Array>> {
        if windows.len() <= 1 {
            return Ok(windows.pop().unwrap_or_default());
        }
        let stack = |(index, port): (usize, &Port)| {
            let arrays: Vec<_> = windows.iter().map(|window| &window[index]).collect();
            Array::stack(&arrays).with_context(|| format!("cannot keep output {:?}", port.name))
        };
        self.entry.outputs.iter().enumerate().map(stack).collect()
    }
}

fn save_drawing(
    target: &Path,
    file: Option<&Path>,
    picture: Option<&Picture>,
    findings: &findings::Findings,
) -> Result<()> {
    let png = draw::png(picture.context("--draw needs a picture among the inputs")?, findings)?;
    let Some(file) = file else { return files::write(target, &png) };
    let path = target.join(file).with_added_extension("png");
    let folder = path.parent().unwrap_or(target);
    std::fs::create_dir_all(folder)
        .with_context(|| format!("cannot make the folder {}", folder.display()))?;
    files::write(&path, &png)
}
