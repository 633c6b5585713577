use flintlite_tests::prelude::*;
use half::f16;

use super::conv;

pub fn convolve(net: &mut Net, x: usize, filter: [usize; 4], stride: i32, padding: Padding) -> usize {
    let inputs = [x, net.constant(&filter), net.constant(&filter[..1])];
    net.op(Builtin::Conv2d, &inputs, conv(stride, padding, Activation::None))
}

pub fn pointwise(net: &mut Net, x: usize, from: usize, to: usize) -> usize {
    convolve(net, x, [to, 1, 1, from], 1, Padding::Same)
}

pub fn depthwise_options(stride: i32, dilation: i32) -> options::DepthwiseConv2d {
    let stride_w = stride;
    let stride_h = stride;
    let dilation_w = dilation;
    let dilation_h = dilation;
    options::DepthwiseConv2d { stride_w, stride_h, dilation_w, dilation_h, ..Default::default() }
}

pub fn add(net: &mut Net, left: usize, right: usize) -> usize {
    net.op(Builtin::Add, &[left, right], options::Add::default())
}

#[test]
fn half_weights_stay_half() {
    let mut net = Net::default();
    let halves: Vec<_> = Random(1).floats(35).into_iter().map(f16::from_f32).collect();
    let x = net.input(&[9, 7]);
    let stored = net.graph.add(Tensor::of(&[5, 7], &halves));
    let weights = net.op(Builtin::Dequantize, &[stored], ());
    let y = net.op(Builtin::FullyConnected, &[x, weights], options::FullyConnected::default());
    net.check("narrow-weights", &[y], &["FULLY_CONNECTED"]);
}

#[test]
fn weight_only_bytes_stay_bytes() {
    for rows in [1, 40] {
        let mut net = Net::default();
        let bytes = Random(1).ints::<i8>(70 * 250);
        let x = net.input(&[rows, 250]);
        let stored = net.graph.add(Tensor::of(&[70, 250], &bytes).quantized(0.001, 0));
        let weights = net.op(Builtin::Dequantize, &[stored], ());
        let y = net.op(Builtin::FullyConnected, &[x, weights], options::FullyConnected::default());
        net.check("narrow-weights", &[y], &["FULLY_CONNECTED"]);
    }
}

#[test]
fn a_weight_only_table_is_looked_up_as_bytes() {
    let mut net = Net::default();
    let ids = net.feed(i32s(&[3], &[69, 0, 7]));
    let stored = net.graph.add(noise_i8(&[70, 250], 1).quantized(0.001, 0));
    let table = net.op(Builtin::Dequantize, &[stored], ());
    let y = net.op(Builtin::EmbeddingLookup, &[ids, table], ());
    net.check("narrow-weights", &[y], &["EMBEDDING_LOOKUP"]);
}

#[test]
fn a_constant_matrix_makes_a_fully_connected_layer() {
    for adj_y in [false, true] {
        let mut net = Net::default();
        let inputs = [net.input(&[2, 3, 7]), net.constant(if adj_y { &[1, 5, 7] } else { &[1, 7, 5] })];
        let y = net.op(Builtin::BatchMatmul, &inputs, options::BatchMatMul { adj_y, ..Default::default() });
        net.check("layer-matmul", &[y], &["FULLY_CONNECTED"]);
    }
}

#[test]
fn only_pads_of_the_image_fold() {
    for (amounts, channels, plan) in
        [([0, 0, 1, 4, 2, 0, 0, 0], 3, &["CONV_2D"][..]), ([0, 0, 1, 1, 1, 1, 0, 1], 4, &["PAD", "CONV_2D"])]
    {
        let mut net = Net::default();
        let x = net.input(&[2, 5, 6, 3]);
        let padded = net.pad(x, &amounts);
        let y = convolve(&mut net, padded, [5, 3, 3, channels], 2, Padding::Valid);
        net.check("layer-padding", &[y], plan);
    }
}

#[test]
fn a_narrow_residual_and_each_activation_fold() {
    for code in [Builtin::Relu6, Builtin::HardSwish, Builtin::Logistic, Builtin::Prelu, Builtin::Mul] {
        let mut net = Net::default();
        let x = net.input(&[1, 4, 5, 11]);
        let wider = pointwise(&mut net, x, 11, 19);
        let padded = net.pad(x, &[0, 0, 0, 0, 0, 0, 0, 8]);
        let sum = add(&mut net, padded, wider);
        let y = match code {
            Builtin::Prelu => {
                let slopes = net.constant(&[1, 1, 19]);
                net.op(code, &[sum, slopes], ())
            }
            Builtin::Mul => {
                let gate = net.op(Builtin::Logistic, &[sum], ());
                net.op(code, &[gate, sum], options::Mul::default())
            }
            _ => net.op(code, &[sum], ()),
        };
        net.check("layer-epilogue", &[y], &["CONV_2D"]);
    }
}

#[test]
fn a_bias_folds_and_a_residual_is_overwritten() {
    let mut net = Net::default();
    let x = net.input(&[13, 6]);
    let [first, second] = [(); 2].map(|()| {
        let weights = net.constant(&[21, 6]);
        net.op(Builtin::FullyConnected, &[x, weights], options::FullyConnected::default())
    });
    let bias = net.constant(&[21]);
    let biased = add(&mut net, first, bias);
    let y = add(&mut net, biased, second);
    net.check("layer-epilogue", &[y], &["FULLY_CONNECTED"; 2]);
}

#[test]
fn a_result_with_another_reader_is_kept() {
    let mut net = Net::default();
    let x = net.input(&[1, 2, 2, 3]);
    let kept = pointwise(&mut net, x, 3, 4);
    let y = net.op(Builtin::Relu, &[kept], ());
    net.check("layer-epilogue", &[y, kept], &["CONV_2D", "RELU"]);
}

#[test]
fn bands_of_floats() {
    for (batch, taps, stride, dilation, stem) in
        [(1, 3, 1, 1, 1), (2, 5, 2, 1, 3), (1, 3, 1, 3, 1), (1, 1, 2, 1, 1)]
    {
        let mut net = Net::default();
        let x = net.input(&[batch, 43, 37, 5]);
        let expanded = convolve(&mut net, x, [70, stem, stem, 5], 1, Padding::Same);
        let inputs = [expanded, net.constant(&[1, taps, taps, 70]), net.constant(&[70])];
        let filtered = net.op(Builtin::DepthwiseConv2d, &inputs, depthwise_options(stride, dilation));
        let projected = pointwise(&mut net, filtered, 70, 5);
        let y = if stride == 1 { add(&mut net, projected, x) } else { projected };
        net.check("layer-bands", &[y], &["BANDS"]);
    }
}

#[test]
fn bands_of_bytes_give_the_same_bits() {
    for layers in [0..3, 0..2, 1..3] {
        let mut graph = Subgraph::default();
        let input = noise_i8(&[1, 61, 50, if layers.start == 0 { 8 } else { 48 }], 1).quantized(1., 3);
        let mut x = graph.add_input(&input);
        for layer in layers {
            let filter = [[48, 1, 1, 8], [1, 3, 3, 48], [10, 1, 1, 48]][layer];
            let inputs = [x, graph.add(noise_i8(&filter, 2).quantized(0.003, 0))];
            x = match layer {
                1 => graph.apply(Builtin::DepthwiseConv2d, &inputs, depthwise_options(1, 1), &input),
                _ => graph.apply(Builtin::Conv2d, &inputs, conv(1, Padding::Same, Activation::None), &input),
            };
        }
        graph.outputs = vec![x];
        check_rewrite("layer-bands", graph, &[input], &["BANDS"], 0.);
    }
}

#[test]
fn pooled_features_become_a_bias() {
    for first in [false, true] {
        let mut net = Net::default();
        let pooled = net.input(&[1, 1, 1, 6]);
        let x = net.input(&[1, 4, 5, 3]);
        let spread = net.with(Builtin::ResizeBilinear, pooled, &[&[4, 5]]);
        let joined = net.join(&if first { [spread, x, x] } else { [x, x, spread] }, -1);
        let y = pointwise(&mut net, joined, 12, 7);
        net.check("layer-pooled", &[y], &["CONCATENATION", "CONV_2D", "CONV_2D"]);
    }
}

#[test]
fn a_residual_may_have_more_axes() {
    for (shape, plan) in [([1, 6, 5], &["FULLY_CONNECTED"][..]), ([2, 6, 5], &["FULLY_CONNECTED", "ADD"])] {
        let mut net = Net::default();
        let inputs = [net.input(&[6, 7]), net.constant(&[5, 7])];
        let residual = net.input(&shape);
        let product = net.op(Builtin::FullyConnected, &inputs, options::FullyConnected::default());
        let y = add(&mut net, product, residual);
        net.check("layer-epilogue", &[y], plan);
    }
}

#[test]
fn a_bias_after_a_residual_folds() {
    let mut net = Net::default();
    let inputs = [net.input(&[1, 7]), net.constant(&[90, 7])];
    let residual = net.input(&[1, 90]);
    let product = net.op(Builtin::FullyConnected, &inputs, options::FullyConnected::default());
    let inputs = [add(&mut net, product, residual), net.constant(&[90])];
    let y =
        net.op(Builtin::Add, &inputs, options::Add { activation: Activation::Relu, ..Default::default() });
    net.check("layer-epilogue", &[y], &["FULLY_CONNECTED"]);
}

#[test]
fn a_slice_of_rows_goes_before_the_layers_that_make_them() {
    let dense = |net: &mut Net, x, from, to| {
        let options = options::FullyConnected { keep_num_dims: true, ..Default::default() };
        let inputs = [x, net.constant(&[to, from])];
        net.op(Builtin::FullyConnected, &inputs, options)
    };
    let ahead =
        ["STRIDED_COPY", "FULLY_CONNECTED", "TANH", "STRIDED_COPY", "FULLY_CONNECTED", "MUL", "RESHAPE"];
    let behind = ["FULLY_CONNECTED", "TANH", "FULLY_CONNECTED", "MUL", "SLICE"];
    for (begin, size, gain, plan) in [
        ([0, 8, 0], [2, 1, 6], &[6][..], &ahead[..]),
        ([1, 2, 0], [1, 5, 6], &[1, 1, 1], &ahead),
        ([0, 8, 1], [2, 1, 5], &[6], &behind),
        ([0, 8, 0], [2, 1, 6], &[9, 6], &behind),
    ] {
        let mut net = Net::default();
        let x = net.input(&[2, 9, 6]);
        let hidden = dense(&mut net, x, 6, 11);
        let hidden = net.op(Builtin::Tanh, &[hidden], ());
        let y = dense(&mut net, hidden, 11, 6);
        let inputs = [add(&mut net, y, x), net.constant(gain)];
        let y = net.op(Builtin::Mul, &inputs, options::Mul::default());
        let y = net.with(Builtin::Slice, y, &[&begin, &size]);
        net.check("slice-rows-first", &[y], plan);
    }
}

#[test]
fn layers_that_read_one_filter_in_different_ways_do_not_share_its_packing() {
    let mut net = Net::default();
    let x = net.feed(f32s(&[1, 1, 3, 1], &[0., 1., 0.]));
    let filter = net.graph.add(f32s(&[1, 1, 3, 1], &[1., 2., 3.]));
    let shape = net.graph.add(i32s(&[4], &[1, 1, 3, 1]));
    let forward = net.op(Builtin::Conv2d, &[x, filter], conv(1, Padding::Same, Activation::None));
    let options = options::TransposeConv { stride_w: 1, stride_h: 1, ..Default::default() };
    let backward = net.op(Builtin::TransposeConv, &[shape, filter, x], options);
    let results = [f32s(&[1, 1, 3, 1], &[3., 2., 1.]), f32s(&[1, 1, 3, 1], &[1., 2., 3.])];
    flintlite_tests::check(&[
        Case::graph("tied weights", net.model(&[forward, backward])).then(&net.inputs, &results)
    ]);
}
