//! The text ops that `recorded/text.txt` cannot hold.

use flatbuffers::FlatBufferBuilder;
use flintlite_schema::Bytes;
use flintlite_tests::prelude::*;

use super::{flex, none};

pub fn cases() -> Vec<Case> {
    [ragged(), tokens(), support_ragged(), compiled_tokens()].into_iter().flatten().collect()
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

fn support_ragged() -> Vec<Case> {
    /// A FlexBuffer map, whose list of texts is of the old kind that the converter writes.
    const OPTIONS: &[u8] =
        b"row_partition_types\0\nROW_SPLITS\0\x01\x0c\x01\x23\x01\x01\x01\x06\x3c\x02\x24\x01";
    let dense = |name, options| {
        let case = Case::op(name, "RaggedTensorToTensor", ()).custom_options(options).constant(scalar(-1));
        case.input(list(&[1, 2, 3]))
            .constant(scalar(9))
            .input(list(&[0, 1, 3]))
            .gives(i32s(&[2, 2], &[1, 9, 2, 3]))
    };
    vec![dense("splits", OPTIONS), dense("no options", &[]).refused("no options")]
}

/// A double-array trie that gives each node a block of 256 units for its children.
fn trie(keys: &[(&str, u32)]) -> Vec<u32> {
    const BLOCK: usize = 256;
    let mut units = vec![0; 2 * BLOCK];
    units[0] = (BLOCK as u32) << 10;
    for (key, value) in keys {
        let mut place = 0;
        for byte in key.bytes() {
            place ^= (units[place] >> 10) as usize ^ usize::from(byte);
            if units[place] == 0 {
                units[place] = ((place ^ units.len()) as u32) << 10 | u32::from(byte);
                units.resize(units.len() + BLOCK, 0);
            }
        }
        units[place] |= 1 << 8;
        let leaf = place ^ (units[place] >> 10) as usize;
        units[leaf] = 1 << 31 | value;
    }
    units
}

/// [`vocabulary`] as tflite-support compiles it, with a rule that makes "ab" of "X", and 10 added to its ids.
fn compiled(version: u8) -> Vec<u8> {
    let slot = |field: u16| 4 + 2 * field;
    let mut builder = FlatBufferBuilder::new();
    let [pieces, rules] = [&[("▁", 3), ("a", 4), ("b", 5), ("ab", 6)][..], &[("X", 0)]].map(|keys| {
        let units = builder.create_vector(&trie(keys));
        let table = builder.start_table();
        builder.push_slot_always(slot(0), units);
        builder.end_table(table)
    });
    let scores = builder.create_vector(&[-1f32; 7]);
    let replacements = builder.create_vector(b"ab\0");
    let table = builder.start_table();
    builder.push_slot_always(slot(0), version);
    for (field, value) in [(1, 1), (2, 2), (3, 0), (5, 10)] {
        builder.push_slot_always::<i32>(slot(field), value);
    }
    builder.push_slot_always(slot(4), -11f32);
    builder.push_slot_always(slot(6), pieces);
    builder.push_slot_always(slot(7), scores);
    (8..=10).for_each(|flag| builder.push_slot_always(slot(flag), true));
    builder.push_slot_always(slot(11), rules);
    builder.push_slot_always(slot(12), replacements);
    let table = builder.end_table(table);
    builder.finish_minimal(table);
    builder.finished_data().to_vec()
}

fn compiled_tokens() -> Vec<Case> {
    let tokenizer = |name, model: &[u8], flag: bool, ids: &[i32], splits: &[i32]| {
        let case = Case::op(name, "TFSentencepieceTokenizeOp", ())
            .constant(Tensor::of(&[model.len()], model))
            .input(Tensor::strings(&[3], &[" X \t a\n", "", "béé"]))
            .constant(scalar(0))
            .constant(f32s(&[], &[0.]));
        [flag; 3]
            .map(|flag| Tensor::of(&[], &[flag]))
            .into_iter()
            .fold(case, Case::constant)
            .gives(list(ids))
            .gives(list(splits))
    };
    let model = compiled(0);
    vec![
        tokenizer("plain", &model, false, &[13, 16, 13, 14, 13, 15, 0], &[0, 4, 4, 7]),
        tokenizer(
            "marked and reversed",
            &model,
            true,
            &[2, 14, 13, 16, 13, 1, 2, 1, 2, 0, 15, 13, 1],
            &[0, 6, 8, 13],
        ),
        tokenizer("cut short", &model[..model.len() / 2], false, &[], &[]).refused("damaged"),
        tokenizer("a later version", &compiled(1), false, &[], &[]).refused("version is 1"),
    ]
}
