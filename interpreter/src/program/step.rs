//! One node with its kernel: preparing it, running it, or computing it ahead of time.

use std::time::{Duration, Instant};

use flintlite_kernels::simd;
use flintlite_schema::{Bytes, Shape};

use crate::context::Context;
use crate::graph::{Constant, Graph, Node, TensorId, TensorInfo};
use crate::memory::{Buffer, Layout, Reuse, Storage, Usage};
use crate::op::{Eval, Kernel, Outcome, Prepare, Requests};
use crate::{Error, Result};

/// A node is folded when its results are this small, or not much larger than its inputs.
const FOLD_BYTES: usize = 1 << 16;
const FOLD_GROWTH: usize = 16;

pub(crate) struct Step {
    pub node: Node,
    pub plan: Option<Plan>,
    /// It is prepared while running, since it needs shapes or values that are known only then.
    pub deferred: bool,
    /// The shapes and values that a deferred plan was made for.
    seen: Vec<u8>,
    /// Its last run, when profiling.
    pub timing: Option<(Instant, Duration)>,
}

pub(crate) struct Plan {
    kernel: Box<dyn Kernel>,
    pub requests: Requests,
    values_read: u64,
    /// Eval gives some output its shape.
    resizes: bool,
    /// It has no effects, and every output is empty.
    is_idle: bool,
}

/// Where a step is planned or run.
#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub context: &'a Context,
    pub subgraph: usize,
    pub depth: usize,
}

impl Site<'_> {
    pub fn locate(self, node: &Node, error: Error) -> Error {
        error.at_node(self.subgraph, node.sources.first().copied().unwrap_or(0), node.name())
    }
}

impl Step {
    pub fn unplanned(node: Node) -> Self {
        Self { node, plan: None, deferred: false, seen: Vec::new(), timing: None }
    }

    /// Prepares the node, and gives its outputs their shapes or marks them dynamic.
    pub fn plan(node: Node, tensors: &mut [TensorInfo], site: Site) -> Result<Self> {
        let mut step = Self::unplanned(node);
        step.deferred = step.node.reads().any(|id| tensors[id].dynamic);
        step.node.op.check_counts(&step.node)?;
        let mut shapes = smallvec::smallvec![None; step.node.outputs.len()];
        if !step.deferred {
            match step.prepare(tensors, None, site) {
                (Ok(()), outcome) => shapes = outcome.shapes,
                (Err(_), outcome) if outcome.values_read.get() != 0 => step.deferred = true,
                (Err(error), _) => return Err(error),
            }
        }
        for (&id, shape) in step.node.outputs.iter().zip(shapes) {
            let tensor = &mut tensors[id];
            if tensor.is_variable {
                ensure!(shape.as_ref() == Some(&tensor.shape), "it would resize variable tensor {id}");
            }
            tensor.dynamic = shape.is_none();
            tensor.shape = shape.unwrap_or_else(|| tensor.shape.clone());
        }
        Ok(step)
    }

    fn prepare(
        &mut self,
        tensors: &[TensorInfo],
        storage: Option<&Storage>,
        site: Site,
    ) -> (Result<()>, Outcome) {
        let (node, context) = (&self.node, site.context);
        let outcome = Outcome { shapes: smallvec::smallvec![None; node.outputs.len()], ..Outcome::default() };
        let mut prepare = Prepare { node, tensors, context, storage, depth: site.depth, outcome };
        self.plan = None;
        let kernel = match node.name.as_deref().and_then(|name| context.options.find_custom_op(name)) {
            Some(custom) => custom(&mut prepare),
            None => (node.op.prepare)(&mut prepare),
        };
        let outcome = prepare.outcome;
        let (requests, values_read) = (outcome.requests, outcome.values_read.get());
        let resizes = outcome.shapes.contains(&None);
        let is_idle =
            !resizes && !node.op.stateful && outcome.shapes.iter().flatten().all(|shape| shape.contains(&0));
        (
            kernel.map(|kernel| self.plan = Some(Plan { kernel, requests, values_read, resizes, is_idle })),
            outcome,
        )
    }

    pub fn usage(&self) -> Usage<'_> {
        let requests = self.plan.as_ref().map(|plan| plan.requests).unwrap_or_default();
        Usage { node: &self.node, reuse: requests.reuse, scratch: requests.scratch }
    }

    /// Prefetches what the next steps will need. Weights that stream by push it out of the caches.
    #[inline(always)]
    pub fn expect(later: &[Self]) {
        if let [Self { plan: Some(plan), .. }, second, ..] = later {
            simd::prefetch(&*plan.kernel);
            simd::prefetch(second);
        }
    }

    /// `time` is the step's place in the storage's layout.
    #[inline(always)]
    pub fn run(
        &mut self,
        time: usize,
        tensors: &mut [TensorInfo],
        storage: &mut Storage,
        resized: &mut Vec<(TensorId, Shape)>,
        site: Site,
    ) -> Result<()> {
        if self.deferred {
            self.plan_now(tensors, storage, site)?;
        }
        let (node, context) = (&self.node, site.context);
        let Some(plan) = &mut self.plan else { bail!("it was not prepared") };
        if let Reuse::View(index) = plan.requests.reuse
            && node.input(index).is_some_and(|input| storage.shares(input, node.outputs[0]))
        {
            return Ok(());
        }
        // Kernels need not handle empty results, and a loop over a huge empty shape cannot hang.
        if plan.is_idle {
            return Ok(());
        }
        let access = match self.deferred {
            true => storage.access_with_scratch(plan.requests.scratch)?,
            false => storage.access(Some(time)),
        };
        let result = plan.kernel.eval(&mut Eval { node, tensors, context, access, resized });
        if !resized.is_empty() {
            resized.drain(..).for_each(|(id, shape)| tensors[id].shape = shape);
        }
        ensure!(!context.cpu.take_stopped(), Cancelled, "the invoke was cancelled");
        result?;
        let resizable = if plan.resizes { &node.outputs[..] } else { &[] };
        for &id in resizable.iter().filter(|&&id| tensors[id].dtype.bits() > 0) {
            ensure!(storage.bytes(id).len() == tensors[id].byte_len(), "it gave tensor {id} no shape");
        }
        Ok(())
    }

    /// The bytes that a deferred plan depends on, in pieces.
    fn dependencies(&self, tensors: &[TensorInfo], storage: &Storage, mut piece: impl FnMut(&[u8])) {
        let values_read = self.plan.as_ref().map_or(0, |plan| plan.values_read);
        for (index, id) in self.node.inputs.iter().enumerate() {
            let Some(id) = *id else { continue };
            piece(&tensors[id].shape.rank().to_ne_bytes());
            piece(bytemuck::cast_slice(&tensors[id].shape));
            if values_read >> index.min(63) & 1 == 1 {
                piece(storage.bytes(id));
            }
        }
    }

    fn plan_is_current(&self, tensors: &[TensorInfo], storage: &Storage) -> bool {
        let mut rest = Some(&self.seen[..]);
        self.dependencies(tensors, storage, |piece| rest = rest.and_then(|rest| rest.strip_prefix(piece)));
        self.plan.is_some() && rest.is_some_and(<[u8]>::is_empty)
    }

    #[inline(never)]
    fn plan_now(&mut self, tensors: &mut [TensorInfo], storage: &mut Storage, site: Site) -> Result<()> {
        if self.plan_is_current(tensors, storage) {
            return Ok(());
        }
        self.seen.clear();
        let (result, outcome) = self.prepare(tensors, Some(storage), site);
        result?;
        for (&id, shape) in self.node.outputs.iter().zip(outcome.shapes) {
            let Some(shape) = shape else { continue };
            // Should the allocation fail, the tensor is left empty, and says so.
            tensors[id].shape = [0][..].into();
            storage.access(None).resize(id, tensors[id].dtype.bytes_for(shape.elements()))?;
            tensors[id].shape = shape;
        }
        let mut seen = std::mem::take(&mut self.seen);
        self.dependencies(tensors, storage, |piece| seen.extend_from_slice(piece));
        self.seen = seen;
        Ok(())
    }

    /// Whether its results are the same at every invoke, and worth keeping.
    pub fn can_fold(&self, tensors: &[TensorInfo]) -> bool {
        let (node, Some(plan)) = (&self.node, &self.plan) else { return false };
        let known = plan.requests.reads_only_shapes || node.reads().all(|id| tensors[id].constant.is_some());
        let bytes = |sum: usize, id: TensorId| sum.saturating_add(tensors[id].byte_len());
        let small = || {
            let allowed = node.reads().fold(0, bytes).saturating_mul(FOLD_GROWTH).max(FOLD_BYTES);
            node.outputs.iter().copied().fold(0, bytes) <= allowed
        };
        known && node.foldable && !node.has_effects(tensors) && small()
    }

    /// Runs the step by itself, and gives its outputs as constants.
    pub fn fold(&self, tensors: &[TensorInfo], site: Site) -> Result<Vec<TensorInfo>> {
        if let Some(Plan { requests: Requests { reuse: Reuse::View(index), .. }, .. }) = self.plan {
            let constant = self.node.input(index).and_then(|id| tensors[id].constant.clone());
            let output = &tensors[self.node.outputs[0]];
            let aligned = |constant: &Constant| {
                constant.bytes().as_ptr().addr().is_multiple_of((output.dtype.bits() / 8).clamp(1, 8))
            };
            if constant.as_ref().is_some_and(aligned) {
                return Ok(vec![TensorInfo { constant, ..output.clone() }]);
            }
        }
        // A graph of this node alone keeps the cost apart from the size of the whole graph.
        let (mut node, mut own) = (self.node.clone(), Vec::new());
        for id in node.inputs.iter_mut().flatten().chain(&mut node.outputs).chain(&mut node.intermediates) {
            own.push(tensors[*id].clone());
            *id = own.len() - 1;
        }
        let mut step = Self::plan(node, &mut own, site)?;
        let graph = Graph { outputs: step.node.outputs.to_vec(), ..Graph::default() };
        let mut layout =
            Layout::new(&graph, &own, &[Usage { reuse: Reuse::None, ..step.usage() }], &[], true);
        if step.plan.as_ref().is_some_and(|plan| plan.requests.reads_only_shapes) {
            let only_outputs = Node { inputs: Default::default(), ..step.node.clone() };
            layout = Layout::new(&graph, &own, &[Usage { node: &only_outputs, ..step.usage() }], &[], true);
        }
        let mut storage = Storage::new(layout, &own, &site.context.memory)?;
        step.run(0, &mut own, &mut storage, &mut Vec::new(), site)?;
        let constant = |&id: &TensorId| {
            let mut buffer = Buffer::new(storage.bytes(id).len(), &site.context.memory)?;
            buffer.values_mut().copy_from_slice(storage.bytes(id));
            Ok(TensorInfo {
                constant: Some(Constant::new(Bytes::new(buffer))),
                dynamic: false,
                ..own[id].clone()
            })
        };
        graph.outputs.iter().map(constant).collect()
    }
}
