//! How elements stand for numbers.

use crate::{Number, Quantized};

/// A type, and the values that its elements stand for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Plain(Number),
    Quantized(Quantized),
}

impl Format {
    pub fn number(self) -> Number {
        let (Self::Plain(number) | Self::Quantized(Quantized { number, .. })) = self;
        number
    }

    pub(super) fn working(self) -> Number {
        match self {
            Self::Plain(number) => number.working(),
            // A float has too few digits for these.
            Self::Quantized(Quantized { number: Number::I32, .. }) => Number::F64,
            Self::Quantized(_) => Number::F32,
        }
    }
}

impl From<Number> for Format {
    fn from(number: Number) -> Self {
        Self::Plain(number)
    }
}
