//! MediaPipe's ops for regions round landmarks, and Coral's decoder of poses.

mod crop;
mod posenet;
mod region;

use super::prelude::*;

pub(super) const OPS: &[Op] = &[
    Op::custom("Landmarks2TransformMatrix", boxed::<region::Region>, 1..=1, "float32").beyond_litert(),
    Op::custom("TransformLandmarks", boxed::<crop::Landmarks>, 2..=2, "float32").beyond_litert(),
    Op::custom("TransformTensorBilinear", boxed::<crop::Crop>, 2..=2, "float32").beyond_litert(),
    Op::custom("PosenetDecoderOp", boxed::<posenet::Decoder>, 3..=3, "float32, uint8")
        .outputs(4..=4)
        .beyond_litert(),
];
