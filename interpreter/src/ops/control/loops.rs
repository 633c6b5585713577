//! WHILE and STABLEHLO_WHILE. The loop's state lives in the inputs of its body.

use super::callee::{Callee, bounded, set_output};
use crate::memory::{Buffer, Region, Role};
use crate::op::Context;
use crate::ops::prelude::*;

pub(super) struct While {
    condition: Callee,
    body: Callee,
    /// The parts of the state that the body changes. Known once the body has its memory.
    carried: Option<Vec<Carried>>,
}

struct Carried {
    index: usize,
    /// Holds a result that lies in another of the body's inputs, while those are overwritten.
    staged: Option<(Shape, Buffer)>,
}

impl Kernel for While {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let (condition, body) = match node.code() {
            Some(Builtin::While) => node.options().map(|options::While { cond, body }| (cond, body))?,
            _ => node.options().map(|options::StablehloWhile { cond, body }| (cond, body))?,
        };
        let mut condition = Callee::new(node, condition, 0, Role::Callee)?;
        let mut body = Callee::new(node, body, 0, Role::LoopBody)?;
        let count = node.input_count();
        let outputs = node.output_count();
        ensure!(count == outputs, Malformed, "it has {count} inputs, but {outputs} outputs");
        body.check_results(node)?;
        for index in 0..count {
            node.input_of(index, node.output(index)?.dtype)?;
        }
        let decides = condition.program.graph().outputs.len() == 1;
        ensure!(
            decides && condition.program.output(0).dtype == DataType::Bool,
            Malformed,
            "the condition must give one bool"
        );

        bounded(node.context, || {
            // Each shape that the body changes becomes dynamic, which may unsettle others.
            let mut settled = false;
            while !settled && body.plan(node.context)?.is_ok() {
                settled = true;
                for index in 0..count {
                    let input = body.program.input(index);
                    if !input.dynamic && body.result_shape(index) != Some(&input.shape) {
                        settled = false;
                        for program in [&mut condition.program, &mut body.program] {
                            let input = program.graph().inputs[index];
                            program.make_dynamic(input);
                        }
                    }
                }
            }
            condition.plan(node.context)?
        })?;
        for index in (0..count).filter(|&index| !body.program.input(index).dynamic) {
            node.set_output_shape(index, &body.program.input(index).shape)?;
        }
        Ok(Self { condition, body, carried: None })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let context = io.context;
        let count = io.input_count();
        for index in 0..count {
            self.condition.pass(index, &io.input_info(index)?.shape, io.input_bytes(index)?, context)?;
        }
        if !holds(&mut self.condition, context)? {
            return (0..count).try_for_each(|index| {
                let shape = &io.input_info(index)?.shape;
                let bytes = io.input_bytes(index)?;
                set_output(io, index, shape, bytes)
            });
        }
        for index in 0..count {
            self.body.set_input(index, &io.input_info(index)?.shape, io.input_bytes(index)?, context)?;
        }
        let Self { condition, body, carried } = self;
        let carried = carried.get_or_insert_with(|| find_carried(body));
        loop {
            // Each run polls the canceller.
            body.run(context)?;
            carry(body, carried, context)?;
            for &Carried { index, .. } in carried.iter() {
                let id = body.program.graph().inputs[index];
                condition.pass(index, &body.program.tensor(id).shape, body.program.bytes(id), context)?;
            }
            if !holds(condition, context)? {
                let mut state = body.program.graph().inputs.iter().enumerate();
                return state.try_for_each(|(index, &id)| body.give(id, io, index));
            }
        }
    }
}

fn holds(condition: &mut Callee, context: &Context) -> Result<bool> {
    condition.run(context)?;
    match condition.program.bytes(condition.program.graph().outputs[0]) {
        &[flag] => Ok(flag != 0),
        flags => bail!("the condition gives {} values, not one", flags.len()),
    }
}

fn find_carried(body: &Callee) -> Vec<Carried> {
    let graph = body.program.graph();
    let storage = body.program.storage();
    let mut is_input = vec![false; graph.tensors.len()];
    graph.inputs.iter().for_each(|&id| is_input[id] = true);
    let changed = (0..graph.inputs.len()).filter(|&index| graph.inputs[index] != graph.outputs[index]);
    let staged = |index: usize| {
        let root = storage.root(graph.outputs[index]);
        (is_input.get(root) == Some(&true) && root != graph.inputs[index]).then(Default::default)
    };
    changed.map(|index| Carried { index, staged: staged(index) }).collect()
}

/// Makes the body's results its next inputs.
fn carry(body: &mut Callee, carried: &mut [Carried], context: &Context) -> Result<()> {
    for Carried { index, staged } in carried.iter_mut() {
        if let Some((shape, buffer)) = staged {
            let bytes = body.program.bytes(body.program.graph().outputs[*index]);
            buffer.resize(bytes.len(), &context.memory)?;
            buffer.values_mut().copy_from_slice(bytes);
            *shape = body.program.output(*index).shape.clone();
        }
    }
    for Carried { index, staged } in carried.iter() {
        if let Some((shape, buffer)) = staged {
            body.set_input(*index, shape, buffer.values(), context)?;
            continue;
        }
        let program = &mut body.program;
        let from = program.graph().outputs[*index];
        let to = program.graph().inputs[*index];
        if program.tensor(to).dynamic {
            let shape = program.tensor(from).shape.clone();
            program.resize(to, &shape);
        }
        let mut access = program.allocate(context)?.access(Region::default());
        let [from, to] = [from, to].map(|id| access.root(id));
        if from != to {
            let bytes = access.read(from)?;
            access.resize(to, bytes.len())?;
            access.write(to)?.copy_from_slice(bytes);
        }
    }
    Ok(())
}
