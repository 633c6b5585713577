//! A Hugging Face `tokenizer.json`, which Kitoken runs.

use std::cmp::Reverse;
use std::panic::{AssertUnwindSafe, catch_unwind};

use kitoken::convert::convert_tokenizers;
use kitoken::{Configuration, Decoding, Definition, Kitoken, Model, Normalization, Processing};
use kitoken::{Regex, Split, SplitPattern};
use miniz_oxide::inflate::decompress_to_vec_zlib_with_limit;

use super::{Codec, check_size};
use crate::Result;
use crate::error::malformed;

/// Kitoken's shortening of the next pattern, which splits runs of white space in other places.
const SHORT_BYTE_LEVEL_PATTERN: &str = r"'(?:[sdmt]|ll|ve|re)|\s?\p{L}+|\s?\p{N}+|\s?[^\s\p{L}\p{N}]+";
const BYTE_LEVEL_PATTERN: &str = r"'(?:[sdmt]|ll|ve|re)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+";

/// Of normalizing, splitting and decoding together.
const MOST_STEPS: usize = 64;
/// How many times longer those steps could make a text.
const MOST_GROWTH: usize = 1024;
/// NFKD's worst case, in UTF-8.
const UNICODE_GROWTH: usize = 11;

pub struct Json {
    kitoken: Kitoken,
    longest_token: usize,
}

impl Json {
    pub fn parse(section: &[u8]) -> Result<Self> {
        let json = unpack(section)?;
        let mut definition = guarded(|| convert_tokenizers(json))?.map_err(malformed)?;
        adapt(&mut definition)?;
        check(&definition)?;
        let tokens = definition.model.vocab().iter().map(|token| &token.bytes);
        let specials = definition.specials.iter().map(|special| &special.bytes);
        let longest_token = tokens.chain(specials).map(Vec::len).max().unwrap_or(0);
        Ok(Self {
            kitoken: guarded(|| Kitoken::from_definition(definition))?.map_err(malformed)?,
            longest_token,
        })
    }
}

fn unpack(section: &[u8]) -> Result<Vec<u8>> {
    let Some((size, packed)) = section.split_first_chunk() else { bail!(Malformed, "it is cut short") };
    let size = u64::from_le_bytes(*size);
    check_size(size)?;
    match decompress_to_vec_zlib_with_limit(packed, size as usize) {
        Ok(json) if json.len() as u64 == size => Ok(json),
        _ => bail!(Malformed, "it does not unpack to the {size} bytes that it states"),
    }
}

/// Kitoken panics where a pattern backtracks too far, among other places.
fn guarded<T>(call: impl FnOnce() -> T) -> Result<T> {
    catch_unwind(AssertUnwindSafe(call))
        .map_err(|_| error!(Limit, "the tokenizer's rules failed on this input"))
}

/// Makes it encode as the `tokenizers` library does for a prompt, and decode one token at a time.
fn adapt(Definition { config, specials, .. }: &mut Definition) -> Result<()> {
    for split in &mut config.split {
        if let Split::Pattern { pattern: SplitPattern::Regex(regex), .. } = split
            && &**regex == SHORT_BYTE_LEVEL_PATTERN
        {
            *regex = Regex::new(BYTE_LEVEL_PATTERN).map_err(malformed)?;
        }
    }
    // Kitoken takes the first that matches, and the longest must win.
    specials.sort_by_key(|special| Reverse(special.bytes.len()));
    specials.retain(|special| !special.bytes.is_empty());
    config.processing.retain(|step| !matches!(step, Processing::Pad { .. } | Processing::Truncate { .. }));
    // The others trim a whole text, and would take the space off every token.
    config.decoding.retain(|step| matches!(step, Decoding::Replace { .. }));
    Ok(())
}

fn check(Definition { model, config, .. }: &Definition) -> Result<()> {
    ensure!(!matches!(model, Model::WordPiece { .. }), Unsupported, "it is WordPiece, not BPE or unigram");
    ensure!(!model.vocab().is_empty(), Malformed, "its vocabulary is empty");
    let Configuration { normalization, split, decoding, .. } = config;
    let steps = normalization.len() + split.len() + decoding.len();
    ensure!(steps <= MOST_STEPS, Limit, "its {steps} steps pass the limit of {MOST_STEPS}");
    let decoding_growth = decoding.iter().map(|step| match step {
        Decoding::Replace { replacement, .. } => replacement.len() + 1,
        _ => 1,
    });
    let growth = normalization.iter().map(growth).chain(decoding_growth).fold(1, usize::saturating_mul);
    ensure!(growth <= MOST_GROWTH, Limit, "its rules could make a text over {MOST_GROWTH} times longer");
    Ok(())
}

/// How many times longer a step can make a text.
fn growth(step: &Normalization) -> usize {
    match step {
        // An empty match puts it before every character.
        Normalization::Replace { replacement: text, .. }
        | Normalization::Prepend { prepend: text }
        | Normalization::Append { append: text } => text.len() + 1,
        Normalization::Unicode { .. } | Normalization::CharsMap { .. } => UNICODE_GROWTH,
        _ => 1,
    }
}

impl Codec for Json {
    fn encode(&self, text: &str) -> Result<Vec<u32>> {
        guarded(|| self.kitoken.encode(text, true))?.map_err(malformed)
    }

    fn id(&self, text: &str) -> Option<u32> {
        match self.encode(text).ok()?[..] {
            [id] if self.bytes(id)? == text.as_bytes() => Some(id),
            _ => None,
        }
    }

    fn bytes(&self, id: u32) -> Option<Vec<u8>> {
        guarded(|| self.kitoken.decode([id], true)).ok()?.ok()
    }

    fn longest_token(&self) -> usize {
        self.longest_token
    }
}
