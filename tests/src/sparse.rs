//! Sparse operands for a [`Net`], shared by the tests and the benchmark.

use std::sync::Arc;

use flintlite_schema::{Level, Sparsity};

use crate::prelude::*;

/// How a constant is stored.
#[derive(Clone, Copy, Debug)]
pub struct Layout<'a> {
    /// For each level in the order of traversal: `d` for dense, `s` for compressed.
    pub levels: &'a str,
    pub order: &'a [usize],
    /// Each block's axis and size.
    pub blocks: &'a [(usize, usize)],
}

pub const CSR: Layout = Layout { levels: "ds", order: &[0, 1], blocks: &[] };
pub const BLOCKS_1X4: Layout = Layout { levels: "dsd", order: &[0, 1, 2], blocks: &[(1, 4)] };
pub const POINTWISE: Layout = Layout { levels: "ddds", order: &[0, 1, 2, 3], blocks: &[] };

impl Layout<'_> {
    /// The sparse constant that holds `dense`.
    pub fn store(self, dense: &Tensor) -> Tensor {
        // The length and the step of each axis, the insides of blocks included.
        let mut axes: Vec<_> =
            (0..dense.shape.rank()).map(|axis| (dense.shape[axis], dense.shape.span(axis + 1..))).collect();
        for &(axis, size) in self.blocks {
            let (length, step) = axes[axis];
            axes[axis] = (length / size, step * size);
            axes.push((size, step));
        }
        let axes: Vec<_> = self.order.iter().map(|&axis| axes[axis]).collect();
        let values: Vec<_> = dense.data.as_ref().unwrap().chunks(dense.dtype.bytes_for(1)).collect();
        fn holds_any(values: &[&[u8]], axes: &[(usize, usize)]) -> bool {
            match axes {
                [] => values[0].iter().any(|&byte| byte != 0),
                [(length, step), inner @ ..] => (0..*length).any(|at| holds_any(&values[at * step..], inner)),
            }
        }
        let mut offsets = vec![0];
        let mut levels = Vec::new();
        for (depth, kind) in self.levels.chars().enumerate() {
            let (length, step) = axes[depth];
            let mut segments = vec![0];
            let mut indices = Vec::new();
            for parent in std::mem::take(&mut offsets) {
                for at in (0..length)
                    .filter(|at| kind == 'd' || holds_any(&values[parent + at * step..], &axes[depth + 1..]))
                {
                    offsets.push(parent + at * step);
                    indices.push(at as u32);
                }
                segments.push(indices.len() as u32);
            }
            levels.push(if kind == 'd' {
                Level::Dense(length)
            } else {
                Level::Compressed { segments, indices }
            });
        }
        let bytes: Vec<_> = offsets.iter().flat_map(|&offset| values[offset]).copied().collect();
        let block_map = self.blocks.iter().map(|block| block.0).collect();
        let sparsity = Some(Arc::new(Sparsity {
            traversal_order: self.order.into(),
            block_map,
            levels,
            ..Sparsity::default()
        }));
        Tensor {
            sparsity,
            quantization: dense.quantization.clone(),
            ..Tensor::raw(dense.dtype, &dense.shape, &bytes)
        }
    }
}

impl Net {
    /// Quarters from -2 to 2, so that sums are exact and their order cannot matter.
    pub fn numbers(&mut self, count: usize) -> Vec<f32> {
        (0..count).map(|_| self.random.between(0, 16) as f32 / 4.0 - 2.0).collect()
    }

    /// Numbers of which about `density` are kept, in runs of `run`.
    pub fn pruned(&mut self, count: usize, density: f64, run: usize) -> Vec<f32> {
        let mut values = self.numbers(count);
        for run in values.chunks_mut(run) {
            let kept = (self.random.bits() as f64) < density * u64::MAX as f64;
            if kept {
                run.iter_mut().filter(|x| **x == 0.0).for_each(|x| *x = 1.0);
            } else {
                run.fill(0.0);
            }
        }
        values
    }

    pub fn dense(&mut self, shape: &[usize]) -> usize {
        let values = self.numbers(shape.iter().product());
        self.feed(f32s(shape, &values))
    }

    /// A SPARSE_TO_DENSE of `count` random entries. Unless `sorted`, they may repeat.
    pub fn list(&mut self, shape: &[usize], count: usize, default: f32, sorted: bool) -> usize {
        let mut entries: Vec<Vec<_>> = (0..count)
            .map(|_| shape.iter().map(|length| self.random.between(0, length - 1) as i32).collect())
            .collect();
        if sorted {
            entries.sort();
            entries.dedup();
        }
        let lengths: Vec<_> = shape.iter().map(|&length| length as i32).collect();
        let inputs = [
            self.feed(i32s(&[entries.len(), shape.len()], &entries.concat())),
            self.graph.add(list(&lengths)),
            self.dense(&[entries.len()]),
            self.graph.add(f32s(&[], &[default])),
        ];
        self.op(Builtin::SparseToDense, &inputs, options::SparseToDense { validate_indices: sorted })
    }

    /// A DENSIFY of a sparse constant.
    pub fn densify(&mut self, dense: &Tensor, layout: Layout) -> usize {
        let stored = self.graph.add(layout.store(dense));
        self.graph.apply(Builtin::Densify, &[stored], (), dense)
    }
}
