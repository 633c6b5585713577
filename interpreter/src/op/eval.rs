//! A node as its kernel sees it while running.

use std::sync::Arc;

use bytemuck::Pod;
use flintlite_kernels::Cpu;
use flintlite_schema::{Shape, Strings};

use super::call::Operand;
use super::{Context, TensorInfo, missing};
use crate::ir::{Ints, TensorId, check_strings, typed, typed_mut, view, view_mut};
use crate::memory::{ALIGNMENT, Access, Buffer};
use crate::{Element, Result};

/// What [`Kernel::eval`](super::Kernel::eval) works with. Each output can be taken once.
pub struct Eval<'a> {
    pub(super) inputs: &'a [Operand],
    pub(super) outputs: &'a [Operand],
    pub(super) tensors: &'a [TensorInfo],
    pub(crate) context: &'a Context,
    pub(super) access: Access<'a>,
    /// Outputs' new shapes, if prepare left any without.
    pub(super) resized: Option<&'a mut Vec<(TensorId, Shape)>>,
}

/// Rounds a count of values up to whole cache lines, and saturates.
pub(crate) fn whole_lines<T>(count: usize) -> usize {
    count.checked_next_multiple_of((ALIGNMENT / size_of::<T>()).max(1)).unwrap_or(usize::MAX)
}

pub(super) fn for_all_threads<T>(count: usize, cpu: &Cpu) -> usize {
    whole_lines::<T>(count).saturating_mul(cpu.threads())
}

impl<'a> Eval<'a> {
    /// The number of inputs, omitted ones included.
    #[inline]
    pub fn input_count(&self) -> usize {
        self.inputs.len()
    }

    /// The number of outputs.
    #[inline]
    pub fn output_count(&self) -> usize {
        self.outputs.len()
    }

    /// An input's type and shape.
    pub fn input_info(&self, index: usize) -> Result<&'a TensorInfo> {
        Ok(&self.tensors[self.input_operand(index)?.tensor as usize])
    }

    /// An input's elements, which must have type `T`.
    pub fn input<T: Element>(&mut self, index: usize) -> Result<&'a [T]> {
        typed(self.input_info(index)?.dtype, self.input_bytes(index)?)
    }

    /// An input's bytes, whatever its type.
    #[inline]
    pub fn input_bytes(&mut self, index: usize) -> Result<&'a [u8]> {
        self.access.read(self.input_operand(index)?.slot as usize)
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
        self.access.write(self.output_operand(index)?.slot as usize)
    }

    /// Gives a shape to an output that had none after prepare. Call it before taking the output.
    pub fn resize_output(&mut self, index: usize, shape: &[usize]) -> Result<()> {
        let Operand { tensor: id, slot } = self.output_operand(index)?;
        let shape = self.context.limits().checked(shape)?;
        let tensor = &self.tensors[id as usize];
        let Some(resized) = self.resized.as_mut().filter(|_| tensor.dynamic) else {
            ensure!(tensor.shape == shape, "output {index} has shape {}, not {shape}", tensor.shape);
            return Ok(());
        };
        self.access.resize(slot as usize, tensor.dtype.bytes_for(shape.elements()))?;
        resized.push((id as usize, shape));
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

    #[inline(always)]
    pub(crate) fn cpu(&self) -> &'a Cpu {
        &self.context.cpu
    }

    #[inline]
    pub(crate) fn has_input(&self, index: usize) -> bool {
        self.inputs.get(index).is_some_and(|&input| input != Operand::OMITTED)
    }

    /// An output as it was before this step resized it.
    pub(crate) fn output_info(&self, index: usize) -> Result<&'a TensorInfo> {
        Ok(&self.tensors[self.output_operand(index)?.tensor as usize])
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
        self.access.write(self.input_operand(index)?.slot as usize).map(view_mut)
    }

    /// The bytes of an output of `len` bytes: for strings and variants, whose shape does not give it.
    pub(crate) fn output_sized(&mut self, index: usize, len: usize) -> Result<&'a mut [u8]> {
        let tensor = self.output_info(index)?;
        if tensor.dtype.bits() == 0 {
            self.access.resize(self.output_operand(index)?.slot as usize, len)?;
        }
        let bytes = self.output_bytes(index)?;
        ensure!(bytes.len() == len, "output {index} has {} bytes, not {len}", bytes.len());
        Ok(bytes)
    }

    /// Whether the first output already holds this input, which then cannot be taken by itself.
    #[inline]
    pub(crate) fn overwrites(&self, index: usize) -> bool {
        self.inputs.get(index).is_some_and(|input| input.slot == self.outputs[0].slot)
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

    /// A look at the first output that leaves it free to be resized and written afterwards.
    #[cfg(feature = "flex")]
    pub(crate) fn peek_output(&mut self) -> Result<&[u8]> {
        self.access.peek(self.outputs[0].slot as usize)
    }

    /// Makes the first output show a buffer; see [`Prepare::lends_output`](super::Prepare::lends_output).
    pub(crate) fn lend_output(&mut self, buffer: Arc<Buffer>) -> Result<()> {
        self.access.show(self.outputs[0].slot as usize, buffer)
    }

    /// Checks that every output has as many bytes as its latest shape says.
    #[inline(never)]
    pub(super) fn check_resized(&self) -> Result<()> {
        let resized = self.resized.as_deref().map_or(&[][..], |all| all);
        for &Operand { tensor: id, slot } in self.outputs {
            let tensor = &self.tensors[id as usize];
            let fits = tensor.dtype.bits() == 0 || self.access.len(slot as usize) == tensor.byte_len();
            ensure!(
                fits || resized.iter().any(|entry| entry.0 == id as usize),
                "it gave tensor {id} no shape"
            );
        }
        Ok(())
    }

    #[inline(always)]
    fn input_operand(&self, index: usize) -> Result<Operand> {
        match self.inputs.get(index) {
            Some(&input) if input.slot != Operand::OMITTED.slot => Ok(input),
            _ => Err(missing("input", index)),
        }
    }

    #[inline(always)]
    fn output_operand(&self, index: usize) -> Result<Operand> {
        match self.outputs.get(index) {
            Some(&output) => Ok(output),
            None => Err(missing("output", index)),
        }
    }
}
