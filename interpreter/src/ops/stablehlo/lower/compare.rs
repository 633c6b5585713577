//! STABLEHLO_COMPARE, as a builtin comparison.

use flintlite_kernels::Number;
use flintlite_schema::options::Comparison;

use super::Sequence;
use crate::graph::{Node, TensorId};
use crate::ops::prelude::*;
use crate::ops::reduction::number_of;
use crate::ops::stablehlo::elementwise::total_order;

pub(super) fn compare(sequence: &mut Sequence) -> Result<TensorId> {
    let code = match sequence.options::<options::StablehloCompare>()?.comparison_direction {
        Comparison::Eq => Builtin::Equal,
        Comparison::Ne => Builtin::NotEqual,
        Comparison::Ge => Builtin::GreaterEqual,
        Comparison::Gt => Builtin::Greater,
        Comparison::Le => Builtin::LessEqual,
        Comparison::Lt => Builtin::Less,
    };
    let (mut sides, [left, right]) = ([0, 1], [0, 1].map(|id| sequence.tensors[id].dtype));
    ensure!(left == right, "it compares {left} with {right}");
    if total_order(sequence.node, left).is_some() {
        for side in &mut sides {
            *side =
                sequence.add(Node::new(&TOTAL_ORDER, &[*side], &[]), &TensorInfo::new(DataType::I64, &[]))?;
        }
    }
    sequence.finish(code, &sides, ())
}

static TOTAL_ORDER: Op = Op::fused("TOTAL_ORDER", boxed::<TotalOrder>);

/// Turns floats into integers that order as they do in IEEE 754's total order.
struct TotalOrder(Number);

impl Kernel for TotalOrder {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let input = node.input(0)?;
        node.set_output(0, DataType::I64, &input.shape)?;
        number_of(input.dtype).map(Self).ok_or_else(|| node.unsupported_types())
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        self.0.total_keys(io.input_bytes(0)?, io.output_bytes(0)?);
        Ok(())
    }
}
