use flintlite::Interpreter;
use flintlite_tests::prelude::*;
use flintlite_tests::{invoke, load, plan_of};

#[test]
fn attention_with_each_kind_of_mask() {
    let masks: [&[usize]; 4] = [&[], &[2, 1, 1, 17], &[130, 17], &[2, 3, 130, 17]];
    for (mask, adj_y) in masks.into_iter().zip([false, true].into_iter().cycle()) {
        let mut net = Net::default();
        let options = || options::BatchMatMul { adj_y, ..Default::default() };
        let operands = [net.input(&[6, 130, 9]), net.input(if adj_y { &[6, 17, 9] } else { &[1, 9, 17] })];
        let product = net.op(Builtin::BatchMatmul, &operands, options());
        let mut scores = net.with(Builtin::Reshape, product, &[&[2, 3, 130, 17]]);
        if mask.len() <= 2 {
            let scale = net.constant(&[]);
            scores = net.op(Builtin::Mul, &[scores, scale], options::Mul::default());
        }
        if !mask.is_empty() {
            let mask = net.input(mask);
            scores = net.op(Builtin::Add, &[mask, scores], ());
        }
        let weights = net.op(Builtin::Softmax, &[scores], options::Softmax { beta: 0.7 });
        let values = net.input(if adj_y { &[2, 1, 20, 17] } else { &[3, 17, 20] });
        let y = net.op(Builtin::BatchMatmul, &[weights, values], options());
        net.check("attention", &[y], &["ATTENTION"]);
    }
}

#[test]
fn attention_skips_only_keys_that_count_for_nothing() {
    const KEYS: usize = 70;
    // The keys that each row shows. A row that shows none weighs all alike.
    let rows: [&[usize]; 5] = [&[1], &[17, 3, 16], &[5, 33, 0], &[KEYS, 2], &[20; 30]];
    for (shown, adjoint) in rows.into_iter().flat_map(|shown| [(shown, false), (shown, true)]) {
        let mut net = Net::default();
        let options = |adj_y| options::BatchMatMul { adj_y, ..Default::default() };
        let row =
            |&shown: &usize| (0..KEYS).map(move |key| if key < shown { -0.1 * key as f32 } else { -1e30 });
        let mask = net.graph.add(f32s(&[shown.len(), KEYS], &shown.iter().flat_map(row).collect::<Vec<_>>()));
        let keys = net.input(if adjoint { &[2, KEYS, 40] } else { &[2, 40, KEYS] });
        let queries = net.input(&[2, shown.len(), 40]);
        let product = net.op(Builtin::BatchMatmul, &[queries, keys], options(adjoint));
        let scores = net.op(Builtin::Add, &[product, mask], ());
        let weights = net.op(Builtin::Softmax, &[scores], options::Softmax { beta: 1.0 });
        let values = net.input(if adjoint { &[2, 24, KEYS] } else { &[2, KEYS, 24] });
        let y = net.op(Builtin::BatchMatmul, &[weights, values], options(adjoint));
        net.check("attention", &[y], &["ATTENTION"]);
    }
}

/// The scores, with `mask` added if there is one, then the results.
fn attend(net: &mut Net, [queries, keys, values]: [usize; 3], mask: Option<usize>) -> usize {
    let by_keys = options::BatchMatMul { adj_y: true, ..Default::default() };
    let product = net.op(Builtin::BatchMatmul, &[queries, keys], by_keys);
    let scores = mask.map_or(product, |mask| net.op(Builtin::Add, &[product, mask], ()));
    let weights = net.op(Builtin::Softmax, &[scores], options::Softmax { beta: 1.0 });
    net.op(Builtin::BatchMatmul, &[weights, values], ())
}

#[test]
fn heads_are_read_from_one_projection_and_joined_in_place() {
    for tokens in [3, 70] {
        let mut net = Net::default();
        let projected = net.input(&[2, tokens as usize, 3, 4, 10]);
        let split = net.transpose(projected, &[2, 0, 3, 1, 4]);
        let [queries, keys, values] = [0, 1, 2].map(|part| {
            let part = net.with(Builtin::Slice, split, &[&[part, 0, 0, 0, 0], &[1, 2, 4, tokens, 10]]);
            net.with(Builtin::Reshape, part, &[&[8, tokens, 10]])
        });
        let queries = net.with_scalar(Builtin::Mul, queries, 0.6);
        let keys = net.with_scalar(Builtin::Div, keys, -1.5);
        let results = attend(&mut net, [queries, keys, values], None);
        let results = net.with(Builtin::Reshape, results, &[&[2, 4, tokens, 10]]);
        let y = net.transpose(results, &[0, 2, 1, 3]);
        net.check("attention", &[y], &["ATTENTION"]);
    }
}

#[test]
fn heads_share_keys_by_a_broadcast() {
    for tokens in [1, 21] {
        let mut net = Net::default();
        let queries = net.input(&[1, 6, tokens, 8]);
        let [keys, values] = [(); 2].map(|()| {
            let cache = net.input(&[1, 30, 2, 1, 8]);
            let heads = net.transpose(cache, &[0, 2, 3, 1, 4]);
            let repeated = net.with(Builtin::BroadcastTo, heads, &[&[1, 2, 3, 30, 8]]);
            net.with(Builtin::Reshape, repeated, &[&[1, 6, 30, 8]])
        });
        let y = attend(&mut net, [queries, keys, values], None);
        net.check("attention", &[y], &["ATTENTION"]);
    }
}

#[test]
fn heads_share_keys_as_more_rows() {
    for tokens in [2, 21] {
        let mut net = Net::default();
        let queries = net.input(&[1, tokens as usize, 6, 8]);
        let queries = net.transpose(queries, &[0, 2, 1, 3]);
        let queries = net.with(Builtin::Reshape, queries, &[&[1, 2, 3 * tokens, 8]]);
        let [keys, values] = [(); 2].map(|()| net.input(&[1, 2, 30, 8]));
        let mask = net.input(&[1, 1, tokens as usize, 30]);
        let mask = net.join(&[mask; 3], 2);
        let results = attend(&mut net, [queries, keys, values], Some(mask));
        let results = net.with(Builtin::Reshape, results, &[&[1, 6, tokens, 8]]);
        let y = net.transpose(results, &[0, 2, 1, 3]);
        net.check("attention", &[y], &["ATTENTION"]);
    }
}

#[test]
fn moves_that_scatter_rows_and_scales_of_values_stay() {
    let mut net = Net::default();
    let [queries, keys, values] = [[7, 5, 2], [2, 9, 5], [2, 9, 5]].map(|shape| net.input(&shape));
    let queries = net.transpose(queries, &[2, 0, 1]);
    let values = net.with_scalar(Builtin::Mul, values, 2.0);
    let results = attend(&mut net, [queries, keys, values], None);
    let y = net.transpose(results, &[0, 2, 1]);
    net.check("attention", &[y], &["TRANSPOSE", "MUL", "ATTENTION", "TRANSPOSE"]);
}

/// `[1, 3 heads, 5 tokens, 44]` from a projection, and two parts of 22 of each row.
fn rows_and_parts(net: &mut Net, starts: [i32; 2]) -> (usize, [usize; 2]) {
    let projected = net.input(&[1, 5, 3, 44]);
    let x = net.transpose(projected, &[0, 2, 1, 3]);
    (x, starts.map(|start| net.with(Builtin::Slice, x, &[&[0, 0, 0, start], &[1, 3, 5, 22]])))
}

#[test]
fn rotation_of_whole_rows() {
    for (starts, factor, is_rotation) in
        [([0, 22], -1.0, true), ([0, 22], 2.0, false), ([22, 0], -1.0, false)]
    {
        let mut net = Net::default();
        let (x, [a, b]) = rows_and_parts(&mut net, starts);
        let [cosines, sines] = [(); 2].map(|()| net.input(&[1, 5, 44]));
        let minus_b = net.with_scalar(Builtin::Mul, b, factor);
        let swapped = net.join(&[minus_b, a], -1);
        let terms = [[cosines, x], [swapped, sines]].map(|pair| net.op(Builtin::Mul, &pair, ()));
        let y = net.op(Builtin::Add, &terms, ());
        if is_rotation {
            net.check("rotary", &[y], &["ROTARY"]);
        } else {
            let mut interpreter = Interpreter::new(&load(&net.model(&[y])).unwrap()).unwrap();
            invoke(&mut interpreter, &net.inputs).unwrap();
            assert!(!plan_of(&mut interpreter).contains(&"ROTARY".into()));
        }
    }
}

#[test]
fn rotation_by_halves() {
    let mut net = Net::default();
    let (_, [a, b]) = rows_and_parts(&mut net, [0, 22]);
    let [cosines, sines] = [(); 2].map(|()| net.input(&[5, 22]));
    let terms =
        [[a, cosines], [b, sines], [sines, a], [b, cosines]].map(|pair| net.op(Builtin::Mul, &pair, ()));
    let halves = [net.op(Builtin::Sub, &terms[..2], ()), net.op(Builtin::Add, &terms[2..], ())];
    let y = net.join(&halves, 3);
    net.check("rotary", &[y], &["ROTARY"]);
}
