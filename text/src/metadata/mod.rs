//! What a bundle says about its model, as protocol buffers: the fields that generation needs.

mod executor;
mod llm;
mod mediapipe;

pub use executor::{Executor, StateBuffer};
pub use llm::{Affixes, RoleAffixes};

use crate::error::malformed;
use crate::{Format, Result, Sampling};

/// Decoding can take dozens of times a message's size.
const MOST_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Metadata {
    pub start: Option<Token>,
    pub pad: Option<Token>,
    pub stops: Vec<Token>,
    pub suppressed: Vec<u32>,
    pub sampling: Option<Sampling>,
    /// Jinja source, or empty.
    pub template: String,
    pub affixes: RoleAffixes,
    /// Whether the vocabulary writes each byte as a printable character, as GPT-2's does.
    pub maps_bytes: bool,
}

/// One token, or several in a row.
pub enum Token {
    Ids(Vec<u32>),
    Text(String),
}

impl Metadata {
    pub fn parse(bytes: &[u8], format: Format) -> Result<Self> {
        let metadata: Self = match decode::<llm::LlmMetadata>(bytes) {
            // Nothing marks which message a `.task` holds, but their fields' wire types differ.
            Err(_) if format == Format::Task => decode::<mediapipe::Parameters>(bytes)?.into(),
            decoded => decoded?.into(),
        };
        metadata.sampling.iter().try_for_each(Sampling::check).map_err(malformed)?;
        Ok(metadata)
    }
}

fn decode<M: prost::Message + Default>(bytes: &[u8]) -> Result<M> {
    ensure!(bytes.len() <= MOST_BYTES, Limit, "its {} bytes pass the limit of {MOST_BYTES}", bytes.len());
    M::decode(bytes).map_err(malformed)
}

/// Converters write a negative id for "none".
fn valid_ids(ids: impl IntoIterator<Item = i32>) -> Vec<u32> {
    ids.into_iter().filter_map(|id| id.try_into().ok()).collect()
}
