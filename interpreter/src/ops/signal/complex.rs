//! REAL, IMAG and COMPLEX_ABS.

use flintlite_kernels::signal::{magnitudes, parts};

use crate::ops::prelude::*;

pub(super) struct Part {
    /// Which of a number's two parts, or `None` for its magnitude.
    part: Option<usize>,
    wide: bool,
}

impl Kernel for Part {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let input = node.input(0)?;
        let dtype = match input.dtype {
            DataType::Complex64 => DataType::F32,
            DataType::Complex128 => DataType::F64,
            _ => return Err(node.unsupported_types()),
        };
        node.set_output(0, dtype, &input.shape)?;
        let part = match node.code() {
            Some(Builtin::Real) => Some(0),
            Some(Builtin::Imag) => Some(1),
            _ => None,
        };
        Ok(Self { part, wide: dtype == DataType::F64 })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        match (self.part, self.wide) {
            (None, false) => magnitudes(io.cpu(), io.input(0)?, io.output(0)?),
            (None, true) => map(io.input(0)?, io.output(0)?, |[re, im]| re.hypot(im)),
            (Some(part), false) => parts(io.input(0)?, part, io.output(0)?),
            (Some(part), true) => map(io.input(0)?, io.output(0)?, |z| z[part]),
        }
        Ok(())
    }
}

fn map(input: &[[f64; 2]], output: &mut [f64], op: impl Fn([f64; 2]) -> f64) {
    output.iter_mut().zip(input).for_each(|(y, &z)| *y = op(z));
}
