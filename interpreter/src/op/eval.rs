//! A node as its kernel sees it while running.

use bytemuck::Pod;
use flintlite_kernels::Cpu;
use flintlite_schema::{Shape, Strings};

use super::{Ints, TensorInfo, check_strings, missing, typed, typed_mut, view, view_mut};
use crate::context::Context;
use crate::graph::{Node, TensorId};
use crate::memory::{ALIGNMENT, Access};
use crate::{Element, Result};

/// What [`Kernel::eval`](super::Kernel::eval) works with. Each output can be taken once.
pub struct Eval<'a> {
    pub(crate) node: &'a Node,
    pub(crate) tensors: &'a [TensorInfo],
    pub(crate) context: &'a Context,
    pub(crate) access: Access<'a>,
    /// Outputs' new shapes, which take effect after the step.
    pub(crate) resized: &'a mut Vec<(TensorId, Shape)>,
}

/// Rounds a count of values up to whole cache lines, and saturates.
pub(crate) fn whole_lines<T>(count: usize) -> usize {
    count.checked_next_multiple_of((ALIGNMENT / size_of::<T>()).max(1)).unwrap_or(usize::MAX)
}

pub(super) fn for_all_threads<T>(count: usize, cpu: &Cpu) -> usize {
    whole_lines::<T>(count).saturating_mul(cpu.threads())
}

impl<'a> Eval<'a> {
    /// An input's type and shape.
    pub fn input_info(&self, index: usize) -> Result<&'a TensorInfo> {
        Ok(&self.tensors[self.input_id(index)?])
    }

    /// An input's elements, which must have type `T`.
    pub fn input<T: Element>(&mut self, index: usize) -> Result<&'a [T]> {
        typed(self.input_info(index)?.dtype, self.input_bytes(index)?)
    }

    /// An input's bytes, whatever its type.
    pub fn input_bytes(&mut self, index: usize) -> Result<&'a [u8]> {
        self.access.read(self.input_id(index)?)
    }

    /// The elements of a string input.
    pub fn input_strings(&mut self, index: usize) -> Result<Vec<&'a [u8]>> {
        check_strings(self.input_info(index)?.dtype)?;
        Ok(self.strings(index)?.iter().collect())
    }

    /// An output's elements, which must have type `T`. They start with arbitrary values.
    pub fn output<T: Element>(&mut self, index: usize) -> Result<&'a mut [T]> {
        typed_mut(self.output_info(index)?.dtype, self.output_bytes(index)?)
    }

    /// An output's bytes, whatever its type.
    pub fn output_bytes(&mut self, index: usize) -> Result<&'a mut [u8]> {
        self.access.write(self.output_id(index)?)
    }

    /// Gives a shape to an output that had none after prepare. Call it before taking the output.
    pub fn resize_output(&mut self, index: usize, shape: &[usize]) -> Result<()> {
        let (id, shape) = (self.output_id(index)?, self.context.options.limits.checked(shape)?);
        let tensor = &self.tensors[id];
        ensure!(
            tensor.dynamic || tensor.shape == shape,
            "output {index} has shape {}, not {shape}",
            tensor.shape
        );
        self.access.resize(id, tensor.dtype.bytes_for(shape.elements()))?;
        self.resized.push((id, shape));
        Ok(())
    }

    /// Sets every element of a string output, once it has its shape.
    pub fn set_strings(&mut self, index: usize, items: &[&[u8]]) -> Result<()> {
        check_strings(self.output_info(index)?.dtype)?;
        Strings::encode(items, self.output_sized(index, Strings::encoded_len(items)?)?);
        Ok(())
    }

    /// Fills `output` on the interpreter's threads, in parts of whole units. A unit has `unit` elements and takes
    /// about `cycles` to compute. `task` gets the index of its first unit, and its part.
    pub fn parallel<T: Send>(
        &self,
        output: &mut [T],
        unit: usize,
        cycles: usize,
        task: impl Fn(usize, &mut [T]) + Sync,
    ) {
        let cpu = self.cpu();
        cpu.split(output, unit.max(1), cycles, |first, part| {
            cpu.with_callers_denormals(|| task(first, part))
        });
    }

    pub(crate) fn cpu(&self) -> &'a Cpu {
        &self.context.cpu
    }

    pub(crate) fn has_input(&self, index: usize) -> bool {
        self.node.input(index).is_some()
    }

    /// An output as it was before this step resized it.
    pub(crate) fn output_info(&self, index: usize) -> Result<&'a TensorInfo> {
        Ok(&self.tensors[self.output_id(index)?])
    }

    pub(crate) fn optional_input<T: Element>(&mut self, index: usize) -> Result<Option<&'a [T]>> {
        self.has_input(index).then(|| self.input(index)).transpose()
    }

    /// An input's bytes as any type of no greater alignment: `u32` to move floats, `u8` for bools.
    pub(crate) fn input_as<T: Pod>(&mut self, index: usize) -> Result<&'a [T]> {
        self.input_bytes(index).map(view)
    }

    pub(crate) fn output_as<T: Pod>(&mut self, index: usize) -> Result<&'a mut [T]> {
        self.output_bytes(index).map(view_mut)
    }

    pub(crate) fn ints(&mut self, index: usize) -> Result<Ints<'a>> {
        Ints::new(self.input_info(index)?.dtype, self.input_bytes(index)?)
    }

    pub(crate) fn strings(&mut self, index: usize) -> Result<Strings<'a>> {
        Strings::parse(self.input_bytes(index)?, self.input_info(index)?.elements())
    }

    /// An input that holds the op's state, as any plain type: `u8` gives its bytes.
    pub fn variable<T: Pod>(&mut self, index: usize) -> Result<&'a mut [T]> {
        ensure!(self.input_info(index)?.is_variable, "input {index} must be a variable");
        self.access.write(self.input_id(index)?).map(view_mut)
    }

    /// The bytes of an output of `len` bytes: for strings and variants, whose shape does not give it.
    pub(crate) fn output_sized(&mut self, index: usize, len: usize) -> Result<&'a mut [u8]> {
        let tensor = self.output_info(index)?;
        if tensor.dtype.bits() == 0 {
            self.access.resize(self.output_id(index)?, len)?;
        }
        let bytes = self.output_bytes(index)?;
        ensure!(bytes.len() == len, "output {index} has {} bytes, not {len}", bytes.len());
        Ok(bytes)
    }

    /// Whether the first output already holds this input, which then cannot be taken by itself.
    pub(crate) fn overwrites(&self, index: usize) -> bool {
        self.node.input(index).is_some_and(|input| self.access.shares(input, self.node.outputs[0]))
    }

    /// The first output, holding this input's bytes: in place if possible, else copied.
    pub(crate) fn output_from_input(&mut self, index: usize) -> Result<&'a mut [u8]> {
        if self.overwrites(index) {
            return self.output_bytes(0);
        }
        let input = self.input_bytes(index)?;
        let output = self.output_sized(0, input.len())?;
        flintlite_kernels::copy::whole(self.cpu(), input, output);
        Ok(output)
    }

    /// The next piece that [`Prepare::reserve`](super::Prepare::reserve) asked for. It starts with arbitrary values.
    pub fn scratch<T: Pod>(&mut self, count: usize) -> Result<&'a mut [T]> {
        self.access.scratch(count.saturating_mul(size_of::<T>())).map(view_mut)
    }

    /// At least `count` values for each thread, for [`Cpu::split_with`].
    pub(crate) fn thread_scratch<T: Pod>(&mut self, count: usize) -> Result<&'a mut [T]> {
        self.scratch(for_all_threads::<T>(count, self.cpu()))
    }

    #[inline(always)]
    fn input_id(&self, index: usize) -> Result<TensorId> {
        self.node.inputs.get(index).copied().flatten().ok_or_else(|| missing("input", index))
    }

    #[inline(always)]
    fn output_id(&self, index: usize) -> Result<TensorId> {
        self.node.outputs.get(index).copied().ok_or_else(|| missing("output", index))
    }
}
