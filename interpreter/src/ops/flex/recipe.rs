//! A Flex op that is a small graph of builtin ones.

use std::marker::PhantomData;
use std::sync::Arc;

use flintlite_schema::options::Options;

use crate::graph::{Graph, Node, TensorId};
use crate::ops::layout::{Pieces, View};
use crate::ops::prelude::*;
use crate::program::Program;

/// Its first tensors are the op's inputs, and the others have the type of the first.
pub(super) struct Recipe(Graph);

/// An op that runs as a [`Recipe`].
pub(super) trait Formula: Send + 'static {
    /// Adds the nodes, and gives the tensor that is the op's output.
    fn build(node: &Prepare, recipe: &mut Recipe) -> Result<TensorId>;
}

impl Recipe {
    fn new(node: &Prepare) -> Result<Self> {
        let mut graph = Graph::default();
        for index in 0..node.input_count() {
            let input = node.input_of(index, node.input(0)?.dtype)?;
            if input.constant.is_none() {
                graph.inputs.push(index);
            }
            graph.tensors.push(TensorInfo { constant: input.constant.clone(), ..input.like(&input.shape) });
        }
        Ok(Self(graph))
    }

    pub fn apply(&mut self, code: Builtin, inputs: &[TensorId], options: impl Into<Options>) -> TensorId {
        let output = self.add(self.0.tensors[0].like(&[]));
        self.0.nodes.push(Node::builtin(code, inputs, output, options));
        output
    }

    /// The elements that a view picks, under a shape of as many.
    pub fn view(&mut self, input: TensorId, view: View, shape: &[usize]) -> TensorId {
        let output = self.add(self.0.tensors[0].like(&[]));
        self.0.nodes.push(Pieces::single(view, shape).node(&[input], output));
        output
    }

    pub fn reshape(&mut self, input: TensorId, shape: &[usize]) -> TensorId {
        self.view(input, View::dense(shape), shape)
    }

    pub fn add(&mut self, tensor: TensorInfo) -> TensorId {
        self.0.tensors.push(tensor);
        self.0.tensors.len() - 1
    }

    fn planned(mut self, node: &mut Prepare, result: TensorId) -> Result<Program> {
        self.0.outputs.push(result);
        let mut program = Program::new(&Arc::new(self.0), node.depth, node.context)?;
        program.plan(node.context)?;
        node.set_output(0, program.output(0).dtype, &program.output(0).shape)?;
        Ok(program)
    }
}

/// The kernel of a [`Formula`].
pub(super) struct Composed<F>(Program, PhantomData<F>);

impl<F: Formula> Kernel for Composed<F> {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let mut recipe = Recipe::new(node)?;
        let result = F::build(node, &mut recipe)?;
        Ok(Self(recipe.planned(node, result)?, PhantomData))
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        run(&mut self.0, io)
    }
}

fn run(program: &mut Program, io: &mut Eval) -> Result<()> {
    let graph = Arc::clone(&program.graph);
    program.allocate(io.context)?;
    for &index in &graph.inputs {
        program.write(index, io.input_bytes(index)?, io.context)?;
    }
    program.run(io.context)?;
    let result = program.bytes(graph.outputs[0]);
    io.output_sized(0, result.len())?.copy_from_slice(result);
    Ok(())
}
