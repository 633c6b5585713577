//! A model file, and its tables as plain Python data.

use std::collections::BTreeMap;
use std::path::PathBuf;

use flintlite::file::{self, Level, Quantization, Subgraph};
use flintlite::{EntryPoint, ErrorKind};
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{IntoPyDict, PyDict};

use crate::array::{Array, Dtype};
use crate::elements::{can_be_viewed, numpy_type};
use crate::value_error;

#[pyclass(frozen, module = "flintlite._native")]
pub struct Model(pub flintlite::Model);

#[derive(IntoPyObject)]
struct Signature<'a> {
    subgraph: usize,
    inputs: BTreeMap<&'a str, usize>,
    outputs: BTreeMap<&'a str, usize>,
}

#[derive(IntoPyObject)]
struct Operator {
    name: String,
    inputs: Vec<isize>,
    outputs: Vec<usize>,
}

#[derive(IntoPyObject)]
struct Tensor<'a, 'py> {
    name: &'a str,
    dtype: Dtype<'py>,
    shape: &'a [usize],
    shape_signature: &'a [i32],
    affine: Option<Affine<'a>>,
    blocks: Option<Blocks<'py>>,
    sparsity: Option<Sparsity<'a>>,
}

#[derive(IntoPyObject)]
struct Affine<'a> {
    scales: &'a [f32],
    zero_points: &'a [i32],
    axis: usize,
}

#[derive(IntoPyObject)]
struct Blocks<'py> {
    scales: Option<Bound<'py, PyAny>>,
    zero_points: Option<Bound<'py, PyAny>>,
    size: usize,
}

#[derive(IntoPyObject)]
struct Sparsity<'a> {
    traversal_order: &'a [usize],
    block_map: Option<&'a [usize]>,
    levels: Vec<SparseLevel<'a>>,
}

#[derive(IntoPyObject)]
enum SparseLevel<'a> {
    Dense(usize),
    Compressed(&'a [u32], &'a [u32]),
}

impl<'a> From<&'a file::Signature> for Signature<'a> {
    fn from(stored: &'a file::Signature) -> Self {
        let by_name =
            |ports: &'a [(String, usize)]| ports.iter().map(|(name, index)| (&**name, *index)).collect();
        Self { subgraph: stored.subgraph, inputs: by_name(&stored.inputs), outputs: by_name(&stored.outputs) }
    }
}

impl<'a> From<&'a file::Sparsity> for Sparsity<'a> {
    fn from(layout: &'a file::Sparsity) -> Self {
        let level = |level: &'a Level| match level {
            Level::Dense(length) => SparseLevel::Dense(*length),
            Level::Compressed { segments, indices } => SparseLevel::Compressed(segments, indices),
        };
        Self {
            traversal_order: &layout.traversal_order,
            block_map: (!layout.omits_block_map).then_some(&layout.block_map),
            levels: layout.levels.iter().map(level).collect(),
        }
    }
}

/// A table of blockwise quantization as a flat array, if NumPy has its type.
fn table<'py>(py: Python<'py>, stored: &file::Tensor) -> PyResult<Option<Bound<'py, PyAny>>> {
    let bytes = stored.data.as_deref().filter(|_| can_be_viewed(stored.dtype));
    let array = |bytes| Array::from_bytes(numpy_type(py, stored.dtype)?, &[stored.shape.elements()], bytes);
    bytes.map(|bytes| array(bytes).map(Array::into_any)).transpose()
}

/// Checks an index from Python, in LiteRT's words.
fn checked(what: &str, index: isize, count: usize) -> PyResult<usize> {
    usize::try_from(index).ok().filter(|&index| index < count).ok_or_else(|| {
        value_error(format_args!("Invalid {what} index {index} exceeds max {what} index {count}"))
    })
}

pub fn load_error(error: flintlite::Error) -> PyErr {
    match error.kind() {
        ErrorKind::Io => PyOSError::new_err(error.to_string()),
        _ => value_error(error),
    }
}

impl Model {
    fn graph(&self, subgraph: isize) -> PyResult<&Subgraph> {
        let graphs = &self.0.file().subgraphs;
        Ok(&graphs[checked("subgraph", subgraph, graphs.len())?])
    }

    /// A tensor's subgraph, and its checked index.
    pub fn locate(&self, subgraph: isize, index: isize) -> PyResult<(&Subgraph, usize)> {
        let graph = self.graph(subgraph)?;
        Ok((graph, checked("tensor", index, graph.tensors.len())?))
    }

    /// One that runs the subgraph. They all share its tensors.
    pub fn entry(&self, subgraph: isize) -> PyResult<EntryPoint> {
        self.graph(subgraph)?;
        let mut entries = std::iter::once(EntryPoint::MAIN).chain(self.0.entry_points().map(|named| named.1));
        entries.find(|entry| entry.subgraph() == subgraph as usize).ok_or_else(|| {
            value_error(format_args!("Tensor data is null. Subgraph {subgraph} is no signature's own."))
        })
    }
}

#[pymethods]
impl Model {
    #[staticmethod]
    fn open(py: Python, path: PathBuf) -> PyResult<Self> {
        py.detach(|| flintlite::Model::open(path)).map(Self).map_err(load_error)
    }

    #[staticmethod]
    fn from_bytes(py: Python, bytes: PyBackedBytes) -> PyResult<Self> {
        py.detach(|| flintlite::Model::from_bytes(bytes)).map(Self).map_err(load_error)
    }

    fn subgraph_count(&self) -> usize {
        self.0.file().subgraphs.len()
    }

    fn tensor_count(&self, subgraph: isize) -> PyResult<usize> {
        Ok(self.graph(subgraph)?.tensors.len())
    }

    fn inputs(&self) -> &[usize] {
        &self.0.file().subgraphs[0].inputs
    }

    fn outputs(&self) -> &[usize] {
        &self.0.file().subgraphs[0].outputs
    }

    fn signatures<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let signatures = self.0.file().signatures.iter();
        signatures.map(|signature| (&signature.key, Signature::from(signature))).into_py_dict(py)
    }

    fn check_signature(&self, key: &str) -> PyResult<()> {
        self.0.entry_point(key).map(drop).map_err(value_error)
    }

    fn operators(&self) -> Vec<Operator> {
        let describe = |operator: &file::Operator| Operator {
            name: operator.code.to_string(),
            inputs: operator.inputs.iter().map(|input| input.map_or(-1, usize::cast_signed)).collect(),
            outputs: operator.outputs.clone(),
        };
        self.0.file().subgraphs[0].operators.iter().map(describe).collect()
    }

    fn tensor<'py>(&self, py: Python<'py>, subgraph: isize, index: isize) -> PyResult<Tensor<'_, 'py>> {
        let (Subgraph { tensors, .. }, index) = self.locate(subgraph, index)?;
        let stored = &tensors[index];
        let mut tensor = Tensor {
            name: &stored.name,
            dtype: numpy_type(py, stored.dtype)?,
            shape: &stored.shape,
            shape_signature: stored.shape_signature.as_deref().unwrap_or_default(),
            affine: None,
            blocks: None,
            sparsity: stored.sparsity.as_deref().map(Sparsity::from),
        };
        match stored.quantization.as_deref() {
            Some(Quantization::Affine { scales, zero_points, axis }) => {
                tensor.affine = Some(Affine { scales, zero_points, axis: *axis });
            }
            Some(&Quantization::Blockwise { scales, zero_points, block_size }) => {
                tensor.blocks = Some(Blocks {
                    scales: table(py, &tensors[scales])?,
                    zero_points: zero_points.map_or(Ok(None), |index| table(py, &tensors[index]))?,
                    size: block_size,
                });
            }
            None => {}
        }
        Ok(tensor)
    }
}
