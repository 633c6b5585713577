//! Dot products of floats on unpacked weights, with four registers to a load.

use std::arch::aarch64::*;
use std::arch::asm;

use bytemuck::cast_slice;

use super::by_lane::Laned;
use crate::Isa;
use crate::gemm::epilogue::{Columns, finish};
use crate::gemm::mac::{Floats, Mac};
use crate::gemm::pack::{Matrix, Singles};
use crate::gemm::microkernel::Reader;
use crate::gemm::tile::Job;
use crate::gemm::Order;
use crate::arch::aarch64::neon::{Neon, F32};
use crate::simd::{Simd, unrolled};

type Words = Laned<Floats<Neon>>;

/// So many share the cost of an epilogue.
const COLUMNS: usize = 2 * Neon::LANES;

/// # Safety
/// The target's part must be this job's alone.
pub(super) unsafe fn dot(isa: Isa, job: &Job, matrix: &Matrix) {
    let depth = matrix.depth;
    let plain = matrix.order == Order::ByColumn;
    let quick = plain && job.block.runs.count() == 1 && depth > 0 && matrix.pitch == 4 * depth;
    let rest = job.columns.end - if quick { job.columns.len() % COLUMNS } else { job.columns.len() };
    if rest < job.columns.end {
        // SAFETY: by the caller's promise.
        unsafe { Singles::dot::<Words>(isa, &Job { columns: rest..job.columns.end, ..*job }, matrix) };
    }
    let m = Words::of(isa).expect("every arm64 CPU has NEON");
    for first in (job.columns.start..rest).step_by(COLUMNS) {
        let columns = Columns::<Words, 2>::load(m, job, first..first + COLUMNS);
        let weights: &[f32] = cast_slice(&matrix.bytes[4 * first * depth..][..4 * COLUMNS * depth]);
        for (row, &offset) in job.block.offsets.iter().enumerate() {
            let values = cast_slice(&job.block.values[offset as usize..][..4 * depth]);
            let mut totals = columns.start;
            unrolled!(v < 2, {
                let own = &weights[v * Neon::LANES * depth..][..Neon::LANES * depth];
                totals[v] = Neon.to_bits(Neon.with_bits(totals[v]) + sums(values, own));
            });
            // SAFETY: by the caller's promise.
            unsafe { finish(m, [totals], job, &columns, row) };
        }
    }
}

/// The products of a row with eight columns that follow each other.
#[inline(always)]
fn sums(row: &[f32], weights: &[f32]) -> F32 {
    assert_eq!(weights.len(), 8 * row.len());
    let mut columns: [_; 8] = std::array::from_fn(|column| weights.as_ptr().wrapping_add(column * row.len()));
    let (sixteens, rest) = row.as_chunks::<16>();
    let (fours, singles) = rest.as_chunks::<4>();
    // SAFETY: each column has as many values as the row, and moves along with it.
    unsafe {
        let mut sums = [vdupq_n_f32(0.0); 8];
        for values in sixteens {
            let values = vld1q_f32_x4(values.as_ptr());
            unrolled!(half < 2, {
                add_sixteen(&mut sums.as_chunks_mut().0[half], &mut columns.as_chunks_mut().0[half], values);
            });
        }
        for values in fours {
            unrolled!(at < 8, {
                sums[at] = vfmaq_f32(sums[at], vld1q_f32(values.as_ptr()), vld1q_f32(columns[at]));
                columns[at] = columns[at].add(4);
            });
        }
        let single = |value: f32| vsetq_lane_f32::<0>(value, vdupq_n_f32(0.0));
        for (index, &value) in singles.iter().enumerate() {
            unrolled!(at < 8, {
                sums[at] = vfmaq_f32(sums[at], single(value), single(*columns[at].add(index)))
            });
        }
        let [a, b, c, d, e, f, g, h] = sums;
        F32(vpaddq_f32(vpaddq_f32(a, b), vpaddq_f32(c, d)), vpaddq_f32(vpaddq_f32(e, f), vpaddq_f32(g, h)))
    }
}

/// Takes 16 weights of four columns. The compiler would split each load in two, and step its pointer apart.
///
/// # Safety
/// Each column must hold them.
#[inline(always)]
unsafe fn add_sixteen(sums: &mut [float32x4_t; 4], columns: &mut [*const f32; 4], values: float32x4x4_t) {
    // SAFETY: by the caller's promise.
    unsafe {
        asm!(
            "ld1 {{v16.4s-v19.4s}}, [{4}], #64",
            "ld1 {{v20.4s-v23.4s}}, [{5}], #64",
            "ld1 {{v24.4s-v27.4s}}, [{6}], #64",
            "ld1 {{v28.4s-v31.4s}}, [{7}], #64",
            "fmla {0:v}.4s, v16.4s, {8:v}.4s", "fmla {1:v}.4s, v20.4s, {8:v}.4s",
            "fmla {2:v}.4s, v24.4s, {8:v}.4s", "fmla {3:v}.4s, v28.4s, {8:v}.4s",
            "fmla {0:v}.4s, v17.4s, {9:v}.4s", "fmla {1:v}.4s, v21.4s, {9:v}.4s",
            "fmla {2:v}.4s, v25.4s, {9:v}.4s", "fmla {3:v}.4s, v29.4s, {9:v}.4s",
            "fmla {0:v}.4s, v18.4s, {10:v}.4s", "fmla {1:v}.4s, v22.4s, {10:v}.4s",
            "fmla {2:v}.4s, v26.4s, {10:v}.4s", "fmla {3:v}.4s, v30.4s, {10:v}.4s",
            "fmla {0:v}.4s, v19.4s, {11:v}.4s", "fmla {1:v}.4s, v23.4s, {11:v}.4s",
            "fmla {2:v}.4s, v27.4s, {11:v}.4s", "fmla {3:v}.4s, v31.4s, {11:v}.4s",
            inout(vreg) sums[0], inout(vreg) sums[1], inout(vreg) sums[2], inout(vreg) sums[3],
            inout(reg) columns[0], inout(reg) columns[1], inout(reg) columns[2], inout(reg) columns[3],
            in(vreg) values.0, in(vreg) values.1, in(vreg) values.2, in(vreg) values.3,
            out("v16") _, out("v17") _, out("v18") _, out("v19") _, out("v20") _, out("v21") _,
            out("v22") _, out("v23") _, out("v24") _, out("v25") _, out("v26") _, out("v27") _,
            out("v28") _, out("v29") _, out("v30") _, out("v31") _,
            options(pure, readonly, nostack, preserves_flags),
        );
    }
}
