//! The files in the zip archive at a model's end.

use std::io::{Cursor, Read};

use flintlite::Model;
use zip::ZipArchive;

/// Bounds what a compressed label file may grow to.
const MOST_EMBEDDED_BYTES: u64 = 16 << 20;

type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

fn archive(model: &Model) -> Option<Archive<'_>> {
    // An archive ends with a record that has this mark. Without one, the search would read the whole file.
    let file = &model.file().file[..];
    file[file.len().saturating_sub(1 << 16)..].windows(4).rfind(|mark| mark == b"PK\x05\x06")?;
    ZipArchive::new(Cursor::new(file)).ok()
}

pub fn names(archive: &Archive) -> Vec<String> {
    archive.file_names().flatten().map(String::from).collect()
}

pub fn embedded_files(model: &Model) -> Vec<String> {
    archive(model).map_or_else(Vec::new, |archive| names(&archive))
}

pub fn embedded_file(model: &Model, name: &str) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    archive(model)?.by_name(name).ok()?.take(MOST_EMBEDDED_BYTES).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}
