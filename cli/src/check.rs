//! `flintlite check`: will these models run?

use std::path::{Path, PathBuf};

use anyhow::Result;
use flintlite::inspect::{Gap, gaps};
use flintlite::{ErrorKind, Interpreter};

use crate::Status;
use crate::language;
use crate::model::{self, Entry};
use crate::session::LimitArgs;
use crate::terminal::{Page, counted};

#[derive(clap::Args)]
pub struct Args {
    /// The .tflite files or .task bundles
    #[arg(required = true, value_name = "MODEL")]
    models: Vec<PathBuf>,
    #[command(flatten)]
    limits: LimitArgs,
}

pub fn check(args: &Args) -> Result<Status> {
    let mut all_run = true;
    for path in &args.models.iter().flat_map(|path| model::each_in(path)).collect::<Vec<_>>() {
        let mut page = Page::default();
        all_run &= examine(path, args, &mut page).unwrap_or_else(|error| {
            page.line(&format!("{}: cannot run", path.display()));
            page.line(&format!("  {error:#}"));
            false
        });
        page.print()?;
    }
    Ok(if all_run { Status::Success } else { Status::Failure })
}

fn examine(path: &Path, args: &Args, page: &mut Page) -> Result<bool> {
    if language::is_bundle(path) {
        return examine_bundle(path, args, page);
    }
    let model = model::open(path)?;
    let options = args.limits.options();
    if list_gaps(path, gaps(&model, &options)?, page) {
        return Ok(false);
    }
    let mut interpreter = Interpreter::with_options(&model, &options)?;
    let mut verdict = "ok".to_string();
    for entry in Entry::all(&model) {
        let resizable = entry.inputs.iter().any(|port| port.dynamic.contains(&true));
        match entry.runner(&mut interpreter)?.allocate() {
            Err(error) if resizable && error.kind() == ErrorKind::Invalid => {
                verdict = format!("ok, but its dynamic axes need other lengths ({error})");
            }
            result => result?,
        }
    }
    page.line(&format!("{}: {verdict}", path.display()));
    Ok(true)
}

fn examine_bundle(path: &Path, args: &Args, page: &mut Page) -> Result<bool> {
    let bundle = language::open(path)?;
    for (_, model) in bundle.models() {
        if list_gaps(path, gaps(model, &args.limits.options())?, page) {
            return Ok(false);
        }
    }
    let verdict = language::describe::check(&bundle, args.limits.limits())?;
    page.line(&format!("{}: {verdict}", path.display()));
    Ok(true)
}

/// Tells whether there are any.
fn list_gaps(path: &Path, gaps: Vec<Gap>, page: &mut Page) -> bool {
    if gaps.is_empty() {
        return false;
    }
    page.line(&format!("{}: cannot run", path.display()));
    page.table(
        "<><",
        gaps.into_iter().map(|Gap { op, nodes, reason, .. }| [op, counted(nodes, "node"), reason]),
    );
    true
}
