//! Custom ops whose callbacks are in C.
//!
//! TFLite has two interfaces to them. A `TfLiteRegistration`'s callbacks read the fields of a context
//! and a node; a `TfLiteOperator`'s get the same structs as opaque pointers, and call functions.

mod callbacks;
mod calls;
mod context;
mod kernel;
mod opaque;
mod resolver;
mod temporary;
mod variadic;

pub use context::Host;
pub use resolver::Resolver;

/// A program's own pointer.
type Data = *mut std::ffi::c_void;
