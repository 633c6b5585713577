//! Attention and rotary embeddings, whose rewrites have worked out where each operand's rows lie.

use flintlite_kernels::attention::{Attention, MaskBounds, Operands, Rotary};

use crate::ops::prelude::*;

const MASK: usize = 3;

impl Kernel for Attention {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let Some(Fused::Attention(attention)) = node.fused() else { return Err(node.unsupported_types()) };
        node.set_output(0, DataType::F32, &node.output(0)?.shape)?;
        node.reserve::<MaskBounds>(
            node.optional_input(MASK).map_or(0, |mask| mask.elements() / attention.count),
        );
        node.reserve_per_thread::<u32>(attention.thread_scratch(node.cpu().isa));
        node.describe("attention", attention.multiply_adds());
        Ok(Self::clone(attention))
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let mask = io.optional_input(MASK)?.unwrap_or_default();
        let operands = Operands { queries: io.input(0)?, keys: io.input(1)?, values: io.input(2)?, mask };
        let bounds = io.scratch(mask.len() / self.count)?;
        let scratch = io.thread_scratch(self.thread_scratch(io.cpu().isa))?;
        self.run(io.cpu(), operands, io.output(0)?, bounds, scratch);
        Ok(())
    }
}

impl Kernel for Rotary {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let Some(Fused::Rotary(rotary)) = node.fused() else { return Err(node.unsupported_types()) };
        node.set_output(0, DataType::F32, &node.output(0)?.shape)?;
        Ok(Self::clone(rotary))
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        self.run(io.cpu(), [io.input(0)?, io.input(1)?, io.input(2)?], io.output(0)?);
        Ok(())
    }
}
