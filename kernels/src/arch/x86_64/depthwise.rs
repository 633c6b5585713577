//! Two rows at a time, as 16-bit pairs, or four with VNNI.

use std::arch::x86_64::*;

use bytemuck::{cast, pod_read_unaligned};

use crate::depthwise::bytes::{Kernel, Products, Word};
use crate::parts::Part;
use super::{Avx2, Avx512, avx2, avx512};
use crate::arch::intrinsics::{intrinsics, with_features};
use crate::simd::{Simd, unrolled};
use crate::window::Window;
use crate::{Isa, Level};

pub(crate) fn byte_depthwise(isa: Isa, signed: bool, window: &Window) -> Option<Kernel> {
    match (isa.lanes(), signed) {
        (16, true) if isa.level() == Level::Avx512Vnni => Kernel::with::<Quads>(window),
        (16, true) => Kernel::with::<Pairs<Avx512, true>>(window),
        (16, false) => Kernel::with::<Pairs<Avx512, false>>(window),
        (8, true) => Kernel::with::<Pairs<Avx2, true>>(window),
        (8, false) => Kernel::with::<Pairs<Avx2, false>>(window),
        _ => None,
    }
}

trait Widening: Simd {
    const NEW: fn(Isa) -> Option<Self>;

    /// Interleaves a vector of bytes from each of two rows, as 16-bit values.
    fn widened_pairs(self, signed: bool, low: &[u8], high: &[u8]) -> Self::I32;
}

impl Widening for Avx2 {
    const NEW: fn(Isa) -> Option<Self> = Self::new;

    intrinsics! {
        fn widened_pairs(signed: bool, low: &[u8], high: &[u8]) -> avx2::I32 {
            let row = |bytes: &[u8]| cast([pod_read_unaligned::<u64>(&bytes[..8]), 0]);
            let bytes = _mm_unpacklo_epi8(row(low), row(high));
            avx2::I32(if signed { _mm256_cvtepi8_epi16(bytes) } else { _mm256_cvtepu8_epi16(bytes) })
        }
    }
}

impl Widening for Avx512 {
    const NEW: fn(Isa) -> Option<Self> = Self::new;

    intrinsics! {
        fn widened_pairs(signed: bool, low: &[u8], high: &[u8]) -> avx512::I32 {
            let low = pod_read_unaligned(&low[..16]);
            let high = pod_read_unaligned(&high[..16]);
            let bytes = _mm256_set_m128i(_mm_unpackhi_epi8(low, high), _mm_unpacklo_epi8(low, high));
            avx512::I32(if signed { _mm512_cvtepi8_epi16(bytes) } else { _mm512_cvtepu8_epi16(bytes) })
        }
    }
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

impl<S: Widening, const SIGNED: bool> Products for Pairs<S, SIGNED> {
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
            [low, high] => self.0.widened_pairs(SIGNED, low, high),
            _ => self.load(rows[0]),
        }
    }

    #[inline(always)]
    fn weights(self, rows: &[&[u8]], zero_point: u8) -> S::I32 {
        let zero_point = self.0.splat_int(if SIGNED { 0 } else { zero_point.into() });
        self.pair(self.load(rows[0]) - zero_point, self.load(rows[1]) - zero_point)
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
