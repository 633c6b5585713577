//! Finds the sections of a bundle, in either container.

mod litertlm;
mod task;

use std::fmt;

use flintlite::file::Bytes;

use crate::Result;
use crate::error::Within;

/// The container of a bundle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// LiteRT-LM's `.litertlm`.
    LiteRtLm,
    /// MediaPipe's `.task`.
    Task,
}

impl Format {
    /// The format of a file that is meant as a language model bundle. Other `.task` files have none.
    pub fn of(file: &[u8]) -> Option<Self> {
        if file.starts_with(litertlm::MAGIC) {
            Some(Self::LiteRtLm)
        } else {
            task::holds_language_model(file).then_some(Self::Task)
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::LiteRtLm => "litertlm",
            Self::Task => "task",
        })
    }
}

/// The names of the models that generate text, in lower case.
pub mod model_type {
    pub const MAIN: &str = "tf_lite_prefill_decode";
    pub const EMBEDDER: &str = "tf_lite_embedder";
    pub const PER_LAYER_EMBEDDER: &str = "tf_lite_per_layer_embedder";
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    Model(String),
    Weights(String),
    SentencePiece,
    JsonTokenizer,
    Metadata,
    ExecutorMetadata,
    Other(String),
}

/// A part of a bundle. It prints as what it holds.
#[derive(Clone, Debug)]
pub struct Section {
    pub(crate) content: Content,
    bytes: Bytes,
}

impl AsRef<[u8]> for Section {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl fmt::Display for Section {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.content {
            Content::Model(name) => write!(f, "model {}", name.escape_debug()),
            Content::Weights(name) => write!(f, "weights of {}", name.escape_debug()),
            Content::SentencePiece => f.write_str("SentencePiece tokenizer"),
            Content::JsonTokenizer => f.write_str("tokenizer.json"),
            Content::Metadata => f.write_str("metadata"),
            Content::ExecutorMetadata => f.write_str("executor metadata"),
            Content::Other(name) => write!(f, "{}", name.escape_debug()),
        }
    }
}

pub struct Container {
    pub format: Format,
    pub sections: Vec<Section>,
}

impl Container {
    pub fn parse(file: &Bytes) -> Result<Self> {
        if file.starts_with(litertlm::MAGIC) {
            Ok(Self { format: Format::LiteRtLm, sections: litertlm::sections(file).within("bundle header")? })
        } else if task::is_zip(file) {
            Ok(Self { format: Format::Task, sections: task::sections(file).within("zip archive")? })
        } else {
            bail!(Malformed, "the file is no .litertlm or .task bundle")
        }
    }

    pub fn find(&self, content: &Content) -> Option<&Section> {
        self.sections.iter().find(|section| section.content == *content)
    }
}
