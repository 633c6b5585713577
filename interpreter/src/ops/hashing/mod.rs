//! Lookups by key, hashes and runs of words.

mod lookup;
mod lsh;
mod skip_gram;

use super::prelude::*;

pub(super) const OPS: &[Op] = &[
    Op::builtin(Builtin::HashtableLookup, boxed::<lookup::Lookup>, 3..=3, "any").outputs(2..=2),
    Op::builtin(Builtin::LshProjection, boxed::<lsh::Projection>, 2..=3, "any"),
    Op::builtin(Builtin::SkipGram, boxed::<skip_gram::SkipGram>, 1..=1, "string").unfolded(),
];
