//! Decides where each tensor lives, and which share their bytes.

use super::planner::{self, Block};
use super::{ALIGNMENT, Region};
use crate::DataType;
use crate::ir::{Node, TensorId, TensorInfo};

/// How a node's first output may share an input's bytes.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Reuse {
    #[default]
    None,
    /// It has the same bytes as this input.
    View(usize),
    /// The kernel can compute it over any of the inputs in this bit set.
    Overwrite(u32),
    /// It has no bytes of its own, and the kernel lends it some until the run ends.
    Lent,
}

/// What one step asks of memory.
pub(crate) struct Usage<'a> {
    pub node: &'a Node,
    /// The first and last times at which it may run.
    pub first: usize,
    pub last: usize,
    pub reuse: Reuse,
    pub scratch: usize,
}

/// Who supplies a graph's inputs and takes its results.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// The user, who may write to any result: each has bytes of its own.
    Entry,
    /// A larger graph, which lends the memory of both.
    Stretch,
    /// A node, which copies them.
    Callee,
    /// A loop, which writes the inputs anew unless they are given back. So steps may overwrite them.
    LoopBody,
}

/// An input whose memory is also an output's, which may be computed over it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Donation {
    pub input: TensorId,
    pub output: TensorId,
}

pub(crate) struct Ports<'a> {
    pub role: Role,
    pub inputs: &'a [TensorId],
    pub results: &'a [TensorId],
    pub donations: &'a [Donation],
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Place {
    /// Nothing reads or writes it.
    #[default]
    Nowhere,
    Constant,
    /// At this offset.
    Arena(usize),
    /// In a growable buffer.
    Heap,
    /// In a buffer that outlives the layout, or one that is lent for a run: inputs and variables.
    Apart,
    /// Wherever its kernel says.
    Lent,
}

#[derive(Default)]
pub(crate) struct Layout {
    /// The tensor that owns each tensor's bytes.
    pub roots: Vec<TensorId>,
    /// By root, as are `lifetimes`.
    pub places: Vec<Place>,
    pub lifetimes: Vec<(usize, usize)>,
    /// By step.
    pub scratch: Vec<Region>,
    pub arena: usize,
    /// The most bytes alive at once.
    pub peak: usize,
}

/// What the ports say of one tensor.
#[derive(Clone, Copy, Default)]
struct Duties {
    is_input: bool,
    is_result: bool,
    /// For an input: the output that has the same memory.
    donee: Option<TensorId>,
    /// For a root: it holds a result.
    claimed: bool,
}

impl Layout {
    pub fn new(ports: &Ports, tensors: &[TensorInfo], steps: &[Usage]) -> Self {
        let mut layout = Self::unshared(ports, tensors, steps);
        let mut duties = vec![Duties::default(); tensors.len()];
        ports.inputs.iter().for_each(|&id| duties[id].is_input = true);
        ports.results.iter().for_each(|&id| (duties[id].is_result, duties[id].claimed) = (true, true));
        ports.donations.iter().for_each(|donation| duties[donation.input].donee = Some(donation.output));
        for step in steps {
            if let Some(root) = layout.shared_root(step, ports.role, tensors, &duties) {
                let output = step.node.outputs[0];
                layout.roots[output] = root;
                layout.lifetimes[root].1 = layout.lifetimes[root].1.max(layout.lifetimes[output].1);
                duties[root].claimed |= duties[output].is_result;
            }
        }
        if ports.role == Role::Stretch {
            for &id in ports.results.iter().filter(|&&id| !tensors[id].is_growable()) {
                layout.places[layout.roots[id]] = Place::Apart;
            }
        }
        layout.place_arena(tensors, steps);
        layout
    }

    /// The layout in which no tensors share, and the arena has no offsets yet.
    fn unshared(ports: &Ports, tensors: &[TensorInfo], steps: &[Usage]) -> Self {
        let mut places = vec![Place::Nowhere; tensors.len()];
        let mut lifetimes = vec![(usize::MAX, 0); tensors.len()];
        let mut touch = |id: TensorId, first: usize, last: usize| {
            lifetimes[id] = (lifetimes[id].0.min(first), lifetimes[id].1.max(last));
            places[id] = match &tensors[id] {
                TensorInfo { constant: Some(_), .. } => Place::Constant,
                TensorInfo { is_variable: true, .. } => Place::Apart,
                tensor if tensor.is_growable() => Place::Heap,
                _ => Place::Arena(0),
            };
        };
        for step in steps {
            step.node.operands().for_each(|id| touch(id, step.first, step.last));
        }
        ports.inputs.iter().for_each(|&id| touch(id, 0, 0));
        ports.results.iter().for_each(|&id| touch(id, steps.len(), steps.len()));
        ports.inputs.iter().for_each(|&id| places[id] = Place::Apart);
        for step in steps.iter().filter(|step| step.reuse == Reuse::Lent) {
            places[step.node.outputs[0]] = Place::Lent;
        }
        Self { roots: (0..tensors.len()).collect(), places, lifetimes, ..Self::default() }
    }

    /// The root whose bytes the step's first output can take.
    fn shared_root(
        &self,
        step: &Usage,
        role: Role,
        tensors: &[TensorInfo],
        duties: &[Duties],
    ) -> Option<TensorId> {
        let node = step.node;
        let &output = node.outputs.first()?;
        let is_list = |id: TensorId| tensors[id].dtype == DataType::Variant && !tensors[id].dynamic;
        let alike = |root: TensorId| match self.places[output] {
            _ if tensors[root].is_variable || self.places[root] == Place::Constant => false,
            Place::Arena(_) => {
                !tensors[root].is_growable() && tensors[root].byte_len() == tensors[output].byte_len()
            }
            Place::Heap => is_list(root) && is_list(output),
            _ => false,
        };
        let may_hold = |root: TensorId| match role {
            _ if !duties[output].is_result => true,
            _ if self.places[root] == Place::Lent => false,
            Role::Callee | Role::LoopBody => true,
            _ if duties[root].is_input => duties[root].donee == Some(output),
            _ => !duties[root].claimed,
        };
        let root_of =
            |index: usize| Some(self.roots[node.input(index)?]).filter(|&root| alike(root) && may_hold(root));
        let is_spent = |&root: &TensorId| {
            let Duties { is_input, donee, .. } = duties[root];
            let writable = !is_input || donee.is_some() || role == Role::LoopBody;
            let read_once = || node.reads().filter(|&id| self.roots[id] == root).count() == 1;
            self.lifetimes[root].1 == step.last && writable && self.places[root] != Place::Lent && read_once()
        };
        match step.reuse {
            Reuse::None | Reuse::Lent => None,
            Reuse::View(index) => root_of(index),
            Reuse::Overwrite(set) => (0..u32::BITS - set.leading_zeros())
                .filter(|index| set >> index & 1 == 1)
                .filter_map(|index| root_of(index as usize))
                .find(is_spent),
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
        let scratch_block =
            |step: &Usage| Block { size: aligned(step.scratch), first: step.first, last: step.last };
        let mut blocks: Vec<_> = owners.iter().map(tensor_block).collect();
        blocks.extend(steps.iter().filter(|step| step.scratch > 0).map(scratch_block));

        let placement = planner::place(&blocks);
        self.arena = placement.total;
        self.peak = placement.peak;
        let mut offsets = placement.offsets.into_iter();
        owners.iter().zip(&mut offsets).for_each(|(&id, offset)| self.places[id] = Place::Arena(offset));
        let region = |step: &Usage| match step.scratch {
            0 => Region::default(),
            len => Region { offset: offsets.next().unwrap_or(0), len },
        };
        self.scratch = steps.iter().map(region).collect();
    }
}
