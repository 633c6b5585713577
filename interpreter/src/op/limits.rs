//! What bounds a model's use of memory and time.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use flintlite_schema::{self as schema, Shape};

use crate::Result;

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
    /// Bytes of packed weights, which also never take more than half of `memory`. Layers past it pack theirs at
    /// each invoke, and are slower: no bound.
    pub packed_weights: usize,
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
        Self {
            memory,
            packed_weights: usize::MAX,
            rank: 32,
            tensors: 4_000_000,
            nodes: 1_000_000,
            subgraph_depth: 32,
        }
    }
}

impl Limits {
    pub(crate) fn checked(&self, shape: &[usize]) -> Result<Shape> {
        let shape = Shape::from(shape);
        self.check_shape(&shape).map(|()| shape)
    }

    pub(crate) fn check_shape(&self, shape: &Shape) -> Result<()> {
        let rank = shape.rank();
        let limit = self.rank;
        ensure!(rank <= limit, Limit, "a tensor's rank of {rank} passes the limit of {limit}");
        shape.check()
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

/// Stops an [`Interpreter`](crate::Interpreter) from any thread.
///
/// ```
/// use flintlite::{ErrorKind, Interpreter, Model};
///
/// # std::env::set_current_dir("..").unwrap();
/// let mut interpreter = Interpreter::new(&Model::open("models/sparse_to_dense.tflite")?)?;
/// let canceller = interpreter.canceller();
/// std::thread::spawn(move || canceller.cancel()).join().unwrap();
/// assert_eq!(interpreter.invoke().unwrap_err().kind(), ErrorKind::Cancelled);
/// # Ok::<(), flintlite::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Canceller(pub(crate) Arc<AtomicBool>);

impl Canceller {
    /// Makes the invoke in progress fail with [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled),
    /// and every later one until [`Canceller::reset`]. Planning, which computes constants, stops too.
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }

    /// Lets invokes run again.
    pub fn reset(&self) {
        self.0.store(false, Relaxed);
    }

    #[inline]
    pub(crate) fn check(&self) -> Result<()> {
        ensure!(!self.0.load(Relaxed), Cancelled, "the invoke was cancelled");
        Ok(())
    }
}
