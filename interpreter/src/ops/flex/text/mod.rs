//! The ops that turn sentences into tokens inside a model.

mod ragged;
mod sentencepiece;
mod split;
mod strings;

use super::flex;
use crate::memory::Lease;
use crate::ops::prelude::*;

/// tflite-support's version has FlexBuffer options.
const SUPPORT_RAGGED: &str = "RaggedTensorToTensor";
const RAGGED: &str = "any of 8 bits or more but strings, with one ragged axis";

pub(in crate::ops) const OPS: &[Op] = &[
    flex("FlexStringLower", boxed::<strings::Lower>, 1, "string").unfolded(),
    flex("FlexStaticRegexReplace", boxed::<strings::Replace>, 1, "string").unfolded(),
    flex("FlexStringSplitV2", boxed::<split::Split>, 2, "string").outputs(3..=3).unfolded(),
    Op::custom("FlexRaggedTensorToTensor", boxed::<ragged::Densify>, 4..=5, RAGGED)
        .beyond_litert()
        .unfolded(),
    flex("FlexSentencepieceOp", boxed::<sentencepiece::Load>, 0, "BPE and unigram models").stateful(),
    flex(
        "FlexSentencepieceTokenizeOp",
        boxed::<sentencepiece::Tokenize>,
        7,
        "string to int32, without sampling",
    )
    .outputs(2..=2)
    .stateful(),
    Op::custom(SUPPORT_RAGGED, boxed::<ragged::Densify>, 4..=5, RAGGED).beyond_litert().unfolded(),
    Op::custom(
        "TFSentencepieceTokenizeOp",
        boxed::<sentencepiece::TokenizeCompiled>,
        7..=7,
        "string to int32",
    )
    .beyond_litert()
    .outputs(2..=2)
    .unfolded(),
];

fn utf8(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|cause| error!("a string is not UTF-8: {cause}"))
}

/// Counts memory that is outside any tensor against the limit.
fn working_memory(io: &Eval, count: usize, bytes_each: usize) -> Result<Lease> {
    io.context.memory.lease(count.saturating_mul(bytes_each))
}
