//! TensorFlow Text's SentencepieceOp, which holds a vocabulary, and SentencepieceTokenizeOp.

use flintlite_sentencepiece::SentencePiece;

use super::{utf8, working_memory};
use crate::memory::Lease;
use crate::ops::flex::node_def::NodeDef;
use crate::ops::prelude::*;
use crate::ops::reduction::store_integer;

/// What the encoder is taken to allocate for each byte of a model, and of a text.
const MODEL_EXPANSION: usize = 32;
const TEXT_EXPANSION: usize = 256;

/// The tokenizer's inputs after the handle.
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
            let parsed = SentencePiece::parse(model)
                .map_err(|cause| error!(Malformed, "its SentencePiece model: {cause}"))?;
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
        let texts = node.input_of(TEXTS, DataType::String)?.elements();
        let switches = [ADD_START, ADD_END, REVERSE].map(|index| (index, DataType::Bool));
        for (index, dtype) in
            [(0, DataType::Resource), (CANDIDATES, DataType::I32)].into_iter().chain(switches)
        {
            node.input_of(index, dtype)?;
            single_element(node, index)?;
        }
        ensure!(
            !NodeDef::parse(node.custom_options())?.flag("return_nbest"),
            Unsupported,
            "it sets return_nbest"
        );
        if node.output(0)?.dtype != DataType::I32
            || !matches!(node.output(1)?.dtype, DataType::I32 | DataType::I64)
        {
            return Err(node.unsupported_types());
        }
        node.set_output_shape(1, &[texts.saturating_add(1)])?;
        Ok(Self)
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let candidates = io.input::<i32>(CANDIDATES)?[0];
        ensure!(
            matches!(candidates, 0 | 1),
            Unsupported,
            "nbest_size is {candidates}, which asks for sampling"
        );
        let handle = io.input_as::<i32>(0)?[0];
        let all = io.context.state::<Vocabularies>();
        let Some((_, model, _)) = all.0.get(handle as usize) else {
            bail!("there is no vocabulary {handle}")
        };
        let mut marker = |index, piece: &str| match io.input_bytes(index)?[0] {
            0 => Ok(None),
            _ => model.id(piece).map(Some).ok_or_else(|| error!("the vocabulary has no {piece}")),
        };
        let [start, end] = [marker(ADD_START, "<s>")?, marker(ADD_END, "</s>")?];
        let reverses = io.input_bytes(REVERSE)?[0] != 0;
        let text_bytes = io.input_bytes(TEXTS)?.len();
        let _lattice = working_memory(io, text_bytes, TEXT_EXPANSION)?;
        let width = io.output_info(1)?.dtype.bytes_for(1);
        let splits = io.output_bytes(1)?;
        splits[..width].fill(0);
        let mut ids = Vec::new();
        for (text, split) in io.strings(TEXTS)?.iter().zip(splits[width..].chunks_exact_mut(width)) {
            let first = ids.len();
            ids.extend(start.into_iter().chain(model.encode(utf8(text)?)).chain(end));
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
}
