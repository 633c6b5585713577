//! The interface between the interpreter and an operator, built in or your own.
//!
//! ```
//! use flintlite::op::{Eval, Kernel, Prepare};
//! use flintlite::{Options, Result};
//!
//! struct Double;
//!
//! impl Kernel for Double {
//!     fn prepare(node: &mut Prepare) -> Result<Self> {
//!         node.set_output_shape(0, node.input(0)?.shape())?;
//!         Ok(Self)
//!     }
//!
//!     fn eval(&mut self, io: &mut Eval) -> Result<()> {
//!         let (input, output) = (io.input::<f32>(0)?, io.output::<f32>(0)?);
//!         output.iter_mut().zip(input).for_each(|(y, x)| *y = 2.0 * x);
//!         Ok(())
//!     }
//! }
//!
//! let options = Options::new().custom_op("Double", Double::prepare);
//! ```

mod builder;
mod call;
mod census;
mod context;
mod eval;
mod features;
pub(crate) mod limits;
mod prepare;
mod registry;
mod step;
mod subgraph;

pub(crate) use builder::{Builder, Lowering, is_quantized};
pub(crate) use call::Call;
pub(crate) use context::{Context, Settings};
pub use eval::Eval;
pub(crate) use eval::whole_lines;
pub(crate) use features::Feature;
pub use prepare::Prepare;
pub(crate) use prepare::Requests;
pub(crate) use registry::{LowerFn, MANY, Op, PrepareFn, advice, boxed};
pub(crate) use step::{Site, State, Step, Steps};
pub(crate) use subgraph::{Planner, Subgraph};

use crate::Result;
pub use crate::ir::TensorInfo;

#[cold]
#[inline(never)]
fn missing(side: &str, index: usize) -> crate::Error {
    error!("{side} {index} is missing")
}

/// An operator: `prepare` decides, and `eval` computes.
pub trait Kernel: Send + 'static {
    /// Checks types and shapes, and sets the outputs' shapes. Runs again when an input is resized,
    /// so it should be cheap.
    fn prepare(node: &mut Prepare) -> Result<Self>
    where
        Self: Sized;

    /// Writes every element of the outputs. Make an error with [`Error::new`](crate::Error::new); the
    /// interpreter adds the node's place to it.
    fn eval(&mut self, io: &mut Eval) -> Result<()>;
}
