//! Layer and RMS norms, which files spell out in several ops.

use flintlite_kernels::normalize::{Norm, RowOp, Rows};
use flintlite_kernels::{Number, Quantized};

use crate::ops::prelude::*;

/// Both take the rows, then an optional scale and shift with one value for each column.
pub(crate) static LAYER_NORM: Op = Op::fused("LAYER_NORM", boxed::<NormPlan>);
pub(crate) static RMS_NORM: Op = Op::fused("RMS_NORM", boxed::<NormPlan>);

/// The detail of the node, and its kernel.
#[derive(Clone)]
pub(crate) struct NormPlan {
    pub centered: bool,
    pub epsilon: f32,
    /// The elements in a row.
    pub len: usize,
    /// The result's shape, which may differ from the input's by axes of length 1.
    pub shape: Shape,
}

impl Kernel for NormPlan {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let plan = node.detail::<Self>().ok_or_else(|| error!("the norm has no plan"))?;
        node.set_output(0, DataType::F32, &plan.shape)?;
        node.may_overwrite(0);
        Ok(plan.clone())
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let Self { centered, epsilon, len, .. } = *self;
        let norm = Norm { centered, epsilon, scale: io.optional_input(1)?, shift: io.optional_input(2)? };
        let rows = Rows { len, input: Quantized::plain(Number::F32), output: Quantized::plain(Number::F32) };
        let input = (!io.overwrites(0)).then(|| io.input_bytes(0)).transpose()?;
        rows.run(io.cpu(), RowOp::Norm(norm), input, io.output_bytes(0)?, &mut []);
        Ok(())
    }
}
