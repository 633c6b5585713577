//! `flintlite diff`: where two models part, layer by layer.

mod layers;
mod pairing;
mod report;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use flintlite::Model;
use flintlite_schema::Subgraph;

use crate::agreement::{Agreement, Side};
use crate::array::{Array, Number, fit_shape};
use crate::input::{InputArgs, Inputs, Loader, Source, Sources};
use crate::model::{self, Entry, Port};
use crate::session::{Session, SessionArgs};
use crate::{files, terminal};
use layers::Layer;
use report::Report;

#[derive(clap::Args)]
pub struct Args {
    /// The reference, such as the float model
    a: PathBuf,
    /// The model to measure against it
    b: PathBuf,
    /// As for `run`; the measures are over all files and windows
    #[arg(value_name = "INPUT", allow_negative_numbers = true)]
    inputs: Vec<OsString>,
    /// Draw each layer's signal-to-noise ratio
    #[arg(long, value_name = "OUT.svg")]
    plot: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    session: SessionArgs,
}

/// One of the two models.
struct Subject<'a> {
    path: &'a Path,
    model: Model,
    entry: Entry,
}

/// A layer of A with its twin in B.
struct Pair {
    /// Among A's layers.
    layer: usize,
    is_by_name: bool,
    ports: [Port; 2],
    agreement: Agreement,
}

pub fn diff(args: &Args) -> Result<()> {
    let a = Subject::open(&args.a, args)?;
    let mut b = Subject::open(&args.b, args)?;
    align_inputs(&a.entry.inputs, &mut b.entry.inputs)?;
    let ours = a.layers();
    let theirs = b.layers();
    let twins = pairing::pair(&ours, &theirs).into_iter().enumerate();
    let pair = |(layer, twin): (usize, Option<pairing::Twin>)| {
        let twin = twin?;
        let ports = [a.port(&ours[layer])?, b.port(&theirs[twin.layer])?];
        Some(Pair { layer, is_by_name: twin.is_by_name, ports, agreement: Agreement::default() })
    };
    let mut pairs: Vec<_> = twins.filter_map(pair).collect();

    let subjects = [&a, &b];
    let sources = Sources::required(&args.inputs, &a.entry.inputs)?;
    let files: Vec<_> = sources.batch.iter().map(|(_, file)| Some(file)).collect();
    let progress = terminal::progress(files.len());
    let measured = progress
        .wrap_iter(if files.is_empty() { vec![None] } else { files }.into_iter())
        .try_for_each(|file| {
            measure(subjects, &file.into_iter().chain(&sources.shared).collect::<Vec<_>>(), args, &mut pairs)
        });
    progress.finish_and_clear();
    measured?;
    pairs.retain(|pair| !pair.agreement.is_empty());
    ensure!(pairs.iter().any(|pair| ours[pair.layer].node.is_some()), "the models have no layer in common");

    let report = Report::new(&ours, theirs.len(), &pairs);
    if args.json {
        terminal::print_json(&report.json())?;
    } else {
        report.page().print()?;
    }
    args.plot.as_ref().map_or(Ok(()), |path| files::write(path, report.svg().as_bytes()))
}

impl<'a> Subject<'a> {
    fn open(path: &'a Path, args: &Args) -> Result<Self> {
        let model = model::open(path)?;
        let entry =
            Entry::find(&model, args.session.signature.as_deref()).context(path.display().to_string())?;
        Ok(Self { path, model, entry })
    }

    fn graph(&self) -> &Subgraph {
        &self.model.file().subgraphs[self.entry.subgraph]
    }

    fn layers(&self) -> Vec<Layer> {
        layers::of(self.graph(), self.entry.inputs.iter().map(|port| port.tensor))
    }

    fn port(&self, layer: &Layer) -> Option<Port> {
        layer.holds_numbers(self.graph()).then(|| Port::of_tensor(self.graph(), layer.tensor))
    }

    fn load<'s>(&'s self, sources: &[&Source], args: &'s Args) -> Result<Inputs<'s>> {
        let loader =
            Loader::new(&self.model, &self.entry.inputs, &args.input, args.session.limits.limits().memory);
        loader.load(sources.iter().copied())?.finish_with_zeros()
    }

    fn name(&self) -> String {
        self.path.display().to_string()
    }
}

/// Puts B's inputs in the order of A's: by name if all names match, and else as they are.
fn align_inputs(ours: &[Port], theirs: &mut [Port]) -> Result<()> {
    let names = Port::names(ours);
    let others = Port::names(theirs);
    ensure!(ours.len() == theirs.len(), "one model takes the inputs {names:?}, and the other {others:?}");
    if others.iter().all(|name| names.contains(name)) {
        theirs.sort_by_cached_key(|port| names.iter().position(|name| *name == port.name));
    }
    Ok(())
}

/// Runs both models on one set of sources, and adds to each pair's measures.
fn measure(subjects: [&Subject; 2], sources: &[&Source], args: &Args, pairs: &mut [Pair]) -> Result<()> {
    // Both must get the same real values, so they are read once: at full precision if that can be done. A
    // quantized input can also tell how to normalise a picture, which a float one cannot.
    let is_quantized = |side: usize| subjects[side].entry.inputs.iter().any(|port| port.scales.is_some());
    let first = usize::from(is_quantized(0) && !is_quantized(1));
    let load = |side: usize| subjects[side].load(sources, args).map(|inputs| (side, inputs));
    let (reader, mut inputs) = load(first).or_else(|error| load(1 - first).map_err(|_| error))?;

    let start = |side: usize| {
        let Subject { model, entry, .. } = subjects[side];
        let options =
            entry.keeping(model, pairs.iter().map(|pair| &pair.ports[side]), args.session.options())?;
        Session::new(model, entry, &args.session, &options).with_context(|| subjects[side].name())
    };
    let mut sessions = [start(0)?, start(1)?];
    while let Some(window) = inputs.next_window()? {
        for (subject, session) in subjects.iter().zip(&mut sessions) {
            let given = subjects[reader]
                .entry
                .inputs
                .iter()
                .zip(&window.arrays)
                .map(|(port, array)| Side { port, array });
            let arrays = given.zip(&subject.entry.inputs).map(|(given, port)| {
                convert(given, port, args.input.resize).with_context(|| format!("input {:?}", port.name))
            });
            let ran = arrays
                .collect::<Result<_>>()
                .and_then(|arrays| session.feed(arrays))
                .and_then(|()| session.invoke());
            ran.with_context(|| subject.name())?;
        }
        for Pair { ports: [ours, theirs], agreement, .. } in &mut *pairs {
            let reference = sessions[0].read(ours)?;
            let actual = sessions[1].read(theirs)?;
            if reference.len() == actual.len() {
                agreement.add(Side { port: ours, array: &reference }, Side { port: theirs, array: &actual });
            }
        }
    }
    Ok(())
}

/// The same real values, for an input of the other model.
fn convert(given: Side, port: &Port, resize: bool) -> Result<Array> {
    let shape = fit_shape(&given.array.shape, port, resize)?;
    if given.array.dtype == port.dtype && given.port.scales == port.scales {
        return Ok(Array { shape, ..given.array.clone() });
    }
    let rounds = port.is_whole() && given.port.is_real();
    let values = given.array.values(given.port);
    Array::for_port(
        port,
        &shape,
        values.map(|value| if rounds { Number::Real(value.real().round()) } else { value }),
    )
}
