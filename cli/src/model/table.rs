//! Reads a few fields of a FlatBuffer by slot. Whatever is missing or damaged reads as absent.

use flintlite_schema::flatbuffer;

/// Vectors may be shared, so a small file could hold very many items.
const MOST_ITEMS: usize = 256;

#[derive(Clone, Copy)]
pub struct Table<'a>(flatbuffer::Table<'a>);

impl<'a> Table<'a> {
    pub fn root(bytes: &'a [u8]) -> Option<Self> {
        flatbuffer::Table::root(bytes).map(Self)
    }

    pub fn byte(self, slot: usize) -> Option<u8> {
        self.0.scalar(slot).filter(|_| self.0.has(slot)).map(u8::from_le_bytes)
    }

    pub fn word(self, slot: usize) -> Option<u32> {
        self.0.scalar(slot).filter(|_| self.0.has(slot)).map(u32::from_le_bytes)
    }

    pub fn flag(self, slot: usize) -> bool {
        self.byte(slot).is_some_and(|byte| byte != 0)
    }

    /// A float32, which is 0 if it is absent.
    pub fn real(self, slot: usize) -> f64 {
        f32::from_bits(self.word(slot).unwrap_or(0)).into()
    }

    pub fn bytes(self, slot: usize) -> Option<&'a [u8]> {
        self.0.string(slot).filter(|_| self.0.has(slot))
    }

    pub fn text(self, slot: usize) -> Option<String> {
        Some(String::from_utf8_lossy(self.bytes(slot)?).into_owned())
    }

    pub fn words(self, slot: usize) -> impl Iterator<Item = u32> {
        self.0.list(slot).unwrap_or_default().iter().take(MOST_ITEMS).map(|&word| u32::from_le_bytes(word))
    }

    pub fn table(self, slot: usize) -> Option<Self> {
        self.0.table(slot).map(Self)
    }

    /// The value of the union whose tag is at `slot`, if that tag is `tag`.
    pub fn union(self, slot: usize, tag: u8) -> Option<Self> {
        self.table(slot + 1).filter(|_| self.byte(slot) == Some(tag))
    }

    pub fn tables(self, slot: usize) -> impl Iterator<Item = Self> {
        self.all_tables(slot).take(MOST_ITEMS)
    }

    /// Without the cap, for a vector that is read once.
    pub fn all_tables(self, slot: usize) -> impl Iterator<Item = Self> {
        self.0.tables(slot).into_iter().flatten().map_while(|table| table.map(Self))
    }
}
