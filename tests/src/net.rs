//! A shorthand for the graphs that rewrites are tested on.

use flintlite_schema::OpCode;

use crate::prelude::*;

/// A graph, and values for its inputs. Its ops give floats.
#[derive(Default)]
pub struct Net {
    pub graph: Subgraph,
    pub inputs: Vec<Tensor>,
    /// For tests that draw their graphs or values.
    pub random: Random,
}

impl Net {
    pub fn seeded(seed: u64) -> Self {
        Self { random: Random(seed), ..Self::default() }
    }

    /// An input that takes this value.
    pub fn feed(&mut self, value: Tensor) -> usize {
        self.graph.add_input(self.inputs.push_mut(value))
    }

    /// An input that takes noise.
    pub fn input(&mut self, shape: &[usize]) -> usize {
        self.feed(noise(shape, self.inputs.len() as u64))
    }

    pub fn constant(&mut self, shape: &[usize]) -> usize {
        self.graph.add(noise(shape, 100 + self.graph.tensors.len() as u64))
    }

    pub fn op(
        &mut self,
        code: impl Into<OpCode>,
        inputs: &[usize],
        options: impl Into<options::Options>,
    ) -> usize {
        self.graph.apply(code, inputs, options, &Tensor::new(DataType::F32, &[]))
    }

    /// An op on one tensor and lists of integers.
    pub fn with(&mut self, code: Builtin, input: usize, lists: &[&[i32]]) -> usize {
        let lists = lists.iter().map(|values| self.graph.add(list(values)));
        let inputs: Vec<_> = [input].into_iter().chain(lists).collect();
        self.op(code, &inputs, ())
    }

    pub fn with_constant(&mut self, code: Builtin, input: usize, constant: Tensor) -> usize {
        let constant = self.graph.add(constant);
        self.op(code, &[input, constant], ())
    }

    pub fn with_scalar(&mut self, code: Builtin, input: usize, value: f32) -> usize {
        self.with_constant(code, input, f32s(&[], &[value]))
    }

    pub fn sum(&mut self, input: usize, axes: &[i32]) -> usize {
        self.with(Builtin::Sum, input, &[axes])
    }

    pub fn pad(&mut self, input: usize, amounts: &[i32]) -> usize {
        self.with_constant(Builtin::Pad, input, i32s(&[amounts.len() / 2, 2], amounts))
    }

    pub fn join(&mut self, inputs: &[usize], axis: i32) -> usize {
        self.op(Builtin::Concatenation, inputs, options::Concatenation { axis, activation: Activation::None })
    }

    pub fn transpose(&mut self, input: usize, order: &[i32]) -> usize {
        self.with(Builtin::Transpose, input, &[order])
    }

    pub fn model(&self, outputs: &[usize]) -> Model {
        Subgraph { outputs: outputs.into(), ..self.graph.clone() }.into()
    }

    #[track_caller]
    pub fn check(self, pass: &str, outputs: &[usize], plan: &[&str]) {
        check_rewrite(pass, self.model(outputs), &self.inputs, plan, 1e-5);
    }
}
