//! A sentence as the token numbers that a model takes, by the tokenizer that its metadata names.

mod wordpiece;
mod words;

use anyhow::{Context, Result, bail, ensure};
use flintlite::Model;

use crate::array::{Array, Number};
use crate::model::{self, Port, TextRole, Tokenizer};
use crate::{files, terminal};

/// Numbers from a vocabulary.
struct Tokens {
    opening: Option<u32>,
    body: Vec<u32>,
    closing: Option<u32>,
    padding: u32,
}

/// A sentence, cut or padded to an input's length.
pub struct Sentence {
    tokens: Vec<u32>,
    padding: u32,
    shape: Vec<usize>,
}

impl Sentence {
    pub fn new(text: &str, model: &Model, port: &Port, memory: usize) -> Result<Self> {
        let vocabulary = |name: &str| {
            let bytes =
                model::embedded_file(model, name).with_context(|| format!("the model lacks its {name}"))?;
            anyhow::Ok(files::text(&bytes).context(name.to_string())?.into_owned())
        };
        let Tokens { opening, mut body, closing, padding } =
            match port.tokenizer().context("it has no tokenizer")? {
                Tokenizer::Regex { delimiter, vocabulary: name } => {
                    words::tokenize(text, delimiter, &vocabulary(name)?)?
                }
                Tokenizer::WordPiece { vocabulary: name } => wordpiece::tokenize(text, &vocabulary(name)?)?,
                Tokenizer::SentencePiece => {
                    bail!("the model needs a SentencePiece tokenizer; give the token numbers")
                }
            };
        let marks = opening.iter().chain(&closing).count();
        let mut shape = port.shape.clone();
        // A dynamic axis with a real length keeps it: that is the length that the model was made for.
        if let (Some(length @ ..=1), Some(true)) = (shape.last_mut(), port.dynamic.last()) {
            *length = (body.len() + marks).max(1);
        }
        super::check_size(port, &shape, memory)?;
        let length = shape.last().copied().unwrap_or(1);
        let is_one_row = length > marks && length == shape.iter().product::<usize>();
        ensure!(
            is_one_row || length == marks && body.is_empty(),
            "it is one text, but the input takes {shape:?}"
        );
        if body.len() + marks > length {
            terminal::note(&format!(
                "input {:?} takes {length} tokens; the rest of a longer text is left out",
                port.name
            ));
            body.truncate(length - marks);
        }
        Ok(Self { tokens: opening.into_iter().chain(body).chain(closing).collect(), padding, shape })
    }

    /// What an input with this role takes.
    pub fn array(&self, role: &TextRole, port: &Port) -> Result<Array> {
        let value = |position: usize| match role {
            TextRole::Tokens(_) => self.tokens.get(position).copied().unwrap_or(self.padding),
            TextRole::Mask => u32::from(position < self.tokens.len()),
            TextRole::Segments => 0,
        };
        let values = (0..self.shape.iter().product()).map(|position| Number::Int(value(position).into()));
        Array::for_port(port, &self.shape, values)
    }
}
