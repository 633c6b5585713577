//! From the command's arguments to an array for each input.

mod arguments;
mod picture;
mod sound;

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use flintlite::DataType;

pub use arguments::{Source, Sources};
pub use picture::Picture;

use crate::array::{self, Array, fit_shape, npy, text};
use crate::model::Port;
use crate::{files, terminal};

#[derive(clap::Args)]
#[command(next_help_heading = "Inputs")]
pub struct InputArgs {
    /// Subtracted from pixels of 0 to 255: one number, or one for each channel
    #[arg(long, value_name = "N,..", value_delimiter = ',', allow_hyphen_values = true)]
    mean: Vec<f32>,
    /// What pixels are then divided by
    #[arg(long, value_name = "N,..", value_delimiter = ',')]
    std: Vec<f32>,
    /// Give any axis the size of the input, not just the dynamic ones
    #[arg(long)]
    resize: bool,
}

/// What one input is fed.
pub enum Feed {
    Array(Array),
    Picture(Array, Picture),
    Sound(sound::Windows),
}

impl Feed {
    pub fn picture(&self) -> Option<&Picture> {
        if let Self::Picture(_, picture) = self { Some(picture) } else { None }
    }

    pub fn sound(&self) -> Option<&sound::Windows> {
        if let Self::Sound(sound) = self { Some(sound) } else { None }
    }

    pub fn array(&self, window: usize) -> &Array {
        match self {
            Self::Array(array) | Self::Picture(array, _) => array,
            Self::Sound(sound) => sound.arrays.get(window).unwrap_or(&sound.silence),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Picture,
    Wav,
    Npy,
    Npz,
    Json,
    Csv,
    Raw,
}

impl Format {
    fn of_name(path: &Path) -> Option<Self> {
        Some(match &*path.extension()?.to_str()?.to_lowercase() {
            "png" | "jpg" | "jpeg" | "bmp" | "webp" => Self::Picture,
            "wav" => Self::Wav,
            "npy" => Self::Npy,
            "npz" => Self::Npz,
            "json" => Self::Json,
            "csv" | "tsv" => Self::Csv,
            "bin" | "raw" => Self::Raw,
            _ => return None,
        })
    }

    fn of_content(bytes: &[u8]) -> Option<Self> {
        match bytes {
            _ if bytes.starts_with(npy::MAGIC) => Some(Self::Npy),
            _ if bytes.starts_with(b"PK\x03\x04") => Some(Self::Npz),
            _ if bytes.get(8..12) == Some(b"WAVE") => Some(Self::Wav),
            _ => image::guess_format(bytes).ok().map(|_| Self::Picture),
        }
    }
}

/// Reads sources into the inputs of one entry point.
pub struct Loader<'a> {
    ports: &'a [Port],
    args: &'a InputArgs,
    /// What `--max-memory` allows one input, whose size the model dictates.
    memory: usize,
    feeds: Vec<Option<Feed>>,
}

impl<'a> Loader<'a> {
    pub fn new(ports: &'a [Port], args: &'a InputArgs, memory: usize) -> Self {
        Self { ports, args, memory, feeds: ports.iter().map(|_| None).collect() }
    }

    /// Sources with no name go to the inputs that are left, in order.
    pub fn load<'s>(&mut self, sources: impl IntoIterator<Item = &'s Source>) -> Result<()> {
        let mut sources: Vec<_> = sources.into_iter().collect();
        sources.sort_by_key(|source| source.input.is_none());
        sources.into_iter().try_for_each(|source| self.load_one(source))
    }

    /// `missing` makes the values for an input that got none.
    pub fn finish(self, mut missing: impl FnMut(usize, &Port) -> Result<Array>) -> Result<Vec<Feed>> {
        let feed = |(index, (feed, port)): (usize, (Option<Feed>, &Port))| match feed {
            Some(feed) => Ok(feed),
            None => missing(index, port).map(Feed::Array),
        };
        self.feeds.into_iter().zip(self.ports).enumerate().map(feed).collect()
    }

    fn load_one(&mut self, source: &Source) -> Result<()> {
        let path = source.path();
        let takes_text =
            self.target(source.input).is_ok_and(|index| self.ports[index].dtype == DataType::String);
        if let Some(literal) = source.value.to_str() {
            let (listed, is_file) = (literal.starts_with(['[', '{', '"']), path.exists());
            if takes_text && !listed && !is_file && Format::of_name(path).is_none() {
                return self.set(source.input, "the literal", |_| Array::of_strings(&[], &[literal]));
            }
            match serde_json::from_str(literal) {
                Ok(value) => return self.set_json(source.input, "the literal", &value),
                Err(error) if listed && !is_file => bail!("the literal {literal} is not JSON: {error}"),
                Err(_) => {}
            }
        }
        let (bytes, name) = (files::read(path)?, path.display().to_string());
        let format = Format::of_name(path).or_else(|| Format::of_content(&bytes));
        match format {
            Some(Format::Json) => {
                let parse = |text: String| serde_json::from_str(&text).context("it is not JSON");
                self.set_json(
                    source.input,
                    &name,
                    &files::text(&bytes).and_then(parse).context(name.clone())?,
                )
            }
            Some(Format::Npz) => {
                let arrays = npy::read_archive(&bytes).context(name.clone())?;
                self.set_named(source.input, &name, arrays, Array::into_type_of)
            }
            Some(Format::Npy) => self.set(source.input, &name, |port| npy::read(&bytes)?.into_type_of(port)),
            Some(Format::Csv) => {
                self.set(source.input, &name, |port| text::from_csv(&files::text(&bytes)?, port))
            }
            _ if takes_text => self.set(source.input, &name, |_| Array::of_strings(&[], &[bytes])),
            Some(Format::Picture) => {
                let (args, memory) = (self.args, self.memory);
                self.set_feed(source.input, &name, |port| picture::read(&bytes, port, args, memory))
            }
            Some(Format::Wav) => {
                let (resize, memory) = (self.args.resize, self.memory);
                self.set_feed(source.input, &name, |port| {
                    sound::read(&bytes, port, resize, memory).map(Feed::Sound)
                })
            }
            Some(Format::Raw) | None => {
                let resize = self.args.resize;
                self.set_feed(source.input, &name, |port| raw(bytes, port, resize).map(Feed::Array))?;
                if format.is_none() {
                    terminal::note(&format!("read {name} as raw bytes"));
                }
                Ok(())
            }
        }
    }

    fn set_json(&mut self, input: Option<usize>, origin: &str, value: &serde_json::Value) -> Result<()> {
        match value.as_object() {
            Some(object) => {
                let items = object.iter().map(|(name, value)| (name.clone(), value)).collect();
                self.set_named(input, origin, items, text::from_json)
            }
            None => self.set(input, origin, |port| text::from_json(value, port)),
        }
    }

    /// Items go to the inputs of their names. A single one needs no matching name.
    fn set_named<T>(
        &mut self,
        input: Option<usize>,
        origin: &str,
        items: Vec<(String, T)>,
        convert: fn(T, &Port) -> Result<Array>,
    ) -> Result<()> {
        let (single, inputs) = (items.len() == 1, Port::names(self.ports));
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
    let (given, needed) = (bytes.len(), port.dtype.bytes_for(port.shape.iter().product()));
    if given == needed {
        return Array::new(port.dtype, &port.shape, bytes);
    }
    let count = (given * 8).checked_div(port.dtype.bits()).unwrap_or(0);
    let resized = fit_shape(&[count], port, resize).and_then(|shape| Array::new(port.dtype, &shape, bytes));
    resized.ok().with_context(|| {
        format!(
            "read as raw bytes it has {given}, but {} {:?} takes {needed}; \
             the other formats are PNG, JPEG, BMP, WebP, WAV, .npy, .npz, .json and .csv",
            port.dtype, port.shape
        )
    })
}

/// Refuses to make values for a shape that the interpreter would refuse to allocate.
pub fn check_size(port: &Port, shape: &[usize], memory: usize) -> Result<()> {
    // A string takes an offset, and a reference while it is made.
    let each = if port.dtype.bits() == 0 { 20 } else { port.dtype.bits().div_ceil(8) };
    let bytes = array::elements(shape)?.saturating_mul(each);
    ensure!(
        bytes <= memory,
        "{} {shape:?} takes {bytes} bytes, past the memory limit of {memory}",
        port.dtype
    );
    Ok(())
}
