//! One instance of a subgraph: its plan for the current input shapes, and its memory.

use std::ptr::NonNull;
use std::sync::Arc;

use super::ports::copy_constants;
use super::schedule::{Schedule, StepView};
use crate::ir::{Graph, TensorId, TensorInfo};
use crate::memory::{Bindings, Donation, Layout, Lease, Ports, Role, Storage, TensorBuffer};
use crate::op::{Context, Planner, Site, Subgraph};
use crate::rewrite::{Inference, Pass};
use crate::{DataType, ErrorKind, Result};

/// Makes the programs that ops call.
pub(crate) struct ProgramPlanner(pub &'static [Pass]);

impl Planner for ProgramPlanner {
    fn instantiate(
        &self,
        graph: &Arc<Graph>,
        role: Role,
        depth: usize,
        context: &Context,
    ) -> Result<Box<dyn Subgraph>> {
        Ok(Program::new(graph, self.0, role, depth, context)?)
    }
}

pub(crate) struct Program {
    graph: Arc<Graph>,
    passes: &'static [Pass],
    role: Role,
    depth: usize,
    pub tensors: Vec<TensorInfo>,
    /// By tensor of the graph.
    exposure: Vec<Exposure>,
    stage: Stage,
    /// See [`Inference::add_graph`].
    is_checked: bool,
    schedule: Option<Schedule>,
    /// It outlives plans, and with it the values of inputs and variables.
    storage: Storage,
    bindings: Bindings,
    /// Those that the layout has.
    donations: Vec<Donation>,
    /// An input has been resized, so recurrent ops are to start from zero.
    state_is_stale: bool,
    /// What [`Context::variables_vary`] was for the plan.
    variables_vary: bool,
    /// Counts the times that tensors of a fixed size may have moved.
    pub placements: u64,
    _nodes: Lease,
}

/// What is done. Each stage includes those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Stage {
    Unplanned,
    Planned,
    Placed,
    /// The bindings are resolved, and every input has memory.
    Ready,
}

/// What the user may do with a tensor.
#[derive(Clone, Copy, PartialEq)]
enum Exposure {
    Hidden,
    Input,
    Output,
    /// A variable, or a tensor that is kept for inspection.
    Kept,
}

impl Program {
    #[inline(never)]
    pub fn new(
        graph: &Arc<Graph>,
        passes: &'static [Pass],
        role: Role,
        depth: usize,
        context: &Context,
    ) -> Result<Box<Self>> {
        let limit = context.limits().subgraph_depth;
        ensure!(depth <= limit, Limit, "subgraph calls nest past the limit of {limit}");
        let nodes = context.nodes.lease(graph.nodes.len().max(graph.tensors.len() / 4).max(1))?;
        let kept_or_hidden =
            |tensor: &TensorInfo| if tensor.is_variable { Exposure::Kept } else { Exposure::Hidden };
        let mut exposure: Vec<_> = graph.tensors.iter().map(kept_or_hidden).collect();
        for (ids, kind) in [
            (&graph.kept, Exposure::Kept),
            (&graph.outputs, Exposure::Output),
            (&graph.inputs, Exposure::Input),
        ] {
            ids.iter().for_each(|&id| exposure[id] = kind);
        }
        Ok(Box::new(Self {
            graph: Arc::clone(graph),
            passes,
            role,
            depth,
            tensors: graph.tensors.clone(),
            exposure,
            stage: Stage::Unplanned,
            is_checked: false,
            schedule: None,
            storage: Storage::new(&context.memory),
            bindings: Bindings::default(),
            donations: Vec::new(),
            state_is_stale: false,
            variables_vary: false,
            placements: 0,
            _nodes: nodes,
        }))
    }

    pub fn is_allocated(&self) -> bool {
        self.stage >= Stage::Placed
    }

    pub fn is_input(&self, id: TensorId) -> bool {
        self.exposure[id] == Exposure::Input
    }

    /// Drops the plan. Inputs and state keep their values.
    pub fn invalidate(&mut self) {
        self.stage = Stage::Unplanned;
        self.schedule = None;
        self.placements += 1;
    }

    /// Makes a buffer the memory of an input or an output or, with `None`, gives it its own again.
    pub fn bind(&mut self, id: TensorId, buffer: Option<&TensorBuffer>) -> Result<()> {
        let is_port = matches!(self.exposure[id], Exposure::Input | Exposure::Output);
        let is_numeric = self.tensors[id].dtype.bits() > 0 && self.tensors[id].sparsity.is_none();
        ensure!(is_port && is_numeric, "tensor {id} is no numeric input or output");
        self.bindings.set(id, self.is_input(id), buffer);
        self.placements += 1;
        if self.stage == Stage::Ready {
            self.stage = Stage::Placed;
        }
        Ok(())
    }

    /// Where a tensor's bytes are, if the user may have them.
    pub fn address(&self, id: TensorId) -> Option<NonNull<[u8]>> {
        match self.bindings.get(id) {
            Some(buffer) => Some(NonNull::slice_from_raw_parts(
                buffer.address().cast(),
                buffer.len().min(self.tensors[id].byte_len()),
            )),
            None if self.tensors[id].constant.is_some() => self.readable(id).ok().map(NonNull::from),
            None => self.check_own_bytes(id).ok().map(|()| self.storage.address(id)),
        }
    }

    pub fn readable(&self, id: TensorId) -> Result<&[u8]> {
        if let Some(constant) = &self.tensors[id].constant {
            return Ok(constant.bytes());
        }
        self.check_own_bytes(id)?;
        let bytes = self.storage.bytes(id);
        let tensor = &self.tensors[id];
        ensure!(
            tensor.dtype.bits() == 0 || bytes.len() == tensor.byte_len(),
            "tensor {id} has no values until an invoke succeeds"
        );
        Ok(bytes)
    }

    /// With `len`, a string tensor first gets so many bytes.
    pub fn writable(&mut self, id: TensorId, len: Option<usize>) -> Result<&mut [u8]> {
        ensure!(self.tensors[id].constant.is_none(), "tensor {id} is a constant");
        self.readable(id)?;
        match len {
            Some(len) => self.storage.resized(id, len),
            None => self.storage.bytes_mut(id),
        }
    }

    fn check_own_bytes(&self, id: TensorId) -> Result<()> {
        ensure!(self.is_allocated(), "the tensors are not allocated");
        ensure!(self.bindings.get(id).is_none(), "tensor {id} is bound to a buffer, which has its values");
        ensure!(
            self.exposure[id] != Exposure::Hidden,
            "tensor {id} is intermediate, and the options do not keep it"
        );
        Ok(())
    }

    /// Sets `is_variable` tensors to zero, which for int8 is the zero point.
    pub fn reset_variables(&mut self) -> Result<()> {
        self.state_is_stale = true;
        if self.is_allocated() { self.hold_variables() } else { Ok(()) }
    }

    pub fn layout(&self) -> Option<&Layout> {
        self.schedule.as_ref().filter(|_| self.is_allocated()).map(|schedule| &schedule.layout)
    }

    pub fn visit_steps<'a>(&'a self, visit: &mut dyn FnMut(StepView<'a>)) {
        self.schedule.iter().for_each(|schedule| schedule.visit(&self.tensors, visit));
    }

    fn site<'a>(&self, context: &'a Context) -> Site<'a> {
        Site { context, subgraph: self.graph.index, depth: self.depth }
    }

    /// Goes back to the graph's tensors, but for the inputs' shapes.
    #[inline(never)]
    fn forget_plan(&mut self, context: &Context) -> Result<()> {
        self.invalidate();
        self.storage.vacate(context.memory.can_spare(0));
        self.tensors.truncate(self.graph.tensors.len());
        for ((tensor, declared), exposure) in
            self.tensors.iter_mut().zip(&self.graph.tensors).zip(&self.exposure)
        {
            if *exposure == Exposure::Input {
                context.limits().check_shape(&tensor.shape)?;
            } else {
                tensor.reset(declared);
            }
        }
        context.memory.settle();
        Ok(())
    }

    fn make_schedule(&mut self, context: &Context) -> Result<()> {
        let site = self.site(context);
        let graph = &*self.graph;
        let mut inference = Inference::new(&mut self.tensors, site);
        self.is_checked = inference.add_graph(graph, self.role == Role::Entry, self.is_checked)?;
        let mut steps = inference.fuse(&graph.results().collect::<Vec<_>>(), self.passes)?;
        if self.role == Role::Entry {
            copy_constants(&graph.outputs, &mut steps, &mut self.tensors, site)?;
        }
        self.schedule = Some(Schedule::new(steps, &self.tensors, self.passes));
        Ok(())
    }

    #[inline(never)]
    fn make_ready(&mut self, context: &Context) -> Result<()> {
        self.plan(context)?;
        self.bindings.resolve(&self.tensors)?;
        self.placements += 1;
        if self.stage == Stage::Planned || self.donations != self.bindings.donations {
            self.stage = Stage::Planned;
            self.donations.clone_from(&self.bindings.donations);
            let placed = self.place_within_limit(self.site(context));
            placed.map_err(|error| error.at(format_args!("subgraph {}, arena", self.graph.index)))?;
            self.stage = Stage::Placed;
        }
        self.hold_inputs()?;
        self.stage = Stage::Ready;
        Ok(())
    }

    /// Packed weights only make it faster, so they give way to the tensors.
    fn place_within_limit(&mut self, site: Site) -> Result<()> {
        let Some(mut schedule) = self.schedule.take() else { return Ok(()) };
        let mut result = schedule.grant_packing(&self.tensors, site).and_then(|()| self.place(&mut schedule));
        if result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Limit)
            && schedule.revoke_packing(&self.tensors, site).is_ok_and(|kept_any| kept_any)
        {
            result = self.place(&mut schedule);
        }
        match result {
            Ok(()) => self.schedule = Some(schedule),
            Err(_) => self.invalidate(),
        }
        result
    }

    fn place(&mut self, schedule: &mut Schedule) -> Result<()> {
        let results: Vec<_> = self.graph.results().collect();
        let ports = Ports {
            role: self.role,
            inputs: &self.graph.inputs,
            results: &results,
            donations: &self.donations,
        };
        schedule.bind(&ports, &self.tensors, &mut self.storage);
        self.storage.allocate_arena(schedule.layout.arena)?;
        self.hold_inputs()?;
        self.hold_variables()
    }

    /// Gives memory to the inputs that have none, with the values that the file stores for them.
    fn hold_inputs(&mut self) -> Result<()> {
        for (id, values) in &self.graph.initial {
            let fits =
                self.tensors[*id].shape == self.graph.tensors[*id].shape && self.bindings.get(*id).is_none();
            if fits && self.storage.bytes(*id).is_empty() {
                self.storage
                    .hold(*id, values.len())?
                    .into_iter()
                    .for_each(|bytes| bytes.copy_from_slice(values));
            }
        }
        for &id in self.graph.inputs.iter().filter(|&&id| !self.tensors[id].is_growable()) {
            let len = if self.bindings.get(id).is_some() { 0 } else { self.tensors[id].byte_len() };
            self.storage.hold(id, len)?;
        }
        Ok(())
    }

    fn hold_variables(&mut self) -> Result<()> {
        // A bound output is only copied to the caller's buffer, so it needs bytes of its own too.
        let is_lent = |id: TensorId| self.exposure[id] == Exposure::Input && self.bindings.get(id).is_some();
        let is_own_variable = |(id, tensor): &(TensorId, &TensorInfo)| tensor.is_variable && !is_lent(*id);
        for (id, tensor) in self.tensors.iter().enumerate().filter(is_own_variable) {
            if self.storage.hold(id, tensor.byte_len())?.is_some() || self.state_is_stale {
                let zero_point = tensor.quantization().filter(|_| tensor.dtype == DataType::I8);
                self.storage.bytes_mut(id)?.fill(zero_point.map_or(0, |table| table.zero_points[0] as u8));
            }
        }
        self.state_is_stale = false;
        Ok(())
    }
}

impl Subgraph for Program {
    fn graph(&self) -> &Arc<Graph> {
        &self.graph
    }

    fn tensor(&self, id: TensorId) -> &TensorInfo {
        &self.tensors[id]
    }

    fn resize(&mut self, input: TensorId, shape: &[usize]) {
        let tensor = &mut self.tensors[input];
        if tensor.shape[..] != *shape {
            tensor.shape = shape.into();
            if !tensor.dynamic {
                self.invalidate();
                self.storage.take(input);
                self.state_is_stale = true;
            }
        }
    }

    fn make_dynamic(&mut self, input: TensorId) {
        if !std::mem::replace(&mut self.tensors[input].dynamic, true) {
            self.invalidate();
        }
    }

    fn plan(&mut self, context: &Context) -> Result<()> {
        // Planning may find that variables vary, after it has counted on the shape of one.
        while self.stage == Stage::Unplanned || self.variables_vary != context.variables_vary.get() {
            self.variables_vary = context.variables_vary.get();
            self.forget_plan(context)?;
            let was_checked = self.is_checked;
            match self.make_schedule(context) {
                Ok(()) => self.stage = Stage::Planned,
                // Preparing every node finds the first fault, or one that can wait until it runs.
                Err(_) if was_checked => self.is_checked = false,
                Err(error) if self.variables_vary == context.variables_vary.get() => return Err(error),
                Err(_) => {}
            }
        }
        Ok(())
    }

    #[inline]
    fn allocate(&mut self, context: &Context) -> Result<&mut Storage> {
        // A callee is planned again with its caller, and never between writing its inputs and running it.
        let is_outdated = self.role == Role::Entry && self.variables_vary != context.variables_vary.get();
        if self.stage != Stage::Ready || is_outdated {
            self.make_ready(context)?;
        }
        Ok(&mut self.storage)
    }

    fn storage(&self) -> &Storage {
        &self.storage
    }

    fn run(&mut self, context: &Context) -> Result<()> {
        self.allocate(context)?;
        let site = self.site(context);
        let Some(schedule) = &mut self.schedule else { bail!("the tensors are not allocated") };
        self.bindings.run(&mut self.storage, |storage| schedule.run(&mut self.tensors, storage, site))
    }
}
