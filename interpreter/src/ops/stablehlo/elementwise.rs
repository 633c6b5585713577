//! The StableHLO ops whose elementwise function depends on their type or options.

use flintlite_schema::options::{Comparison, ComparisonType};

use crate::ir::{Binary, Function, Node};
use crate::ops::prelude::*;
use crate::ops::reduction::ordered_number;

/// On bools, sums and maxima are OR, and products and minima are AND.
pub(super) fn for_type(function: Binary, dtype: DataType) -> Function {
    match (function, dtype) {
        (Binary::Add | Binary::Max, DataType::Bool) => Binary::Or,
        (Binary::Mul | Binary::Min, DataType::Bool) => Binary::And,
        _ => function,
    }
    .into()
}

pub(super) fn comparison(node: &Node, input: &TensorInfo) -> Result<Function> {
    let options::StablehloCompare { comparison_direction, compare_type } = node.options()?;
    let function = match comparison_direction {
        Comparison::Eq => Binary::Equal,
        Comparison::Ne => Binary::NotEqual,
        Comparison::Ge => Binary::GreaterEqual,
        Comparison::Gt => Binary::Greater,
        Comparison::Le => Binary::LessEqual,
        Comparison::Lt => Binary::Less,
    };
    let floats = ordered_number(input.dtype).is_some_and(|number| number.is_float());
    Ok(if floats && compare_type == ComparisonType::TotalOrder {
        Function::TotalOrder(function)
    } else {
        function.into()
    })
}
