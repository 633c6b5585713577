//! The functions that an op's options choose.

use flintlite_kernels::post::Clamp;

use crate::ir::{Binary, Function, Node, Unary};
use crate::ops::prelude::*;

/// ADD, SUB, MUL and DIV, with their fused activation.
pub(super) fn arithmetic(node: &Node, _: &TensorInfo) -> Result<Function> {
    let (function, activation) = match node.code() {
        Some(Builtin::Add) => (Binary::Add, node.options::<options::Add>()?.activation),
        Some(Builtin::Sub) => (Binary::Sub, node.options::<options::Sub>()?.activation),
        Some(Builtin::Mul) => (Binary::Mul, node.options::<options::Mul>()?.activation),
        _ => (Binary::Div, node.options::<options::Div>()?.activation),
    };
    Ok(Function::Binary(function, clamp_for(activation)))
}

pub(super) fn gelu(node: &Node, _: &TensorInfo) -> Result<Function> {
    let options::Gelu { approximate } = node.options()?;
    Ok(if approximate { Unary::GeluByTanh } else { Unary::Gelu }.into())
}

pub(super) fn leaky_relu(node: &Node, _: &TensorInfo) -> Result<Function> {
    Ok(Unary::LeakyRelu(node.options::<options::LeakyRelu>()?.alpha).into())
}

/// The range is nudged so that zero is one of the values.
pub(super) fn fake_quant(node: &Node, _: &TensorInfo) -> Result<Function> {
    let options::FakeQuant { min, max, num_bits, narrow_range } = node.options()?;
    ensure!((2..=16).contains(&num_bits), "num_bits is {num_bits}, but must be from 2 to 16");
    let steps = ((1 << num_bits) - 1 - i32::from(narrow_range)) as f32;
    let step = (max - min) / steps;
    ensure!(step.is_normal() && step > 0.0, "the range from {min} to {max} is empty or endless");
    let below_zero = (-min / step).clamp(0.0, steps).round();
    Ok(Unary::FakeQuant { range: Clamp { low: -below_zero * step, high: (steps - below_zero) * step }, step }
        .into())
}
