use std::collections::BTreeSet;
use std::path::PathBuf;

use flintlite_kernels::{Cpu, Isa};
use flintlite_schema as schema;

use super::registry::Rows;
use crate::ir::OpKey;
use crate::op::{Context, Kernel, Prepare, Settings};
use crate::plan::ProgramPlanner;
use crate::{EntryPoint, Limits, Registry, Result, ThreadPool};

pub(super) const MOST_THREADS: usize = 64;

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
#[derive(Clone)]
pub struct Options {
    threads: usize,
    pool: Option<ThreadPool>,
    keeps_all: bool,
    /// By subgraph and index.
    kept: BTreeSet<(usize, usize)>,
    isa: Option<Isa>,
    pub(super) registry: Rows,
    pub(super) settings: Settings,
}

impl Default for Options {
    #[cfg(not(feature = "selected"))]
    fn default() -> Self {
        Self::of(Rows::all())
    }

    #[cfg(feature = "selected")]
    fn default() -> Self {
        mod selected {
            use crate as flintlite;
            include!(env!("FLINTLITE_REGISTRY"));
        }
        Self::with_registry(&selected::REGISTRY)
    }
}

impl Options {
    /// The default options.
    pub fn new() -> Self {
        Self::default()
    }

    /// The default options without the ops of the features `micro` and `text`. They are then not linked, even if
    /// another crate turns those on.
    pub fn compact() -> Self {
        if cfg!(feature = "selected") { Self::new() } else { Self::of(Rows::compact()) }
    }

    /// The default options, with only some ops and rewrites.
    pub fn with_registry<const OPS: usize, const REWRITES: usize>(
        registry: &'static Registry<OPS, REWRITES>,
    ) -> Self {
        let mut options = Self::of(registry.rows());
        options.settings.is_selective = true;
        options
    }

    fn of(registry: Rows) -> Self {
        let settings = Settings::default();
        Self {
            threads: 1,
            pool: None,
            keeps_all: false,
            kept: BTreeSet::new(),
            isa: None,
            registry,
            settings,
        }
    }

    /// How many threads compute, the caller's included: 1 to 64. The others go to sleep a quarter of a
    /// millisecond after an invoke.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: threads.min(MOST_THREADS), pool: None, ..self }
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

    /// Lets a model's Save and Restore ops write and read checkpoints inside this folder, which must exist. Without
    /// one they fail, and a model reaches no file.
    pub fn checkpoint_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.settings.checkpoint_folder = Some(folder.into());
        self
    }

    /// What a model may use.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.settings.limits = limits;
        self
    }

    /// Lets float layers, and the simple ops between them, compute in `f16` on an arm64 CPU that has it. Results then have
    /// two or three digits, and a value past 65504 inside the model is infinite. Inputs and outputs keep their types.
    ///
    /// A model's `reduced_precision_support` metadata may allow it too.
    pub fn allow_f16(mut self, allow: bool) -> Self {
        self.settings.allows_f16 = allow;
        self
    }

    /// Times each step of each invoke, for [`Runner::profile`](crate::Runner::profile).
    pub fn profile(mut self, profile: bool) -> Self {
        self.settings.profile = profile;
        self
    }

    /// Supplies the custom op `name`: `prepare` is a [`Kernel::prepare`], or a closure like one.
    /// It replaces a custom op of that name that Flintlite has.
    pub fn custom_op<K: Kernel>(
        mut self,
        name: &str,
        prepare: impl Fn(&mut Prepare) -> Result<K> + Send + Sync + 'static,
    ) -> Self {
        self.settings.add_custom_op(name, prepare);
        self
    }

    /// Turns off a rewrite, to compare the results with and without it.
    #[cfg(feature = "testing")]
    pub fn without_rewrite(mut self, name: &str) -> Self {
        self.settings.disabled_passes.push(name.into());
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

    /// Whether it simplifies a model just as the default options do, given the same registry.
    pub(super) fn shares_graphs(&self) -> bool {
        let is_row = |name| self.registry.ops.iter().any(|op| op.key == OpKey::Custom(name));
        let replaces_an_op = self.settings.custom_op_names().any(is_row);
        self.settings.disabled_passes.is_empty() && !replaces_an_op && !self.keeps_all && self.kept.is_empty()
    }

    /// It has no graphs yet.
    pub(super) fn context(&self) -> Result<Context> {
        let best = || Isa::best().map_err(|message| error!("{message}"));
        let pool = self.pool.clone().unwrap_or_else(|| ThreadPool::new(self.threads));
        let cpu = Cpu::with_pool(self.isa.map_or_else(best, Ok)?, pool);
        let Rows { ops, passes } = self.registry;
        Ok(Context::new(self.settings.clone(), ops, Box::new(ProgramPlanner(passes)), cpu))
    }
}
