//! Layers with compressed weights, against dense layers.

use std::sync::Arc;

use flintlite_schema::{Level, Sparsity};
use flintlite_tests::prelude::*;
use flintlite_tests::sparse::{BLOCKS_1X4, CSR, Layout, POINTWISE};

use super::algebra::compare;
use super::{LAYOUTS, in_each_type};

fn float_weights(net: &mut Net, dense: &Tensor, layout: Layout) -> usize {
    let weights = net.densify(dense, layout);
    if dense.dtype == DataType::F32 { weights } else { net.op(Builtin::Dequantize, &[weights], ()) }
}

#[test]
fn every_layout_and_type_stays_compressed() {
    for (layout, rows) in LAYOUTS.into_iter().flat_map(|layout| [1, 5, 70].map(|rows| (layout, rows))) {
        for dense in in_each_type(&[36, 24], &Net::seeded(1).pruned(36 * 24, 0.1, 1)) {
            let mut net = Net::seeded(2);
            let input = net.dense(&[rows, 24]);
            let weights = float_weights(&mut net, &dense, layout);
            let bias = net.graph.add(noise(&[36], 3));
            let options = options::FullyConnected { activation: Activation::Relu, ..Default::default() };
            let hidden = net.op(Builtin::FullyConnected, &[input, weights, bias], options);
            // This one reads the same constant the other way round.
            let output = net.op(Builtin::BatchMatmul, &[hidden, weights], ());
            let place = format!("{layout:?}, {rows} rows of {}", dense.dtype);
            let plan = if rows == 1 { &["PRUNED_LAYER", "PRUNED_MATMUL"][..] } else { &["PRUNED_CHAIN"] };
            assert_eq!(compare(&net, &[output], 1e-5, &place), plan, "{place}");
        }
    }
}

#[test]
fn int8_layers_give_the_dense_bits() {
    let scales: Vec<_> = (0..20).map(|unit| 0.2 + unit as f32 / 100.0).collect();
    let [.., steps] = in_each_type(&[20, 32], &Net::seeded(1).pruned(20 * 32, 0.3, 4));
    let blocks_1x16 = Layout { blocks: &[(1, 16)], ..BLOCKS_1X4 };
    for (layout, dense) in [(CSR, steps.clone()), (blocks_1x16, steps.per_channel(&scales, 0))] {
        let mut net = Net::seeded(2);
        let input = net.feed(noise_i8(&[37, 32], 4).quantized(0.1, -7));
        let inputs = [input, net.graph.add(layout.store(&dense)), net.graph.add(i32s(&[20], &[-300; 20]))];
        let options = options::FullyConnected { activation: Activation::Relu, ..Default::default() };
        let result = Tensor::new(DataType::I8, &[]).quantized(0.3, -20);
        let output = net.graph.apply(Builtin::FullyConnected, &inputs, options, &result);
        assert_eq!(compare(&net, &[output], 0.0, "int8"), ["PRUNED_LAYER"]);
    }
}

#[test]
fn the_last_of_a_rows_repeated_columns_wins() {
    let levels =
        vec![Level::Dense(2), Level::Compressed { segments: vec![0, 3, 4], indices: vec![2, 0, 2, 1] }];
    let sparsity = Some(Arc::new(Sparsity { traversal_order: vec![0, 1], levels, ..Sparsity::default() }));
    let mut net = Net::seeded(1);
    let inputs = [net.dense(&[4, 3]), net.graph.add(Tensor { sparsity, ..f32s(&[2, 3], &[1., 2., 3., 4.]) })];
    let output = net.op(Builtin::FullyConnected, &inputs, ());
    assert_eq!(compare(&net, &[output], 0.0, "repeats"), ["PRUNED_LAYER"]);
}

#[test]
fn the_cost_rule_follows_the_density() {
    for (density, plan) in [(0.05, "PRUNED_LAYER"), (0.9, "CONV_2D")] {
        let mut net = Net::seeded(1);
        let dense = f32s(&[128, 1, 1, 128], &net.pruned(128 * 128, density, 1));
        let inputs =
            [net.dense(&[1, 8, 8, 128]), net.densify(&dense, POINTWISE), net.graph.add(noise(&[128], 2))];
        let output = net.op(
            Builtin::Conv2d,
            &inputs,
            options::Conv2d { stride_w: 1, stride_h: 1, ..Default::default() },
        );
        check_rewrite("sparse-expand", net.model(&[output]), &net.inputs, &[plan], 1e-5);
    }
}

#[test]
fn a_layer_takes_in_its_neighbours() {
    let mut net = Net::seeded(1);
    let input = net.dense(&[1, 5, 9, 12]);
    let dense = f32s(&[20, 1, 1, 12], &net.pruned(240, 0.2, 1));
    let inputs = [input, net.densify(&dense, POINTWISE), net.graph.add(noise(&[20], 2))];
    let layer =
        net.op(Builtin::Conv2d, &inputs, options::Conv2d { stride_w: 1, stride_h: 1, ..Default::default() });
    let active = net.op(Builtin::Relu6, &[layer], ());
    let amounts = net.graph.add(i32s(&[4, 2], &[0, 0, 0, 0, 0, 0, 0, 8]));
    let widened = net.op(Builtin::Pad, &[input, amounts], ());
    let sum = net.op(Builtin::Add, &[active, widened], ());
    let output = net.op(Builtin::HardSwish, &[sum], ());
    assert_eq!(compare(&net, &[output], 1e-5, "a residual block"), ["PRUNED_LAYER"]);
}

#[test]
fn layers_in_a_row_form_chains() {
    for (rows, special) in [(3, 0.0), (37, f32::INFINITY), (300, 0.0), (300, f32::NAN)] {
        let mut net = Net::seeded(1);
        let mut values = net.numbers(rows * 30);
        values[..30].fill(special);
        let input = net.feed(f32s(&[rows, 30], &values));
        let mut result = input;
        let mut depth = 30;
        for units in [45, 7, 20, 33, 20, 64, 20, 20, 9, 30] {
            let dense = f32s(&[units, depth], &net.pruned(units * depth, 0.2, 1));
            let inputs = [result, net.densify(&dense, CSR), net.graph.add(noise(&[units], 2))];
            let activation = if units == 20 { Activation::Relu6 } else { Activation::None };
            let options = options::FullyConnected { activation, ..Default::default() };
            (result, depth) = (net.op(Builtin::FullyConnected, &inputs[..2 + units % 2], options), units);
        }
        let output = net.op(Builtin::Add, &[result, input], ());
        assert_eq!(compare(&net, &[output], 1e-3, &format!("{rows} rows, {special}")), ["PRUNED_CHAIN"; 2]);
    }
}
