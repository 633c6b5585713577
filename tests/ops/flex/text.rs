//! The text ops that `recorded/text.txt` cannot hold.

use flintlite_schema::Bytes;
use flintlite_tests::prelude::*;

use super::{flex, none};

pub fn cases() -> Vec<Case> {
    [ragged(), tokens()].into_iter().flatten().collect()
}

fn ragged() -> Vec<Case> {
    let dense = |name, kinds: &[&str], shape, partition: &[Tensor]| {
        let case = flex(name, "RaggedTensorToTensor", none().texts("row_partition_types", kinds));
        partition
            .iter()
            .cloned()
            .fold(case.constant(shape).input(list(&[1, 2, 3, 4])).constant(scalar(9)), Case::input)
    };
    let splits = |name, splits| dense(name, &["ROW_SPLITS"], scalar(-1), &[list(splits)]);
    let ids =
        |name, ids| dense(name, &["FIRST_DIM_SIZE", "VALUE_ROWIDS"], list(&[-1, 2]), &[scalar(3), list(ids)]);
    vec![
        splits("splits", &[0, 3, 3, 4]).gives(i32s(&[3, 3], &[1, 2, 3, 9, 9, 9, 4, 9, 9])),
        ids("row ids", &[0, 0, 0, 2]).gives(i32s(&[3, 2], &[1, 2, 9, 9, 4, 9])),
        splits("past the values", &[0, 5]).gives(scalar(0)).refused("must rise from 0 to 4"),
        ids("past the rows", &[0, 0, 0, 3]).gives(scalar(0)).refused("in 3 rows"),
    ]
}

/// A unigram model, in which "ab" is likelier whole than as two pieces.
fn vocabulary() -> Vec<u8> {
    const NORMAL: u8 = 1;
    const UNKNOWN: u8 = 2;
    const CONTROL: u8 = 3;
    let pieces = [
        ("<unk>", UNKNOWN),
        ("<s>", CONTROL),
        ("</s>", CONTROL),
        ("▁", NORMAL),
        ("a", NORMAL),
        ("b", NORMAL),
        ("ab", NORMAL),
    ];
    let encode = |(text, kind): (&str, u8)| {
        let len = text.len() as u8;
        [&[0x0a, len + 9, 0x0a, len], text.as_bytes(), &[0x15], &(-1f32).to_le_bytes(), &[0x18, kind]]
            .concat()
    };
    pieces.map(encode).concat()
}

fn tokens() -> Vec<Case> {
    let texts = [Tensor::strings(&[2], &["ab a", ""])];
    let tokenizer = |name, model: &[u8], candidates, marks: bool| {
        let mut graph = Subgraph::default();
        let handle = graph.add(Tensor::new(DataType::Resource, &[]));
        let input = graph.add_input(&texts[0]);
        let flags = [marks, marks, false].map(|flag| Tensor::of(&[], &[flag]));
        let settings =
            [scalar(candidates), f32s(&[], &[1.])].into_iter().chain(flags).map(|value| graph.add(value));
        let inputs: Vec<_> = [handle, input].into_iter().chain(settings).collect();
        let outputs = [(); 2].map(|()| graph.add(Tensor::new(DataType::I32, &[1])));
        graph.outputs.extend(outputs);
        graph.add_op("FlexSentencepieceOp", &[], &[handle], ());
        graph.operators[0].custom_options = Bytes::new(none().data("model", model).bytes());
        graph.add_op("FlexSentencepieceTokenizeOp", &inputs, &outputs, ());
        Case::graph(name, graph)
    };
    vec![
        tokenizer("plain", &vocabulary(), 0, false).then(&texts, &[list(&[3, 6, 3, 4]), list(&[0, 4, 4])]),
        tokenizer("marked", &vocabulary(), 0, true)
            .then(&texts, &[list(&[1, 3, 6, 3, 4, 2, 1, 2]), list(&[0, 6, 8])]),
        tokenizer("FlexSentencepieceOp: broken", b"\x0a\xff", 0, false)
            .then(&texts, &[])
            .refused("SentencePiece model"),
        tokenizer("FlexSentencepieceTokenizeOp: sampled", &vocabulary(), -1, false)
            .then(&texts, &[])
            .refused("sampling"),
    ]
}
