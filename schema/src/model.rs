//! The checked model. Every index in it is in range, and every constant has its shape's size.

use std::sync::Arc;

use crate::options::Options;
use crate::{Builtin, Bytes, DataType, Error, Shape};

#[derive(Clone, Debug, Default)]
pub struct Model {
    /// The whole file, which may end in a zip archive of labels.
    pub file: Bytes,
    pub description: String,
    /// Never empty; the first is the main one.
    pub subgraphs: Vec<Subgraph>,
    pub signatures: Vec<Signature>,
    /// The keys of signatures that cannot be called, each with its fault.
    pub faulty_signatures: Vec<(String, Error)>,
    pub metadata: Vec<(String, Bytes)>,
}

/// A named entry point.
#[derive(Clone, Debug, Default)]
pub struct Signature {
    pub key: String,
    pub subgraph: usize,
    pub inputs: Vec<(String, usize)>,
    pub outputs: Vec<(String, usize)>,
}

/// Operators in execution order: each reads only inputs, constants, variables and earlier results.
#[derive(Clone, Debug, Default)]
pub struct Subgraph {
    pub name: String,
    pub tensors: Vec<Tensor>,
    pub operators: Vec<Operator>,
    pub inputs: Vec<usize>,
    pub outputs: Vec<usize>,
}

#[derive(Clone, Debug)]
pub struct Operator {
    pub code: OpCode,
    /// `None` is an omitted optional input.
    pub inputs: Vec<Option<usize>>,
    pub outputs: Vec<usize>,
    /// Tensors that only carry quantization for values inside the operator.
    pub intermediates: Vec<usize>,
    pub options: Options,
    pub custom_options: Bytes,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OpCode {
    Builtin(Builtin),
    Custom(Arc<str>),
    /// A builtin code that is newer than this library.
    Unknown(i32),
}

impl std::fmt::Display for OpCode {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Builtin(builtin) => f.write_str(builtin.name()),
            Self::Custom(name) => write!(f, "{}", name.escape_debug()),
            Self::Unknown(code) => write!(f, "builtin code {code}"),
        }
    }
}

impl From<Builtin> for OpCode {
    fn from(builtin: Builtin) -> Self {
        Self::Builtin(builtin)
    }
}

impl From<&str> for OpCode {
    fn from(name: &str) -> Self {
        Self::Custom(name.into())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Tensor {
    pub name: String,
    pub dtype: DataType,
    /// Only a hint when an operator computes the tensor.
    pub shape: Shape,
    /// The shape with -1 for resizable axes, where the file has one.
    pub shape_signature: Option<Vec<i32>>,
    pub quantization: Option<Arc<Quantization>>,
    pub sparsity: Option<Arc<Sparsity>>,
    /// A constant's bytes, aligned for its type; a sparse constant's stored values.
    pub data: Option<Bytes>,
    /// The values that an input has until the caller writes others.
    pub initial: Option<Bytes>,
    pub is_variable: bool,
}

/// How integers stand for real values: `scale * (integer - zero_point)`.
#[derive(Clone, Debug, PartialEq)]
pub enum Quantization {
    /// One pair for the tensor, or one for each index of `axis`. Both lists have the same length.
    Affine { scales: Vec<f32>, zero_points: Vec<i32>, axis: usize },
    /// One pair for each `block_size` values of the last axis, held by two constant tensors.
    Blockwise { scales: usize, zero_points: Option<usize>, block_size: usize },
}

/// The layout of a sparse constant. Its levels are consistent, and index only inside its shape.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sparsity {
    /// The axis that each level walks. Axis `rank + i` is the inside of block `i`.
    pub traversal_order: Vec<usize>,
    /// The axis that each block divides.
    pub block_map: Vec<usize>,
    /// The file has no such list, which means the same as an empty one.
    pub omits_block_map: bool,
    pub levels: Vec<Level>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Level {
    /// Every one of this many indices is stored.
    Dense(usize),
    /// Position `p` of the level above stores `indices[segments[p]..segments[p + 1]]`.
    Compressed { segments: Vec<u32>, indices: Vec<u32> },
}
