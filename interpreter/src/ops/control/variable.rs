//! VAR_HANDLE, READ_VARIABLE and ASSIGN_VARIABLE: tensors that last from one invoke to the next.

use std::sync::Arc;

use super::callee::set_output;
use super::declared::Declarations;
use super::resources::{Resources, check_handle, handle};
use crate::ir::JoinVariable;
use crate::memory::{Buffer, Quota};
use crate::ops::indexing::UpdateSlice;
use crate::ops::prelude::*;

#[derive(Default)]
struct Variable {
    /// `None` until a value is assigned.
    dtype: Option<DataType>,
    shape: Shape,
    /// Shared with the result of an [`Update`].
    bytes: Arc<Buffer>,
}

impl Variable {
    fn assign(&mut self, value: &TensorInfo, bytes: &[u8], memory: &Quota) -> Result<()> {
        // Should the allocation fail, the old value is gone.
        self.dtype = None;
        if Arc::strong_count(&self.bytes) > 1 {
            self.bytes = Arc::default();
        }
        let own = Arc::get_mut(&mut self.bytes).ok_or_else(|| error!("the variable is in use"))?;
        own.resize(bytes.len(), memory)?;
        own.values_mut().copy_from_slice(bytes);
        if self.shape != value.shape {
            self.shape = value.shape.clone();
        }
        self.dtype = Some(value.dtype);
        Ok(())
    }
}

pub(super) struct Handle(i32);

impl Kernel for Handle {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let TensorInfo { dtype, shape, .. } = node.output(0)?;
        ensure!(matches!(dtype, DataType::Resource | DataType::I32), "output 0 is {dtype}, not a resource");
        node.set_output_shape(0, if shape.elements() == 1 { shape } else { &[] })?;
        Ok(Self(Declarations::of(node.context).handle(node.node)? as i32))
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        io.output_as(0)?.fill(self.0);
        Ok(())
    }
}

pub(super) struct Read;

impl Kernel for Read {
    /// The output keeps its declared shape, as in LiteRT, unless the model assigns another.
    fn prepare(node: &mut Prepare) -> Result<Self> {
        check_handle(node)?;
        // A deferred node's output has the shape of its last run, which declares nothing.
        let TensorInfo { shape, dynamic: false, open_shape: false, .. } = node.output(0)? else {
            return Ok(Self);
        };
        if !node.context.variables_vary.get()
            && Declarations::of(node.context).confirms(constant_handle(node), shape)
        {
            node.set_output_shape(0, shape)?;
        }
        Ok(Self)
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let handle = handle(io)?;
        let output = io.output_info(0)?;
        let mut variables = io.context.state::<Resources<Variable>>();
        let Variable { shape, bytes, .. } = readable(&mut variables, handle, output)?;
        set_output(io, 0, shape, bytes.values())
    }
}

fn constant_handle(node: &Prepare) -> Option<usize> {
    node.constant(0).map(|bytes| bytemuck::pod_read_unaligned::<u32>(bytes) as usize)
}

/// A variable whose value fits an output.
fn readable<'a>(
    all: &'a mut Resources<Variable>,
    handle: i32,
    output: &TensorInfo,
) -> Result<&'a mut Variable> {
    let Some(variable @ &mut Variable { dtype: Some(dtype), .. }) = all.get(handle) else {
        bail!("variable {handle} is read before it is assigned");
    };
    ensure!(dtype == output.dtype, "variable {handle} holds {dtype}, not {}", output.dtype);
    let fits = output.dynamic || variable.shape.elements() == output.elements();
    ensure!(fits, "variable {handle} has shape {}, but is read as {}", variable.shape, output.shape);
    Ok(variable)
}

/// A DYNAMIC_UPDATE_SLICE within a variable, whose own bytes are the result.
pub(super) struct Update(UpdateSlice);

impl Kernel for Update {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        check_handle(node)?;
        node.lends_output();
        UpdateSlice::within(node, node.output(0)?).map(Self)
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let handle = handle(io)?;
        let output = io.output_info(0)?;
        let context = io.context;
        let mut variables = context.state::<Resources<Variable>>();
        let Variable { shape, bytes, .. } = readable(&mut variables, handle, output)?;
        if let Some(own) = Arc::get_mut(bytes) {
            self.0.write(io, own.values_mut())?;
        } else {
            // A result in a calling subgraph still shows them.
            let mut copy = Buffer::new(output.byte_len(), &context.memory)?;
            copy.values_mut::<u8>().copy_from_slice(bytes.values());
            self.0.write(io, copy.values_mut())?;
            *bytes = Arc::new(copy);
        }
        *shape = output.shape.clone();
        io.lend_output(Arc::clone(bytes))
    }
}

pub(super) struct Assign;

impl Kernel for Assign {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        check_handle(node)?;
        let shape = &node.input(1)?.shape;
        if constant_handle(node)
            .is_some_and(|handle| Declarations::of(node.context).contradicts(handle, shape))
        {
            node.context.variables_vary.set(true);
        }
        Ok(Self)
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let value = io.input_info(1)?;
        let bytes = io.input_bytes(1)?;
        let memory = &io.context.memory;
        let mut variables = io.context.state::<Resources<Variable>>();
        variables.get_or_create(handle(io)?, memory)?.assign(value, bytes, memory)
    }
}

impl Kernel for JoinVariable {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        node.set_output_shape(0, &node.output(0)?.shape)?;
        let Some(Fused::JoinVariable(join)) = node.fused() else { return Err(node.unsupported_types()) };
        Ok(join.clone())
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let handle = handle(io)?;
        let new = io.input_bytes(1)?;
        let joined = io.output_bytes(0)?;
        let mut variables = io.context.state::<Resources<Variable>>();
        let variable = readable(&mut variables, handle, &self.past)?;
        let (start, end) = joined.split_at_mut(joined.len() - new.len());
        start.copy_from_slice(variable.bytes.values());
        end.copy_from_slice(new);
        if self.shifts {
            variable.assign(&self.past, &joined[new.len()..], &io.context.memory)
        } else {
            Ok(())
        }
    }
}
