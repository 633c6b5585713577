//! Reads a few fields of a FlatBuffer by slot. Whatever is missing or damaged reads as absent.

/// Vectors may be shared, so a small file could hold very many items.
const MOST_ITEMS: usize = 256;

#[derive(Clone, Copy)]
pub struct Table<'a> {
    bytes: &'a [u8],
    start: usize,
}

impl<'a> Table<'a> {
    pub fn root(bytes: &'a [u8]) -> Option<Self> {
        Self { bytes, start: 0 }.table_at(0)
    }

    pub fn byte(self, slot: usize) -> Option<u8> {
        self.bytes.get(self.field(slot)?).copied()
    }

    pub fn word(self, slot: usize) -> Option<u32> {
        self.read(self.field(slot)?).map(u32::from_le_bytes)
    }

    pub fn flag(self, slot: usize) -> bool {
        self.byte(slot).is_some_and(|byte| byte != 0)
    }

    /// A float32, which is 0 if it is absent.
    pub fn real(self, slot: usize) -> f64 {
        f32::from_bits(self.word(slot).unwrap_or(0)).into()
    }

    pub fn bytes(self, slot: usize) -> Option<&'a [u8]> {
        let (start, len) = self.vector(slot)?;
        self.bytes.get(start..)?.get(..len)
    }

    pub fn text(self, slot: usize) -> Option<String> {
        Some(String::from_utf8_lossy(self.bytes(slot)?).into_owned())
    }

    pub fn words(self, slot: usize) -> impl Iterator<Item = u32> {
        self.items(slot).take(MOST_ITEMS).filter_map(move |at| self.read(at).map(u32::from_le_bytes))
    }

    pub fn table(self, slot: usize) -> Option<Self> {
        self.table_at(self.field(slot)?)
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
        self.items(slot).map_while(move |at| self.table_at(at))
    }

    /// Where the 4-byte items of a vector are.
    fn items(self, slot: usize) -> impl Iterator<Item = usize> {
        let (start, len) = self.vector(slot).unwrap_or_default();
        (start..self.bytes.len()).step_by(4).take(len)
    }

    fn vector(self, slot: usize) -> Option<(usize, usize)> {
        let at = self.follow(self.field(slot)?)?;
        let len = u32::from_le_bytes(self.read(at)?);
        Some((at + 4, len as usize))
    }

    fn field(self, slot: usize) -> Option<usize> {
        let back = i32::from_le_bytes(self.read(self.start)?);
        let vtable = self.start.checked_add_signed(back.checked_neg()? as isize)?;
        let entry = |index: usize| self.read(vtable.checked_add(2 * index)?).map(u16::from_le_bytes);
        let listed = 2 * (slot + 2) < entry(0)?.into();
        entry(slot + 2).filter(|&offset| listed && offset != 0).map(|offset| self.start + usize::from(offset))
    }

    fn table_at(self, at: usize) -> Option<Self> {
        Some(Self { start: self.follow(at)?, ..self })
    }

    fn follow(self, at: usize) -> Option<usize> {
        at.checked_add(u32::from_le_bytes(self.read(at)?) as usize)
    }

    fn read<const N: usize>(self, at: usize) -> Option<[u8; N]> {
        self.bytes.get(at..)?.first_chunk().copied()
    }
}
