//! Language model bundles: what `generate`, `chat` and the other commands share.

pub mod chat;
pub mod describe;
pub mod generate;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use flintlite::Model;
use flintlite::file::Bytes;
use flintlite_text::{Bundle, Conversation, Format, Options, Reply, Sampling};

use crate::session::LimitArgs;
use crate::terminal;

#[derive(clap::Args)]
pub struct ConversationArgs {
    /// The .litertlm or .task file
    bundle: PathBuf,
    /// Instructions that precede the chat
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    system: Option<String>,
    /// End an answer after this many tokens
    #[arg(long, value_name = "N")]
    max_tokens: Option<usize>,
    /// End an answer before this text; repeat it for several
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    stop: Vec<String>,
    /// Threads that compute
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=64))]
    threads: u8,
    #[command(flatten)]
    sampling: SamplingArgs,
    #[command(flatten)]
    limits: LimitArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Sampling [default: the bundle's, or else greedy]")]
struct SamplingArgs {
    /// Always take the likeliest token
    #[arg(long, conflicts_with_all = ["temperature", "top_k", "top_p"])]
    greedy: bool,
    /// Divide the logits by this
    #[arg(long, value_name = "T")]
    temperature: Option<f32>,
    /// Draw among this many of the likeliest tokens
    #[arg(long, value_name = "K")]
    top_k: Option<usize>,
    /// Draw among the likeliest tokens that have this probability together
    #[arg(long, value_name = "P")]
    top_p: Option<f32>,
    /// Make the draws repeatable
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

impl SamplingArgs {
    fn over(&self, stored: Sampling) -> Sampling {
        let asks_for_draws = self.temperature.is_some() || self.top_k.is_some() || self.top_p.is_some();
        let base = match stored.is_greedy() {
            _ if self.greedy => Sampling::GREEDY,
            true if asks_for_draws => Sampling::default(),
            _ => stored,
        };
        Sampling {
            temperature: self.temperature.unwrap_or(base.temperature),
            top_k: self.top_k.or(base.top_k),
            top_p: self.top_p.unwrap_or(base.top_p),
            seed: self.seed.or(base.seed),
        }
    }
}

impl ConversationArgs {
    fn start(&self) -> Result<Conversation> {
        let bundle = open(&self.bundle)?;
        let sampling = self.sampling.over(bundle.sampling());
        let mut options =
            Options::new().threads(self.threads.into()).limits(self.limits.limits()).sampling(sampling);
        options = self.system.iter().fold(options, Options::system);
        options = self.stop.iter().fold(options, Options::stop);
        let mut conversation = Conversation::with_options(&bundle, &options)?;
        conversation.set_max_tokens(self.max_tokens);
        Ok(conversation)
    }
}

pub fn is_bundle(path: &Path) -> bool {
    // A pipe can be read only once, so it is not looked into.
    path.is_file() && Bytes::map(path).is_ok_and(|file| Format::of(&file).is_some())
}

pub fn open(path: &Path) -> Result<Bundle> {
    if !is_bundle(path) {
        // This says what the file is instead, unless it is a model.
        crate::model::open(path)?;
    }
    Bundle::open(path).with_context(|| path.display().to_string())
}

/// One of a bundle's models, for `BUNDLE:NAME`.
pub fn model(path: &Path, name: &str) -> Result<Model> {
    let bundle = open(path)?;
    let names = || bundle.models().map(|(name, _)| name).collect::<Vec<_>>().join(", ");
    let found = bundle.models().find(|(known, _)| known.eq_ignore_ascii_case(name));
    let (_, model) =
        found.with_context(|| format!("{} has no model {name:?}, only {}", path.display(), names()))?;
    Ok(model.clone())
}

/// Prints each piece as it comes, until nobody reads them, and ends the line.
fn stream(reply: &mut Reply) -> Result<()> {
    let print_pieces = |reply: &mut Reply| {
        while !terminal::is_closed()
            && let Some(piece) = reply.next()
        {
            terminal::print(&printable(&piece?))?;
            // A fault shows again at the next write.
            let _ = std::io::stdout().flush();
        }
        Ok(())
    };
    let result = print_pieces(reply);
    if !reply.text().is_empty() && !reply.text().ends_with('\n') {
        terminal::print("\n")?;
    }
    result
}

/// As [`terminal::printable`], but lines and indentation stay.
fn printable(text: &str) -> String {
    let spell = |char: char| match char {
        '\n' | '\t' => char.to_string(),
        _ => terminal::printable(&char.to_string()),
    };
    text.chars().map(spell).collect()
}
