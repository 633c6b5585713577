//! Passes that turn several elementwise ops into one kernel.

mod chain;
mod curves;
mod products;
mod tables;

use super::Pass;
use crate::ir::OpKey;

const MAP: &[OpKey] = &[OpKey::MAP];

pub(super) const PASSES: &[Pass] = &[
    Pass::new("byte-tables", MAP, |editor| editor.rewrite(tables::fuse)).emits(&[OpKey::Internal("TABLE")]),
    Pass::new("constant-powers", MAP, |editor| editor.rewrite(curves::power)).on_floats(),
    Pass::new("float-curves", MAP, |editor| editor.rewrite(curves::fuse)).on_floats(),
    Pass::new("squared-differences", MAP, |editor| editor.rewrite(products::squared)).on_floats(),
    Pass::new("gated-units", MAP, |editor| editor.rewrite(products::gated))
        .on_floats()
        .emits(&[OpKey::Internal("GATED")]),
];

/// It has no `f16` form, so it takes what is left in `f32`.
pub(super) const LAST_PASSES: &[Pass] =
    &[Pass::new("multiply-add", MAP, |editor| editor.rewrite(products::summed))
        .on_floats()
        .emits(&[OpKey::Internal("MUL_ADD")])];
