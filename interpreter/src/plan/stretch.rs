//! Deferred steps whose shapes all follow from those now known: fused, placed and bound as a static graph is.

use std::collections::HashMap;

use flintlite_schema::{Builtin, Bytes};

use super::deferred::{Deferred, Watch, give_shape};
use super::ports::copy_constants;
use super::schedule::{Schedule, StepView};
use crate::Result;
use crate::ir::{Constant, Node, TensorId, TensorInfo};
use crate::memory::{Ports, Role, Storage};
use crate::op::{Site, State, Step};
use crate::rewrite::{Inference, Pass};

/// The most bytes of a tensor whose values a plan may depend on.
const MOST_KNOWN_BYTES: usize = 1 << 10;

pub(super) struct Stretch {
    /// How many deferred steps it stands for.
    pub len: usize,
    /// In a numbering of its own, so that planning costs no more than the stretch is long.
    tensors: Vec<TensorInfo>,
    schedule: Schedule,
    /// Its arena, imports and exports are all lent by the whole graph's storage.
    storage: Storage,
    imports: Vec<Link>,
    exports: Vec<Link>,
}

/// One tensor in the whole graph and in the stretch.
#[derive(Clone, Copy)]
struct Link {
    outer: TensorId,
    inner: TensorId,
}

/// Takes in steps until one needs what only a run can tell.
struct Growth<'a> {
    inference: Inference<'a>,
    outer: &'a [TensorInfo],
    storage: &'a Storage,
    site: Site<'a>,
    inner_ids: HashMap<TensorId, TensorId>,
    imports: Vec<Link>,
}

impl Growth<'_> {
    /// Says whether the step is now part of the stretch. One that `must` be is never refused.
    fn add(&mut self, deferred: &Deferred, must: bool) -> Result<bool> {
        let outer = &deferred.step.node;
        if outer.has_effects(self.outer) && !must {
            return Ok(false);
        }
        let mut step = Step::unchecked(self.import(outer));
        for &id in &deferred.from_shapes {
            self.make_known(id)?;
        }
        // A RESHAPE's values change only when shapes do. Those of other ops may change at every run.
        if outer.is(Builtin::Reshape)
            && let Some(lengths) = outer.input(1)
        {
            self.make_known(lengths)?;
        }
        let result = step.plan(self.inference.tensors, self.site);
        match result {
            Err(error) if must => Err(error),
            // It fails in its turn, by itself.
            Err(_) => Ok(false),
            Ok(()) if matches!(step.state, State::Deferred) && !must => Ok(false),
            Ok(()) => self.inference.add(step).map(|()| true),
        }
    }

    /// The node in the stretch's numbering.
    fn import(&mut self, outer: &Node) -> Node {
        let mut node = outer.clone();
        let mut reads = outer.reads().count();
        node.renumber(&mut |id| {
            let is_read = reads > 0;
            reads = reads.saturating_sub(1);
            *self.inner_ids.entry(id).or_insert_with(|| {
                let inner = self.inference.tensors.len();
                let tensor = self.inference.tensors.push_mut(self.outer[id].clone());
                tensor.dynamic = false;
                self.imports
                    .extend((is_read && tensor.constant.is_none()).then_some(Link { outer: id, inner }));
                inner
            })
        });
        node
    }

    /// Makes a small tensor that earlier steps have computed a constant of this plan.
    fn make_known(&mut self, outer: TensorId) -> Result<()> {
        let inner = self.inner_ids[&outer];
        let is_import = self.imports.binary_search_by_key(&inner, |link| link.inner).is_ok();
        let tensor = &mut self.inference.tensors[inner];
        let bytes = self.storage.bytes(outer);
        if is_import && tensor.constant.is_none() && bytes.len() <= MOST_KNOWN_BYTES && !tensor.is_variable {
            tensor.constant = Some(Constant::new(Bytes::copy_of(bytes)?));
        }
        Ok(())
    }
}

impl Stretch {
    /// The longest stretch at the start of `steps`, unless that is one step that needs no lowering.
    /// What it depends on joins `watch`.
    pub fn plan(
        steps: &[Deferred],
        outer: &[TensorInfo],
        storage: &Storage,
        site: Site,
        passes: &'static [Pass],
        watch: &mut Watch,
    ) -> Result<Option<Box<Self>>> {
        let needs_lowering = steps[0].step.prepared().is_none();
        let mut tensors = Vec::new();
        let inference = Inference::new(&mut tensors, site);
        let mut growth =
            Growth { inference, outer, storage, site, inner_ids: HashMap::new(), imports: Vec::new() };
        let mut len = 0;
        for deferred in steps {
            site.context.canceller.check()?;
            let added = growth.add(deferred, len == 0 && needs_lowering);
            if !added.map_err(|error| site.locate(&deferred.step.node, error))? {
                break;
            }
            len += 1;
        }
        if len <= 1 && !needs_lowering {
            return Ok(None);
        }
        let Growth { inference, inner_ids, imports, .. } = growth;
        let mut exports = Vec::new();
        for (at, Deferred { step, reaches, .. }) in steps[..len].iter().enumerate() {
            let outliving = step.node.outputs.iter().zip(reaches).filter(|(_, reach)| **reach >= len - at);
            exports.extend(outliving.map(|(&outer, _)| Link { outer, inner: inner_ids[&outer] }));
        }
        let inner = |links: &[Link]| links.iter().map(|link| link.inner).collect::<Vec<_>>();
        let results = inner(&exports);
        let mut fused = inference.fuse(&results, passes)?;
        watch.tensors.extend(imports.iter().map(|link| (link.outer, tensors[link.inner].constant.is_some())));
        copy_constants(&results, &mut fused, &mut tensors, site)?;

        let mut schedule = Schedule::new(fused, &tensors, passes);
        let mut storage = Storage::new(&site.context.memory);
        schedule.grant_packing(&tensors, site)?;
        let ports =
            Ports { role: Role::Stretch, inputs: &inner(&imports), results: &results, donations: &[] };
        schedule.bind(&ports, &tensors, &mut storage);
        Ok(Some(Box::new(Self { len, tensors, schedule, storage, imports, exports })))
    }

    pub fn run(&mut self, outer_tensors: &mut [TensorInfo], outer: &mut Storage, site: Site) -> Result<()> {
        let Self { tensors, schedule, storage, imports, exports, .. } = self;
        let in_stretch = |error: crate::Error| error.at(format_args!("subgraph {}, arena", site.subgraph));
        for link in exports.iter().filter(|link| !tensors[link.inner].is_growable()) {
            give_shape(&mut outer_tensors[link.outer], link.outer, &tensors[link.inner].shape, outer)
                .map_err(in_stretch)?;
        }
        let arena_len = schedule.layout.arena;
        let mut access = outer.access_with_spill(arena_len).map_err(in_stretch)?;
        let mut loans = storage.loans();
        loans.lend_arena(access.scratch(arena_len)?);
        for link in imports.iter() {
            loans.lend(link.inner, access.read(access.root(link.outer))?);
        }
        for link in exports.iter().filter(|link| !tensors[link.inner].is_growable()) {
            loans.lend_mut(link.inner, access.write(access.root(link.outer))?);
        }
        schedule.run(tensors, loans.storage(), site)?;
        drop(loans);

        for link in exports.iter().filter(|link| tensors[link.inner].is_growable()) {
            let bytes = storage.bytes(link.inner);
            outer.resized(link.outer, bytes.len()).map_err(in_stretch)?.copy_from_slice(bytes);
            outer_tensors[link.outer].shape.clone_from(&tensors[link.inner].shape);
        }
        Ok(())
    }

    pub fn visit<'a>(&'a self, visit: &mut dyn FnMut(StepView<'a>)) {
        self.schedule.visit(&self.tensors, visit);
    }
}
