//! The table of reduction kernels.

use std::ops::{Add, BitAnd, BitOr, Mul};

use super::{plain, planes, vector};
use crate::Number::{self, *};
use crate::parts::Part;
use crate::{Isa, NoKernel, dispatch};

/// How two numbers combine. Integers wrap, and a NaN wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    Sum,
    Product,
    Max,
    Min,
    And,
    Or,
}

/// See [`Reducer::apply`].
type Kernel = fn(Isa, &[u8], usize, usize, &mut [u8]);

/// A [`Fold`] on one type of number.
#[derive(Clone, Copy)]
pub struct Reducer {
    takes: Number,
    gives: Number,
    identity: [u8; 8],
    kernel: Kernel,
    /// For the type that it gives.
    results_kernel: Kernel,
}

macro_rules! plain {
    ($takes:ty => $gives:ty, $identity:expr, $combine:expr) => {
        |_, input, len, stride, results| {
            plain::fold::<$takes, $gives>(input, len, stride, results, $identity, $combine)
        }
    };
    ($type:ty, $identity:expr, $combine:expr) => {
        plain!($type => $type, $identity, $combine)
    };
}

/// [`plain!`], vectorised for each instruction set.
macro_rules! dispatched {
    ($type:ty, $identity:expr, $combine:expr) => {
        |isa, input, len, stride, results| {
            dispatch!(isa, |_s| plain::fold::<$type, $type>(input, len, stride, results, $identity, $combine))
        }
    };
}

/// The kernel of a fold that ignores signs, by the width of the integers.
macro_rules! by_width {
    ($number:expr, $identity:expr, $method:ident) => {
        match $number.width() {
            1 => plain!(u8, $identity, u8::$method),
            2 => plain!(u16, $identity, u16::$method),
            4 => plain!(u32, $identity, u32::$method),
            _ => plain!(u64, $identity, u64::$method),
        }
    };
}

macro_rules! by_type {
    ($number:expr, $identity:ident, $method:ident) => {
        by_type!($number, $identity, $method, I16 i16 I32 i32 I64 i64 U16 u16 U32 u32)
    };
    ($number:expr, $identity:ident, $method:ident, $($variant:ident $type:ident)*) => {
        match $number {
            $($variant => ($type::$identity as u64, plain!($type, $type::$identity, Ord::$method)),)*
            _ => (u64::$identity, plain!(u64, u64::$identity, Ord::$method)),
        }
    };
}

impl Reducer {
    /// There is none for bitwise folds of floats, and for 16-bit floats, which callers widen first.
    pub fn new(fold: Fold, number: Number) -> Result<Self, NoKernel> {
        if number == F32 {
            Part::ReduceF32.require()?
        } else {
            Part::ReduceOthers.require()?
        }
        let single = |value: f32| u64::from(value.to_bits());
        let (identity, kernel): (u64, Kernel) = match (fold, number) {
            (Fold::Sum, F32) => (0, vector::fold::<f32, vector::FloatSum>),
            (Fold::Max, F32) => (single(f32::NEG_INFINITY), vector::fold::<f32, vector::Bound<true>>),
            (Fold::Min, F32) => (single(f32::INFINITY), vector::fold::<f32, vector::Bound<false>>),
            (Fold::Product, F32) => (single(1.0), plain!(f32, 1.0, f32::mul)),
            (Fold::Sum, F64) => (0, plain!(f64, 0.0, f64::add)),
            (Fold::Product, F64) => (1f64.to_bits(), plain!(f64, 1.0, f64::mul)),
            (Fold::Max, F64) => (f64::NEG_INFINITY.to_bits(), plain!(f64, f64::NEG_INFINITY, greater)),
            (Fold::Min, F64) => (f64::INFINITY.to_bits(), plain!(f64, f64::INFINITY, lesser)),
            _ if number.is_float() => return Err(NoKernel::ForTypes),
            (Fold::Sum, _) => (0, by_width!(number, 0, wrapping_add)),
            (Fold::Product, _) => (1, by_width!(number, 1, wrapping_mul)),
            (Fold::And, _) => (!0, by_width!(number, !0, bitand)),
            (Fold::Or, _) => (0, by_width!(number, 0, bitor)),
            (Fold::Max, I8) => (i8::MIN as u64, dispatched!(i8, i8::MIN, Ord::max)),
            (Fold::Max, U8) => (0, dispatched!(u8, 0, Ord::max)),
            (Fold::Min, I8) => (i8::MAX as u64, dispatched!(i8, i8::MAX, Ord::min)),
            (Fold::Min, U8) => (u8::MAX.into(), dispatched!(u8, u8::MAX, Ord::min)),
            (Fold::Max, _) => by_type!(number, MIN, max),
            (Fold::Min, _) => by_type!(number, MAX, min),
        };
        Ok(Self {
            takes: number,
            gives: number,
            identity: identity.to_le_bytes(),
            kernel,
            results_kernel: kernel,
        })
    }

    /// Adds up to `count` integers in a type that holds their sum, less as many zero points, or `f16`s as `f32`s.
    pub fn wide_sum(number: Number, count: usize) -> Result<Self, NoKernel> {
        match number {
            I8 => Part::SumInt8.require()?,
            U8 => Part::SumUint8.require()?,
            I16 => Part::SumInt16.require()?,
            _ => Part::ReduceWide.require()?,
        }
        let (gives, kernel): (Number, Kernel) = match number {
            F16 => (F32, vector::fold::<half::f16, vector::FloatSum>),
            I8 if count < 1 << 23 => (I32, vector::fold::<i8, vector::IntegerSum>),
            U8 if count < 1 << 23 => (I32, vector::fold::<u8, vector::IntegerSum>),
            I16 if count < 1 << 15 => (I32, vector::fold::<i16, vector::IntegerSum>),
            I8 => (I64, plain!(i8 => i64, 0, i64::wrapping_add)),
            U8 => (I64, plain!(u8 => i64, 0, i64::wrapping_add)),
            I16 => (I64, plain!(i16 => i64, 0, i64::wrapping_add)),
            I32 => (I64, plain!(i32 => i64, 0, i64::wrapping_add)),
            I64 => (I64, plain!(i64, 0, i64::wrapping_add)),
            _ => return Err(NoKernel::ForTypes),
        };
        let results_kernel: Kernel = match gives {
            F32 => vector::fold::<f32, vector::FloatSum>,
            I32 => plain!(i32, 0, i32::wrapping_add),
            _ => plain!(i64, 0, i64::wrapping_add),
        };
        Ok(Self { takes: number, gives, identity: [0; 8], kernel, results_kernel })
    }

    pub fn takes(self) -> Number {
        self.takes
    }

    pub fn gives(self) -> Number {
        self.gives
    }

    /// The result of no elements.
    pub fn identity(&self) -> &[u8] {
        &self.identity[..self.gives.width()]
    }

    /// Combines each result with the value at the same place.
    pub fn merge(self, isa: Isa, values: &[u8], results: &mut [u8]) {
        if !results.is_empty() {
            self.apply(isa, values, 1, results.len() / self.gives.width(), results);
        }
    }

    /// Combines each result with `len` elements: its own row if `stride` is 1, else its column of
    /// rows that start `stride` elements apart.
    pub(super) fn apply(self, isa: Isa, input: &[u8], len: usize, stride: usize, results: &mut [u8]) {
        let width = self.gives.width();
        if stride > 1 || !planes::suit(len, width, results.len() / width) {
            return (self.kernel)(isa, input, len, stride, results);
        }
        planes::for_each(
            isa,
            input,
            self.takes.width(),
            len,
            results.len() / width,
            &mut |rows, planes, pitch| {
                (self.kernel)(isa, planes, len, pitch, &mut results[rows.start * width..rows.end * width]);
            },
        );
    }

    /// The reducer that carries on from this one's results.
    pub(super) fn of_results(self) -> Self {
        Self { takes: self.gives, kernel: self.results_kernel, ..self }
    }
}

#[inline(always)]
pub(super) fn greater<T: PartialOrd>(a: T, b: T) -> T {
    if a > b || a.partial_cmp(&a).is_none() { a } else { b }
}

#[inline(always)]
pub(super) fn lesser<T: PartialOrd>(a: T, b: T) -> T {
    if a < b || a.partial_cmp(&a).is_none() { a } else { b }
}
