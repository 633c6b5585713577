//! A subgraph in the form that rewrites edit and programs run.

mod constant;
mod legalize;
mod lower;
mod tensor;

use std::any::Any;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use flintlite_schema::options::{Options, Table};
use flintlite_schema::{Builtin, Bytes};
use smallvec::SmallVec;

pub(crate) use constant::Constant;
pub(crate) use lower::lower;
pub(crate) use tensor::{Affine, Blocks};
pub use tensor::{Lifetime, Quantization, TensorInfo};

use crate::Result;
use crate::ops::{self, Key, Op};

/// The file's tensors keep their indices; those that rewrites add come after them.
pub(crate) type TensorId = usize;

#[derive(Default)]
pub(crate) struct Graph {
    /// Which of the file's subgraphs this is.
    pub index: usize,
    pub tensors: Vec<TensorInfo>,
    pub nodes: Vec<Node>,
    pub inputs: Vec<TensorId>,
    pub outputs: Vec<TensorId>,
    /// Tensors computed from constants alone, shared by every interpreter and input size.
    pub folded: Mutex<HashMap<TensorId, Constant>>,
}

#[derive(Clone)]
pub(crate) struct Node {
    pub op: &'static Op,
    /// The name in the file, for custom ops and unknown codes.
    pub name: Option<Arc<str>>,
    pub inputs: SmallVec<[Option<TensorId>; 4]>,
    pub outputs: SmallVec<[TensorId; 2]>,
    pub intermediates: Vec<TensorId>,
    pub options: Options,
    pub custom_options: Bytes,
    /// What a rewrite tells the kernel.
    pub detail: Option<Arc<dyn Any + Send + Sync>>,
    /// Whether to compute it ahead of time when its inputs are constant.
    pub foldable: bool,
    /// The file's nodes that it stands for; errors name the first.
    pub sources: SmallVec<[usize; 2]>,
}

impl Node {
    pub fn new(op: &'static Op, inputs: &[TensorId], outputs: &[TensorId]) -> Self {
        Self {
            op,
            name: None,
            inputs: inputs.iter().copied().map(Some).collect(),
            outputs: outputs.into(),
            intermediates: Vec::new(),
            options: Options::default(),
            custom_options: Bytes::default(),
            detail: None,
            foldable: op.foldable,
            sources: SmallVec::new(),
        }
    }

    pub fn builtin(
        code: Builtin,
        inputs: &[TensorId],
        output: TensorId,
        options: impl Into<Options>,
    ) -> Self {
        Self { options: options.into(), ..Self::new(ops::builtin(code), inputs, &[output]) }
    }

    pub fn with_detail(self, detail: impl Any + Send + Sync) -> Self {
        Self { detail: Some(Arc::new(detail)), ..self }
    }

    pub fn code(&self) -> Option<Builtin> {
        if let Key::Builtin(code) = self.op.key { Some(code) } else { None }
    }

    pub fn is(&self, code: Builtin) -> bool {
        self.code() == Some(code)
    }

    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or(self.op.name())
    }

    pub fn input(&self, index: usize) -> Option<TensorId> {
        *self.inputs.get(index)?
    }

    /// The inputs that are not omitted.
    pub fn reads(&self) -> impl Iterator<Item = TensorId> + Clone {
        self.inputs.iter().flatten().copied()
    }

    pub fn options<T: Table>(&self) -> Result<T> {
        T::from_options(&self.options)
    }

    pub fn detail<T: Any>(&self) -> Option<&T> {
        self.detail.as_deref()?.downcast_ref()
    }

    /// Whether it must run at its own place in the order, even when nothing reads its results.
    pub fn has_effects(&self, tensors: &[TensorInfo]) -> bool {
        self.op.stateful || self.reads().chain(self.outputs.iter().copied()).any(|id| tensors[id].is_variable)
    }
}
