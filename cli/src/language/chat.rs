//! `flintlite chat`: a conversation at the terminal, or with a message on each line of standard input.

use std::io::{IsTerminal, stdin};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use flintlite_text::{Canceller, Conversation, Error, ErrorKind, Role};
use rustyline::error::ReadlineError;
use rustyline::{Config, DefaultEditor};

use super::ConversationArgs;
use crate::terminal;

const HELP: &str = "Ctrl-C stops an answer, /clear starts afresh, and Ctrl-D or /exit ends the chat.\n";
/// What a shell reports for a program that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

/// Of the answer in progress.
static CANCELLER: Mutex<Option<Canceller>> = Mutex::new(None);

pub fn chat(args: &ConversationArgs) -> Result<()> {
    let mut conversation = args.start()?;
    match ctrlc::set_handler(interrupt) {
        // An earlier chat in this process set it.
        Err(ctrlc::Error::MultipleHandlers) => {}
        result => result.context("cannot handle Ctrl-C")?,
    }
    let is_interactive = stdin().is_terminal();
    if is_interactive {
        terminal::print(HELP)?;
    }
    let mut editor = DefaultEditor::with_config(Config::builder().auto_add_history(true).build())?;
    while !terminal::is_closed() {
        let line = match editor.readline(if is_interactive { "> " } else { "" }) {
            Err(ReadlineError::Eof) => break,
            Err(ReadlineError::Interrupted) => continue,
            line => line.context("cannot read standard input")?,
        };
        match line.trim() {
            "" => {}
            "/exit" => break,
            "/clear" => conversation.messages_mut().retain(|message| message.role == Role::System),
            _ => match answer(&mut conversation, &line) {
                Err(error) if is_interactive => report(&error),
                result => result?,
            },
        }
    }
    Ok(())
}

fn answer(conversation: &mut Conversation, message: &str) -> Result<()> {
    let canceller = conversation.canceller();
    canceller.reset();
    let mut reply = conversation.send(message)?;
    let set = |canceller| *CANCELLER.lock().unwrap_or_else(PoisonError::into_inner) = canceller;
    set(Some(canceller));
    let result = super::stream(&mut reply);
    set(None);
    result
}

fn report(error: &anyhow::Error) {
    terminal::error(error);
    if error.downcast_ref::<Error>().is_some_and(|error| error.kind() == ErrorKind::Limit) {
        terminal::note("/clear empties the cache");
    }
}

/// The line editor reads Ctrl-C as a key, so between answers the signal comes only to a chat on a pipe.
fn interrupt() {
    match &*CANCELLER.lock().unwrap_or_else(PoisonError::into_inner) {
        Some(canceller) => canceller.cancel(),
        None if stdin().is_terminal() => {}
        None => std::process::exit(INTERRUPTED),
    }
}
