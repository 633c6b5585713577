//! The `.litertlm` container: a fixed preamble, a FlatBuffer that lists the sections, and the sections.

use flintlite::file::Bytes;
use flintlite_schema::flatbuffer::Table;

use super::{Content, Section, model_type};
use crate::Result;

pub const MAGIC: &[u8] = b"LITERTLM";
const MAJOR_VERSION: u32 = 1;
const VERSION_AT: usize = 8;
const HEADER_END_AT: usize = 24;
const HEADER_AT: usize = 32;

// Tables can be shared, so a small header could describe a great deal.
const MOST_SECTIONS: usize = 1024;
const MOST_PAIRS: usize = 1024;
const MOST_NAME_BYTES: usize = 256;

/// Field numbers, by table.
mod field {
    pub const ROOT_SECTIONS: usize = 1;
    pub const SECTIONS_LIST: usize = 0;
    pub const SECTION_PAIRS: usize = 0;
    pub const SECTION_BEGIN: usize = 1;
    pub const SECTION_END: usize = 2;
    pub const SECTION_TYPE: usize = 3;
    pub const PAIR_KEY: usize = 0;
    pub const PAIR_TAG: usize = 1;
    pub const PAIR_VALUE: usize = 2;
    pub const STRING_VALUE: usize = 0;
}

const STRING_TAG: [u8; 1] = [9];

struct Entry {
    content: Content,
    begin: u64,
    end: u64,
}

pub fn sections(file: &Bytes) -> Result<Vec<Section>> {
    let header = header(file)?;
    let list = || Table::root(header)?.table(field::ROOT_SECTIONS)?.tables(field::SECTIONS_LIST);
    let list = list().ok_or_else(|| error!(Malformed, "its list of sections is damaged"))?;
    ensure!(list.len() <= MOST_SECTIONS, Limit, "{} sections pass the limit of {MOST_SECTIONS}", list.len());
    let section = |(index, table): (usize, Option<Table>)| {
        let Some(Entry { content, begin, end }) = table.and_then(entry) else {
            bail!(Malformed, "the entry of section {index} is damaged")
        };
        let Some(bytes) = end.checked_sub(begin).and_then(|len| file.part(begin, len)) else {
            let len = file.len();
            bail!(Malformed, "section {index} lies at bytes {begin} to {end}, but the file has {len}")
        };
        Ok(Section { content, bytes })
    };
    list.enumerate().map(section).collect()
}

fn header(file: &[u8]) -> Result<&[u8]> {
    let cut = || error!(Malformed, "it passes the end of the file, which has {} bytes", file.len());
    let version = file.get(VERSION_AT..).and_then(<[u8]>::first_chunk).ok_or_else(cut)?;
    let version = u32::from_le_bytes(*version);
    ensure!(version == MAJOR_VERSION, Unsupported, "its version is {version}, not {MAJOR_VERSION}");
    let end = file.get(HEADER_END_AT..).and_then(<[u8]>::first_chunk).ok_or_else(cut)?;
    let end = usize::try_from(u64::from_le_bytes(*end)).map_err(|_| cut())?;
    file.get(HEADER_AT..end).ok_or_else(cut)
}

fn entry(section: Table) -> Option<Entry> {
    let content = match section.scalar(field::SECTION_TYPE)? {
        [3] => Content::Model(model_name(section)?),
        [4] => Content::SentencePiece,
        [5] => Content::Metadata,
        [6] => Content::JsonTokenizer,
        [7] => Content::Weights(model_name(section)?),
        [9] => Content::ExecutorMetadata,
        [other] => Content::Other(format!("data of type {other}")),
    };
    let begin = u64::from_le_bytes(section.scalar(field::SECTION_BEGIN)?);
    let end = u64::from_le_bytes(section.scalar(field::SECTION_END)?);
    Some(Entry { content, begin, end })
}

fn model_name(section: Table) -> Option<String> {
    for pair in section.tables(field::SECTION_PAIRS).filter(|pairs| pairs.len() <= MOST_PAIRS)? {
        let pair = pair?;
        let is_name = pair.string(field::PAIR_KEY)?.eq_ignore_ascii_case(b"model_type");
        if is_name && pair.scalar(field::PAIR_TAG)? == STRING_TAG {
            let name = pair.table(field::PAIR_VALUE)?.string(field::STRING_VALUE)?;
            return (name.len() <= MOST_NAME_BYTES).then(|| String::from_utf8_lossy(name).to_lowercase());
        }
    }
    Some(model_type::MAIN.into())
}
