//! Flintlite runs `.tflite` models.
//!
//! ```
//! use flintlite::{Interpreter, Model};
//!
//! # std::env::set_current_dir("..").unwrap();
//! let model = Model::open("models/resnet18.tflite")?;
//! let mut interpreter = Interpreter::new(&model)?;
//! interpreter.input_mut(0)?.data_mut::<f32>()?.fill(127.0);
//! interpreter.invoke()?;
//! let scores = interpreter.output(0)?.data::<f32>()?;
//! # assert_eq!(scores.len(), 1000);
//! # Ok::<(), flintlite::Error>(())
//! ```
//!
//! A [`Model`] is immutable and shared; each [`Interpreter`] owns its memory and state.
//!
//! | To | See |
//! |---|---|
//! | Call a signature, or resize an input | [`Runner`] and [`EntryPoint`] |
//! | Use more threads, time each op, or keep intermediate tensors | [`Options`] |
//! | Share a tensor's memory between signatures, or avoid a copy | [`TensorBuffer`] |
//! | Run an untrusted model | [`Limits`] and [`Canceller`] |
//! | Supply a custom op | [`op`] |
//! | Link only what some models need | [`Registry`] |
//! | List a model's nodes, its plan or its arena | [`inspect`] and [`mod@file`] |
//!
//! The `flex` feature, which is on by default, adds common TensorFlow ("Flex") ops.

#![warn(missing_docs)]

#[macro_use(bail, ensure, error)]
extern crate flintlite_schema;

mod api;
mod ir;
mod memory;
pub mod op;
mod ops;
mod plan;
mod rewrite;

pub use api::{EntryPoint, Interpreter, Key, Model, Options, Registry, Runner, inspect};
pub use api::{Tensor, TensorMut, accelerator_threads};
pub use flintlite_kernels::ThreadPool;
pub use flintlite_schema::{DataType, Element, Error, ErrorKind, Place, Result};
pub use ir::{Lifetime, Quantization};
pub use memory::{BufferLock, TensorBuffer};
pub use op::limits::{Canceller, Limits};

/// The checked tables of a `.tflite` file, as [`Model::file`] gives them. They gain fields as the format does.
pub mod file {
    pub use flintlite_schema::{Builtin, Bytes, Level, Model, OpCode, Operator, Quantization, Shape};
    pub use flintlite_schema::{Signature, Sparsity, Strings, Subgraph, Tensor};
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/embedding.md")]
struct EmbeddingPage;
