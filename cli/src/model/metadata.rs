//! The `TFLITE_METADATA` entry.

use flintlite::Model;

use super::table::Table;

/// What the metadata says about an input or output of the main subgraph.
#[derive(Clone, Default)]
pub struct Hints {
    pub name: String,
    pub text: Option<TextRole>,
    pub normalization: Option<Normalization>,
    pub sample_rate: Option<u32>,
    /// The name of an embedded file.
    pub labels: Option<String>,
    /// Where a box has its left, top, right and bottom.
    pub box_order: Option<[usize; 4]>,
}

/// What an input takes of a sentence.
#[derive(Clone)]
pub enum TextRole {
    Tokens(Tokenizer),
    /// 1 for each token, and 0 for padding.
    Mask,
    /// Which sentence each token is from.
    Segments,
}

/// A vocabulary is the name of an embedded file.
#[derive(Clone)]
pub enum Tokenizer {
    Regex { delimiter: String, vocabulary: String },
    WordPiece { vocabulary: String },
    SentencePiece,
}

/// A level of 0 to 255 becomes `(level - mean) / std`. Each list has one number, or one for each channel.
#[derive(Clone)]
pub struct Normalization {
    pub mean: Vec<f32>,
    pub std: Vec<f32>,
}

impl Normalization {
    pub fn apply(&self, channel: usize, level: f64) -> f64 {
        let (mean, std) = self.of_channel(channel);
        (level - mean) / std
    }

    /// The level that a value stands for.
    pub fn undo(&self, channel: usize, value: f64) -> f64 {
        let (mean, std) = self.of_channel(channel);
        value * std + mean
    }

    fn of_channel(&self, channel: usize) -> (f64, f64) {
        let pick = |values: &[f32]| values.get(channel).or(values.first()).map(|&value| f64::from(value));
        (pick(&self.mean).unwrap_or(0.0), pick(&self.std).unwrap_or(1.0))
    }
}

fn root(model: &Model) -> Option<Table<'_>> {
    Table::root(model.metadata("TFLITE_METADATA").filter(|bytes| bytes.get(4..8) == Some(b"M001"))?)
}

/// The texts that describe the whole model, by field name.
pub fn about(model: &Model) -> Vec<(&'static str, String)> {
    let fields = [("name", 0), ("description", 1), ("version", 2), ("author", 4), ("license", 5)];
    fields.into_iter().filter_map(|(name, slot)| Some((name, root(model)?.text(slot)?))).collect()
}

fn main_subgraph(model: &Model) -> Option<Table<'_>> {
    root(model)?.tables(3).next()
}

/// A FlatBuffer of another schema, which the metadata carries under a name.
pub fn custom<'a>(model: &'a Model, name: &str) -> Option<Table<'a>> {
    let entry = main_subgraph(model)?.tables(9).find(|entry| entry.bytes(0) == Some(name.as_bytes()))?;
    Table::root(entry.bytes(1)?)
}

/// For the main subgraph's inputs, and for its outputs.
pub fn hints(model: &Model) -> [Vec<Hints>; 2] {
    let Some(subgraph) = main_subgraph(model) else { return Default::default() };
    let [mut inputs, outputs] =
        [2, 3].map(|slot| subgraph.tables(slot).map(tensor_hints).collect::<Vec<_>>());
    // A tokenizer of the whole subgraph feeds BERT's three inputs, which their names tell apart.
    if let Some(tokenizer) = subgraph.tables(5).find_map(tokenizer) {
        let mut tokens = Some(TextRole::Tokens(tokenizer));
        for input in &mut inputs {
            input.text = match input.name.to_lowercase() {
                name if name.contains("mask") => Some(TextRole::Mask),
                name if name.contains("segment") || name.contains("type") => Some(TextRole::Segments),
                _ => tokens.take(),
            };
        }
    }
    [inputs, outputs]
}

fn tokenizer(unit: Table) -> Option<Tokenizer> {
    const BERT: u8 = 4;
    const SENTENCE_PIECE: u8 = 5;
    const REGEX: u8 = 6;
    let options = unit.table(1)?;
    let file = |slot| options.tables(slot).next()?.text(0);
    match unit.byte(0)? {
        BERT => Some(Tokenizer::WordPiece { vocabulary: file(0)? }),
        SENTENCE_PIECE => Some(Tokenizer::SentencePiece),
        REGEX => Some(Tokenizer::Regex { delimiter: options.text(0)?, vocabulary: file(1)? }),
        _ => None,
    }
}

fn tensor_hints(tensor: Table) -> Hints {
    const NORMALIZATION: u8 = 1;
    const BOUNDING_BOX: u8 = 3;
    const AUDIO: u8 = 4;
    const AXIS_LABELS: u8 = 2;
    const VALUE_LABELS: u8 = 3;
    let content = |tag| tensor.table(3)?.union(0, tag);
    let floats = |table: Table, slot| table.words(slot).map(f32::from_bits).collect();
    let normalization = tensor.tables(4).find_map(|unit| unit.union(0, NORMALIZATION));
    let labels = tensor.tables(6).find(|file| matches!(file.byte(2), Some(AXIS_LABELS | VALUE_LABELS)));
    let order = |boxes: Table| boxes.words(0).map(|index| index as usize % 4).collect::<Vec<_>>();
    Hints {
        name: tensor.text(0).unwrap_or_default(),
        text: tensor.tables(4).find_map(tokenizer).map(TextRole::Tokens),
        normalization: normalization
            .map(|options| Normalization { mean: floats(options, 0), std: floats(options, 1) }),
        sample_rate: content(AUDIO).and_then(|audio| audio.word(0)),
        labels: labels.and_then(|file| file.text(0)),
        box_order: content(BOUNDING_BOX).map(|boxes| order(boxes).try_into().unwrap_or([0, 1, 2, 3])),
    }
}
