//! One element of any numeric type.

use std::fmt;

use anyhow::{Context, Result, bail};
use flintlite::DataType::{self, *};
use half::{bf16, f16};
use serde_json::Value;

/// Integers are kept apart from reals, so that 64-bit ones stay exact.
#[derive(Clone, Copy, PartialEq)]
pub enum Number {
    Int(i128),
    Real(f64),
}

pub fn is_float(dtype: DataType) -> bool {
    matches!(dtype, F16 | Bf16 | F32 | F64)
}

pub fn is_integer(dtype: DataType) -> bool {
    is_signed(dtype) || matches!(dtype, U4 | U8 | U16 | U32 | U64)
}

pub fn is_complex(dtype: DataType) -> bool {
    matches!(dtype, Complex64 | Complex128)
}

fn is_signed(dtype: DataType) -> bool {
    matches!(dtype, I2 | I4 | I8 | I16 | I32 | I64)
}

/// The least and the greatest value of an integer type or of bool.
pub fn range(dtype: DataType) -> (i128, i128) {
    match dtype.bits() {
        _ if dtype == Bool => (0, 1),
        bits if is_signed(dtype) => (-1 << (bits - 1), (1 << (bits - 1)) - 1),
        bits => (0, (1 << bits) - 1),
    }
}

/// The type of an element's numbers, and how many it has.
pub fn parts(dtype: DataType) -> (DataType, usize) {
    match dtype {
        Complex64 => (F32, 2),
        Complex128 => (F64, 2),
        _ => (dtype, 1),
    }
}

impl Number {
    pub fn real(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::Real(value) => value,
        }
    }

    /// `None` for a type that is no number, or past the end.
    pub fn read(dtype: DataType, bytes: &[u8], index: usize) -> Option<Self> {
        let bits = dtype.bits();
        let mut word = [0; 8];
        let (start, shift) = match bits {
            1..8 => (index / (8 / bits), index % (8 / bits) * bits),
            _ => (index * (bits / 8), 0),
        };
        word.get_mut(..bits.div_ceil(8))?.copy_from_slice(bytes.get(start..start + bits.div_ceil(8))?);
        let word = u64::from_le_bytes(word) >> shift;
        Some(match dtype {
            F16 => Self::Real(f16::from_bits(word as u16).into()),
            Bf16 => Self::Real(bf16::from_bits(word as u16).into()),
            F32 => Self::Real(f32::from_bits(word as u32).into()),
            F64 => Self::Real(f64::from_bits(word)),
            _ if is_signed(dtype) => Self::Int(((word as i64) << (64 - bits) >> (64 - bits)).into()),
            _ if is_integer(dtype) || dtype == Bool => Self::Int((word << (64 - bits) >> (64 - bits)).into()),
            _ => return None,
        })
    }

    /// Appends it to `bytes`, as element `index`.
    pub fn write(self, dtype: DataType, bytes: &mut Vec<u8>, index: usize) -> Result<()> {
        let word = match dtype {
            F16 => f16::from_f64(self.real()).to_bits().into(),
            Bf16 => bf16::from_f64(self.real()).to_bits().into(),
            F32 => (self.real() as f32).to_bits().into(),
            F64 => self.real().to_bits(),
            _ if is_integer(dtype) || dtype == Bool => self.whole(dtype)? as u64,
            _ => bail!("{dtype} cannot be made from numbers"),
        };
        match dtype.bits() {
            bits @ ..8 => {
                bytes.resize(dtype.bytes_for(index + 1), 0);
                bytes[index / (8 / bits)] |= (word as u8 & ((1 << bits) - 1)) << (index % (8 / bits) * bits);
            }
            bits => bytes.extend(&word.to_le_bytes()[..bits / 8]),
        }
        Ok(())
    }

    fn whole(self, dtype: DataType) -> Result<i128> {
        let (low, high) = range(dtype);
        let whole = match self {
            Self::Int(value) => Some(value),
            Self::Real(value) => (value.fract() == 0.0).then_some(value as i128),
        };
        let whole = whole.filter(|value| (low..=high).contains(value));
        whole.with_context(|| {
            format!("{dtype} holds whole numbers from {low} to {high}, not {}", self.exact())
        })
    }

    /// With every digit that it has.
    pub fn exact(self) -> std::string::String {
        match self {
            Self::Int(value) => value.to_string(),
            Self::Real(value) => json_real(value).to_string().replace('"', ""),
        }
    }

    pub fn json(self) -> Value {
        match self {
            Self::Int(value) => serde_json::Number::from_i128(value).into(),
            Self::Real(value) => json_real(value),
        }
    }
}

/// A float32 gets its own shortest digits. JSON has no numbers for `"NaN"`, `"inf"` and `"-inf"`.
pub fn json_real(value: f64) -> Value {
    match value as f32 {
        _ if !value.is_finite() => value.to_string().into(),
        single if f64::from(single) == value => single.to_string().parse().unwrap_or(value).into(),
        _ => value.into(),
    }
}

impl std::str::FromStr for Number {
    type Err = std::num::ParseFloatError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // Large files hold little else.
        if let Ok(number) = text.parse().map(Self::Int).or_else(|_| text.parse().map(Self::Real)) {
            return Ok(number);
        }
        match &*text.to_lowercase().replace('\u{2212}', "-") {
            "true" => Ok(Self::Int(1)),
            "false" => Ok(Self::Int(0)),
            text => text.parse().map(Self::Int).or_else(|_| text.parse().map(Self::Real)),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Int(value) => value.fmt(f),
            Self::Real(value) => f.pad(&crate::terminal::real(*value)),
        }
    }
}
