//! Any other architecture: the portable kernels alone.

pub use super::fallback::*;
use super::{LevelRow, portable_gemm};
use crate::Isa;
use crate::elementwise::Operand;
use crate::elementwise::bytes::{Add, Mul};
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

pub(crate) struct PreparedTable;

impl PreparedTable {
    pub fn new(_: &[u8; 256]) -> Self {
        Self
    }
}

/// There are none.
#[derive(Clone, Copy)]
pub(crate) enum ByteKernels {}

impl ByteKernels {
    pub fn new(_: Isa) -> Option<Self> {
        None
    }

    pub fn look_up(self, _: &PreparedTable, _: Operand, _: &mut [u8]) {
        match self {}
    }

    pub fn add(self, _: Add, _: [Operand; 2], _: &mut [u8]) {
        match self {}
    }

    pub fn mul(self, _: Mul, _: [Operand; 2], _: &mut [u8]) {
        match self {}
    }
}
