//! A subgraph as plain data: what rewrites edit and programs plan.

mod constant;
mod formula;
mod function;
mod fused;
mod import;
mod layer;
mod legalize;
mod node;
mod tensor;
mod values;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use flintlite_schema::Bytes;

pub(crate) use constant::{Constant, Derived};
pub(crate) use formula::{Formula, FormulaSource, MOST_TERMS};
pub(crate) use function::{Binary, Function, Unary, clamp_for};
pub(crate) use fused::{Fused, JoinVariable, Norm, Piece, StridedCopy};
pub(crate) use import::import;
pub(crate) use layer::{Bands, Curve, FusedLayer, LayerKind, PrunedWeights, Residual};
pub(crate) use node::{Node, OpKey, Operation};
pub(crate) use tensor::Blocks;
pub use tensor::{Lifetime, Quantization, TensorInfo};
pub(crate) use values::{Ints, check_strings, number_of, typed, typed_mut, view, view_mut};

/// The file's tensors keep their indices; those that rewrites add come after them.
pub(crate) type TensorId = usize;

#[derive(Default)]
pub(crate) struct Graph {
    /// Which of the file's subgraphs this is.
    pub index: usize,
    pub tensors: Vec<TensorInfo>,
    /// Each plan shares those that no rewrite replaces.
    pub nodes: Vec<Arc<Node>>,
    pub inputs: Vec<TensorId>,
    pub outputs: Vec<TensorId>,
    /// Intermediate tensors that the caller wants to read after an invoke.
    pub kept: Vec<TensorId>,
    /// The values that the file stores for some inputs.
    pub initial: Vec<(TensorId, Bytes)>,
    /// Results of its nodes that follow from constants alone, shared by every interpreter and input size.
    pub folded: Mutex<HashMap<TensorId, Constant>>,
}

impl Graph {
    /// The tensors that must have their values when a run ends.
    pub fn results(&self) -> impl Iterator<Item = TensorId> + Clone {
        self.outputs.iter().chain(&self.kept).copied()
    }
}
