//! The regex tokenizer: whole words between delimiters, from a vocabulary of `WORD NUMBER` lines.

use std::collections::HashMap;

use anyhow::{Context, Result};
use regex_lite::Regex;

use super::Tokens;

pub fn tokenize(text: &str, delimiter: &str, vocabulary: &str) -> Result<Tokens> {
    let entries = vocabulary.lines().filter_map(|line| line.trim_end().rsplit_once(' '));
    let numbers: HashMap<_, u32> =
        entries.filter_map(|(word, number)| Some((word, number.parse().ok()?))).collect();
    let number = |word: &str| numbers.get(word).copied();
    let delimiter =
        Regex::new(delimiter).with_context(|| format!("the tokenizer's pattern {delimiter:?}"))?;
    // Keyboards type a curly apostrophe, and most vocabularies are in lower case.
    let text = text.replace('\u{2019}', "'");
    let known = |word: &str| number(word).or_else(|| number(&word.to_lowercase())).or(number("<UNKNOWN>"));
    Ok(Tokens {
        opening: number("<START>"),
        body: delimiter
            .split(&text)
            .filter(|word| !word.is_empty())
            .map(|word| known(word).unwrap_or(0))
            .collect(),
        closing: None,
        padding: number("<PAD>").unwrap_or(0),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn words_are_found_in_any_case() {
        let vocabulary = "<PAD> 0\r\n<START> 1\r\n<UNKNOWN> 2\r\nit's 7\r\ngood 5\r\nUS 8\r\nus 9\r\n";
        let tokens = super::tokenize(" It\u{2019}s GOOD, for US!", r"[^\w\']+", vocabulary).unwrap();
        assert_eq!((tokens.opening, tokens.body), (Some(1), vec![7, 5, 2, 8]));
    }
}
