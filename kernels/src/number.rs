//! The types of the elements that kernels take as bytes.

use half::{bf16, f16};

/// The type of an element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    /// A byte; any but 0 is true.
    Bool,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F8E4M3,
    F8E5M2,
    F16,
    Bf16,
    F32,
    F64,
    Complex64,
    Complex128,
}

impl Number {
    /// An element's size in bytes.
    pub const fn width(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 | Self::F8E4M3 | Self::F8E5M2 => 1,
            Self::I16 | Self::U16 | Self::F16 | Self::Bf16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 | Self::Complex64 => 8,
            Self::Complex128 => 16,
        }
    }

    /// The type that its arithmetic is done in, which holds all its values.
    pub(crate) fn working(self) -> Self {
        match self {
            Self::Bool | Self::I8 | Self::U8 | Self::I16 | Self::U16 => Self::I32,
            Self::U32 => Self::I64,
            Self::F8E4M3 | Self::F8E5M2 | Self::F16 | Self::Bf16 => Self::F32,
            own => own,
        }
    }

    /// The least and greatest values of a type that can be quantized.
    pub(crate) fn limits(self) -> Option<(i32, i32)> {
        Some(match self {
            Self::I8 => (-128, 127),
            Self::U8 => (0, 255),
            Self::I16 => (-32768, 32767),
            Self::I32 => (i32::MIN, i32::MAX),
            _ => return None,
        })
    }

    /// Whether it is a real float of 16 bits or more.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16 | Self::F32 | Self::F64)
    }

    /// An integer that orders as element `index` does. The two zeros are equal, and NaN is least.
    #[inline(always)]
    pub fn key(self, values: &[u8], index: usize) -> u64 {
        let float =
            |value: f64| if value.is_nan() { 0 } else { float_key(if value == 0.0 { 0.0 } else { value }) };
        if self.is_float() {
            float(self.float(values, index))
        } else if self == Self::U64 {
            read(values, index)
        } else {
            self.integer(values, index) as u64 ^ 1 << 63
        }
    }

    /// As [`Number::key`], but floats take their total order: -NaN, -inf, -0, 0, inf, NaN.
    pub fn total_key(self, values: &[u8], index: usize) -> u64 {
        let bits = match self {
            Self::F16 | Self::Bf16 => u64::from(read::<u16>(values, index)) << 48,
            Self::F32 => u64::from(read::<u32>(values, index)) << 32,
            Self::F64 => read(values, index),
            _ => return self.key(values, index),
        };
        float_key(f64::from_bits(bits))
    }

    /// Element `index` of an integer type.
    #[inline]
    pub fn integer(self, values: &[u8], index: usize) -> i64 {
        match self {
            Self::I8 => read::<i8>(values, index).into(),
            Self::U8 => read::<u8>(values, index).into(),
            Self::I16 => read::<i16>(values, index).into(),
            Self::U16 => read::<u16>(values, index).into(),
            Self::I32 => read::<i32>(values, index).into(),
            Self::U32 => read::<u32>(values, index).into(),
            _ => read(values, index),
        }
    }

    /// Element `index` of a float type.
    #[inline]
    pub fn float(self, values: &[u8], index: usize) -> f64 {
        match self {
            Self::F32 => read::<f32>(values, index).into(),
            Self::F16 => read::<f16>(values, index).into(),
            Self::Bf16 => read::<bf16>(values, index).into(),
            _ => read(values, index),
        }
    }

    /// Fills `keys` with `i64`s that order as [`Number::total_key`] does.
    pub fn total_keys(self, values: &[u8], keys: &mut [u8]) {
        for (index, key) in keys.as_chunks_mut().0.iter_mut().enumerate() {
            *key = (self.total_key(values, index) ^ 1 << 63).to_le_bytes();
        }
    }
}

#[inline(always)]
fn read<T: bytemuck::Pod>(values: &[u8], index: usize) -> T {
    bytemuck::pod_read_unaligned(&values[index * size_of::<T>()..][..size_of::<T>()])
}

#[inline(always)]
fn float_key(value: f64) -> u64 {
    if value.is_sign_negative() { !value.to_bits() } else { value.to_bits() | 1 << 63 }
}
