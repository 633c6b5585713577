//! BITCAST: the same bytes as another type. A last axis appears or goes where their sizes differ.

use crate::ir::number_of;
use crate::ops::prelude::*;

pub(super) struct Bitcast;

impl Kernel for Bitcast {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let input = node.input(0)?;
        let dtype = node.output(0)?.dtype;
        let (Some(from), Some(to)) = (number_of(input.dtype), number_of(dtype)) else {
            return Err(node.unsupported_types());
        };
        let mut shape = input.shape.clone();
        if from.width() > to.width() {
            shape.push(from.width() / to.width());
        } else if from.width() < to.width() {
            let parts = to.width() / from.width();
            ensure!(shape.pop() == Some(parts), "shape {} must end in {parts} to make {dtype}", input.shape);
        }
        node.set_output_shape(0, &shape)?;
        // Narrower elements may not be aligned for wider ones.
        if from.width() >= to.width() {
            node.view_of_input(0);
        }
        Ok(Self)
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        io.output_from_input(0).map(drop)
    }
}
