//! Opening a model, and telling what a file is when it is none.

use std::io::Cursor;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use flintlite::{ErrorKind, Model};
use flintlite_schema::Bytes;

use super::{bundle, embedded};
use crate::array::npy;
use crate::language;

const CONVERT: &str = "convert it to .tflite first";

/// Takes a model, a bundle of one, or `BUNDLE:NAME`.
pub fn open(path: &Path) -> Result<Model> {
    let (file, name) = split(path);
    if language::is_bundle(file) {
        let advice = || format!("{} is a language model's bundle; use `flintlite generate`", file.display());
        return language::model(file, name.with_context(advice)?);
    }
    let open_member = || {
        let members = members(file)?;
        if members.is_empty() {
            return Ok(None);
        }
        anyhow::Ok(Some(Model::from_bytes(Shared(bundle::pick(&members, name)?.bytes()?))?))
    };
    open_member().with_context(|| path.display().to_string())?.map_or_else(|| open_file(path), Ok)
}

/// `BUNDLE:NAME` for each model of a bundle. Any other path stands for itself.
pub fn each_in(path: &Path) -> Vec<PathBuf> {
    let named = |member: &bundle::Member| {
        let mut name = path.as_os_str().to_owned();
        name.push(format!(":{}", member.name));
        name.into()
    };
    match members(path) {
        Ok(members) if !members.is_empty() => members.iter().map(named).collect(),
        _ => vec![path.into()],
    }
}

/// A file, and the name after it if there is one.
fn split(path: &Path) -> (&Path, Option<&str>) {
    let text = path.to_str().filter(|_| !path.exists()).unwrap_or_default();
    let mut splits = text.match_indices(':').map(|(at, _)| (Path::new(&text[..at]), Some(&text[at + 1..])));
    splits.find(|(file, _)| file.is_file()).unwrap_or((path, None))
}

fn members(path: &Path) -> Result<Vec<bundle::Member>> {
    // A pipe can be read only once, so it is left for the model.
    let file = path.is_file().then(|| Bytes::map(path).ok()).flatten();
    file.map_or(Ok(Vec::new()), |file| bundle::members(&file))
}

/// A part of a bundle, as a model keeps it.
struct Shared(Bytes);

impl AsRef<[u8]> for Shared {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

fn open_file(path: &Path) -> Result<Model> {
    Model::open(path).map_err(|error| {
        let name = path.display();
        match error.kind() {
            ErrorKind::Io if path.join("saved_model.pb").exists() => {
                anyhow!("{name} is a TensorFlow SavedModel; {CONVERT}")
            }
            ErrorKind::Io => error.into(),
            _ => match Bytes::map(path).ok().and_then(|bytes| identify(path, &bytes, &error)) {
                Some(what) => anyhow!("{name} is {what}"),
                None => anyhow!("{name}: {error}"),
            },
        }
    })
}

fn identify(path: &Path, bytes: &[u8], error: &flintlite::Error) -> Option<String> {
    let has = |offset: usize, magic: &[u8]| bytes.get(offset..).is_some_and(|rest| rest.starts_with(magic));
    let other = |format: &str| Some(format!("{format}; {CONVERT}"));
    let start = bytes[..bytes.len().min(256)].trim_ascii_start().to_ascii_lowercase();
    match path.extension().and_then(|extension| extension.to_str()) {
        _ if has(4, b"TFL3") => {
            // The FlatBuffer verifier says "out of bounds"; weights after the FlatBuffer "pass the end".
            let short = ["out of bounds", "pass the end"].iter().any(|sign| error.to_string().contains(sign));
            short.then(|| {
                format!("cut off or damaged: it refers past its {} bytes; download it again", bytes.len())
            })
        }
        _ if bytes.is_empty() => Some("empty; download it again".into()),
        _ if has(0, b"version https://git-lfs") => {
            Some("a Git LFS pointer; fetch the model with `git lfs pull`".into())
        }
        _ if start.starts_with(b"<!doctype html") || start.starts_with(b"<html") => {
            Some("a web page; download the raw file instead".into())
        }
        _ if bundle::is_archive(bytes) => Some(identify_archive(bytes)),
        _ if has(0, b"\x1f\x8b") => Some("a gzip archive; unpack it first".into()),
        _ if has(0, b"\x89HDF") => other("a Keras HDF5 model"),
        _ if has(0, b"GGUF") => other("a GGUF model"),
        _ if has(4, b"ET12") => other("an ExecuTorch program"),
        _ if has(8, b"{\"") => other("a safetensors file of weights"),
        // An ONNX file starts with its small IR version, then its producer or its graph.
        _ if matches!(bytes, [0x08, 1..=32, 0x12 | 0x1a | 0x22 | 0x28 | 0x32 | 0x3a | 0x42, ..]) => {
            other(if path.ends_with("saved_model.pb") { "a TensorFlow SavedModel" } else { "an ONNX model" })
        }
        _ if image::guess_format(bytes).is_ok() || has(8, b"WAVE") || has(0, npy::MAGIC) => {
            Some("an input; the model comes first".into())
        }
        Some("onnx") => other("an ONNX model"),
        Some("pb") => other("a TensorFlow graph"),
        _ => None,
    }
}

fn identify_archive(bytes: &[u8]) -> String {
    let Some(names) = zip::ZipArchive::new(Cursor::new(bytes)).ok().map(|zip| embedded::names(&zip)) else {
        return "a zip archive that is cut off or damaged; download it again".into();
    };
    let holds = |end: &str| names.iter().any(|name| name.ends_with(end));
    if holds("model.weights.h5") {
        format!("a Keras model; {CONVERT}")
    } else if holds("data.pkl") {
        format!("a PyTorch checkpoint; {CONVERT}")
    } else {
        "a zip archive with no .tflite model in it".into()
    }
}
