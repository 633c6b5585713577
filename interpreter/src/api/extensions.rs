//! Methods that the public types have only for those who import these traits.

use std::ptr::NonNull;

use flintlite_kernels::Isa;
use flintlite_schema as schema;

use crate::memory::CallerMemory;
use crate::{Model, Options, Result, Runner, Tensor, TensorMut};

pub trait ModelExt {
    /// The file's own tables.
    fn file(&self) -> &schema::Model;
}

impl ModelExt for Model {
    fn file(&self) -> &schema::Model {
        &self.0.file
    }
}

/// For tests, which compare one way of running a model with another.
pub trait OptionsExt {
    fn without_rewrite(self, name: &str) -> Self;

    /// Uses these instructions whatever `FLINTLITE_ISA` says.
    fn isa(self, isa: Isa) -> Self;
}

impl OptionsExt for Options {
    fn without_rewrite(mut self, name: &str) -> Self {
        self.disabled_passes.push(name.into());
        self
    }

    fn isa(mut self, isa: Isa) -> Self {
        self.isa = Some(isa);
        self
    }
}

/// For the C and Java APIs, which know any tensor of a subgraph by its index in the file.
pub trait RunnerExt {
    fn tensor(&self, index: usize) -> Option<Tensor<'_>>;

    /// `None` until allocation.
    fn tensor_mut(&mut self, index: usize) -> Option<TensorMut<'_>>;

    fn is_allocated(&self) -> bool;

    /// Puts an input or output in the caller's memory from the next allocation on.
    ///
    /// # Safety
    /// The bytes must outlive the interpreter, and be left alone during its calls.
    #[allow(unsafe_code)]
    unsafe fn lend(&mut self, index: usize, start: NonNull<u8>, len: usize) -> Result<()>;
}

impl RunnerExt for Runner<'_> {
    fn tensor(&self, index: usize) -> Option<Tensor<'_>> {
        Some(Tensor::new(self.graph, self.program, &self.graph.tensors.get(index)?.name, index))
    }

    fn tensor_mut(&mut self, index: usize) -> Option<TensorMut<'_>> {
        self.tensor(index)?.address()?;
        Some(TensorMut::new(self.program, index))
    }

    fn is_allocated(&self) -> bool {
        self.program.storage.is_some()
    }

    #[allow(unsafe_code)]
    unsafe fn lend(&mut self, index: usize, start: NonNull<u8>, len: usize) -> Result<()> {
        let graph = &self.program.graph;
        let port = graph.inputs.contains(&index) || graph.outputs.contains(&index);
        ensure!(
            port && graph.tensors[index].dtype.bits() > 0,
            "tensor {index} is no numeric input or output"
        );
        ensure!(
            start.addr().get().is_multiple_of(8),
            "the memory for tensor {index} is not aligned to 8 bytes"
        );
        // SAFETY: the caller promises the same.
        self.program.lend(index, unsafe { CallerMemory::new(start, len) });
        Ok(())
    }
}

pub trait TensorExt {
    /// Its index in the file.
    fn index(&self) -> usize;

    /// Where its bytes are, once it has any.
    fn address(&self) -> Option<NonNull<u8>>;
}

impl TensorExt for Tensor<'_> {
    fn index(&self) -> usize {
        self.id
    }

    fn address(&self) -> Option<NonNull<u8>> {
        Some(self.storage?.address(self.id))
    }
}
