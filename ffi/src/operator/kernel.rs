//! A C operator as a kernel of the runtime.
//!
//! A kernel lasts for one set of shapes, while TFLite calls Init and Free once for a node. So the
//! node's state is an [`Instance`], which the interpreter keeps and its kernels share.

use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use flintlite::Result;
use flintlite::op::{Eval, Kernel, Prepare, TensorInfo};
use flintlite_schema::OpCode;

use super::callbacks::Callbacks;
use super::context::{Context, Host, Node};
use crate::boundary::Shared;
use crate::report::Status;
use crate::tensor::{Allocation, Role, Tensor};

/// What tells one node from another. The nodes of an inlined composite all have its place.
#[derive(PartialEq)]
struct Identity {
    place: (usize, usize),
    options: Vec<u8>,
    given_inputs: Vec<bool>,
    output_count: usize,
}

impl Identity {
    fn of(node: &Prepare) -> Self {
        Self {
            place: node.place(),
            options: node.custom_options().to_vec(),
            given_inputs: (0..node.input_count()).map(|input| node.optional_input(input).is_some()).collect(),
            output_count: node.output_count(),
        }
    }
}

/// One custom op of one interpreter.
pub struct CustomOp {
    callbacks: Callbacks,
    host: Host,
    instances: Mutex<Vec<(Identity, Arc<Mutex<Instance>>)>>,
}

impl CustomOp {
    pub fn new(callbacks: Callbacks, host: Host) -> Self {
        Self { callbacks, host, instances: Mutex::default() }
    }

    pub fn prepare(&self, node: &mut Prepare) -> Result<Plan> {
        let instance = self.instance(node)?;
        let number = lock(&instance).plan(node)?;
        Ok(Plan { instance, number })
    }

    fn instance(&self, node: &Prepare) -> Result<Arc<Mutex<Instance>>> {
        let identity = Identity::of(node);
        let mut instances = lock(&self.instances);
        if let Some((_, instance)) = instances.iter().find(|(known, _)| *known == identity) {
            return Ok(Arc::clone(instance));
        }
        let instance = Arc::new(Mutex::new(Instance::new(node, self.callbacks, &self.host)?));
        instances.push((identity, Arc::clone(&instance)));
        Ok(instance)
    }
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// An instance, as it was prepared for one set of shapes.
pub struct Plan {
    instance: Arc<Mutex<Instance>>,
    number: u64,
}

impl Kernel for Plan {
    fn prepare(_: &mut Prepare) -> Result<Self> {
        bail!("a C operator is prepared through its callbacks")
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        lock(&self.instance).invoke(self.number, io)
    }
}

/// A node from Init to Free.
struct Instance {
    context: Shared<Context>,
    callbacks: Callbacks,
    /// What the node's field points to.
    options: Vec<u8>,
    plan_count: u64,
    /// The plan whose shapes the last Prepare saw, if it succeeded.
    prepared_for: Option<u64>,
}

// SAFETY: it owns the context, and the callbacks must work on whichever thread uses the interpreter.
unsafe impl Send for Instance {}

impl Instance {
    fn new(node: &Prepare, callbacks: Callbacks, host: &Host) -> Result<Self> {
        let options = node.custom_options().to_vec();
        let context = Shared::new(context_for(node, &options, host)?);
        let mut instance = Self { context, callbacks, options, plan_count: 0, prepared_for: None };
        // SAFETY: no reference into the context is held.
        let state = unsafe { callbacks.init(instance.context.pointer(), &instance.options) };
        instance.context.node.user_data = state;
        Ok(instance)
    }

    /// Prepares for the node's shapes, and gives the number of that plan.
    fn plan(&mut self, node: &mut Prepare) -> Result<u64> {
        for position in 0..node.input_count() {
            let Some(tensor) = self.context.input(position) else { continue };
            tensor.describe(node.input(position)?.into());
            if let Some(bytes) = node.constant(position) {
                tensor.point_at(bytes.as_ptr().cast_mut(), bytes.len());
            }
        }
        self.plan_count += 1;
        self.prepare(self.plan_count)?;
        for position in 0..node.output_count() {
            let tensor = self.context.output(position);
            let declared = node.output(position)?.dtype();
            let dtype = tensor.dtype()?;
            ensure!(
                dtype == declared,
                "output {position} has type {declared}, but the operator makes it {dtype}"
            );
            if !tensor.is_staged() {
                node.set_output_shape(position, &tensor.shape()?)?;
            }
        }
        Ok(self.plan_count)
    }

    fn prepare(&mut self, plan: u64) -> Result<()> {
        self.prepared_for = None;
        self.context.make_headroom();
        self.each_output(|tensor| {
            if !tensor.is_staged() {
                tensor.data = null_mut();
                tensor.allocation = Allocation::ARENA;
                tensor.set_role(Role::Output);
            }
        });
        // SAFETY: no reference into the context is held.
        let status = unsafe { self.callbacks.prepare(self.context.pointer()) };
        self.each_output(|tensor| {
            tensor.set_role(if tensor.is_staged() { Role::Staged } else { Role::Mirror })
        });
        ensure!(status.is_none_or(|status| status == Status::OK), "the operator's Prepare failed");
        self.prepared_for = Some(plan);
        Ok(())
    }

    fn each_output(&mut self, change: impl Fn(&mut Tensor)) {
        (0..self.context.node.outputs.len()).for_each(|position| change(self.context.output(position)));
    }

    fn invoke(&mut self, plan: u64, io: &mut Eval) -> Result<()> {
        self.attach_inputs(io)?;
        // A subgraph that is called from two places has two plans.
        if self.prepared_for != Some(plan) {
            self.prepare(plan)?;
        }
        self.attach_outputs(io)?;
        self.context.make_headroom();
        // SAFETY: no reference into the context is held.
        let status = unsafe { self.callbacks.invoke(self.context.pointer()) };
        let status = status.ok_or_else(|| error!("the operator has no Invoke"))?;
        ensure!(status == Status::OK, "the operator's Invoke failed");
        self.deliver(io)
    }

    fn attach_inputs(&mut self, io: &mut Eval) -> Result<()> {
        for position in 0..self.context.node.inputs.len() {
            let Some(tensor) = self.context.input(position) else { continue };
            tensor.describe(io.input_info(position)?.into());
            if tensor.is_variable {
                let bytes = io.variable::<u8>(position)?;
                tensor.point_at(bytes.as_mut_ptr(), bytes.len());
            } else {
                let bytes = io.input_bytes(position)?;
                tensor.point_at(bytes.as_ptr().cast_mut(), bytes.len());
            }
        }
        Ok(())
    }

    fn attach_outputs(&mut self, io: &mut Eval) -> Result<()> {
        for position in 0..self.context.node.outputs.len() {
            let tensor = self.context.output(position);
            if !tensor.is_staged() {
                let bytes = io.output_bytes(position)?;
                ensure!(
                    bytes.len() == tensor.bytes,
                    "Prepare gave output {position} two sizes for the same inputs"
                );
                tensor.data = bytes.as_mut_ptr();
            }
        }
        Ok(())
    }

    /// Copies the dynamic outputs to the runtime.
    fn deliver(&mut self, io: &mut Eval) -> Result<()> {
        for position in 0..self.context.node.outputs.len() {
            let tensor = self.context.output(position);
            if !tensor.is_staged() {
                ensure!(
                    tensor.allocation == Allocation::ARENA,
                    "only Prepare can make output {position} dynamic"
                );
            } else if tensor.holds_strings() {
                tensor.fit_shape_to_strings()?;
                io.resize_output(position, &tensor.shape()?)?;
                io.set_strings(position, &tensor.strings()?)?;
            } else {
                io.resize_output(position, &tensor.shape()?)?;
                let output = io.output_bytes(position)?;
                let written = tensor.contents()?;
                ensure!(output.len() == written.len(), "the operator did not resize output {position}");
                output.copy_from_slice(written);
            }
        }
        Ok(())
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: no reference into the context is held.
        unsafe { self.callbacks.free(self.context.pointer()) };
    }
}

/// A context with a mirror of each of the node's tensors.
fn context_for(node: &Prepare, options: &[u8], host: &Host) -> Result<Context> {
    let (subgraph, index) = node.place();
    let graph = &host.model.file().subgraphs[subgraph];
    let stored = graph.operators.get(index).filter(|operator| matches!(operator.code, OpCode::Custom(_)));
    let mut tensors = Vec::new();
    let mut mirror = |info: &TensorInfo, id: Option<usize>| {
        tensors.push(Tensor::like(info.into(), id.map(|id| &graph.tensors[id]), host.reporter));
        tensors.len() as c_int - 1
    };
    let mut inputs = Vec::new();
    for position in 0..node.input_count() {
        let id = stored.and_then(|operator| *operator.inputs.get(position)?);
        inputs.push(node.optional_input(position).map_or(-1, |info| mirror(info, id)));
    }
    let mut outputs = Vec::new();
    for position in 0..node.output_count() {
        let id = stored.and_then(|operator| operator.outputs.get(position).copied());
        outputs.push(mirror(node.output(position)?, id));
    }
    let strings = tensors.iter_mut().rev().take(outputs.len()).filter(|output| output.holds_strings());
    strings.for_each(|output| output.stage(null_mut()));
    Ok(Context::new(Node::new(&inputs, &outputs, options), tensors, host.clone()))
}
