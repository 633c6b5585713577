//! Arithmetic on slices, vectorised for the CPU at hand. Knows nothing of models.
//!
//! Engines take a [`Cpu`], trust their callers for shapes (a mismatch panics) and allocate nothing.
//! This crate is part of Flintlite's implementation: programs should use the `flintlite` crate.

mod arch;
pub mod attention;
pub mod copy;
pub mod depthwise;
pub mod elementwise;
pub mod gemm;
mod isa;
pub mod math;
pub mod normalize;
mod number;
mod parts;
pub mod pooling;
pub mod post;
mod quantized;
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

pub use arch::Level;
pub(crate) use arch::dispatch;
pub use isa::Isa;
pub use number::Number;
pub use parts::{NoKernel, is_built, parts_used};
pub use quantized::Quantized;
pub use threads::{Cpu, Session, ThreadPool};
