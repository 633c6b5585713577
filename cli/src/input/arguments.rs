//! Splits `INPUT` arguments into names and values, and folders into files.

use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use flintlite::DataType;

use super::format::Format;
use crate::array::json::Document;
use crate::files::{self, Opened};
use crate::model::Port;
use crate::terminal::{self, counted};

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
        let is_sentence = takes_text(ports) && text.contains(char::is_whitespace);
        match text.split_once('=').filter(|_| !is_sentence && !text.starts_with(['[', '{', '"'])) {
            Some((name, _)) => bail!("the model has no input {name:?}; it has {:?}", Port::names(ports)),
            None => Ok(unnamed),
        }
    }

    pub fn path(&self) -> &Path {
        Path::new(&self.value)
    }

    /// Whether it is text, or a file or folder of it, and no array. A missing `notes.txt` is no text.
    pub fn is_prose(&self) -> bool {
        let text = self.value.to_string_lossy();
        let format = Format::of_name(self.path());
        if self.path().exists() {
            return format.is_none();
        }
        let is_array = text.starts_with(['[', '{']) && Document::parse(&text).is_ok();
        !is_array && format.is_none() && files::extension(self.path()) != "txt"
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
        // One text may feed several inputs.
        let are_texts = shared.iter().all(|source| source.input.is_some() || source.is_prose());
        let tokenized = ports.iter().position(|port| are_texts && port.tokenizer().is_some());
        let surplus = unnamed > 1 && (tokenized.is_some() || shared.len() - unnamed + 1 == ports.len());
        let varies = |source: &mut Source| source.path().is_dir() || surplus && source.input.is_none();
        let position = shared.iter_mut().filter(|source| source.input.is_none()).position(varies);
        let named: Vec<_> = shared.iter().filter_map(|source| source.input).collect();
        let varying: Vec<_> = shared.extract_if(.., varies).collect();
        ensure!(surplus || varying.len() <= 1, "only one input can come from a folder");
        let Some(first) = varying.first() else { return Ok(Self { shared, batch: Vec::new() }) };
        let input = first
            .input
            .or(tokenized)
            .or_else(|| (0..ports.len()).filter(|index| !named.contains(index)).nth(position?));
        let mut files = Vec::new();
        for source in &varying {
            let mut found = Vec::new();
            list(source.path(), &mut found)?;
            if source.path().is_dir() {
                skip_strays(source.path(), &mut found, takes_text(ports));
            }
            files.extend(found);
        }
        ensure!(!files.is_empty(), "{} holds no files", first.path().display());
        let names = short_names(&files);
        let sources = files.into_iter().map(|file| Source { input, value: file.into() });
        Ok(Self { shared, batch: names.into_iter().zip(sources).collect() })
    }
}

fn takes_text(ports: &[Port]) -> bool {
    ports.iter().any(|port| port.dtype == DataType::String || port.tokenizer().is_some())
}

/// Leaves out what is clearly not among a folder's inputs: beside pictures or sound, all text and tables;
/// beside arrays, the files of no known format.
fn skip_strays(folder: &Path, files: &mut Vec<PathBuf>, takes_text: bool) {
    // What cannot be looked at stays, and is reported in its turn.
    let format = |file: &PathBuf| match Format::of_name(file) {
        None => match file.is_file().then(|| Opened::new(file)) {
            Some(Ok(opened)) => Format::of_content(&opened.head).filter(|&format| format != Format::Npz),
            _ => Some(Format::Raw),
        },
        named => named,
    };
    let formats: Vec<_> = files.iter().map(format).collect();
    let has_media = formats.iter().any(|format| matches!(format, Some(Format::Picture | Format::Sound)));
    let has_arrays = !takes_text && formats.iter().any(Option::is_some);
    let mut strays = formats.into_iter().map(|format| match format {
        None => has_media || has_arrays,
        Some(format) => has_media && matches!(format, Format::Json | Format::Csv | Format::Tsv),
    });
    let skipped: Vec<_> = files.extract_if(.., |_| strays.next() == Some(true)).collect();
    if let Some(first) = skipped.first() {
        let count = counted(skipped.len(), "file");
        terminal::note(&format!(
            "skipped {count} of another kind in {}, such as {}",
            folder.display(),
            first.display()
        ));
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
