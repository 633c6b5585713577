//! SOFTMAX, LOG_SOFTMAX and L2_NORMALIZATION, along the last axis.

use flintlite_kernels::normalize::{RowOp, Rows};

use crate::ops::prelude::*;
use crate::ops::reduction::quantized_of;

pub(super) struct Normalize {
    rows: Rows,
    op: RowOp<'static>,
}

fn row_op(node: &Prepare, rows: &Rows) -> Result<RowOp<'static>> {
    Ok(match node.code() {
        Some(Builtin::Softmax) => {
            let options::Softmax { beta } = node.options()?;
            ensure!(beta.is_finite(), "beta is {beta}");
            RowOp::Softmax { beta }
        }
        Some(Builtin::LogSoftmax) => RowOp::LogSoftmax,
        _ => {
            let options::L2Norm { activation } = node.options()?;
            ensure!(activation == options::Activation::None, Unsupported, "it cannot fuse {activation:?}");
            // LiteRT's bound is for floats; quantized rows only need to avoid 0 / 0.
            RowOp::UnitLength { least: if rows.input.number.is_float() { 1e-6 } else { 1e-30 } }
        }
    })
}

impl Kernel for Normalize {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let input = node.input(0)?;
        let output = node.output(0)?;
        let widens = matches!((input.dtype, output.dtype), (DataType::I8 | DataType::U8, DataType::I16));
        if input.dtype != output.dtype && !widens {
            return Err(node.unsupported_types());
        }
        let len = input.shape[input.shape.axis(-1)?];
        let rows = Rows { len, input: quantized_of(node, input)?, output: quantized_of(node, output)? };
        node.set_output_shape(0, &input.shape)?;
        node.reserve_per_thread::<f32>(rows.scratch());
        if input.dtype == DataType::F32 {
            node.may_overwrite(0);
        }
        Ok(Self { rows, op: row_op(node, &rows)? })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let input = (!io.overwrites(0)).then(|| io.input_bytes(0)).transpose()?;
        self.rows.run(io.cpu(), self.op, input, io.output_bytes(0)?, io.thread_scratch(self.rows.scratch())?);
        Ok(())
    }
}
