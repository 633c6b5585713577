//! Arithmetic on slices, vectorised for the CPU at hand. Knows nothing of models.
//!
//! Engines take a [`Cpu`], trust their callers for shapes (a mismatch panics) and allocate nothing.
//! This crate is part of Flintlite's implementation: programs should use the `flintlite` crate.

pub mod copy;
pub mod depthwise;
pub mod elementwise;
pub mod gemm;
mod isa;
pub mod math;
pub mod normalize;
pub mod pooling;
pub mod post;
pub mod recurrent;
pub mod reduce;
pub mod resize;
pub mod sample;
pub mod signal;
pub mod simd;
pub mod sparse;
#[doc(hidden)]
pub mod testing;
mod threads;
pub mod window;

pub use isa::{Isa, Level};
pub use threads::{Cpu, Session, ThreadPool};
