//! The accelerators' delegates, and their options, which are never read.

use std::ffi::{c_char, c_int, c_void};
use std::ptr::null;

use super::{AnyDelegate, Delegate, Request};
use crate::report::{Reporter, Status};

macro_rules! accelerators {
    ($($name:literal: $create:ident, $delete:ident;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $create(_options: *const c_void) -> Box<Delegate> {
            Request::Accelerator($name).delegate()
        }

        #[unsafe(no_mangle)]
        extern "C" fn $delete(_delegate: Option<Box<Delegate>>) {}
    )*};
}

accelerators! {
    "NNAPI": TfLiteNnapiDelegateCreate, TfLiteNnapiDelegateDelete;
    "GPU": TfLiteGpuDelegateV2Create, TfLiteGpuDelegateV2Delete;
    "GPU": TfLiteGpuDelegateCreate, TfLiteGpuDelegateDelete;
    "Metal": TFLGpuDelegateCreate, TFLGpuDelegateDelete;
    "Core ML": TfLiteCoreMlDelegateCreate, TfLiteCoreMlDelegateDelete;
    "external": TfLiteExternalDelegateCreate, TfLiteExternalDelegateDelete;
}

#[derive(Default)]
#[repr(C)]
struct NnapiOptions {
    execution_preference: c_int,
    names: [usize; 3],
    disallow_cpu: c_int,
    allow_fp16: c_int,
    partitions: c_int,
    library: usize,
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteNnapiDelegateOptionsDefault() -> NnapiOptions {
    NnapiOptions { execution_preference: -1, disallow_cpu: 1, partitions: 3, ..NnapiOptions::default() }
}

#[derive(Default)]
#[repr(C)]
struct GpuOptions {
    allow_precision_loss: i32,
    preference: i32,
    priorities: [i32; 3],
    flags: i64,
    partitions: i32,
    names: [usize; 2],
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteGpuDelegateOptionsV2Default() -> GpuOptions {
    GpuOptions { priorities: [1, 0, 0], flags: 1, partitions: 1, ..GpuOptions::default() }
}

#[repr(C)]
struct MetalOptions {
    allow_precision_loss: bool,
    wait_type: c_int,
    enable_quantization: bool,
}

#[unsafe(no_mangle)]
extern "C" fn TFLGpuDelegateOptionsDefault() -> MetalOptions {
    MetalOptions { allow_precision_loss: false, wait_type: 0, enable_quantization: true }
}

#[unsafe(no_mangle)]
extern "C" fn TFLGpuDelegateBindMetalBufferToTensor(_: AnyDelegate, _: c_int, _: *mut c_void) -> bool {
    Reporter::SYSTEM.say("Flintlite cannot bind a Metal buffer to a tensor");
    false
}

type Pointer = *const c_char;

#[repr(C)]
struct ExternalOptions {
    library: Pointer,
    count: c_int,
    keys: [Pointer; 256],
    values: [Pointer; 256],
    insert: extern "C" fn(Option<&mut Self>, Pointer, Pointer) -> Status,
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteExternalDelegateOptionsDefault(library: Pointer) -> ExternalOptions {
    let insert = TfLiteExternalDelegateOptionsInsert;
    ExternalOptions { library, count: 0, keys: [null(); 256], values: [null(); 256], insert }
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteExternalDelegateOptionsInsert(
    options: Option<&mut ExternalOptions>,
    key: Pointer,
    value: Pointer,
) -> Status {
    Status::of(options.filter(|options| (0..256).contains(&options.count)).map(|options| {
        let index = options.count as usize;
        options.keys[index] = key;
        options.values[index] = value;
        options.count += 1;
    }))
}
