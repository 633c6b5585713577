use std::collections::BTreeSet;
use std::sync::Arc;

use flintlite_kernels::Isa;
use flintlite_schema::{self as schema, Shape};

use crate::op::{Kernel, Prepare};
use crate::{EntryPoint, Result, ThreadPool, ops};

type CustomOp = dyn Fn(&mut Prepare) -> Result<Box<dyn Kernel>> + Send + Sync;

/// How an [`Interpreter`](crate::Interpreter) runs. The default is one thread and default [`Limits`].
///
/// ```
/// use flintlite::{Interpreter, Model, Options};
///
/// # std::env::set_current_dir("..").unwrap();
/// let model = Model::open("models/resnet18.tflite")?;
/// let mut interpreter = Interpreter::with_options(&model, &Options::new().threads(2).profile(true))?;
/// interpreter.invoke()?;
/// for (op, time) in interpreter.main().profile() {
///     println!("{op}: {time:?}");
/// }
/// # Ok::<(), flintlite::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Options {
    pub(crate) threads: usize,
    pub(crate) pool: Option<ThreadPool>,
    keeps_all: bool,
    /// By subgraph and index.
    kept: BTreeSet<(usize, usize)>,
    pub(crate) limits: Limits,
    pub(crate) profile: bool,
    pub(crate) isa: Option<Isa>,
    pub(super) disabled_passes: Vec<String>,
    custom_ops: Vec<(String, Arc<CustomOp>)>,
}

impl Options {
    /// The default options.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many threads compute, the caller's included: 1 to 64. The others go to sleep a quarter of a
    /// millisecond after an invoke.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: threads.min(64), pool: None, ..self }
    }

    /// Computes on threads that other interpreters share, in place of its own.
    pub fn thread_pool(self, pool: &ThreadPool) -> Self {
        Self { pool: Some(pool.clone()), ..self }
    }

    /// Keeps intermediate tensors of an entry point, by their indices, for [`Runner::tensor`](crate::Runner::tensor) to read
    /// after an invoke. Their memory is not reused, and no fusion passes over them.
    pub fn keep_tensors(mut self, entry: EntryPoint, indices: impl IntoIterator<Item = usize>) -> Self {
        self.kept.extend(indices.into_iter().map(|index| (entry.subgraph, index)));
        self
    }

    /// [`Options::keep_tensors`] for every tensor of every entry point.
    pub fn keep_all_tensors(self, keeps_all: bool) -> Self {
        Self { keeps_all, ..self }
    }

    /// What a model may use.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Times each step of each invoke, for [`Runner::profile`](crate::Runner::profile).
    pub fn profile(self, profile: bool) -> Self {
        Self { profile, ..self }
    }

    /// Supplies the custom op `name`: `prepare` is a [`Kernel::prepare`], or a closure like one.
    /// It replaces a custom op of that name that Flintlite has.
    pub fn custom_op<K: Kernel>(
        mut self,
        name: &str,
        prepare: impl Fn(&mut Prepare) -> Result<K> + Send + Sync + 'static,
    ) -> Self {
        self.custom_ops.push((name.into(), Arc::new(move |node| Ok(Box::new(prepare(node)?)))));
        self
    }

    /// Turns off a rewrite, to compare the results with and without it.
    #[cfg(feature = "testing")]
    pub fn without_rewrite(mut self, name: &str) -> Self {
        self.disabled_passes.push(name.into());
        self
    }

    /// Uses these instructions whatever `FLINTLITE_ISA` says.
    #[cfg(feature = "testing")]
    pub fn isa(self, isa: Isa) -> Self {
        Self { isa: Some(isa), ..self }
    }

    pub(super) fn keeps(&self, file: &schema::Model, subgraph: usize, index: usize) -> bool {
        let is_entry =
            || subgraph == 0 || file.signatures.iter().any(|signature| signature.subgraph == subgraph);
        self.keeps_all && is_entry() || self.kept.contains(&(subgraph, index))
    }

    pub(crate) fn find_custom_op(&self, name: &str) -> Option<&CustomOp> {
        self.custom_ops.iter().rfind(|entry| entry.0 == name).map(|entry| &*entry.1)
    }

    pub(crate) fn allows(&self, pass: &str) -> bool {
        !self.disabled_passes.iter().any(|name| name == pass)
    }

    /// Whether it simplifies a model just as the default options do.
    pub(crate) fn shares_graphs(&self) -> bool {
        let replaces_an_op = self.custom_ops.iter().any(|(name, _)| ops::custom(name).is_resolved());
        self.disabled_passes.is_empty() && !replaces_an_op && !self.keeps_all && self.kept.is_empty()
    }
}

/// Bounds on what a model may use. Past one, calls fail with [`ErrorKind::Limit`](crate::ErrorKind::Limit).
/// Each field's description ends with its default.
///
/// ```
/// let mut limits = flintlite::Limits::default();
/// limits.memory = 256 << 20;
/// let options = flintlite::Options::new().limits(limits);
/// ```
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// Bytes of tensors, scratch, state and packed weights: 8 GiB, or 2 GiB on 32-bit targets.
    pub memory: usize,
    /// Axes of one tensor: 32.
    pub rank: usize,
    /// Tensors in the file: 4,000,000.
    pub tensors: usize,
    /// Nodes in the file, and nodes planned, where a subgraph counts once a call site: 1,000,000.
    pub nodes: usize,
    /// Subgraph calls inside one another: 32.
    pub subgraph_depth: usize,
}

impl Default for Limits {
    fn default() -> Self {
        let memory = usize::try_from(8u64 << 30).unwrap_or(2 << 30);
        Self { memory, rank: 32, tensors: 4_000_000, nodes: 1_000_000, subgraph_depth: 32 }
    }
}

impl Limits {
    pub(crate) fn checked(&self, shape: &[usize]) -> Result<Shape> {
        let (rank, limit) = (shape.len(), self.rank);
        ensure!(rank <= limit, Limit, "a tensor's rank of {rank} passes the limit of {limit}");
        let shape = Shape::from(shape);
        shape.check().map(|()| shape)
    }

    pub(crate) fn check_file(&self, file: &schema::Model) -> Result<()> {
        let tensors = || file.subgraphs.iter().flat_map(|graph| &graph.tensors);
        let counts = [
            ("nodes", file.subgraphs.iter().map(|graph| graph.operators.len()).sum(), self.nodes),
            ("tensors", tensors().count(), self.tensors),
            ("axes in one tensor", tensors().map(|tensor| tensor.shape.rank()).max().unwrap_or(0), self.rank),
        ];
        for (what, count, limit) in counts {
            ensure!(count <= limit, Limit, "the model's {count} {what} pass the limit of {limit}");
        }
        Ok(())
    }
}
