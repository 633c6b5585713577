//! Tiles whose activations, weights and sums are all `f16`s.
//!
//! A word holds two values. For each word and vector of columns, a panel has a register for either value.

use std::arch::aarch64::*;
use std::ops::Range;

use half::f16;

use super::stream::Stream;
use crate::Isa;
use crate::arch::aarch64::fp16::{F16, Fp16, add_by_lane};
use crate::arch::aarch64::neon::Neon;
use crate::gemm::block::Block;
use crate::gemm::epilogue::vectors;
use crate::gemm::outlet::Outlet;
use crate::gemm::mac::{Floats, Lanes, Word};
use crate::gemm::microkernel::{Microkernel, Reader, Scheme, Tiles};
use crate::gemm::pack::{Decode, Matrix};
use crate::gemm::tile::Job;
use crate::gemm::WeightFormat;
use crate::simd::{self, MOST_LANES, opaque, unrolled};

type Sums<const R: usize, const V: usize> = [[F16<1>; V]; R];

/// The columns of a vector, and the values of a row that one load takes.
const LANES: usize = 8;

/// Their sums fill half the registers that `f32`s would, so they have twice the vectors.
const TILES: Tiles<Floats<Neon>> = Tiles {
    name: "f16 5x32 neon",
    table: &[
        (5, &[tile::<5, 1>, tile::<5, 2>, tile::<5, 3>, tile::<5, 4>]),
        (1, &[tile::<1, 1>, tile::<1, 2>, tile::<1, 3>, tile::<1, 4>]),
    ],
    mac: std::marker::PhantomData,
};

pub(super) const ROW: Microkernel = Microkernel {
    runs_on: |isa| Fp16::<1>::new(isa).is_some(),
    word: Word::Halves,
    pack,
    dot: |_, _, _| unreachable!("halves are always packed"),
    ..TILES.row::<Stored>(Scheme::Halves)
};

/// Weights that are `f16`s already.
#[derive(Clone, Copy)]
struct Stored;

impl Decode for Stored {
    const BYTES: usize = 4;

    fn of(_: WeightFormat) -> Self {
        Self
    }

    #[inline(always)]
    fn whole<S: Lanes>(self, s: S, from: &[u8]) -> S::I32 {
        s.load_words(from)
    }
}

/// `f32` weights.
#[derive(Clone, Copy)]
struct Narrowed;

impl Decode for Narrowed {
    const BYTES: usize = 8;

    fn of(_: WeightFormat) -> Self {
        Self
    }

    #[inline(always)]
    fn whole<S: Lanes>(self, s: S, from: &[u8]) -> S::I32 {
        let mut halves = [f16::ZERO; 2 * MOST_LANES];
        for half in 0..2 {
            let floats = s.with_bits(s.load_words(&from[4 * half * S::LANES..]));
            s.store_f16(floats, &mut halves[half * S::LANES..]);
        }
        s.load_words(bytemuck::cast_slice(&halves))
    }
}

fn pack(isa: Isa, matrix: &Matrix, columns: Range<usize>, panel: &mut [u32]) {
    match matrix.format {
        WeightFormat::F16 => Stored::pack::<Floats<Neon>>(isa, matrix, columns, panel),
        _ => Narrowed::pack::<Floats<Neon>>(isa, matrix, columns, panel),
    }
    for vector in panel.as_chunks_mut::<LANES>().0 {
        let [low, high] = bytemuck::cast(*vector);
        // SAFETY: every arm64 CPU has NEON.
        *vector = bytemuck::cast(unsafe { [vuzp1q_u16(low, high), vuzp2q_u16(low, high)] });
    }
}

/// # Safety
/// As for [`tile`](crate::gemm::tile::tile).
unsafe fn tile<const R: usize, const V: usize>(isa: Isa, job: &Job, panel: &[u32], rows: Range<usize>) {
    let h = Fp16::<1>::new(isa).expect("the table gives a CPU its own kernels");
    simd::Arithmetic::enter(
        h,
        #[inline(always)]
        || {
            let bias = vectors::<_, _, V>(h, job.target.epilogue.bias, &job.columns);
            let outlet = Outlet::new(h, job, job.columns.clone(), false);
            let Block { values, offsets, runs, .. } = job.block;
            for (row, offsets) in rows.clone().step_by(R).zip(offsets[rows].as_chunks::<R>().0) {
                let mut starts = [std::ptr::null(); R];
                unrolled!(r < R, { starts[r] = values.as_ptr().wrapping_add(offsets[r] as usize) });
                let mut sums = [bias; R];
                let mut panel = panel.as_ptr().cast();
                // SAFETY: by the caller's promise.
                unsafe {
                    runs.walk(starts, #[inline(always)] |starts| accumulate(&mut sums, starts, runs.values, &mut panel));
                    outlet.store_floats(sums, row, true);
                }
            }
        },
    );
}

/// Unlike integers, a last odd value is taken alone: its neighbour could be infinite, and spoil the sum.
///
/// # Safety
/// The CPU must have the extension, each row so many values, and the panel `V` vectors for each word of them.
#[inline(always)]
unsafe fn accumulate<const R: usize, const V: usize>(
    sums: &mut Sums<R, V>,
    rows: &[*const u8; R],
    count: usize,
    panel: &mut *const i32,
) {
    // SAFETY: by the caller's promise.
    unsafe {
        let mut values = [vdupq_n_u16(0); R];
        let mut at = 0;
        while at != count / LANES * 2 * LANES {
            let mut stream = Stream::<4, V>::new(*panel, false);
            unrolled!(r < R, { values[r] = vld1q_u16(rows[r].add(at).cast()) });
            step::<R, V, 0, 1, _>(sums, &values, &mut stream);
            step::<R, V, 2, 3, _>(sums, &values, &mut stream);
            step::<R, V, 4, 5, _>(sums, &values, &mut stream);
            step::<R, V, 6, 7, _>(sums, &values, &mut stream);
            *panel = stream.end();
at = opaque(at + 2 * LANES);
        }
        if count.is_multiple_of(LANES) {
            return;
        }
        while at != count / 2 * 4 {
            let mut stream = Stream::<1, V>::new(*panel, false);
            unrolled!(r < R, {
                let word = rows[r].add(at).cast::<u32>().read_unaligned();
                values[r] = vreinterpretq_u16_u32(vsetq_lane_u32::<0>(word, vdupq_n_u32(0)));
            });
            step::<R, V, 0, 1, _>(sums, &values, &mut stream);
            *panel = stream.end();
at = opaque(at + 4);
        }
        if count % 2 == 1 {
            let mut stream = Stream::<1, V>::new(*panel, false);
            unrolled!(r < R, { values[r] = vld1q_dup_u16(rows[r].add(at).cast()) });
            unrolled!(v < V, {
                let weights = stream.next().0;
                unrolled!(r < R, { add_by_lane::<0>(&mut sums[r][v].0[0], weights, values[r]) });
            });
            *panel = stream.end();
        }
    }
}

/// Adds the products of the word that is in these two lanes.
///
/// # Safety
/// The CPU must have the extension.
#[inline(always)]
unsafe fn step<const R: usize, const V: usize, const FIRST: i32, const SECOND: i32, const WORDS: usize>(
    sums: &mut Sums<R, V>,
    values: &[uint16x8_t; R],
    stream: &mut Stream<WORDS, V>,
) {
    // SAFETY: by the caller's promise.
    unsafe {
        unrolled!(v < V, {
            let weights = stream.next();
            unrolled!(r < R, { add_by_lane::<FIRST>(&mut sums[r][v].0[0], weights.0, values[r]) });
            unrolled!(r < R, { add_by_lane::<SECOND>(&mut sums[r][v].0[0], weights.1, values[r]) });
        });
    }
}
