//! What an elementwise node computes, apart from its types and shapes.

pub(crate) use flintlite_kernels::elementwise::{Binary, Unary};
use flintlite_kernels::post::Clamp;
use flintlite_schema::options::Activation;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Function {
    Unary(Unary),
    /// With bounds on the result.
    Binary(Binary, Clamp),
    /// A comparison of floats in IEEE 754's total order.
    TotalOrder(Binary),
    /// Of a condition and two values.
    Select,
    /// Of a lower bound, a value and an upper bound.
    Clamp,
    /// To the output's type, whatever the quantization.
    Cast,
    /// The same real values, in the output's type and quantization.
    Convert,
}

impl Function {
    /// With no bounds on the result.
    pub const fn binary(function: Binary) -> Self {
        Self::Binary(function, Clamp::NONE)
    }

    pub const fn arity(self) -> usize {
        match self {
            Self::Unary(_) | Self::Cast | Self::Convert => 1,
            Self::Binary(..) | Self::TotalOrder(_) => 2,
            Self::Select | Self::Clamp => 3,
        }
    }
}

impl From<Unary> for Function {
    fn from(function: Unary) -> Self {
        Self::Unary(function)
    }
}

impl From<Binary> for Function {
    fn from(function: Binary) -> Self {
        Self::binary(function)
    }
}

/// The bounds of a fused activation. Those that are no clamp become nodes of their own on import.
pub(crate) const fn clamp_for(activation: Activation) -> Clamp {
    match activation {
        Activation::Relu => Clamp { low: 0.0, ..Clamp::NONE },
        Activation::ReluN1To1 => Clamp { low: -1.0, high: 1.0 },
        Activation::Relu6 => Clamp { low: 0.0, high: 6.0 },
        Activation::None | Activation::Tanh | Activation::SignBit => Clamp::NONE,
    }
}
