//! The public Rust API.

mod cores;
mod dry_run;
mod entry;
pub mod inspect;
mod interpreter;
mod model;
mod options;
mod reals;
mod registry;
mod runner;
mod selection;
mod tensor;

pub use cores::accelerator_threads;
pub use entry::{EntryPoint, Key};
pub use interpreter::Interpreter;
pub use model::Model;
pub use options::Options;
pub use registry::Registry;
pub use runner::Runner;
pub use tensor::{Tensor, TensorMut};
