use std::time::Duration;

use super::entry::{Interface, Port};
use crate::op::{Context, Subgraph};
use crate::plan::Program;
use crate::{Key, Result, Tensor, TensorBuffer, TensorMut};

/// One entry point of an [`Interpreter`](crate::Interpreter): its main subgraph or a signature.
///
/// ```
/// use flintlite::{Interpreter, Model};
///
/// # std::env::set_current_dir("..").unwrap();
/// let mut interpreter = Interpreter::new(&Model::open("models/sparse_to_dense.tflite")?)?;
/// let mut runner = interpreter.signature("serving_default")?;
/// runner.resize_input("indices", &[2, 2])?;
/// runner.resize_input("values", &[2])?;
/// runner.input_mut("indices")?.copy_from(&[0i32, 1, 2, 3])?;
/// runner.input_mut("values")?.copy_from(&[5f32, 7.0])?;
/// runner.invoke()?;
/// let dense = runner.output("dense")?;
/// assert_eq!(dense.shape(), [3, 4]);
/// assert_eq!(dense.data::<f32>()?[..4], [0.0, 5.0, 0.0, 0.0]);
/// # Ok::<(), flintlite::Error>(())
/// ```
///
/// Inputs and outputs go by position or name. Any tensor of the subgraph also goes by its
/// [index](Tensor::index) in the file, which never changes.
pub struct Runner<'a> {
    pub(super) interface: Interface<'a>,
    pub(super) program: &'a mut Program,
    pub(super) context: &'a Context,
}

impl<'a> Runner<'a> {
    /// The inputs, in order.
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = Tensor<'_>> {
        self.interface.inputs.iter().map(|port| self.view(port))
    }

    /// The outputs, in order. Their shapes hold after allocation; those that depend on data, after an invoke.
    pub fn outputs(&self) -> impl ExactSizeIterator<Item = Tensor<'_>> {
        self.interface.outputs.iter().map(|port| self.view(port))
    }

    /// An input, by position or name.
    pub fn input(&self, key: impl Key) -> Result<Tensor<'_>> {
        Ok(self.view(self.interface.inputs.find("input", key)?))
    }

    /// An input, by position or name, to write to. Allocates first if that is due.
    pub fn input_mut(&mut self, key: impl Key) -> Result<TensorMut<'_>> {
        Runner { program: &mut *self.program, ..*self }.into_input_mut(key)
    }

    pub(super) fn into_input_mut(self, key: impl Key) -> Result<TensorMut<'a>> {
        let port = self.interface.inputs.find("input", key)?;
        self.program.allocate(self.context)?;
        TensorMut::new(self.program, port.id)
    }

    /// An output, by position or name.
    pub fn output(&self, key: impl Key) -> Result<Tensor<'_>> {
        Ok(self.view(self.interface.outputs.find("output", key)?))
    }

    /// Any tensor, by its index. Inputs, outputs, variables, constants and those that
    /// [`Options::keep_tensors`](crate::Options::keep_tensors) names have values to read.
    pub fn tensor(&self, index: usize) -> Result<Tensor<'_>> {
        Ok(self.view(self.port(index)?))
    }

    /// An input, an output or a variable, by its index, to write to. It must be allocated.
    pub fn tensor_mut(&mut self, index: usize) -> Result<TensorMut<'_>> {
        TensorMut::new(self.program, self.port(index)?.id)
    }

    /// Gives an input another shape, which discards its values. The other inputs keep theirs, and
    /// recurrent ops start from zero.
    pub fn resize_input(&mut self, key: impl Key, shape: &[usize]) -> Result<()> {
        self.resize_tensor(self.interface.inputs.find("input", key)?.id, shape)
    }

    /// [`Runner::resize_input`], by the input's index.
    pub fn resize_tensor(&mut self, index: usize, shape: &[usize]) -> Result<()> {
        let name = self.port(index)?.name;
        ensure!(self.program.is_input(index), "tensor {index} ({name:?}) is no input");
        self.program.resize(index, &self.context.limits().checked(shape)?);
        Ok(())
    }

    /// Makes a buffer the memory of an input; see [`TensorBuffer`].
    pub fn bind_input(&mut self, key: impl Key, buffer: &TensorBuffer) -> Result<()> {
        self.bind(self.interface.inputs.find("input", key)?.id, Some(buffer))
    }

    /// Makes a buffer the memory of an output; see [`TensorBuffer`].
    pub fn bind_output(&mut self, key: impl Key, buffer: &TensorBuffer) -> Result<()> {
        self.bind(self.interface.outputs.find("output", key)?.id, Some(buffer))
    }

    /// Binds an input or an output by its index or, with `None`, gives it memory of its own again.
    pub fn bind(&mut self, index: usize, buffer: Option<&TensorBuffer>) -> Result<()> {
        self.program.bind(self.port(index)?.id, buffer)
    }

    /// Plans for the inputs' shapes and allocates memory, unless that is done. Writing an input and
    /// invoking do this by themselves.
    pub fn allocate(&mut self) -> Result<()> {
        self.program.allocate(self.context).map(drop)
    }

    /// Whether it has been allocated since the last resize.
    pub fn is_allocated(&self) -> bool {
        self.program.is_allocated()
    }

    /// A number that changes whenever tensors other than [`Lifetime::Dynamic`](crate::Lifetime::Dynamic) ones may
    /// have moved, for a binding that keeps their addresses.
    pub fn placement(&self) -> u64 {
        self.program.placements
    }

    /// Computes the outputs. The inputs keep their values, and after an error the next invoke works.
    pub fn invoke(&mut self) -> Result<()> {
        self.allocate()?;
        let _session = self.context.cpu.session();
        self.program.run(self.context)
    }

    /// Each step's op and its time in the last invoke, with [`Options::profile`](crate::Options::profile).
    pub fn profile(&self) -> impl Iterator<Item = (&str, Duration)> {
        let mut times = Vec::new();
        self.program
            .visit_steps(&mut |step| times.extend(step.timing.map(|(_, time)| (step.node.name(), time))));
        times.into_iter()
    }

    fn port(&self, index: usize) -> Result<Port<'a>> {
        let tensors = &self.interface.graph.tensors;
        match tensors.get(index) {
            Some(tensor) => Ok(Port { name: &tensor.name, id: index }),
            None => bail!("there is no tensor {index}: the subgraph has {}", tensors.len()),
        }
    }

    fn view(&self, port: Port<'a>) -> Tensor<'_> {
        Tensor::new(self.interface.graph, port, Some(self.program))
    }
}
