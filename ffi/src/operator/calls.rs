//! What a `TfLiteOperator`'s callbacks can ask of their node and context.

use std::ffi::c_int;
use std::ptr::{from_ref, null_mut, slice_from_raw_parts};

use super::Data;
use super::context::{Context, Node, TfLiteOpaqueContextGetOpaqueTensor, refuse};
use crate::boundary::item;
use crate::report::Status;
use crate::tensor::{Tensor, dtype_of};

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueNodeNumberOfInputs(node: Option<&Node>) -> c_int {
    node.map_or(0, |node| node.inputs.len() as c_int)
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueNodeNumberOfOutputs(node: Option<&Node>) -> c_int {
    node.map_or(0, |node| node.outputs.len() as c_int)
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueNodeGetInputTensorIndex(node: Option<&Node>, position: c_int) -> c_int {
    node.and_then(|node| item(&node.inputs, position)).copied().unwrap_or(-1)
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueNodeGetOutputTensorIndex(node: Option<&Node>, position: c_int) -> c_int {
    node.and_then(|node| item(&node.outputs, position)).copied().unwrap_or(-1)
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueNodeGetInput(
    context: Option<&Context>,
    node: Option<&Node>,
    position: c_int,
) -> *mut Tensor {
    TfLiteOpaqueContextGetOpaqueTensor(context, TfLiteOpaqueNodeGetInputTensorIndex(node, position))
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueNodeGetOutput(
    context: Option<&Context>,
    node: Option<&Node>,
    position: c_int,
) -> *mut Tensor {
    TfLiteOpaqueContextGetOpaqueTensor(context, TfLiteOpaqueNodeGetOutputTensorIndex(node, position))
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueNodeGetUserData(node: Option<&Node>) -> Data {
    node.map_or(null_mut(), |node| node.user_data)
}

/// A custom op has none.
#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueNodeGetBuiltinData(_node: Data) -> Data {
    null_mut()
}

macro_rules! lists {
    ($($name:ident -> $type:ty, $get:expr;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(node: Option<&Node>, start: Option<&mut *const $type>, len: Option<&mut c_int>) -> Status {
            let list: Option<*const [$type]> = node.map($get);
            Status::of(list.zip(start.zip(len)).map(|(list, (start, len))| {
                *start = list.cast();
                *len = list.len() as c_int;
            }))
        }
    )*};
}

lists! {
    TfLiteOpaqueNodeInputs -> c_int, |node| from_ref(&*node.inputs);
    TfLiteOpaqueNodeOutputs -> c_int, |node| from_ref(&*node.outputs);
    TfLiteOpaqueNodeTemporaries -> c_int, |node| from_ref(node.temporaries.as_deref().unwrap_or_default());
    TfLiteOpaqueNodeGetCustomInitialData -> u8, |node| slice_from_raw_parts(node.options, node.options_len as usize);
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueContextGetSizeOfType(
    _context: Data,
    code: c_int,
    bytes: Option<&mut usize>,
) -> Status {
    let sized = dtype_of(code).filter(|dtype| dtype.bits() > 0);
    Status::of(sized.zip(bytes).map(|(dtype, bytes)| *bytes = dtype.bytes_for(1)))
}

/// Only a delegate needs the whole graph, and none runs. These let a program that has one link.
macro_rules! refused {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(context: Option<&Context>) -> Status {
            refuse(context)
        }
    )*};
}

refused! {
    TfLiteOpaqueContextGetExecutionPlan
    TfLiteOpaqueContextGetNodeAndRegistration
    TfLiteOpaqueContextGetNodeInitDataMmapInfo
    TfLiteOpaqueContextReplaceNodeSubsetsWithDelegateKernels
    TfLiteOpaqueContextGetInputs
    TfLiteOpaqueContextGetOutputs
    TfLiteOpaqueContextGetVariables
    TfLiteOpaqueContextAcquireSubgraphContext
    TfLiteOpaqueContextReleaseSubgraphContext
    TfLiteOpaqueContextMarkSubgraphAsDelegationSkippable
}
