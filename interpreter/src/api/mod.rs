//! The public Rust API, and in the `pub` modules what `flintlite::unstable` adds to it.

#[doc(hidden)]
pub mod embedding;
#[doc(hidden)]
pub mod extensions;
mod cores;
mod interpreter;
mod model;
mod options;
#[doc(hidden)]
pub mod report;
mod runner;
mod tensor;

pub use cores::accelerator_threads;
pub use interpreter::{Canceller, Interpreter};
pub use model::Model;
pub use options::{Limits, Options};
pub use runner::{Key, Runner};
pub use tensor::{Quantization, Tensor, TensorMut};
