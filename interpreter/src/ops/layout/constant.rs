//! CONSTANT: a copy of one, of any type.

use crate::ops::prelude::*;

pub(super) struct CopyConstant;

impl Kernel for CopyConstant {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        node.set_output_shape(0, &node.input(0)?.shape).map(|()| Self)
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        io.output_from_input(0).map(drop)
    }
}
