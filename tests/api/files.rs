//! Files with parts that are elsewhere, left out or faulty.

use flintlite::ErrorKind::{Invalid, Malformed};
use flintlite::{Interpreter, Result};
use flintlite_schema::{Quantization, Signature};
use flintlite_tests::prelude::*;
use flintlite_tests::{assert_same, invoke, load};

use crate::{assert_fails, interpreter};

/// Adds 1 and 2. Its tensors are the input, the constant and the result.
fn offset() -> Subgraph {
    let mut graph = Subgraph::default();
    let constant = f32s(&[2], &[1., 2.]);
    let operands = [graph.add_input(&constant), graph.add(constant.clone())];
    graph.outputs = vec![graph.apply(Builtin::Add, &operands, (), &constant)];
    graph
}

#[track_caller]
fn assert_offsets(interpreter: &mut Interpreter) {
    let results = invoke(interpreter, &[f32s(&[2], &[10., 20.])]).unwrap();
    assert_same(&results, &[f32s(&[2], &[11., 22.])], 0., "offset");
}

#[test]
fn the_caller_supplies_external_buffers() -> Result<()> {
    // The first byte misaligns the constant.
    let mut group = vec![0];
    let file = Model::from(offset()).to_bytes_with_external("weights", &mut group);
    let with = |bytes: &[u8]| {
        flintlite::Model::from_bytes_with_external(file.clone(), |name| {
            (name == "weights").then(|| bytes.to_vec())
        })
    };
    assert_offsets(&mut Interpreter::new(&with(&group)?)?);
    assert_fails(with(&group[1..]), Invalid, r#"passes the end of the group "weights", which has 8 bytes"#);
    let missing = r#"tensor 1: external buffer 1 is in the group "weights", which was not supplied"#;
    assert_fails(flintlite::Model::from_bytes(file), Invalid, missing);
    Ok(())
}

#[test]
fn a_fault_matters_only_to_what_uses_it() {
    let mut graph = offset();
    let short = graph.add(Tensor::raw(DataType::F32, &[2], &[0; 4]));
    graph.operators[0].intermediates = vec![usize::MAX];
    let signature = |key: &str, output| Signature {
        key: key.into(),
        outputs: vec![("result".into(), output)],
        ..Signature::default()
    };
    let signatures = vec![signature("stale", 9), signature("short", short), signature("sound", 2)];
    let mut interpreter = interpreter(Model { signatures, ..graph.clone().into() });
    assert_offsets(&mut interpreter);
    assert!(interpreter.model().signature_keys().eq(["sound"]));
    assert_fails(interpreter.signature("stale"), Malformed, "output 0: tensor 9 does not exist");
    assert_fails(interpreter.signature("short"), Malformed, "need 8 bytes");

    graph.operators[0].inputs[1] = Some(short);
    assert_fails(load(&graph.into()), Malformed, "tensor 3: 2 float32 values need 8 bytes");
}

/// The format writes "no zero points" and "tensor 0" alike.
#[test]
fn tensor_0_holds_zero_points_only_if_it_can() {
    for (first, want) in [(i32s(&[1, 1], &[1]), [1., 2.]), (f32s(&[1, 1], &[1.]), [1.5, 2.5])] {
        let mut graph = Subgraph::default();
        let zero_points = Some(graph.add(first));
        let scales = graph.add(f32s(&[1, 1], &[0.5]));
        let blocks = Quantization::Blockwise { scales, zero_points, block_size: 2 };
        let table = graph.add(Tensor::raw(DataType::I4, &[1, 2], &[0x53]).with(blocks));
        let row = graph.add_input(&list(&[0]));
        let want = f32s(&[1, 2], &want);
        graph.outputs = vec![graph.apply(Builtin::EmbeddingLookup, &[row, table], (), &want)];
        let results = invoke(&mut interpreter(graph), &[list(&[0])]).unwrap();
        assert_same(&results, &[want], 0., "blocks");
    }
}
