use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use flintlite_kernels::Cpu;

use super::entry::Interface;
use crate::context::Context;
use crate::program::Program;
use crate::{EntryPoint, Key, Model, Options, Result, Runner, Tensor, TensorMut, ops};

/// Runs a [`Model`], and owns the memory and state for that. It can move between threads.
///
/// Its tensor methods work on the model's main subgraph; [`Interpreter::signature`] reaches the others.
pub struct Interpreter {
    pub(super) model: Model,
    pub(super) context: Context,
    /// By subgraph; made when one is first used as an entry point.
    pub(super) programs: Vec<Option<Program>>,
}

impl Interpreter {
    /// An interpreter with the default [`Options`].
    pub fn new(model: &Model) -> Result<Self> {
        Self::with_options(model, &Options::new())
    }

    /// An interpreter with these options. It fails if the main subgraph needs unknown ops, and lists
    /// them all. Shapes are checked at allocation.
    pub fn with_options(model: &Model, options: &Options) -> Result<Self> {
        let context = model.context(options)?;
        check_resolved(&context)?;
        let mut programs: Vec<_> = context.graphs.iter().map(|_| None).collect();
        programs[0] = Some(Program::new(&context.graphs[0], 0, &context)?);
        Ok(Self { model: model.clone(), context, programs })
    }

    /// The model that it runs.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The main subgraph, whose tensors go by their names in the file.
    pub fn main(&mut self) -> Runner<'_> {
        let program = self.programs[0].as_mut().expect("made with the interpreter");
        Runner { interface: Interface::main(self.model.file()), program, context: &self.context }
    }

    /// A named entry point. All signatures share the interpreter's variables.
    pub fn signature(&mut self, key: &str) -> Result<Runner<'_>> {
        self.runner(self.model.entry_point(key)?)
    }

    /// An entry point of its model, with no search by name.
    pub fn runner(&mut self, entry: EntryPoint) -> Result<Runner<'_>> {
        let interface = Interface::of(self.model.file(), entry)?;
        let program = match &mut self.programs[entry.subgraph] {
            Some(program) => program,
            empty => empty.insert(Program::new(&self.context.graphs[entry.subgraph], 0, &self.context)?),
        };
        Ok(Runner { interface, program, context: &self.context })
    }

    /// An input, by position or name, to write to. Allocates first if that is due.
    pub fn input_mut(&mut self, key: impl Key) -> Result<TensorMut<'_>> {
        self.main().into_input_mut(key)
    }

    /// Gives an input another shape; see [`Runner::resize_input`].
    pub fn resize_input(&mut self, key: impl Key, shape: &[usize]) -> Result<()> {
        self.main().resize_input(key, shape)
    }

    /// Computes the outputs; see [`Runner::invoke`].
    pub fn invoke(&mut self) -> Result<()> {
        self.main().invoke()
    }

    /// An output, by position or name.
    pub fn output(&self, key: impl Key) -> Result<Tensor<'_>> {
        let Interface { graph, outputs, .. } = Interface::main(self.model.file());
        Ok(Tensor::new(graph, outputs.find("output", key)?, self.programs[0].as_ref()))
    }

    /// Changes the number of threads. Every entry point is allocated again; inputs and state are kept.
    pub fn set_threads(&mut self, threads: usize) {
        let context = &mut self.context;
        context.options = context.options.clone().threads(threads);
        context.cpu = Cpu::new(context.cpu.isa, context.options.threads);
        context.cpu.stop = Arc::clone(&context.canceller.0);
        for program in self.programs.iter_mut().flatten() {
            (program.steps, program.storage) = (None, None);
        }
    }

    /// Zeroes the state of recurrent ops. Resource variables and hash tables are kept.
    pub fn reset_variables(&mut self) -> Result<()> {
        self.programs.iter_mut().flatten().try_for_each(Program::reset_variables)
    }

    /// A handle with which another thread can stop this interpreter's invokes.
    pub fn canceller(&self) -> Canceller {
        self.context.canceller.clone()
    }
}

/// A missing op in another subgraph alone is reported when that subgraph is planned.
fn check_resolved(context: &Context) -> Result<()> {
    let missing = |subgraph: usize| {
        let unknown = context.graphs[subgraph].nodes.iter().filter(|node| !node.op.is_resolved());
        unknown.map(|node| node.name()).filter(|name| context.options.find_custom_op(name).is_none())
    };
    if missing(0).next().is_none() {
        return Ok(());
    }
    // `collect` would link a sort as well.
    let mut names = BTreeSet::new();
    names.extend((0..context.graphs.len()).flat_map(missing));
    let line = |name: &str| format!("\n  {}: {}", name.escape_debug(), ops::advice(name));
    bail!(
        Unsupported,
        "the model needs ops that Flintlite lacks:{}",
        names.into_iter().map(line).collect::<String>()
    )
}

/// Stops an [`Interpreter`] from any thread.
///
/// ```
/// use flintlite::{ErrorKind, Interpreter, Model};
///
/// # std::env::set_current_dir("..").unwrap();
/// let mut interpreter = Interpreter::new(&Model::open("models/sparse_to_dense.tflite")?)?;
/// let canceller = interpreter.canceller();
/// std::thread::spawn(move || canceller.cancel()).join().unwrap();
/// assert_eq!(interpreter.invoke().unwrap_err().kind(), ErrorKind::Cancelled);
/// # Ok::<(), flintlite::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Canceller(pub(crate) Arc<AtomicBool>);

impl Canceller {
    /// Makes the invoke in progress fail with [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled),
    /// and every later one until [`Canceller::reset`]. Planning, which computes constants, stops too.
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }

    /// Lets invokes run again.
    pub fn reset(&self) {
        self.0.store(false, Relaxed);
    }

    pub(crate) fn check(&self) -> Result<()> {
        ensure!(!self.0.load(Relaxed), Cancelled, "the invoke was cancelled");
        Ok(())
    }
}
