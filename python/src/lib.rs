//! `flintlite._native`, which `python/flintlite/_native.pyi` describes.

mod array;
mod elements;
mod interrupt;
mod model;
mod session;
mod tensors;
mod text;
mod turns;

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;

fn value_error(message: impl ToString) -> PyErr {
    PyValueError::new_err(message.to_string())
}

fn runtime_error(message: impl ToString) -> PyErr {
    PyRuntimeError::new_err(message.to_string())
}

#[pymodule(gil_used = true)]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{model::Model, session::Session, text::Conversation, turns::note_fork};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn accelerator_threads() -> usize {
        flintlite::accelerator_threads()
    }

    #[pyfunction]
    fn command(py: Python, arguments: Vec<OsString>) -> u8 {
        py.detach(|| flintlite_cli::main(arguments))
    }
}
