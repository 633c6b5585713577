//! Scalar loops for the rarer types and functions, which the compiler vectorises for the baseline.

use bytemuck::{Pod, cast_slice, cast_slice_mut, try_cast_slice, try_cast_slice_mut};

use super::{Binary, MOST_INPUTS, Unary};
use crate::Number;

/// Fills the output from operands of as many elements.
pub(super) type Loop = fn(&[&[u8]; MOST_INPUTS], &mut [u8]);

/// The [`Loop`] of a closure with typed parameters.
macro_rules! plain {
    (|$x:ident: $type:ty| $body:expr) => {
        |from, to| $crate::elementwise::plain::map(from[0], to, |$x: $type| $body)
    };
    (|$x:ident, $y:ident: $type:ty| $body:expr) => {
        |from, to| zip(from, to, |$x: $type, $y: $type| $body)
    };
}
pub(super) use plain;

#[inline(always)]
pub(super) fn map<T: Pod, U: Pod>(from: &[u8], to: &mut [u8], function: impl Fn(T) -> U) {
    let (Ok(from), Ok(to)) = (try_cast_slice(from), try_cast_slice_mut(to)) else { misfit() };
    to.iter_mut().zip(from).for_each(|(to, &x)| *to = function(x));
}

#[inline(always)]
fn zip<T: Pod, U: Pod>(from: &[&[u8]; MOST_INPUTS], to: &mut [u8], function: impl Fn(T, T) -> U) {
    let (Ok(a), Ok(b), Ok(to)) = (try_cast_slice(from[0]), try_cast_slice(from[1]), try_cast_slice_mut(to))
    else {
        misfit()
    };
    to.iter_mut().zip(a.iter().zip(b)).for_each(|(to, (&x, &y))| *to = function(x, y));
}

/// Hundreds of loops share this one way to fail, which keeps each of them small.
#[cold]
#[inline(never)]
pub(crate) fn misfit() -> ! {
    panic!("an operand is misaligned, or ends within an element")
}

/// The second operand where the first, a bool, is true, else the third.
pub(super) fn select(width: usize) -> Option<Loop> {
    fn of<T: Pod>(from: &[&[u8]; MOST_INPUTS], to: &mut [u8]) {
        let choices = from[0].iter().zip(cast_slice::<_, T>(from[1]).iter().zip(cast_slice(from[2])));
        for (to, (&condition, (&then, &otherwise))) in cast_slice_mut(to).iter_mut().zip(choices) {
            *to = std::hint::select_unpredictable(condition != 0, then, otherwise);
        }
    }
    Some(match width {
        1 => of::<u8>,
        2 => of::<u16>,
        4 => of::<u32>,
        8 => of::<u64>,
        16 => of::<[u64; 2]>,
        _ => return None,
    })
}

/// The loop for bools or integers.
pub(super) fn unary(function: Unary, number: Number) -> Option<Loop> {
    macro_rules! integer {
        ($type:ty) => {
            match function {
                Unary::Abs => plain!(|x: $type| x.abs_diff(0)),
                Unary::Neg => plain!(|x: $type| x.wrapping_neg()),
                Unary::Not => plain!(|x: $type| !x),
                Unary::Sign => plain!(|x: $type| x.cmp(&0) as $type),
                Unary::Square => plain!(|x: $type| x.wrapping_mul(x)),
                _ => return None,
            }
        };
    }
    Some(match number {
        Number::Bool if function == Unary::Not => plain!(|x: u8| u8::from(x == 0)),
        Number::I32 => integer!(i32),
        Number::I64 => integer!(i64),
        Number::U64 => integer!(u64),
        _ => return None,
    })
}

macro_rules! comparison {
    ($function:expr, $type:ty) => {
        match $function {
            Binary::Equal => plain!(|x, y: $type| u8::from(x == y)),
            Binary::NotEqual => plain!(|x, y: $type| u8::from(x != y)),
            Binary::Less => plain!(|x, y: $type| u8::from(x < y)),
            Binary::LessEqual => plain!(|x, y: $type| u8::from(x <= y)),
            Binary::Greater => plain!(|x, y: $type| u8::from(x > y)),
            Binary::GreaterEqual => plain!(|x, y: $type| u8::from(x >= y)),
            _ => return None,
        }
    };
}

/// An integer type that arithmetic is done in.
trait Integer: Sized {
    /// The quotient toward zero, and the remainder.
    fn divide(self, divisor: Self) -> (Self, Self);
    /// The quotient toward minus infinity, and the remainder.
    fn floor_divide(self, divisor: Self) -> (Self, Self);
    /// A negative exponent rounds the result toward zero.
    fn power(self, exponent: Self) -> Self;
    fn binary(function: Binary) -> Option<Loop>;
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        #[allow(unused_comparisons, reason = "one of the types is unsigned")]
        impl Integer for $type {
            fn divide(self, divisor: Self) -> (Self, Self) {
                if divisor == 0 { (0, self) } else { (self.wrapping_div(divisor), self.wrapping_rem(divisor)) }
            }

            fn floor_divide(self, divisor: Self) -> (Self, Self) {
                let (quotient, rest) = self.divide(divisor);
                let rounded_up = divisor != 0 && rest != 0 && (rest < 0) != (divisor < 0);
                if rounded_up { (quotient - 1, rest + divisor) } else { (quotient, rest) }
            }

            fn power(self, exponent: Self) -> Self {
                let (mut result, mut square, mut bits): (Self, _, _) = (1, self, exponent.abs_diff(0));
                while bits != 0 {
                    result = result.wrapping_mul(if bits & 1 == 1 { square } else { 1 });
                    (square, bits) = (square.wrapping_mul(square), bits >> 1);
                }
                if exponent < 0 && self.abs_diff(0) != 1 { 0 } else { result }
            }

            fn binary(function: Binary) -> Option<Loop> {
                const BITS: u64 = <$type>::BITS as u64;
                Some(match function {
                    Binary::Add => plain!(|x, y: Self| x.wrapping_add(y)),
                    Binary::Sub => plain!(|x, y: Self| x.wrapping_sub(y)),
                    Binary::Mul => plain!(|x, y: Self| x.wrapping_mul(y)),
                    Binary::Div => plain!(|x, y: Self| x.divide(y).0),
                    Binary::Rem => plain!(|x, y: Self| x.divide(y).1),
                    Binary::FloorDiv => plain!(|x, y: Self| x.floor_divide(y).0),
                    Binary::FloorMod => plain!(|x, y: Self| x.floor_divide(y).1),
                    Binary::Pow => plain!(|x, y: Self| x.power(y)),
                    Binary::Max => plain!(|x, y: Self| x.max(y)),
                    Binary::Min => plain!(|x, y: Self| x.min(y)),
                    Binary::SquaredDifference => plain!(|x, y: Self| x.wrapping_sub(y).wrapping_pow(2)),
                    Binary::And => plain!(|x, y: Self| x & y),
                    Binary::Or => plain!(|x, y: Self| x | y),
                    Binary::Xor => plain!(|x, y: Self| x ^ y),
                    Binary::ShiftLeft => plain!(|x, y: Self| x.unbounded_shl((y as u64).min(BITS) as u32)),
                    Binary::ShiftRight => plain!(|x, y: Self| x.unbounded_shr((y.max(0) as u64).min(BITS) as u32)),
                    _ => comparison!(function, Self),
                })
            }
        }
    )*};
}

integers!(i32, i64, u64);

/// The loop for two bools or integers of one type.
pub(super) fn integer_binary(function: Binary, number: Number) -> Option<Loop> {
    Some(match (number, function) {
        (Number::Bool, Binary::And) => plain!(|x, y: u8| u8::from((x != 0) & (y != 0))),
        (Number::Bool, Binary::Or) => plain!(|x, y: u8| u8::from(x | y != 0)),
        (Number::I32, _) => i32::binary(function)?,
        (Number::I64, _) => i64::binary(function)?,
        (Number::U64, _) => u64::binary(function)?,
        _ => return None,
    })
}

/// The loop for the greater or the lesser of two bytes.
pub(super) fn byte_bound(function: Binary, number: Number) -> Option<Loop> {
    Some(match (number, function) {
        (Number::I8, Binary::Max) => plain!(|x, y: i8| x.max(y)),
        (Number::I8, Binary::Min) => plain!(|x, y: i8| x.min(y)),
        (Number::U8, Binary::Max) => plain!(|x, y: u8| x.max(y)),
        (Number::U8, Binary::Min) => plain!(|x, y: u8| x.min(y)),
        _ => return None,
    })
}

/// The loop for two floats of one type. `f32` has only those that lack a vector form.
pub(super) fn float_binary(function: Binary, number: Number) -> Option<Loop> {
    use Binary::*;
    macro_rules! float {
        ($type:ty) => {
            match function {
                Rem => plain!(|x, y: $type| x % y),
                FloorMod => plain!(|x, y: $type| match x % y {
                    rest if rest != 0.0 && (rest < 0.0) != (y < 0.0) => rest + y,
                    rest => rest,
                }),
                Pow => plain!(|x, y: $type| x.powf(y)),
                Atan2 => plain!(|x, y: $type| x.atan2(y)),
                _ => comparison!(function, $type),
            }
        };
    }
    macro_rules! complex {
        ($type:ty) => {
            match function {
                Add => plain!(|x, y: [$type; 2]| [x[0] + y[0], x[1] + y[1]]),
                Sub => plain!(|x, y: [$type; 2]| [x[0] - y[0], x[1] - y[1]]),
                Mul => plain!(|x, y: [$type; 2]| [x[0] * y[0] - x[1] * y[1], x[0] * y[1] + x[1] * y[0]]),
                _ => return None,
            }
        };
    }
    Some(match (number, function) {
        (Number::F32, _) => float!(f32),
        (Number::F64, Add) => plain!(|x, y: f64| x + y),
        (Number::F64, Sub) => plain!(|x, y: f64| x - y),
        (Number::F64, Mul) => plain!(|x, y: f64| x * y),
        (Number::F64, Div) => plain!(|x, y: f64| x / y),
        (Number::F64, FloorDiv) => plain!(|x, y: f64| (x / y).floor()),
        (Number::F64, Max) => plain!(|x, y: f64| if x > y || x.is_nan() { x } else { y }),
        (Number::F64, Min) => plain!(|x, y: f64| if x < y || x.is_nan() { x } else { y }),
        (Number::F64, SquaredDifference) => plain!(|x, y: f64| (x - y) * (x - y)),
        (Number::F64, _) => float!(f64),
        (Number::Complex64, _) => complex!(f32),
        (Number::Complex128, _) => complex!(f64),
        _ => return None,
    })
}
