//! The expanders of matrix products.

use flintlite_kernels::sparse::{Product, Steps};
use flintlite_schema::options::{self, Activation, WeightsFormat};

use super::cost;
use super::value::{Value, stored_behind};
use crate::ir::{Fused, FusedLayer, LayerKind, Node, PrunedWeights, TensorId, clamp_for};
use crate::ops::sparse::stored::Stored;
use crate::rewrite::Editor;

/// Rows by depth, times depth by columns, for each batch.
struct MatMul<'a> {
    node: &'a Node,
    batches: usize,
    /// Rows, depth and columns.
    sizes: [usize; 3],
    operands: [Matrix; 2],
    activation: Activation,
}

#[derive(Clone, Copy)]
struct Matrix {
    id: TensorId,
    /// If not, one matrix serves every batch.
    batched: bool,
    /// The depth is its last axis.
    depth_last: bool,
}

pub(super) fn fully_connected(editor: &Editor, node: &Node) -> Option<Node> {
    let options: options::FullyConnected = node.options().ok()?;
    (options.weights_format == WeightsFormat::Plain).then(|| layer(editor, node, options.activation))?
}

pub(super) fn pointwise(editor: &Editor, node: &Node) -> Option<Node> {
    let options: options::Conv2d = node.options().ok()?;
    let input = &editor.tensors[node.input(0)?].shape;
    let filter = &editor.tensors[node.input(1)?].shape;
    let plain = (options.stride_h, options.stride_w) == (1, 1) && filter.get(1..)? == [1, 1, *input.last()?];
    plain.then(|| layer(editor, node, options.activation))?
}

fn layer(editor: &Editor, node: &Node, activation: Activation) -> Option<Node> {
    let operands = [node.input(0)?, node.input(1)?].map(|id| Matrix { id, batched: false, depth_last: true });
    let weights = &editor.tensors[operands[1].id].shape;
    let units = *weights.first()?;
    let depth = *weights.last()?;
    let rows = editor.tensors[node.outputs[0]].elements().checked_div(units)?;
    MatMul { node, batches: 1, sizes: [rows, depth, units], operands, activation }.expand(editor)
}

pub(super) fn batch_matmul(editor: &Editor, node: &Node) -> Option<Node> {
    let options: options::BatchMatMul = node.options().ok()?;
    let split = |id: TensorId| {
        let shape = &editor.tensors[id].shape;
        let (outer, &matrix) = shape.split_last_chunk::<2>()?;
        Some((shape.span(..outer.len()), matrix))
    };
    let ids = [node.input(0)?, node.input(1)?];
    let (mut batches, [mut rows, columns]) = split(node.outputs[0])?;
    let (left_batches, left) = split(ids[0])?;
    let (right_batches, _) = split(ids[1])?;
    if [left_batches, right_batches].iter().any(|&own| own != 1 && own != batches) {
        return None;
    }
    if right_batches == 1 && !options.adj_x {
        (rows, batches) = (rows.checked_mul(batches)?, 1);
    }
    let operands = [
        Matrix { id: ids[0], batched: batches > 1 && left_batches > 1, depth_last: !options.adj_x },
        Matrix { id: ids[1], batched: right_batches > 1, depth_last: options.adj_y },
    ];
    let sizes = [rows, left[usize::from(!options.adj_x)], columns];
    MatMul { node, batches, sizes, operands, activation: Activation::None }.expand(editor)
}

/// A replacement, with its cost and that of the nodes that it replaces.
struct Offer {
    node: Node,
    sparse_cost: f64,
    dense_cost: f64,
}

impl MatMul<'_> {
    fn expand(&self, editor: &Editor) -> Option<Node> {
        if self.node.outputs.len() != 1 || self.batches == 0 || self.sizes.contains(&0) {
            return None;
        }
        let offers = [self.pruned(editor), self.streamed(editor, 0), self.streamed(editor, 1)];
        let loss = |offer: &Offer| offer.sparse_cost - offer.dense_cost;
        let Offer { node, sparse_cost, dense_cost } =
            offers.into_iter().flatten().min_by(|a, b| loss(a).total_cmp(&loss(b)))?;
        cost::prefers_sparse(editor, sparse_cost, dense_cost).then_some(node)
    }

    fn dense_cost(&self, editor: &Editor) -> f64 {
        let weights = editor.tensors[self.operands[1].id].dtype;
        self.batches as f64 * cost::dense_product(editor, self.sizes, weights)
    }

    /// With a sparse constant on the right, which stays compressed.
    fn pruned(&self, editor: &Editor) -> Option<Offer> {
        let [input, weights] = self.operands;
        let sizes = self.sizes;
        let stored = stored_behind(editor, weights.id).filter(|_| self.batches == 1 && input.depth_last)?;
        let [_, depth, units] = sizes;
        let kind = LayerKind::Pruned(PrunedWeights { depth, units, units_last: !weights.depth_last });
        let layer = FusedLayer::plain(kind, clamp_for(self.activation));
        let mut node = Node::fused(Fused::Layer(layer), &[input.id, stored], self.node.outputs[0]);
        node.inputs.push(self.node.input(2));
        let sparse_cost = cost::pruned_product(
            editor,
            sizes,
            &Stored::new(&editor.tensors[stored]).ok()?,
            editor.tensors[input.id].dtype,
        );
        Some(Offer { node, sparse_cost, dense_cost: self.dense_cost(editor) })
    }

    /// With a formula on one side, whose entries are multiplied as they come.
    fn streamed(&self, editor: &Editor, side: usize) -> Option<Offer> {
        let [rows, depth, columns] = self.sizes;
        let sparse = self.operands[side];
        let dense = self.operands[1 - side];
        let Value { formula, dense_cost } =
            Value::of(editor, sparse.id).filter(|_| sparse.batched || self.batches == 1)?;
        let (lines, width, [line, element]) =
            if side == 0 { (rows, columns, [columns, 1]) } else { (columns, rows, [1, columns]) };
        let out = Steps { batch: rows.checked_mul(columns)?, line, element };
        let [line, element] = if dense.depth_last { [1, depth] } else { [width, 1] };
        let product = Product {
            shape: if sparse.depth_last {
                [self.batches, lines, depth]
            } else {
                [self.batches, depth, lines]
            },
            transposed: !sparse.depth_last,
            width,
            dense: Steps { batch: if dense.batched { depth.checked_mul(width)? } else { 0 }, line, element },
            out,
        };
        let sparse_cost =
            cost::Estimate::of(editor, &formula).with_product(&product, &editor.tensors[dense.id])?;
        let fused = Fused::SparseProduct { formula, product, clamp: clamp_for(self.activation) };
        let node = super::consumer(fused, &[Some(dense.id), self.node.input(2)], self.node.outputs[0]);
        Some(Offer { node, sparse_cost, dense_cost: dense_cost + self.dense_cost(editor) })
    }
}
