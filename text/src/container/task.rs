//! The `.task` container: a zip archive whose files are stored, so that they can be read in place.

use std::io::Cursor;

use flintlite::file::Bytes;
use zip::{CompressionMethod, ZipArchive};

use super::{Content, Section, model_type};
use crate::Result;
use crate::error::malformed;

const MAGIC: &[u8] = b"PK\x03\x04";
/// Bundlers put zeros before the archive, to align its first file.
const MOST_PADDING: usize = 64;

pub fn is_zip(file: &[u8]) -> bool {
    let padding = file.iter().take(MOST_PADDING).take_while(|&&byte| byte == 0).count();
    file[padding..].starts_with(MAGIC)
}

pub fn holds_language_model(file: &[u8]) -> bool {
    let is_main = |name: &[u8]| name.eq_ignore_ascii_case(model_type::MAIN.as_bytes());
    is_zip(file) && ZipArchive::new(Cursor::new(file)).is_ok_and(|zip| zip.file_names_raw().any(is_main))
}

pub fn sections(file: &Bytes) -> Result<Vec<Section>> {
    let mut zip = ZipArchive::new(Cursor::new(&file[..])).map_err(malformed)?;
    let count = zip.len();
    let section = |index| {
        let entry = zip.by_index_raw(index).map_err(malformed)?;
        let name = String::from_utf8_lossy(entry.name_raw());
        let content = match &*name.to_lowercase() {
            "tokenizer_model" => Content::SentencePiece,
            "metadata" => Content::Metadata,
            model if model.starts_with("tf_lite_") => Content::Model(model.into()),
            _ => Content::Other(name.to_string()),
        };
        let is_stored = entry.compression() == CompressionMethod::Stored && !entry.encrypted();
        let is_unused = matches!(content, Content::Other(_));
        ensure!(
            is_stored || is_unused,
            Unsupported,
            "{name:?} is compressed or encrypted: it must be stored"
        );
        match entry.data_start().and_then(|start| file.part(start, entry.compressed_size())) {
            Some(bytes) => Ok(Section { content, bytes }),
            None => bail!(Malformed, "{name:?} passes the end of the file"),
        }
    };
    (0..count).map(section).collect()
}
