//! Precompiled normalization rules: a trie, whose values point at replacements.

use crate::Error;
use crate::trie::Trie;

/// Bounds both sides of a rule. NFKC needs 33.
const MOST_RULE_BYTES: usize = 256;

#[derive(Clone, Copy)]
pub struct CharsMap<'a> {
    pub trie: Trie<'a>,
    /// Each ends with a NUL.
    pub replacements: &'a [u8],
}

impl<'a> CharsMap<'a> {
    /// The trie's length in bytes, the trie, and the replacements; or nothing, for no rules.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        let parts = match bytes.split_first_chunk() {
            Some((len, rest)) => rest.split_at_checked(u32::from_le_bytes(*len) as usize),
            None => bytes.is_empty().then_some((bytes, bytes)),
        };
        let (trie, replacements) =
            parts.ok_or_else(|| Error::Malformed("its normalization rules are damaged".into()))?;
        Ok(Self { trie: Trie(trie.as_chunks().0), replacements })
    }

    /// How many bytes at the start of `text` become what, by the longest rule. Without one, a character stays.
    pub fn part_at(self, text: &'a str) -> Option<(usize, &'a str)> {
        let first = text.chars().next()?.len_utf8();
        self.rule_at(text).or(Some((first, &text[..first])))
    }

    fn rule_at(self, text: &str) -> Option<(usize, &'a str)> {
        let rules = self.trie.prefixes(text.as_bytes(), MOST_RULE_BYTES);
        let (len, start) = rules.filter(|&(len, _)| text.is_char_boundary(len)).last()?;
        let replacement = self.replacements.get(start as usize..)?;
        let end = replacement.iter().take(MOST_RULE_BYTES).position(|&byte| byte == 0)?;
        Some((len, str::from_utf8(&replacement[..end]).ok()?))
    }
}
