//! Writes a model's `TFLITE_METADATA`.

use flatbuffers::{FlatBufferBuilder, UnionWIPOffset, WIPOffset};
use flintlite_schema::{Bytes, Model};

use Field::{Byte, Floats, List, Table, Text, Word};

/// A FlatBuffer value. A table lists its fields by slot.
pub enum Field {
    Byte(u8),
    Word(u32),
    Words(&'static [u32]),
    Floats(&'static [f32]),
    Text(Vec<u8>),
    Table(Vec<(u16, Field)>),
    List(Vec<Field>),
}

impl Field {
    fn write(&self, out: &mut FlatBufferBuilder) -> Option<WIPOffset<UnionWIPOffset>> {
        match self {
            Byte(_) | Word(_) => None,
            Self::Words(values) => Some(out.create_vector(values).as_union_value()),
            Floats(values) => Some(out.create_vector(values).as_union_value()),
            Text(bytes) => Some(out.create_vector(bytes).as_union_value()),
            List(items) => {
                let items: Vec<_> = items.iter().filter_map(|item| item.write(out)).collect();
                Some(out.create_vector(&items).as_union_value())
            }
            Table(fields) => {
                let children: Vec<_> = fields.iter().map(|field| field.1.write(out)).collect();
                let start = out.start_table();
                for ((slot, field), child) in fields.iter().zip(children) {
                    match *field {
                        Byte(value) => out.push_slot_always(4 + 2 * slot, value),
                        Word(value) => out.push_slot_always(4 + 2 * slot, value),
                        _ => out.push_slot_always(4 + 2 * slot, child.unwrap()),
                    }
                }
                Some(out.end_table(start).as_union_value())
            }
        }
    }

    fn to_bytes(&self) -> Vec<u8> {
        let mut out = FlatBufferBuilder::new();
        let root = self.write(&mut out).unwrap();
        out.finish(root, Some("M001"));
        out.finished_data().to_vec()
    }
}

fn with_subgraph(model: Model, fields: Vec<(u16, Field)>) -> Model {
    let root = Table(vec![(3, List(vec![Table(fields)]))]);
    Model { metadata: vec![("TFLITE_METADATA".into(), Bytes::new(root.to_bytes()))], ..model }
}

/// Adds metadata with one field for the first input.
fn described(model: Model, field: (u16, Field)) -> Model {
    with_subgraph(model, vec![(2, List(vec![Table(vec![field])]))])
}

fn union(tag: u8, fields: Vec<(u16, Field)>) -> Field {
    Table(vec![(0, Byte(tag)), (1, Table(fields))])
}

fn named(name: &str) -> Field {
    Table(vec![(0, Text(name.into()))])
}

pub fn normalised(model: Model, mean: &'static [f32], std: &'static [f32]) -> Model {
    described(model, (4, List(vec![union(1, vec![(0, Floats(mean)), (1, Floats(std))])])))
}

/// The first output states that it has a mean of 0 and this deviation.
pub fn with_output_std(model: Model, std: &'static [f32]) -> Model {
    let units = List(vec![union(1, vec![(0, Floats(&[0.0])), (1, Floats(std))])]);
    with_subgraph(model, vec![(3, List(vec![Table(vec![(4, units)])]))])
}

pub fn sampled(model: Model, rate: u32) -> Model {
    described(model, (3, union(4, vec![(0, Word(rate))])))
}

pub fn with_regex_tokenizer(model: Model) -> Model {
    let unit = union(6, vec![(0, Text(r"[^\w\']+".into())), (1, List(vec![named("vocab.txt")]))]);
    described(model, (4, List(vec![unit])))
}

pub fn with_bert_tokenizer(model: Model, inputs: [&str; 3]) -> Model {
    let unit = union(4, vec![(0, List(vec![named("vocab.txt")]))]);
    with_subgraph(model, vec![(2, List(inputs.map(named).into())), (5, List(vec![unit]))])
}

pub fn with_custom(model: Model, name: &str, root: Field) -> Model {
    with_subgraph(
        model,
        vec![(9, List(vec![Table(vec![(0, Text(name.into())), (1, Text(root.to_bytes()))])]))],
    )
}
