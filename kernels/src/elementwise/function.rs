//! The functions that a [`Row`](super::Row) can apply.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use crate::post::Clamp;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unary {
    Abs,
    Acos,
    Acosh,
    Asin,
    Asinh,
    Atan,
    Atanh,
    Cbrt,
    Ceil,
    Clamp(Clamp),
    Cos,
    Cosh,
    Cube,
    Elu,
    Erf,
    Erfc,
    Exp,
    Expm1,
    /// The nearest of the values from `range.low` to `range.high` that lie `step` apart.
    FakeQuant {
        range: Clamp,
        step: f32,
    },
    Floor,
    Gelu,
    GeluByTanh,
    HardSwish,
    IsFinite,
    IsInf,
    IsNan,
    LeakyRelu(f32),
    Log,
    Log1p,
    Logistic,
    Neg,
    /// Logical on bools, bitwise on integers.
    Not,
    /// `x.powf(0.5)`, which unlike `Sqrt` takes -0 and -inf as positive.
    PowHalf,
    /// `x.powf(-0.5)`.
    PowMinusHalf,
    Reciprocal,
    /// Ties go to even.
    Round,
    Rsqrt,
    Selu,
    Sign,
    Sin,
    Sinh,
    Softplus,
    Softsign,
    Sqrt,
    Square,
    /// x * logistic(x).
    Swish,
    Tan,
    Tanh,
}

/// Integers wrap. Dividing one by zero gives 0, and leaves the dividend as the remainder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    /// Integers round toward zero.
    Div,
    /// Has the dividend's sign.
    Rem,
    FloorDiv,
    /// Has the divisor's sign.
    FloorMod,
    Pow,
    /// Gives NaN if either side is, as `Min` does.
    Max,
    Min,
    SquaredDifference,
    Atan2,
    /// The left side, times the right where it is negative.
    Prelu,
    And,
    Or,
    Xor,
    ShiftLeft,
    /// Keeps the sign of a signed type.
    ShiftRight,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
}

impl Binary {
    /// Whether its results are bools.
    pub fn compares(self) -> bool {
        use Binary::*;
        matches!(self, Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual)
    }
}

impl Unary {
    /// Whether its results are bools.
    pub fn tests(self) -> bool {
        matches!(self, Self::IsFinite | Self::IsInf | Self::IsNan)
    }

    /// Its definition on real numbers, which serves `f64` and the functions with no vector form.
    pub fn of(self, x: f64) -> f64 {
        let logistic = |x: f64| 1.0 / (1.0 + (-x).exp());
        let within = |Clamp { low, high }| if x < low.into() { low.into() } else { min(x, high.into()) };
        match self {
            Self::Abs => x.abs(),
            Self::Acos => x.acos(),
            Self::Acosh => x.acosh(),
            Self::Asin => x.asin(),
            Self::Asinh => x.asinh(),
            Self::Atan => x.atan(),
            Self::Atanh => x.atanh(),
            Self::Cbrt => x.cbrt(),
            Self::Ceil => x.ceil(),
            Self::Clamp(range) => within(range),
            Self::Cos => x.cos(),
            Self::Cosh => x.cosh(),
            Self::Cube => x * x * x,
            Self::Elu if x < 0.0 => x.exp_m1(),
            Self::Erf if x.abs() < SERIES_LIMIT => erf_series(x),
            Self::Erf => (1.0 - erfc(x.abs())).copysign(x),
            Self::Erfc => erfc(x),
            Self::Exp => x.exp(),
            Self::Expm1 => x.exp_m1(),
            Self::FakeQuant { range, step } => {
                let low = f64::from(range.low);
                let step = f64::from(step);
                ((within(range) - low) / step).round() * step + low
            }
            Self::Floor => x.floor(),
            Self::Gelu => x / 2.0 * erfc(-x * FRAC_1_SQRT_2),
            Self::GeluByTanh => {
                x * logistic(2.0 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2 * (x + 0.044_715 * x * x * x))
            }
            Self::HardSwish => x * (x + 3.0).clamp(0.0, 6.0) / 6.0,
            Self::IsFinite => x.is_finite().into(),
            Self::IsInf => x.is_infinite().into(),
            Self::IsNan => x.is_nan().into(),
            Self::LeakyRelu(slope) if x < 0.0 => x * f64::from(slope),
            Self::Log => x.ln(),
            Self::Log1p => x.ln_1p(),
            Self::Logistic => logistic(x),
            Self::Neg => -x,
            Self::Not => (x == 0.0).into(),
            Self::PowHalf => x.powf(0.5),
            Self::PowMinusHalf => x.powf(-0.5),
            Self::Reciprocal => 1.0 / x,
            Self::Round => x.round_ties_even(),
            Self::Rsqrt => 1.0 / x.sqrt(),
            Self::Selu if x < 0.0 => 1.758_099_340_847_376_8 * x.exp_m1(),
            Self::Selu => 1.050_700_987_355_480_5 * x,
            Self::Sign if x.is_nan() => x,
            Self::Sign => f64::from(x > 0.0) - f64::from(x < 0.0),
            Self::Sin => x.sin(),
            Self::Sinh => x.sinh(),
            Self::Softplus => x.max(0.0) + (-x.abs()).exp().ln_1p(),
            Self::Softsign => x / (1.0 + x.abs()),
            Self::Sqrt => x.sqrt(),
            Self::Square => x * x,
            Self::Swish => x * logistic(x),
            Self::Tan => x.tan(),
            Self::Tanh => x.tanh(),
            Self::Elu | Self::LeakyRelu(_) => x,
        }
    }
}

/// Keeps a NaN `x`, unlike `f64::min`.
fn min(x: f64, bound: f64) -> f64 {
    if bound < x { bound } else { x }
}

/// Where erf's series hands over to erfc's continued fraction.
const SERIES_LIMIT: f64 = 2.0;

/// The series whose terms all have the sign of `x`, so that none cancel.
fn erf_series(x: f64) -> f64 {
    let sum = (1..36).rev().fold(1.0, |sum, n| 1.0 + sum * 2.0 * x * x / f64::from(2 * n + 1));
    FRAC_2_SQRT_PI * x * (-x * x).exp() * sum
}

fn erfc(x: f64) -> f64 {
    if x.abs() < SERIES_LIMIT {
        return 1.0 - erf_series(x);
    }
    let fraction = (1..64).rev().fold(x.abs(), |rest, n| x.abs() + f64::from(n) / 2.0 / rest);
    let tail = FRAC_2_SQRT_PI / 2.0 * (-x * x).exp() / fraction;
    if x < 0.0 { 2.0 - tail } else { tail }
}
