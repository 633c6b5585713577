//! StringLower and StaticRegexReplace.

use regex_lite::{Regex, RegexBuilder};

use super::{utf8, working_memory};
use crate::ops::flex::node_def::NodeDef;
use crate::ops::prelude::*;

/// A search takes time and memory in proportion to these.
const MOST_PATTERN_BYTES: usize = 4 << 10;
const MOST_COMPILED_BYTES: usize = 64 << 10;
const MOST_GROUPS: usize = 32;

/// Takes the next piece of a result.
type Sink<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

fn prepare_map<'a>(node: &mut Prepare<'a>) -> Result<NodeDef<'a>> {
    node.set_output(0, DataType::String, &node.input_of(0, DataType::String)?.shape)?;
    NodeDef::parse(node.custom_options())
}

fn map_strings(io: &mut Eval, change: &dyn Fn(&[u8], Sink) -> Result<()>) -> Result<()> {
    let count = io.input_info(0)?.elements();
    let _lists = working_memory(io, count, size_of::<Vec<u8>>() + size_of::<&[u8]>())?;
    let mut results = Vec::with_capacity(count);
    let mut total = 0;
    for text in io.strings(0)?.iter() {
        let mut result = Vec::new();
        change(text, &mut |piece| {
            total += piece.len();
            // A vector may have twice the room that it uses.
            working_memory(io, total, 2)?;
            result.extend_from_slice(piece);
            io.context.canceller.check()
        })?;
        results.push(result);
    }
    io.set_strings(0, &results.iter().map(Vec::as_slice).collect::<Vec<_>>())
}

pub(super) struct Lower {
    is_unicode: bool,
}

impl Kernel for Lower {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let encoding = prepare_map(node)?.text("encoding").unwrap_or_default();
        ensure!(matches!(encoding, "" | "utf-8"), Unsupported, "it has the encoding {encoding:?}");
        Ok(Self { is_unicode: !encoding.is_empty() })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        map_strings(io, &|text, write| match self.is_unicode {
            true => write(utf8(text)?.to_lowercase().as_bytes()),
            false => write(&text.to_ascii_lowercase()),
        })
    }
}

enum Piece {
    Text(Vec<u8>),
    Group(usize),
}

pub(super) struct Replace {
    pattern: Regex,
    rewrite: Vec<Piece>,
    most_matches: usize,
}

/// `\0` to `\9` stand for groups, and `\\` for a backslash.
fn parse_rewrite(text: &str, groups: usize) -> Result<Vec<Piece>> {
    let mut pieces = Vec::new();
    let mut rest = text;
    while let Some((plain, escaped)) = rest.split_once('\\') {
        pieces.push(Piece::Text(plain.into()));
        pieces.push(match escaped.bytes().next() {
            Some(b'\\') => Piece::Text("\\".into()),
            Some(digit @ b'0'..=b'9') if usize::from(digit - b'0') < groups => {
                Piece::Group((digit - b'0').into())
            }
            _ => bail!(Malformed, "the rewrite {text:?} has a backslash before no group of the pattern"),
        });
        rest = &escaped[1..];
    }
    pieces.push(Piece::Text(rest.into()));
    Ok(pieces)
}

impl Kernel for Replace {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let attributes = prepare_map(node)?;
        let (Some(source), Some(rewrite)) = (attributes.text("pattern"), attributes.text("rewrite")) else {
            bail!(Malformed, "it needs a pattern and a rewrite, in UTF-8");
        };
        let short = source.len().max(rewrite.len()) <= MOST_PATTERN_BYTES;
        ensure!(short, Limit, "the pattern or the rewrite is past {MOST_PATTERN_BYTES} bytes");
        let pattern = RegexBuilder::new(source).size_limit(MOST_COMPILED_BYTES).build();
        let pattern = pattern.map_err(|cause| error!(Unsupported, "the pattern {source:?}: {cause}"))?;
        ensure!(
            pattern.captures_len() <= MOST_GROUPS + 1,
            Limit,
            "the pattern has more than {MOST_GROUPS} groups"
        );
        let is_global = !attributes.has("replace_global") || attributes.flag("replace_global");
        let rewrite = parse_rewrite(rewrite, pattern.captures_len())?;
        Ok(Self { pattern, rewrite, most_matches: if is_global { usize::MAX } else { 1 } })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        map_strings(io, &|text, write| {
            let mut done = 0;
            for groups in self.pattern.captures_iter(utf8(text)?).take(self.most_matches) {
                let whole = groups.get(0).expect("a match has a span");
                write(&text[done..whole.start()])?;
                done = whole.end();
                for piece in &self.rewrite {
                    match piece {
                        Piece::Text(plain) => write(plain)?,
                        Piece::Group(index) => {
                            write(&text[groups.get(*index).map_or(0..0, |it| it.range())])?
                        }
                    }
                }
            }
            write(&text[done..])
        })
    }
}
