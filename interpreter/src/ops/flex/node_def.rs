//! A Flex op's attributes. Its custom options are a FlexBuffer of two strings: the op's name, and
//! a TensorFlow `NodeDef` in the Protocol Buffers wire format.

use flintlite_schema::flexbuffer::Flex;

use crate::Result;

// Field numbers of `NodeDef`, of an entry in its map of attributes, and of `AttrValue`.
const ATTRIBUTE: u64 = 5;
const KEY: u64 = 1;
const VALUE: u64 = 2;
const LIST: u64 = 1;
const TEXT: u64 = 2;
const INT: u64 = 3;
const FLOAT: u64 = 4;
const FLAG: u64 = 5;

/// Each getter gives `None` for an attribute that is absent, or of another kind.
#[derive(Clone, Copy)]
pub(crate) struct NodeDef<'a>(Message<'a>);

impl<'a> NodeDef<'a> {
    /// Empty options have no attributes.
    pub fn parse(options: &'a [u8]) -> Result<Self> {
        if options.is_empty() {
            return Ok(Self(Message(&[])));
        }
        let message = Flex::root(options).and_then(|root| root.at(1)?.text()).map(Message);
        let whole = |mut message: Message| message.by_ref().last().is_some() && message.0.is_empty();
        let message = message.filter(|&message| whole(message));
        message.map(Self).ok_or_else(|| error!(Malformed, "its options hold no TensorFlow NodeDef"))
    }

    pub fn int(self, name: &str) -> Option<i64> {
        self.attribute(name)?.number(INT).map(|bits| bits as i64)
    }

    /// An integer that must fit 32 bits.
    pub fn int_or(self, name: &str, default: i32) -> Result<i32> {
        let value = self.int(name).unwrap_or(default.into());
        value
            .try_into()
            .map_err(|_| error!(Malformed, "the attribute {name} is {value}, which is past 32 bits"))
    }

    pub fn has(self, name: &str) -> bool {
        self.attribute(name).is_some()
    }

    /// Checks that the op has its axes in this order, which is its default.
    pub fn check_format(self, order: &str) -> Result<()> {
        let format = self.text("data_format").unwrap_or(order);
        ensure!(format == order, Unsupported, "it has the data format {format:?}");
        Ok(())
    }

    pub fn float(self, name: &str) -> Option<f32> {
        self.attribute(name)?.number(FLOAT).map(|bits| f32::from_bits(bits as u32))
    }

    /// An absent flag is false.
    pub fn flag(self, name: &str) -> bool {
        self.attribute(name).and_then(|value| value.number(FLAG)).is_some_and(|bits| bits != 0)
    }

    pub fn text(self, name: &str) -> Option<&'a str> {
        str::from_utf8(self.bytes(name)?).ok()
    }

    pub fn bytes(self, name: &str) -> Option<&'a [u8]> {
        Some(self.attribute(name)?.part(TEXT)?.0)
    }

    #[cfg(feature = "text")]
    pub fn texts(self, name: &str) -> Vec<&'a str> {
        let list = self.attribute(name).and_then(|value| value.part(LIST)).into_iter();
        list.flat_map(|list| list.parts(TEXT)).map_while(|text| str::from_utf8(text.0).ok()).collect()
    }

    /// A list that must hold `N` integers.
    pub fn ints<const N: usize>(self, name: &str) -> Result<[i64; N]> {
        let values = self.int_list(name);
        values.try_into().map_err(|_| error!(Malformed, "the attribute {name} must list {N} integers"))
    }

    pub fn int_list(self, name: &str) -> Vec<i64> {
        self.numbers(name, INT, Message::varint).into_iter().map(|bits| bits as i64).collect()
    }

    pub fn floats(self, name: &str) -> Vec<f32> {
        let all = self.numbers(name, FLOAT, |packed| packed.fixed(4));
        all.into_iter().map(|bits| f32::from_bits(bits as u32)).collect()
    }

    /// A list's numbers of one kind, packed or not.
    fn numbers(self, name: &str, kind: u64, unpack: fn(&mut Message<'a>) -> Option<u64>) -> Vec<u64> {
        let mut values = Vec::new();
        for (number, field) in self.attribute(name).and_then(|value| value.part(LIST)).into_iter().flatten() {
            match field {
                _ if number != kind => {}
                Field::Number(bits) => values.push(bits),
                Field::Bytes(mut packed) => values.extend(std::iter::from_fn(|| unpack(&mut packed))),
            }
        }
        values
    }

    fn attribute(self, name: &str) -> Option<Message<'a>> {
        let named = |entry: &Message| entry.part(KEY).is_some_and(|key| key.0 == name.as_bytes());
        self.0.parts(ATTRIBUTE).filter(named).last()?.part(VALUE)
    }
}

/// The fields still to be read, with their numbers. They end early at one that is broken.
#[derive(Clone, Copy)]
struct Message<'a>(&'a [u8]);

enum Field<'a> {
    Number(u64),
    Bytes(Message<'a>),
}

impl<'a> Message<'a> {
    fn number(self, wanted: u64) -> Option<u64> {
        self.fold(None, |last, field| match field {
            (number, Field::Number(bits)) if number == wanted => Some(bits),
            _ => last,
        })
    }

    fn parts(self, wanted: u64) -> impl Iterator<Item = Self> {
        self.filter_map(move |field| match field {
            (number, Field::Bytes(part)) if number == wanted => Some(part),
            _ => None,
        })
    }

    fn part(self, wanted: u64) -> Option<Self> {
        self.parts(wanted).last()
    }

    fn varint(&mut self) -> Option<u64> {
        let last = self.0.iter().take(10).position(|byte| byte & 0x80 == 0)?;
        let bytes = self.0.split_off(..=last)?;
        Some(bytes.iter().rev().fold(0, |value, &byte| value << 7 | u64::from(byte & 0x7f)))
    }

    fn fixed(&mut self, len: usize) -> Option<u64> {
        Some(self.0.split_off(..len)?.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }
}

impl<'a> Iterator for Message<'a> {
    type Item = (u64, Field<'a>);

    fn next(&mut self) -> Option<Self::Item> {
        let mut rest = *self;
        let tag = rest.varint()?;
        let field = match tag & 7 {
            0 => Field::Number(rest.varint()?),
            1 => Field::Number(rest.fixed(8)?),
            2 => {
                let len = usize::try_from(rest.varint()?).ok()?;
                Field::Bytes(Self(rest.0.split_off(..len)?))
            }
            5 => Field::Number(rest.fixed(4)?),
            _ => return None,
        };
        *self = rest;
        Some((tag >> 3, field))
    }
}

#[cfg(test)]
mod tests {
    use super::NodeDef;

    /// As TensorFlow 2.22's converter writes it.
    const POOL: &[u8] = b"\tMaxPool3D\x00\x96\x12\tMaxPool3D\x1a\x00*\x12\n\x07padding\x12\x07\x12\x05VALID\
        *\x14\n\x07strides\x12\t\n\x07\x1a\x05\x01\x02\x02\x02\x01*\x07\n\x01T\x12\x020\x01\
        *\x12\n\x05ksize\x12\t\n\x07\x1a\x05\x01\x02\x02\x02\x01*\x16\n\x0bdata_format\x12\x07\x12\x05NDHWC\
        2(\n\tMaxPool3D\x12\x1b__inference_<lambda>_125900\x00\x02\xa3\x99\x14\x14\x04(\x01";

    #[test]
    fn a_converters_attributes_are_read() {
        let node = NodeDef::parse(POOL).unwrap();
        assert_eq!(node.text("padding"), Some("VALID"));
        assert_eq!(node.ints("ksize").unwrap(), [1, 2, 2, 2, 1]);
        assert!(node.ints::<4>("ksize").is_err() && node.int("padding").is_none() && !node.flag("absent"));
    }

    #[test]
    fn any_changed_byte_is_read_or_refused() {
        let mut refused = 0;
        for (at, byte) in (0..POOL.len()).flat_map(|at| (0..=255).map(move |byte| (at, byte))) {
            let mut bytes = POOL.to_vec();
            bytes[at] = byte;
            let read = |node: NodeDef| (node.text("padding").is_some(), node.ints::<5>("strides").is_ok());
            refused += usize::from(NodeDef::parse(&bytes).map(read).is_err());
        }
        assert!(refused > 0 && refused < POOL.len() * 128);
    }
}
