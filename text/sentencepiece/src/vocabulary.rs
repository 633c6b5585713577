//! The pieces, and searches among them.

use crate::{Error, proto};

/// Bounds the work of a search at one place in a text.
pub const MOST_PIECE_BYTES: usize = 8000;

/// What a piece is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Ordinary text.
    Normal,
    /// Stands for text that has no piece.
    Unknown,
    /// A marker such as `<s>`, which no text encodes to.
    Control,
    /// Text that is never normalized, split or merged.
    UserDefined,
    /// Text that BPE may merge through, but never ends with.
    Unused,
    /// One byte, written as `<0x41>`.
    Byte,
}

/// An entry of the vocabulary.
#[derive(Debug)]
pub struct Piece {
    /// With `▁` for a space.
    pub text: String,
    /// A log probability, or for BPE a merge's priority.
    pub score: f32,
    /// What it is for.
    pub kind: Kind,
}

impl Piece {
    fn new(stored: proto::Piece) -> Result<Self, &'static str> {
        let kind = match stored.kind() {
            1 => Kind::Normal,
            2 => Kind::Unknown,
            3 => Kind::Control,
            4 => Kind::UserDefined,
            5 => Kind::Unused,
            6 => Kind::Byte,
            _ => return Err("has an unknown type"),
        };
        match stored.text.len() {
            0 => Err("is empty"),
            1..=MOST_PIECE_BYTES => Ok(Self { text: stored.text, score: stored.score, kind }),
            _ => Err("is too long"),
        }
    }

    pub(crate) fn byte(&self) -> Option<u8> {
        let digits = self.text.strip_prefix("<0x")?.strip_suffix('>')?;
        u8::from_str_radix(digits, 16).ok().filter(|_| self.kind == Kind::Byte)
    }
}

pub struct Vocabulary {
    pub pieces: Vec<Piece>,
    pub unknown: u32,
    /// Of the normal pieces.
    pub lowest_score: f32,
    // Each index lists ids in order of their text.
    textual: Vec<u32>,
    user_defined: Vec<u32>,
    controls: Vec<u32>,
    others: Vec<u32>,
}

impl Vocabulary {
    pub fn new(stored: Vec<proto::Piece>) -> Result<Self, Error> {
        let checked =
            |(id, piece)| Piece::new(piece).map_err(|fault| Error::Malformed(format!("piece {id} {fault}")));
        let pieces: Vec<_> = stored.into_iter().enumerate().map(checked).collect::<Result<_, _>>()?;
        let unknown = pieces.iter().position(|piece| piece.kind == Kind::Unknown);
        let unknown = unknown.ok_or_else(|| Error::Malformed("it has no piece for unknown text".into()))?;
        let index = |kinds: &[Kind]| {
            let mut ids: Vec<_> = (0..pieces.len() as u32).collect();
            ids.retain(|&id| kinds.contains(&pieces[id as usize].kind));
            ids.sort_unstable_by_key(|&id| (&pieces[id as usize].text, id));
            ids
        };
        let scores = pieces.iter().filter(|piece| piece.kind == Kind::Normal).map(|piece| piece.score);
        Ok(Self {
            unknown: unknown as u32,
            lowest_score: scores.fold(f32::MAX, f32::min),
            textual: index(&[Kind::Normal, Kind::UserDefined, Kind::Unused]),
            user_defined: index(&[Kind::UserDefined]),
            controls: index(&[Kind::Control]),
            others: index(&[Kind::Unknown, Kind::Byte]),
            pieces,
        })
    }

    pub fn piece(&self, id: u32) -> &Piece {
        &self.pieces[id as usize]
    }

    pub fn id(&self, text: &str) -> Option<u32> {
        [&self.controls, &self.others, &self.textual].into_iter().find_map(|index| self.find(index, text))
    }

    /// The id of a piece that text can encode to.
    pub fn textual_id(&self, text: &str) -> Option<u32> {
        self.find(&self.textual, text)
    }

    /// The length and id of each such piece that starts `text`, shortest first.
    pub fn textual_prefixes(&self, text: &str) -> impl Iterator<Item = (usize, u32)> {
        self.prefixes(&self.textual, text)
    }

    /// The length of the longest user-defined piece that starts `text`.
    pub fn user_defined_at(&self, text: &str) -> Option<usize> {
        self.prefixes(&self.user_defined, text).last().map(|(len, _)| len)
    }

    /// The length and id of the longest control piece that starts `text`.
    pub fn control_at(&self, text: &str) -> Option<(usize, u32)> {
        self.prefixes(&self.controls, text).last()
    }

    pub fn byte_pieces(&self) -> Result<Vec<u32>, Error> {
        let id = |byte: u8| {
            let name = format!("<0x{byte:02X}>");
            self.find(&self.others, &name)
                .ok_or_else(|| Error::Malformed(format!("it lacks the piece {name}")))
        };
        (0..=u8::MAX).map(id).collect()
    }

    fn find(&self, index: &[u32], text: &str) -> Option<u32> {
        let first = index.partition_point(|&id| *self.piece(id).text < *text);
        index.get(first).copied().filter(|&id| self.piece(id).text == text)
    }

    /// Walks a sorted index as a trie: each byte narrows it to the pieces that go on with that byte.
    fn prefixes(&self, mut index: &[u32], text: &str) -> impl Iterator<Item = (usize, u32)> {
        let narrow = move |(depth, byte): (usize, u8)| {
            let byte_of = |id: u32| self.piece(id).text.as_bytes().get(depth).copied();
            index = &index[index.partition_point(|&id| byte_of(id) < Some(byte))..];
            index = &index[..index.partition_point(|&id| byte_of(id) == Some(byte))];
            Some((depth + 1, *index.first()?))
        };
        text.bytes().enumerate().map_while(narrow).filter(|&(len, id)| self.piece(id).text.len() == len)
    }
}
