use std::collections::BTreeMap;
use std::sync::Arc;

use flintlite_kernels::Cpu;

use super::entry::Interface;
use super::options::MOST_THREADS;
use crate::memory::Role;
use crate::op::{Context, advice};
use crate::plan::Program;
use crate::rewrite::Pass;
use crate::{Canceller, EntryPoint, Key, Model, Options, Result, Runner, Tensor, TensorMut};

/// Runs a [`Model`], and owns the memory and state for that. It can move between threads.
///
/// Its tensor methods work on the model's main subgraph; [`Interpreter::signature`] reaches the others.
pub struct Interpreter {
    pub(super) model: Model,
    pub(super) context: Context,
    /// By subgraph; made when one is first used as an entry point.
    programs: Vec<Option<Box<Program>>>,
    passes: &'static [Pass],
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
        let programs = context.graphs.iter().map(|_| None).collect();
        let mut interpreter =
            Self { model: model.clone(), context, programs, passes: options.registry.passes };
        interpreter.runner(EntryPoint::MAIN)?;
        Ok(interpreter)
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
            empty => {
                let graph = &self.context.graphs[entry.subgraph];
                empty.insert(Program::new(graph, self.passes, Role::Entry, 0, &self.context)?)
            }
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
        Ok(Tensor::new(graph, outputs.find("output", key)?, self.programs[0].as_deref()))
    }

    /// Changes the number of threads. Every entry point is allocated again; inputs and state are kept.
    pub fn set_threads(&mut self, threads: usize) {
        let context = &mut self.context;
        context.cpu = Cpu::new(context.cpu.isa, threads.min(MOST_THREADS));
        context.cpu.stop = Arc::clone(&context.canceller.0);
        self.programs.iter_mut().flatten().for_each(|program| program.invalidate());
    }

    /// Turns [`Options::allow_f16`] on. If that is news, every entry point is allocated again; inputs and state are kept.
    pub fn allow_f16(&mut self) {
        if !std::mem::replace(&mut self.context.settings.allows_f16, true) {
            self.programs.iter_mut().flatten().for_each(|program| program.invalidate());
        }
    }

    /// Zeroes the state of recurrent ops. Resource variables and hash tables are kept.
    pub fn reset_variables(&mut self) -> Result<()> {
        self.context.resets += 1;
        self.programs.iter_mut().flatten().try_for_each(|program| program.reset_variables())
    }

    /// A handle with which another thread can stop this interpreter's invokes.
    pub fn canceller(&self) -> Canceller {
        self.context.canceller.clone()
    }
}

/// A missing op in another subgraph alone is reported when that subgraph is planned.
fn check_resolved(context: &Context) -> Result<()> {
    let missing =
        |subgraph: usize| context.graphs[subgraph].nodes.iter().filter(|node| !context.has_op(node));
    if missing(0).next().is_none() {
        return Ok(());
    }
    // `collect` would link a sort as well.
    let mut names = BTreeMap::new();
    names.extend(
        (0..context.graphs.len()).flat_map(missing).map(|node| (node.name(), advice(context, node.key()))),
    );
    let lines = names.into_iter().map(|(name, advice)| format!("\n  {}: {advice}", name.escape_debug()));
    bail!(Unsupported, "the model needs ops that Flintlite lacks:{}", lines.collect::<String>())
}
