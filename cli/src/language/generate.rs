//! `flintlite generate`: one answer to one prompt.

use std::io::{IsTerminal, Read, stdin};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use flintlite_text::{Finish, Reply};
use serde_json::json;

use super::ConversationArgs;
use crate::{session, terminal};

/// Far more than any cache holds.
const MOST_PROMPT_BYTES: u64 = 64 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// What to answer [default: standard input]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// Continue the prompt as it is, without the chat template
    #[arg(long, conflicts_with = "system")]
    raw: bool,
    /// Print JSON at the end, in place of the text as it comes
    #[arg(long)]
    json: bool,
    /// Stop the model after this long
    #[arg(long, value_name = "SECONDS", value_parser = session::seconds)]
    timeout: Option<Duration>,
    #[command(flatten)]
    conversation: ConversationArgs,
}

pub fn generate(args: &Args) -> Result<()> {
    let prompt = args.prompt.clone().map_or_else(read_prompt, Ok)?;
    let started = Instant::now();
    let mut conversation = args.conversation.start()?;
    let canceller = conversation.canceller();
    let _watchdog = args.timeout.map(|timeout| session::watchdog(timeout, move || canceller.cancel()));
    let mut reply = if args.raw { conversation.complete(&prompt)? } else { conversation.send(&prompt)? };
    if args.json {
        report(&mut reply, started)?;
    } else {
        super::stream(&mut reply)?;
    }
    let timeout = args.timeout.unwrap_or_default().as_secs_f64();
    ensure!(reply.finish() != Some(Finish::Cancelled), "the timeout of {timeout} s passed");
    Ok(())
}

/// Without the line break that ends it.
fn read_prompt() -> Result<String> {
    ensure!(
        !stdin().is_terminal(),
        "give a prompt with --prompt or on standard input, or use `flintlite chat`"
    );
    let mut bytes = Vec::new();
    stdin().take(MOST_PROMPT_BYTES + 1).read_to_end(&mut bytes).context("cannot read standard input")?;
    ensure!(
        bytes.len() as u64 <= MOST_PROMPT_BYTES,
        "standard input passes the limit of {MOST_PROMPT_BYTES} bytes"
    );
    let text = String::from_utf8(bytes).context("standard input is not UTF-8")?;
    ensure!(!text.is_empty(), "standard input is empty: give a prompt there, or with --prompt");
    Ok(text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(&text).into())
}

/// Prints the answer as far as it came, even if it failed.
fn report(reply: &mut Reply, started: Instant) -> Result<()> {
    let milliseconds = || started.elapsed().as_secs_f64() * 1e3;
    let mut first_piece = None;
    let result =
        reply.try_for_each(|piece| piece.map(|_| first_piece = first_piece.or(Some(milliseconds()))));
    let finish = match reply.finish() {
        Some(Finish::Stop) => "stop",
        Some(Finish::MaxTokens) => "max_tokens",
        Some(Finish::Cancelled) => "timeout",
        _ => "error",
    };
    terminal::print_json(&json!({
        "text": reply.text(),
        "finish": finish,
        "prompt_tokens": reply.prompt_tokens(),
        "generated_tokens": reply.tokens().len(),
        "first_text_ms": first_piece,
        "total_ms": milliseconds(),
    }))?;
    Ok(result?)
}
