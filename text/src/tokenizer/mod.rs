//! Turns text into token ids and back, with either kind of tokenizer.

mod json;
mod pieces;

use crate::Result;

/// Bounds a tokenizer's file, unpacked. Gemma's `tokenizer.json`, of 262,144 tokens, has half as much.
const MOST_BYTES: usize = 64 << 20;

/// What both kinds can do.
trait Codec: Send + Sync {
    fn encode(&self, text: &str) -> Result<Vec<u32>>;
    fn id(&self, text: &str) -> Option<u32>;
    fn bytes(&self, id: u32) -> Option<Vec<u8>>;
    /// No token stands for more bytes of text.
    fn longest_token(&self) -> usize;
}

/// A bundle's tokenizer: a SentencePiece model or a `tokenizer.json`.
pub struct Tokenizer {
    codec: Box<dyn Codec>,
    longest_token: usize,
}

impl Tokenizer {
    pub(crate) fn sentencepiece(section: &[u8], maps_bytes: bool) -> Result<Self> {
        check_size(section.len() as u64)?;
        pieces::Pieces::parse(section, maps_bytes).map(Self::new)
    }

    pub(crate) fn json(section: &[u8]) -> Result<Self> {
        json::Json::parse(section).map(Self::new)
    }

    fn new(codec: impl Codec + 'static) -> Self {
        Self { longest_token: codec.longest_token().max(char::MAX_LEN_UTF8), codec: Box::new(codec) }
    }

    /// The ids of a text, with no start token. Special tokens that it spells out, such as `</s>`, get their ids.
    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        self.codec.encode(text)
    }

    /// The text of some ids. Bytes that make no character become U+FFFD.
    pub fn decode(&self, ids: &[u32]) -> String {
        let bytes: Vec<u8> = ids.iter().flat_map(|&id| self.bytes(id)).collect();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// The bytes of one token, which may be part of a character. An id that it lacks has none.
    pub fn bytes(&self, id: u32) -> Vec<u8> {
        self.codec.bytes(id).unwrap_or_default()
    }

    /// The id of a text that is a single token.
    pub fn id(&self, text: &str) -> Option<u32> {
        self.codec.id(text)
    }

    /// The most bytes that so many tokens can stand for.
    pub(crate) fn most_bytes(&self, tokens: usize) -> usize {
        tokens.saturating_mul(self.longest_token)
    }
}

fn check_size(bytes: u64) -> Result<()> {
    ensure!(bytes <= MOST_BYTES as u64, Limit, "its {bytes} bytes pass the limit of {MOST_BYTES}");
    Ok(())
}
