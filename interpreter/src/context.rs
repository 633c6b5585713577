//! What all the subgraphs of one interpreter share.

use std::any::Any;
use std::cell::{RefCell, RefMut};
use std::sync::Arc;

use flintlite_kernels::{Cpu, Isa, ThreadPool};

use crate::graph::Graph;
use crate::memory::Quota;
use crate::{Canceller, Options, Result};

pub(crate) struct Context {
    pub graphs: Arc<[Arc<Graph>]>,
    pub options: Options,
    pub cpu: Cpu,
    /// Bytes of arenas, buffers and packed weights.
    pub memory: Quota,
    /// Nodes planned, counting a subgraph once for each call site.
    pub nodes: Quota,
    pub canceller: Canceller,
    state: RefCell<Vec<Box<dyn Any + Send>>>,
}

impl Context {
    pub fn new(graphs: Arc<[Arc<Graph>]>, options: &Options) -> Result<Self> {
        let best = || Isa::best().map_err(|message| error!("{message}"));
        let pool = options.pool.clone().unwrap_or_else(|| ThreadPool::new(options.threads));
        let cpu = Cpu::with_pool(options.isa.map_or_else(best, Ok)?, pool);
        Ok(Self {
            graphs,
            memory: Quota::new("bytes of memory", options.limits.memory),
            nodes: Quota::new("nodes", options.limits.nodes),
            canceller: Canceller(Arc::clone(&cpu.stop)),
            cpu,
            state: RefCell::default(),
            options: options.clone(),
        })
    }

    /// The interpreter's one `T`, such as its variables. Drop it before running a subgraph.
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
