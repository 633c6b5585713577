//! Any other architecture: the portable kernels alone.

pub use super::fallback::*;
use super::{LevelRow, portable_gemm};
use crate::gemm::microkernel::Microkernel;

/// An instruction set that kernels are written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    Portable,
}

pub(crate) const LEVELS: &[LevelRow] = &[LevelRow {
    level: Level::Portable,
    name: "portable",
    lanes: 4, has_vectors: false,
    for_short_rows: Level::Portable,
    is_detected: || true,
}];

pub(crate) fn microkernels() -> impl Iterator<Item = &'static Microkernel> {
    portable_gemm::ROWS.iter().flatten()
}
