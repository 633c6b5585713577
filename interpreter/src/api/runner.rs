use std::time::Duration;

use flintlite_schema::{self as schema, Signature, Subgraph};

use crate::context::Context;
use crate::graph::TensorId;
use crate::program::Program;
use crate::{Result, Tensor, TensorMut};

/// Picks an input or an output: a position (`usize`) or a name (`&str`).
pub trait Key: sealed::Key {}

impl Key for usize {}
impl Key for &str {}

mod sealed {
    pub trait Key {
        /// `Err` holds a name.
        fn position(&self) -> Result<usize, &str>;
    }

    impl Key for usize {
        fn position(&self) -> Result<usize, &str> {
            Ok(*self)
        }
    }

    impl Key for &str {
        fn position(&self) -> Result<usize, &str> {
            Err(self)
        }
    }
}

/// The inputs or the outputs of an entry point.
#[derive(Clone, Copy)]
pub(super) enum Ports<'a> {
    Main(&'a Subgraph, &'a [TensorId]),
    Named(&'a [(String, TensorId)]),
}

impl<'a> Ports<'a> {
    fn iter(self) -> impl ExactSizeIterator<Item = (&'a str, TensorId)> {
        let count = match self {
            Self::Main(_, ids) => ids.len(),
            Self::Named(ports) => ports.len(),
        };
        (0..count).map(move |index| self.get(index))
    }

    fn get(self, index: usize) -> (&'a str, TensorId) {
        match self {
            Self::Main(graph, ids) => (&graph.tensors[ids[index]].name, ids[index]),
            Self::Named(ports) => (&ports[index].0, ports[index].1),
        }
    }

    pub fn find(self, side: &str, key: impl Key) -> Result<(&'a str, TensorId)> {
        let (mut all, names) = (self.iter(), || self.iter().map(|port| port.0).collect::<Vec<_>>());
        match key.position() {
            Ok(index) if index < all.len() => Ok(self.get(index)),
            Ok(index) => bail!("there is no {side} {index}, only {:?}", names()),
            Err(name) => all
                .find(|port| port.0 == name)
                .ok_or_else(|| error!("there is no {side} {name:?}, only {:?}", names())),
        }
    }
}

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
pub struct Runner<'a> {
    pub(super) graph: &'a Subgraph,
    inputs: Ports<'a>,
    outputs: Ports<'a>,
    pub(super) program: &'a mut Program,
    context: &'a Context,
}

impl<'a> Runner<'a> {
    pub(super) fn new(
        file: &'a schema::Model,
        signature: Option<&'a Signature>,
        program: &'a mut Program,
        context: &'a Context,
    ) -> Self {
        let graph = &file.subgraphs[program.graph.index];
        let (inputs, outputs) = match signature {
            Some(signature) => (Ports::Named(&signature.inputs), Ports::Named(&signature.outputs)),
            None => (Ports::Main(graph, &graph.inputs), Ports::Main(graph, &graph.outputs)),
        };
        Self { graph, inputs, outputs, program, context }
    }

    /// The inputs, in order.
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = Tensor<'_>> {
        self.inputs.iter().map(|(name, id)| Tensor::new(self.graph, self.program, name, id))
    }

    /// The outputs, in order. Their shapes hold after allocation; those that depend on data, after an invoke.
    pub fn outputs(&self) -> impl ExactSizeIterator<Item = Tensor<'_>> {
        self.outputs.iter().map(|(name, id)| Tensor::new(self.graph, self.program, name, id))
    }

    /// An input, by position or name, to write to. Allocates first if that is due.
    pub fn input_mut(&mut self, key: impl Key) -> Result<TensorMut<'_>> {
        Runner { program: &mut *self.program, ..*self }.into_input_mut(key)
    }

    pub(super) fn into_input_mut(self, key: impl Key) -> Result<TensorMut<'a>> {
        let (_, id) = self.input_port(key)?;
        self.program.allocate(self.context)?;
        Ok(TensorMut::new(self.program, id))
    }

    /// An output, by position or name.
    pub fn output(&self, key: impl Key) -> Result<Tensor<'_>> {
        let (name, id) = self.outputs.find("output", key)?;
        Ok(Tensor::new(self.graph, self.program, name, id))
    }

    /// Gives an input another shape. That discards every input's values: resize first, then write.
    pub fn resize_input(&mut self, key: impl Key, shape: &[usize]) -> Result<()> {
        let (_, id) = self.input_port(key)?;
        self.program.resize(id, &self.context.options.limits.checked(shape)?);
        Ok(())
    }

    /// Plans for the inputs' shapes and allocates memory, unless that is done. Writing an input and
    /// invoking do this by themselves.
    pub fn allocate(&mut self) -> Result<()> {
        self.program.allocate(self.context).map(drop)
    }

    /// Computes the outputs. The inputs keep their values, and after an error the next invoke works.
    pub fn invoke(&mut self) -> Result<()> {
        self.allocate()?;
        let _session = self.context.cpu.session();
        self.program.run(self.context)
    }

    /// Each step's op and its time in the last invoke, with [`Options::profile`](crate::Options::profile).
    pub fn profile(&self) -> impl Iterator<Item = (&str, Duration)> {
        self.program.steps.iter().flatten().filter_map(|step| Some((step.node.name(), step.timing?.1)))
    }

    fn input_port(&self, key: impl Key) -> Result<(&'a str, TensorId)> {
        let (name, id) = self.inputs.find("input", key)?;
        let listed = matches!(self.inputs, Ports::Main(..)) || self.graph.inputs.contains(&id);
        ensure!(listed, Malformed, "{name:?} is no input of its subgraph");
        Ok((name, id))
    }
}
