//! Tiles for AVX2 and AVX-512, with and without VNNI.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::avx2::I32;
use super::{Avx2, Avx512, avx512};
use crate::arch::intrinsics::with_features;
use crate::arch::portable_gemm;
use crate::gemm::mac::{Floats, Flush, Ints, Lanes, Mac, Pairs, Word};
use crate::gemm::microkernel::{Microkernel, Reader, Scheme, Tiles, built, tiles};
use crate::gemm::nibbles::Blocks;
use crate::gemm::pack::{Halves, OffsetPairs, Quads, ScaledBytes, Singles, SymmetricPairs};
use crate::post::Requantize;
use crate::simd::{MOST_LANES, Simd};
use crate::{Isa, Level};

const FLOATS: Tiles<Floats<Avx2>> = tiles!("f32 6x16 avx2", Floats<Avx2>, [6 4 3 2 1], [1 2]);
const PAIRS: Tiles<Pairs<Avx2, false>> = tiles!("i16 6x16 avx2", Pairs<Avx2, false>, [6 4 2 1], [1 2]);
const WIDE: Tiles<Pairs<Avx2, true>> = tiles!("wide 5x16 avx2", Pairs<Avx2, true>, [5 1], [1 2]);
const QUADS: Tiles<QuadsAvxVnni> = tiles!("i8 6x16 avxvnni", QuadsAvxVnni, [6 3 1], [1 2]);
const FLOATS_512: Tiles<Floats<Avx512>> = tiles!("f32 8x32 avx512", Floats<Avx512>, [8 6 4 3 2 1], [1 2]);
const PAIRS_512: Tiles<Pairs<Avx512, false>> = tiles!("i16 8x32 avx512", Pairs<Avx512, false>, [8 3 1], [1 2]);
const QUADS_512: Tiles<QuadsAvx512Vnni> = tiles!("i8 8x32 avx512vnni", QuadsAvx512Vnni, [8 4 3 2 1], [1 2]);
const FLOAT_ROW: Tiles<Floats<Avx512>> = tiles!("f32 1x64 avx512", Floats<Avx512>, [1], [1 2 3 4]);
const QUAD_ROW: Tiles<QuadsAvx512Vnni> = tiles!("i8 1x64 avx512vnni", QuadsAvx512Vnni, [1], [1 2 3 4]);

static ROWS: [Option<Microkernel>; 24] = built([
    FLOAT_ROW.for_one_row::<Singles>(Scheme::F32),
    FLOAT_ROW.for_one_row::<Halves>(Scheme::F16),
    FLOAT_ROW.for_one_row::<ScaledBytes>(Scheme::WeightOnly),
    QUAD_ROW.for_one_row::<Quads>(Scheme::Int8),
    QUAD_ROW.for_one_row::<Quads>(Scheme::Uint8),
    Microkernel {
        dot: Blocks::dot::<NibblesAvx512Vnni>,
        ..tiles!("i4 1x64 avx512vnni", CompactAvx512Vnni, [1], [1 2 3 4]).for_one_row::<Blocks>(Scheme::Int4)
    },
    QUADS_512.row::<Quads>(Scheme::Int8),
    QUADS_512.row::<Quads>(Scheme::Uint8),
    tiles!("i4 6x32 avx512vnni", NibblesAvx512Vnni, [6 4 1], [1 2]).row::<Blocks>(Scheme::Int4),
    FLOATS_512.row::<Singles>(Scheme::F32),
    FLOATS_512.row::<Halves>(Scheme::F16),
    FLOATS_512.row::<ScaledBytes>(Scheme::WeightOnly),
    Microkernel { dot: SymmetricPairs::dot::<Pairs<Avx2, false>>, ..PAIRS_512.row::<SymmetricPairs>(Scheme::Int8) },
    Microkernel { dot: OffsetPairs::dot::<Pairs<Avx2, false>>, ..PAIRS_512.row::<OffsetPairs>(Scheme::Uint8) },
    QUADS.row::<Quads>(Scheme::Int8),
    QUADS.row::<Quads>(Scheme::Uint8),
    FLOATS.row::<Singles>(Scheme::F32),
    FLOATS.row::<Halves>(Scheme::F16),
    FLOATS.row::<ScaledBytes>(Scheme::WeightOnly),
    PAIRS.row::<SymmetricPairs>(Scheme::Int8),
    PAIRS.row::<OffsetPairs>(Scheme::Uint8),
    WIDE.row::<SymmetricPairs>(Scheme::WideInt8),
    WIDE.row::<OffsetPairs>(Scheme::WideUint8),
    tiles!("i4 4x16 avx2", NibblesAvx2, [4 1], [1 2]).row::<Blocks>(Scheme::Int4),
]);

pub(crate) fn microkernels() -> impl Iterator<Item = &'static Microkernel> {
    ROWS.iter().chain(&portable_gemm::ROWS).flatten()
}

/// A nibble's value, by table lookup.
const NIBBLES: [i8; 16] = [0, 1, 2, 3, 4, 5, 6, 7, -8, -7, -6, -5, -4, -3, -2, -1];

/// Defines a [`Mac`] on unsigned by signed bytes, from the features that it needs and its instructions.
macro_rules! quads {
    ($name:ident($simd:ident, $levels:pat, $features:literal), $flush:ident,
     |$a:ident, $w:ident, $sums:ident| $mac:expr, settled by $settle:expr $(, compact: $compact:literal)?) => {
        #[derive(Clone, Copy)]
        struct $name($simd);

        impl Mac for $name {
            type S = $simd;
            const WORD: Word = Word::Quad { offset: 128 };
            const FLUSH: Flush = Flush::$flush;
            const NARROW: bool = $settle == 16;
            $(const COMPACT: bool = $compact;)?

            #[inline(always)]
            fn of(isa: Isa) -> Option<Self> {
                $simd::new(isa).filter(|_| matches!(isa.level(), $levels)).map(Self)
            }

            #[inline(always)]
            fn simd(self) -> $simd {
                self.0
            }

            #[inline(always)]
            fn enter<T>(self, body: impl FnOnce() -> T) -> T {
                // SAFETY: `self` proves these features.
                unsafe { with_features!($features, body) }
            }

            #[inline(always)]
            fn mac(self, a: Ints<Self>, w: Ints<Self>, mut sums: Ints<Self>) -> Ints<Self> {
                let $a = a.0;
                let $w = w.0;
                let $sums = sums.0;
                // SAFETY: `self` proves the instructions.
                sums.0 = unsafe { $mac };
                sums
            }

            #[inline(always)]
            fn settle(self, sums: Ints<Self>) -> Ints<Self> {
                let s = self.0;
                if Self::NARROW { s.dot_pairs(sums, s.splat_int(0x1_0001), s.splat_int(0)) } else { sums }
            }
        }
    };
}

// Sixteen products of a byte and a nibble fit 16 bits, so this never saturates.
quads!(NibblesAvx2(Avx2, _, "avx2,fma,f16c,bmi2"), Blocks,
    |a, w, sums| _mm256_add_epi16(sums, _mm256_maddubs_epi16(a, w)), settled by 16);
quads!(QuadsAvxVnni(Avx2, Level::AvxVnni, "avx2,fma,f16c,bmi2,avxvnni"), Never,
    |a, w, sums| _mm256_dpbusd_avx_epi32(sums, a, w), settled by 32);
quads!(QuadsAvx512Vnni(Avx512, Level::Avx512Vnni, "avx512f,avx512bw,avx512dq,avx512vl,bmi2,avx512vnni"), Never,
    |a, w, sums| _mm512_dpbusd_epi32(sums, a, w), settled by 32);
quads!(NibblesAvx512Vnni(Avx512, Level::Avx512Vnni, "avx512f,avx512bw,avx512dq,avx512vl,bmi2,avx512vnni"), Blocks,
    |a, w, sums| _mm512_dpbusd_epi32(sums, a, w), settled by 32);
quads!(CompactAvx512Vnni(Avx512, Level::Avx512Vnni, "avx512f,avx512bw,avx512dq,avx512vl,bmi2,avx512vnni"), Blocks,
    |a, w, sums| _mm512_dpbusd_epi32(sums, a, w), settled by 32, compact: true);

/// Transposes the words of four vectors within each 128-bit lane.
macro_rules! transpose_fours {
    ($vectors:expr, $first:expr, $low32:ident, $high32:ident, $low64:ident, $high64:ident) => {{
        let [a, b, c, d] =
            [$vectors[$first].0, $vectors[$first + 1].0, $vectors[$first + 2].0, $vectors[$first + 3].0];
        let ab_low = $low32(a, b);
        let ab_high = $high32(a, b);
        let cd_low = $low32(c, d);
        let cd_high = $high32(c, d);
        [$low64(ab_low, cd_low), $high64(ab_low, cd_low), $low64(ab_high, cd_high), $high64(ab_high, cd_high)]
    }};
}

impl Lanes for Avx2 {
    // With one word, the loop's own instructions would be a fifth of a turn.
    const TWO_WORDS: bool = true;

    #[inline(always)]
    fn of(isa: Isa) -> Option<Self> {
        Self::new(isa)
    }

    #[inline(always)]
    fn transpose(self, vectors: &mut [Self::I32; MOST_LANES]) {
        // SAFETY: `self` proves the instructions, as in the methods below.
        unsafe {
            let mut fours = [[vectors[0].0; 4]; 2];
            for (at, four) in fours.iter_mut().enumerate() {
                *four = transpose_fours!(
                    vectors,
                    4 * at,
                    _mm256_unpacklo_epi32,
                    _mm256_unpackhi_epi32,
                    _mm256_unpacklo_epi64,
                    _mm256_unpackhi_epi64
                );
            }
            for at in 0..4 {
                vectors[at].0 = _mm256_permute2x128_si256::<0x20>(fours[0][at], fours[1][at]);
                vectors[at + 4].0 = _mm256_permute2x128_si256::<0x31>(fours[0][at], fours[1][at]);
            }
        }
    }

    #[inline(always)]
    fn add_pairs(self, mut a: Self::I32, b: Self::I32, factor: i16) -> Self::I32 {
        // SAFETY: as above.
        a.0 = unsafe { _mm256_add_epi16(a.0, _mm256_mullo_epi16(b.0, _mm256_set1_epi16(factor))) };
        a
    }

    #[inline(always)]
    fn load_fours(self, from: &[u8]) -> [Self::I32; 4] {
        let vectors = [
            self.load_words(from),
            self.load_words(&from[32..]),
            self.load_words(&from[64..]),
            self.load_words(&from[96..]),
        ];
        // SAFETY: as above.
        let [a, b, c, d] = unsafe {
            transpose_fours!(vectors, 0, _mm256_unpacklo_epi32, _mm256_unpackhi_epi32, _mm256_unpacklo_epi64, _mm256_unpackhi_epi64)
        };
        [I32(a), I32(b), I32(c), I32(d)]
    }

    #[inline(always)]
    fn load_pairs(self, from: &[u8]) -> Self::I32 {
        let mut pairs = self.splat_int(0);
        // SAFETY: as above.
        pairs.0 = unsafe { _mm256_cvtepi8_epi16(bytemuck::pod_read_unaligned(&from[..16])) };
        pairs
    }

    #[inline(always)]
    fn split_nibbles(self, words: Self::I32) -> [Self::I32; 2] {
        let mask = self.splat_int(0x0f0f_0f0f);
        let mut halves = [words & mask, self.shift_right(words, 4) & mask];
        for half in &mut halves {
            // SAFETY: as above.
            half.0 = unsafe { _mm256_shuffle_epi8(cast([NIBBLES; 2]), half.0) };
        }
        halves
    }

    #[inline(always)]
    fn load_apart(self, from: &[f32]) -> [Self::F32; 2] {
        let [mut a, mut b] = [self.load(&from[..8]), self.load(&from[8..16])];
        // SAFETY: as above.
        unsafe {
            let low = _mm256_permute2f128_ps::<0x20>(a.0, b.0);
            let high = _mm256_permute2f128_ps::<0x31>(a.0, b.0);
            a.0 = _mm256_shuffle_ps::<0x88>(low, high);
            b.0 = _mm256_shuffle_ps::<0xdd>(low, high);
        }
        [a, b]
    }

    #[inline(always)]
    fn load_unsigned_pairs(self, from: &[u8]) -> I32 {
        // SAFETY: as above.
        I32(unsafe { _mm256_cvtepu8_epi16(bytemuck::pod_read_unaligned(&from[..16])) })
    }

    #[inline(always)]
    fn fold_each(self, vectors: [I32; MOST_LANES], add: impl Fn(I32, I32) -> I32) -> I32 {
        let [mut twos, mut fours] = [[vectors[0]; 4]; 2];
        // SAFETY: as above.
        unsafe {
            for at in 0..4 {
                let [a, b] = [vectors[2 * at].0, vectors[2 * at + 1].0];
                twos[at] = add(I32(_mm256_unpacklo_epi32(a, b)), I32(_mm256_unpackhi_epi32(a, b)));
            }
            for at in 0..2 {
                let [a, b] = [twos[2 * at].0, twos[2 * at + 1].0];
                fours[at] = add(I32(_mm256_unpacklo_epi64(a, b)), I32(_mm256_unpackhi_epi64(a, b)));
            }
            let [a, b] = [fours[0].0, fours[1].0];
            add(I32(_mm256_blend_epi32::<0xf0>(a, b)), I32(_mm256_permute2x128_si256::<0x21>(a, b)))
        }
    }

    #[inline(always)]
    fn permute(self, vector: I32, places: I32) -> I32 {
        // SAFETY: as above.
        I32(unsafe { _mm256_permutevar8x32_epi32(vector.0, places.0) })
    }

    /// Packing saturates, which takes the place of the lower clamp.
    #[inline(always)]
    fn store_byte_rows(self, steps: [[Self::F32; 2]; 2], rule: Requantize, [top, bottom]: [&mut [u8]; 2]) {
        let low = rule.clamp.low as i32;
        let high = self.splat(rule.clamp.high);
        // SAFETY: as above.
        unsafe {
            let mut shorts = [_mm256_setzero_si256(); 2];
            for (shorts, [left, right]) in shorts.iter_mut().zip(steps) {
                let left = self.min(left, high);
                let right = self.min(right, high);
                let packed = _mm256_packs_epi32(self.round_to_int(left).0, self.round_to_int(right).0);
                *shorts = _mm256_subs_epi16(packed, _mm256_set1_epi16(low as i16));
            }
            let bytes = _mm256_packus_epi16(shorts[0], shorts[1]);
            let bytes = _mm256_add_epi8(bytes, _mm256_set1_epi8((low + rule.zero_point) as i8));
            let rows: [[u8; 16]; 2] =
                cast(_mm256_permutevar8x32_epi32(bytes, cast([0, 4, 1, 5, 2, 6, 3, 7])));
            top[..16].copy_from_slice(&rows[0]);
            bottom[..16].copy_from_slice(&rows[1]);
        }
    }
}

impl Lanes for Avx512 {
    #[inline(always)]
    fn of(isa: Isa) -> Option<Self> {
        Self::new(isa)
    }

    #[inline(always)]
    fn transpose(self, vectors: &mut [Self::I32; MOST_LANES]) {
        // SAFETY: `self` proves the instructions, as in the methods below.
        unsafe {
            let mut fours = [[vectors[0].0; 4]; 4];
            for (at, four) in fours.iter_mut().enumerate() {
                *four = transpose_fours!(
                    vectors,
                    4 * at,
                    _mm512_unpacklo_epi32,
                    _mm512_unpackhi_epi32,
                    _mm512_unpacklo_epi64,
                    _mm512_unpackhi_epi64
                );
            }
            for at in 0..4 {
                let [a, b, c, d] = [fours[0][at], fours[1][at], fours[2][at], fours[3][at]];
                let ab_even = _mm512_shuffle_i32x4::<0x88>(a, b);
                let ab_odd = _mm512_shuffle_i32x4::<0xdd>(a, b);
                let cd_even = _mm512_shuffle_i32x4::<0x88>(c, d);
                let cd_odd = _mm512_shuffle_i32x4::<0xdd>(c, d);
                vectors[at].0 = _mm512_shuffle_i32x4::<0x88>(ab_even, cd_even);
                vectors[at + 4].0 = _mm512_shuffle_i32x4::<0x88>(ab_odd, cd_odd);
                vectors[at + 8].0 = _mm512_shuffle_i32x4::<0xdd>(ab_even, cd_even);
                vectors[at + 12].0 = _mm512_shuffle_i32x4::<0xdd>(ab_odd, cd_odd);
            }
        }
    }

    #[inline(always)]
    fn add_pairs(self, mut a: Self::I32, b: Self::I32, factor: i16) -> Self::I32 {
        // SAFETY: as above.
        a.0 = unsafe { _mm512_add_epi16(a.0, _mm512_mullo_epi16(b.0, _mm512_set1_epi16(factor))) };
        a
    }

    #[inline(always)]
    fn load_fours(self, from: &[u8]) -> [Self::I32; 4] {
        let vectors = [
            self.load_words(from),
            self.load_words(&from[64..]),
            self.load_words(&from[128..]),
            self.load_words(&from[192..]),
        ];
        // SAFETY: as above.
        let [a, b, c, d] = unsafe {
            transpose_fours!(vectors, 0, _mm512_unpacklo_epi32, _mm512_unpackhi_epi32, _mm512_unpacklo_epi64, _mm512_unpackhi_epi64)
        };
        [avx512::I32(a), avx512::I32(b), avx512::I32(c), avx512::I32(d)]
    }

    #[inline(always)]
    fn load_pairs(self, from: &[u8]) -> Self::I32 {
        let mut pairs = self.splat_int(0);
        // SAFETY: as above.
        pairs.0 = unsafe { _mm512_cvtepi8_epi16(bytemuck::pod_read_unaligned(&from[..32])) };
        pairs
    }

    #[inline(always)]
    fn split_nibbles(self, words: Self::I32) -> [Self::I32; 2] {
        let mask = self.splat_int(0x0f0f_0f0f);
        let mut halves = [words & mask, self.shift_right(words, 4) & mask];
        for half in &mut halves {
            // SAFETY: as above.
            half.0 = unsafe { _mm512_shuffle_epi8(_mm512_broadcast_i32x4(cast(NIBBLES)), half.0) };
        }
        halves
    }

    #[inline(always)]
    fn load_apart(self, from: &[f32]) -> [Self::F32; 2] {
        const EVENS: [i32; 16] = [0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30];
        let [a, b] = [self.load(&from[..16]).0, self.load(&from[16..32]).0];
        let evens = self.load_i32(&EVENS);
        let odds = evens + self.splat_int(1);
        // SAFETY: as above.
        unsafe { [avx512::F32(_mm512_permutex2var_ps(a, evens.0, b)), avx512::F32(_mm512_permutex2var_ps(a, odds.0, b))] }
    }

    #[inline(always)]
    fn fold_each(self, vectors: [Self::I32; MOST_LANES], add: impl Fn(Self::I32, Self::I32) -> Self::I32) -> Self::I32 {
        let mut folded = vectors;
        macro_rules! halve {
            ($count:literal, $low:expr, $high:expr) => {
                for at in 0..$count {
                    let [a, b] = [folded[2 * at].0, folded[2 * at + 1].0];
                    // SAFETY: as above.
                    folded[at] = unsafe { add(avx512::I32($low(a, b)), avx512::I32($high(a, b))) };
                }
            };
        }
        halve!(8, _mm512_unpacklo_epi32, _mm512_unpackhi_epi32);
        halve!(4, _mm512_unpacklo_epi64, _mm512_unpackhi_epi64);
        halve!(2, _mm512_shuffle_i32x4::<0x88>, _mm512_shuffle_i32x4::<0xdd>);
        halve!(1, _mm512_shuffle_i32x4::<0x88>, _mm512_shuffle_i32x4::<0xdd>);
        folded[0]
    }

    #[inline(always)]
    fn permute(self, mut vector: Self::I32, places: Self::I32) -> Self::I32 {
        // SAFETY: as above.
        vector.0 = unsafe { _mm512_permutexvar_epi32(places.0, vector.0) };
        vector
    }

    /// As for AVX2.
    #[inline(always)]
    fn store_byte_rows(self, steps: [[Self::F32; 2]; 2], rule: Requantize, [top, bottom]: [&mut [u8]; 2]) {
        let low = rule.clamp.low as i32;
        let high = self.splat(rule.clamp.high);
        // SAFETY: as above.
        unsafe {
            let mut shorts = [_mm512_setzero_si512(); 2];
            for (shorts, [left, right]) in shorts.iter_mut().zip(steps) {
                let left = self.min(left, high);
                let right = self.min(right, high);
                let packed = _mm512_packs_epi32(self.round_to_int(left).0, self.round_to_int(right).0);
                *shorts = _mm512_subs_epi16(packed, _mm512_set1_epi16(low as i16));
            }
            let bytes = _mm512_packus_epi16(shorts[0], shorts[1]);
            let bytes = _mm512_add_epi8(bytes, _mm512_set1_epi8((low + rule.zero_point) as i8));
            let rows: [[u8; 32]; 2] = cast(_mm512_permutexvar_epi32(cast(Avx512::BY_QUARTER), bytes));
            top[..32].copy_from_slice(&rows[0]);
            bottom[..32].copy_from_slice(&rows[1]);
        }
    }
}
