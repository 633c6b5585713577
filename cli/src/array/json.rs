//! Arrays from JSON: nested lists of one depth, with `[re, im]` for a complex element.
//!
//! It is read as JSON5, which also has Python's `NaN`, and the comments and last commas that people type.

use std::fmt;

use anyhow::{Context, Result, ensure};
use flintlite::DataType;
use serde::de::{
    self, Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor,
};

use super::encoder::Encoder;
use super::{Array, Number, number};
use crate::model::Port;

/// Bounds the parser's recursion.
const MOST_DEPTH: usize = 64;

/// Text that is known to be JSON.
pub struct Document<'a> {
    text: &'a str,
    /// If it is an object.
    pub keys: Option<Vec<String>>,
}

impl<'a> Document<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let Keys(keys) = json5::from_str(text)?;
        Ok(Self { text, keys })
    }

    /// The value of `key`, or the whole document. Numbers have no type of their own, so they take the port's.
    pub fn array(&self, key: Option<&str>, port: &Port) -> Result<Array> {
        let mut elements = Elements {
            dtype: port.dtype,
            lengths: Vec::new(),
            rank: None,
            numbers: Encoder::new(port, &port.shape),
            strings: Vec::new(),
        };
        let mut parser = json5::Deserializer::from_str(self.text);
        match key {
            Some(key) => parser.deserialize_map(Member { key, elements: &mut elements })?,
            None => Nested { elements: &mut elements, depth: 0 }.deserialize(&mut parser)?,
        }
        let mut shape: Vec<_> = elements.lengths.into_iter().flatten().collect();
        if port.dtype == DataType::String {
            return Array::of_strings(&shape, &elements.strings);
        }
        if number::is_complex(port.dtype) {
            ensure!(shape.pop() == Some(2), "a complex number is written [re, im]");
        }
        elements.numbers.finish(&shape)
    }
}

/// What has been read of an array.
struct Elements<'a> {
    dtype: DataType,
    /// For each depth, the length of the first list that ended there.
    lengths: Vec<Option<usize>>,
    /// The depth of the first element.
    rank: Option<usize>,
    numbers: Encoder<'a>,
    strings: Vec<String>,
}

impl Elements<'_> {
    const UNEVEN: &'static str = "it has lists and single values side by side";

    fn open_list(&mut self, depth: usize) -> Result<()> {
        ensure!(self.rank.is_none_or(|rank| depth < rank), Self::UNEVEN);
        if self.lengths.len() == depth {
            self.lengths.push(None);
        }
        Ok(())
    }

    fn close_list(&mut self, depth: usize, length: usize) -> Result<()> {
        let first = *self.lengths[depth].get_or_insert(length);
        ensure!(length == first, "it has rows of {first} and of {length} items");
        Ok(())
    }

    fn place(&mut self, depth: usize) -> Result<()> {
        ensure!(depth == self.lengths.len(), Self::UNEVEN);
        self.rank = Some(depth);
        Ok(())
    }

    fn number(&mut self, depth: usize, number: Number) -> Result<()> {
        ensure!(self.dtype != DataType::String, "{} is not a string", number.exact());
        self.place(depth)?;
        self.numbers.push(number)
    }

    fn text(&mut self, depth: usize, text: &str) -> Result<()> {
        if self.dtype != DataType::String {
            let number = text.trim().parse().ok().with_context(|| format!("{text:?} is not a number"))?;
            return self.number(depth, number);
        }
        self.strings.push(text.into());
        self.place(depth)
    }
}

/// A list or an element, inside `depth` lists.
struct Nested<'e, 'a> {
    elements: &'e mut Elements<'a>,
    depth: usize,
}

impl<'de> DeserializeSeed<'de> for Nested<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Nested<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "a list or a value of {}", self.elements.dtype)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        let Self { elements, depth } = self;
        elements.open_list(depth).map_err(de::Error::custom)?;
        let mut length = 0;
        while list.next_element_seed(Nested { elements, depth: depth + 1 })?.is_some() {
            length += 1;
        }
        elements.close_list(depth, length).map_err(de::Error::custom)
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<(), E> {
        self.visit_u64(value.into())
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<(), E> {
        self.elements.number(self.depth, Number::Int(value.into())).map_err(E::custom)
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<(), E> {
        self.elements.number(self.depth, Number::Int(value.into())).map_err(E::custom)
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<(), E> {
        self.elements.number(self.depth, Number::Real(value)).map_err(E::custom)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.elements.text(self.depth, text).map_err(E::custom)
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        Err(E::custom(format_args!("null is no value of {}", self.elements.dtype)))
    }
}

/// An object, of which one member is read.
struct Member<'e, 'a> {
    key: &'e str,
    elements: &'e mut Elements<'a>,
}

impl<'de> Visitor<'de> for Member<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        while let Some(key) = object.next_key::<String>()? {
            if key == self.key {
                object.next_value_seed(Nested { elements: self.elements, depth: 0 })?;
            } else {
                object.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}

struct Keys(Option<Vec<String>>);

impl<'de> Deserialize<'de> for Keys {
    fn deserialize<D: Deserializer<'de>>(parser: D) -> Result<Self, D::Error> {
        Skim { depth: 0 }.deserialize(parser).map(Self)
    }
}

/// Passes over a value, and gives its keys if it is an object.
#[derive(Clone, Copy)]
struct Skim {
    depth: usize,
}

impl<'de> DeserializeSeed<'de> for Skim {
    type Value = Option<Vec<String>>;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Self::Value, D::Error> {
        if self.depth > MOST_DEPTH {
            return Err(de::Error::custom(format_args!(
                "it is nested past the limit of {MOST_DEPTH} levels"
            )));
        }
        parser.deserialize_any(Self { depth: self.depth + 1 })
    }
}

macro_rules! pass_over {
    ($($method:ident($($value:ty)?)),*) => {$(
        fn $method<E>(self $(, _: $value)?) -> Result<Self::Value, E> {
            Ok(None)
        }
    )*};
}

impl<'de> Visitor<'de> for Skim {
    type Value = Option<Vec<String>>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any value")
    }

    pass_over!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        while list.next_element_seed(self)?.is_some() {}
        Ok(None)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let mut keys = Vec::new();
        while let Some(key) = object.next_key()? {
            keys.push(key);
            object.next_value_seed(self)?;
        }
        Ok(Some(keys))
    }
}
