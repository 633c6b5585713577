//! A single row times many panels, with no addend and no curve.
//!
//! Setting up a tile for each panel would take as long as its weights do. Here the compiler sees that there is one
//! row, one run and a plain epilogue, and leaves out the rest.

#![allow(unsafe_code)]

use std::ops::Range;

use super::Epilogue;
use super::block::{Block, Runs};
use super::epilogue::{Columns, Target, finish};
use super::mac::{Mac, Prefetcher};
use super::tile::{Job, add, sum};
use crate::Isa;
use crate::post::Curve;
use crate::simd::{Simd, unrolled};

/// The vectors of a full panel.
const VECTORS: usize = 4;

/// Takes some columns, their panels, and the words that each column has in those.
pub(crate) type SweepFn = unsafe fn(Isa, &Block, Range<usize>, &Target, &[u32], usize);

/// # Safety
/// The panels must be packed for the block, and the target's part must be this call's alone.
pub(crate) unsafe fn sweep<M: Mac>(
    isa: Isa,
    block: &Block,
    columns: Range<usize>,
    target: &Target,
    packed: &[u32],
    words: usize,
) {
    let m = M::of(isa).expect("the table gives a CPU its own kernels");
    m.enter(
        #[inline(always)]
        move || {
            let runs = Runs { counts: [1, 1], ..block.runs };
            let block = Block { offsets: &[0], runs, ..*block };
            assert!(block.is_whole());
            let epilogue = &Epilogue { addend: None, curve: Curve::None, ..*target.epilogue };
            let job = &Job {
                block,
                columns: 0..0,
                target: Target { epilogue, ..*target },
                ahead: &[],
                partial: &[],
            };
            let width = VECTORS * M::S::LANES;
            let mut first = columns.start;
            let mut rest = packed;
            // SAFETY: by the caller's promise.
            unsafe {
                while first + width - M::S::LANES < columns.end {
                    let panel = rest.split_off(..width * words).expect("every panel");
                    multiply::<M, VECTORS>(m, job, first..columns.end.min(first + width), panel);
                    first += width;
                }
                match columns.end.saturating_sub(first).div_ceil(M::S::LANES) {
                    0 => {}
                    1 => multiply::<M, 1>(m, job, first..columns.end, rest),
                    2 => multiply::<M, 2>(m, job, first..columns.end, rest),
                    _ => multiply::<M, 3>(m, job, first..columns.end, rest),
                }
            }
        },
    );
}

/// The columns' values are loaded last, while the CPU still waits for the weights.
#[inline(always)]
unsafe fn multiply<M: Mac, const V: usize>(m: M, job: &Job, columns: Range<usize>, panel: &[u32]) {
    let s = m.simd();
    let ahead = &mut Prefetcher { at: panel.as_ptr().cast(), step: 0 };
    // SAFETY: as for `sweep`.
    unsafe {
        let [mut sums] = sum(m, job, panel, &[job.block.values.as_ptr()], [s.splat_int(0); V], ahead);
        let columns = Columns::<M, V>::load(m, job, columns);
        unrolled!(v < V, { sums[v] = add::<M>(s, columns.start[v], sums[v]) });
        finish(m, [sums], job, &columns, 0);
    }
}
