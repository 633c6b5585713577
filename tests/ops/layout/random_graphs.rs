//! Random graphs of layout ops give the same results with every rewrite and with none.

use flintlite::inspect;
use flintlite::{Interpreter, Options};
use flintlite_tests::prelude::*;
use flintlite_tests::{assert_same, invoke, load, plan_of};

/// A tensor and its shape.
type Value = (usize, Vec<usize>);

struct Builder {
    net: Net,
    values: Vec<Value>,
}

fn signed(values: &[usize]) -> Vec<i32> {
    values.iter().map(|&value| value as i32).collect()
}

impl Builder {
    fn below(&mut self, count: usize) -> usize {
        self.net.random.between(0, count - 1)
    }

    fn order(&mut self, rank: usize) -> Vec<usize> {
        let mut order: Vec<_> = (0..rank).collect();
        (1..rank).for_each(|at| order.swap(at, self.net.random.between(0, at)));
        order
    }

    /// A tensor of this shape: an old one, a constant, an input, or the transpose of one.
    fn partner(&mut self, shape: &[usize]) -> usize {
        let old = self.values.iter().find(|value| value.1 == shape).map(|value| value.0);
        match (self.below(5), old) {
            (0 | 1, Some(old)) => old,
            (2, _) => self.net.graph.add(noise(shape, 7)),
            (3, _) => self.net.input(shape),
            _ => {
                let order = self.order(shape.len());
                let mut stored = shape.to_vec();
                order.iter().zip(shape).for_each(|(&axis, &len)| stored[axis] = len);
                let input = self.net.input(&stored);
                self.net.with(Builtin::Transpose, input, &[&signed(&order)])
            }
        }
    }

    fn step(&mut self, (x, mut shape): Value) -> Value {
        let rank = shape.len();
        let axis = self.below(rank);
        let y = match self.below(12) {
            0..4 => {
                let order = self.order(rank);
                shape = order.iter().map(|&axis| shape[axis]).collect();
                self.net.with(Builtin::Transpose, x, &[&signed(&order)])
            }
            4 | 5 => {
                if rank > 3 || rank > 2 && self.below(2) == 0 {
                    let merged = shape.remove(axis);
                    shape[axis.min(rank - 2)] *= merged;
                } else {
                    let part = 2 - shape[axis] % 2;
                    shape.splice(axis..=axis, [part, shape[axis] / part]);
                }
                self.net.with(Builtin::Reshape, x, &[&signed(&shape)])
            }
            6 => {
                let mut amounts = vec![0; 2 * rank];
                (amounts[2 * axis + self.below(2)], shape[axis]) = (1, shape[axis] + 1);
                self.net.pad(x, &amounts)
            }
            7 => {
                let first = self.below(shape[axis]);
                let stride = self.net.random.between(1, 2);
                let mut starts = vec![0; rank];
                let mut strides = vec![1; rank];
                (starts[axis], strides[axis]) = (first as i32, stride as i32);
                shape[axis] = (shape[axis] - first).div_ceil(stride);
                let [starts, strides] = [starts, strides].map(|values| self.net.graph.add(list(&values)));
                let masks =
                    options::StridedSlice { begin_mask: !(1 << axis), end_mask: -1, ..Default::default() };
                self.net.op(Builtin::StridedSlice, &[x, starts, starts, strides], masks)
            }
            8 => {
                let other = self.partner(&shape);
                shape[axis] *= 2;
                self.net.join(&[x, other], axis as i32 - rank as i32)
            }
            9 => {
                let keep_dims = rank < 3 || self.below(2) == 0;
                let axes = self.net.graph.add(list(&[axis as i32]));
                shape.splice(axis..=axis, keep_dims.then_some(1));
                self.net.op(Builtin::ReduceMax, &[x, axes], options::Reducer { keep_dims })
            }
            10 if shape[axis] % 2 == 0 => {
                let axes = self.net.graph.add(list(&[axis as i32]));
                let halves = [0, 1].map(|_| self.net.graph.add(Tensor::new(DataType::F32, &[])));
                self.net.graph.add_op(Builtin::Split, &[axes, x], &halves, ());
                shape[axis] /= 2;
                self.values.push((halves[0], shape.clone()));
                halves[1]
            }
            _ => {
                let broadcast: Vec<_> =
                    shape[axis..].iter().map(|&len| if self.below(4) == 0 { 1 } else { len }).collect();
                let other = self.partner(&broadcast);
                self.net.op(Builtin::Sub, &[other, x], ())
            }
        };
        (y, shape)
    }
}

#[test]
fn rewrites_keep_the_results_and_remove_most_transposes() {
    let plain = inspect::rewrites().into_iter().fold(Options::new(), Options::without_rewrite);
    let mut transposes = [0, 0];
    for seed in 0..600 {
        let mut builder = Builder { net: Net::seeded(seed), values: Vec::new() };
        let shape: Vec<_> = (0..4).map(|_| builder.net.random.between(1, 4)).collect();
        builder.values.push((builder.net.input(&shape), shape));
        for _ in 0..12 {
            let back = builder.below(8).saturating_sub(5).min(builder.values.len() - 1);
            let value = builder.step(builder.values[builder.values.len() - 1 - back].clone());
            builder.values.push(value);
        }
        let Net { mut graph, inputs, .. } = builder.net;
        let is_read =
            |id: &usize| graph.operators.iter().any(|operator| operator.inputs.contains(&Some(*id)));
        graph.outputs = builder.values.iter().map(|value| value.0).filter(|id| !is_read(id)).collect();

        let model = load(&graph.into()).unwrap();
        let [want, got] = [(0, &plain), (1, &Options::new())].map(|(side, options)| {
            let mut interpreter = Interpreter::with_options(&model, options).unwrap();
            let results = invoke(&mut interpreter, &inputs).unwrap();
            transposes[side] += plan_of(&mut interpreter).iter().filter(|op| *op == "TRANSPOSE").count();
            results
        });
        assert_same(&got, &want, 0.0, &format!("seed {seed}"));
    }
    assert!(transposes[1] < transposes[0] / 2, "{transposes:?}");
}
