//! DENSIFY: the dense form of a constant that is stored in levels.

use super::stored::Stored;
use crate::ops::prelude::*;

pub(super) struct Densify;

impl Kernel for Densify {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let tensor = Stored::new(node.input(0)?)?.tensor;
        node.set_output(0, tensor.dtype, &tensor.shape)?;
        Ok(Self)
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let out = io.output_bytes(0)?;
        out.fill(0);
        Stored::new(io.input_info(0)?)?.place(out);
        Ok(())
    }
}
