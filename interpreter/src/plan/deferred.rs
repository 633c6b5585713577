//! Steps that are prepared while running, since their shapes depend on data.
//!
//! A step on small tensors is prepared by itself. One on large tensors starts a [`Stretch`]. Either is
//! kept for as long as the shapes and values that it was made for come again.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use flintlite_schema::{Builtin, Shape};
use smallvec::SmallVec;

use super::schedule::{StepView, Timing, failed};
use super::stretch::Stretch;
use crate::Result;
use crate::ir::{TensorId, TensorInfo};
use crate::memory::{Ports, Storage};
use crate::op::{Call, Site, State, Step};
use crate::rewrite::Pass;

/// Fusing and placing cost more than they save for a step whose operands, constants apart, are smaller.
const LEAST_STRETCH_BYTES: usize = 16 << 10;

/// What a whole schedule says of each tensor.
#[derive(Default)]
pub(super) struct Liveness {
    /// The last step that reads or writes it. Inputs and results outlive them all.
    last_use: Vec<usize>,
    /// Its values follow from shapes and constants alone.
    from_shapes: Vec<bool>,
}

impl Liveness {
    pub fn new(steps: &[Box<Step>], ports: &Ports, tensors: &[TensorInfo]) -> Self {
        let mut last_use = vec![0; tensors.len()];
        let mut from_shapes: Vec<_> = tensors.iter().map(|tensor| tensor.constant.is_some()).collect();
        for (at, Step { node, .. }) in steps.iter().map(|step| &**step).enumerate() {
            node.operands()
                .for_each(|id| last_use[id] = if tensors[id].is_variable { usize::MAX } else { at });
            let measures = node.is(Builtin::Shape) || node.is(Builtin::Rank);
            let follows = measures || !node.has_effects(tensors) && node.reads().all(|id| from_shapes[id]);
            node.outputs.iter().for_each(|&id| from_shapes[id] = follows);
        }
        ports.inputs.iter().chain(ports.results).for_each(|&id| last_use[id] = usize::MAX);
        Self { last_use, from_shapes }
    }
}

/// Deferred steps in a row.
pub(super) struct DeferredRun {
    steps: Vec<Deferred>,
    passes: &'static [Pass],
}

pub(super) struct Deferred {
    pub step: Step,
    /// For each output: how many steps later it is last used.
    pub reaches: SmallVec<[usize; 2]>,
    /// Its inputs whose values follow from shapes.
    pub from_shapes: SmallVec<[TensorId; 2]>,
    /// The dynamic tensors that no later step needs.
    dying: SmallVec<[TensorId; 2]>,
    method: Method,
    watch: Watch,
    timing: Timing,
}

enum Method {
    Unplanned,
    /// It has no call if its outputs are empty.
    Alone(Option<Call>),
    Stretch(Box<Stretch>),
}

/// The shapes and values that a plan was made for.
#[derive(Default)]
pub(super) struct Watch {
    /// Each with whether its values count too.
    pub tensors: Vec<(TensorId, bool)>,
    seen: Vec<u8>,
}

impl Watch {
    fn record(&mut self, tensors: &[TensorInfo], storage: &Storage) {
        self.seen.clear();
        for &watched in &self.tensors {
            Self::pieces(watched, tensors, storage, |piece| {
                self.seen.extend_from_slice(piece);
                true
            });
        }
    }

    #[inline]
    fn is_current(&self, tensors: &[TensorInfo], storage: &Storage) -> bool {
        let mut rest = &self.seen[..];
        let mut skip = |piece: &[u8]| rest.strip_prefix(piece).map(|after| rest = after).is_some();
        self.tensors.iter().all(|&watched| Self::pieces(watched, tensors, storage, &mut skip))
            && rest.is_empty()
    }

    /// Shows the bytes that stand for one tensor, for as long as `take` says so.
    #[inline]
    fn pieces(
        (id, by_value): (TensorId, bool),
        tensors: &[TensorInfo],
        storage: &Storage,
        mut take: impl FnMut(&[u8]) -> bool,
    ) -> bool {
        let shape = &tensors[id].shape;
        take(&shape.rank().to_ne_bytes())
            && take(bytemuck::cast_slice(shape))
            && (!by_value || take(storage.bytes(id)))
    }
}

impl DeferredRun {
    /// `first` is the place of the first step in its schedule.
    pub fn new(
        steps: &[Box<Step>],
        first: usize,
        liveness: &Liveness,
        tensors: &[TensorInfo],
        passes: &'static [Pass],
    ) -> Self {
        let deferred = |(at, step): (usize, &Step)| {
            let node = step.node.clone();
            Deferred {
                reaches: node.outputs.iter().map(|&id| liveness.last_use[id] - at).collect(),
                from_shapes: node
                    .reads()
                    .filter(|&id| liveness.from_shapes[id] && tensors[id].constant.is_none())
                    .collect(),
                dying: node
                    .operands()
                    .filter(|&id| tensors[id].dynamic && liveness.last_use[id] == at)
                    .collect(),
                step: Step { node, state: State::Deferred },
                method: Method::Unplanned,
                watch: Watch::default(),
                timing: None,
            }
        };
        Self { steps: (first..).zip(steps.iter().map(Box::as_ref)).map(deferred).collect(), passes }
    }

    pub fn len(&self) -> usize {
        self.steps.len()
    }

    #[inline(never)]
    pub fn run(&mut self, tensors: &mut [TensorInfo], storage: &mut Storage, site: Site) -> Result<()> {
        let mut rest = &mut self.steps[..];
        while let [first, ..] = rest {
            if matches!(first.method, Method::Unplanned) || !first.watch.is_current(tensors, storage) {
                plan(rest, tensors, storage, site, self.passes)?;
            }
            rest[0].run(tensors, storage, site)?;
            let (done, later) = rest.split_at_mut(rest[0].covers());
            done.iter().flat_map(|deferred| &deferred.dying).for_each(|&id| storage.recycle(id));
            rest = later;
        }
        Ok(())
    }

    pub fn visit<'a>(&'a self, tensors: &'a [TensorInfo], visit: &mut dyn FnMut(StepView<'a>)) {
        let mut at = 0;
        while let Some(deferred @ Deferred { step, timing, .. }) = self.steps.get(at) {
            match &deferred.method {
                Method::Stretch(stretch) => {
                    stretch.visit(&mut |view| visit(StepView { deferred: true, ..view }))
                }
                _ => visit(StepView {
                    node: &step.node,
                    tensors,
                    requests: step.requests(),
                    deferred: true,
                    timing: *timing,
                }),
            }
            at += deferred.covers();
        }
    }
}

/// Plans the first of these steps, alone or with those after it.
#[inline(never)]
fn plan(
    steps: &mut [Deferred],
    tensors: &[TensorInfo],
    storage: &Storage,
    site: Site,
    passes: &'static [Pass],
) -> Result<()> {
    let first = &mut steps[0];
    first.method = Method::Unplanned;
    first.step.plan_now(tensors, storage, site).map_err(|error| site.locate(&first.step.node, error))?;
    let mut watch = std::mem::take(&mut first.watch);
    watch.tensors.clear();
    let stretch = if first.wants_stretch(tensors) {
        Stretch::plan(steps, tensors, storage, site, passes, &mut watch)?
    } else {
        None
    };
    let Deferred { step, method, .. } = &mut steps[0];
    *method = match stretch {
        Some(stretch) => {
            step.state = State::Deferred;
            Method::Stretch(stretch)
        }
        None => {
            let values_read = step.prepared().map_or(0, |prepared| prepared.values_read);
            let inputs = step.node.inputs.iter().enumerate();
            let watched =
                inputs.filter_map(|(index, id)| Some(((*id)?, values_read >> index.min(63) & 1 == 1)));
            watch.tensors.clear();
            watch.tensors.extend(watched.filter(|&(id, by_value)| by_value || tensors[id].dynamic));
            Method::Alone(step.bind(&mut |id| storage.root(id)))
        }
    };
    watch.record(tensors, storage);
    steps[0].watch = watch;
    Ok(())
}

impl Deferred {
    /// How many steps its method runs.
    fn covers(&self) -> usize {
        if let Method::Stretch(stretch) = &self.method { stretch.len } else { 1 }
    }

    /// For a step that has just been prepared, or found to need lowering.
    fn wants_stretch(&self, tensors: &[TensorInfo]) -> bool {
        let Some(prepared) = self.step.prepared() else { return true };
        let node = &self.step.node;
        let inputs = node
            .reads()
            .map(|id| &tensors[id])
            .filter(|tensor| tensor.constant.is_none())
            .map(TensorInfo::byte_len);
        let outputs = node.outputs.iter().zip(&prepared.shapes);
        let outputs =
            outputs.filter_map(|(&id, shape)| Some(tensors[id].dtype.bytes_for(shape.as_ref()?.elements())));
        inputs.chain(outputs).fold(0, usize::saturating_add) >= LEAST_STRETCH_BYTES
            && !node.has_effects(tensors)
    }

    fn run(&mut self, tensors: &mut [TensorInfo], storage: &mut Storage, site: Site) -> Result<()> {
        let context = site.context;
        let call = match &mut self.method {
            Method::Stretch(stretch) => return stretch.run(tensors, storage, site),
            Method::Alone(call) => call.as_mut(),
            Method::Unplanned => None,
        };
        let started = context.settings.profile.then(Instant::now);
        let result = run_alone(&self.step, call, tensors, storage, site);
        self.timing = started.map(|started| (started, started.elapsed()));
        if result.is_err() || context.cpu.stop.load(Relaxed) {
            failed(result, &self.step.node, site)
        } else {
            Ok(())
        }
    }
}

fn run_alone(
    step: &Step,
    call: Option<&mut Call>,
    tensors: &mut [TensorInfo],
    storage: &mut Storage,
    site: Site,
) -> Result<()> {
    let Some(prepared) = step.prepared() else { bail!("it was not prepared") };
    for (&id, shape) in step.node.outputs.iter().zip(&prepared.shapes) {
        if let Some(shape) = shape {
            give_shape(&mut tensors[id], id, shape, storage)?;
        }
    }
    let Some(call) = call else { return Ok(()) };
    call.run(tensors, storage.access_with_spill(prepared.requests.scratch)?, site.context)
}

/// Gives the output of a deferred step its shape, and the bytes for it.
pub(super) fn give_shape(
    tensor: &mut TensorInfo,
    id: TensorId,
    shape: &Shape,
    storage: &mut Storage,
) -> Result<()> {
    storage.resized(id, tensor.dtype.bytes_for(shape.elements()))?;
    if tensor.shape != *shape {
        tensor.shape.clone_from(shape);
    }
    Ok(())
}
