//! A node as its kernel sees it before any data.

use std::cell::Cell;
use std::sync::Arc;

use flintlite_kernels::Cpu;
use flintlite_schema::options::Table;
use flintlite_schema::{Builtin, Shape};
use smallvec::SmallVec;

use super::{Context, Subgraph, TensorInfo, missing};
use crate::ir::{Fused, Graph, Ints, Node};
use crate::memory::{ALIGNMENT, Reuse, Role, Storage};
use crate::{DataType, Error, Result};

/// What [`Kernel::prepare`](super::Kernel::prepare) works with.
pub struct Prepare<'a> {
    pub(crate) node: &'a Node,
    pub(super) tensors: &'a [TensorInfo],
    pub(crate) context: &'a Context,
    /// The inputs' data, when the node is prepared just before it runs.
    pub(super) storage: Option<&'a Storage>,
    pub(super) subgraph: usize,
    /// How many subgraph calls lead here.
    pub(super) depth: usize,
    pub(super) may_keep: bool,
    pub(super) outcome: Outcome,
}

/// What a kernel said while it was prepared.
#[derive(Default)]
pub(super) struct Outcome {
    /// `None` where only eval knows the shape.
    pub shapes: SmallVec<[Option<Shape>; 1]>,
    /// The inputs whose run-time values it asked for, as a bit set. The top bit stands for the rest.
    pub values_read: Cell<u64>,
    pub requests: Requests,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Requests {
    pub scratch: usize,
    /// Bytes of packed weights that last from one invoke to the next.
    pub kept: usize,
    pub reuse: Reuse,
    pub reads_only_shapes: bool,
    pub kernel_name: &'static str,
    pub multiply_adds: u64,
}

impl<'a> Prepare<'a> {
    /// The node's subgraph and its position there, in the file. They stay the same when the node is
    /// prepared again, so an op can keep state by them.
    pub fn place(&self) -> (usize, usize) {
        (self.subgraph, self.node.sources.first().copied().unwrap_or(0))
    }

    /// The number of inputs, omitted ones included.
    pub fn input_count(&self) -> usize {
        self.node.inputs.len()
    }

    /// The number of outputs.
    pub fn output_count(&self) -> usize {
        self.node.outputs.len()
    }

    /// An input that must be there.
    pub fn input(&self, index: usize) -> Result<&'a TensorInfo> {
        self.optional_input(index).ok_or_else(|| missing("input", index))
    }

    /// An input that the model may omit.
    pub fn optional_input(&self, index: usize) -> Option<&'a TensorInfo> {
        Some(&self.tensors[self.node.input(index)?])
    }

    /// An output. Its shape is only the file's hint.
    pub fn output(&self, index: usize) -> Result<&'a TensorInfo> {
        self.node.outputs.get(index).map(|&id| &self.tensors[id]).ok_or_else(|| missing("output", index))
    }

    /// The bytes that the converter stored for a custom op, usually a FlexBuffer.
    pub fn custom_options(&self) -> &'a [u8] {
        &self.node.custom_options
    }

    /// An input's bytes, if they are the same at every invoke.
    pub fn constant(&self, index: usize) -> Option<&'a [u8]> {
        Some(self.optional_input(index)?.constant.as_ref()?.bytes())
    }

    /// Fixes an output's shape. One that is left unset must be given by [`Eval::resize_output`].
    ///
    /// [`Eval::resize_output`]: super::Eval::resize_output
    pub fn set_output_shape(&mut self, index: usize, shape: &[usize]) -> Result<()> {
        self.output(index)?;
        self.outcome.shapes[index] = Some(self.context.limits().checked(shape)?);
        Ok(())
    }

    pub(crate) fn code(&self) -> Option<Builtin> {
        self.node.code()
    }

    /// What a rewrite or a lowering has made of the node. Its key leads to the row that takes it.
    pub(crate) fn fused(&self) -> Option<&'a Fused> {
        self.node.as_fused()
    }

    pub(crate) fn options<T: Table>(&self) -> Result<T> {
        self.node.options()
    }

    /// A tensor that describes a value inside the op.
    pub(crate) fn intermediate(&self, index: usize) -> Result<&'a TensorInfo> {
        self.node
            .intermediates
            .get(index)
            .map(|&id| &self.tensors[id])
            .ok_or_else(|| missing("intermediate", index))
    }

    /// The most elements in any output that has its shape.
    pub(crate) fn largest_output(&self) -> usize {
        self.outcome.shapes.iter().flatten().map(Shape::elements).max().unwrap_or(0)
    }

    pub(crate) fn cpu(&self) -> &'a Cpu {
        &self.context.cpu
    }

    /// The bytes of an input that shapes depend on. If they are not constant this fails, and the
    /// interpreter prepares the node again while running, whenever they change. Outputs that have their
    /// shapes by then keep their place.
    pub(crate) fn value(&self, index: usize) -> Result<&'a [u8]> {
        if let Some(bytes) = self.constant(index) {
            return Ok(bytes);
        }
        if self.input(index)?.elements() == 0 {
            return Ok(&[]);
        }
        self.outcome.values_read.update(|set| set | 1 << index.min(63));
        let bytes = self.storage.zip(self.node.input(index)).map(|(storage, id)| storage.bytes(id));
        bytes.ok_or_else(|| error!("input {index} is known only while running"))
    }

    /// [`Prepare::value`] as integers.
    pub(crate) fn ints(&self, index: usize) -> Result<Ints<'a>> {
        let dtype = self.input(index)?.dtype;
        // A wrong type is refused now, even where the values are known only while running.
        Ints::new(dtype, &[])?;
        Ints::new(dtype, self.value(index)?)
    }

    /// Sets an output's shape, and checks that the file gives it the type that it will hold.
    pub(crate) fn set_output(&mut self, index: usize, dtype: DataType, shape: &[usize]) -> Result<()> {
        let declared = self.output(index)?.dtype;
        ensure!(declared == dtype, "output {index} has type {declared}, but must be {dtype}");
        self.set_output_shape(index, shape)
    }

    /// An input that must have this type.
    pub(crate) fn input_of(&self, index: usize, dtype: DataType) -> Result<&'a TensorInfo> {
        let input = self.input(index)?;
        ensure!(input.dtype == dtype, "input {index} has type {}, but must be {dtype}", input.dtype);
        Ok(input)
    }

    /// The error for a combination of types that has no kernel.
    pub(crate) fn unsupported_types(&self) -> Error {
        let name = |id: usize| self.tensors[id].dtype.to_string();
        let inputs: Vec<_> = self.node.reads().take(8).map(name).collect();
        let outputs: Vec<_> = self.node.outputs.iter().copied().take(8).map(name).collect();
        error!(Unsupported, "no kernel takes {} and gives {}", inputs.join(", "), outputs.join(", "))
    }

    /// Reserves working memory. Eval takes the same pieces with [`Eval::scratch`](super::Eval::scratch).
    pub fn reserve<T>(&mut self, count: usize) {
        let bytes = count.saturating_mul(size_of::<T>()).checked_next_multiple_of(ALIGNMENT);
        self.outcome.requests.scratch =
            self.outcome.requests.scratch.saturating_add(bytes.unwrap_or(usize::MAX));
    }

    /// Reserves `count` values for each thread; see [`Eval::thread_scratch`](super::Eval::thread_scratch).
    pub(crate) fn reserve_per_thread<T>(&mut self, count: usize) {
        self.reserve::<T>(super::eval::for_all_threads::<T>(count, self.cpu()));
    }

    /// Whether constant weights may be kept in a packed form. If not, the packing budget is spent.
    pub(crate) fn may_keep(&self) -> bool {
        self.may_keep
    }

    /// See [`Census::is_weight_bound`](super::census::Census::is_weight_bound).
    pub(crate) fn is_weight_bound(&self) -> bool {
        self.context.census.is_weight_bound(self.subgraph)
    }

    /// Counts `count` values against the packing budget.
    pub(crate) fn keep<T>(&mut self, count: usize) {
        let kept = &mut self.outcome.requests.kept;
        *kept = kept.saturating_add(count.saturating_mul(size_of::<T>()));
    }

    /// Takes back [`Prepare::view_of_input`], for an op that has more to do than to copy.
    pub(crate) fn always_runs(&mut self) {
        self.outcome.requests.reuse = Reuse::None;
    }

    /// The first output gets no memory: [`Eval::lend_output`](super::Eval::lend_output) supplies it.
    pub(crate) fn lends_output(&mut self) {
        self.outcome.requests.reuse = Reuse::Lent;
    }

    /// The first output has the same bytes as this input. Eval, which must call
    /// [`Eval::output_from_input`](super::Eval::output_from_input), is skipped where they can be shared.
    pub(crate) fn view_of_input(&mut self, index: usize) {
        self.outcome.requests.reuse = Reuse::View(index);
    }

    /// The first output may take this input's bytes; see [`Eval::overwrites`](super::Eval::overwrites).
    pub(crate) fn may_overwrite(&mut self, index: usize) {
        let others = if let Reuse::Overwrite(set) = self.outcome.requests.reuse { set } else { 0 };
        self.outcome.requests.reuse = Reuse::Overwrite(others | 1 << index);
    }

    /// The outputs depend on the inputs' shapes alone, so they can be computed ahead of time.
    pub(crate) fn reads_only_shapes(&mut self) {
        self.outcome.requests.reads_only_shapes = true;
    }

    /// For plans and profiles: which of the op's kernels was chosen, and its work.
    pub(crate) fn describe(&mut self, kernel: &'static str, multiply_adds: u64) {
        (self.outcome.requests.kernel_name, self.outcome.requests.multiply_adds) = (kernel, multiply_adds);
    }

    /// An unplanned instance of a subgraph, for this node to own and run.
    pub(crate) fn subgraph(&self, index: i32, role: Role) -> Result<Box<dyn Subgraph>> {
        let graphs = &self.context.graphs;
        let Some(graph) = graphs.get(index as usize) else {
            bail!(Malformed, "subgraph {index} does not exist: there are {}", graphs.len());
        };
        self.context.planner.instantiate(graph, role, self.depth + 1, self.context)
    }

    /// [`Prepare::subgraph`] for a graph of the op's own making, which calls nothing.
    pub(crate) fn own_subgraph(&self, graph: Graph) -> Result<Box<dyn Subgraph>> {
        self.context.planner.instantiate(&Arc::new(graph), Role::Callee, self.depth, self.context)
    }
}
