//! A SentencePiece model.

use std::collections::HashMap;

use flintlite_sentencepiece::{Error, SentencePiece};

use super::Codec;
use crate::Result;
use crate::error::malformed;

pub struct Pieces {
    model: SentencePiece,
    alphabet: Option<Alphabet>,
}

/// GPT-2's character for each byte: itself if that is visible, and else the next from U+0100.
struct Alphabet {
    chars: Vec<char>,
    bytes: HashMap<char, u8>,
}

impl Alphabet {
    fn new() -> Self {
        let mut spares = '\u{100}'..;
        let char_of = |byte| match byte {
            b'!'..=b'~' | 0xa1..=0xac | 0xae.. => Some(char::from(byte)),
            _ => spares.next(),
        };
        let chars: Vec<_> = (0..=u8::MAX).filter_map(char_of).collect();
        Self { bytes: chars.iter().copied().zip(0..=u8::MAX).collect(), chars }
    }

    fn spell(&self, text: &str) -> String {
        text.bytes().map(|byte| self.chars[usize::from(byte)]).collect()
    }

    fn read(&self, piece: &[u8]) -> Option<Vec<u8>> {
        str::from_utf8(piece).ok()?.chars().map(|char| self.bytes.get(&char).copied()).collect()
    }
}

impl Pieces {
    pub fn parse(bytes: &[u8], maps_bytes: bool) -> Result<Self> {
        match SentencePiece::parse(bytes) {
            Ok(model) => Ok(Self { model, alphabet: maps_bytes.then(Alphabet::new) }),
            Err(Error::Malformed(reason)) => Err(malformed(reason)),
            Err(Error::Unsupported(reason)) => bail!(Unsupported, "{reason}"),
        }
    }
}

impl Codec for Pieces {
    fn encode(&self, text: &str) -> Result<Vec<u32>> {
        let spelled = self.alphabet.as_ref().map(|alphabet| alphabet.spell(text));
        Ok(self.model.encode_with_controls(spelled.as_deref().unwrap_or(text)))
    }

    fn id(&self, text: &str) -> Option<u32> {
        self.model.id(text)
    }

    fn bytes(&self, id: u32) -> Option<Vec<u8>> {
        let surface = self.model.surface(id)?;
        self.alphabet.as_ref().and_then(|alphabet| alphabet.read(&surface)).or(Some(surface))
    }

    fn longest_token(&self) -> usize {
        self.model.pieces().iter().map(|piece| piece.text.len()).max().unwrap_or(0)
    }
}
