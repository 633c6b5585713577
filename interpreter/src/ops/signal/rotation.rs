//! aeq.hadamard_rotation, which spreads outliers before an activation is quantized.

use flintlite_kernels::signal::hadamard;

use super::settings::Settings;
use crate::ir::view_mut;
use crate::ops::prelude::*;

/// As in LiteRT, the option `random_binary_vector` has no effect.
pub(super) struct Hadamard {
    size: usize,
}

impl Kernel for Hadamard {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let size = Settings::of(node)?.count("hadamard_size", 1)?;
        let shape = &node.input_of(0, DataType::F32)?.shape;
        let fits = size.is_power_of_two() && shape.last().is_some_and(|last| last % size == 0);
        ensure!(fits, "hadamard_size is {size}, but must be a power of two that divides the rows of {shape}");
        node.set_output(0, DataType::F32, shape)?;
        node.may_overwrite(0);
        Ok(Self { size })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        hadamard(io.cpu(), self.size, view_mut(io.output_from_input(0)?));
        Ok(())
    }
}
