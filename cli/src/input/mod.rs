//! From the command's arguments to an array for each input.

mod arguments;
mod format;
mod loader;
mod picture;
mod sound;
mod text;

use anyhow::{Context, Result, ensure};

pub use arguments::{Source, Sources};
pub use loader::Loader;
pub use picture::{Framing, Picture, Placement, Preset, picture_size};

use crate::array::{self, Array};
use crate::model::Port;
use picture::{Fit, FourthChannel};

#[derive(clap::Args)]
#[command(next_help_heading = "Inputs")]
pub struct InputArgs {
    /// Pixels become -1 to 1, 0 to 1, 0 to 255, or what torchvision gives [default: the model's own]
    #[arg(long, value_name = "RANGE", conflicts_with_all = ["mean", "std"])]
    normalize: Option<Preset>,
    /// Subtracted from pixels of 0 to 255: one number, or one for each channel
    #[arg(long, value_name = "N,..", value_delimiter = ',', allow_hyphen_values = true)]
    mean: Vec<f32>,
    /// What pixels are then divided by
    #[arg(long, value_name = "N,..", value_delimiter = ',')]
    std: Vec<f32>,
    /// How a picture gets the input's proportions
    #[arg(long, value_name = "HOW", default_value = "stretch")]
    fit: Fit,
    /// Give the colours as blue, green, red
    #[arg(long)]
    bgr: bool,
    /// What an input of four channels takes as its last
    #[arg(long, value_name = "WHAT")]
    fourth_channel: Option<FourthChannel>,
    /// The rate that the model takes sound at [default: the model's own]
    #[arg(long, value_name = "HZ", value_parser = clap::value_parser!(u32).range(1..))]
    sample_rate: Option<u32>,
    /// Give any axis the size of the input, not just the dynamic ones
    #[arg(long)]
    pub resize: bool,
}

/// What one input is fed.
enum Feed {
    Array(Array),
    Sound(Box<sound::Windows>),
}

/// What a model is fed: once, or for as long as some sound lasts.
pub struct Inputs<'a> {
    ports: &'a [Port],
    /// `None` after the last window.
    feeds: Option<Vec<Feed>>,
    is_first: bool,
    /// The first picture among them.
    pub picture: Option<Picture>,
}

/// What one invoke is fed.
pub struct Window {
    pub arrays: Vec<Array>,
    /// The start and end in seconds, if the sound fills several windows.
    pub span: Option<[f64; 2]>,
}

impl Inputs<'_> {
    /// There is always a first one.
    pub fn next_window(&mut self) -> Result<Option<Window>> {
        let Some(mut feeds) = self.feeds.take() else { return Ok(None) };
        let mut heard = Vec::new();
        let mut span: Option<[f64; 2]> = None;
        let mut goes_on = false;
        for (feed, port) in feeds.iter_mut().zip(self.ports) {
            if let Feed::Sound(sound) = feed {
                heard.push(sound.take(port).with_context(|| format!("input {:?}", port.name))?);
                goes_on |= sound.has_more();
                span = span.filter(|[_, end]| *end >= sound.span()[1]).or(Some(sound.span()));
            }
        }
        let mut heard = heard.into_iter();
        let arrays = if goes_on {
            let copy =
                |feed: &Feed| if let Feed::Array(array) = feed { Some(array.clone()) } else { heard.next() };
            self.feeds.insert(feeds).iter().filter_map(copy).collect()
        } else {
            // An array may be large, so its last use takes it.
            let take = |feed| if let Feed::Array(array) = feed { Some(array) } else { heard.next() };
            feeds.into_iter().filter_map(take).collect()
        };
        let is_only = std::mem::take(&mut self.is_first) && !goes_on;
        Ok(Some(Window { arrays, span: span.filter(|_| !is_only) }))
    }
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
