//! A node with what preparing it gave.

use std::sync::Arc;

use flintlite_schema::Shape;
use smallvec::{SmallVec, smallvec};

use super::prepare::Outcome;
use super::registry::Resolved;
use super::{Builder, Call, Context, Kernel, Lowering, Prepare, Requests, TensorInfo};
use crate::ir::{Node, TensorId};
use crate::memory::{Lease, Storage};
use crate::{Error, Result};

pub(crate) struct Step {
    pub node: Arc<Node>,
    pub state: State,
}

/// Planning moves steps about, so they are boxed.
pub(crate) type Steps = Vec<Box<Step>>;

pub(crate) enum State {
    /// Shapes play no part yet.
    Unchecked,
    /// Its output has its shape. It gets a kernel if it is still there after fusion.
    Shaped,
    Ready(Prepared),
    /// It is prepared while running, since it needs shapes or values that are known only then.
    Deferred,
    /// Other nodes are to take its place.
    Lowered(Box<Lowering>),
}

pub(crate) struct Prepared {
    /// A [`Call`] has it while the step is bound.
    kernel: Option<Box<dyn Kernel>>,
    pub requests: Requests,
    /// `None` where only eval knows the shape.
    pub shapes: SmallVec<[Option<Shape>; 1]>,
    /// The inputs whose run-time values it depends on, as a bit set. The top bit stands for the rest.
    pub values_read: u64,
    pub foldable: bool,
    /// It has no effects, and every output is empty. So kernels need not handle empty results, and a
    /// loop over a huge empty shape cannot hang.
    pub is_idle: bool,
    /// Its share of the packing budget, and of memory.
    grant: Option<[Lease; 2]>,
}

/// Where a step is planned or run.
#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub context: &'a Context,
    pub subgraph: usize,
    pub depth: usize,
}

impl Site<'_> {
    #[cold]
    pub fn locate(self, node: &Node, error: Error) -> Error {
        error.at_node(self.subgraph, node.sources.first().copied().unwrap_or(0), node.name())
    }
}

/// One try at preparing a node.
struct Attempt<'a> {
    tensors: &'a [TensorInfo],
    storage: Option<&'a Storage>,
    site: Site<'a>,
    may_keep: bool,
}

impl<'a> Attempt<'a> {
    fn prepare(&self, node: &'a Node, outcome: Outcome) -> Prepare<'a> {
        let Self { tensors, storage, site: Site { context, subgraph, depth }, may_keep } = *self;
        Prepare { node, tensors, context, storage, subgraph, depth, may_keep, outcome }
    }

    /// A node that lacks a value is deferred. If it is not ready, `shapes` gets those that it gave.
    fn run(&self, node: &'a mut Arc<Node>, shapes: &mut SmallVec<[Option<Shape>; 1]>) -> Result<State> {
        let Self { tensors, storage, site, .. } = *self;
        let context = site.context;
        let resolved = context.resolve(node, tensors)?;
        let outcome = Outcome { shapes: smallvec![None; node.outputs.len()], ..Outcome::default() };
        if storage.is_none() && node.reads().any(|id| tensors[id].dynamic) {
            *shapes = outcome.shapes;
            return Ok(State::Deferred);
        }
        let mut prepare = self.prepare(node, outcome);
        let (kernel, foldable) = match resolved {
            Resolved::User(custom) => (custom(&mut prepare), false),
            Resolved::Kernel { prepare: make, foldable } => (make(&mut prepare), foldable),
            Resolved::Lowering(_) if storage.is_some() => return Ok(State::Deferred),
            Resolved::Lowering(lower) => {
                let lowering = Builder::lower(node, tensors, site, lower)?;
                *shapes = smallvec![lowering.result_shape()];
                return Ok(State::Lowered(lowering));
            }
        };
        let Outcome { shapes: given, values_read, requests } = prepare.outcome;
        let values_read = values_read.get();
        match kernel {
            Err(_) if values_read != 0 && storage.is_none() => {
                *shapes = given;
                Ok(State::Deferred)
            }
            kernel => {
                let is_idle = !node.stateful
                    && given.iter().all(|shape| shape.as_ref().is_some_and(|it| it.contains(&0)));
                let kernel = Some(kernel?);
                Ok(State::Ready(Prepared {
                    kernel,
                    requests,
                    shapes: given,
                    values_read,
                    foldable,
                    is_idle,
                    grant: None,
                }))
            }
        }
    }
}

impl Step {
    pub fn unchecked(node: impl Into<Arc<Node>>) -> Box<Self> {
        Box::new(Self { node: node.into(), state: State::Unchecked })
    }

    /// Prepares the node, and gives its outputs their shapes or marks them dynamic.
    pub fn plan(&mut self, tensors: &mut [TensorInfo], site: Site) -> Result<()> {
        let mut shapes = SmallVec::new();
        self.state = State::Unchecked;
        self.state =
            Attempt { tensors, storage: None, site, may_keep: true }.run(&mut self.node, &mut shapes)?;
        self.set_shapes(self.prepared().map_or(&shapes, |prepared| &prepared.shapes), tensors)
    }

    /// Gives the output its shape by the op's rule alone, and says whether it could. Nothing else is checked, so
    /// the node must have been prepared before, at any shapes.
    pub fn infer_shape(&mut self, tensors: &mut [TensorInfo], site: Site) -> bool {
        let node = &*self.node;
        let rule = site.context.ops.find(node.key()).and_then(|op| op.shape);
        let (Some(rule), &[output]) = (rule, &node.outputs[..]) else { return false };
        let is_computed = |id: TensorId| tensors[id].constant.is_none() && !tensors[id].is_empty();
        let is_plain = |id: TensorId| !tensors[id].dynamic && !tensors[id].is_variable;
        // Folding needs a kernel.
        if !node.reads().any(is_computed) || !node.operands().all(is_plain) {
            return false;
        }
        let attempt = Attempt { tensors, storage: None, site, may_keep: true };
        match rule(&attempt.prepare(node, Outcome::default())) {
            Ok(shape) if site.context.limits().check_shape(&shape).is_ok() => tensors[output].shape = shape,
            _ => return false,
        }
        self.state = State::Shaped;
        true
    }

    /// Leaves the node to be prepared while running.
    pub fn defer(&mut self, tensors: &mut [TensorInfo]) -> Result<()> {
        self.state = State::Deferred;
        self.set_shapes(&vec![None; self.node.outputs.len()], tensors)
    }

    fn set_shapes(&self, shapes: &[Option<Shape>], tensors: &mut [TensorInfo]) -> Result<()> {
        for (&id, shape) in self.node.outputs.iter().zip(shapes) {
            let tensor = &mut tensors[id];
            ensure!(
                !tensor.is_variable || shape.as_ref() == Some(&tensor.shape),
                "it would resize variable tensor {id}"
            );
            tensor.dynamic = shape.is_none();
            if let Some(shape) = shape {
                tensor.shape.clone_from(shape);
            }
        }
        Ok(())
    }

    /// Prepares a deferred node for the shapes and values that its inputs now have. One that must be
    /// lowered stays deferred.
    pub fn plan_now(&mut self, tensors: &[TensorInfo], storage: &Storage, site: Site) -> Result<()> {
        self.state = State::Deferred;
        self.state = Attempt { tensors, storage: Some(storage), site, may_keep: true }
            .run(&mut self.node, &mut SmallVec::new())?;
        self.grant_packing(tensors, Some(storage), site)
    }

    /// Pays for the weights that it keeps packed or, past the budget, has it pack them in scratch.
    pub fn grant_packing(
        &mut self,
        tensors: &[TensorInfo],
        storage: Option<&Storage>,
        site: Site,
    ) -> Result<()> {
        if let State::Ready(Prepared {
            requests: Requests { kept: kept @ 1.., .. },
            grant: grant @ None,
            ..
        }) = &mut self.state
        {
            match [&site.context.packing, &site.context.memory].map(|quota| quota.lease(*kept)) {
                [Ok(packing), Ok(memory)] => *grant = Some([packing, memory]),
                _ => return self.revoke_packing(tensors, storage, site),
            }
        }
        Ok(())
    }

    /// Has it pack its weights in scratch.
    pub fn revoke_packing(
        &mut self,
        tensors: &[TensorInfo],
        storage: Option<&Storage>,
        site: Site,
    ) -> Result<()> {
        if self.requests().kept > 0 {
            self.state = Attempt { tensors, storage, site, may_keep: false }
                .run(&mut self.node, &mut SmallVec::new())?;
        }
        Ok(())
    }

    pub fn prepared(&self) -> Option<&Prepared> {
        if let State::Ready(prepared) = &self.state { Some(prepared) } else { None }
    }

    pub fn requests(&self) -> Requests {
        self.prepared().map(|prepared| prepared.requests).unwrap_or_default()
    }

    /// Hands its kernel to a call, if it is ready and has work to do. See [`Call::new`] for `slot`.
    pub fn bind(&mut self, slot: &mut dyn FnMut(TensorId) -> usize) -> Option<Call> {
        let State::Ready(Prepared { kernel, shapes, is_idle: false, .. }) = &mut self.state else {
            return None;
        };
        Some(Call::new(kernel.take()?, &self.node, shapes.contains(&None), slot))
    }

    /// Takes its kernel back.
    pub fn unbind(&mut self, call: Call) {
        if let State::Ready(prepared) = &mut self.state {
            prepared.kernel = Some(call.kernel);
        }
    }
}
