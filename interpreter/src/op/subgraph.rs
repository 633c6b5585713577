//! How ops reach subgraphs, without knowing how those are planned.

use std::sync::Arc;

use super::{Context, TensorInfo};
use crate::Result;
use crate::ir::{Graph, TensorId};
use crate::memory::{Role, Storage};

pub(crate) trait Planner: Send {
    /// An unplanned instance of a graph. `depth` is how many calls lead to it.
    fn instantiate(
        &self,
        graph: &Arc<Graph>,
        role: Role,
        depth: usize,
        context: &Context,
    ) -> Result<Box<dyn Subgraph>>;
}

/// One instance of a graph. Resize its inputs, allocate, write the inputs, then run.
pub(crate) trait Subgraph: Send {
    fn graph(&self) -> &Arc<Graph>;

    /// A tensor has its shape once the graph is planned or, if it is dynamic, once it has run.
    fn tensor(&self, id: TensorId) -> &TensorInfo;

    /// Drops the plan and the input's values if the shape is new, unless the input is dynamic.
    fn resize(&mut self, input: TensorId, shape: &[usize]);

    /// For an input whose shape changes at most runs: only the nodes that it reaches are prepared again.
    fn make_dynamic(&mut self, input: TensorId);

    /// Infers shapes, rewrites and prepares, unless that is done.
    fn plan(&mut self, context: &Context) -> Result<()>;

    /// Plans, places every tensor and binds every step, unless that is done.
    fn allocate(&mut self, context: &Context) -> Result<&mut Storage>;

    /// Holds nothing until it is allocated.
    fn storage(&self) -> &Storage;

    /// Allocates first if that is due.
    fn run(&mut self, context: &Context) -> Result<()>;
}

impl dyn Subgraph {
    pub fn input(&self, index: usize) -> &TensorInfo {
        self.tensor(self.graph().inputs[index])
    }

    pub fn output(&self, index: usize) -> &TensorInfo {
        self.tensor(self.graph().outputs[index])
    }

    pub fn bytes(&self, id: TensorId) -> &[u8] {
        self.storage().bytes(id)
    }
}
