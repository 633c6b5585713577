//! Turns the bytes of a `.tflite` file into a checked [`Model`].
//!
//! Every index, size, offset, quantization and sparsity table is verified once, here. Weights stay
//! in the mapping unless they are misaligned. This crate is part of Flintlite's implementation:
//! programs should use the `flintlite` crate, whose API is stable.

#[cfg(feature = "builder")]
mod builder;
mod builtin;
mod bytes;
mod dtype;
mod error;
pub mod flatbuffer;
pub mod flexbuffer;
#[rustfmt::skip]
#[allow(unsafe_code, warnings, clippy::all, clippy::undocumented_unsafe_blocks)]
mod generated;
mod model;
pub mod options;
mod read;
mod shape;
mod strings;
#[cfg(feature = "builder")]
mod write;

pub use builtin::Builtin;
pub use bytes::Bytes;
pub use dtype::{DataType, Element};
pub use error::{Error, ErrorKind, Place, Result};
pub use model::*;
pub use shape::Shape;
pub use strings::Strings;

#[cfg(target_endian = "big")]
compile_error!("weights are read in place, which needs a little-endian target");
