//! What the C ABI needs beyond the stable API.

use std::sync::Arc;

use flintlite_kernels::Cpu;

use crate::op::{Eval, TensorInfo};
use crate::{Interpreter, Result, Tensor};

/// Changes the number of threads. Scratch depends on it, so every entry point is planned again.
pub fn set_threads(interpreter: &mut Interpreter, threads: usize) {
    let context = &mut interpreter.context;
    context.options = context.options.clone().threads(threads);
    context.cpu = Cpu::new(context.cpu.isa, context.options.threads);
    context.cpu.stop = Arc::clone(&context.canceller.0);
    for program in interpreter.programs.iter_mut().flatten() {
        (program.steps, program.storage) = (None, None);
    }
}

/// How long a tensor's bytes stay as and where they are.
#[derive(Clone, Copy, PartialEq)]
pub enum Lifetime {
    Constant,
    /// It has a fixed place, and keeps its values from one invoke to the next.
    Variable,
    /// It has a fixed place.
    Planned,
    /// Each invoke may give it another size and place.
    Dynamic,
}

pub fn lifetime(tensor: &TensorInfo) -> Lifetime {
    match tensor {
        TensorInfo { constant: Some(_), .. } => Lifetime::Constant,
        TensorInfo { is_variable: true, .. } => Lifetime::Variable,
        _ if tensor.is_growable() => Lifetime::Dynamic,
        _ => Lifetime::Planned,
    }
}

pub fn info<'a>(tensor: &Tensor<'a>) -> &'a TensorInfo {
    tensor.info
}

/// The bytes of an input that holds the op's state.
pub fn variable<'a>(io: &mut Eval<'a>, index: usize) -> Result<&'a mut [u8]> {
    io.variable(index)
}
