//! A copy of the first input, of any type: CONSTANT, and a reshape whose output cannot share its bytes.

use crate::ops::prelude::*;

pub(super) struct CopyBytes;

impl Kernel for CopyBytes {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        node.set_output_shape(0, &node.input(0)?.shape).map(|()| Self)
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        io.output_from_input(0).map(drop)
    }
}
