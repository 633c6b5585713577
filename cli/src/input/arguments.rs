//! Splits `INPUT` arguments into names and values, and folders into files.

use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::model::Port;

/// A file or a literal, and the input that it was named for.
pub struct Source {
    pub input: Option<usize>,
    pub value: OsString,
}

pub struct Sources {
    /// Used in every run.
    pub shared: Vec<Source>,
    /// The model runs once for each of these, which have short and distinct names. Empty for a single run.
    pub batch: Vec<(PathBuf, Source)>,
}

impl Source {
    fn parse(argument: &OsStr, ports: &[Port]) -> Result<Self> {
        let unnamed = Self { input: None, value: argument.into() };
        let Some(text) = argument.to_str().filter(|text| !Path::new(text).exists()) else {
            return Ok(unnamed);
        };
        // Both the name and the value may hold an equals sign.
        for (at, _) in text.match_indices('=') {
            if let Some(input) = Port::find(ports, &text[..at]) {
                return Ok(Self { input: Some(input), value: text[at + 1..].into() });
            }
        }
        match text.split_once('=').filter(|_| !text.starts_with(['[', '{', '"'])) {
            Some((name, _)) => bail!("the model has no input {name:?}; it has {:?}", Port::names(ports)),
            None => Ok(unnamed),
        }
    }

    pub fn path(&self) -> &Path {
        Path::new(&self.value)
    }
}

impl Sources {
    /// As [`Sources::parse`], for a command that cannot do without inputs.
    pub fn required(arguments: &[OsString], ports: &[Port]) -> Result<Self> {
        let wanted: Vec<_> = ports.iter().map(Port::to_string).collect();
        ensure!(
            wanted.is_empty() || !arguments.is_empty(),
            "no input is given; the model takes {}",
            wanted.join(", ")
        );
        Self::parse(arguments, ports)
    }

    pub fn first_run(&self) -> impl Iterator<Item = &Source> {
        self.batch.first().map(|(_, source)| source).into_iter().chain(&self.shared)
    }

    /// A folder makes a batch, and so do several files for the only input that is left.
    pub fn parse(arguments: &[OsString], ports: &[Port]) -> Result<Self> {
        let mut shared: Vec<_> =
            arguments.iter().map(|text| Source::parse(text, ports)).collect::<Result<_>>()?;
        let unnamed = shared.iter().filter(|source| source.input.is_none()).count();
        let surplus = unnamed > 1 && shared.len() - unnamed + 1 == ports.len();
        let varies = |source: &mut Source| source.path().is_dir() || surplus && source.input.is_none();
        let position = shared.iter_mut().filter(|source| source.input.is_none()).position(varies);
        let named: Vec<_> = shared.iter().filter_map(|source| source.input).collect();
        let varying: Vec<_> = shared.extract_if(.., varies).collect();
        ensure!(surplus || varying.len() <= 1, "only one input can come from a folder");
        let Some(first) = varying.first() else { return Ok(Self { shared, batch: Vec::new() }) };
        let input =
            first.input.or_else(|| (0..ports.len()).filter(|index| !named.contains(index)).nth(position?));
        let mut files = Vec::new();
        for source in &varying {
            list(source.path(), &mut files)?;
        }
        ensure!(!files.is_empty(), "{} holds no files", first.path().display());
        let names = short_names(&files);
        let sources = files.into_iter().map(|file| Source { input, value: file.into() });
        Ok(Self { shared, batch: names.into_iter().zip(sources).collect() })
    }
}

/// Adds a file, or the files in and below a folder, in order of name and without hidden ones.
fn list(path: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
    if !path.is_dir() {
        files.push(path.into());
        return Ok(());
    }
    let entries = path.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut entries = entries.with_context(|| format!("cannot read {}", path.display()))?;
    entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    entries.sort_by_key(|entry| entry.file_name());
    for path in entries.iter().map(|entry| entry.path()) {
        // A link may lead in a circle. It is reported in its turn, as is a folder that cannot be read.
        if path.is_symlink() || list(&path, files).is_err() {
            files.push(path);
        }
    }
    Ok(())
}

/// Relative paths, without the folders that all of them start with.
fn short_names(files: &[PathBuf]) -> Vec<PathBuf> {
    let common =
        files[0].ancestors().skip(1).find(|folder| files.iter().all(|file| file.starts_with(folder)));
    let shorten = |file: &PathBuf| {
        let rest = common.and_then(|folder| file.strip_prefix(folder).ok()).unwrap_or(file);
        rest.components().filter(|part| matches!(part, Component::Normal(_))).collect()
    };
    files.iter().map(shorten).collect()
}
