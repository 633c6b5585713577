//! Tensors that an operator adds for its own work.

use std::ffi::c_int;
use std::ptr::null_mut;

use super::Node;
use crate::boundary::{Items, required};
use crate::report::{Status, with};
use crate::tensor::{Allocation, QuantizationParams, Tensor, dtype_of};

struct Builder {
    type_code: c_int,
    data: *mut u8,
    allocation: Allocation,
    params: QuantizationParams,
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueTensorBuilderCreate() -> Box<Builder> {
    let params = QuantizationParams::default();
    Box::new(Builder { type_code: 0, data: null_mut(), allocation: Allocation::ARENA, params })
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueTensorBuilderDelete(_builder: Option<Box<Builder>>) {}

macro_rules! setters {
    ($($name:ident => $field:ident: $type:ty;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(builder: Option<&mut Builder>, value: $type) -> Option<&mut Builder> {
            let builder = builder?;
            builder.$field = value;
            Some(builder)
        }
    )*};
}

setters! {
    TfLiteOpaqueTensorBuilderSetType => type_code: c_int;
    TfLiteOpaqueTensorBuilderSetData => data: *mut u8;
    TfLiteOpaqueTensorBuilderSetAllocationType => allocation: Allocation;
    TfLiteOpaqueTensorBuilderSetQuantizationParams => params: QuantizationParams;
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueContextAddTensor(
    node: Option<&mut Node>,
    builder: Option<&Builder>,
    index: Option<&mut c_int>,
) -> Status {
    let add = |node: &mut Node| {
        let &Builder { type_code, data, allocation, params } = required(builder, "builder")?;
        let dtype = dtype_of(type_code).ok_or_else(|| error!("there is no type {type_code}"))?;
        ensure!(
            data.is_null() || allocation == Allocation::DYNAMIC,
            "only a dynamic tensor can be given data"
        );
        let mut tensor = Tensor::new(dtype, "", node.reporter);
        tensor.params = params;
        tensor.stage(data);
        let added = node.add(tensor);
        if let Some(index) = index {
            *index = added;
        }
        Ok(())
    };
    with(node, "context", |node| node.reporter.status(|| add(node)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn TfLiteOpaqueNodeSetTemporaries(
    node: Option<&mut Node>,
    indices: Items<c_int>,
    len: c_int,
) -> Status {
    // SAFETY: `len` is its length.
    let indices = unsafe { indices.get(len, "list of temporaries") }.map(<[_]>::to_vec);
    with(node, "node", |node| node.reporter.status(|| indices.map(|indices| node.temporaries = indices)))
}
