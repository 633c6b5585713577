//! Layer and RMS norms, which files spell out in several ops.

use flintlite_kernels::normalize::{self, RowOp, Rows};
use flintlite_kernels::{Number, Quantized};

use crate::ir::Norm;
use crate::ops::prelude::*;

impl Kernel for Norm {
    /// The result's shape may differ from the input's by axes of length 1.
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let Some(&Fused::Norm(norm)) = node.fused() else { return Err(node.unsupported_types()) };
        node.set_output(0, DataType::F32, &node.output(0)?.shape)?;
        node.may_overwrite(Self::ROWS);
        Ok(norm)
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let Self { centered, epsilon, len } = *self;
        let scale = io.optional_input(Self::SCALE)?;
        let norm = normalize::Norm { centered, epsilon, scale, shift: io.optional_input(Self::SHIFT)? };
        let rows = Rows { len, input: Quantized::plain(Number::F32), output: Quantized::plain(Number::F32) };
        let input = (!io.overwrites(Self::ROWS)).then(|| io.input_bytes(Self::ROWS)).transpose()?;
        rows.run(io.cpu(), RowOp::Norm(norm), input, io.output_bytes(0)?, &mut []);
        Ok(())
    }
}
