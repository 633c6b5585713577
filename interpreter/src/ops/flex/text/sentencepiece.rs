//! TensorFlow Text's SentencepieceOp, which holds a vocabulary, its SentencepieceTokenizeOp, and tflite-support's.

use flintlite_sentencepiece::{Compiled, Error, SentencePiece};

use super::{utf8, working_memory};
use crate::memory::Lease;
use crate::ops::flex::node_def::NodeDef;
use crate::ops::prelude::*;
use crate::ops::reduction::store_integer;

/// What the encoder is taken to allocate for each byte of a model, and of a text.
const MODEL_EXPANSION: usize = 32;
const TEXT_EXPANSION: usize = 256;

/// The tokenizers' inputs.
const MODEL: usize = 0;
const TEXTS: usize = 1;
const CANDIDATES: usize = 2;
const ADD_START: usize = 4;
const ADD_END: usize = 5;
const REVERSE: usize = 6;

/// An interpreter's vocabularies, each with the place of its node. A handle is a position here.
#[derive(Default)]
struct Vocabularies(Vec<((usize, usize), SentencePiece, Lease)>);

pub(super) struct Load {
    handle: i32,
}

impl Kernel for Load {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        node.set_output(0, DataType::Resource, &[])?;
        let all = &mut node.context.state::<Vocabularies>().0;
        let handle = all.iter().position(|entry| entry.0 == node.place()).unwrap_or(all.len());
        if handle == all.len() {
            let model = NodeDef::parse(node.custom_options())?.bytes("model");
            let model = model.ok_or_else(|| error!(Malformed, "it holds no SentencePiece model"))?;
            let lease = node.context.memory.lease(model.len().saturating_mul(MODEL_EXPANSION))?;
            let parsed = SentencePiece::parse(model).map_err(refused)?;
            all.push((node.place(), parsed, lease));
        }
        Ok(Self { handle: handle as i32 })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        io.output_as(0)?[0] = self.handle;
        Ok(())
    }
}

pub(super) struct Tokenize;

impl Kernel for Tokenize {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        for (index, dtype) in [(MODEL, DataType::Resource), (CANDIDATES, DataType::I32)] {
            node.input_of(index, dtype)?;
            single_element(node, index)?;
        }
        ensure!(
            !NodeDef::parse(node.custom_options())?.flag("return_nbest"),
            Unsupported,
            "it sets return_nbest"
        );
        prepare_texts(node).map(|()| Self)
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let candidates = io.input::<i32>(CANDIDATES)?[0];
        ensure!(
            matches!(candidates, 0 | 1),
            Unsupported,
            "nbest_size is {candidates}, which asks for sampling"
        );
        let handle = io.input_as::<i32>(MODEL)?[0];
        let all = io.context.state::<Vocabularies>();
        let Some((_, model, _)) = all.0.get(handle as usize) else {
            bail!("there is no vocabulary {handle}")
        };
        encode_texts(io, [model.id("<s>"), model.id("</s>")], &|text| model.encode(text))
    }
}

/// tflite-support's op, whose model is an input. It never samples, whatever its inputs ask.
pub(super) struct TokenizeCompiled;

fn compiled(bytes: &[u8]) -> Result<Compiled<'_>> {
    Compiled::parse(bytes).map_err(refused)
}

impl Kernel for TokenizeCompiled {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        node.input_of(MODEL, DataType::U8)?;
        node.constant(MODEL).map(compiled).transpose()?;
        prepare_texts(node).map(|()| Self)
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let model = compiled(io.input_bytes(MODEL)?)?;
        encode_texts(io, [Some(model.start), Some(model.end)], &|text| model.encode(text))
    }
}

fn refused(cause: Error) -> crate::Error {
    match cause {
        Error::Malformed(_) => error!(Malformed, "its SentencePiece model: {cause}"),
        Error::Unsupported(_) => error!(Unsupported, "its SentencePiece model: {cause}"),
    }
}

fn prepare_texts(node: &mut Prepare) -> Result<()> {
    let texts = node.input_of(TEXTS, DataType::String)?.elements();
    for index in [ADD_START, ADD_END, REVERSE] {
        node.input_of(index, DataType::Bool)?;
        single_element(node, index)?;
    }
    if node.output(0)?.dtype != DataType::I32
        || !matches!(node.output(1)?.dtype, DataType::I32 | DataType::I64)
    {
        return Err(node.unsupported_types());
    }
    node.set_output_shape(1, &[texts.saturating_add(1)])
}

/// Gives all the texts' ids, and where each text's begin.
fn encode_texts(
    io: &mut Eval,
    [start, end]: [Option<u32>; 2],
    encode: &dyn Fn(&str) -> Vec<u32>,
) -> Result<()> {
    let mut marker = |index, id: Option<u32>, piece: &str| match io.input_bytes(index)?[0] {
        0 => Ok(None),
        _ => id.map(Some).ok_or_else(|| error!("the vocabulary has no {piece}")),
    };
    let [start, end] = [marker(ADD_START, start, "<s>")?, marker(ADD_END, end, "</s>")?];
    let reverses = io.input_bytes(REVERSE)?[0] != 0;
    let text_bytes = io.input_bytes(TEXTS)?.len();
    let _lattice = working_memory(io, text_bytes, TEXT_EXPANSION)?;
    let width = io.output_info(1)?.dtype.bytes_for(1);
    let splits = io.output_bytes(1)?;
    splits[..width].fill(0);
    let mut ids = Vec::new();
    for (text, split) in io.strings(TEXTS)?.iter().zip(splits[width..].chunks_exact_mut(width)) {
        let first = ids.len();
        ids.extend(start.into_iter().chain(encode(utf8(text)?)).chain(end));
        if reverses {
            ids[first..].reverse();
        }
        store_integer(ids.len() as i64, split);
        io.context.canceller.check()?;
    }
    io.resize_output(0, &[ids.len()])?;
    io.output_as(0)?.copy_from_slice(&ids);
    Ok(())
}
