//! The custom options of a Flex op: a `NodeDef` inside a FlexBuffer.

/// Add attributes, then take the [`Attributes::bytes`].
#[derive(Clone, Default)]
pub struct Attributes(Vec<u8>);

fn varint(value: u64) -> Vec<u8> {
    match value >> 7 {
        0 => vec![value as u8],
        rest => [vec![value as u8 | 0x80], varint(rest)].concat(),
    }
}

fn delimited(field: u8, bytes: &[u8]) -> Vec<u8> {
    [&[field << 3 | 2], &varint(bytes.len() as u64)[..], bytes].concat()
}

impl Attributes {
    pub fn text(self, name: &str, value: &str) -> Self {
        self.data(name, value.as_bytes())
    }

    pub fn data(self, name: &str, value: &[u8]) -> Self {
        self.with(name, &delimited(2, value))
    }

    pub fn texts(self, name: &str, values: &[&str]) -> Self {
        let items: Vec<_> = values.iter().flat_map(|value| delimited(2, value.as_bytes())).collect();
        self.with(name, &delimited(1, &items))
    }

    pub fn int(self, name: &str, value: i64) -> Self {
        self.with(name, &[vec![3 << 3], varint(value as u64)].concat())
    }

    pub fn float(self, name: &str, value: f32) -> Self {
        self.with(name, &[&[4 << 3 | 5], &value.to_le_bytes()[..]].concat())
    }

    pub fn flag(self, name: &str, value: bool) -> Self {
        self.with(name, &[5 << 3, value.into()])
    }

    pub fn ints(self, name: &str, values: &[i64]) -> Self {
        let packed: Vec<_> = values.iter().flat_map(|&value| varint(value as u64)).collect();
        self.with(name, &delimited(1, &delimited(3, &packed)))
    }

    pub fn floats(self, name: &str, values: &[f32]) -> Self {
        self.with(name, &delimited(1, &delimited(4, bytemuck::cast_slice(values))))
    }

    fn with(mut self, name: &str, value: &[u8]) -> Self {
        self.0.extend(delimited(5, &[delimited(1, name.as_bytes()), delimited(2, value)].concat()));
        self
    }

    /// A vector of two strings, with offsets of one byte.
    pub fn bytes(&self) -> Vec<u8> {
        let node = [&delimited(2, b"Op")[..], &self.0].concat();
        let len = u8::try_from(node.len() + 6).expect("attributes that fit a narrow FlexBuffer") - 6;
        [b"\x02Op\0", &[len][..], &node, &[0, 2, len + 6, len + 3, 0x14, 0x14, 4, 0x28, 1]].concat()
    }
}
