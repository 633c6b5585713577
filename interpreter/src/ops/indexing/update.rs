//! DYNAMIC_UPDATE_SLICE: overwrites a window of a tensor, in place where its memory allows.

use flintlite_kernels::copy::{Strided, View};

use crate::ops::layout::elements::copy_element;
use crate::ops::prelude::*;

pub(crate) struct UpdateSlice {
    /// Copies the update to the operand's first corner.
    plan: Strided,
    /// For each axis: the last start that fits, and the axis' stride.
    axes: Vec<(usize, usize)>,
    bits: usize,
}

impl UpdateSlice {
    /// Checks inputs 1 and 2, and gives the output the type and shape of `operand`.
    pub fn within(node: &mut Prepare, operand: &TensorInfo) -> Result<Self> {
        let TensorInfo { dtype, shape, .. } = operand;
        let starts = node.input(2)?;
        let update = &node.input_of(1, *dtype)?.shape;
        if dtype.bits() == 0 {
            return Err(node.unsupported_types());
        }
        check_integers(starts)?;
        let fits =
            update.rank() == shape.rank() && update.iter().zip(shape.iter()).all(|(part, all)| part <= all);
        ensure!(fits, "an update of shape {update} does not fit in shape {shape}");
        ensure!(starts.elements() == shape.rank(), "{} starts do not fit shape {shape}", starts.elements());
        node.set_output(0, *dtype, shape)?;

        let mut window = View::dense(shape);
        let mut axes = Vec::new();
        for ((len, stride), &part) in window.axes.iter_mut().zip(update.iter()) {
            axes.push((*len - part, *stride as usize));
            *len = part;
        }
        let plan = Strided::new(&View::dense(update), &window, dtype.bytes_for(1));
        Ok(Self { plan, axes, bits: dtype.bits() })
    }

    /// Writes input 1 into `target`, which has the operand's shape, at the starts in input 2.
    /// A start that does not fit moves to the nearest that does.
    pub fn write(&self, io: &mut Eval, target: &mut [u8]) -> Result<()> {
        let update = io.input_bytes(1)?;
        let starts = io.ints(2)?;
        let along =
            |(start, &(last, stride)): (i64, &(usize, usize))| start.clamp(0, last as i64) as usize * stride;
        let first: usize = starts.iter().zip(&self.axes).map(along).sum();
        match self.bits {
            _ if update.is_empty() => {}
            bits @ ..8 => {
                self.plan.for_each(&mut |from, to| copy_element(bits, update, from, target, first + to))
            }
            bits => self.plan.run(io.cpu(), update, &mut target[first * (bits / 8)..]),
        }
        Ok(())
    }
}

impl Kernel for UpdateSlice {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        node.may_overwrite(0);
        Self::within(node, node.input(0)?)
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let output = io.output_from_input(0)?;
        self.write(io, output)
    }
}
