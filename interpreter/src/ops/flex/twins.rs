//! TensorFlow ops that are a builtin op under another name, with attributes for options.

use Builtin::*;
use flintlite_schema::options::{MirrorMode, Options};

use super::node_def::NodeDef;
use super::windows::{padding, spatial};
use crate::ir::{Node, Operation};
use crate::ops::prelude::*;

/// Rows of a name, its twin and, unless the defaults serve, a function from attributes to options.
macro_rules! twins {
    ($($name:literal => $code:ident $(with $options:expr)?,)*) => {
        &[$(Op::alias(OpKey::Custom($name), |node| rename(node, $code, twins!(@or $($options)?)), $code.name())
            .beyond_litert(),)*]
    };
    (@or) => { |_| Ok(Options::default()) };
    (@or $options:expr) => { $options };
}

pub(in crate::ops) const OPS: &[Op] = twins! {
    "FlexAddN" => AddN,
    "FlexAll" => ReduceAll with reducer,
    "FlexAny" => ReduceAny with reducer,
    "FlexArgMax" => ArgMax,
    "FlexArgMin" => ArgMin,
    "FlexBatchMatMul" => BatchMatmul with |it| product(it, "adj_x", "adj_y"),
    "FlexBatchMatMulV2" => BatchMatmul with |it| product(it, "adj_x", "adj_y"),
    "FlexBatchMatMulV3" => BatchMatmul with |it| product(it, "adj_x", "adj_y"),
    "FlexBatchToSpaceND" => BatchToSpaceNd,
    "FlexBitcast" => Bitcast,
    "FlexBroadcastArgs" => BroadcastArgs,
    "FlexBroadcastTo" => BroadcastTo,
    "FlexBucketize" => Bucketize with |it| Ok(options::Bucketize { boundaries: it.floats("boundaries") }.into()),
    "FlexComplexAbs" => ComplexAbs,
    "FlexConv3D" => Conv3d with conv_3d,
    "FlexConv3DBackpropInputV2" => Conv3dTranspose with conv_3d,
    "FlexCumsum" => Cumsum with cumsum,
    "FlexDepthToSpace" => DepthToSpace with |it| Ok(options::DepthToSpace { block_size: block(it)? }.into()),
    "FlexExpandDims" => ExpandDims,
    "FlexFakeQuantWithMinMaxArgs" => FakeQuant with fake_quant,
    "FlexFill" => Fill,
    "FlexGather" => Gather,
    "FlexGatherNd" => GatherNd,
    "FlexImag" => Imag,
    "FlexLRN" => LocalResponseNormalization with local_norm,
    "FlexLeakyRelu" => LeakyRelu with |it| Ok(options::LeakyRelu { alpha: leak(it) }.into()),
    "FlexLogSoftmax" => LogSoftmax,
    "FlexMatMul" => BatchMatmul with |it| product(it, "transpose_a", "transpose_b"),
    "FlexMatrixDiag" => MatrixDiag,
    "FlexMatrixSetDiag" => MatrixSetDiag,
    "FlexMax" => ReduceMax with reducer,
    "FlexMean" => Mean with reducer,
    "FlexMin" => ReduceMin with reducer,
    "FlexMirrorPad" => MirrorPad with mirror,
    "FlexMultinomial" => Multinomial with seeds,
    "FlexOneHot" => OneHot with |it| Ok(options::OneHot { axis: it.int_or("axis", -1)? }.into()),
    "FlexPack" => Pack with |it| Ok(options::Pack { axis: axis(it)?, ..Default::default() }.into()),
    "FlexPad" => Pad,
    "FlexPadV2" => Padv2,
    "FlexProd" => ReduceProd with reducer,
    "FlexRFFT2D" => Rfft2d,
    "FlexRandomStandardNormal" => RandomStandardNormal with seeds,
    "FlexRandomUniform" => RandomUniform with seeds,
    "FlexRange" => Range,
    "FlexRank" => Rank,
    "FlexReal" => Real,
    "FlexReshape" => Reshape,
    "FlexResizeBilinear" => ResizeBilinear with bilinear,
    "FlexResizeNearestNeighbor" => ResizeNearestNeighbor with nearest,
    "FlexReverseSequence" => ReverseSequence with reverse_sequence,
    "FlexReverseV2" => ReverseV2,
    "FlexScatterNd" => ScatterNd,
    "FlexSegmentSum" => SegmentSum,
    "FlexSelect" => Select,
    "FlexShape" => Shape,
    "FlexSlice" => Slice,
    "FlexSoftmax" => Softmax with |_| Ok(options::Softmax { beta: 1.0 }.into()),
    "FlexSpaceToBatchND" => SpaceToBatchNd,
    "FlexSpaceToDepth" => SpaceToDepth with |it| Ok(options::SpaceToDepth { block_size: block(it)? }.into()),
    "FlexSparseToDense" => SparseToDense,
    "FlexSplit" => Split,
    "FlexSplitV" => SplitV,
    "FlexSqueeze" => Squeeze with squeeze,
    "FlexStridedSlice" => StridedSlice with strided_slice,
    "FlexSum" => Sum with reducer,
    "FlexTile" => Tile,
    "FlexTopKV2" => TopkV2,
    "FlexTranspose" => Transpose,
    "FlexUnique" => Unique,
    "FlexUnpack" => Unpack with |it| Ok(options::Unpack { num: it.int_or("num", 0)?, axis: axis(it)? }.into()),
    "FlexUnsortedSegmentMax" => UnsortedSegmentMax,
    "FlexUnsortedSegmentMin" => UnsortedSegmentMin,
    "FlexUnsortedSegmentProd" => UnsortedSegmentProd,
    "FlexUnsortedSegmentSum" => UnsortedSegmentSum,
    "FlexWhere" => Where,
    "FlexZerosLike" => ZerosLike,
};

#[inline(never)]
fn rename(node: &mut Node, code: Builtin, options: fn(NodeDef) -> Result<Options>) -> Result<()> {
    node.options = options(NodeDef::parse(&node.custom_options)?)?;
    node.operation = Operation::Builtin(code);
    Ok(())
}

/// The slope of LeakyRelu below zero.
pub(super) fn leak(attributes: NodeDef) -> f32 {
    attributes.float("alpha").unwrap_or(0.2)
}

fn axis(attributes: NodeDef) -> Result<i32> {
    attributes.int_or("axis", 0)
}

fn block(attributes: NodeDef) -> Result<i32> {
    attributes.check_format("NHWC")?;
    attributes.int_or("block_size", 0)
}

fn reducer(attributes: NodeDef) -> Result<Options> {
    Ok(options::Reducer { keep_dims: attributes.flag("keep_dims") }.into())
}

fn product(attributes: NodeDef, left: &str, right: &str) -> Result<Options> {
    let [adj_x, adj_y] = [left, right].map(|name| attributes.flag(name));
    Ok(options::BatchMatMul { adj_x, adj_y, asymmetric_inputs: false }.into())
}

fn conv_3d(attributes: NodeDef) -> Result<Options> {
    attributes.check_format("NDHWC")?;
    let [_, stride_d, stride_h, stride_w, _] = spatial(attributes, "strides")?;
    let [_, dilation_d, dilation_h, dilation_w, _] =
        if attributes.has("dilations") { spatial(attributes, "dilations")? } else { [1; 5] };
    let plain = options::Conv3d { padding: padding(attributes)?, ..Default::default() };
    Ok(options::Conv3d { stride_d, stride_h, stride_w, dilation_d, dilation_h, dilation_w, ..plain }.into())
}

fn cumsum(attributes: NodeDef) -> Result<Options> {
    Ok(options::Cumsum { exclusive: attributes.flag("exclusive"), reverse: attributes.flag("reverse") }
        .into())
}

fn fake_quant(attributes: NodeDef) -> Result<Options> {
    Ok(Options::from(options::FakeQuant {
        min: attributes.float("min").unwrap_or(-6.0),
        max: attributes.float("max").unwrap_or(6.0),
        num_bits: attributes.int_or("num_bits", 8)?,
        narrow_range: attributes.flag("narrow_range"),
    }))
}

fn local_norm(attributes: NodeDef) -> Result<Options> {
    Ok(Options::from(options::LocalResponseNormalization {
        radius: attributes.int_or("depth_radius", 5)?,
        bias: attributes.float("bias").unwrap_or(1.0),
        alpha: attributes.float("alpha").unwrap_or(1.0),
        beta: attributes.float("beta").unwrap_or(0.5),
    }))
}

fn mirror(attributes: NodeDef) -> Result<Options> {
    let mode = match attributes.text("mode").unwrap_or_default() {
        "REFLECT" => MirrorMode::Reflect,
        "SYMMETRIC" => MirrorMode::Symmetric,
        other => bail!(Malformed, "the mode {other:?} is neither REFLECT nor SYMMETRIC"),
    };
    Ok(options::MirrorPad { mode }.into())
}

fn seeds(attributes: NodeDef) -> Result<Options> {
    let [seed, seed2] = ["seed", "seed2"].map(|name| attributes.int(name).unwrap_or(0));
    Ok(options::Random { seed, seed2 }.into())
}

fn bilinear(attributes: NodeDef) -> Result<Options> {
    Ok(Options::from(options::ResizeBilinear {
        align_corners: attributes.flag("align_corners"),
        half_pixel_centers: attributes.flag("half_pixel_centers"),
        ..Default::default()
    }))
}

fn nearest(attributes: NodeDef) -> Result<Options> {
    Ok(Options::from(options::ResizeNearestNeighbor {
        align_corners: attributes.flag("align_corners"),
        half_pixel_centers: attributes.flag("half_pixel_centers"),
    }))
}

fn reverse_sequence(attributes: NodeDef) -> Result<Options> {
    Ok(Options::from(options::ReverseSequence {
        seq_dim: attributes.int_or("seq_dim", 0)?,
        batch_dim: attributes.int_or("batch_dim", 0)?,
    }))
}

fn squeeze(attributes: NodeDef) -> Result<Options> {
    let narrow = |axis: i64| i32::try_from(axis).unwrap_or(i32::MAX);
    let squeeze_dims = attributes.int_list("squeeze_dims").into_iter().map(narrow).collect();
    Ok(options::Squeeze { squeeze_dims }.into())
}

fn strided_slice(attributes: NodeDef) -> Result<Options> {
    Ok(Options::from(options::StridedSlice {
        begin_mask: attributes.int_or("begin_mask", 0)?,
        end_mask: attributes.int_or("end_mask", 0)?,
        ellipsis_mask: attributes.int_or("ellipsis_mask", 0)?,
        new_axis_mask: attributes.int_or("new_axis_mask", 0)?,
        shrink_axis_mask: attributes.int_or("shrink_axis_mask", 0)?,
        offset: false,
    }))
}
