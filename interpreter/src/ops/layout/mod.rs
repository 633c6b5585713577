//! Ops that rearrange, cut and pad tensors without computing on them.

mod batches;
mod copy;
pub(crate) mod elements;
mod join;
mod lengths;
mod moves;
mod pad;
mod rearrange;
mod reshape;
mod slice;
mod strided;

pub(crate) use moves::{Moves, Source, View};
pub(crate) use rearrange::permutation;
pub(crate) use reshape::with_axis;
pub(crate) use slice::Cut;

use super::prelude::*;

pub(super) const OPS: &[Op] = &[
    Op::internal("STRIDED_COPY", strided::prepare),
    Op::internal(OpKey::CONSTANT.name(), boxed::<copy::CopyBytes>),
    Op::builtin(Builtin::BatchToSpaceNd, batches::prepare, 3..=3, "any"),
    Op::builtin(Builtin::BroadcastArgs, boxed::<lengths::Lengths>, 2..=2, "int32, int64"),
    Op::builtin(Builtin::BroadcastTo, rearrange::broadcast_to, 2..=2, "any"),
    Op::builtin(Builtin::Concatenation, boxed::<join::Concatenation>, 1..=MANY, "any"),
    Op::builtin(Builtin::DepthToSpace, rearrange::depth_to_space, 1..=1, "any"),
    Op::builtin(Builtin::Dilate, pad::dilate, 3..=3, "any"),
    Op::builtin(Builtin::ExpandDims, reshape::expand_dims, 2..=2, "any"),
    Op::builtin(Builtin::MirrorPad, pad::mirror_pad, 2..=2, "any"),
    Op::builtin(Builtin::Pack, join::pack, 1..=MANY, "any"),
    Op::builtin(Builtin::Pad, pad::pad, 2..=3, "any"),
    Op::builtin(Builtin::Padv2, pad::pad, 2..=3, "any"),
    Op::builtin(Builtin::Rank, boxed::<lengths::Lengths>, 1..=1, "any"),
    Op::builtin(Builtin::Reshape, reshape::reshape, 1..=2, "any").shaped_by(reshape::reshaped),
    Op::builtin(Builtin::ReverseV2, rearrange::reverse, 2..=2, "any"),
    Op::builtin(Builtin::Shape, boxed::<lengths::Lengths>, 1..=1, "any"),
    Op::builtin(Builtin::Slice, boxed::<slice::Slice>, 3..=3, "any"),
    Op::builtin(Builtin::SpaceToBatchNd, batches::prepare, 3..=3, "any"),
    Op::builtin(Builtin::SpaceToDepth, rearrange::space_to_depth, 1..=1, "any"),
    Op::builtin(Builtin::Split, join::split, 2..=2, "any").outputs(1..=MANY),
    Op::builtin(Builtin::SplitV, join::split_v, 3..=3, "any").outputs(1..=MANY),
    Op::builtin(Builtin::Squeeze, reshape::squeeze, 1..=1, "any"),
    Op::builtin(Builtin::StridedSlice, boxed::<slice::Slice>, 4..=4, "any"),
    Op::builtin(Builtin::Tile, rearrange::tile, 2..=2, "any"),
    Op::builtin(Builtin::Transpose, rearrange::transpose, 2..=2, "any").shaped_by(rearrange::transposed),
    Op::builtin(Builtin::Unpack, join::unpack, 1..=1, "any").outputs(1..=MANY),
];
