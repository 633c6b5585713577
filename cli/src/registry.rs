//! `flintlite registry`: the part of Flintlite that some models need, as Rust source.

use std::path::PathBuf;

use anyhow::Result;
use flintlite::inspect::{Selection, selection};

use crate::{model, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The .tflite files or .task bundles
    #[arg(required = true, value_name = "MODEL")]
    models: Vec<PathBuf>,
}

pub fn registry(args: &Args) -> Result<()> {
    let models = args
        .models
        .iter()
        .flat_map(|path| model::each_in(path))
        .map(|path| model::open(&path))
        .collect::<Result<Vec<_>>>()?;
    let Selection { ops, rewrites, kernels, has_custom_ops, .. } = selection(&models)?;
    let list = |names: &[&str]| names.iter().map(|name| format!("        {name:?},\n")).collect::<String>();
    let note = if has_custom_ops { "// The models have custom ops.\n" } else { "" };
    terminal::print(&format!(
        "// Written by `flintlite registry`. Pass it to `Options::with_registry`, and build with\n\
         // FLINTLITE_KERNELS={}\n\
         {note}\
         pub static REGISTRY: flintlite::Registry<{}, {}> = flintlite::Registry::new(\n    [\n{}    ],\n    [\n{}    ],\n);\n",
        kernels.join(","),
        ops.len(),
        rewrites.len(),
        list(&ops),
        list(&rewrites),
    ))
}
