//! What a converted training step needs: gradients, losses and checkpoints.

mod broadcast;
mod checkpoint;
mod folder;
mod gradients;
mod losses;
mod pooling;
mod save;

use gradients::ELEMENTWISE_OPS;

use super::convolution::{self, Kind};
use super::{LAYERS, flex, lowered};
use crate::ops::prelude::*;

const SAVED: &str = "any but strings";

const fn activation(name: &'static str, lower: crate::op::LowerFn) -> Op {
    lowered(name, lower, ELEMENTWISE_OPS, 2, "floats")
}

const fn layer(name: &'static str, lower: crate::op::LowerFn) -> Op {
    lowered(name, lower, convolution::OPS, 3, LAYERS)
}

const fn saves(name: &'static str, prepare: PrepareFn, least_inputs: usize) -> Op {
    Op::custom(name, prepare, least_inputs..=MANY, SAVED).outputs(0..=0).stateful().beyond_litert()
}

pub(in crate::ops) const OPS: &[Op] = &[
    activation("FlexEluGrad", gradients::elu),
    activation("FlexLeakyReluGrad", gradients::leaky_relu),
    activation("FlexRelu6Grad", gradients::relu6),
    activation("FlexReluGrad", gradients::relu),
    activation("FlexSigmoidGrad", gradients::sigmoid),
    activation("FlexTanhGrad", gradients::tanh),
    lowered("FlexBiasAddGrad", gradients::bias, &[OpKey::Builtin(Builtin::Sum)], 1, "floats"),
    layer("FlexConv2DBackpropFilter", |builder| gradients::filter(builder, Kind::Grouped)),
    layer("FlexDepthwiseConv2dNativeBackpropFilter", |builder| gradients::filter(builder, Kind::Depthwise)),
    layer("FlexDepthwiseConv2dNativeBackpropInput", |builder| {
        convolution::input_gradient(builder, Kind::Depthwise)
    }),
    flex("FlexAvgPoolGrad", boxed::<pooling::PoolGradient>, 2, "f32"),
    flex("FlexMaxPoolGrad", boxed::<pooling::PoolGradient>, 3, "f32"),
    flex("FlexBroadcastGradientArgs", boxed::<broadcast::StretchedAxes>, 2, "int32, int64").outputs(2..=2),
    flex("FlexSoftmaxCrossEntropyWithLogits", losses::dense, 2, "f32").outputs(2..=2),
    flex("FlexSparseSoftmaxCrossEntropyWithLogits", losses::sparse, 2, "f32").outputs(2..=2),
    saves("FlexSave", |node| save::Save::boxed(node, 2), 3),
    saves("FlexSaveV2", |node| save::Save::boxed(node, 3), 4),
    flex("FlexRestore", boxed::<save::Restore>, 2, SAVED).stateful(),
    flex("FlexRestoreV2", boxed::<save::Restore>, 3, SAVED).outputs(1..=MANY).stateful(),
];
