//! Encodes text with a SentencePiece model, BPE or unigram, to the ids that the reference library gives.
//!
//! Models are untrusted. This crate is part of Flintlite's implementation, and its API may change.

#![warn(missing_docs)]

mod bpe;
mod charsmap;
mod compiled;
mod normalizer;
mod proto;
#[cfg(test)]
mod tests;
mod trie;
mod unigram;
mod vocabulary;

use std::fmt;
use std::ops::Range;

pub use compiled::Compiled;
use normalizer::Normalizer;
use prost::Message;
use vocabulary::Vocabulary;
pub use vocabulary::{Kind, Piece};

/// Stands for a space in pieces.
const SPACE: char = '\u{2581}';

/// Why a model cannot be used.
#[derive(Debug)]
pub enum Error {
    /// The bytes are no valid model.
    Malformed(String),
    /// It is valid, but of a kind or a version that is not known.
    Unsupported(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (Self::Malformed(reason) | Self::Unsupported(reason)) = self;
        f.write_str(reason)
    }
}

impl std::error::Error for Error {}

/// A loaded model.
pub struct SentencePiece {
    vocabulary: Vocabulary,
    normalizer: Normalizer,
    segment: fn(&Vocabulary, &str) -> Vec<Segment>,
    /// The piece of each byte, in a model that spells unknown characters with them.
    byte_fallback: Option<Vec<u32>>,
}

/// Some bytes of the normalized text, and their piece.
struct Segment {
    bytes: Range<usize>,
    id: u32,
}

impl SentencePiece {
    /// Reads a serialized `ModelProto`, the content of a `.model` file.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let model = proto::Model::decode(bytes).map_err(|error| Error::Malformed(error.to_string()))?;
        let trainer = model.trainer.unwrap_or_default();
        let segment = match trainer.model_type() {
            proto::UNIGRAM => unigram::segment,
            proto::BPE => bpe::segment,
            other => {
                return Err(Error::Unsupported(format!("model type {other} is neither BPE nor unigram")));
            }
        };
        let vocabulary = Vocabulary::new(model.pieces)?;
        Ok(Self {
            normalizer: Normalizer::new(model.normalizer.unwrap_or_default(), trainer.space_is_suffix)?,
            byte_fallback: trainer.byte_fallback.then(|| vocabulary.byte_pieces()).transpose()?,
            vocabulary,
            segment,
        })
    }

    /// Every piece, in order of id.
    pub fn pieces(&self) -> &[Piece] {
        &self.vocabulary.pieces
    }

    /// The piece with this id.
    pub fn piece(&self, id: u32) -> Option<&Piece> {
        self.pieces().get(id as usize)
    }

    /// The id of the piece that is written so.
    pub fn id(&self, piece: &str) -> Option<u32> {
        self.vocabulary.id(piece)
    }

    /// The ids of a text, with no start or end token.
    pub fn encode(&self, text: &str) -> Vec<u32> {
        let text = self.normalizer.normalize(&self.vocabulary, text);
        let unknown = self.vocabulary.unknown;
        let mut ids = Vec::new();
        for Segment { bytes, id } in (self.segment)(&self.vocabulary, &text) {
            match &self.byte_fallback {
                Some(pieces) if id == unknown => {
                    ids.extend(text[bytes].bytes().map(|byte| pieces[usize::from(byte)]));
                }
                _ if id == unknown && ids.last() == Some(&unknown) => {}
                _ => ids.push(id),
            }
        }
        ids
    }

    /// As [`SentencePiece::encode`], but control pieces that the text spells out, such as `</s>`, get their ids.
    pub fn encode_with_controls(&self, text: &str) -> Vec<u32> {
        let mut ids = Vec::new();
        let mut done = 0;
        for (at, _) in text.char_indices() {
            if at >= done
                && let Some((len, id)) = self.vocabulary.control_at(&text[at..])
            {
                ids.extend(self.encode(&text[done..at]));
                ids.push(id);
                done = at + len;
            }
        }
        ids.extend(self.encode(&text[done..]));
        ids
    }

    /// The bytes that an id stands for inside a text. A control piece gives its name.
    pub fn surface(&self, id: u32) -> Option<Vec<u8>> {
        let piece = self.piece(id)?;
        Some(piece.byte().map_or_else(|| piece.text.replace(SPACE, " ").into_bytes(), |byte| vec![byte]))
    }
}
