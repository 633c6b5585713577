//! A subgraph as the node that calls it sees it: arguments in, results out.

use crate::ir::{Graph, TensorId};
use crate::memory::Role;
use crate::op::{Context, Subgraph};
use crate::ops::prelude::*;
use crate::{Error, ErrorKind};

pub(super) struct Callee {
    pub program: Box<dyn Subgraph>,
    /// Whether anything reads each input. The others need no copy.
    used: Vec<bool>,
}

/// The work of planning one call with all the calls inside it. A loop may plan its body several
/// times, which nesting would multiply without end.
#[derive(Default)]
struct Planning {
    open_calls: usize,
    work: usize,
}

/// Runs the prepare of a node that calls subgraphs, within a bound on the work.
pub(crate) fn bounded<T>(context: &Context, prepare: impl FnOnce() -> Result<T>) -> Result<T> {
    context.state::<Planning>().open_calls += 1;
    let result = prepare();
    let mut planning = context.state::<Planning>();
    planning.open_calls -= 1;
    if planning.open_calls == 0 {
        planning.work = 0;
    }
    result
}

/// Counts one planning of a subgraph, inside [`bounded`].
pub(crate) fn charge_planning(graph: &Graph, context: &Context) -> Result<()> {
    let mut planning = context.state::<Planning>();
    let limit = context.limits().nodes;
    planning.work = planning.work.saturating_add(graph.nodes.len().max(graph.tensors.len() / 4) + 1);
    ensure!(planning.work / 2 <= limit, Limit, "planning nested calls passes the limit of {limit} nodes");
    Ok(())
}

impl Callee {
    /// A subgraph that takes the node's inputs from `first` on, with their shapes.
    #[inline(never)]
    pub fn new(node: &Prepare, subgraph: i32, first: usize, role: Role) -> Result<Self> {
        let mut program = node.subgraph(subgraph, role)?;
        let graph = program.graph().clone();
        let takes = graph.inputs.len();
        let given = node.input_count() - first;
        ensure!(takes == given, Malformed, "subgraph {subgraph} takes {takes} inputs, but is given {given}");

        let mut read = vec![false; graph.tensors.len()];
        let mut bound = vec![false; graph.tensors.len()];
        let reads = graph.nodes.iter().flat_map(|node| node.reads());
        reads.chain(graph.outputs.iter().copied()).for_each(|id| read[id] = true);
        for (index, &id) in graph.inputs.iter().enumerate() {
            let free = !std::mem::replace(&mut bound[id], true) && graph.tensors[id].constant.is_none();
            ensure!(free, Malformed, "input {index} of subgraph {subgraph} already has a value");
            program.resize(id, &node.input_of(first + index, graph.tensors[id].dtype)?.shape);
        }
        Ok(Self { used: graph.inputs.iter().map(|&id| read[id]).collect(), program })
    }

    /// Checks that the subgraph's results have the types of the node's outputs.
    pub fn check_results(&self, node: &Prepare) -> Result<()> {
        let graph = self.program.graph();
        let subgraph = graph.index;
        let gives = graph.outputs.len();
        let wanted = node.output_count();
        ensure!(gives == wanted, Malformed, "subgraph {subgraph} gives {gives} results, not {wanted}");
        for index in 0..wanted {
            let given = self.program.output(index).dtype;
            let wanted = node.output(index)?.dtype;
            ensure!(given == wanted, "result {index} of subgraph {subgraph} has type {given}, not {wanted}");
        }
        Ok(())
    }

    /// Plans it, inside [`bounded`]. Shapes that do not fit are the inner error: the model may
    /// never call the subgraph with them, and the same error comes again if it does.
    pub fn plan(&mut self, context: &Context) -> Result<Result<(), Error>> {
        charge_planning(self.program.graph(), context)?;
        match self.program.plan(context) {
            Err(error) if error.kind() != ErrorKind::Invalid => Err(error),
            planned => Ok(planned),
        }
    }

    /// The shape of a result, if planning tells it.
    pub fn result_shape(&self, index: usize) -> Option<&Shape> {
        Some(self.program.output(index)).filter(|result| !result.dynamic).map(|result| &result.shape)
    }

    /// Sets an input. Its shape may differ from the planned one only if the input is dynamic.
    pub fn pass(&mut self, index: usize, shape: &[usize], bytes: &[u8], context: &Context) -> Result<()> {
        if !self.used[index] {
            return Ok(());
        }
        self.set_input(index, shape, bytes, context)
    }

    /// [`Callee::pass`], even if the subgraph does not read the input.
    pub fn set_input(
        &mut self,
        index: usize,
        shape: &[usize],
        bytes: &[u8],
        context: &Context,
    ) -> Result<()> {
        let id = self.program.graph().inputs[index];
        self.program.resize(id, shape);
        self.program.allocate(context)?.resized(id, bytes.len())?.copy_from_slice(bytes);
        Ok(())
    }

    pub fn run(&mut self, context: &Context) -> Result<()> {
        self.program.run(context)
    }

    /// Copies one of the subgraph's tensors to an output of the node.
    pub fn give(&self, id: TensorId, io: &mut Eval, output: usize) -> Result<()> {
        set_output(io, output, &self.program.tensor(id).shape, self.program.bytes(id))
    }
}

/// Fills an output of any type, static or dynamic.
pub(super) fn set_output(io: &mut Eval, index: usize, shape: &[usize], bytes: &[u8]) -> Result<()> {
    if io.output_info(index)?.dynamic {
        io.resize_output(index, shape)?;
    }
    io.output_sized(index, bytes.len())?.copy_from_slice(bytes);
    Ok(())
}
