//! BERT's tokenizer: words and punctuation, each as the longest pieces that the vocabulary's lines hold.

use std::collections::HashMap;

use anyhow::{Context, Result};
use unicode_normalization::UnicodeNormalization;
use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory};

use super::Tokens;

/// A longer word is unknown.
const MOST_WORD_CHARS: usize = 100;

pub fn tokenize(text: &str, vocabulary: &str) -> Result<Tokens> {
    let numbers: HashMap<_, u32> = vocabulary.lines().zip(0..).collect();
    let special =
        |name: &str| numbers.get(name).copied().with_context(|| format!("the vocabulary has no {name}"));
    let unknown = special("[UNK]")?;
    // An uncased vocabulary has capitals only in its special tokens, and no accents.
    let is_cased = numbers.keys().any(|piece| piece.starts_with(|c: char| c.is_ascii_uppercase()));
    let text: String = match is_cased {
        true => text.nfc().collect(),
        false => text
            .to_lowercase()
            .nfd()
            .filter(|c| c.general_category() != GeneralCategory::NonspacingMark)
            .collect(),
    };
    let spaced = spaced(&text);
    let body =
        spaced.split_whitespace().flat_map(|word| pieces(word, &numbers).unwrap_or_else(|| vec![unknown]));
    Ok(Tokens {
        opening: Some(special("[CLS]")?),
        body: body.collect(),
        closing: Some(special("[SEP]")?),
        padding: special("[PAD]").unwrap_or(0),
    })
}

/// With spaces round each mark of punctuation and each Chinese character, and without control characters.
fn spaced(text: &str) -> String {
    let mut spaced = String::new();
    for c in text.chars() {
        let is_chinese = matches!(c, '\u{3400}'..='\u{4dbf}' | '\u{4e00}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{2fa1f}');
        if is_chinese
            || c.is_ascii_punctuation()
            || c.general_category_group() == GeneralCategoryGroup::Punctuation
        {
            spaced.extend([' ', c, ' ']);
        } else if c.is_whitespace()
            || !matches!(c.general_category(), GeneralCategory::Control | GeneralCategory::Format)
        {
            spaced.push(c);
        }
    }
    spaced
}

fn pieces(word: &str, numbers: &HashMap<&str, u32>) -> Option<Vec<u32>> {
    let mut rest = Some(word).filter(|word| word.chars().count() <= MOST_WORD_CHARS)?;
    let mut pieces = Vec::new();
    while !rest.is_empty() {
        let prefix = if pieces.is_empty() { "" } else { "##" };
        let mut ends = rest.char_indices().rev().map(|(at, c)| at + c.len_utf8());
        let (end, number) =
            ends.find_map(|end| Some((end, *numbers.get(&*format!("{prefix}{}", &rest[..end]))?)))?;
        pieces.push(number);
        rest = &rest[end..];
    }
    Some(pieces)
}

#[cfg(test)]
mod tests {
    fn pieces(text: &str, vocabulary: &str) -> String {
        let lines: Vec<_> = vocabulary.split(' ').collect();
        let tokens = super::tokenize(text, &lines.join("\n")).unwrap();
        tokens.body.iter().map(|&number| lines[number as usize]).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn words_split_into_their_longest_pieces() {
        let uncased = "[PAD] [UNK] [CLS] [SEP] un ##a ##aff ##able cafe , 中";
        assert_eq!(
            pieces("Unaff\u{200b}able,CAFÉ\tunx 中文", uncased),
            "un ##aff ##able , cafe [UNK] 中 [UNK]"
        );
        assert_eq!(pieces("Café cafe", &format!("{uncased} Café")), "Café cafe");
    }
}
