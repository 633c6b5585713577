//! The untyped form in which options are kept, so that one reader and one writer serve every table.

use std::sync::Arc;

use crate::{DataType, Error, Result, error};

/// An operator's options. Read them with [`Table::from_options`](super::Table::from_options).
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub(crate) kind: u16,
    pub(crate) values: Arc<[Option<Value>]>,
}

impl Options {
    pub(crate) fn new(kind: u16, values: Vec<Option<Value>>) -> Self {
        Self { kind, values: values.into() }
    }

    pub(super) fn values_of(&self, kind: u16) -> &[Option<Value>] {
        if self.kind == kind { &self.values } else { &[] }
    }
}

/// For operators without options.
impl From<()> for Options {
    fn from((): ()) -> Self {
        Self::default()
    }
}

/// How a field is stored, with the width in bytes of a value or an element.
#[derive(Clone, Copy)]
pub(crate) enum FieldKind {
    Int(usize),
    Vector(usize),
}

/// Floats are kept as their bits, and vectors as their little-endian bytes.
#[derive(Clone, Debug)]
pub(crate) enum Value {
    Int(i64),
    Vector(Vec<u8>),
}

pub(crate) trait Field: Sized {
    const KIND: FieldKind;
    fn from_value(value: &Value) -> Option<Self>;
    fn into_value(self) -> Value;
}

pub(super) fn assign<F: Field>(field: &mut F, value: Option<&Option<Value>>, name: &str) -> Result<()> {
    if let Some(Some(value)) = value {
        *field = F::from_value(value).ok_or_else(|| unknown_value(name, value))?;
    }
    Ok(())
}

fn unknown_value(name: &str, value: &Value) -> Error {
    let number = i64::from_value(value).unwrap_or_default();
    error!(Malformed, "option {name} has the unknown value {number}")
}

macro_rules! scalar_fields {
    ($($type:ty, $width:literal, $from:expr, $into:expr;)*) => {$(
        impl Field for $type {
            const KIND: FieldKind = FieldKind::Int($width);

            fn from_value(value: &Value) -> Option<Self> {
                let Value::Int(int) = *value else { return None };
                $from(int)
            }

            fn into_value(self) -> Value {
                Value::Int($into(self))
            }
        }
    )*};
}

scalar_fields! {
    bool, 1, |int| Some(int != 0), i64::from;
    i8, 1, |int| Some(int as i8), i64::from;
    i32, 4, |int| Some(int as i32), i64::from;
    i64, 8, Some, i64::from;
    f32, 4, |int| Some(f32::from_bits(int as u32)), |float: f32| float.to_bits().into();
    DataType, 1, |int| DataType::from_code(int as i8), |dtype| dtype as i64;
}

impl<T: bytemuck::Pod> Field for Vec<T> {
    const KIND: FieldKind = FieldKind::Vector(size_of::<T>());

    fn from_value(value: &Value) -> Option<Self> {
        let Value::Vector(bytes) = value else { return None };
        Some(bytemuck::pod_collect_to_vec(bytes))
    }

    fn into_value(self) -> Value {
        Value::Vector(bytemuck::cast_slice(&self).to_vec())
    }
}

impl Field for String {
    const KIND: FieldKind = FieldKind::Vector(1);

    fn from_value(value: &Value) -> Option<Self> {
        Some(String::from_utf8_lossy(&Vec::from_value(value)?).into_owned())
    }

    fn into_value(self) -> Value {
        Value::Vector(self.into_bytes())
    }
}
