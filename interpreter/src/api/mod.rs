//! The public Rust API, and in the `pub` modules what `flintlite::unstable` adds to it.

#[allow(missing_docs)]
pub mod embedding;
#[allow(missing_docs)]
pub mod extensions;
mod interpreter;
mod model;
mod options;
#[allow(missing_docs)]
pub mod report;
mod runner;
mod tensor;

pub use interpreter::{Canceller, Interpreter};
pub use model::Model;
pub use options::{Limits, Options};
pub use runner::{Key, Runner};
pub use tensor::{Quantization, Tensor, TensorMut};
