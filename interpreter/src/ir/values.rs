//! Typed views of a tensor's bytes.

use bytemuck::Pod;
use flintlite_kernels::Number;

use crate::{DataType, Element, Result};

/// Aligned bytes as values of any plain type.
#[inline]
pub(crate) fn view<T: Pod>(bytes: &[u8]) -> &[T] {
    if bytes.is_empty() { &[] } else { bytemuck::cast_slice(bytes) }
}

#[inline]
pub(crate) fn view_mut<T: Pod>(bytes: &mut [u8]) -> &mut [T] {
    if bytes.is_empty() { &mut [] } else { bytemuck::cast_slice_mut(bytes) }
}

/// A type as kernels know it.
pub(crate) fn number_of(dtype: DataType) -> Option<Number> {
    macro_rules! alike {
        ($($name:ident)*) => {
            match dtype {
                $(DataType::$name => Some(Number::$name),)*
                _ => None,
            }
        };
    }
    alike!(Bool I8 U8 I16 U16 I32 U32 I64 U64 F8E4M3 F8E5M2 F16 Bf16 F32 F64 Complex64 Complex128)
}

fn check_type(held: DataType, asked: DataType) -> Result<()> {
    ensure!(held == asked, "the tensor holds {held}, not {asked}");
    Ok(())
}

pub(crate) fn check_strings(dtype: DataType) -> Result<()> {
    ensure!(dtype == DataType::String, "the tensor holds {dtype}, not strings");
    Ok(())
}

/// The bytes of a `dtype` tensor as its own element type.
pub(crate) fn typed<T: Element>(dtype: DataType, bytes: &[u8]) -> Result<&[T]> {
    check_type(dtype, T::TYPE)?;
    if bytes.is_empty() {
        return Ok(&[]);
    }
    bytemuck::checked::try_cast_slice(bytes).map_err(|_| error!("the tensor holds an invalid {dtype} value"))
}

pub(crate) fn typed_mut<T: Element>(dtype: DataType, bytes: &mut [u8]) -> Result<&mut [T]> {
    check_type(dtype, T::TYPE)?;
    if bytes.is_empty() {
        return Ok(&mut []);
    }
    if T::TYPE == DataType::Bool {
        // The arena may hold anything, and a `bool` may not.
        bytes.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
    }
    bytemuck::checked::try_cast_slice_mut(bytes).map_err(|_| error!("the {dtype} tensor is misaligned"))
}

/// Indices, axes or lengths of any integer type, read as `i64`.
#[derive(Clone, Copy)]
pub(crate) enum Ints<'a> {
    I8(&'a [i8]),
    U8(&'a [u8]),
    I16(&'a [i16]),
    U16(&'a [u16]),
    I32(&'a [i32]),
    U32(&'a [u32]),
    /// Also `u64`, whose values past 2^63 turn negative.
    I64(&'a [i64]),
}

macro_rules! each_width {
    ($ints:expr, |$values:ident| $body:expr) => {
        each_width!($ints, $values, $body, I8 U8 I16 U16 I32 U32 I64)
    };
    ($ints:expr, $values:ident, $body:expr, $($variant:ident)*) => {
        match $ints { $(Ints::$variant($values) => $body,)* }
    };
}

impl<'a> Ints<'a> {
    pub fn new(dtype: DataType, bytes: &'a [u8]) -> Result<Self> {
        Ok(match dtype {
            DataType::I8 => Self::I8(view(bytes)),
            DataType::U8 => Self::U8(bytes),
            DataType::I16 => Self::I16(view(bytes)),
            DataType::U16 => Self::U16(view(bytes)),
            DataType::I32 => Self::I32(view(bytes)),
            DataType::U32 => Self::U32(view(bytes)),
            DataType::I64 | DataType::U64 => Self::I64(view(bytes)),
            _ => bail!("indices, axes and lengths must be integers, not {dtype}"),
        })
    }

    pub fn len(self) -> usize {
        each_width!(self, |values| values.len())
    }

    #[inline]
    #[allow(clippy::unnecessary_cast, clippy::cast_lossless)]
    pub fn get(self, index: usize) -> i64 {
        each_width!(self, |values| values[index] as i64)
    }

    pub fn iter(self) -> impl DoubleEndedIterator<Item = i64> + ExactSizeIterator + Clone {
        (0..self.len()).map(move |index| self.get(index))
    }

    /// The values of a list with an entry or two for each axis.
    pub fn to_list(self) -> Result<smallvec::SmallVec<[i64; 16]>> {
        ensure!(self.len() <= 1 << 16, "a list of axes or lengths has {} entries", self.len());
        Ok(self.iter().collect())
    }

    /// The only value.
    pub fn scalar(self) -> Result<i64> {
        ensure!(self.len() == 1, "expected one integer, not {}", self.len());
        Ok(self.get(0))
    }
}
