//! Two rows at a time, as 16-bit pairs, or four with VNNI.

use std::arch::x86_64::*;

use bytemuck::{cast, pod_read_unaligned};

use crate::depthwise::sliding::{Products, SlidingWindow, Word};
use crate::parts::Part;
use super::{Avx2, Avx512};
use crate::arch::intrinsics::with_features;
use crate::simd::{Simd, unrolled};
use crate::window::Axis;
use crate::{Isa, Level};

pub(crate) fn sliding_window(isa: Isa, signed: bool, x: Axis) -> Option<SlidingWindow> {
    match (isa.lanes(), signed) {
        (16, true) if isa.level() == Level::Avx512Vnni => SlidingWindow::with::<Quads>(x),
        (16, true) => SlidingWindow::with::<Pairs<Avx512, true>>(x),
        (16, false) => SlidingWindow::with::<Pairs<Avx512, false>>(x),
        (8, true) => SlidingWindow::with::<Pairs<Avx2, true>>(x),
        (8, false) => SlidingWindow::with::<Pairs<Avx2, false>>(x),
        _ => None,
    }
}

trait Detected: Simd {
    const NEW: fn(Isa) -> Option<Self>;
}

impl Detected for Avx2 {
    const NEW: fn(Isa) -> Option<Self> = Self::new;
}

impl Detected for Avx512 {
    const NEW: fn(Isa) -> Option<Self> = Self::new;
}

#[derive(Clone, Copy)]
struct Pairs<S, const SIGNED: bool>(S);

impl<S: Simd, const SIGNED: bool> Pairs<S, SIGNED> {
    #[inline(always)]
    fn load(self, row: &[u8]) -> S::I32 {
        if SIGNED { self.0.load_i8(bytemuck::cast_slice(row)) } else { self.0.load_u8(row) }
    }

    #[inline(always)]
    fn pair(self, low: S::I32, high: S::I32) -> S::I32 {
        low & self.0.splat_int(0xffff) | self.0.shift_left(high, 16)
    }
}

impl<S: Detected, const SIGNED: bool> Products for Pairs<S, SIGNED> {
    type S = S;
    const ROWS: usize = 2;
    const PART: Part = if SIGNED { Part::DepthwiseInt8 } else { Part::DepthwiseUint8 };

    #[inline(always)]
    fn enter(isa: Isa, body: impl FnOnce(Self)) {
        let s = S::NEW(isa).expect("the level that chose the kernel");
        s.enter(
            #[inline(always)]
            || body(Self(s)),
        );
    }

    #[inline(always)]
    fn simd(self) -> S {
        self.0
    }

    #[inline(always)]
    fn inputs(self, rows: &[&[u8]]) -> S::I32 {
        match *rows {
            [low, high] => self.pair(self.load(low), self.load(high)),
            _ => self.load(rows[0]),
        }
    }

    #[inline(always)]
    fn weights(self, rows: &[&[u8]], zero_point: u8) -> S::I32 {
        let zero_point = self.0.splat_int(if SIGNED { 0 } else { zero_point.into() });
        let high = if let [_, high] = *rows { self.load(high) - zero_point } else { self.0.splat_int(0) };
        self.pair(self.load(rows[0]) - zero_point, high)
    }

    #[inline(always)]
    fn dot(self, inputs: S::I32, weights: S::I32, sum: S::I32) -> S::I32 {
        self.0.dot_pairs(inputs, weights, sum)
    }
}

/// For signed bytes. The instruction wants its inputs unsigned, and the bias makes up for their offset.
#[derive(Clone, Copy)]
struct Quads(Avx512);

impl Quads {
    /// Interleaves four rows, with zeros for the missing ones.
    #[inline(always)]
    fn interleaved(self, rows: &[&[u8]]) -> Word<Self> {
        let row = |index: usize| pod_read_unaligned(&rows[index][..16]);
        let mut word = self.0.splat_int(0);
        if let [only] = *rows {
            return self.0.load_u8(only);
        }
        // SAFETY: `self` proves the instructions.
        unsafe {
            let mut quarters = _mm512_zextsi128_si512(row(0));
            unrolled!(index < 3, {
                if index + 1 < rows.len() {
                    quarters = _mm512_mask_broadcast_i32x4(quarters, 0xf0 << (4 * index), row(index + 1));
                }
            });
            let order = _mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
            let words = _mm512_permutexvar_epi32(cast(Avx512::BY_QUARTER), quarters);
            word.0 = _mm512_shuffle_epi8(words, _mm512_broadcast_i32x4(order));
        }
        word
    }
}

impl Products for Quads {
    type S = Avx512;
    const ROWS: usize = 4;
    const PART: Part = Part::DepthwiseInt8;

    #[inline(always)]
    fn enter(isa: Isa, body: impl FnOnce(Self)) {
        let s = Avx512::new(isa).filter(|_| isa.level() == Level::Avx512Vnni);
        let this = Self(s.expect("the level that chose the kernel"));
        // SAFETY: `this` proves these features.
        unsafe {
            with_features!(
                "avx512f,avx512bw,avx512dq,avx512vl,bmi2,avx512vnni",
                #[inline(always)]
                || body(this)
            );
        }
    }

    #[inline(always)]
    fn simd(self) -> Avx512 {
        self.0
    }

    #[inline(always)]
    fn inputs(self, rows: &[&[u8]]) -> Word<Self> {
        self.interleaved(rows) ^ self.0.splat_int(i32::from_ne_bytes([0x80; 4]))
    }

    #[inline(always)]
    fn weights(self, rows: &[&[u8]], _zero_point: u8) -> Word<Self> {
        self.interleaved(rows)
    }

    #[inline(always)]
    fn dot(self, inputs: Word<Self>, weights: Word<Self>, mut sum: Word<Self>) -> Word<Self> {
        // SAFETY: `self` proves the instruction.
        sum.0 = unsafe { _mm512_dpbusd_epi32(sum.0, inputs.0, weights.0) };
        sum
    }
}
