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
//! [`op`] shows how to add an operator.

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
pub use flintlite_schema::{DataType, Element, Error, ErrorKind, Result};

/// What Flintlite's own crates need beyond the stable API. It may change in any release.
#[doc(hidden)]
pub mod unstable {
    pub use crate::api::embedding::*;
    pub use crate::api::extensions::*;
    pub use crate::api::report::*;
}
