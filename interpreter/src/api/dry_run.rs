//! Plans a model without running it, so that it asks for all the kernels that a run could.
//!
//! Shapes and values are guessed here, so a node that refuses them is no fault.

use flintlite_schema::Shape;

use crate::ir::{Node, TensorInfo};
use crate::op::{Eval, Kernel, Prepare, Site, State, Step};
use crate::{DataType, EntryPoint, Interpreter, Model, Options, Result};

/// A file gives an open axis the length 1, which is less than most windows need.
const OPEN_AXIS_LENGTH: usize = 32;

pub(super) fn plan(model: &Model, options: &Options) -> Result<()> {
    prepare_each_node(model, options)?;
    let mut interpreter = Interpreter::with_options(model, options)?;
    for entry in model.entry_points().map(|(_, entry)| entry).chain([EntryPoint::MAIN]) {
        let mut runner = interpreter.runner(entry)?;
        if runner.allocate().is_ok() {
            continue;
        }
        for (position, input) in model.inputs(entry)?.enumerate() {
            let length = |(axis, &len)| if input.is_dynamic_axis(axis) { OPEN_AXIS_LENGTH } else { len };
            drop(
                runner
                    .resize_input(position, &input.shape().iter().enumerate().map(length).collect::<Shape>()),
            );
        }
        drop(runner.allocate());
    }
    Ok(())
}

/// Reaches the nodes that allocation leaves for later, with the shapes that the file hints at.
fn prepare_each_node(model: &Model, options: &Options) -> Result<()> {
    let context = model.context(options)?;
    for graph in context.graphs.iter() {
        let site = Site { context: &context, subgraph: graph.index, depth: 0 };
        let mut tensors = graph.tensors.clone();
        for node in &graph.nodes {
            let mut step = Step::unchecked(node.clone());
            if step.plan(&mut tensors, site).is_ok() && matches!(step.state, State::Deferred) {
                prepare_with_guesses(node, &tensors, site)?;
            }
            node.outputs.iter().for_each(|&id| tensors[id].dynamic = false);
        }
    }
    Ok(())
}

/// For a node that waits for a list of integers. Zeros pass for axes, and the output's shape for lengths.
fn prepare_with_guesses(node: &Node, tensors: &[TensorInfo], site: Site) -> Result<()> {
    let Some(&output) = node.outputs.first() else { return Ok(()) };
    for guess in [&[][..], &tensors[output].shape] {
        // It gets copies of its operands, which keeps the guesses from the other nodes.
        let mut operands = Vec::new();
        let mut alone = node.clone();
        alone.renumber(&mut |id| {
            operands.push(tensors[id].clone());
            operands.len() - 1
        });
        for id in alone.reads() {
            guess_values(&mut operands[id], guess, site)?;
        }
        drop(Step::unchecked(alone).plan(&mut operands, site));
    }
    Ok(())
}

/// Makes a short list of integers a constant: these values, and then zeros.
fn guess_values(list: &mut TensorInfo, values: &[usize], site: Site) -> Result<()> {
    if list.constant.is_some() || list.shape.rank() > 1 || list.elements() > site.context.limits().rank {
        return Ok(());
    }
    let values = (0..list.elements()).map(|at| values.get(at).copied().unwrap_or(0));
    *list = match list.dtype {
        DataType::I32 => TensorInfo::of(&list.shape, &values.map(|it| it as i32).collect::<Vec<_>>())?,
        DataType::I64 => TensorInfo::of(&list.shape, &values.map(|it| it as i64).collect::<Vec<_>>())?,
        _ => return Ok(()),
    };
    Ok(())
}

/// Takes the place of a program's op, so that the nodes after it are planned with the file's shapes.
pub(super) struct StandIn;

impl Kernel for StandIn {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        for index in 0..node.output_count() {
            node.set_output_shape(index, &node.output(index)?.shape)?;
        }
        Ok(Self)
    }

    fn eval(&mut self, _: &mut Eval) -> Result<()> {
        bail!(Unsupported, "only the program has this op")
    }
}
