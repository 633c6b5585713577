use std::path::Path;
use std::sync::Arc;

use flintlite::Model;
use flintlite::file::Bytes;

use crate::container::{Container, Content, model_type};
use crate::decoder::Graphs;
use crate::error::Within;
use crate::metadata::{Executor, Metadata, Token};
use crate::stops::Stops;
use crate::template::Template;
use crate::{Format, Message, Result, Sampling, Section, Tokenizer};

/// The group of external buffers that a weights section holds.
const WEIGHTS_GROUP: &str = "tflite_weights";
/// Of the text of the start token or the pad token.
const MOST_TOKEN_BYTES: usize = 256;

/// A checked `.litertlm` or `.task` file. Cheap to clone, and shared by any number of conversations and threads.
#[derive(Clone)]
pub struct Bundle(pub(crate) Arc<Parts>);

pub(crate) struct Parts {
    container: Container,
    tokenizer: Tokenizer,
    pub graphs: Graphs,
    pub stops: Stops,
    pub suppressed: Vec<u32>,
    pub pad: u32,
    start: Vec<u32>,
    sampling: Sampling,
    /// A faulty template still leaves raw prompts.
    template: Result<Template>,
}

impl Bundle {
    /// Maps a file into memory. It must not be changed while the bundle is in use.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::parse(&Bytes::map(path.as_ref())?)
    }

    /// Reads a bundle in place from bytes that it keeps: a `Vec`, a `&'static [u8]`, your own mapping.
    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Self> {
        Self::parse(&Bytes::new(bytes))
    }

    /// Its container.
    pub fn format(&self) -> Format {
        self.0.container.format
    }

    /// Everything in the file, used or not.
    pub fn sections(&self) -> &[Section] {
        &self.0.container.sections
    }

    /// The models that generate text, each with its name: the main one, then any embedders.
    pub fn models(&self) -> impl Iterator<Item = (&str, &Model)> {
        self.0.graphs.models()
    }

    /// Its tokenizer.
    pub fn tokenizer(&self) -> &Tokenizer {
        &self.0.tokenizer
    }

    /// How many tokens the cache holds: those of every prompt and reply together.
    pub fn context_length(&self) -> usize {
        self.0.graphs.capacity
    }

    /// How many logits the model gives.
    pub fn vocabulary_size(&self) -> usize {
        self.0.graphs.vocabulary
    }

    /// The name of each signature that is used, and how many tokens it reads: the prefills, shortest first, then decode.
    pub fn signatures(&self) -> impl Iterator<Item = (&str, usize)> {
        self.0.graphs.signatures().map(|signature| (&*signature.key, signature.rows))
    }

    /// The tokens that precede every prompt, if any.
    pub fn start_tokens(&self) -> &[u32] {
        &self.0.start
    }

    /// The texts that end a reply.
    pub fn stops(&self) -> impl Iterator<Item = String> {
        let Stops { ids, texts } = &self.0.stops;
        let texts = texts.iter().map(|text| String::from_utf8_lossy(text).into_owned());
        ids.iter().map(|ids| self.tokenizer().decode(ids)).chain(texts)
    }

    /// The sampling that it asks for, or else [`Sampling::GREEDY`].
    pub fn sampling(&self) -> Sampling {
        self.0.sampling
    }

    /// A chat as its template writes it, up to the opening of the model's next turn.
    pub fn render(&self, messages: &[Message]) -> Result<String> {
        self.0.template.as_ref().map_err(Clone::clone)?.render(messages)
    }

    /// The ids of a prompt, after the start tokens unless it spells those out itself.
    pub fn encode_prompt(&self, text: &str) -> Result<Vec<u32>> {
        let ids = self.tokenizer().encode(text)?;
        Ok(if ids.starts_with(&self.0.start) { ids } else { [&self.0.start[..], &ids].concat() })
    }

    fn parse(file: &Bytes) -> Result<Self> {
        let container = Container::parse(file)?;
        let Some(main) = model(&container, model_type::MAIN)? else {
            bail!(Unsupported, "the bundle has no model {}, so it cannot generate text", model_type::MAIN)
        };
        let metadata =
            read(&container, &Content::Metadata, |bytes| Metadata::parse(bytes, container.format))?;
        let metadata = metadata.unwrap_or_default();
        let executor = read(&container, &Content::ExecutorMetadata, Executor::parse)?.unwrap_or_default();
        let graphs = Graphs::new(main, &executor, |name| model(&container, name))?;
        let tokenizer = tokenizer(&container, &metadata)?;

        let ids = |token| ids(token, &tokenizer, graphs.vocabulary);
        let start = ids(&metadata.start).within("metadata: start token")?;
        let pad = ids(&metadata.pad).ok().and_then(|ids| ids.first().copied()).unwrap_or(0);
        let stops = Stops::new(&metadata.stops, &tokenizer).within("metadata")?;
        let end_token = tokenizer.decode(stops.singles().next().as_slice());
        Ok(Self(Arc::new(Parts {
            sampling: metadata.sampling.unwrap_or(Sampling::GREEDY),
            template: Template::new(&metadata, &end_token),
            suppressed: metadata.suppressed,
            container,
            tokenizer,
            graphs,
            stops,
            pad,
            start,
        })))
    }
}

impl std::fmt::Debug for Bundle {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Bundle").field("sections", &self.sections()).finish_non_exhaustive()
    }
}

/// Parses a section, if the bundle has it.
fn read<T>(
    container: &Container,
    content: &Content,
    parse: impl FnOnce(&[u8]) -> Result<T>,
) -> Result<Option<T>> {
    container.find(content).map(|section| parse(section.as_ref()).within(section)).transpose()
}

fn model(container: &Container, name: &str) -> Result<Option<Model>> {
    let weights = container.find(&Content::Weights(name.into()));
    let supply = |group: &str| weights.filter(|_| group == WEIGHTS_GROUP).cloned();
    let load = |section: &Section| Model::from_bytes_with_external(section.clone(), supply).within(section);
    container.find(&Content::Model(name.into())).map(load).transpose()
}

fn tokenizer(container: &Container, metadata: &Metadata) -> Result<Tokenizer> {
    let sentencepiece = |bytes: &[u8]| Tokenizer::sentencepiece(bytes, metadata.maps_bytes);
    match read(container, &Content::SentencePiece, sentencepiece)? {
        Some(tokenizer) => Ok(tokenizer),
        None => read(container, &Content::JsonTokenizer, Tokenizer::json)?
            .ok_or_else(|| error!(Malformed, "the bundle has no tokenizer")),
    }
}

fn ids(token: &Option<Token>, tokenizer: &Tokenizer, vocabulary: usize) -> Result<Vec<u32>> {
    let ids = match token {
        None => Vec::new(),
        Some(Token::Ids(ids)) => ids.clone(),
        Some(Token::Text(text)) if text.len() > MOST_TOKEN_BYTES => {
            bail!(Limit, "its {} bytes pass the limit of {MOST_TOKEN_BYTES}", text.len())
        }
        Some(Token::Text(text)) => {
            tokenizer.id(text).map_or_else(|| tokenizer.encode(text), |id| Ok(vec![id]))?
        }
    };
    match ids.iter().find(|&&id| id as usize >= vocabulary) {
        Some(id) => bail!(Malformed, "id {id} is outside the model's vocabulary of {vocabulary}"),
        None => Ok(ids),
    }
}
