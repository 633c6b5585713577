//! IF, STABLEHLO_CASE and STABLEHLO_COMPOSITE: run one subgraph out of two, many or one.

use super::callee::{Callee, bounded};
use crate::memory::Role;
use crate::ops::prelude::*;

pub(super) struct Branch {
    branches: Vec<Callee>,
    /// The type of input 0, if that picks the branch.
    selector: Option<DataType>,
}

impl Kernel for Branch {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let (subgraphs, selector) = match node.code() {
            Some(Builtin::If) => {
                let options::If { then_branch, else_branch } = node.options()?;
                (vec![then_branch, else_branch], Some(DataType::Bool))
            }
            Some(Builtin::StablehloCase) => {
                (node.options::<options::StablehloCase>()?.branches, Some(DataType::I32))
            }
            _ => (vec![node.options::<options::StablehloComposite>()?.decomposition], None),
        };
        if let Some(dtype) = selector {
            let shape = &node.input_of(0, dtype)?.shape;
            ensure!(shape.elements() == 1, "the selector has shape {shape}, but must be one value");
        }

        let mut planned = Vec::new();
        let mut fault = error!("it has no branches");
        let mut branches = Vec::new();
        bounded(node.context, || {
            for subgraph in subgraphs {
                let mut branch = Callee::new(node, subgraph, usize::from(selector.is_some()), Role::Callee)?;
                branch.check_results(node)?;
                match branch.plan(node.context)? {
                    Ok(()) => planned.push(branches.len()),
                    Err(error) => fault = error,
                }
                branches.push(branch);
            }
            Ok(())
        })?;
        let Some(&first) = planned.first() else { return Err(fault) };
        for index in 0..node.output_count() {
            if let Some(shape) = branches[first].result_shape(index)
                && planned.iter().all(|&other| branches[other].result_shape(index) == Some(shape))
            {
                node.set_output_shape(index, shape)?;
            }
        }
        Ok(Self { branches, selector })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let pick = match self.selector {
            None => 0,
            Some(DataType::Bool) => usize::from(io.input_bytes(0)?[0] == 0),
            // Any index out of range takes the last branch.
            Some(_) => (io.input::<i32>(0)?[0] as u32 as usize).min(self.branches.len() - 1),
        };
        let branch = &mut self.branches[pick];
        let first = usize::from(self.selector.is_some());
        for index in first..io.input_count() {
            branch.pass(index - first, &io.input_info(index)?.shape, io.input_bytes(index)?, io.context)?;
        }
        branch.run(io.context)?;
        let mut results = branch.program.graph().outputs.iter().enumerate();
        results.try_for_each(|(index, &id)| branch.give(id, io, index))
    }
}
