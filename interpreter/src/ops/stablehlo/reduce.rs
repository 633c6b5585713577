//! STABLEHLO_REDUCE: combines the elements along some axes by a subgraph.

use flintlite_kernels::reduce::{Reducer, Reduction};

use super::axes::{axes, check_initial_values, check_input_count, lengths, operand_types, others};
use super::body::{Body, Shortcut};
use super::tree::Tree;
use crate::ops::prelude::*;
use crate::ops::reduction::reducer_for;

pub(super) enum Reduce {
    /// A body that the reduction engine knows, for each input by itself.
    Folds(Reduction, Vec<Reducer>),
    Tree(Box<Tree>),
}

impl Kernel for Reduce {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let options: options::StablehloReduce = node.options()?;
        check_input_count(node, 2 * node.output_count())?;
        let shape = &node.input(0)?.shape;
        let types = operand_types(node, node.output_count())?;
        let reduced = axes("dimensions to reduce", &options.dimensions, shape.rank())?;
        check_initial_values(node, &types)?;
        let body = Body::combining(node, options.body, &types)?;
        let kept = lengths(shape, &others(&reduced, shape.rank()));
        for (index, &dtype) in types.iter().enumerate() {
            node.set_output(index, dtype, &kept)?;
        }

        let reducer = |(index, &dtype)| match body.shortcut(index)? {
            Shortcut::Fold(fold) => reducer_for(fold, dtype).ok()?,
            Shortcut::Replace => None,
        };
        let reduced: Vec<_> = (0..shape.rank()).map(|axis| reduced.contains(&axis)).collect();
        let Some(reducers) = types.iter().enumerate().map(reducer).collect() else {
            return Ok(Self::Tree(Box::new(Tree::new(node, body, &reduced, kept.elements())?)));
        };
        let reduction = Reduction::new(shape, &reduced);
        node.reserve::<u64>(reduction.partials());
        node.describe("engine", 0);
        Ok(Self::Folds(reduction, reducers))
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let (reduction, reducers) = match self {
            Self::Folds(reduction, reducers) => (reduction, reducers),
            Self::Tree(tree) => return tree.run(io),
        };
        let partials = io.scratch(reduction.partials() * size_of::<u64>())?;
        for (index, &reducer) in reducers.iter().enumerate() {
            let input = io.input_bytes(index)?;
            let start = io.input_bytes(reducers.len() + index)?;
            reduction.run(io.cpu(), reducer, start, input, partials, io.output_bytes(index)?);
        }
        Ok(())
    }
}
