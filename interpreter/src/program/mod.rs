//! One instance of a subgraph: its plan for the current input shapes, and its memory.

mod step;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use flintlite_schema::Shape;

pub(crate) use step::{Site, Step};

use crate::context::Context;
use crate::graph::{Graph, TensorId, TensorInfo};
use crate::memory::{CallerMemory, Layout, Lease, Storage};
use crate::{DataType, Result, rewrite};

/// Resize its inputs, [`allocate`](Self::allocate), write the inputs, then [`run`](Self::run).
pub(crate) struct Program {
    pub graph: Arc<Graph>,
    pub tensors: Vec<TensorInfo>,
    /// `None` until it is planned, and again after a resize.
    pub steps: Option<Vec<Step>>,
    pub storage: Option<Storage>,
    /// Off for a loop's body, whose inputs are written anew unless it gives them back.
    pub keeps_inputs: bool,
    caller_memory: Vec<(TensorId, CallerMemory)>,
    bound: Vec<crate::TensorBuffer>,
    resized: Vec<(TensorId, Shape)>,
    depth: usize,
    _nodes: Lease,
}

impl Program {
    pub fn new(graph: &Arc<Graph>, depth: usize, context: &Context) -> Result<Self> {
        let limit = context.options.limits.subgraph_depth;
        ensure!(depth <= limit, Limit, "subgraph calls nest past the limit of {limit}");
        Ok(Self {
            _nodes: context.nodes.lease(graph.nodes.len().max(graph.tensors.len() / 4).max(1))?,
            graph: Arc::clone(graph),
            tensors: graph.tensors.clone(),
            steps: None,
            storage: None,
            keeps_inputs: true,
            caller_memory: Vec::new(),
            bound: Vec::new(),
            resized: Vec::new(),
            depth,
        })
    }

    pub fn input(&self, index: usize) -> &TensorInfo {
        &self.tensors[self.graph.inputs[index]]
    }

    /// Has its shape once planned, or if it is dynamic, once run.
    pub fn output(&self, index: usize) -> &TensorInfo {
        &self.tensors[self.graph.outputs[index]]
    }

    /// Drops the plan if the shape is new, unless the input is dynamic.
    pub fn resize(&mut self, input: TensorId, shape: &[usize]) {
        if self.tensors[input].shape[..] != *shape {
            self.tensors[input].shape = shape.into();
            if !self.tensors[input].dynamic {
                (self.steps, self.storage) = (None, None);
            }
        }
    }

    /// For an input whose shape changes at most runs: only the nodes that it reaches are planned again.
    pub fn make_dynamic(&mut self, input: TensorId) {
        if !std::mem::replace(&mut self.tensors[input].dynamic, true) {
            (self.steps, self.storage) = (None, None);
        }
    }

    #[allow(unsafe_code)]
    pub fn bind(&mut self, id: TensorId, buffer: Option<&crate::TensorBuffer>) -> Result<()> {
        let port = self.graph.inputs.contains(&id) || self.graph.outputs.contains(&id);
        ensure!(port && self.tensors[id].dtype.bits() > 0, "tensor {id} is no numeric input or output");
        self.caller_memory.retain(|entry| entry.0 != id);
        if let Some(buffer) = buffer {
            // SAFETY: `bound` keeps the bytes alive.
            self.caller_memory
                .push((id, unsafe { CallerMemory::new(buffer.address().cast(), buffer.len()) }));
            self.bound.push(buffer.clone());
        }
        self.storage = None;
        Ok(())
    }

    pub fn address(&self, id: TensorId) -> Option<std::ptr::NonNull<[u8]>> {
        let storage = self.storage.as_ref().filter(|storage| storage.holds(id))?;
        Some(std::ptr::NonNull::slice_from_raw_parts(storage.address(id), storage.bytes(id).len()))
    }

    pub fn readable(&self, id: TensorId) -> Result<&[u8]> {
        self.address(id).map(|_| self.bytes(id)).ok_or_else(|| error!("the tensors are not allocated"))
    }

    pub fn writable(&mut self, id: TensorId, len: Option<usize>) -> Result<&mut [u8]> {
        let mut access =
            self.storage.as_mut().ok_or_else(|| error!("the tensors are not allocated"))?.access(None);
        len.map(|len| access.resize(id, len)).transpose()?;
        access.write(id)
    }

    /// Infers shapes, rewrites and prepares, unless that is done.
    pub fn plan(&mut self, context: &Context) -> Result<()> {
        if self.steps.is_none() {
            let mut tensors = self.graph.tensors.clone();
            for &id in &self.graph.inputs {
                tensors[id].shape = context.options.limits.checked(&self.tensors[id].shape)?;
                tensors[id].dynamic = self.tensors[id].dynamic;
            }
            let (tensors, steps) = rewrite::plan(&self.graph, tensors, self.site(context))?;
            (self.tensors, self.steps) = (tensors, Some(steps));
        }
        Ok(())
    }

    /// Plans, and gives every tensor its memory, unless that is done.
    pub fn allocate(&mut self, context: &Context) -> Result<&mut Storage> {
        self.plan(context)?;
        if self.storage.is_none() {
            for &(id, memory) in &self.caller_memory {
                let (needed, lent) = (self.tensors[id].byte_len(), memory.len());
                ensure!(
                    !self.tensors[id].dynamic,
                    "tensor {id} is dynamic, so it cannot use the caller's memory"
                );
                ensure!(needed <= lent, "tensor {id} needs {needed} bytes, but the caller gave it {lent}");
            }
            // Deferred steps size their outputs in the storage that they were planned with.
            self.steps.iter_mut().flatten().filter(|step| step.deferred).for_each(|step| step.plan = None);
            let usages: Vec<_> = self.steps.iter().flatten().map(Step::usage).collect();
            let layout =
                Layout::new(&self.graph, &self.tensors, &usages, &self.caller_memory, self.keeps_inputs);
            let storage = Storage::new(layout, &self.tensors, &context.memory);
            let index = self.graph.index;
            self.storage = Some(storage.map_err(|error| error.at(format_args!("subgraph {index}, arena")))?);
            self.reset_variables()?;
        }
        self.storage.as_mut().ok_or_else(|| error!("the tensors are not allocated"))
    }

    /// Copies in an input of any type, after every input has its shape.
    pub fn write(&mut self, input: TensorId, bytes: &[u8], context: &Context) -> Result<()> {
        let mut access = self.allocate(context)?.access(None);
        access.resize(input, bytes.len())?;
        access.write(input)?.copy_from_slice(bytes);
        Ok(())
    }

    /// Empty until it is allocated.
    pub fn bytes(&self, id: TensorId) -> &[u8] {
        self.storage.as_ref().map_or(&[], |storage| storage.bytes(id))
    }

    /// Sets `is_variable` tensors to zero, which for int8 is the zero point.
    pub fn reset_variables(&mut self) -> Result<()> {
        let Some(storage) = &mut self.storage else { return Ok(()) };
        for (id, tensor) in self.tensors.iter().enumerate().filter(|(_, tensor)| tensor.is_variable) {
            let zero_point = tensor.quantization().filter(|_| tensor.dtype == DataType::I8);
            storage.bytes_mut(id)?.fill(zero_point.map_or(0, |table| table.zero_points[0] as u8));
        }
        Ok(())
    }

    pub fn run(&mut self, context: &Context) -> Result<()> {
        let site = self.site(context);
        let (Some(steps), Some(storage)) = (&mut self.steps, &mut self.storage) else {
            bail!("the tensors are not allocated");
        };
        context.canceller.check()?;
        for time in 0..steps.len() {
            let (step, later) = steps[time..].split_first_mut().expect("within the steps");
            Step::expect(later);
            let started = context.options.profile.then(Instant::now);
            let result = step.run(time, &mut self.tensors, storage, &mut self.resized, site);
            if result.is_err() || context.cpu.stop.load(Relaxed) {
                result
                    .and_then(|()| context.canceller.check())
                    .map_err(|error| site.locate(&step.node, error))?;
            }
            if let Some(started) = started {
                step.timing = Some((started, started.elapsed()));
            }
        }
        storage.deliver();
        Ok(())
    }

    fn site<'a>(&self, context: &'a Context) -> Site<'a> {
        Site { context, subgraph: self.graph.index, depth: self.depth }
    }
}
