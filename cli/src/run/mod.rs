//! `flintlite run`: inputs in, results out.

mod describe;
mod draw;
mod expect;
mod keep;
mod rows;
mod save;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use flintlite::Model;
use image::RgbImage;

use crate::array::Array;
use crate::findings::{Family, Reader, Settings};
use crate::input::{InputArgs, Loader, Picture, Source, Sources};
use crate::model::{self, Entry, Port};
use crate::session::{self, Session, SessionArgs};
use crate::{Status, terminal};
use describe::Report;
use rows::Rows;
use save::{Destination, Kind, Saved};

#[derive(clap::Args)]
pub struct Args {
    /// The .tflite file, a .task bundle, or BUNDLE:NAME
    model: PathBuf,
    /// FILE, FOLDER, NAME=FILE, a sentence, or a literal such as 'indices=[[0,1],[2,2]]'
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
    /// Class names: a list, a table or JSON [default: the model's own]
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// How many classes to show [default: 5]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Turn a detector's raw outputs into boxes or poses [default: as the metadata says]
    #[arg(long, value_name = "FAMILY")]
    decode: Option<Family>,
    /// The least score of a box or a keypoint [default: 0.5, and 0.3 for poses]
    #[arg(long, value_name = "SCORE")]
    threshold: Option<f64>,
    /// Draw the results on the picture; a folder, for several pictures
    #[arg(long, value_name = "OUT.png")]
    draw: Option<PathBuf>,
    /// Print a line of JSON for each invoke
    #[arg(long)]
    json: bool,
    /// Give every output's values, in CSV and in JSON with --top
    #[arg(long)]
    values: bool,
    /// Save the outputs as .npz, .npy or .png, or the results as .csv
    #[arg(long, value_name = "FILE", value_parser = Destination::parser())]
    output: Option<Destination>,
    /// Add to the outputs the tensors of this op, or with this in their names; * is a wildcard
    #[arg(long, value_name = "PATTERN")]
    keep: Vec<String>,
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

impl OutputArgs {
    fn settings(&self) -> Settings {
        Settings {
            labels: self.labels.clone(),
            top: self.top,
            threshold: self.threshold,
            family: self.decode,
        }
    }

    fn saves(&self, kind: Kind) -> Option<&Path> {
        self.output.as_ref().filter(|output| output.kind == kind).map(|output| &*output.path)
    }

    fn needs_arrays(&self) -> bool {
        self.expect.is_some() || self.saves(Kind::Npz).or(self.saves(Kind::Npy)).is_some()
    }

    fn only_prints(&self) -> bool {
        self.output.is_none() && self.expect.is_none() && self.draw.is_none()
    }
}

struct Job<'a> {
    args: &'a Args,
    model: &'a Model,
    entry: &'a Entry,
    /// The outputs, and then the tensors of `--keep`.
    ports: &'a [Port],
    shared: &'a [Source],
    reader: Reader<'a>,
    /// What the runs have given, as far as it is to be saved or compared.
    saved: Vec<Saved>,
    rows: Rows,
}

pub fn run(args: &Args) -> Result<Status> {
    let model = model::open(&args.model)?;
    // A model that cannot run is refused once, before any input is read.
    session::interpreter(&model, &args.session.limits.options())?;
    let entry = Entry::find(&model, args.session.signature.as_deref())?;
    let sources = Sources::required(&args.inputs, &entry.inputs)?;
    let expected = args.output.expect.as_deref().map(expect::read).transpose()?;
    let ports =
        keep::with_outputs(&entry.outputs, &model.file().subgraphs[entry.subgraph], &args.output.keep)?;
    let mut job = Job {
        args,
        model: &model,
        entry: &entry,
        ports: &ports,
        shared: &sources.shared,
        reader: Reader::new(&model, &entry, args.output.settings())?,
        saved: Vec::new(),
        rows: Rows::default(),
    };
    let failures = match &sources.batch[..] {
        [] => job.run(None).map(|()| 0)?,
        batch => job.run_batch(batch),
    };
    if let Some(destination) = &args.output.output {
        destination.write(&job.saved, job.rows, &ports)?;
    }
    ensure!(failures == 0, "{failures} of {} failed", terminal::counted(sources.batch.len(), "file"));
    let same = expected.is_none_or(|expected| expect::compare(&expected, &job.saved, &ports, &args.output));
    Ok(if same { Status::Success } else { Status::Different })
}

impl Job<'_> {
    /// Says how many files failed.
    fn run_batch(&mut self, batch: &[(PathBuf, Source)]) -> usize {
        let mut failures = 0;
        let progress = terminal::progress(batch.len());
        for file in progress.wrap_iter(batch.iter()) {
            if let Err(error) = self.run(Some(file)) {
                let name = file.1.path().display().to_string();
                let is_named = format!("{error:#}").contains(&name);
                terminal::error(&if is_named { error } else { error.context(name) });
                failures += 1;
            }
            if self.is_in_vain() {
                break;
            }
        }
        progress.finish_and_clear();
        failures
    }

    fn is_in_vain(&self) -> bool {
        terminal::is_closed() && self.args.output.only_prints()
    }

    /// Each run has its own interpreter, so that no state passes from one file to the next.
    fn run(&mut self, file: Option<&(PathBuf, Source)>) -> Result<()> {
        let Args { input, output, session: flags, .. } = self.args;
        let short_name = file.map(|(name, _)| &**name);
        let source = file.map(|(_, source)| source);
        let loader = Loader::new(self.model, &self.entry.inputs, input, flags.limits.limits().memory);
        let mut inputs = loader.load(source.into_iter().chain(self.shared))?.finish_with_zeros()?;
        let options =
            self.entry.keeping(self.model, &self.ports[self.entry.outputs.len()..], flags.options())?;
        let mut session = Session::new(self.model, self.entry, flags, &options)?;
        let mut windows = Vec::new();
        while let Some(window) = inputs.next_window()?.filter(|_| !self.is_in_vain()) {
            session.feed(window.arrays)?;
            session.invoke()?;
            let arrays = self.ports.iter().map(|port| session.read(port)).collect::<Result<Vec<_>>>()?;
            let picture = inputs.picture.as_ref();
            let report = Report {
                file: source.map(Source::path),
                span: window.span,
                ports: self.ports,
                arrays: &arrays,
                findings: self.reader.read(&arrays, picture.map(|picture| &picture.framing))?,
            };
            if output.json {
                terminal::print_json(&report.json(output.values || output.top.is_none()))?;
            } else {
                report.page().print()?;
            }
            self.save_pictures(&report, picture, short_name)?;
            if output.saves(Kind::Csv).is_some() {
                let first = source.or(self.shared.first()).map(|source| source.value.to_string_lossy());
                self.rows.add(&first.unwrap_or_default(), &report, output.values)?;
            }
            if output.needs_arrays() {
                windows.push(arrays);
            }
        }
        if output.needs_arrays() {
            self.saved.push(Saved::new(short_name, windows, self.ports)?);
        }
        Ok(())
    }

    fn save_pictures(&self, report: &Report, picture: Option<&Picture>, file: Option<&Path>) -> Result<()> {
        let Report { arrays, findings, .. } = report;
        if let Some(target) = &self.args.output.draw {
            let picture = picture.context("--draw needs a picture among the inputs")?;
            let drawing = if findings.boxes.is_some() || findings.mask.is_some() {
                draw::over(picture, findings)
            } else {
                let painting = self.painting(arrays, Some(picture));
                draw::in_place_of(
                    picture,
                    &painting
                        .context("--draw found no boxes, mask or picture among the outputs; see --decode")?,
                )
            };
            save::picture(&drawing, target, file)?;
        }
        if let Some(target) = self.args.output.saves(Kind::Picture) {
            let painting =
                self.painting(arrays, picture).context("no output is a picture of 1 or 3 channels")?;
            // The pictures of a batch go into a folder of that name.
            save::picture(
                &painting,
                &if file.is_some() { target.with_extension("") } else { target.into() },
                file,
            )?;
        }
        Ok(())
    }

    fn painting(&self, arrays: &[Array], picture: Option<&Picture>) -> Option<RgbImage> {
        let painting = self.reader.painting(arrays, picture.map(|picture| &picture.framing))?;
        if let Some([black, white]) = painting.assumed.map(|ends| ends.map(terminal::real)) {
            terminal::note(&format!(
                "no metadata gives the output's range; taking {black} as black and {white} as white"
            ));
        }
        Some(painting.pixels)
    }
}
