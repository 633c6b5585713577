//! `TfLiteContext` and `TfLiteNode`. Each node has a context of its own, with only that node's tensors.

use std::ffi::{c_char, c_int};
use std::ptr::{null, null_mut};

use flintlite::{Model, Result};

use super::{Data, variadic};
use crate::array::Array;
use crate::boundary::{Text, item, required};
use crate::report::{Reporter, Status, with};
use crate::tensor::{Allocation, Role, Tensor, shape_of};

#[repr(C)]
pub struct Node {
    /// Indices of the context's tensors. An omitted input is -1.
    pub inputs: Array<c_int>,
    pub outputs: Array<c_int>,
    intermediates: Array<c_int>,
    /// The op may free it, and put another in its place.
    pub temporaries: Option<Array<c_int>>,
    /// What Init returned.
    pub user_data: Data,
    builtin_data: Data,
    pub options: *const u8,
    pub options_len: c_int,
    delegate: usize,
    might_have_side_effect: bool,
}

impl Node {
    /// `options` must outlive it.
    pub fn new(inputs: &[c_int], outputs: &[c_int], options: &[u8]) -> Self {
        Self {
            inputs: Array::collect(inputs.iter().copied()),
            outputs: Array::collect(outputs.iter().copied()),
            intermediates: Array::empty(),
            temporaries: Some(Array::empty()),
            user_data: null_mut(),
            builtin_data: null_mut(),
            options: options.as_ptr(),
            options_len: options.len() as c_int,
            delegate: 0,
            might_have_side_effect: true,
        }
    }
}

/// What the ops of one interpreter share.
#[derive(Clone)]
pub struct Host {
    pub model: Model,
    pub reporter: Reporter,
    pub threads: usize,
}

/// Its arguments after the context are not read.
type Refusal = extern "C" fn(Option<&Context>) -> Status;

#[repr(C)]
pub struct Context {
    tensor_count: usize,
    get_execution_plan: Refusal,
    first_tensor: *mut Tensor,
    implementation: usize,
    resize_tensor: extern "C" fn(Option<&mut Self>, *mut Tensor, Option<Array<c_int>>) -> Status,
    report_error: *const (),
    add_tensors: extern "C" fn(Option<&mut Self>, c_int, Option<&mut c_int>) -> Status,
    get_node_and_registration: Refusal,
    replace_node_subsets: Refusal,
    recommended_threads: c_int,
    get_external_context: extern "C" fn() -> Data,
    set_external_context: extern "C" fn() -> Data,
    allow_fp16: bool,
    profiler: usize,
    /// Five calls that only TFLite Micro has.
    micro: [usize; 5],
    preview_partitioning: Refusal,
    get_tensor: extern "C" fn(Option<&Self>, c_int) -> *mut Tensor,
    get_eval_tensor: usize,
    get_metadata:
        extern "C" fn(Option<&Self>, Text, Option<&mut *const c_char>, Option<&mut usize>) -> Status,
    acquire_subgraph: Refusal,
    release_subgraph: Refusal,

    // TFLite's struct ends here.
    pub node: Node,
    pub host: Host,
    /// What `first_tensor` and `tensor_count` describe.
    tensors: Vec<Tensor>,
}

#[cfg(target_pointer_width = "64")]
const _: () = assert!(std::mem::offset_of!(Context, node) == 200 && size_of::<Node>() == 80);

impl Context {
    /// How many tensors a callback can add before those that it points to move. TFLite allows 16.
    const HEADROOM: usize = 32;

    pub fn new(node: Node, tensors: Vec<Tensor>, host: Host) -> Self {
        let mut context = Self {
            tensor_count: 0,
            get_execution_plan: refuse,
            first_tensor: null_mut(),
            implementation: 0,
            resize_tensor: TfLiteOpaqueContextResizeTensor,
            report_error: variadic::TfLiteOpaqueContextReportError as *const (),
            add_tensors,
            get_node_and_registration: refuse,
            replace_node_subsets: refuse,
            recommended_threads: host.threads as c_int,
            get_external_context: no_external_context,
            set_external_context: no_external_context,
            allow_fp16: false,
            profiler: 0,
            micro: [0; 5],
            preview_partitioning: refuse,
            get_tensor: TfLiteOpaqueContextGetOpaqueTensor,
            get_eval_tensor: 0,
            get_metadata: TfLiteOpaqueContextGetMetadata,
            acquire_subgraph: refuse,
            release_subgraph: refuse,
            node,
            host,
            tensors,
        };
        context.make_headroom();
        context
    }

    pub fn make_headroom(&mut self) {
        self.tensors.reserve(Self::HEADROOM);
        self.publish_tensors();
    }

    fn publish_tensors(&mut self) {
        self.first_tensor = self.tensors.as_mut_ptr();
        self.tensor_count = self.tensors.len();
    }

    /// Adds a tensor for the op's own work, and gives its index.
    pub fn add_temporary(&mut self, mut tensor: Tensor, block: *mut u8) -> c_int {
        tensor.stage(block);
        self.tensors.push(tensor);
        self.publish_tensors();
        self.tensors.len() as c_int - 1
    }

    pub fn input(&mut self, position: usize) -> Option<&mut Tensor> {
        self.tensors.get_mut(usize::try_from(self.node.inputs[position]).ok()?)
    }

    pub fn output(&mut self, position: usize) -> &mut Tensor {
        &mut self.tensors[self.node.outputs[position] as usize]
    }

    fn resize(&mut self, target: *mut Tensor, dims: &[c_int]) -> Result<()> {
        let index = self.tensors.iter().position(|tensor| std::ptr::eq(tensor, target));
        let index = index.filter(|&index| !self.node.inputs.contains(&(index as c_int)));
        let tensor =
            &mut self.tensors[index.ok_or_else(|| error!("that is no output or temporary of the node"))?];
        let shape = shape_of(dims)?;
        let bytes = tensor.dtype()?.bytes_for(shape.elements());
        if !tensor.is_staged() {
            let unchanged = tensor.has_shape(&shape) && tensor.allocation == Allocation::ARENA;
            ensure!(
                unchanged || tensor.role() == Role::Output,
                "Invoke can resize only an output that Prepare made dynamic"
            );
            tensor.bytes = bytes;
        } else if !tensor.holds_strings() {
            tensor.reallocate(bytes)?;
        }
        tensor.set_shape(&shape);
        Ok(())
    }
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueContextResizeTensor(
    context: Option<&mut Context>,
    tensor: *mut Tensor,
    dims: Option<Array<c_int>>,
) -> Status {
    with(context, "context", |context| {
        context.host.reporter.status(|| context.resize(tensor, &required(dims, "shape")?))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn TfLiteOpaqueContextGetOpaqueTensor(context: Option<&Context>, index: c_int) -> *mut Tensor {
    let context = context.filter(|context| item(&context.tensors, index).is_some());
    context.map_or(null_mut(), |context| context.first_tensor.wrapping_add(index as usize))
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueContextGetNumTensors(context: Option<&Context>) -> usize {
    context.map_or(0, |context| context.tensor_count)
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueContextGetNumNodes(context: Option<&Context>) -> usize {
    context.is_some().into()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueContextGetName(context: Option<&Context>) -> *const c_char {
    context.map_or(null(), |_| c"".as_ptr())
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueContextGetMetadata(
    context: Option<&Context>,
    name: Text,
    start: Option<&mut *const c_char>,
    len: Option<&mut usize>,
) -> Status {
    let entry = context.zip(name.get()).and_then(|(context, name)| {
        context.host.model.file().metadata.iter().find(|(key, _)| key.as_bytes() == name.to_bytes())
    });
    Status::of(entry.zip(start.zip(len)).map(|((_, bytes), (start, len))| {
        *start = bytes.as_ptr().cast();
        *len = bytes.len();
    }))
}

extern "C" fn add_tensors(context: Option<&mut Context>, count: c_int, first: Option<&mut c_int>) -> Status {
    with(context, "context", |context| {
        first.into_iter().for_each(|first| *first = context.tensor_count as c_int);
        for _ in 0..count {
            context.add_temporary(Tensor::new(0, "", context.host.reporter), null_mut());
        }
        Status::OK
    })
}

/// External contexts are objects of TFLite's own C++ kernels.
extern "C" fn no_external_context() -> Data {
    null_mut()
}

pub extern "C" fn refuse(context: Option<&Context>) -> Status {
    with(context, "context", |context| {
        context.host.reporter.fail(error!(Unsupported, "in Flintlite, an operator sees only its own node"))
    })
}
