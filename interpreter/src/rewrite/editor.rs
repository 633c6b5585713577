//! Walks a graph node by node for a pass, which sees what came before and costs linear time.

use std::sync::Arc;

use super::fold::Folder;
use super::patch::Pattern;
use super::{Edit, Pass, Patch, Phase};
use crate::Result;
use crate::ir::{Node, OpKey, Operation, TensorId, TensorInfo};
use crate::op::{Context, Site, State, Step, Steps};

/// The most nodes of the file that a fused node remembers, so that long chains of fusion stay linear in time.
const MOST_SOURCES: usize = 32;

/// A pass matches a pattern at its last node, looking back through [`Editor::producer`], and
/// replaces that node. The others vanish once nothing reads them.
pub(super) struct Editor<'a> {
    pub tensors: &'a mut Vec<TensorInfo>,
    site: Site<'a>,
    /// `None` before shapes are known, when nodes are not prepared.
    folder: Option<Folder<'a>>,
    /// `None` where one has died, or is being matched.
    steps: Vec<Option<Box<Step>>>,
    /// Places in `steps`, in the order that they run. During a pass, those that it has passed.
    order: Vec<usize>,
    notes: Vec<Notes>,
    /// Every op that the graph has had, custom ones apart.
    present: Vec<OpKey<'static>>,
    /// Whether some tensor is [`Notes::newly_constant`].
    has_new_constants: bool,
    pass: &'static str,
    sees_dynamic: bool,
    /// Most graphs have neither, and then need no search for them.
    has_dynamic: bool,
    has_variables: bool,
}

/// What the editor knows of a tensor.
#[derive(Clone, Copy, Default)]
struct Notes {
    /// Its place in `steps`.
    producer: Option<usize>,
    /// The inputs of live nodes that name it, and the graph's results.
    uses: usize,
    /// It became constant in this pass, so its readers must be prepared again.
    newly_constant: bool,
}

/// A [`Patch`] whose nodes are prepared.
struct Planned {
    steps: Steps,
    earlier: Vec<(usize, Option<Box<Step>>)>,
}

impl<'a> Editor<'a> {
    pub fn new(
        tensors: &'a mut Vec<TensorInfo>,
        steps: Steps,
        results: &[TensorId],
        folder: Option<Folder<'a>>,
        site: Site<'a>,
    ) -> Self {
        let mut editor = Self {
            notes: vec![Notes::default(); tensors.len()],
            has_dynamic: tensors.iter().any(|tensor| tensor.dynamic),
            has_variables: tensors.iter().any(|tensor| tensor.is_variable),
            tensors,
            site,
            folder,
            steps: Vec::with_capacity(steps.len()),
            order: Vec::with_capacity(steps.len()),
            present: Vec::new(),
            has_new_constants: false,
            pass: "",
            sees_dynamic: true,
        };
        results.iter().for_each(|&id| editor.notes[id].uses += 1);
        for step in steps {
            editor.count(&step.node);
            editor.push(step);
        }
        editor
    }

    pub fn context(&self) -> &'a Context {
        self.site.context
    }

    /// The node that computes a tensor, unless it has effects or the pass may not see it.
    pub fn producer(&self, id: TensorId) -> Option<&Node> {
        let node = &*self.steps[self.notes[id].producer?].as_ref()?.node;
        (self.is_visible(node) && !self.has_effects(node)).then_some(node)
    }

    /// The node that computes a tensor for one reader alone, so that fusing it repeats no work.
    pub fn sole_producer(&self, id: TensorId) -> Option<&Node> {
        if self.uses(id) == 1 { self.producer(id) } else { None }
    }

    /// [`Editor::sole_producer`], if it is this op.
    pub fn sole(&self, id: TensorId, pattern: impl Into<Pattern>) -> Option<&Node> {
        self.sole_producer(id).filter(|node| pattern.into().matches(node))
    }

    /// How many inputs of nodes, and results of the graph, name a tensor.
    pub fn uses(&self, id: TensorId) -> usize {
        self.notes[id].uses
    }

    /// The nodes that the pass may see, for a survey before it rewrites.
    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        let steps = self.order.iter().filter_map(|&at| self.steps[at].as_ref());
        steps.map(|step| &*step.node).filter(|node| self.is_visible(node))
    }

    /// Adds a constant, or a tensor for a new node to compute. It goes again unless the patch is applied.
    pub fn add(&mut self, tensor: TensorInfo) -> TensorId {
        self.tensors.push(tensor);
        self.notes.push(Notes::default());
        self.tensors.len() - 1
    }

    /// Runs the passes of its phase, and gives the steps that are left.
    pub fn apply(mut self, passes: &[Pass]) -> Result<Steps> {
        // Passes rely on a tensor's having one value, which a variable that is also a result has not.
        let writes_variable = self.has_variables
            && self.nodes().flat_map(|node| &node.outputs).any(|&id| self.tensors[id].is_variable);
        for pass in passes.iter().filter(|_| !writes_variable) {
            let is_due = (pass.phase == Phase::Simplify) == self.folder.is_none()
                && pass.triggers.iter().any(|key| self.present.contains(key))
                && self.context().settings.allows(pass.name);
            if is_due {
                self.pass = pass.name;
                self.sees_dynamic = pass.phase != Phase::Fuse;
                (pass.run)(&mut self)?;
            }
        }
        if let Some(folder) = &self.folder {
            folder.free_spent(self.tensors, |id| self.notes[id].uses > 0);
        }
        let mut left = Vec::with_capacity(self.order.len());
        for mut step in self.order.iter().filter_map(|&at| self.steps[at].take()) {
            if let State::Shaped = step.state {
                step.plan(self.tensors, self.site).map_err(|error| self.site.locate(&step.node, error))?;
            }
            left.push(step);
        }
        Ok(left)
    }

    /// Offers each node in turn to `matcher`, which gives the patch for it, or `None` to keep it.
    pub fn rewrite<P: Into<Patch>>(&mut self, matcher: impl Fn(&mut Self, &Node) -> Option<P>) -> Result<()> {
        self.walk(&|editor, node| matcher(editor, node).map(P::into))
    }

    fn walk(&mut self, matcher: &dyn Fn(&mut Self, &Node) -> Option<Patch>) -> Result<()> {
        if std::mem::take(&mut self.has_new_constants) {
            self.notes.iter_mut().for_each(|notes| notes.newly_constant = false);
        }
        let room = Vec::with_capacity(self.order.len());
        for at in std::mem::replace(&mut self.order, room) {
            let Some(mut step) = self.steps[at].take() else { continue };
            self.site.context.canceller.check()?;
            if self.has_new_constants && step.node.reads().any(|id| self.notes[id].newly_constant) {
                self.plan(&mut step).map_err(|error| self.site.locate(&step.node, error))?;
                if self.fold(&mut step) {
                    continue;
                }
            }
            let tensor_count = self.tensors.len();
            let patch = if self.is_visible(&step.node) { matcher(self, &step.node) } else { None };
            if patch.is_none_or(|patch| !self.try_patch(patch, &step.node)) {
                if self.tensors.len() > tensor_count {
                    self.tensors.truncate(tensor_count);
                    self.notes.truncate(tensor_count);
                }
                self.steps[at] = Some(step);
                self.order.push(at);
            }
        }
        Ok(())
    }

    fn has_effects(&self, node: &Node) -> bool {
        node.stateful || self.has_variables && node.has_effects(self.tensors)
    }

    fn is_visible(&self, node: &Node) -> bool {
        self.sees_dynamic || !self.has_dynamic || !node.operands().any(|id| self.tensors[id].dynamic)
    }

    fn plan(&mut self, step: &mut Step) -> Result<()> {
        if self.folder.is_none() {
            self.site.context.canonicalize(&mut step.node, self.tensors);
            return Ok(());
        }
        step.plan(self.tensors, self.site)?;
        // A node whose inputs a pass has only now given shapes is lowered while running.
        if let State::Lowered(_) = step.state {
            step.state = State::Deferred;
        }
        Ok(())
    }

    /// A patch that fails to prepare, or changes a shape, is dropped: the original is right.
    fn try_patch(&mut self, mut patch: Patch, old: &Node) -> bool {
        if let Some(constant) = patch.constant.take() {
            self.tensors[old.outputs[0]].constant = Some(constant);
            self.folder.iter_mut().for_each(|folder| folder.mark_stable(old.outputs[0]));
            self.retire(old);
            return true;
        }
        let results = old.outputs.iter().copied().chain(patch.earlier.iter().map(|edit| edit.result));
        let before: Vec<_> =
            results.map(|id| (id, self.tensors[id].dynamic, self.tensors[id].shape.clone())).collect();
        let planned = self.plan_patch(patch).and_then(|planned| {
            for (id, dynamic, shape) in &before {
                let new = &self.tensors[*id];
                ensure!(
                    *dynamic == new.dynamic && (*dynamic || *shape == new.shape),
                    "its result has another shape"
                );
            }
            Ok(planned)
        });
        match planned {
            Ok(planned) => {
                self.commit(planned, old);
                true
            }
            Err(reason) => {
                log::debug!("rewrite {} is dropped at {}", self.pass, self.site.locate(old, reason));
                for (id, dynamic, shape) in before {
                    (self.tensors[id].dynamic, self.tensors[id].shape) = (dynamic, shape);
                }
                false
            }
        }
    }

    fn plan_patch(&mut self, patch: Patch) -> Result<Planned> {
        let mut planned = Planned { steps: Vec::new(), earlier: Vec::new() };
        for Edit { result, node } in patch.earlier {
            let at = self.notes[result].producer.ok_or_else(|| error!("no step computes tensor {result}"))?;
            let mut step = node.map(Step::unchecked);
            step.as_deref_mut().map(|step| self.plan(step)).transpose()?;
            planned.earlier.push((at, step));
        }
        for node in patch.nodes {
            self.plan(planned.steps.push_mut(Step::unchecked(node)))?;
        }
        Ok(planned)
    }

    fn commit(&mut self, Planned { mut steps, earlier }: Planned, old: &Node) {
        for step in steps.iter().chain(earlier.iter().filter_map(|edit| edit.1.as_ref())) {
            self.count(&step.node);
            if let Some(folder) = &mut self.folder {
                step.node.outputs.iter().for_each(|&id| folder.mark_rewritten(id));
            }
        }
        for (at, step) in earlier {
            let Some(replaced) = std::mem::replace(&mut self.steps[at], step) else { continue };
            let sources = self.release(&replaced.node);
            self.steps[at]
                .iter_mut()
                .for_each(|step| Arc::make_mut(&mut step.node).sources = sources[..].into());
        }
        let mut sources = self.release(old);
        for step in steps.iter_mut().filter(|step| step.node.sources.is_empty()) {
            Arc::make_mut(&mut step.node).sources.clone_from(&old.sources);
        }
        if let Some(last) = steps.last_mut() {
            sources.retain(|source| !last.node.sources.contains(source));
            let room = MOST_SOURCES.saturating_sub(last.node.sources.len());
            Arc::make_mut(&mut last.node).sources.extend(sources.into_iter().take(room));
        }
        for mut step in steps {
            // An earlier one may have folded, and weights are better known to be constant.
            let is_stale =
                self.has_new_constants && step.node.reads().any(|id| self.notes[id].newly_constant);
            if is_stale && self.plan(&mut step).is_err() {
                step.state = State::Deferred;
            }
            if !self.fold(&mut step) {
                self.push(step);
            }
        }
    }

    /// Notes what a new node reads, and its op.
    fn count(&mut self, node: &Node) {
        node.reads().for_each(|id| self.notes[id].uses += 1);
        let key = match &node.operation {
            Operation::Builtin(code) => OpKey::Builtin(*code),
            Operation::Map { .. } => OpKey::MAP,
            Operation::Fused(fused) => fused.key(),
            Operation::Custom(_) => return,
        };
        if !self.present.contains(&key) {
            self.present.push(key);
        }
    }

    /// Forgets a node's reads, and removes the nodes that only it needed. Gives all their sources.
    fn release(&mut self, node: &Node) -> Vec<usize> {
        node.reads().for_each(|id| self.notes[id].uses -= 1);
        let mut sources = Vec::with_capacity(MOST_SOURCES);
        sources.extend_from_slice(&node.sources);
        self.remove_unread(node.reads().collect(), &mut sources);
        sources
    }

    /// Removes the nodes that compute these tensors for nothing, and so on back. Their sources join `sources`.
    pub fn remove_unread(&mut self, mut tensors: Vec<TensorId>, sources: &mut Vec<usize>) {
        while let Some(id) = tensors.pop() {
            let Notes { producer: Some(at), uses: 0, .. } = self.notes[id] else { continue };
            let is_dead = |step: &mut Box<Step>| {
                step.node.outputs.iter().all(|&id| self.notes[id].uses == 0)
                    && !step.node.has_effects(self.tensors)
            };
            if let Some(dead) = self.steps[at].take_if(is_dead) {
                dead.node.reads().for_each(|id| self.notes[id].uses -= 1);
                tensors.extend(dead.node.reads());
                sources.extend_from_slice(&dead.node.sources);
            }
        }
    }

    fn push(&mut self, step: Box<Step>) {
        step.node.outputs.iter().for_each(|&id| self.notes[id].producer = Some(self.steps.len()));
        self.order.push(self.steps.len());
        self.steps.push(Some(step));
    }

    fn fold(&mut self, step: &mut Step) -> bool {
        let folded =
            self.folder.as_mut().is_some_and(|folder| folder.fold(step, self.tensors, self.site.context));
        if folded {
            self.retire(&step.node);
        }
        folded
    }

    /// For a node whose outputs have become constants.
    fn retire(&mut self, node: &Node) {
        node.outputs.iter().for_each(|&id| self.notes[id].newly_constant = true);
        self.has_new_constants = true;
        self.release(node);
    }
}
