//! Writes the containers, tokenizers and protocol buffers of a bundle.

use std::io::{Cursor, Write};

use flatbuffers::{
    FlatBufferBuilder, TableFinishedWIPOffset, WIPOffset, field_index_to_field_offset as slot,
};
use prost::encoding::{WireType, encode_key, encode_varint};
use zip::write::SimpleFileOptions;

use super::{SPECIALS, WORDS};

pub const MODEL: u8 = 3;
pub const SENTENCEPIECE: u8 = 4;
pub const METADATA: u8 = 5;
pub const JSON_TOKENIZER: u8 = 6;
pub const WEIGHTS: u8 = 7;
pub const EXECUTOR_METADATA: u8 = 9;

fn field(tag: u32, wire_type: WireType, varint: Option<u64>, rest: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    encode_key(tag, wire_type, &mut out);
    varint.into_iter().for_each(|value| encode_varint(value, &mut out));
    out.extend(rest);
    out
}

pub fn number(tag: u32, value: u64) -> Vec<u8> {
    field(tag, WireType::Varint, Some(value), &[])
}

pub fn float(tag: u32, value: f32) -> Vec<u8> {
    field(tag, WireType::ThirtyTwoBit, None, &value.to_le_bytes())
}

pub fn bytes(tag: u32, value: &[u8]) -> Vec<u8> {
    field(tag, WireType::LengthDelimited, Some(value.len() as u64), value)
}

pub fn text(tag: u32, value: &str) -> Vec<u8> {
    bytes(tag, value.as_bytes())
}

/// A BPE model with byte fallback, which normalizes nothing.
pub fn sentencepiece(more_words: &[&str]) -> Vec<u8> {
    const NORMAL: u64 = 1;
    const UNKNOWN: u64 = 2;
    const CONTROL: u64 = 3;
    const BYTE: u64 = 6;
    let piece = |name: &str, kind| bytes(1, &[text(1, name), float(2, -1.0), number(3, kind)].concat());
    let specials = SPECIALS.map(|name| piece(name, if name == "<unk>" { UNKNOWN } else { CONTROL }));
    let fallbacks = (0..=u8::MAX).map(|byte| piece(&format!("<0x{byte:02X}>"), BYTE));
    let words = WORDS.iter().chain(more_words).map(|word| piece(word, NORMAL));
    let trainer = bytes(2, &[number(3, 2), number(35, 1)].concat());
    let normalizer = bytes(3, &[number(3, 0), number(4, 0), number(5, 0)].concat());
    specials.into_iter().chain(fallbacks).chain(words).chain([trainer, normalizer]).flatten().collect()
}

/// A byte-level BPE tokenizer with the same ids. `fields` go first in its object.
pub fn tokenizer_json(fields: &str) -> String {
    let is_visible = |byte: &u8| matches!(byte, b'!'..=b'~' | 0xa1..=0xac | 0xae..);
    let escape = |byte: u8| {
        let earlier = (0..byte).filter(|byte| !is_visible(byte)).count();
        format!("\\u{:04x}", if is_visible(&byte) { byte.into() } else { 256 + earlier })
    };
    let words = WORDS.map(|word| word.bytes().map(escape).collect::<Vec<_>>());
    let tokens = SPECIALS.map(String::from).into_iter().chain((0..=u8::MAX).map(escape));
    let tokens = tokens.chain(words.iter().map(|word| word.concat()));
    let vocab: Vec<_> = tokens.enumerate().map(|(id, token)| format!(r#""{token}":{id}"#)).collect();
    let merges = words.map(|word| format!(r#""{}""#, word.join(" ")));
    let flags = r#""single_word":false,"lstrip":false,"rstrip":false,"normalized":false,"special":true"#;
    let added =
        SPECIALS.iter().enumerate().map(|(id, name)| format!(r#"{{"id":{id},"content":"{name}",{flags}}}"#));
    let byte_level = r#"{"type":"ByteLevel","add_prefix_space":false,"trim_offsets":true,"use_regex":true}"#;
    format!(
        r#"{{{fields}"version":"1.0","added_tokens":[{}],"pre_tokenizer":{byte_level},"decoder":{byte_level},
        "model":{{"type":"BPE","vocab":{{{}}},"merges":[{}]}}}}"#,
        added.collect::<Vec<_>>().join(","),
        vocab.join(","),
        merges.join(","),
    )
}

pub fn packed(json: &str) -> Vec<u8> {
    [(json.len() as u64).to_le_bytes().into(), miniz_oxide::deflate::compress_to_vec_zlib(json.as_bytes(), 6)]
        .concat()
}

pub struct Section {
    pub kind: u8,
    pub name: Option<&'static str>,
    pub bytes: Vec<u8>,
}

impl Section {
    pub fn new(kind: u8, bytes: Vec<u8>) -> Self {
        Self { kind, name: None, bytes }
    }

    pub fn named(kind: u8, name: &'static str, bytes: Vec<u8>) -> Self {
        Self { kind, name: Some(name), bytes }
    }
}

type Table = WIPOffset<TableFinishedWIPOffset>;

fn table(out: &mut FlatBufferBuilder, fields: impl FnOnce(&mut FlatBufferBuilder)) -> Table {
    let start = out.start_table();
    fields(out);
    out.end_table(start)
}

fn name_pair(out: &mut FlatBufferBuilder, name: &str) -> Table {
    const STRING_TAG: u8 = 9;
    let key = out.create_string("model_type");
    let name = out.create_string(name);
    let value = table(out, |out| out.push_slot_always(slot(0), name));
    table(out, |out| {
        out.push_slot_always(slot(0), key);
        out.push_slot_always(slot(1), STRING_TAG);
        out.push_slot_always(slot(2), value);
    })
}

/// Sections are aligned to 64 bytes, not to the converter's 16 KiB, which keeps the file small.
pub fn litertlm(sections: &[Section]) -> Vec<u8> {
    const HEADER_AT: usize = 32;
    const SECTIONS_AT: usize = 1024;
    let mut out = FlatBufferBuilder::new();
    let mut file = vec![0; SECTIONS_AT];
    let mut entries = Vec::new();
    for section in sections {
        file.resize(file.len().next_multiple_of(64), 0);
        let begin = file.len();
        file.extend(&section.bytes);
        let pairs = Vec::from_iter(section.name.map(|name| name_pair(&mut out, name)));
        let pairs = out.create_vector(&pairs);
        entries.push(table(&mut out, |out| {
            out.push_slot_always(slot(0), pairs);
            out.push_slot_always(slot(1), begin as u64);
            out.push_slot_always(slot(2), file.len() as u64);
            out.push_slot_always(slot(3), section.kind);
        }));
    }
    let entries = out.create_vector(&entries);
    let list = table(&mut out, |out| out.push_slot_always(slot(0), entries));
    let root = table(&mut out, |out| out.push_slot_always(slot(1), list));
    out.finish_minimal(root);
    let version = [1u32, 7, 0, 0].map(u32::to_le_bytes).concat();
    let header_end = (HEADER_AT + out.finished_data().len()) as u64;
    let header = [b"LITERTLM", &version[..], &header_end.to_le_bytes(), out.finished_data()].concat();
    file[..SECTIONS_AT][..header.len()].copy_from_slice(&header);
    file
}

pub fn task(files: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        let stored = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
        zip.start_file(*name, stored).unwrap();
        zip.write_all(bytes).unwrap();
    }
    [vec![0; 4], zip.finish().unwrap().into_inner()].concat()
}
