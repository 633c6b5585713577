use flintlite_text::ErrorKind::{Limit, Malformed};
use flintlite_text::{Bundle, Result};

use crate::tiny::files::{JSON_TOKENIZER, packed, tokenizer_json};
use crate::tiny::{END, Tiny};
use crate::{assert_fails, load, with_section};

fn with_json(json: &str) -> Result<Bundle> {
    with_section(JSON_TOKENIZER, packed(json))
}

/// The tokens of a text, between bars.
fn split(bundle: &Bundle, text: &str) -> String {
    let tokenizer = bundle.tokenizer();
    tokenizer.encode(text).unwrap().iter().map(|&id| tokenizer.decode(&[id])).collect::<Vec<_>>().join("|")
}

#[test]
fn both_kinds_give_back_any_text() {
    let text = " Hi\tмир\0 你好<end>👩‍🔬  \r\n";
    let [json, pieces] = [false, true].map(|sentencepiece| load(&Tiny { sentencepiece, ..Tiny::default() }));
    for tokenizer in [json.tokenizer(), pieces.tokenizer()] {
        assert_eq!(tokenizer.decode(&tokenizer.encode(text).unwrap()), text);
        assert_eq!((tokenizer.id("<end>"), tokenizer.id("<end>!")), (Some(END), None));
        assert!(tokenizer.bytes(u32::MAX).is_empty());
    }
    assert_eq!(json.tokenizer().encode(text).unwrap(), pieces.tokenizer().encode(text).unwrap());
}

#[test]
fn white_space_splits_as_in_gpt_2() {
    let bundle = load(&Tiny::default());
    assert_eq!(split(&bundle, "Hi\n\n"), "Hi|\n\n");
    assert_eq!(split(&bundle, "Hi\n\nHi"), "Hi|\n|\n|Hi");
    assert_eq!(split(&bundle, "Hi\n\n\nHi"), "Hi|\n\n|\n|Hi");
}

#[test]
fn the_longest_special_token_wins() {
    let bundle = with_json(&tokenizer_json("").replace("<unk>", "<end>>")).unwrap();
    assert_eq!(split(&bundle, "<end>><end>"), "<end>>|<end>");
}

#[test]
fn a_prompt_is_never_truncated_or_padded() {
    let truncation =
        r#""truncation":{"direction":"Right","max_length":2,"strategy":"LongestFirst","stride":0},"#;
    let padding = r#""padding":{"strategy":{"Fixed":9},"direction":"Right","pad_id":0,"pad_type_id":0,"pad_token":"<pad>"},"#;
    assert_eq!(
        split(&with_json(&tokenizer_json(&[truncation, padding].concat())).unwrap(), "abcd"),
        "a|b|c|d"
    );
}

#[test]
fn a_hostile_tokenizer_is_refused() {
    let sized = |size: u64| {
        with_section(JSON_TOKENIZER, [&size.to_le_bytes(), &packed(&" ".repeat(9999))[8..]].concat())
    };
    assert_fails(sized(1 << 40), Limit, "tokenizer.json: its 1099511627776 bytes pass the limit");
    assert_fails(sized(100), Malformed, "tokenizer.json: it does not unpack to the 100 bytes that it states");
    assert_fails(with_json("[]"), Malformed, "tokenizer.json: ");
    assert_fails(
        with_json(r#"{"model":{"type":"BPE","vocab":{},"merges":[]}}"#),
        Malformed,
        "vocabulary is empty",
    );

    let normalizers = |step: &str, count| {
        let steps = vec![step; count].join(",");
        with_json(&tokenizer_json(&format!(r#""normalizer":{{"type":"Sequence","normalizers":[{steps}]}},"#)))
    };
    let doubling = r#"{"type":"Replace","pattern":{"String":"a"},"content":"aa"}"#;
    assert_fails(normalizers(doubling, 40), Limit, "could make a text over 1024 times longer");
    let backtracking = r#"{"type":"Replace","pattern":{"Regex":"(a|aa)+\\1(?=b)"},"content":""}"#;
    let bundle = normalizers(backtracking, 1).unwrap();
    assert_fails(bundle.tokenizer().encode(&"a".repeat(60)), Limit, "the tokenizer's rules failed");
}
