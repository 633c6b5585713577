//! Rebuilds a graph node by node, so that a pass sees what came before and costs linear time.

use std::any::Any;
use std::sync::PoisonError;

use flintlite_schema::Builtin;

use super::Pass;
use crate::context::Context;
use crate::graph::{Graph, Node, TensorId, TensorInfo};
use crate::program::{Site, Step};
use crate::{Error, ErrorKind, Result};

/// The most unsupported nodes that one error lists.
const MOST_FAULTS: usize = 100;
/// The most nodes of the file that a fused node remembers, so that long chains of fusion stay linear in time.
const MOST_SOURCES: usize = 32;

/// A pass matches a pattern at its last node, looking back through [`Editor::producer`], and
/// replaces that node. The others vanish once nothing reads them.
pub(crate) struct Editor<'a> {
    pub tensors: Vec<TensorInfo>,
    graph: &'a Graph,
    site: Site<'a>,
    /// The steps so far; `None` where one has died. Boxed, since every pass moves them all.
    done: Vec<Option<Box<Step>>>,
    /// For each tensor, its step in `done`.
    producers: Vec<Option<usize>>,
    /// For each tensor, the inputs of live nodes that name it, and the graph's outputs.
    uses: Vec<usize>,
    /// Tensors that became constant in this pass, whose readers must be prepared again.
    fresh: Vec<bool>,
    /// Whether nodes are prepared as they are added.
    shapes_known: bool,
    sees_dynamic: bool,
    /// From the survey of the running pass.
    findings: Option<Box<dyn Any>>,
}

impl<'a> Editor<'a> {
    pub(super) fn new(graph: &'a Graph, tensors: Vec<TensorInfo>, site: Site<'a>) -> Self {
        let count = tensors.len();
        let mut uses = vec![0; count];
        for id in graph.nodes.iter().flat_map(Node::reads).chain(graph.outputs.iter().copied()) {
            uses[id] += 1;
        }
        let done = graph.nodes.iter().map(|node| Some(Step::unplanned(node.clone()).into())).collect();
        let (producers, fresh) = (vec![None; count], vec![false; count]);
        Self {
            tensors,
            graph,
            site,
            done,
            producers,
            uses,
            fresh,
            shapes_known: false,
            sees_dynamic: true,
            findings: None,
        }
    }

    pub fn context(&self) -> &'a Context {
        self.site.context
    }

    /// The node that computes a tensor, unless it has effects or the pass may not see it.
    pub fn producer(&self, id: TensorId) -> Option<&Node> {
        let step = self.done[self.producers[id]?].as_ref()?;
        (self.is_visible(step) && !step.node.has_effects(&self.tensors)).then_some(&step.node)
    }

    /// The node that computes a tensor for one reader alone, so that fusing it repeats no work.
    pub fn sole_producer(&self, id: TensorId) -> Option<&Node> {
        self.producer(id).filter(|_| self.uses[id] == 1)
    }

    /// [`Editor::sole_producer`], if it is this op.
    pub fn sole(&self, id: TensorId, code: Builtin) -> Option<&Node> {
        self.sole_producer(id).filter(|node| node.is(code))
    }

    /// How many inputs of nodes, and outputs of the graph, name a tensor.
    pub fn uses(&self, id: TensorId) -> usize {
        self.uses[id]
    }

    /// What the pass's survey gave.
    pub fn findings<T: Any>(&self) -> Option<&T> {
        self.findings.as_deref()?.downcast_ref()
    }

    /// Adds a constant, or a tensor for a new node to compute.
    pub fn add(&mut self, tensor: TensorInfo) -> TensorId {
        self.tensors.push(tensor);
        self.producers.push(None);
        self.uses.push(0);
        self.fresh.push(false);
        self.tensors.len() - 1
    }

    /// Prepares every node, which infers shapes and folds constants. Lists all that are unsupported.
    pub(super) fn infer(&mut self) -> Result<()> {
        self.shapes_known = true;
        let mut faults: Vec<Error> = Vec::new();
        for Step { node, .. } in self.restart().map(|step| *step) {
            let result = Step::plan(node.clone(), &mut self.tensors, self.site);
            match result.map_err(|error| self.site.locate(&node, error)) {
                Ok(step) => self.push_or_fold(step),
                Err(error) if error.kind() == ErrorKind::Unsupported => faults.push(error),
                Err(error) if faults.is_empty() => return Err(error),
                // It may only follow from the file's hints, which stand in for a faulty node's shapes.
                Err(_) => {}
            }
            self.site.context.canceller.check()?;
        }
        faults.into_iter().take(MOST_FAULTS).reduce(|all, fault| all.and(&fault)).map_or(Ok(()), Err)
    }

    pub(super) fn apply(&mut self, pass: &Pass) -> Result<()> {
        self.sees_dynamic = pass.sees_dynamic;
        self.fresh.fill(false);
        self.findings = pass.survey.map(|survey| {
            let visible = self.done.iter().flatten().filter(|step| self.is_visible(step));
            survey(self, &mut visible.map(|step| &step.node))
        });
        for mut step in self.restart() {
            self.site.context.canceller.check()?;
            if self.shapes_known && step.node.reads().any(|id| self.fresh[id]) {
                let planned = Step::plan(step.node.clone(), &mut self.tensors, self.site);
                *step = planned.map_err(|error| self.site.locate(&step.node, error))?;
                if self.fold(&step) {
                    continue;
                }
            }
            let nodes = if self.is_visible(&step) { (pass.rewrite)(self, &step.node) } else { None };
            match nodes.and_then(|nodes| self.planned(nodes, &step.node, pass.name)) {
                Some(steps) => self.replace(&step.node, steps),
                None => self.push(step),
            }
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> (Vec<TensorInfo>, Vec<Step>) {
        let steps = self.restart().map(|step| *step).collect();
        (self.tensors, steps)
    }

    /// Takes the live steps, for the caller to push again.
    fn restart(&mut self) -> impl Iterator<Item = Box<Step>> + use<> {
        let count = self.done.len();
        self.producers.fill(None);
        std::mem::replace(&mut self.done, Vec::with_capacity(count)).into_iter().flatten()
    }

    fn is_visible(&self, step: &Step) -> bool {
        self.sees_dynamic || !step.node.outputs.iter().any(|&id| self.tensors[id].dynamic)
    }

    /// Prepares a replacement. One that fails, or changes a shape, is dropped: the original is right.
    fn planned(&mut self, nodes: Vec<Node>, old: &Node, pass: &str) -> Option<Vec<Step>> {
        if !self.shapes_known {
            return Some(nodes.into_iter().map(Step::unplanned).collect());
        }
        let before: Vec<_> = old.outputs.iter().map(|&id| self.tensors[id].clone()).collect();
        let steps: Result<Vec<_>> =
            nodes.into_iter().map(|node| Step::plan(node, &mut self.tensors, self.site)).collect();
        let kept = |(&id, old): (&TensorId, &TensorInfo)| {
            let new = &self.tensors[id];
            old.dynamic == new.dynamic && (old.dynamic || old.shape == new.shape)
        };
        let reason = match steps {
            Ok(steps) if old.outputs.iter().zip(&before).all(kept) => return Some(steps),
            Ok(_) => error!("its result has another shape"),
            Err(error) => error,
        };
        log::debug!("rewrite {pass} is dropped at {}", self.site.locate(old, reason));
        old.outputs.iter().zip(before).for_each(|(&id, tensor)| self.tensors[id] = tensor);
        None
    }

    fn replace(&mut self, old: &Node, mut steps: Vec<Step>) {
        steps.iter().flat_map(|step| step.node.reads()).for_each(|id| self.uses[id] += 1);
        let mut sources = self.release(old);
        for step in steps.iter_mut().filter(|step| step.node.sources.is_empty()) {
            step.node.sources = old.sources.clone();
        }
        if let Some(last) = steps.last_mut() {
            sources.retain(|source| !last.node.sources.contains(source));
            let room = MOST_SOURCES.saturating_sub(last.node.sources.len());
            last.node.sources.extend(sources.into_iter().take(room));
        }
        steps.into_iter().for_each(|step| self.push_or_fold(step));
    }

    /// Forgets a node's reads, and removes the nodes that only it needed. Gives all their sources.
    fn release(&mut self, node: &Node) -> Vec<usize> {
        let (mut sources, mut unread) = (node.sources.to_vec(), node.reads().collect::<Vec<_>>());
        while let Some(id) = unread.pop() {
            self.uses[id] -= 1;
            let is_dead = |step: &mut Box<Step>| {
                step.node.outputs.iter().all(|&id| self.uses[id] == 0)
                    && !step.node.has_effects(&self.tensors)
            };
            if self.uses[id] == 0
                && let Some(dead) = self.producers[id].and_then(|index| self.done[index].take_if(is_dead))
            {
                unread.extend(dead.node.reads());
                sources.extend(dead.node.sources);
            }
        }
        sources
    }

    fn push(&mut self, step: Box<Step>) {
        step.node.outputs.iter().for_each(|&id| self.producers[id] = Some(self.done.len()));
        self.done.push(Some(step));
    }

    fn push_or_fold(&mut self, step: Step) {
        if !self.fold(&step) {
            self.push(step.into());
        }
    }

    /// Turns a step's outputs into constants, if it can. A step that fails is left to fail in eval.
    fn fold(&mut self, step: &Step) -> bool {
        if !step.can_fold(&self.tensors) {
            return false;
        }
        let (node, graph) = (&step.node, self.graph);
        let lock = || graph.folded.lock().unwrap_or_else(PoisonError::into_inner);
        let shared = lock();
        let in_file = |id: TensorId| graph.tensors.get(id).is_some_and(|tensor| tensor.constant.is_some());
        // Results that follow from the file's constants alone are shared by every plan of the graph.
        let lasting = node.reads().all(|id| in_file(id) || shared.contains_key(&id))
            && node.outputs.iter().all(|&id| id < graph.tensors.len() && !self.tensors[id].dynamic);
        if lasting && node.outputs.iter().all(|id| shared.contains_key(id)) {
            node.outputs.iter().for_each(|id| self.tensors[*id].constant = shared.get(id).cloned());
        } else {
            drop(shared);
            let Ok(results) = step.fold(&self.tensors, self.site) else { return false };
            for (&id, result) in node.outputs.iter().zip(results) {
                lock().extend(result.constant.clone().filter(|_| lasting).map(|constant| (id, constant)));
                self.tensors[id] = result;
            }
        }
        node.outputs.iter().for_each(|&id| self.fresh[id] = true);
        self.release(node);
        true
    }
}
