//! What `inspect` and `check` say of a bundle.

use std::path::Path;

use anyhow::Result;
use flintlite::Limits;
use flintlite_text::{Bundle, Decoder, Message, Options, Role, Sampling};
use serde_json::{Value, json};

use crate::array::json_real;
use crate::terminal::{self, Page, bytes, counted};

pub fn inspect(path: &Path, as_json: bool) -> Result<()> {
    let bundle = super::open(path)?;
    if as_json { terminal::print_json(&json(&bundle)) } else { page(&bundle).print() }
}

/// Plans every signature, and gives the verdict.
pub fn check(bundle: &Bundle, limits: Limits) -> Result<String> {
    let mut decoder = Decoder::new(bundle, &Options::new().limits(limits))?;
    for (key, _) in bundle.signatures() {
        decoder.runner(key)?.allocate()?;
    }
    Ok(example(bundle).map_or_else(|error| format!("ok, but only with --raw ({error})"), |_| "ok".into()))
}

fn example(bundle: &Bundle) -> flintlite::Result<String> {
    bundle.render(&[Message::new(Role::User, "Hello")])
}

fn page(bundle: &Bundle) -> Page {
    let quoted = |text: String| format!("{text:?}");
    let facts = [
        ("format", bundle.format().to_string()),
        ("cache", counted(bundle.context_length(), "token")),
        ("vocabulary", counted(bundle.vocabulary_size(), "token")),
        ("start", quoted(bundle.tokenizer().decode(bundle.start_tokens()))),
        ("stops", bundle.stops().map(quoted).collect::<Vec<_>>().join(", ")),
        ("sampling", sampling(bundle.sampling())),
        ("a chat", example(bundle).map_or_else(|error| format!("none: {error}"), quoted)),
    ];
    let mut page = Page::default();
    page.heading("Language model");
    page.table("<<", facts.map(|(name, text)| [name.into(), text]));
    page.section("Sections");
    page.table(
        "><",
        bundle.sections().iter().map(|section| [bytes(section.as_ref().len()), section.to_string()]),
    );
    page.section("Signatures");
    page.table("<>", bundle.signatures().map(|(key, rows)| [key.into(), counted(rows, "token")]));
    page
}

fn sampling(sampling: Sampling) -> String {
    let Sampling { temperature, top_k, top_p, seed } = sampling;
    let settings = [
        Some(format!("temperature {temperature}")),
        top_k.map(|k| format!("top-k {k}")),
        (top_p < 1.0).then(|| format!("top-p {top_p}")),
        seed.map(|seed| format!("seed {seed}")),
    ];
    if sampling.is_greedy() {
        "greedy".into()
    } else {
        settings.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

fn json(bundle: &Bundle) -> Value {
    let Sampling { temperature, top_k, top_p, seed } = bundle.sampling();
    let sections = bundle.sections().iter();
    let example = example(bundle);
    json!({
        "format": bundle.format().to_string(),
        "context_length": bundle.context_length(),
        "vocabulary_size": bundle.vocabulary_size(),
        "start_tokens": bundle.start_tokens(),
        "stops": bundle.stops().collect::<Value>(),
        "sampling": {
            "temperature": json_real(temperature.into()),
            "top_k": top_k,
            "top_p": json_real(top_p.into()),
            "seed": seed,
        },
        "chat": example.as_ref().ok(),
        "chat_error": example.as_ref().err().map(ToString::to_string),
        "sections": sections.map(|section| json!({"content": section.to_string(), "bytes": section.as_ref().len()})).collect::<Value>(),
        "signatures": bundle.signatures().map(|(key, rows)| json!({"key": key, "tokens": rows})).collect::<Value>(),
    })
}
