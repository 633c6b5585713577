//! The elementwise StableHLO ops, by their functions in the elementwise engine.

use flintlite_kernels::Number;

use flintlite_schema::options::{Comparison, ComparisonType};

use crate::graph::Node;
use crate::ops::elementwise::{self, Binary, Function, Unary};
use crate::ops::prelude::*;
use crate::ops::reduction::number_of;

/// The function of a node whose result has type `dtype`, be it a StableHLO op or a builtin one.
pub(super) fn function(node: &Node, dtype: DataType) -> Option<Function> {
    use Builtin::*;
    Some(match node.code()? {
        StablehloAdd | StablehloMaximum if dtype == DataType::Bool => Binary::Or.into(),
        StablehloMultiply | StablehloMinimum if dtype == DataType::Bool => Binary::And.into(),
        StablehloAbs => Unary::Abs.into(),
        StablehloAdd => Binary::Add.into(),
        StablehloAnd => Binary::And.into(),
        StablehloCbrt => Unary::Cbrt.into(),
        StablehloClamp => Function::Clamp,
        StablehloCompare => match node.options::<options::StablehloCompare>().ok()?.comparison_direction {
            Comparison::Eq => Binary::Equal.into(),
            Comparison::Ne => Binary::NotEqual.into(),
            Comparison::Ge => Binary::GreaterEqual.into(),
            Comparison::Gt => Binary::Greater.into(),
            Comparison::Le => Binary::LessEqual.into(),
            Comparison::Lt => Binary::Less.into(),
        },
        StablehloConvert => Function::Cast,
        StablehloCosine => Unary::Cos.into(),
        StablehloDivide => Binary::Div.into(),
        StablehloExponential => Unary::Exp.into(),
        StablehloFloor => Unary::Floor.into(),
        StablehloLog => Unary::Log.into(),
        StablehloLogistic => Unary::Logistic.into(),
        StablehloMaximum => Binary::Max.into(),
        StablehloMinimum => Binary::Min.into(),
        StablehloMultiply => Binary::Mul.into(),
        StablehloNegate => Unary::Neg.into(),
        StablehloOr => Binary::Or.into(),
        StablehloPower => Binary::Pow.into(),
        StablehloRemainder => Binary::Rem.into(),
        StablehloRsqrt => Unary::Rsqrt.into(),
        StablehloSelect => Function::Select,
        StablehloShiftLeft => Binary::ShiftLeft.into(),
        StablehloSubtract => Binary::Sub.into(),
        StablehloTanh => Unary::Tanh.into(),
        _ => return Function::of(node).ok()?,
    })
}

/// The floats that a node compares in their total order, if it does. `dtype` is its inputs' type.
pub(super) fn total_order(node: &Node, dtype: DataType) -> Option<Number> {
    let kind = node.options::<options::StablehloCompare>().ok()?.compare_type;
    let is_total = node.is(Builtin::StablehloCompare) && kind == ComparisonType::TotalOrder;
    number_of(dtype).filter(|number| is_total && number.is_float())
}

pub(super) fn prepare(node: &mut Prepare) -> Result<Box<dyn Kernel>> {
    let function = function(node.node, node.output(0)?.dtype).ok_or_else(|| node.unsupported_types())?;
    elementwise::prepare(node, function)
}
