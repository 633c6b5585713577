//! Reads files and literals, and gives each to its input.

use anyhow::{Context, Result, bail, ensure};
use flintlite::{DataType, Model};

use super::format::Format;
use super::text::Sentence;
use super::{Feed, InputArgs, Inputs, Picture, Source, picture, sound};
use crate::array::json::Document;
use crate::array::{Array, fit_shape, npy, table};
use crate::files::{self, Opened};
use crate::model::{Port, TextRole};
use crate::terminal;

const LITERAL: &str = "the literal";

/// Reads sources into the inputs of one entry point.
pub struct Loader<'a> {
    model: &'a Model,
    ports: &'a [Port],
    args: &'a InputArgs,
    /// What `--max-memory` allows one input, whose size the model dictates.
    memory: usize,
    feeds: Vec<Option<Feed>>,
    picture: Option<Picture>,
}

impl<'a> Loader<'a> {
    pub fn new(model: &'a Model, ports: &'a [Port], args: &'a InputArgs, memory: usize) -> Self {
        Self { model, ports, args, memory, feeds: ports.iter().map(|_| None).collect(), picture: None }
    }

    /// Sources with no name go to the inputs that are left, in order.
    pub fn load<'s>(mut self, sources: impl IntoIterator<Item = &'s Source>) -> Result<Self> {
        let mut sources: Vec<_> = sources.into_iter().collect();
        // A text comes after any mask or segments that are given, since it fills those that are not.
        sources.sort_by_key(|source| (source.input.is_none(), self.tokenized(source).is_some()));
        for source in sources {
            if !self.load_literal(source)? {
                self.load_file(source)?;
            }
        }
        Ok(self)
    }

    /// `missing` makes the values for an input that got none.
    pub fn finish(self, mut missing: impl FnMut(usize, &Port) -> Result<Array>) -> Result<Inputs<'a>> {
        let feed = |(index, (feed, port)): (usize, (Option<Feed>, &Port))| match feed {
            Some(feed) => Ok(feed),
            None => missing(index, port).map(Feed::Array),
        };
        let feeds = self.feeds.into_iter().zip(self.ports).enumerate().map(feed).collect::<Result<_>>()?;
        Ok(Inputs { ports: self.ports, feeds: Some(feeds), is_first: true, picture: self.picture })
    }

    pub fn finish_with_zeros(self) -> Result<Inputs<'a>> {
        let memory = self.memory;
        self.finish(|_, port| {
            terminal::note(&format!("input {port} is not given; assuming zeros"));
            super::check_size(port, &port.shape, memory)?;
            Array::zeros(port, &port.shape)
        })
    }

    /// False if the source names a file.
    fn load_literal(&mut self, source: &Source) -> Result<bool> {
        let Some(literal) = source.value.to_str() else { return Ok(false) };
        let is_listed = literal.starts_with(['[', '{', '"']);
        let is_file = source.path().exists();
        if let Some(index) = self.tokenized(source).filter(|_| !is_file && source.is_prose()) {
            return self.set_sentence(index, "the text", literal).map(|()| true);
        }
        if self.takes_text(source) && !is_listed && !is_file && Format::of_name(source.path()).is_none() {
            self.set(source.input, LITERAL, |_| Array::of_strings(&[], &[literal]))?;
            return Ok(true);
        }
        match Document::parse(literal) {
            Ok(document) => self.set_json(source.input, LITERAL, &document).map(|()| true),
            Err(error) if is_listed && !is_file => bail!("the literal {literal} is not JSON: {error}"),
            Err(_) => Ok(false),
        }
    }

    fn load_file(&mut self, source: &Source) -> Result<()> {
        let Self { args, memory, .. } = *self;
        let input = source.input;
        let name = &source.path().display().to_string();
        let file = Opened::new(source.path())?;
        let format = Format::of_name(source.path()).or_else(|| Format::of_content(&file.head));
        if let Some(index) = self.tokenized(source).filter(|_| format.is_none()) {
            let bytes = file.into_bytes().context(name.clone())?;
            return self.set_sentence(index, name, &files::text(&bytes).context(name.clone())?);
        }
        match format {
            Some(Format::Json) => {
                let bytes = file.into_bytes().context(name.clone())?;
                let text = files::text(&bytes).context(name.clone())?;
                let document = Document::parse(&text).context("it is not JSON").context(name.clone())?;
                self.set_json(input, name, &document)
            }
            Some(Format::Npz) => {
                let arrays = file.into_bytes().and_then(|bytes| npy::read_archive(&bytes));
                self.set_named(input, name, arrays.context(name.clone())?, Array::into_type_of)
            }
            Some(Format::Npy) => {
                self.set(input, name, |port| npy::read(file.into_bytes()?)?.into_type_of(port))
            }
            Some(format @ (Format::Csv | Format::Tsv)) => {
                self.set(input, name, |port| table::read(file.into_reader(), port, format == Format::Tsv))
            }
            _ if self.takes_text(source) => {
                self.set(input, name, |_| Array::of_strings(&[], &[file.into_bytes()?]))
            }
            Some(Format::Picture) => {
                let mut first = self.picture.take();
                self.set_feed(input, name, |port| {
                    let (array, picture) = picture::read(&file.into_bytes()?, port, args, memory)?;
                    first.get_or_insert(picture);
                    Ok(Feed::Array(array))
                })?;
                self.picture = first;
                Ok(())
            }
            Some(Format::Sound) => self.set_feed(input, name, |port| {
                Ok(Feed::Sound(sound::Windows::open(file, port, args, memory)?.into()))
            }),
            Some(Format::Raw) | None => {
                self.set_feed(input, name, |port| {
                    raw(file.into_bytes()?, port, args.resize).map(Feed::Array)
                })?;
                if format.is_none() {
                    terminal::note(&format!("read {name} as raw bytes"));
                }
                Ok(())
            }
        }
    }

    fn takes_text(&self, source: &Source) -> bool {
        self.target(source.input).is_ok_and(|index| self.ports[index].dtype == DataType::String)
    }

    /// The input that would take the source's tokens.
    fn tokenized(&self, source: &Source) -> Option<usize> {
        let is_open = |index: usize| source.input.map_or(self.feeds[index].is_none(), |input| input == index);
        (0..self.ports.len()).find(|&index| self.ports[index].tokenizer().is_some() && is_open(index))
    }

    /// Also feeds the mask and the segments that go with the tokens, unless they are given.
    fn set_sentence(&mut self, index: usize, origin: &str, text: &str) -> Result<()> {
        ensure!(!text.trim().is_empty(), "{origin} is empty");
        let port = &self.ports[index];
        let sentence = Sentence::new(text, self.model, port, self.memory);
        let sentence = sentence.with_context(|| format!("{origin} for input {:?}", port.name))?;
        for (other, port) in self.ports.iter().enumerate() {
            let goes_with =
                |role: &&TextRole| !matches!(role, TextRole::Tokens(_)) && self.feeds[other].is_none();
            if let Some(role) = port.hints.text.as_ref().filter(|role| other == index || goes_with(role)) {
                self.set(Some(other), origin, |port| sentence.array(role, port))?;
            }
        }
        Ok(())
    }

    fn set_json(&mut self, input: Option<usize>, origin: &str, document: &Document) -> Result<()> {
        match &document.keys {
            Some(keys) => {
                let items = keys.iter().map(|key| (key.clone(), &**key)).collect();
                self.set_named(input, origin, items, |key, port| document.array(Some(key), port))
            }
            None => self.set(input, origin, |port| document.array(None, port)),
        }
    }

    /// Items go to the inputs of their names. A single one needs no matching name.
    fn set_named<T>(
        &mut self,
        input: Option<usize>,
        origin: &str,
        items: Vec<(String, T)>,
        convert: impl Fn(T, &Port) -> Result<Array>,
    ) -> Result<()> {
        let single = items.len() == 1;
        let inputs = Port::names(self.ports);
        let mut used = false;
        for (name, item) in items {
            let target = match (input, Port::find(self.ports, &name)) {
                (Some(_), found) if !single && found != input => continue,
                (Some(_), _) => input,
                (None, None) if !single => bail!("{origin} holds {name:?}, but the inputs are {inputs:?}"),
                (None, found) => found,
            };
            self.set(target, origin, |port| convert(item, port))?;
            used = true;
        }
        ensure!(used, "{origin} holds no array for input {:?}", inputs[self.target(input)?]);
        Ok(())
    }

    fn set(
        &mut self,
        input: Option<usize>,
        origin: &str,
        read: impl FnOnce(&Port) -> Result<Array>,
    ) -> Result<()> {
        let resize = self.args.resize;
        self.set_feed(input, origin, |port| {
            let array = read(port)?;
            Ok(Feed::Array(Array { shape: fit_shape(&array.shape, port, resize)?, ..array }))
        })
    }

    fn set_feed(
        &mut self,
        input: Option<usize>,
        origin: &str,
        read: impl FnOnce(&Port) -> Result<Feed>,
    ) -> Result<()> {
        let index = self.target(input).context(origin.to_string())?;
        let port = &self.ports[index];
        ensure!(self.feeds[index].is_none(), "input {:?} is given twice", port.name);
        self.feeds[index] = Some(read(port).with_context(|| format!("{origin} for input {:?}", port.name))?);
        Ok(())
    }

    fn target(&self, input: Option<usize>) -> Result<usize> {
        let index = input.or_else(|| self.feeds.iter().position(Option::is_none));
        index.with_context(|| format!("no input is left for it; the model has {:?}", Port::names(self.ports)))
    }
}

/// The tensor's own bytes.
fn raw(bytes: Vec<u8>, port: &Port, resize: bool) -> Result<Array> {
    let given = bytes.len();
    let needed = port.dtype.bytes_for(port.shape.iter().product());
    if given == needed {
        return Array::new(port.dtype, &port.shape, bytes);
    }
    let count = (given * 8).checked_div(port.dtype.bits()).unwrap_or(0);
    let resized = fit_shape(&[count], port, resize).and_then(|shape| Array::new(port.dtype, &shape, bytes));
    resized.ok().with_context(|| {
        format!(
            "read as raw bytes it has {given}, but {} {:?} takes {needed}; \
             the other formats are {}",
            port.dtype,
            port.shape,
            Format::NAMES
        )
    })
}
