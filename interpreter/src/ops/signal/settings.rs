//! A custom op's options, which are a FlexBuffer map.

use flintlite_schema::flexbuffer::Flex;

use crate::ops::prelude::*;

pub(in crate::ops) struct Settings<'a>(Flex<'a>);

impl<'a> Settings<'a> {
    pub fn of(node: &Prepare<'a>) -> Result<Self> {
        Flex::root(node.custom_options()).map(Self).ok_or_else(|| error!(Malformed, "it has no options"))
    }

    pub fn int(&self, key: &str) -> Option<i64> {
        self.0.get(key)?.int()
    }

    /// Empty if it is missing.
    #[cfg(any(feature = "mediapipe", feature = "text"))]
    pub fn list(&self, key: &str) -> impl Iterator<Item = Flex<'a>> + use<'a> {
        let list = self.0.get(key);
        (0..).map_while(move |index| list?.at(index))
    }

    pub fn flag(&self, key: &str) -> bool {
        self.int(key).is_some_and(|value| value != 0)
    }

    /// 0 if it is missing.
    pub fn float(&self, key: &str) -> f32 {
        self.0.get(key).and_then(Flex::float).unwrap_or(0.0) as f32
    }

    /// A size that must be at least `least`; a missing one is 0.
    pub fn count(&self, key: &str, least: i64) -> Result<usize> {
        let value = self.int(key).unwrap_or(0);
        ensure!((least..=1 << 30).contains(&value), "{key} is {value}, but must be from {least} to 2^30");
        Ok(value as usize)
    }
}
