//! An interpreter, whose tensors go by subgraph and index as LiteRT's do.
//!
//! Python's side makes threads take turns. A call that overlaps another all the same, from a signal
//! handler or after a fork, is an error.

use std::ptr::NonNull;
use std::sync::{Arc, Mutex, TryLockError};

use flintlite::file::{self, Subgraph};
use flintlite::{ErrorKind, Interpreter, Lifetime, Limits, Options, Runner, Tensor};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::array::Array;
use crate::elements::{self, value_error};
use crate::interrupt;
use crate::model::{Model, checked};

#[pyclass(frozen, module = "flintlite._native")]
pub struct Session {
    model: Model,
    /// As in LiteRT, a model with unknown ops can be described, and fails only when it is allocated.
    interpreter: flintlite::Result<Mutex<Interpreter>>,
    keeps_all: bool,
    /// Each [`View`] holds a reference.
    views: Arc<()>,
}

/// The base of an array over a tensor. While one lives, its session moves no tensor and runs nothing.
#[pyclass(frozen, module = "flintlite._native")]
struct View {
    _session: Py<Session>,
    _count: Arc<()>,
}

fn runtime_error(message: impl ToString) -> PyErr {
    PyRuntimeError::new_err(message.to_string())
}

fn is_constant(graph: &Subgraph, index: usize) -> bool {
    graph.tensors[index].data.is_some() && !graph.inputs.contains(&index)
}

/// A sparse constant's values are those that it stores, in one axis.
fn stored_shape(stored: &file::Tensor) -> Vec<usize> {
    let count = |count, level: &file::Level| match level {
        file::Level::Dense(length) => count * length,
        file::Level::Compressed { indices, .. } => indices.len(),
    };
    match &stored.sparsity {
        Some(layout) => vec![layout.levels.iter().fold(1, count)],
        None => stored.shape.to_vec(),
    }
}

impl Session {
    fn with_interpreter<T>(&self, call: impl FnOnce(&mut Interpreter) -> PyResult<T>) -> PyResult<T> {
        let unresolved = |cause| runtime_error(format_args!("Encountered unresolved custom op: {cause}"));
        match self.interpreter.as_ref().map_err(unresolved)?.try_lock() {
            Ok(mut interpreter) => call(&mut interpreter),
            Err(TryLockError::Poisoned(poisoned)) => call(&mut poisoned.into_inner()),
            Err(TryLockError::WouldBlock) => Err(runtime_error(
                "The interpreter is in the middle of another call, or was when this process was forked.",
            )),
        }
    }

    fn with_runner<T>(&self, subgraph: isize, call: impl FnOnce(Runner) -> PyResult<T>) -> PyResult<T> {
        let entry = self.model.entry(subgraph)?;
        self.with_interpreter(|interpreter| call(interpreter.runner(entry).map_err(runtime_error)?))
    }

    /// Runs a long call without the GIL.
    fn compute(
        &self,
        py: Python,
        subgraph: isize,
        interruptible: bool,
        call: fn(&mut Runner) -> flintlite::Result<()>,
    ) -> PyResult<()> {
        let entry = self.model.entry(subgraph)?;
        let result = self.with_interpreter(|interpreter| {
            self.check_no_views()?;
            let canceller = interpreter.canceller();
            let mut run = || py.detach(|| call(&mut interpreter.runner(entry)?)).map_err(runtime_error);
            if !interruptible {
                return run();
            }
            // A signal from just before would otherwise wait for the call to end.
            interrupt::cancelling(&canceller, || py.check_signals().and_then(|()| run()))
        });
        result.or_else(|error| py.check_signals().and(Err(error)))
    }

    fn check_no_views(&self) -> PyResult<()> {
        match Arc::strong_count(&self.views) - 1 {
            0 => Ok(()),
            count => Err(runtime_error(format_args!(
                "There is at least 1 reference to internal data in the interpreter ({count} in all). Keep \
                 the function that tensor() returns, and delete each array that it gave, and its slices."
            ))),
        }
    }

    /// Lends a tensor that has values to read, with their shape.
    fn with_values<T>(
        &self,
        subgraph: isize,
        index: isize,
        call: impl FnOnce(Tensor, &[usize]) -> PyResult<T>,
    ) -> PyResult<T> {
        let graph = self.model.graph(subgraph)?;
        let index = checked("tensor", index, graph.tensors.len())?;
        let stored = &graph.tensors[index];
        if is_constant(graph, index) {
            let mut tensors = self.model.0.tensors(self.model.entry(subgraph)?).map_err(value_error)?;
            return call(tensors.nth(index).expect("the index is checked"), &stored_shape(stored));
        }
        let is_port = graph.outputs.contains(&index) || graph.inputs.contains(&index);
        if !(is_port || stored.is_variable || self.keeps_all) {
            return Err(value_error(format_args!(
                "Tensor data is null. Tensor {index} ({:?}) is fused away or overwritten, unless the \
                 interpreter is made with experimental_preserve_all_tensors=True.",
                stored.name
            )));
        }
        self.with_runner(subgraph, |runner| {
            if !runner.is_allocated() {
                return Err(value_error("Tensor data is null. Run allocate_tensors() first"));
            }
            let tensor = runner.tensor(index).map_err(value_error)?;
            call(tensor, tensor.shape())
        })
    }
}

/// Says what keeps an array out of a tensor, if anything does.
fn mismatch(tensor: Tensor, array: &Array) -> PyResult<Option<String>> {
    let index = tensor.index();
    let name = tensor.name().escape_debug();
    Ok(if !elements::accepts(tensor.dtype(), array)? {
        let given = array.dtype().str()?.to_cow()?.to_uppercase();
        let expected = tensor.dtype().to_string().to_uppercase();
        Some(format!(
            "Got value of type {given} but expected type {expected} for input {index}, name: {name}"
        ))
    } else if array.shape() != tensor.shape() {
        let given = array.shape();
        let expected = tensor.shape();
        Some(format!(
            "Dimension mismatch. Got {given:?} but expected {expected:?} for input {index}, name: {name}"
        ))
    } else {
        None
    })
}

#[pymethods]
impl Session {
    #[new]
    #[pyo3(signature = (model, *, threads, keep_all = false, profile = false, max_memory = None))]
    fn new(
        py: Python,
        model: &Model,
        threads: usize,
        keep_all: bool,
        profile: bool,
        max_memory: Option<usize>,
    ) -> PyResult<Self> {
        let mut limits = Limits::default();
        limits.memory = max_memory.unwrap_or(limits.memory);
        let options =
            Options::new().threads(threads).keep_all_tensors(keep_all).profile(profile).limits(limits);
        let interpreter = match py.detach(|| Interpreter::with_options(&model.0, &options)) {
            Err(error) if error.kind() != ErrorKind::Unsupported => return Err(value_error(error)),
            made => made.map(Mutex::new),
        };
        Ok(Self { model: Model(model.0.clone()), interpreter, keeps_all: keep_all, views: Arc::default() })
    }

    fn shape(&self, subgraph: isize, index: usize) -> PyResult<Option<Vec<usize>>> {
        if self.interpreter.is_err() || self.model.entry(subgraph).is_err() {
            return Ok(None);
        }
        self.with_runner(subgraph, |runner| {
            Ok(runner.tensor(index).ok().map(|tensor| tensor.shape().to_vec()))
        })
    }

    fn resize(&self, subgraph: isize, index: isize, shape: Vec<usize>) -> PyResult<()> {
        let graph = self.model.graph(subgraph)?;
        let index = checked("tensor", index, graph.tensors.len())?;
        self.with_runner(subgraph, |mut runner| {
            self.check_no_views()?;
            // Programs for LiteRT often resize outputs too, whose shapes the allocation then sets.
            if graph.inputs.contains(&index) && runner.tensor(index).map_err(value_error)?.shape() != shape {
                runner.resize_tensor(index, &shape).map_err(runtime_error)?;
            }
            Ok(())
        })
    }

    fn allocate(&self, py: Python, subgraph: isize, interruptible: bool) -> PyResult<()> {
        if self.with_runner(subgraph, |runner| Ok(runner.is_allocated()))? {
            return Ok(());
        }
        self.compute(py, subgraph, interruptible, |runner| runner.allocate())
    }

    fn invoke(&self, py: Python, subgraph: isize, interruptible: bool) -> PyResult<()> {
        if !self.with_runner(subgraph, |runner| Ok(runner.is_allocated()))? {
            return Err(runtime_error(
                "Invoke called on model that is not ready. Run allocate_tensors() first",
            ));
        }
        self.compute(py, subgraph, interruptible, |runner| runner.invoke())
    }

    fn set(&self, subgraph: isize, index: isize, value: &Bound<PyAny>) -> PyResult<()> {
        let refusal = |reason: &str| value_error(format_args!("Cannot set tensor: {reason}"));
        let graph = self.model.graph(subgraph)?;
        let index = checked("tensor", index, graph.tensors.len())?;
        let array = Array::from_any(value)?;
        if !(graph.inputs.contains(&index)
            || graph.outputs.contains(&index)
            || graph.tensors[index].is_variable)
        {
            return Err(refusal(&format!("tensor {index} is no input, output or variable")));
        }
        self.with_runner(subgraph, |mut runner| {
            let tensor = runner.tensor(index).map_err(value_error)?;
            let dtype = tensor.dtype();
            if let Some(reason) = mismatch(tensor, &array)? {
                return Err(refusal(&reason));
            }
            if !runner.is_allocated() {
                return Err(refusal("Tensor is unallocated. Try calling allocate_tensors() first"));
            }
            let tensor = runner.tensor_mut(index).map_err(|cause| refusal(cause.reason()))?;
            elements::write(tensor, dtype, &array)
        })
    }

    fn get<'py>(&self, py: Python<'py>, subgraph: isize, index: isize) -> PyResult<Bound<'py, PyAny>> {
        self.with_values(subgraph, index, |tensor, shape| elements::read(py, tensor, shape))
    }

    #[allow(unsafe_code)]
    fn view<'py>(this: &Bound<'py, Self>, index: isize) -> PyResult<Bound<'py, PyAny>> {
        let py = this.py();
        this.get().with_values(0, index, |tensor, shape| {
            let dtype = tensor.dtype();
            if !elements::can_be_viewed(dtype) {
                return Err(value_error(format_args!(
                    "NumPy cannot view {dtype} in place: use get_tensor()"
                )));
            }
            let bytes =
                tensor.bytes().map_err(|cause| value_error(format_args!("Tensor data is null. {cause}")))?;
            let writable = tensor.as_ptr().filter(|_| tensor.lifetime() != Lifetime::Constant);
            let bytes = writable.unwrap_or(NonNull::from(bytes));
            let owner = View { _session: this.clone().unbind(), _count: Arc::clone(&this.get().views) };
            let owner = Bound::new(py, owner)?.into_any();
            // SAFETY: see `View`. Constants belong to the model, which the session keeps.
            unsafe { Array::over(elements::numpy_type(py, dtype)?, shape, bytes, writable.is_some(), owner) }
                .map(Array::into_any)
        })
    }

    fn reset_variables(&self) -> PyResult<()> {
        self.with_interpreter(|interpreter| interpreter.reset_variables().map_err(runtime_error))
    }

    fn profile(&self, subgraph: isize) -> PyResult<Vec<(String, f64)>> {
        self.with_runner(subgraph, |runner| {
            Ok(runner.profile().map(|(op, time)| (op.to_owned(), time.as_secs_f64())).collect())
        })
    }
}
