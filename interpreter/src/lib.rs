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
//! | Call a signature, or resize an input | [`Runner`] |
//! | Use more threads, or time each op | [`Options`] |
//! | Run an untrusted model | [`Limits`] and [`Canceller`] |
//! | Supply a custom op | [`op`] |
//!
//! The `flex` feature, which is on by default, adds common TensorFlow ("Flex") ops.

#![warn(missing_docs)]

#[macro_use(bail, ensure, error)]
extern crate flintlite_schema;

mod api;
mod context;
mod graph;
mod memory;
pub mod op;
mod ops;
mod program;
mod rewrite;

pub use api::{Canceller, Interpreter, Key, Limits, Model, Options, Quantization, Runner, Tensor, TensorMut};
pub use api::accelerator_threads;
pub use flintlite_schema::{DataType, Element, Error, ErrorKind, Result};

/// What Flintlite's own crates need beyond the stable API. It may change in any release.
#[doc(hidden)]
pub mod unstable {
    pub use crate::api::embedding::*;
    pub use crate::api::extensions::*;
    pub use crate::api::report::*;
}
