//! Every op's kernel or lowering, by family. Each family lists its rows of the registry.

mod activation;
mod control;
mod conversion;
mod depthwise;
pub(crate) mod elementwise;
#[cfg(feature = "flex")]
mod flex;
mod hashing;
mod indexing;
pub(crate) mod layers;
pub(crate) mod layout;
#[cfg(feature = "mediapipe")]
mod mediapipe;
#[cfg(feature = "micro")]
mod micro;
mod no_kernel;
mod normalization;
mod operands;
mod pooling;
mod recurrent;
mod reduction;
mod signal;
pub(crate) mod sparse;
mod stablehlo;
mod window;

use crate::op::Op;

/// What the file of nearly every op needs.
mod prelude {
    pub(super) use flintlite_schema::{Builtin, Shape, options};

    pub(super) use crate::ir::{Fused, Ints, OpKey, clamp_for};
    pub(super) use crate::op::{Eval, Kernel, MANY, Op, Prepare, PrepareFn, TensorInfo, boxed};
    pub(super) use crate::ops::activation::requantize_for;
    pub(super) use crate::ops::no_kernel::{kernel_for_types, no_kernel};
    pub(super) use crate::ops::operands::{check_integers, image_size_in, shape_in, single_element};
    pub(super) use crate::{DataType, Result};
}

/// Rows other than builtin ones are searched in order, so the commonest come first.
pub(crate) const FAMILIES: &[&[Op]] = &[
    elementwise::OPS,
    layers::OPS,
    layout::OPS,
    normalization::OPS,
    control::OPS,
    conversion::OPS,
    depthwise::OPS,
    hashing::OPS,
    indexing::OPS,
    pooling::OPS,
    recurrent::OPS,
    reduction::OPS,
    signal::OPS,
    sparse::OPS,
    stablehlo::OPS,
    #[cfg(feature = "flex")]
    flex::OPS,
    #[cfg(feature = "flex")]
    flex::maths::OPS,
    #[cfg(feature = "flex")]
    flex::twins::OPS,
    #[cfg(feature = "training")]
    flex::training::OPS,
    #[cfg(feature = "mediapipe")]
    mediapipe::OPS,
    #[cfg(feature = "micro")]
    micro::OPS,
    #[cfg(feature = "text")]
    flex::text::OPS,
];

/// All but `micro` and `text`, which come last.
pub(crate) const COMPACT_FAMILIES: &[&[Op]] =
    FAMILIES.split_at(FAMILIES.len() - cfg!(feature = "micro") as usize - cfg!(feature = "text") as usize).0;

#[cfg(test)]
#[test]
fn a_build_without_a_family_knows_its_ops() {
    let families: &[(&str, &[Op])] = &[
        #[cfg(feature = "flex")]
        ("flex", flex::OPS),
        #[cfg(feature = "training")]
        ("training", flex::training::OPS),
        #[cfg(feature = "mediapipe")]
        ("mediapipe", mediapipe::OPS),
        #[cfg(feature = "micro")]
        ("micro", micro::OPS),
        #[cfg(feature = "text")]
        ("text", flex::text::OPS),
    ];
    for &(feature, rows) in families {
        for name in rows.iter().map(|op| op.key.name()) {
            assert_eq!(crate::op::Feature::of(name).map(|it| it.name), Some(feature), "{name}");
        }
    }
}
