//! Native versions of common TensorFlow ("Flex") ops.

mod attention;
mod einsum;
mod images;
mod list;
mod list_ops;
pub(super) mod maths;
pub(super) mod node_def;
mod windows;

use flintlite_kernels::reduce::Fold;

use self::node_def::NodeDef;
use super::prelude::*;
use super::reduction::Cumulative;
use crate::op::LowerFn;

const ITEMS: &str = "any but strings";

const fn flex(name: &'static str, prepare: PrepareFn, inputs: usize, types: &'static str) -> Op {
    Op::custom(name, prepare, inputs..=inputs, types).beyond_litert()
}

const fn lowered(
    name: &'static str,
    lower: LowerFn,
    emits: &'static [OpKey<'static>],
    types: &'static str,
) -> Op {
    Op::lowered(OpKey::Custom(name), lower, emits, 1..=1, types).beyond_litert()
}

/// A list's size is not in its shape, so folding could not bound it.
const fn list(name: &'static str, inputs: usize) -> Op {
    flex(name, boxed::<list_ops::ListOp>, inputs, ITEMS).unfolded()
}

pub(super) const OPS: &[Op] = &[
    lowered(
        "FlexAvgPool3D",
        |builder| windows::pool(builder, Builtin::AveragePool2d),
        windows::POOL_OPS,
        "f32",
    ),
    flex("FlexCropAndResize", boxed::<images::CropAndResize>, 4, "floats, integers"),
    flex("FlexCumprod", cumprod, 2, "f32, f64, int32, int64"),
    Op::lowered(OpKey::Custom("FlexEinsum"), einsum::lower, einsum::OPS, 1..=2, "f32").beyond_litert(),
    lowered("FlexExtractImagePatches", windows::patches, windows::PATCH_OPS, "any"),
    lowered("FlexMaxPool3D", |builder| windows::pool(builder, Builtin::MaxPool2d), windows::POOL_OPS, "f32"),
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
    let (exclusive, reverse) = (attributes.flag("exclusive"), attributes.flag("reverse"));
    Ok(Box::new(Cumulative::new(node, Fold::Product, exclusive, reverse)?))
}
