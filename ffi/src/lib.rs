//! The TensorFlow Lite C ABI. The headers in `include` document each call.
//!
//! Arguments have types that carry the headers' pointer rules, such as `Option<&T>` and
//! [`boundary::Text`]. Only C calls these functions, so most of them need no `unsafe`.

#![allow(unsafe_code)]

#[macro_use(bail, ensure, error)]
extern crate flintlite_schema;

#[cfg(feature = "jni")]
extern crate flintlite_android;
#[cfg(all(feature = "own-unwinder", target_os = "android"))]
extern crate unwinding;

mod array;
mod boundary;
mod delegate;
mod interpreter;
mod model;
#[cfg(all(feature = "selected", target_os = "linux"))]
mod no_backtrace;
mod operator;
mod options;
mod profiler;
mod report;
mod tensor;
#[cfg(feature = "text")]
mod text;

use std::ffi::{c_char, c_int};

/// The release of TensorFlow Lite whose ABI this is, since clients compare it.
#[unsafe(no_mangle)]
extern "C" fn TfLiteVersion() -> *const c_char {
    c"2.19.0+flintlite".as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteExtensionApisVersion() -> *const c_char {
    TfLiteVersion()
}

#[unsafe(no_mangle)]
extern "C" fn TfLiteSchemaVersion() -> c_int {
    3
}

#[unsafe(no_mangle)]
extern "C" fn FlintliteVersion() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
