mod bundles;
mod conversation;
mod decoder;
mod exercise;
mod sampling;
mod templates;
mod tiny;
mod tokenizers;

use flintlite_text::{Bundle, Conversation, ErrorKind, Options, Result};
use tiny::Tiny;

fn load(tiny: &Tiny) -> Bundle {
    Bundle::from_bytes(tiny.litertlm()).unwrap()
}

/// The default bundle, with one section's bytes replaced.
fn with_section(kind: u8, bytes: Vec<u8>) -> Result<Bundle> {
    let mut sections =
        Tiny { sentencepiece: kind == tiny::files::SENTENCEPIECE, ..Tiny::default() }.sections();
    sections.iter_mut().find(|section| section.kind == kind).unwrap().bytes = bytes;
    Bundle::from_bytes(tiny::files::litertlm(&sections))
}

fn start(tiny: &Tiny, options: Options) -> Conversation {
    Conversation::with_options(&load(tiny), &options).unwrap()
}

fn answer(conversation: &mut Conversation, text: &str) -> String {
    conversation.send(text).unwrap().collect::<Result<_>>().unwrap()
}

#[track_caller]
fn assert_fails<T>(result: Result<T>, kind: ErrorKind, message: &str) {
    let error = result.err().expect("it should fail");
    assert!(error.to_string().contains(message), "{error}");
    assert_eq!(error.kind(), kind, "{error}");
}
