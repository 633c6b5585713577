//! Chooses which ops to move transposes past.
//!
//! The survey pretends that no transpose runs: its result keeps the input's order of axes in
//! memory, and so does that of each op that can work in any order. The ops connected in this way
//! are a region. A region is reordered if that leaves fewer bytes to transpose at its borders.

use std::collections::HashMap;

use flintlite_schema::{Builtin, Shape};

use super::coded_alike;
use super::reorder::Role;
use super::trace::{arranged, inverse, is_reshape, order_of, storage_order};
use crate::ir::{Node, TensorId, TensorInfo};
use crate::ops::layout::View;
use crate::rewrite::Editor;

/// The order of axes in which to run a node, by its first output.
pub(super) type Orders = HashMap<TensorId, Shape>;

pub(super) fn survey(editor: &Editor) -> Orders {
    let stored = std::iter::repeat_with(|| None).take(editor.tensors.len()).collect();
    let mut survey = Survey { editor, stored, regions: Vec::new(), members: Vec::new() };
    for node in editor.nodes() {
        if node.is(Builtin::Transpose) || is_reshape(node) {
            survey.follow_move(node);
        } else if node.reads().any(|id| survey.stored[id].is_some()) {
            survey.follow_op(node);
        }
    }
    for (id, stored) in std::mem::take(&mut survey.stored).iter().enumerate() {
        if let Some(stored) = stored
            && editor.uses(id) > stored.readers
        {
            survey.add_gain(stored.region, -size(&editor.tensors[id]));
        }
    }
    let mut orders = Orders::new();
    for (id, order, region) in std::mem::take(&mut survey.members) {
        let root = survey.root(region);
        if survey.regions[root].gain > 0 {
            orders.insert(id, order);
        }
    }
    orders
}

struct Survey<'a, 'e> {
    editor: &'a Editor<'e>,
    /// By tensor.
    stored: Vec<Option<Stored>>,
    regions: Vec<Region>,
    /// Each op's first output, its order and its region.
    members: Vec<(TensorId, Shape, usize)>,
}

/// A tensor whose axes lie in another order than its shape says.
struct Stored {
    order: Shape,
    region: usize,
    /// The reads that take it as it lies.
    readers: usize,
}

struct Region {
    /// The region that it has joined, or itself.
    parent: usize,
    /// Bytes that need no transpose, less those that now do.
    gain: i64,
}

impl Survey<'_, '_> {
    fn follow_move(&mut self, node: &Node) -> Option<()> {
        let input = node.input(0)?;
        let output = node.outputs[0];
        let from = &self.editor.tensors[input];
        let to = &self.editor.tensors[output];
        if !coded_alike(from, to) || to.elements() == 0 || is_reshape(node) && self.stored[input].is_none() {
            return None;
        }
        let (before, region) = self.layout(input);
        let (order, gain) = if is_reshape(node) {
            let view = View::dense(&arranged(&from.shape, &before)).permuted(&inverse(&before));
            (storage_order(&view.reshaped(&to.shape)?), 0)
        } else {
            (arranged(&inverse(&order_of(self.editor, node)?), &before), size(to))
        };
        let region = region.unwrap_or_else(|| {
            self.regions.push(Region { parent: self.regions.len(), gain: 0 });
            self.regions.len() - 1
        });
        self.read(input);
        self.add_gain(region, gain);
        self.store(output, &order, region);
        Some(())
    }

    /// An op takes the order of its largest reordered input.
    fn follow_op(&mut self, node: &Node) -> Option<()> {
        let editor = self.editor;
        let role = Role::of(self.editor, node)?;
        let inputs = || node.inputs[role.data(node)].iter().flatten().copied();
        let rank = inputs().map(|id| editor.tensors[id].shape.rank()).max()?;
        let leads =
            |id: &TensorId| self.stored[*id].as_ref().is_some_and(|stored| stored.order.len() == rank);
        let (order, region) =
            self.layout(inputs().filter(leads).max_by_key(|&id| editor.tensors[id].elements())?);
        let region = region?;
        let result_order = role.result_order(editor, node, &order)?;
        for id in inputs() {
            let tensor = &editor.tensors[id];
            let (own, other) = self.layout(id);
            let wanted =
                order.iter().filter_map(|axis| axis.checked_sub(rank - own.len())).collect::<Shape>();
            if tensor.constant.is_none() && !agree(&tensor.shape, &own, &wanted) {
                self.add_gain(region, -size(tensor));
            }
            self.join(region, other.unwrap_or(region));
            self.read(id);
        }
        node.outputs.iter().for_each(|&id| self.store(id, &result_order, region));
        self.members.push((node.outputs[0], order, region));
        Some(())
    }

    /// A tensor's order of axes, and its region if that is not the plain order.
    fn layout(&self, id: TensorId) -> (Shape, Option<usize>) {
        let plain = || ((0..self.editor.tensors[id].shape.rank()).collect(), None);
        self.stored[id].as_ref().map_or_else(plain, |stored| (stored.order.clone(), Some(stored.region)))
    }

    fn store(&mut self, id: TensorId, order: &Shape, region: usize) {
        let shape = &self.editor.tensors[id].shape;
        if order.len() == shape.rank() && !agree(shape, order, &(0..order.len()).collect()) {
            self.stored[id] = Some(Stored { order: order.clone(), region, readers: 0 });
        }
    }

    fn read(&mut self, id: TensorId) {
        self.stored[id].iter_mut().for_each(|stored| stored.readers += 1);
    }

    fn root(&mut self, mut region: usize) -> usize {
        while self.regions[region].parent != region {
            self.regions[region].parent = self.regions[self.regions[region].parent].parent;
            region = self.regions[region].parent;
        }
        region
    }

    fn add_gain(&mut self, region: usize, bytes: i64) {
        let root = self.root(region);
        let gain = &mut self.regions[root].gain;
        *gain = gain.saturating_add(bytes);
    }

    fn join(&mut self, region: usize, other: usize) {
        let root = self.root(region);
        let other = self.root(other);
        if root != other {
            self.regions[other].parent = root;
            self.add_gain(root, self.regions[other].gain);
        }
    }
}

fn size(tensor: &TensorInfo) -> i64 {
    tensor.byte_len() as i64
}

/// Whether two orders put the elements in the same places: axes of length 1 do not matter.
fn agree(shape: &Shape, a: &Shape, b: &Shape) -> bool {
    let long = |axis: &&usize| shape[**axis] > 1;
    a.iter().filter(long).eq(b.iter().filter(long))
}
