//! Native versions of common TensorFlow ("Flex") ops.

mod attention;
mod boxes;
mod convolution;
mod einsum;
mod fourier;
mod images;
mod list;
mod list_ops;
pub(super) mod maths;
pub(super) mod node_def;
mod shapes;
#[cfg(feature = "text")]
pub(super) mod text;
#[cfg(feature = "training")]
pub(super) mod training;
pub(super) mod twins;
mod windows;

use flintlite_kernels::reduce::Fold;

use self::convolution::Kind;
use self::node_def::NodeDef;
use super::prelude::*;
use super::reduction::Cumulative;
use crate::op::LowerFn;

const LAYERS: &str = "float32, float16, bfloat16";
const ITEMS: &str = "any but strings";

const fn flex(name: &'static str, prepare: PrepareFn, inputs: usize, types: &'static str) -> Op {
    Op::custom(name, prepare, inputs..=inputs, types).beyond_litert()
}

const fn lowered(
    name: &'static str,
    lower: LowerFn,
    emits: &'static [OpKey<'static>],
    inputs: usize,
    types: &'static str,
) -> Op {
    Op::lowered(OpKey::Custom(name), lower, emits, inputs..=inputs, types).beyond_litert()
}

/// A list's size is not in its shape, so folding could not bound it.
const fn list(name: &'static str, inputs: usize) -> Op {
    flex(name, boxed::<list_ops::ListOp>, inputs, ITEMS).unfolded()
}

pub(super) const OPS: &[Op] = &[
    lowered("FlexConv2D", |it| convolution::forward(it, Kind::Grouped), convolution::OPS, 2, LAYERS),
    lowered(
        "FlexDepthwiseConv2dNative",
        |it| convolution::forward(it, Kind::Depthwise),
        convolution::OPS,
        2,
        LAYERS,
    ),
    lowered(
        "FlexConv2DBackpropInput",
        |it| convolution::input_gradient(it, Kind::Grouped),
        convolution::OPS,
        3,
        LAYERS,
    ),
    lowered("FlexAvgPool", |it| convolution::pool(it, Builtin::AveragePool2d), convolution::OPS, 1, LAYERS),
    lowered("FlexMaxPool", |it| convolution::pool(it, Builtin::MaxPool2d), convolution::OPS, 1, LAYERS),
    lowered("FlexBiasAdd", shapes::add_bias, shapes::BIAS_OPS, 2, "floats, integers"),
    Op::lowered(
        OpKey::Custom("FlexConcatV2"),
        shapes::concatenate,
        &[OpKey::Builtin(Builtin::Concatenation)],
        2..=MANY,
        "any",
    )
    .beyond_litert(),
    lowered("FlexGatherV2", shapes::gather, &[OpKey::Builtin(Builtin::Gather)], 3, "any"),
    lowered("FlexIdentity", shapes::identity, shapes::RESHAPE, 1, "any"),
    lowered("FlexStopGradient", shapes::identity, shapes::RESHAPE, 1, "any"),
    lowered("FlexSize", shapes::size, shapes::SIZE_OPS, 1, "any"),
    flex("FlexNonMaxSuppressionV3", boxed::<boxes::Suppression>, 5, "float32"),
    flex("FlexNonMaxSuppressionV4", boxed::<boxes::Suppression>, 5, "float32").outputs(2..=2),
    flex("FlexNonMaxSuppressionV5", boxed::<boxes::Suppression>, 6, "float32").outputs(3..=3),
    lowered("FlexComplex", fourier::complex, fourier::OPS, 2, "float32, float64"),
    lowered("FlexRFFT", fourier::forward, fourier::OPS, 2, "float32"),
    lowered("FlexIRFFT", fourier::inverse, fourier::OPS, 2, "complex64"),
    lowered(
        "FlexAvgPool3D",
        |builder| windows::pool(builder, Builtin::AveragePool2d),
        windows::POOL_OPS,
        1,
        "f32",
    ),
    flex("FlexCropAndResize", boxed::<images::CropAndResize>, 4, "floats, integers"),
    flex("FlexCumprod", cumprod, 2, "f32, f64, int32, int64"),
    Op::lowered(OpKey::Custom("FlexEinsum"), einsum::lower, einsum::OPS, 1..=2, "f32").beyond_litert(),
    lowered("FlexExtractImagePatches", windows::patches, windows::PATCH_OPS, 1, "any"),
    lowered(
        "FlexMaxPool3D",
        |builder| windows::pool(builder, Builtin::MaxPool2d),
        windows::POOL_OPS,
        1,
        "f32",
    ),
    flex("FlexResizeBicubic", boxed::<images::Bicubic>, 2, "floats, integers"),
    Op::lowered(
        OpKey::Custom("odml.scaled_dot_product_attention"),
        attention::lower,
        attention::OPS,
        3..=4,
        "f32",
    ),
    list("FlexEmptyTensorList", 2),
    list("FlexTensorListConcatV2", 3).outputs(2..=2),
    list("FlexTensorListElementShape", 1),
    list("FlexTensorListFromTensor", 2),
    list("FlexTensorListGather", 3),
    list("FlexTensorListGetItem", 3),
    list("FlexTensorListLength", 1),
    list("FlexTensorListPopBack", 2).outputs(2..=2),
    list("FlexTensorListPushBack", 2),
    list("FlexTensorListReserve", 2),
    list("FlexTensorListResize", 2),
    list("FlexTensorListScatter", 3),
    list("FlexTensorListScatterIntoExistingList", 3),
    list("FlexTensorListScatterV2", 4),
    flex("FlexTensorListSetItem", boxed::<list_ops::SetItem>, 3, ITEMS).unfolded(),
    list("FlexTensorListStack", 2),
    list("TensorListElementShape", 1),
    list("TensorListFromTensor", 2),
    list("TensorListGetItem", 3),
    list("TensorListLength", 1),
    list("TensorListPopBack", 2).outputs(2..=2),
    list("TensorListPushBack", 2),
    list("TensorListReserve", 2),
    flex("TensorListSetItem", boxed::<list_ops::SetItem>, 3, ITEMS).unfolded(),
    list("TensorListStack", 2),
];

fn cumprod(node: &mut Prepare) -> Result<Box<dyn Kernel>> {
    let attributes = NodeDef::parse(node.custom_options())?;
    let exclusive = attributes.flag("exclusive");
    let reverse = attributes.flag("reverse");
    Ok(Box::new(Cumulative::new(node, Fold::Product, exclusive, reverse)?))
}
