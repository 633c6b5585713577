//! One use of a C operator, as a kernel.

use std::ffi::c_int;
use std::ptr::null_mut;

use flintlite::op::{Eval, Kernel, Prepare, TensorInfo};
use flintlite::{DataType, Result};

use super::{Callbacks, Data, Step, StepWithData};
use crate::boundary::Shared;
use crate::report::{Reporter, Status};
use crate::tensor::{Allocation, Tensor};

/// Both `TfLiteOpaqueContext` and `TfLiteOpaqueNode`: an op sees only its own tensors.
pub struct Node {
    /// What the lists below index. An omitted input is -1.
    pub tensors: Vec<Shared<Tensor>>,
    pub inputs: Vec<c_int>,
    pub outputs: Vec<c_int>,
    pub temporaries: Vec<c_int>,
    pub options: Vec<u8>,
    /// What Init returned.
    pub state: Data,
    pub reporter: Reporter,
}

impl Node {
    pub fn add(&mut self, tensor: Tensor) -> c_int {
        self.tensors.push(Shared::new(tensor));
        self.tensors.len() as c_int - 1
    }

    fn mirror(&mut self, info: &TensorInfo) -> (c_int, &mut Tensor) {
        let index = self.add(Tensor::like(info.into(), "", None, self.reporter));
        (index, &mut self.tensors[index as usize])
    }

    fn describe(prepare: &Prepare, reporter: Reporter) -> Result<Self> {
        let mut node = Self {
            tensors: Vec::new(),
            inputs: vec![-1; prepare.input_count()],
            outputs: Vec::new(),
            temporaries: Vec::new(),
            options: prepare.custom_options().to_vec(),
            state: null_mut(),
            reporter,
        };
        for position in 0..prepare.input_count() {
            let Some(info) = prepare.optional_input(position) else { continue };
            let (index, tensor) = node.mirror(info);
            if let Some(bytes) = prepare.constant(position) {
                tensor.point_at(bytes.as_ptr().cast_mut(), bytes.len());
            }
            node.inputs[position] = index;
        }
        for position in 0..prepare.output_count() {
            let (index, tensor) = node.mirror(prepare.output(position)?);
            (tensor.allocation, tensor.may_become_dynamic) = (Allocation::ARENA, true);
            if tensor.dtype == DataType::String {
                tensor.stage(null_mut());
            }
            node.outputs.push(index);
        }
        Ok(node)
    }

    fn output(&mut self, position: usize) -> &mut Tensor {
        &mut self.tensors[self.outputs[position] as usize]
    }

    /// Points the mirrors at this invoke's memory.
    fn attach(&mut self, io: &mut Eval) -> Result<()> {
        for (position, &index) in self.inputs.iter().enumerate().filter(|(_, index)| **index >= 0) {
            let tensor = &mut self.tensors[index as usize];
            if tensor.is_variable {
                let bytes = io.variable::<u8>(position)?;
                tensor.point_at(bytes.as_mut_ptr(), bytes.len());
            } else {
                let bytes = io.input_bytes(position)?;
                tensor.point_at(bytes.as_ptr().cast_mut(), bytes.len());
            }
        }
        for position in 0..self.outputs.len() {
            if !self.output(position).is_staged() {
                let bytes = io.output_bytes(position)?;
                self.output(position).point_at(bytes.as_mut_ptr(), bytes.len());
            }
        }
        Ok(())
    }

    /// Copies the dynamic outputs to the runtime.
    fn deliver(&mut self, io: &mut Eval) -> Result<()> {
        for position in 0..self.outputs.len() {
            let tensor = self.output(position);
            if !tensor.is_staged() {
                continue;
            }
            if tensor.dtype == DataType::String {
                tensor.fit_shape_to_strings()?;
                io.resize_output(position, &tensor.shape()?)?;
                io.set_strings(position, &tensor.strings()?)?;
            } else {
                io.resize_output(position, &tensor.shape()?)?;
                let (output, written) = (io.output_bytes(position)?, tensor.contents()?);
                ensure!(output.len() == written.len(), "the operator did not resize output {position}");
                output.copy_from_slice(written);
            }
        }
        Ok(())
    }
}

/// Lives from Init to Free, which is as long as the plan for one set of input shapes.
pub struct Instance {
    node: Shared<Node>,
    callbacks: Callbacks,
}

// SAFETY: it owns the node, and the callbacks must work on whichever thread uses the interpreter.
unsafe impl Send for Instance {}

impl Instance {
    pub(super) fn new(prepare: &mut Prepare, callbacks: Callbacks, reporter: Reporter) -> Result<Self> {
        let mut node = Shared::new(Node::describe(prepare, reporter)?);
        let (context, options, len) = (node.pointer(), node.options.as_ptr(), node.options.len());
        // SAFETY: the node and its options live until Free.
        let state = unsafe {
            match callbacks.init {
                (Some(init), _) => init(callbacks.user_data, context, options, len),
                (_, Some(init)) => init(context, options, len),
                _ => null_mut(),
            }
        };
        node.state = state;
        let mut instance = Self { node, callbacks };
        let status = instance.call(callbacks.prepare).unwrap_or(Status::OK);
        ensure!(status == Status::OK, "the operator's Prepare failed");
        for position in 0..prepare.output_count() {
            let tensor = instance.node.output(position);
            tensor.may_become_dynamic = false;
            if !tensor.is_staged() {
                prepare.set_output_shape(position, &tensor.shape()?)?;
            }
        }
        Ok(instance)
    }

    fn call(&mut self, step: (Option<StepWithData>, Option<Step>)) -> Option<Status> {
        let node = self.node.pointer();
        // SAFETY: the node is alive, and nothing else refers to it.
        unsafe {
            match step {
                (Some(step), _) => Some(step(self.callbacks.user_data, node, node)),
                (_, step) => Some(step?(node, node)),
            }
        }
    }
}

impl Kernel for Instance {
    fn prepare(_: &mut Prepare) -> Result<Self> {
        bail!("a C operator is prepared through its TfLiteOperator")
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        self.node.attach(io)?;
        let status = self.call(self.callbacks.invoke).ok_or_else(|| error!("the operator has no Invoke"))?;
        ensure!(status == Status::OK, "the operator's Invoke failed");
        self.node.deliver(io)
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        let (context, state) = (self.node.pointer(), self.node.state);
        // SAFETY: this is the one call of Free, with what Init returned.
        unsafe {
            match self.callbacks.free {
                (Some(free), _) => free(self.callbacks.user_data, context, state),
                (_, Some(free)) => free(context, state),
                _ => {}
            }
        }
    }
}
