//! A graph's steps in order: placed, bound to their operands, and run.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::deferred::{DeferredRun, Liveness};
use super::order::gather_deferred;
use crate::Result;
use crate::ir::{Node, TensorInfo};
use crate::memory::{Layout, Ports, Region, Reuse, Storage, Usage};
use crate::op::{Call, Requests, Site, Step, Steps};
use crate::rewrite::Pass;

/// When a step started in the last profiled run, and how long it took.
pub(super) type Timing = Option<(Instant, Duration)>;

pub(crate) struct Schedule {
    steps: Steps,
    pub layout: Layout,
    /// What a run does. Views and empty steps have no entry.
    entries: Vec<Entry>,
    /// By step, when profiling.
    timings: Vec<Timing>,
    passes: &'static [Pass],
}

struct Entry {
    work: Work,
    scratch: Region,
    /// Its first step.
    step: usize,
}

enum Work {
    Call(Call),
    Deferred(DeferredRun),
}

/// A step as it last ran, for tools.
pub(crate) struct StepView<'a> {
    pub node: &'a Node,
    /// In the numbering of `node`.
    pub tensors: &'a [TensorInfo],
    pub requests: Requests,
    pub deferred: bool,
    pub timing: Timing,
}

impl Schedule {
    /// `passes` fuse the stretches that are planned while running.
    pub fn new(steps: Steps, tensors: &[TensorInfo], passes: &'static [Pass]) -> Self {
        let steps = gather_deferred(steps, tensors);
        Self { steps, layout: Layout::default(), entries: Vec::new(), timings: Vec::new(), passes }
    }

    /// Shares out the packing budget, in order of step.
    pub fn grant_packing(&mut self, tensors: &[TensorInfo], site: Site) -> Result<()> {
        self.unbind();
        self.steps.iter_mut().try_for_each(|step| step.grant_packing(tensors, None, site))
    }

    /// Makes every step pack its weights in scratch. Says whether any did not.
    pub fn revoke_packing(&mut self, tensors: &[TensorInfo], site: Site) -> Result<bool> {
        self.unbind();
        let kept_any = self.steps.iter().any(|step| step.requests().kept > 0);
        self.steps.iter_mut().try_for_each(|step| step.revoke_packing(tensors, None, site))?;
        Ok(kept_any)
    }

    /// Lays out the storage, whose arena is then the caller's to supply, and binds each step to it.
    pub fn bind(&mut self, ports: &Ports, tensors: &[TensorInfo], storage: &mut Storage) {
        self.unbind();
        // The steps of a deferred run may be fused and reordered, so all that they touch is alive throughout.
        let together = |a: &Step, b: &Step| a.prepared().is_none() && b.prepared().is_none();
        let mut usages = Vec::with_capacity(self.steps.len());
        for group in self.steps.chunk_by(|a, b| together(a, b)) {
            let first = usages.len();
            for step in group {
                let Requests { reuse, scratch, .. } = step.requests();
                usages.push(Usage { node: &step.node, first, last: first + group.len() - 1, reuse, scratch });
            }
        }
        self.layout = Layout::new(ports, tensors, &usages);
        storage.arrange(&self.layout, tensors);

        let any_deferred = self.steps.iter().any(|step| step.prepared().is_none());
        let liveness =
            if any_deferred { Liveness::new(&self.steps, ports, tensors) } else { Liveness::default() };
        let roots = &self.layout.roots;
        let mut first = 0;
        for group in self.steps.chunk_by_mut(|a, b| together(a, b)) {
            let work = match group {
                [step] if is_shared_view(step, roots) => None,
                [step] if step.prepared().is_some() => step.bind(&mut |id| roots[id]).map(Work::Call),
                _ => Some(Work::Deferred(DeferredRun::new(group, first, &liveness, tensors, self.passes))),
            };
            self.entries.extend(work.map(|work| Entry {
                work,
                scratch: self.layout.scratch[first],
                step: first,
            }));
            first += group.len();
        }
    }

    fn unbind(&mut self) {
        for entry in self.entries.drain(..) {
            if let Work::Call(call) = entry.work {
                self.steps[entry.step].unbind(call);
            }
        }
    }

    pub fn run(&mut self, tensors: &mut [TensorInfo], storage: &mut Storage, site: Site) -> Result<()> {
        site.context.canceller.check()?;
        if site.context.settings.profile {
            return self.run_timed(tensors, storage, site);
        }
        let mut rest = &mut self.entries[..];
        while let [entry, later @ ..] = rest {
            if let [Entry { work: Work::Call(next), .. }, ..] = later {
                next.prefetch();
            }
            entry.run(&self.steps, tensors, storage, site)?;
            rest = later;
        }
        Ok(())
    }

    #[cold]
    fn run_timed(&mut self, tensors: &mut [TensorInfo], storage: &mut Storage, site: Site) -> Result<()> {
        self.timings.resize(self.steps.len(), None);
        for entry in &mut self.entries {
            let started = Instant::now();
            entry.run(&self.steps, tensors, storage, site)?;
            self.timings[entry.step] = Some((started, started.elapsed()));
        }
        Ok(())
    }

    /// Shows each step in order. Deferred ones appear as they last ran.
    pub fn visit<'a>(&'a self, tensors: &'a [TensorInfo], visit: &mut dyn FnMut(StepView<'a>)) {
        let mut entries = self.entries.iter().peekable();
        let mut at = 0;
        while let Some(step) = self.steps.get(at) {
            if let Some(Entry { work: Work::Deferred(run), .. }) = entries.next_if(|entry| entry.step == at) {
                run.visit(tensors, visit);
                at += run.len();
                continue;
            }
            let timing = self.timings.get(at).copied().flatten();
            visit(StepView {
                node: &step.node,
                tensors,
                requests: step.requests(),
                deferred: step.prepared().is_none(),
                timing,
            });
            at += 1;
        }
    }
}

/// Whether a step's output already has the bytes that it would copy.
fn is_shared_view(step: &Step, roots: &[usize]) -> bool {
    let Reuse::View(index) = step.requests().reuse else { return false };
    step.node.input(index).is_some_and(|input| roots[input] == roots[step.node.outputs[0]])
}

impl Entry {
    #[inline(always)]
    fn run(
        &mut self,
        steps: &[Box<Step>],
        tensors: &mut [TensorInfo],
        storage: &mut Storage,
        site: Site,
    ) -> Result<()> {
        let context = site.context;
        match &mut self.work {
            Work::Deferred(run) => run.run(tensors, storage, site),
            Work::Call(call) => match call.run(tensors, storage.access(self.scratch), context) {
                Ok(()) if !context.cpu.stop.load(Relaxed) => Ok(()),
                result => failed(result, &steps[self.step].node, site),
            },
        }
    }
}

/// The error of a step that failed, or after which the run was cancelled.
#[cold]
#[inline(never)]
pub(super) fn failed(result: Result<()>, node: &Node, site: Site) -> Result<()> {
    result.and_then(|()| site.context.canceller.check()).map_err(|error| site.locate(node, error))
}
