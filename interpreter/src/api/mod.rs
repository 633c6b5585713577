//! The public Rust API.

mod entry;
pub mod inspect;
mod interpreter;
mod model;
mod options;
mod reals;
mod runner;
mod tensor;

pub use entry::{EntryPoint, Key};
pub use interpreter::{Canceller, Interpreter};
pub use model::Model;
pub use options::{Limits, Options};
pub use runner::Runner;
pub use tensor::{Tensor, TensorMut};
