//! Element types.

use std::fmt;

macro_rules! data_types {
    ($($variant:ident $name:literal $bits:literal,)*) => {
        /// The type of a tensor's elements.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum DataType { #[default] $(#[doc = concat!("`", $name, "`")] $variant,)* }

        const TYPES: &[(DataType, &str, u8)] = &[$((DataType::$variant, $name, $bits),)*];
    };
}

// In the order of their codes in the file.
data_types! {
    F32 "float32" 32,
    F16 "float16" 16,
    I32 "int32" 32,
    U8 "uint8" 8,
    I64 "int64" 64,
    String "string" 0,
    Bool "bool" 8,
    I16 "int16" 16,
    Complex64 "complex64" 64,
    I8 "int8" 8,
    F64 "float64" 64,
    Complex128 "complex128" 128,
    U64 "uint64" 64,
    Resource "resource" 32,
    Variant "variant" 0,
    U32 "uint32" 32,
    U16 "uint16" 16,
    I4 "int4" 4,
    Bf16 "bfloat16" 16,
    I2 "int2" 2,
    U4 "uint4" 4,
    F8E4M3 "float8_e4m3fn" 8,
    F8E5M2 "float8_e5m2" 8,
}

impl DataType {
    #[doc(hidden)]
    pub fn from_code(code: i8) -> Option<Self> {
        TYPES.get(usize::try_from(code).ok()?).map(|row| row.0)
    }

    /// The bits of one element; 0 for strings and variants, whose size depends on their value.
    #[inline]
    pub fn bits(self) -> usize {
        TYPES[self as usize].2.into()
    }

    /// The bytes of `count` elements, saturating. Sub-byte elements are packed, lowest bits first.
    #[doc(hidden)]
    #[inline]
    pub fn bytes_for(self, count: usize) -> usize {
        match self.bits() {
            0 => 0,
            bits @ ..8 => count.div_ceil(8 / bits),
            bits => count.saturating_mul(bits / 8),
        }
    }

    pub(crate) fn alignment(self) -> usize {
        if self == Self::String { 4 } else { (self.bits() / 8).clamp(1, 8) }
    }
}

impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(TYPES[*self as usize].1)
    }
}

/// A Rust type that a tensor's elements can be viewed as. Complex numbers are `[re, im]`.
pub trait Element: bytemuck::CheckedBitPattern + bytemuck::NoUninit + Send + Sync {
    /// The matching tensor type.
    const TYPE: DataType;
}

macro_rules! elements {
    ($($type:ty => $variant:ident),*) => {
        $(impl Element for $type { const TYPE: DataType = DataType::$variant; })*
    };
}

elements!(
    f32 => F32, f64 => F64, half::f16 => F16, half::bf16 => Bf16, bool => Bool,
    i8 => I8, i16 => I16, i32 => I32, i64 => I64, u8 => U8, u16 => U16, u32 => U32, u64 => U64,
    [f32; 2] => Complex64, [f64; 2] => Complex128
);
