//! Prepares nodes in order, which infers shapes, lowers ops and folds constants.

use std::sync::Arc;

use super::fold::Folder;
use super::{Editor, Pass};
use crate::ir::{Graph, TensorId, TensorInfo};
use crate::op::{Site, State, Step, Steps};
use crate::{Error, ErrorKind, Result};

/// The most unsupported nodes that one error lists.
const MOST_FAULTS: usize = 100;

pub(crate) struct Inference<'a> {
    pub tensors: &'a mut Vec<TensorInfo>,
    steps: Steps,
    folder: Folder<'a>,
    /// What folded steps read. A step whose results only they needed is dropped.
    released: Vec<TensorId>,
    /// Some tensor's shape has become a constant.
    folded_shape: bool,
    site: Site<'a>,
}

impl<'a> Inference<'a> {
    pub fn new(tensors: &'a mut Vec<TensorInfo>, site: Site<'a>) -> Self {
        Self {
            tensors,
            steps: Vec::new(),
            folder: Folder::default(),
            released: Vec::new(),
            folded_shape: false,
            site,
        }
    }

    /// Takes in a whole graph, and lists all its nodes that are unsupported.
    ///
    /// LiteRT finds a fault that follows from arithmetic on shapes only while running, so an app may allocate
    /// a graph at placeholder shapes that it cannot run at. `is_lenient` defers such nodes.
    ///
    /// A graph `is_checked` once this has prepared all its nodes, at any shapes. Returns whether it now is.
    pub fn add_graph(&mut self, graph: &'a Graph, is_lenient: bool, is_checked: bool) -> Result<bool> {
        self.folder = Folder::of(graph);
        self.steps.reserve(graph.nodes.len());
        let mut faults: Vec<Error> = Vec::new();
        let mut any_deferred = false;
        for node in &graph.nodes {
            let mut step = Step::unchecked(Arc::clone(node));
            if is_checked && step.infer_shape(self.tensors, self.site) {
                self.steps.push(step);
                continue;
            }
            let result = match step.plan(self.tensors, self.site) {
                Err(error) if error.kind() == ErrorKind::Invalid && is_lenient && self.folded_shape => {
                    step.defer(self.tensors).map_err(|_| error)
                }
                result => result,
            };
            any_deferred |= matches!(step.state, State::Deferred);
            match result.and_then(|()| self.add(step)).map_err(|error| self.site.locate(node, error)) {
                Ok(()) => {}
                Err(error) if error.kind() == ErrorKind::Unsupported => faults.push(error),
                Err(error) if faults.is_empty() => return Err(error),
                // It may only follow from the file's hints, which stand in for a faulty node's shapes.
                Err(_) => {}
            }
            self.site.context.canceller.check()?;
        }
        let fault = faults.into_iter().take(MOST_FAULTS).reduce(|all, fault| all.and(&fault));
        fault.map_or(Ok(is_checked || !any_deferred), Err)
    }

    /// Appends a planned step, or what it is lowered to, unless that folds.
    pub fn add(&mut self, mut step: Box<Step>) -> Result<()> {
        if let State::Lowered(_) = step.state {
            return self.add_lowered(step);
        }
        if self.folder.fold(&mut step, self.tensors, self.site.context) {
            self.folded_shape |= step.requests().reads_only_shapes;
            self.released.extend(step.node.reads());
        } else {
            self.steps.push(step);
        }
        Ok(())
    }

    /// The box keeps the step off the stack, which nested calls multiply.
    fn add_lowered(&mut self, step: Box<Step>) -> Result<()> {
        let State::Lowered(lowering) = step.state else { return Ok(()) };
        for node in lowering.splice(&step.node, self.tensors) {
            let mut lowered = Step::unchecked(node);
            lowered.node.outputs.iter().for_each(|&id| self.folder.mark_rewritten(id));
            lowered.plan(self.tensors, self.site)?;
            self.add(lowered)?;
        }
        Ok(())
    }

    /// The steps that compute `results`, after the fusing passes.
    #[inline(never)]
    pub fn fuse(self, results: &[TensorId], passes: &[Pass]) -> Result<Steps> {
        let mut editor = Editor::new(self.tensors, self.steps, results, Some(self.folder), self.site);
        editor.remove_unread(self.released, &mut Vec::new());
        editor.apply(passes)
    }
}
