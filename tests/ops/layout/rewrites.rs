use flintlite_tests::prelude::*;

const TO_PLANES: [i32; 4] = [0, 3, 1, 2];
const TO_PIXELS: [i32; 4] = [0, 2, 3, 1];

#[test]
fn transposes_cancel_across_a_reshape() {
    let mut net = Net::default();
    let x = net.input(&[2, 3, 4, 5]);
    let planes = net.transpose(x, &TO_PLANES);
    let rows = net.with(Builtin::Reshape, planes, &[&[2, 5, 12]]);
    let y = net.transpose(rows, &[0, 2, 1]);
    net.check("merge-transposes", &[y], &["RESHAPE"]);
}

#[test]
fn a_pad_moves_behind_a_transpose() {
    let mut net = Net::default();
    let x = net.input(&[1, 3, 4, 5]);
    let padded = net.pad(x, &[0, 0, 0, 0, 1, 2, 3, 0]);
    let y = net.transpose(padded, &TO_PIXELS);
    net.check("merge-transposes", &[y], &["TRANSPOSE", "PAD"]);
}

#[test]
fn transposes_sink_through_pads_joins_and_slices() {
    let mut net = Net::default();
    let [a, b] = [3, 2].map(|channels| {
        let x = net.input(&[1, 4, 5, channels]);
        net.transpose(x, &TO_PLANES)
    });
    let joined = net.join(&[a, b], 1);
    let padded = net.pad(joined, &[0, 0, 0, 0, 1, 1, 0, 2]);
    let cut = net.with(Builtin::Slice, padded, &[&[0, 1, 0, 0], &[1, 3, -1, 6]]);
    let y = net.transpose(cut, &TO_PIXELS);
    net.check("sink-transposes", &[y], &["CONCATENATION", "PAD", "SLICE", "RESHAPE"]);
}

#[test]
fn a_transpose_sinks_through_arithmetic_with_a_broadcast() {
    let mut net = Net::default();
    let x = net.input(&[2, 4, 5, 3]);
    let planes = net.transpose(x, &TO_PLANES);
    let bias = net.graph.add(noise(&[3, 1, 1], 9));
    let shifted = net.op(Builtin::Sub, &[planes, bias], ());
    let y = net.with(Builtin::Mean, shifted, &[&[2, -1]]);
    net.check("sink-transposes", &[y], &["SUB", "MEAN", "RESHAPE"]);
}

#[test]
fn a_transpose_stays_where_sinking_would_add_one() {
    let mut net = Net::default();
    let x = net.input(&[1, 4, 5, 3]);
    let planes = net.transpose(x, &TO_PLANES);
    let y = net.pad(planes, &[0, 0, 0, 0, 1, 1, 1, 1]);
    net.check("sink-transposes", &[planes, y], &["TRANSPOSE", "PAD"]);
}

#[test]
fn swapped_axes_become_a_matmuls_flags() {
    let mut net = Net::default();
    let [a, b] = [[2, 5, 3], [2, 4, 5]].map(|shape| {
        let x = net.input(&shape);
        net.transpose(x, &[0, 2, 1])
    });
    let y = net.op(Builtin::BatchMatmul, &[a, b], ());
    net.check("transpose-into-matmul", &[y], &["BATCH_MATMUL"]);
}

#[test]
fn reshapes_that_undo_each_other_are_dropped() {
    let mut net = Net::default();
    let x = net.input(&[2, 3]);
    let wider = net.with(Builtin::ExpandDims, x, &[&[1]]);
    let back = net.with(Builtin::Reshape, wider, &[&[2, 3]]);
    let y = net.pad(back, &[0, 1, 0, 0]);
    net.check("drop-reshapes", &[y], &["PAD"]);
}

#[test]
fn a_join_of_slices_is_one_copy() {
    let mut net = Net::default();
    let x = net.input(&[3, 6, 8]);
    let rows = net.with(Builtin::StridedSlice, x, &[&[0, 1], &[3, 6], &[1, 2]]);
    let halves =
        [1, 0].map(|first| net.with(Builtin::StridedSlice, rows, &[&[0, 0, first], &[3, 3, 8], &[1, 1, 2]]));
    let y = net.join(&halves, 0);
    net.check("merge-copies", &[y], &["STRIDED_COPY"]);
}

#[test]
fn a_convolution_between_batches_is_dilated() {
    let valid = Padding::Valid;
    let dense = options::Conv2d { padding: valid, stride_w: 1, stride_h: 1, ..Default::default() };
    let depthwise = options::DepthwiseConv2d {
        padding: valid,
        stride_w: 1,
        stride_h: 1,
        depth_multiplier: 1,
        ..Default::default()
    };
    let layers: [(_, options::Options, _); 2] =
        [(Builtin::Conv2d, dense.into(), 4), (Builtin::DepthwiseConv2d, depthwise.into(), 1)];
    for (code, options, filters) in layers {
        let mut net = Net::default();
        let x = net.input(&[2, 7, 8, 4]);
        let constants = [
            list(&[2, 3]),
            i32s(&[2, 2], &[2, 3, 3, 4]),
            i32s(&[2, 2], &[0, 1, 0, 1]),
            noise(&[filters, 3, 3, 4], 7),
            noise(&[4], 8),
        ];
        let [block, pads, crops, weights, bias] = constants.map(|tensor| net.graph.add(tensor));
        let batches = net.op(Builtin::SpaceToBatchNd, &[x, block, pads], ());
        let result = net.op(code, &[batches, weights, bias], options);
        let y = net.op(Builtin::BatchToSpaceNd, &[result, block, crops], ());
        net.check("dilate-convolutions", &[y], &[code.name()]);
    }
}
