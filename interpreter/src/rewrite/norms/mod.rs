//! Finds norms and softmaxes that a file spells out in several ops, and makes each one kernel.

mod norm;
mod softmax;
mod terms;

use flintlite_schema::Builtin;

use super::Pass;
use crate::ir::OpKey;

pub(super) const PASSES: &[Pass] = &[
    Pass::new("norms", &[OpKey::Builtin(Builtin::Mean), OpKey::Builtin(Builtin::Sum)], |editor| {
        editor.rewrite(norm::fuse)
    })
    .on_floats()
    .emits(&[OpKey::Internal("LAYER_NORM"), OpKey::Internal("RMS_NORM")]),
    Pass::new("softmax", &[OpKey::Builtin(Builtin::ReduceMax)], |editor| editor.rewrite(softmax::fuse))
        .on_floats()
        .emits(&[OpKey::Builtin(Builtin::Softmax)]),
];
