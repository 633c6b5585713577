//! Opening a model, and telling what a file is when it is none.

use std::io::Cursor;
use std::path::Path;

use anyhow::{Result, anyhow};
use flintlite::{ErrorKind, Model};
use flintlite_schema::Bytes;

use super::embedded;
use crate::array::npy;

const CONVERT: &str = "convert it to .tflite first";

pub fn open(path: &Path) -> Result<Model> {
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
        // MediaPipe pads the start of a bundle, to align the models in it.
        _ if (0..8).any(|offset| has(offset, b"PK\x03\x04")) => Some(identify_archive(bytes)),
        _ if has(0, b"\x1f\x8b") => Some("a gzip archive; unpack it first".into()),
        _ if has(0, b"LITERTLM") => Some("a LiteRT-LM bundle; extract its .tflite models first".into()),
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
    let is_model = |name: &&str| name.ends_with(".tflite") || name.starts_with("TF_LITE_");
    let models: Vec<_> = names.iter().map(String::as_str).filter(is_model).collect();
    let holds = |end: &str| names.iter().any(|name| name.ends_with(end));
    match models[..] {
        [_, ..] => format!("a .task bundle or zip archive; unzip it, and use {}", models.join(" or ")),
        [] if holds("model.weights.h5") => format!("a Keras model; {CONVERT}"),
        [] if holds("data.pkl") => format!("a PyTorch checkpoint; {CONVERT}"),
        [] => "a zip archive with no .tflite model in it".into(),
    }
}
