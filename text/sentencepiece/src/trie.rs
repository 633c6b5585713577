//! A Darts double-array trie, read in place. A damaged one may have cycles, so callers bound their keys.

#[derive(Clone, Copy)]
pub struct Trie<'a>(pub &'a [[u8; 4]]);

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

    fn value(self) -> u32 {
        self.0 & !Self::IS_LEAF
    }
}

impl Trie<'_> {
    fn unit(self, place: usize) -> Option<Unit> {
        self.0.get(place).map(|&bytes| Unit(u32::from_le_bytes(bytes)))
    }

    /// The length and value of each key that starts `text`, shortest first, up to `most_bytes`.
    pub fn prefixes(self, text: &[u8], most_bytes: usize) -> impl Iterator<Item = (usize, u32)> {
        let mut children = self.unit(0).map_or(0, Unit::offset);
        let descend = move |(len, &byte): (usize, &u8)| {
            let place = children ^ usize::from(byte);
            let unit = self.unit(place).filter(|unit| unit.has_label(byte))?;
            children = place ^ unit.offset();
            let leaf = self.unit(children).filter(|_| unit.0 & Unit::HAS_LEAF != 0);
            Some(leaf.map(|leaf| (len, leaf.value())))
        };
        (1..=most_bytes).zip(text).map_while(descend).flatten()
    }
}
