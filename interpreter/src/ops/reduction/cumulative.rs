//! CUMSUM and TensorFlow's Cumprod: running totals along an axis.

use flintlite_kernels::reduce::{Extent, Fold, Scan};

use super::ordered_number;
use crate::ops::prelude::*;

pub(crate) struct Cumulative(Scan);

impl Cumulative {
    /// Scans input 0 along the axis in input 1.
    pub fn new(node: &mut Prepare, fold: Fold, exclusive: bool, reverse: bool) -> Result<Self> {
        let input = node.input(0)?;
        // Before the axis is read, so that the output has a fixed place even if that is not constant.
        node.set_output(0, input.dtype, &input.shape)?;
        let extent = Extent::around(&input.shape, input.shape.axis(node.ints(1)?.scalar()?)?);
        let scan = ordered_number(input.dtype).and_then(|number| Scan::new(fold, number, extent));
        let mut scan = scan.ok_or_else(|| node.unsupported_types())?;
        (scan.exclusive, scan.reverse) = (exclusive, reverse);
        Ok(Self(scan))
    }
}

impl Kernel for Cumulative {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let options::Cumsum { exclusive, reverse } = node.options()?;
        Self::new(node, Fold::Sum, exclusive, reverse)
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        self.0.run(io.cpu(), io.input_bytes(0)?, io.output_bytes(0)?);
        Ok(())
    }
}
