//! Precompiled normalization rules: a Darts double-array trie, whose values point at replacements.

use crate::Error;

/// Bounds both sides of a rule, since a damaged trie may have cycles. NFKC needs 33.
const MOST_RULE_BYTES: usize = 256;

#[derive(Default)]
pub struct CharsMap {
    units: Vec<Unit>,
    /// Each ends with a NUL.
    replacements: String,
}

#[derive(Clone, Copy)]
struct Unit(u32);

impl Unit {
    const IS_LEAF: u32 = 1 << 31;
    const HAS_LEAF: u32 = 1 << 8;
    const WIDE_OFFSET: u32 = 1 << 9;

    fn has_label(self, byte: u8) -> bool {
        self.0 & (Self::IS_LEAF | 0xff) == u32::from(byte)
    }

    /// Its children's place, XORed with its own.
    fn offset(self) -> usize {
        let shift = if self.0 & Self::WIDE_OFFSET == 0 { 0 } else { 8 };
        (self.0 >> 10 << shift) as usize
    }

    fn value(self) -> usize {
        (self.0 & !Self::IS_LEAF) as usize
    }
}

impl CharsMap {
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let parts = || {
            let (len, rest) = bytes.split_first_chunk()?;
            let (trie, replacements) = rest.split_at_checked(u32::from_le_bytes(*len) as usize)?;
            let units = trie.as_chunks().0.iter().map(|&unit| Unit(u32::from_le_bytes(unit))).collect();
            Some(Self { units, replacements: str::from_utf8(replacements).ok()?.into() })
        };
        match bytes {
            [] => Ok(Self::default()),
            _ => parts().ok_or_else(|| Error::Malformed("its normalization rules are damaged".into())),
        }
    }

    /// The longest rule that matches the start of `text`: the bytes that it takes, and what it gives.
    pub fn rule_at(&self, text: &str) -> Option<(usize, &str)> {
        let mut children = self.units.first()?.offset();
        let mut longest = None;
        for (len, byte) in (1..=MOST_RULE_BYTES).zip(text.bytes()) {
            let place = children ^ usize::from(byte);
            let Some(unit) = self.units.get(place).filter(|unit| unit.has_label(byte)) else { break };
            children = place ^ unit.offset();
            if unit.0 & Unit::HAS_LEAF != 0 && text.is_char_boundary(len) {
                longest = Some((len, self.units.get(children)?.value()));
            }
        }
        let (len, start) = longest?;
        let replacement = self.replacements.get(start..)?;
        let end = replacement.bytes().take(MOST_RULE_BYTES).position(|byte| byte == 0)?;
        Some((len, &replacement[..end]))
    }
}
