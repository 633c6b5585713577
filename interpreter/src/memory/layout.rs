//! Decides where each tensor lives, and which share their bytes.

use super::planner::{self, Block};
use super::{ALIGNMENT, CallerMemory};
use crate::DataType;
use crate::graph::{Graph, Node, TensorId, TensorInfo};

/// How a node's first output may share an input's bytes.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Reuse {
    #[default]
    None,
    /// It has the same bytes as this input.
    View(usize),
    /// The kernel can compute it over any of the inputs in this bit set.
    Overwrite(u32),
    /// It has no bytes of its own, and the kernel lends it some.
    Lent,
}

/// What one step asks of memory.
pub(crate) struct Usage<'a> {
    pub node: &'a Node,
    pub reuse: Reuse,
    pub scratch: usize,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Place {
    /// Nothing reads or writes it.
    #[default]
    Nowhere,
    Constant,
    /// At this offset.
    Arena(usize),
    /// In a growable buffer of its own.
    Heap,
    Caller(CallerMemory),
}

#[derive(Default)]
pub(crate) struct Layout {
    /// The tensor that owns each tensor's bytes.
    pub roots: Vec<TensorId>,
    /// By root, as are `lifetimes`.
    pub places: Vec<Place>,
    pub lifetimes: Vec<(usize, usize)>,
    /// Each step's scratch: its offset and size.
    pub scratch: Vec<(usize, usize)>,
    /// Outputs that could not be computed in the caller's memory, and are copied there.
    pub deliveries: Vec<(TensorId, CallerMemory)>,
    pub arena: usize,
    /// The most bytes alive at once.
    pub peak: usize,
}

impl Layout {
    /// `keeps_inputs` says whether the graph's inputs must survive a run.
    pub fn new(
        graph: &Graph,
        tensors: &[TensorInfo],
        steps: &[Usage],
        caller: &[(TensorId, CallerMemory)],
        keeps_inputs: bool,
    ) -> Self {
        let mut layout = Self::apart(graph, tensors, steps);
        // The caller's memory for each tensor, until an input has taken it.
        let mut offered = vec![None; tensors.len()];
        caller.iter().for_each(|&(id, memory)| offered[id] = Some(memory));
        // The tensors that no step may overwrite.
        let mut lasting = vec![false; tensors.len()];
        for &id in &graph.inputs {
            lasting[id] = keeps_inputs;
            layout.places[id] = offered[id].take().map_or(layout.places[id], Place::Caller);
        }
        for (time, step) in steps.iter().enumerate() {
            if let Some(root) = layout.shared_root(step, time, tensors, &lasting, &offered) {
                let output = step.node.outputs[0];
                layout.roots[output] = root;
                layout.lifetimes[root].1 = layout.lifetimes[root].1.max(layout.lifetimes[output].1);
            }
        }
        for &(id, memory) in caller.iter().filter(|(id, _)| offered[*id].is_some()) {
            let root = layout.roots[id];
            let alone = caller.iter().all(|other| other.0 == id || !other.1.overlaps(memory));
            match layout.places[root] {
                Place::Caller(same) if same.starts_with(memory) => {}
                Place::Arena(_) if alone && !lasting[root] && !tensors[root].is_variable => {
                    layout.places[root] = Place::Caller(memory);
                }
                _ => layout.deliveries.push((id, memory)),
            }
        }
        graph.inputs.iter().for_each(|&id| layout.lifetimes[id].1 = steps.len());
        layout.place_arena(tensors, steps);
        layout
    }

    /// The layout in which no tensors share.
    fn apart(graph: &Graph, tensors: &[TensorInfo], steps: &[Usage]) -> Self {
        let (end, count) = (steps.len(), tensors.len());
        let (mut places, mut lifetimes) = (vec![Place::Nowhere; count], vec![(usize::MAX, 0); count]);
        let mut touch = |id: TensorId, time: usize| {
            let (tensor, (first, last)) = (&tensors[id], lifetimes[id]);
            lifetimes[id] = if tensor.is_variable { (0, end) } else { (first.min(time), last.max(time)) };
            places[id] = match tensor {
                TensorInfo { constant: Some(_), .. } => Place::Constant,
                _ if tensor.is_growable() => Place::Heap,
                _ => Place::Arena(0),
            };
        };
        graph.inputs.iter().for_each(|&id| touch(id, 0));
        for (time, step) in steps.iter().enumerate() {
            step.node.reads().chain(step.node.outputs.iter().copied()).for_each(|id| touch(id, time));
        }
        graph.outputs.iter().for_each(|&id| touch(id, end));
        for step in steps.iter().filter(|step| step.reuse == Reuse::Lent) {
            places[step.node.outputs[0]] = Place::Heap;
        }
        Self { roots: (0..count).collect(), places, lifetimes, ..Self::default() }
    }

    /// The root whose bytes the step's first output can take.
    fn shared_root(
        &self,
        step: &Usage,
        time: usize,
        tensors: &[TensorInfo],
        lasting: &[bool],
        offered: &[Option<CallerMemory>],
    ) -> Option<TensorId> {
        let (node, &output) = (step.node, step.node.outputs.first()?);
        let fixed = |id: TensorId| matches!(self.places[id], Place::Arena(_) | Place::Caller(_));
        let is_list = |id: TensorId| {
            self.places[id] == Place::Heap && tensors[id].dtype == DataType::Variant && !tensors[id].dynamic
        };
        let root_of = |index: usize| {
            let root = self.roots[node.input(index)?];
            let alike = tensors[root].byte_len() == tensors[output].byte_len();
            let variable = tensors[root].is_variable || tensors[output].is_variable;
            let sharable = fixed(root) && fixed(output) || is_list(root) && is_list(output);
            (alike && sharable && !variable).then_some(root)
        };
        // Inputs survive an invoke, unless the caller gave the output the same memory.
        let given_up = |root: TensorId| match (self.places[root], offered[output]) {
            (Place::Caller(input), Some(output)) => input.starts_with(output),
            _ => !lasting[root],
        };
        let spent = |&root: &TensorId| {
            let read_once = node.reads().filter(|&id| self.roots[id] == root).count() == 1;
            self.lifetimes[root].1 == time && read_once && given_up(root)
        };
        match step.reuse {
            Reuse::None | Reuse::Lent => None,
            Reuse::View(index) => root_of(index),
            Reuse::Overwrite(set) => {
                (0..32).filter(|index| set >> index & 1 == 1).filter_map(root_of).find(spent)
            }
        }
    }

    fn place_arena(&mut self, tensors: &[TensorInfo], steps: &[Usage]) {
        let aligned = |size: usize| size.checked_next_multiple_of(ALIGNMENT).unwrap_or(usize::MAX);
        let in_arena = |&id: &TensorId| self.roots[id] == id && matches!(self.places[id], Place::Arena(_));
        let owners: Vec<_> = (0..tensors.len()).filter(in_arena).collect();
        let tensor_block = |&id: &TensorId| {
            let (first, last) = self.lifetimes[id];
            Block { size: aligned(tensors[id].byte_len()), first, last }
        };
        let scratches = || steps.iter().enumerate().filter(|(_, step)| step.scratch > 0);
        let mut blocks: Vec<_> = owners.iter().map(tensor_block).collect();
        blocks.extend(scratches().map(|(time, step)| Block {
            size: aligned(step.scratch),
            first: time,
            last: time,
        }));

        let (offsets, arena) = planner::place(&blocks);
        (self.arena, self.peak, self.scratch) = (arena, planner::peak(&blocks), vec![(0, 0); steps.len()]);
        owners.iter().zip(&offsets).for_each(|(&id, &offset)| self.places[id] = Place::Arena(offset));
        for ((time, step), &offset) in scratches().zip(&offsets[owners.len()..]) {
            self.scratch[time] = (offset, step.scratch);
        }
    }
}
