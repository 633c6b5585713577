//! An interpreter, whose tensors go by subgraph and index as LiteRT's do. Each method is one turn.

use std::ptr::NonNull;
use std::sync::Arc;

use flintlite::{EntryPoint, ErrorKind, Interpreter, Lifetime, Limits, Options, Runner, Tensor};
use pyo3::prelude::*;

use crate::array::Array;
use crate::model::Model;
use crate::turns::Turns;
use crate::{elements, interrupt, runtime_error, tensors, value_error};

#[pyclass(frozen, module = "flintlite._native")]
pub struct Session {
    model: Model,
    /// As in LiteRT, a model with unknown ops can be described, and fails only when it is allocated.
    interpreter: flintlite::Result<Turns<Interpreter>>,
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

/// Unlike a runner, it can be used without the GIL.
struct Entry<'a> {
    interpreter: &'a mut Interpreter,
    point: EntryPoint,
}

impl Entry<'_> {
    fn runner(&mut self) -> PyResult<Runner<'_>> {
        self.interpreter.runner(self.point).map_err(runtime_error)
    }

    fn allocate(&mut self, py: Python) -> PyResult<()> {
        if self.runner()?.is_allocated() {
            return Ok(());
        }
        interrupt::detach(py, &self.interpreter.canceller(), || {
            self.interpreter.runner(self.point)?.allocate()
        })
    }

    fn invoke(&mut self, py: Python) -> PyResult<()> {
        if !self.runner()?.is_allocated() {
            return Err(runtime_error(
                "Invoke called on model that is not ready. Run allocate_tensors() first",
            ));
        }
        interrupt::detach(py, &self.interpreter.canceller(), || self.interpreter.runner(self.point)?.invoke())
    }
}

impl Session {
    fn turns(&self) -> PyResult<&Turns<Interpreter>> {
        let unresolved = |cause| runtime_error(format_args!("Encountered unresolved custom op: {cause}"));
        self.interpreter.as_ref().map_err(unresolved)
    }

    /// For a call that leaves each tensor where it is.
    fn access<T>(
        &self,
        py: Python,
        subgraph: isize,
        call: impl FnOnce(&mut Runner) -> PyResult<T>,
    ) -> PyResult<T> {
        let entry = self.model.entry(subgraph)?;
        self.turns()?.take(py, |interpreter| call(&mut interpreter.runner(entry).map_err(runtime_error)?))
    }

    /// For a call that may move tensors, or release the GIL.
    fn change<T>(&self, py: Python, subgraph: isize, call: impl FnOnce(Entry) -> PyResult<T>) -> PyResult<T> {
        let entry = self.model.entry(subgraph)?;
        self.turns()?.take(py, |interpreter| {
            if Arc::strong_count(&self.views) > 1 {
                return Err(runtime_error(
                    "There is at least 1 reference to internal data in the interpreter. Keep the function \
                     that tensor() returns, and delete each array that it gave, and its slices.",
                ));
            }
            call(Entry { interpreter, point: entry })
        })
    }

    /// Lends a tensor that has values to read, with their shape.
    fn with_values<T>(
        &self,
        py: Python,
        subgraph: isize,
        index: isize,
        call: impl FnOnce(Tensor, &[usize]) -> PyResult<T>,
    ) -> PyResult<T> {
        let (graph, index) = self.model.locate(subgraph, index)?;
        let stored = &graph.tensors[index];
        if tensors::is_constant(graph, index) {
            let mut all = self.model.0.tensors(self.model.entry(subgraph)?).map_err(value_error)?;
            return call(all.nth(index).expect("the index is checked"), &tensors::stored_shape(stored));
        }
        if !(tensors::is_lasting(graph, index) || self.keeps_all) {
            return Err(value_error(format_args!(
                "Tensor data is null. Tensor {index} ({:?}) is fused away or overwritten, unless the \
                 interpreter is made with experimental_preserve_all_tensors=True.",
                stored.name
            )));
        }
        self.access(py, subgraph, |runner| {
            let tensor = tensors::readable(runner, index)?;
            call(tensor, tensor.shape())
        })
    }
}

#[pymethods]
impl Session {
    #[new]
    #[pyo3(signature = (model, *, threads, keep_all = false, profile = false, max_memory = None, checkpoint_folder = None, allow_f16 = false))]
    #[allow(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn new(
        py: Python,
        model: &Model,
        threads: usize,
        keep_all: bool,
        profile: bool,
        max_memory: Option<usize>,
        checkpoint_folder: Option<std::path::PathBuf>,
        allow_f16: bool,
    ) -> PyResult<Self> {
        let mut limits = Limits::default();
        limits.memory = max_memory.unwrap_or(limits.memory);
        let mut options = Options::new()
            .threads(threads)
            .keep_all_tensors(keep_all)
            .profile(profile)
            .limits(limits)
            .allow_f16(allow_f16);
        if let Some(folder) = checkpoint_folder {
            options = options.checkpoint_folder(folder);
        }
        let interpreter = match py.detach(|| Interpreter::with_options(&model.0, &options)) {
            Err(error) if error.kind() != ErrorKind::Unsupported => return Err(value_error(error)),
            made => made.map(Turns::new),
        };
        Ok(Self { model: Model(model.0.clone()), interpreter, keeps_all: keep_all, views: Arc::default() })
    }

    fn shape(&self, py: Python, subgraph: isize, index: usize) -> PyResult<Option<Vec<usize>>> {
        if self.interpreter.is_err() || self.model.entry(subgraph).is_err() {
            return Ok(None);
        }
        self.access(py, subgraph, |runner| {
            Ok(runner.tensor(index).ok().map(|tensor| tensor.shape().to_vec()))
        })
    }

    fn resize(&self, py: Python, index: isize, shape: Vec<usize>) -> PyResult<()> {
        let (graph, index) = self.model.locate(0, index)?;
        // Programs for LiteRT often resize outputs too, whose shapes the allocation then sets.
        if !graph.inputs.contains(&index) {
            return Ok(());
        }
        self.change(py, 0, |mut entry| tensors::resize(&mut entry.runner()?, index, &shape))
    }

    fn allocate(&self, py: Python) -> PyResult<()> {
        self.change(py, 0, |mut entry| entry.allocate(py))
    }

    fn invoke(&self, py: Python) -> PyResult<()> {
        self.change(py, 0, |mut entry| entry.invoke(py))
    }

    fn set(&self, py: Python, index: isize, value: &Bound<PyAny>) -> PyResult<()> {
        let (graph, index) = self.model.locate(0, index)?;
        if !tensors::is_lasting(graph, index) {
            return Err(value_error(format_args!(
                "Cannot set tensor: tensor {index} is no input, output or variable"
            )));
        }
        let array = Array::from_any(value)?;
        self.access(py, 0, |runner| tensors::write(runner, index, &array))
    }

    fn get<'py>(&self, py: Python<'py>, subgraph: isize, index: isize) -> PyResult<Bound<'py, PyAny>> {
        self.with_values(py, subgraph, index, |tensor, shape| elements::read(py, tensor, shape))
    }

    fn run<'py>(
        &self,
        py: Python<'py>,
        subgraph: isize,
        inputs: Vec<(usize, Bound<'py, PyAny>)>,
        outputs: Vec<usize>,
    ) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let inputs = inputs.iter().map(|(index, value)| Ok((*index, Array::from_any(value)?)));
        let inputs = inputs.collect::<PyResult<Vec<_>>>()?;
        self.change(py, subgraph, |mut entry| {
            for (index, array) in &inputs {
                tensors::resize(&mut entry.runner()?, *index, array.shape())?;
            }
            entry.allocate(py)?;
            for (index, array) in &inputs {
                tensors::write(&mut entry.runner()?, *index, array)?;
            }
            entry.invoke(py)?;
            let runner = entry.runner()?;
            let read = |tensor: Tensor| elements::read(py, tensor, tensor.shape());
            outputs.iter().map(|&index| read(tensors::readable(&runner, index)?)).collect()
        })
    }

    #[allow(unsafe_code)]
    fn view<'py>(this: &Bound<'py, Self>, index: isize) -> PyResult<Bound<'py, PyAny>> {
        let py = this.py();
        this.get().with_values(py, 0, index, |tensor, shape| {
            let dtype = tensor.dtype();
            if !elements::can_be_viewed(dtype) {
                return Err(value_error(format_args!(
                    "NumPy cannot view {dtype} in place: use get_tensor()"
                )));
            }
            let bytes = elements::bytes(tensor)?;
            let writable = tensor.as_ptr().filter(|_| tensor.lifetime() != Lifetime::Constant);
            let bytes = writable.unwrap_or(NonNull::from(bytes));
            let owner = View { _session: this.clone().unbind(), _count: Arc::clone(&this.get().views) };
            let owner = Bound::new(py, owner)?.into_any();
            // SAFETY: see `View`. Constants belong to the model, which the session keeps.
            unsafe { Array::over(elements::numpy_type(py, dtype)?, shape, bytes, writable.is_some(), owner) }
                .map(Array::into_any)
        })
    }

    fn reset_variables(&self, py: Python) -> PyResult<()> {
        self.turns()?.take(py, |interpreter| interpreter.reset_variables().map_err(runtime_error))
    }

    fn profile(&self, py: Python, subgraph: isize) -> PyResult<Vec<(String, f64)>> {
        self.access(py, subgraph, |runner| {
            Ok(runner.profile().map(|(op, time)| (op.to_owned(), time.as_secs_f64())).collect())
        })
    }
}
