//! Applies a model's rules for characters and spaces.

use crate::charsmap::CharsMap;
use crate::vocabulary::Vocabulary;
use crate::{Error, SPACE, proto};

pub struct Normalizer {
    /// A [`CharsMap`] that has been checked.
    rules: Vec<u8>,
    space: char,
    space_before: bool,
    space_after: bool,
    remove_extra_spaces: bool,
}

impl Normalizer {
    pub fn new(stored: proto::Normalizer, space_is_suffix: bool) -> Result<Self, Error> {
        CharsMap::parse(&stored.charsmap)?;
        Ok(Self {
            space: if stored.escape_spaces() { SPACE } else { ' ' },
            space_before: stored.add_dummy_space() && !space_is_suffix,
            space_after: stored.add_dummy_space() && space_is_suffix,
            remove_extra_spaces: stored.remove_extra_spaces(),
            rules: stored.charsmap,
        })
    }

    pub fn normalize(&self, vocabulary: &Vocabulary, text: &str) -> String {
        let is_extra = |part: &&str| self.remove_extra_spaces && *part == " ";
        let mut parts = self.parts(vocabulary, text).skip_while(is_extra).peekable();
        let mut normalized = String::new();
        if parts.peek().is_none() {
            return normalized;
        }
        normalized.extend(self.space_before.then_some(self.space));
        let mut after_space = true;
        for mut part in parts {
            if self.remove_extra_spaces && after_space {
                part = part.trim_start_matches(' ');
            }
            normalized.extend(part.chars().map(|char| if char == ' ' { self.space } else { char }));
            after_space = part.ends_with(' ') || part.is_empty() && after_space;
        }
        if self.remove_extra_spaces {
            normalized.truncate(normalized.trim_end_matches(self.space).len());
        }
        normalized.extend(self.space_after.then_some(self.space));
        normalized
    }

    /// What each user-defined piece, rule or other character of `text` becomes.
    fn parts<'a>(&'a self, vocabulary: &Vocabulary, mut text: &'a str) -> impl Iterator<Item = &'a str> {
        let rules = CharsMap::parse(&self.rules).expect("it was checked");
        std::iter::from_fn(move || {
            let (len, part) = match vocabulary.user_defined_at(text) {
                Some(len) => (len, &text[..len]),
                None => rules.part_at(text)?,
            };
            text = &text[len..];
            Some(part)
        })
    }
}
