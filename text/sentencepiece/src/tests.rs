use prost::Message;

use crate::{SentencePiece, proto};

const NORMAL: i32 = 1;
const UNKNOWN: i32 = 2;
const CONTROL: i32 = 3;
const USER_DEFINED: i32 = 4;
const UNUSED: i32 = 5;
const BYTE: i32 = 6;

fn piece(text: &str, score: f32, kind: i32) -> proto::Piece {
    proto::Piece { text: text.into(), score, kind: Some(kind) }
}

fn model(model_type: i32, pieces: &[(&str, f32, i32)]) -> proto::Model {
    let mut all =
        vec![piece("<unk>", 0.0, UNKNOWN), piece("</s>", 0.0, CONTROL), piece("<turn>", 0.0, USER_DEFINED)];
    all.extend(["▁", "a", "b", "c"].map(|text| piece(text, -9.0, NORMAL)));
    all.extend(pieces.iter().map(|&(text, score, kind)| piece(text, score, kind)));
    let trainer = proto::Trainer { model_type: Some(model_type), ..Default::default() };
    proto::Model { pieces: all, trainer: Some(trainer), normalizer: None }
}

fn load(model: &proto::Model) -> SentencePiece {
    SentencePiece::parse(&model.encode_to_vec()).unwrap()
}

fn spell(model: &SentencePiece, ids: Vec<u32>) -> String {
    ids.iter().map(|&id| &*model.piece(id).unwrap().text).collect::<Vec<_>>().join(" ")
}

fn pieces(model: &proto::Model, text: &str) -> String {
    let model = load(model);
    spell(&model, model.encode(text))
}

/// Rules with the one that replaces `x` by `ab`.
fn charsmap() -> Vec<u8> {
    let mut units = [0u32; 256];
    units[usize::from(b'x')] = u32::from(b'x') | 1 << 8 | 1 << 10;
    units[usize::from(b'x') ^ 1] = 1 << 31;
    let trie = units.iter().flat_map(|unit| unit.to_le_bytes());
    1024u32.to_le_bytes().into_iter().chain(trie).chain(*b"ab\0").collect()
}

#[test]
fn bpe_merges_the_best_pair_first_and_then_the_leftmost() {
    let model = model(proto::BPE, &[("ab", -2.0, NORMAL), ("bc", -1.0, NORMAL), ("aa", -3.0, NORMAL)]);
    assert_eq!(pieces(&model, "abc ab aaa"), "▁ a bc ▁ ab ▁ aa a");
}

#[test]
fn bpe_merges_through_unused_pieces_but_never_ends_with_one() {
    let model = model(proto::BPE, &[("ab", -1.0, UNUSED), ("abc", -2.0, NORMAL)]);
    assert_eq!(pieces(&model, "abcab"), "▁ abc a b");
}

#[test]
fn unigram_takes_the_best_path_and_not_the_longest_piece() {
    let model = model(proto::UNIGRAM, &[("▁ab", -5.0, NORMAL), ("▁a", -3.0, NORMAL), ("bc", -3.0, NORMAL)]);
    assert_eq!(pieces(&model, "abc ab"), "▁a bc ▁ab");
}

#[test]
fn user_defined_pieces_stay_whole_and_unknown_runs_are_one_piece() {
    for model_type in [proto::BPE, proto::UNIGRAM] {
        let model = model(model_type, &[]);
        assert_eq!(pieces(&model, "a<turn>b</s>c"), "▁ a <turn> b <unk> c");
        let model = load(&model);
        assert_eq!(spell(&model, model.encode_with_controls("a</s></s>b")), "▁ a </s> </s> ▁ b");
    }
}

#[test]
fn unknown_characters_fall_back_to_bytes() {
    let mut model = model(proto::BPE, &[]);
    model.trainer.as_mut().unwrap().byte_fallback = true;
    let fault = SentencePiece::parse(&model.encode_to_vec()).err().unwrap();
    assert_eq!(fault.to_string(), "it lacks the piece <0x00>");
    model.pieces.extend((0..=255).map(|byte| piece(&format!("<0x{byte:02X}>"), 0.0, BYTE)));
    assert_eq!(pieces(&model, "aé"), "▁ a <0xC3> <0xA9>");
    let model = load(&model);
    let bytes: Vec<u8> = model.encode("a é").into_iter().flat_map(|id| model.surface(id).unwrap()).collect();
    assert_eq!(bytes, " a é".as_bytes());
}

#[test]
fn normalization_follows_the_model() {
    let mut model = model(proto::UNIGRAM, &[]);
    assert_eq!(pieces(&model, "  a   b "), "▁ a ▁ b");
    assert_eq!(pieces(&model, "   "), "");
    model.trainer.as_mut().unwrap().space_is_suffix = true;
    assert_eq!(pieces(&model, "a b"), "a ▁ b ▁");
    model.normalizer = Some(proto::Normalizer {
        charsmap: charsmap(),
        add_dummy_space: Some(false),
        remove_extra_spaces: Some(false),
        escape_spaces: None,
    });
    assert_eq!(pieces(&model, "  xc "), "▁ ▁ a b c ▁");
}

#[test]
fn a_damaged_model_is_refused_or_encodes_to_its_own_ids() {
    for model_type in [proto::BPE, proto::UNIGRAM] {
        let mut model = model(model_type, &[("ab", -1.0, UNUSED), ("abc", -2.0, NORMAL)]);
        model.normalizer = Some(proto::Normalizer { charsmap: charsmap(), ..Default::default() });
        let bytes = model.encode_to_vec();
        for (at, flip) in (0..bytes.len()).flat_map(|at| [(at, 0x01), (at, 0x80)]) {
            let mut damaged = bytes.clone();
            damaged[at] ^= flip;
            let Ok(model) = SentencePiece::parse(&damaged) else { continue };
            assert!(
                model.encode_with_controls("x abc é\0</s>ab").iter().all(|&id| model.piece(id).is_some())
            );
        }
    }
}
