//! One operation with its operands.

use std::sync::Arc;

use flintlite_schema::options::{Options, Table};
use flintlite_schema::{Builtin, Bytes};
use smallvec::SmallVec;

use super::{Function, Fused, TensorId, TensorInfo};
use crate::Result;

#[derive(Clone)]
pub(crate) enum Operation {
    Builtin(Builtin),
    /// Also a code that the registry lacks, under its name.
    Custom(Arc<str>),
    /// An elementwise op of any dialect. `origin` is the op that it was.
    Map {
        function: Function,
        origin: OpKey<'static>,
    },
    Fused(Arc<Fused>),
}

/// Names a row of the registry.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OpKey<'a> {
    Builtin(Builtin),
    Custom(&'a str),
    /// Made by a rewrite or a lowering, never read from a file.
    Internal(&'static str),
}

impl<'a> OpKey<'a> {
    /// The row that runs every [`Operation::Map`].
    pub const MAP: Self = Self::Internal("MAP");
    /// Any graph may need it.
    pub const CONSTANT: Self = Self::Internal("CONSTANT");

    pub const fn name(self) -> &'a str {
        match self {
            Self::Builtin(code) => code.name(),
            Self::Custom(name) | Self::Internal(name) => name,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Node {
    pub operation: Operation,
    pub inputs: SmallVec<[Option<TensorId>; 4]>,
    pub outputs: SmallVec<[TensorId; 2]>,
    /// Tensors that only describe values inside the op.
    pub intermediates: Vec<TensorId>,
    pub options: Options,
    pub custom_options: Bytes,
    /// It reads or changes more than its tensors, so it is never folded, moved or dropped.
    pub stateful: bool,
    /// The file's nodes that it stands for; errors name the first.
    pub sources: SmallVec<[usize; 2]>,
}

impl Node {
    pub fn new(operation: Operation, inputs: &[TensorId], outputs: &[TensorId]) -> Self {
        Self {
            operation,
            inputs: inputs.iter().copied().map(Some).collect(),
            outputs: outputs.into(),
            intermediates: Vec::new(),
            options: Options::default(),
            custom_options: Bytes::default(),
            stateful: false,
            sources: SmallVec::new(),
        }
    }

    pub fn builtin(
        code: Builtin,
        inputs: &[TensorId],
        output: TensorId,
        options: impl Into<Options>,
    ) -> Self {
        Self { options: options.into(), ..Self::new(Operation::Builtin(code), inputs, &[output]) }
    }

    pub fn fused(fused: Fused, inputs: &[TensorId], output: TensorId) -> Self {
        Self::new(fused.into(), inputs, &[output])
    }

    /// Its code, if it is a builtin op as files have it: not elementwise, and with nothing fused into it.
    pub fn code(&self) -> Option<Builtin> {
        if let Operation::Builtin(code) = self.operation { Some(code) } else { None }
    }

    pub fn is(&self, code: Builtin) -> bool {
        self.code() == Some(code)
    }

    pub fn function(&self) -> Option<Function> {
        if let Operation::Map { function, .. } = self.operation { Some(function) } else { None }
    }

    /// Whether it is an elementwise node that was this builtin op.
    pub fn was(&self, code: Builtin) -> bool {
        matches!(self.operation, Operation::Map { origin, .. } if origin == OpKey::Builtin(code))
    }

    pub fn as_fused(&self) -> Option<&Fused> {
        if let Operation::Fused(fused) = &self.operation { Some(fused) } else { None }
    }

    /// The row that runs it.
    pub fn key(&self) -> OpKey<'_> {
        match &self.operation {
            Operation::Builtin(code) => OpKey::Builtin(*code),
            Operation::Custom(name) => OpKey::Custom(name),
            Operation::Map { .. } => OpKey::MAP,
            Operation::Fused(fused) => fused.key(),
        }
    }

    /// The row that it came from.
    pub fn origin(&self) -> OpKey<'_> {
        if let Operation::Map { origin, .. } = self.operation { origin } else { self.key() }
    }

    pub fn name(&self) -> &str {
        self.origin().name()
    }

    pub fn input(&self, index: usize) -> Option<TensorId> {
        *self.inputs.get(index)?
    }

    /// Appends an input, and gives its position.
    pub fn push_input(&mut self, id: Option<TensorId>) -> usize {
        self.inputs.push(id);
        self.inputs.len() - 1
    }

    /// The inputs that are not omitted.
    pub fn reads(&self) -> impl Iterator<Item = TensorId> + Clone {
        self.inputs.iter().filter_map(|&id| id)
    }

    /// What it reads, then what it writes.
    pub fn operands(&self) -> impl Iterator<Item = TensorId> + Clone {
        self.reads().chain(self.outputs.iter().copied())
    }

    /// Moves it to another numbering of tensors.
    pub fn renumber(&mut self, new_id: &mut dyn FnMut(TensorId) -> TensorId) {
        for id in self.inputs.iter_mut().flatten().chain(&mut self.outputs).chain(&mut self.intermediates) {
            *id = new_id(*id);
        }
    }

    pub fn options<T: Table>(&self) -> Result<T> {
        T::from_options(&self.options)
    }

    /// Its options, if it is this op and they are valid.
    pub fn options_as<T: Table>(&self, code: Builtin) -> Option<T> {
        self.is(code).then(|| self.options().ok())?
    }

    /// Whether it must run at its own place in the order, even when nothing reads its results.
    pub fn has_effects(&self, tensors: &[TensorInfo]) -> bool {
        self.stateful || self.operands().any(|id| tensors[id].is_variable)
    }
}

impl From<Fused> for Operation {
    fn from(fused: Fused) -> Self {
        Self::Fused(Arc::new(fused))
    }
}
