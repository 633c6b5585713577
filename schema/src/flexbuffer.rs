//! A FlexBuffers reader for custom options. Bad bytes give `None`, never a panic.

/// One value in a FlexBuffer.
#[derive(Clone, Copy, Debug)]
pub struct Flex<'a> {
    bytes: &'a [u8],
    /// Where the value is, or the offset back to it.
    position: usize,
    /// The width of what is at `position`.
    width: usize,
    /// The value's type, above two bits that give the width of what an offset points to.
    packed: u8,
}

const INT: u8 = 1;
const UINT: u8 = 2;
const FLOAT: u8 = 3;
const KEY: u8 = 4;
const STRING: u8 = 5;
const INDIRECT: std::ops::RangeInclusive<u8> = 6..=8;
const MAP: u8 = 9;
const VECTOR: u8 = 10;
const TYPED_VECTOR: std::ops::RangeInclusive<u8> = 11..=15;
const BLOB: u8 = 25;
const BOOL: u8 = 26;

impl<'a> Flex<'a> {
    pub fn root(bytes: &'a [u8]) -> Option<Self> {
        let [rest @ .., packed, width] = bytes else { return None };
        let width = usize::from(*width);
        Some(Self { bytes, position: rest.len().checked_sub(width)?, width, packed: *packed })
    }

    /// A map's value for `key`.
    pub fn get(self, key: &str) -> Option<Self> {
        let (start, width) = self.target().filter(|_| self.kind() == MAP)?;
        let keys_at = start.checked_sub(3 * width)?;
        let keys = self.follow(keys_at, width)?;
        let key_width = self.uint(keys_at + width, width)?.clamp(1, 8) as usize;
        for index in 0..self.count()? {
            let stored = self.bytes.get(self.follow(keys + index * key_width, key_width)?..)?;
            if stored.strip_prefix(key.as_bytes()).is_some_and(|rest| rest.first() == Some(&0)) {
                return self.at(index);
            }
        }
        None
    }

    /// The length of a vector, a map or a string.
    pub fn count(self) -> Option<usize> {
        let (start, width) = self.target()?;
        let count = usize::try_from(self.uint(start.checked_sub(width)?, width)?).ok()?;
        (count <= self.bytes.len()).then_some(count)
    }

    /// An element of a vector.
    pub fn at(self, index: usize) -> Option<Self> {
        let (start, width) = self.target()?;
        let count = self.count().filter(|&count| index < count)?;
        let packed = match self.kind() {
            MAP | VECTOR => *self.bytes.get(count.checked_mul(width)?.checked_add(start + index)?)?,
            kind if TYPED_VECTOR.contains(&kind) => (kind - TYPED_VECTOR.start() + INT) << 2,
            _ => return None,
        };
        Some(Self { position: index.checked_mul(width)?.checked_add(start)?, width, packed, ..self })
    }

    /// A number or a boolean as an integer.
    pub fn int(self) -> Option<i64> {
        let (kind, bits, width) = self.scalar()?;
        match kind {
            INT => Some((bits as i64) << (64 - 8 * width) >> (64 - 8 * width)),
            UINT | BOOL => Some(bits as i64),
            FLOAT => self.float().map(|float| float as i64),
            _ => None,
        }
    }

    pub fn float(self) -> Option<f64> {
        match self.scalar()? {
            (FLOAT, bits, 4) => Some(f32::from_bits(bits as u32).into()),
            (FLOAT, bits, 8) => Some(f64::from_bits(bits)),
            (FLOAT, ..) => None,
            _ => self.int().map(|int| int as f64),
        }
    }

    /// The bytes of a string, a key or a blob.
    pub fn text(self) -> Option<&'a [u8]> {
        let rest = self.bytes.get(self.target()?.0..)?;
        match self.kind() {
            STRING | BLOB => rest.get(..self.count()?),
            KEY => rest.split(|&byte| byte == 0).next(),
            _ => None,
        }
    }

    fn kind(self) -> u8 {
        self.packed >> 2
    }

    fn scalar(self) -> Option<(u8, u64, usize)> {
        if INDIRECT.contains(&self.kind()) {
            let (start, width) = self.target()?;
            return Some((self.kind() - INDIRECT.start() + INT, self.uint(start, width)?, width));
        }
        Some((self.kind(), self.uint(self.position, self.width)?, self.width))
    }

    fn target(self) -> Option<(usize, usize)> {
        Some((self.follow(self.position, self.width)?, 1 << (self.packed & 3)))
    }

    fn follow(self, position: usize, width: usize) -> Option<usize> {
        position.checked_sub(usize::try_from(self.uint(position, width)?).ok()?)
    }

    fn uint(self, position: usize, width: usize) -> Option<u64> {
        let bytes = self.bytes.get(position..)?.get(..width).filter(|_| matches!(width, 1 | 2 | 4 | 8))?;
        Some(bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }
}

#[cfg(test)]
mod tests {
    use super::Flex;

    /// What Python's `flexbuffers` writes for the values below.
    const MAP: &[u8] = &[
        99, 111, 117, 110, 116, 0, 110, 97, 109, 101, 0, 2, 97, 98, 0, 111, 110, 0, 114, 97, 116, 101, 0,
        115, 105, 122, 101, 115, 0, 2, 1, 2, 4, 4, 5, 35, 30, 22, 20, 16, 5, 0, 0, 0, 1, 0, 0, 0, 5, 0, 0, 0,
        212, 254, 255, 255, 44, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 63, 38, 0, 0, 0, 6, 20, 106, 14, 40, 25, 38, 1,
    ];

    fn read(bytes: &[u8]) -> Option<(i64, &[u8], i64, f64, i64)> {
        let get = |key| Flex::root(bytes)?.get(key);
        Some((
            get("count")?.int()?,
            get("name")?.text()?,
            get("on")?.int()?,
            get("rate")?.float()?,
            get("sizes")?.at(1)?.int()?,
        ))
    }

    #[test]
    fn a_map_gives_each_kind_of_value_by_its_whole_key() {
        assert_eq!(read(MAP), Some((-300, &b"ab"[..], 1, 0.5, 2)));
        assert!(["coun", "counts", ""].iter().all(|key| Flex::root(MAP).unwrap().get(key).is_none()));
    }

    #[test]
    fn any_change_of_one_byte_reads_as_something_or_nothing() {
        let changed = |(at, byte)| read(&[&MAP[..at], &[byte], &MAP[at + 1..]].concat()).is_none();
        let changes = (0..MAP.len()).flat_map(|at| (0..=255).map(move |byte| (at, byte)));
        assert!(changes.filter(|&change| changed(change)).count() > 1000);
    }
}
