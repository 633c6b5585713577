//! Tensors that an operator adds for its own work.

use std::ffi::c_int;
use std::ptr::null_mut;

use super::context::{Context, Node};
use crate::array::Array;
use crate::boundary::{Items, required};
use crate::report::{Status, with};
use crate::tensor::{Allocation, Quantization, QuantizationParams, Tensor, dtype_of};

struct Builder {
    type_code: c_int,
    data: *mut u8,
    allocation: Allocation,
    params: QuantizationParams,
    quantization: Quantization,
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueTensorBuilderCreate() -> Box<Builder> {
    let params = QuantizationParams::default();
    Box::new(Builder {
        type_code: 0,
        data: null_mut(),
        allocation: Allocation::ARENA,
        params,
        quantization: Quantization::NONE,
    })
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
    TfLiteOpaqueTensorBuilderSetQuantization => quantization: Quantization;
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteOpaqueContextAddTensor(
    context: Option<&mut Context>,
    builder: Option<&Builder>,
    index: Option<&mut c_int>,
) -> Status {
    let add = |context: &mut Context| {
        let &Builder { type_code, data, allocation, params, quantization } = required(builder, "builder")?;
        ensure!(dtype_of(type_code).is_some(), "there is no type {type_code}");
        ensure!(
            data.is_null() || allocation == Allocation::DYNAMIC,
            "only a dynamic tensor can be given data"
        );
        let mut tensor = Tensor::new(type_code, "", context.host.reporter);
        tensor.params = params;
        // SAFETY: a builder hands its quantization to the tensor.
        unsafe { tensor.adopt(quantization) };
        let added = context.add_temporary(tensor, data);
        index.into_iter().for_each(|index| *index = added);
        Ok(())
    };
    with(context, "context", |context| context.host.reporter.status(|| add(context)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn TfLiteOpaqueNodeSetTemporaries(
    node: Option<&mut Node>,
    indices: Items<c_int>,
    len: c_int,
) -> Status {
    // SAFETY: `len` is its length.
    let indices = unsafe { indices.get(len, "list of temporaries") }.ok();
    Status::of(node.zip(indices).map(|(node, indices)| {
        node.temporaries = Some(Array::collect(indices.iter().copied()));
    }))
}
