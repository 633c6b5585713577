//! What all the subgraphs of one interpreter share.

use std::any::Any;
use std::cell::{Cell, RefCell, RefMut};
use std::path::PathBuf;
use std::sync::Arc;

use flintlite_kernels::Cpu;

use super::census::Census;
use super::limits::{Canceller, Limits};
use super::registry::OpTable;
use super::{Eval, Kernel, Op, Planner, Prepare};
use crate::Result;
use crate::ir::Graph;
use crate::memory::Quota;

pub(super) type CustomOp = dyn Fn(&mut Prepare) -> Result<Box<dyn Kernel>> + Send + Sync;

/// The options that planning and ops heed.
#[derive(Clone, Default)]
pub(crate) struct Settings {
    pub limits: Limits,
    pub profile: bool,
    /// By the user or by the model.
    pub allows_f16: bool,
    /// The registry is one for given models.
    pub is_selective: bool,
    pub disabled_passes: Vec<String>,
    /// The only place where Save and Restore reach files.
    pub checkpoint_folder: Option<PathBuf>,
    custom_ops: Vec<(String, Arc<CustomOp>)>,
}

impl Settings {
    pub fn allows(&self, pass: &str) -> bool {
        !self.disabled_passes.iter().any(|name| name == pass)
    }

    pub fn add_custom_op<K: Kernel>(
        &mut self,
        name: &str,
        prepare: impl Fn(&mut Prepare) -> Result<K> + Send + Sync + 'static,
    ) {
        let prepare = move |node: &mut Prepare| {
            let kernel = node.cpu().with_callers_denormals(|| prepare(node))?;
            Ok(Box::new(UserKernel(kernel)) as Box<dyn Kernel>)
        };
        self.custom_ops.push((name.into(), Arc::new(prepare)));
    }

    pub fn custom_op_names(&self) -> impl Iterator<Item = &str> {
        self.custom_ops.iter().map(|entry| &*entry.0)
    }

    pub(super) fn find_custom_op(&self, name: &str) -> Option<&CustomOp> {
        self.custom_ops.iter().rfind(|entry| entry.0 == name).map(|entry| &*entry.1)
    }
}

/// Rust code may assume that denormals are not flushed, as they are for the built-in kernels.
struct UserKernel<K>(K);

impl<K: Kernel> Kernel for UserKernel<K> {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        K::prepare(node).map(Self)
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        io.cpu().with_callers_denormals(|| self.0.eval(io))
    }
}

pub(crate) struct Context {
    pub graphs: Arc<[Arc<Graph>]>,
    pub census: Census,
    pub settings: Settings,
    pub ops: OpTable,
    pub planner: Box<dyn Planner>,
    pub cpu: Cpu,
    /// Bytes of arenas, buffers and packed weights.
    pub memory: Quota,
    /// The part of `memory` that packed weights may take.
    pub packing: Quota,
    /// Nodes planned, counting a subgraph once for each call site.
    pub nodes: Quota,
    pub canceller: Canceller,
    /// Some variable is assigned a shape that the file does not give it, so no read can count on its own.
    pub variables_vary: Cell<bool>,
    /// How often the variables have been reset. A kernel that keeps state of its own starts again when this changes.
    pub resets: u64,
    state: RefCell<Vec<Box<dyn Any + Send>>>,
}

impl Context {
    /// It has no graphs yet.
    pub fn new(settings: Settings, ops: &'static [Op], planner: Box<dyn Planner>, cpu: Cpu) -> Self {
        let Limits { memory, packed_weights, nodes, .. } = settings.limits;
        Self {
            graphs: Arc::default(),
            census: Census::default(),
            settings,
            ops: OpTable::new(ops),
            planner,
            memory: Quota::new("bytes of memory", memory),
            packing: Quota::new("bytes of packed weights", packed_weights.min(memory / 2)),
            nodes: Quota::new("nodes", nodes),
            canceller: Canceller(Arc::clone(&cpu.stop)),
            cpu,
            variables_vary: false.into(),
            resets: 0,
            state: RefCell::default(),
        }
    }

    pub fn set_graphs(&mut self, graphs: Arc<[Arc<Graph>]>) {
        self.census = Census::of(&graphs);
        self.graphs = graphs;
    }

    /// Whether layers may and can run in `f16`.
    #[inline]
    pub fn computes_f16(&self) -> bool {
        self.settings.allows_f16 && self.cpu.isa.has_f16_arithmetic()
    }

    pub fn limits(&self) -> &Limits {
        &self.settings.limits
    }

    /// What a family of ops keeps for the interpreter, such as its variables. Drop it before running a subgraph.
    pub fn state<T: Any + Default + Send>(&self) -> RefMut<'_, T> {
        RefMut::map(self.state.borrow_mut(), |all| {
            let index = all.iter().position(|state| state.is::<T>()).unwrap_or_else(|| {
                all.push(Box::new(T::default()));
                all.len() - 1
            });
            all[index].downcast_mut().expect("found by its type")
        })
    }
}
