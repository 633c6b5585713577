//! Makes tiny bundles, whose model recites a script.
//!
//! Each token has one successor, and token `v` gets the logit `checksum - (v - successor)²`. The checksum depends on
//! every earlier token and its position, through two layers of cache, so any fault in the cache shows in the logits.

pub mod files;
pub mod graph;

use files::{Section, bytes, number, text};
use graph::Layout;

pub const PAD: u32 = 0;
pub const START: u32 = 1;
pub const END: u32 = 2;
/// The first ids. Those of the bytes follow, and then those of [`WORDS`].
pub const SPECIALS: [&str; 4] = ["<pad>", "<s>", "<end>", "<unk>"];
pub const WORDS: [&str; 2] = ["Hi", "\n\n"];
pub const VOCABULARY: usize = SPECIALS.len() + 256 + WORDS.len();

/// What follows a line break. The model spells "Hi" as two tokens, and the tokenizer as one.
pub const ANSWER: &str = "Hi é🙂!";
/// What it repeats without end.
const CYCLE: &str = "abcdefgha";

pub const TEMPLATE: &str = "\
{% for message in messages %}
{{ message.role }}:
{{ message.content }}{{ eos_token }}
{% endfor %}
{% if add_generation_prompt %}
assistant:
{% endif %}";

pub fn byte_id(byte: u8) -> u32 {
    SPECIALS.len() as u32 + u32::from(byte)
}

/// Whatever the script does not go on from is followed by [`END`].
pub fn successor(id: u32) -> u32 {
    let scripts = [format!("\n{ANSWER}"), CYCLE.into()];
    let mut pairs = scripts.iter().flat_map(|script| script.as_bytes().windows(2));
    pairs.find(|pair| byte_id(pair[0]) == id).map_or(END, |pair| byte_id(pair[1]))
}

#[derive(Clone)]
pub struct Tiny {
    pub layout: Layout,
    pub sentencepiece: bool,
    pub external_weights: bool,
    pub template: String,
    /// Further fields of `LlmMetadata`.
    pub metadata: Vec<u8>,
}

impl Default for Tiny {
    fn default() -> Self {
        Self {
            layout: Layout::default(),
            sentencepiece: false,
            external_weights: false,
            template: TEMPLATE.into(),
            metadata: Vec::new(),
        }
    }
}

impl Tiny {
    pub fn sections(&self) -> Vec<Section> {
        let tokenizer = match self.sentencepiece {
            true => Section::new(files::SENTENCEPIECE, files::sentencepiece(&[])),
            false => Section::new(files::JSON_TOKENIZER, files::packed(&files::tokenizer_json(""))),
        };
        let mut sections = vec![Section::new(files::METADATA, self.llm_metadata()), tokenizer];
        for (name, model) in self.layout.models() {
            if self.external_weights {
                let mut weights = Vec::new();
                let file = model.to_bytes_with_external("tflite_weights", &mut weights);
                sections.extend([
                    Section::named(files::MODEL, name, file),
                    Section::named(files::WEIGHTS, name, weights),
                ]);
            } else {
                sections.push(Section::named(files::MODEL, name, model.to_bytes()));
            }
        }
        let masks = bytes(3, &number(3, graph::WINDOW as u64));
        sections.push(Section::new(files::EXECUTOR_METADATA, bytes(1, &masks)));
        sections
    }

    pub fn litertlm(&self) -> Vec<u8> {
        files::litertlm(&self.sections())
    }

    pub fn llm_metadata(&self) -> Vec<u8> {
        let start = bytes(1, &text(2, "<s>"));
        let stop = bytes(2, &bytes(1, &number(1, END.into())));
        [start, stop, text(7, &self.template), self.metadata.clone()].concat()
    }
}
