//! A kernel bound to its operands: all that running a step takes.

use flintlite_kernels::simd;
use flintlite_schema::Shape;
use smallvec::SmallVec;

use super::{Context, Eval, Kernel, TensorInfo};
use crate::Result;
use crate::ir::{Node, TensorId};
use crate::memory::Access;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Operand {
    pub tensor: u32,
    /// Where the storage has its bytes.
    pub slot: u32,
}

impl Operand {
    pub const OMITTED: Self = Self { tensor: u32::MAX, slot: u32::MAX };
}

pub(crate) struct Call {
    pub kernel: Box<dyn Kernel>,
    /// The inputs, then the outputs.
    operands: SmallVec<[Operand; 6]>,
    input_count: usize,
    /// `Some` if eval gives outputs their shapes, which take effect after it.
    resized: Option<Vec<(TensorId, Shape)>>,
}

impl Call {
    /// `slot` is asked for each operand that is not omitted, in order.
    pub fn new(
        kernel: Box<dyn Kernel>,
        node: &Node,
        resizes: bool,
        slot: &mut dyn FnMut(TensorId) -> usize,
    ) -> Self {
        let operand = |id: Option<TensorId>| {
            id.map_or(Operand::OMITTED, |id| Operand { tensor: id as u32, slot: slot(id) as u32 })
        };
        let operands =
            node.inputs.iter().copied().chain(node.outputs.iter().copied().map(Some)).map(operand).collect();
        Self { kernel, operands, input_count: node.inputs.len(), resized: resizes.then(Vec::new) }
    }

    /// Weights that stream by push a kernel's plan out of the caches.
    #[inline(always)]
    pub fn prefetch(&self) {
        simd::prefetch(&*self.kernel);
    }

    #[inline(always)]
    pub fn run(&mut self, tensors: &mut [TensorInfo], access: Access, context: &Context) -> Result<()> {
        let (inputs, outputs) = self.operands.split_at(self.input_count);
        let mut io = Eval { inputs, outputs, tensors, context, access, resized: self.resized.as_mut() };
        let mut result = self.kernel.eval(&mut io);
        if io.resized.is_some() {
            result = result.and_then(|()| io.check_resized());
            apply_shapes(&mut self.resized, tensors);
        }
        if context.cpu.take_stopped() { Err(cancelled()) } else { result }
    }
}

#[inline(never)]
fn apply_shapes(resized: &mut Option<Vec<(TensorId, Shape)>>, tensors: &mut [TensorInfo]) {
    resized.iter_mut().flat_map(|all| all.drain(..)).for_each(|(id, shape)| tensors[id].shape = shape);
}

#[cold]
#[inline(never)]
fn cancelled() -> crate::Error {
    error!(Cancelled, "the invoke was cancelled")
}
