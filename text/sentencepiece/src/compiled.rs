//! A unigram model as tflite-support compiles it: a FlatBuffer of tries, which is read in place.
//!
//! Its encoder is not quite the reference library's. It knows no user-defined pieces, takes tabs and line
//! breaks for spaces, and passes over unknown text by the byte.

use flintlite_schema::flatbuffer::Table;

use crate::charsmap::CharsMap;
use crate::trie::Trie;
use crate::unigram::Lattice;
use crate::vocabulary::MOST_PIECE_BYTES;
use crate::{Error, SPACE};

const BLANKS: [char; 4] = [' ', '\t', '\r', '\n'];

/// The fields of an `EncoderConfig`, and of a trie.
mod field {
    pub const VERSION: usize = 0;
    pub const START: usize = 1;
    pub const END: usize = 2;
    pub const UNKNOWN: usize = 3;
    pub const UNKNOWN_SCORE: usize = 4;
    pub const OFFSET: usize = 5;
    pub const PIECES: usize = 6;
    pub const SCORES: usize = 7;
    pub const REMOVES_EXTRA_SPACES: usize = 8;
    pub const ADDS_SPACE: usize = 9;
    pub const ESCAPES_SPACES: usize = 10;
    pub const RULES: usize = 11;
    pub const REPLACEMENTS: usize = 12;
    pub const TRIE_UNITS: usize = 0;
}

/// A model in the form that the op `TFSentencepieceTokenizeOp` takes.
pub struct Compiled<'a> {
    /// The id that starts a text.
    pub start: u32,
    /// The id that ends one.
    pub end: u32,
    unknown: Option<u32>,
    unknown_score: f32,
    /// Added to the ids of known pieces.
    offset: u32,
    pieces: Trie<'a>,
    scores: &'a [[u8; 4]],
    rules: CharsMap<'a>,
    removes_extra_spaces: bool,
    adds_space: bool,
    escapes_spaces: bool,
}

impl<'a> Compiled<'a> {
    /// Reads an `EncoderConfig`, in constant time.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        let damaged = || Error::Malformed("its tables are damaged".into());
        let table = Table::root(bytes).ok_or_else(damaged)?;
        match table.scalar(field::VERSION).ok_or_else(damaged)? {
            [0] => Self::read(table).ok_or_else(damaged),
            [other] => Err(Error::Unsupported(format!("its version is {other}, not 0"))),
        }
    }

    fn read(table: Table<'a>) -> Option<Self> {
        let word = |field| table.scalar(field).map(u32::from_le_bytes);
        let flag = |field| table.scalar(field).map(|[byte]| byte != 0);
        let trie = |field| table.table(field)?.list(field::TRIE_UNITS).map(Trie);
        let unknown = word(field::UNKNOWN)?;
        Some(Self {
            start: word(field::START)?,
            end: word(field::END)?,
            unknown: (table.has(field::UNKNOWN) && unknown.cast_signed() >= 0).then_some(unknown),
            unknown_score: f32::from_bits(word(field::UNKNOWN_SCORE)?),
            offset: word(field::OFFSET)?,
            pieces: trie(field::PIECES)?,
            scores: table.list(field::SCORES)?,
            rules: CharsMap {
                trie: if table.has(field::RULES) { trie(field::RULES)? } else { Trie(&[]) },
                replacements: table.string(field::REPLACEMENTS)?,
            },
            removes_extra_spaces: flag(field::REMOVES_EXTRA_SPACES)?,
            adds_space: flag(field::ADDS_SPACE)?,
            escapes_spaces: flag(field::ESCAPES_SPACES)?,
        })
    }

    /// The ids of a text, with no start or end token. Without a piece for unknown text, a text that has some gives none.
    pub fn encode(&self, text: &str) -> Vec<u32> {
        let text = self.normalize(text).into_bytes();
        let mut lattice = Lattice::new(text.len());
        for start in 0..text.len() {
            if let Some(unknown) = self.unknown {
                lattice.offer(start..start + 1, unknown, self.unknown_score);
            }
            for (len, id) in self.pieces.prefixes(&text[start..], MOST_PIECE_BYTES) {
                if let Some(&score) = self.scores.get(id as usize) {
                    lattice.offer(start..start + len, id, f32::from_le_bytes(score));
                }
            }
        }
        let is_unknown = |id: u32| Some(id) == self.unknown;
        let mut ids: Vec<_> = lattice.best_path().iter().map(|segment| segment.id).collect();
        ids.dedup_by(|later, earlier| is_unknown(*later) && is_unknown(*earlier));
        ids.into_iter().map(|id| if is_unknown(id) { id } else { id.wrapping_add(self.offset) }).collect()
    }

    fn normalize(&self, text: &str) -> String {
        let prefixed = [if self.adds_space && !text.is_empty() { " " } else { "" }, text].concat();
        let mut normalized = String::new();
        let mut rest = &prefixed[..];
        while let Some((len, part)) = self.rules.part_at(rest) {
            rest = &rest[len..];
            for char in part.chars() {
                if self.removes_extra_spaces && BLANKS.contains(&char) && normalized.ends_with(BLANKS) {
                    normalized.pop();
                    normalized.push(' ');
                } else {
                    normalized.push(char);
                }
            }
        }
        if self.removes_extra_spaces && normalized.ends_with(BLANKS) {
            normalized.pop();
        }
        if self.escapes_spaces {
            normalized.replace(BLANKS, SPACE.encode_utf8(&mut [0; 3]))
        } else {
            normalized
        }
    }
}
