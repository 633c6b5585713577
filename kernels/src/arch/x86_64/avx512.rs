//! Sixteen lanes: AVX-512 as Skylake has it.

use std::arch::x86_64::*;

use bytemuck::cast;
use half::f16;

use super::vector;
use crate::arch::intrinsics::{intrinsics, with_features};
use crate::simd::Simd;
use crate::post::Requantize;
use crate::{Isa, Level};

#[derive(Clone, Copy)]
pub struct Avx512(());

vector!(F32(__m512): Add add _mm512_add_ps, Sub sub _mm512_sub_ps, Mul mul _mm512_mul_ps, Div div _mm512_div_ps);
vector!(I32(__m512i): Add add _mm512_add_epi32, Sub sub _mm512_sub_epi32, Mul mul _mm512_mullo_epi32,
    BitAnd bitand _mm512_and_si512, BitOr bitor _mm512_or_si512, BitXor bitxor _mm512_xor_si512);

impl Avx512 {
    /// Gathers the first word of each 128-bit quarter, then the second, and so on. It is its own inverse.
    pub(crate) const BY_QUARTER: [i32; 16] = [0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15];

    #[inline(always)]
    pub fn new(isa: Isa) -> Option<Self> {
        (isa.level() >= Level::Avx512).then_some(Self(()))
    }
}

/// The lanes that a slice covers. A whole vector's mask folds away.
#[inline(always)]
fn mask<T>(slice: &[T]) -> u16 {
    ((1u32 << slice.len().min(16)) - 1) as u16
}

impl Simd for Avx512 {
    const LANES: usize = 16;
    const REGISTERS: usize = 32;
    const MASKED: bool = true;
    type F32 = F32;
    type I32 = I32;
    type Mask = u16;

    #[inline(always)]
    fn enter<R>(self, body: impl FnOnce() -> R) -> R {
        // SAFETY: `self` proves these features.
        unsafe { with_features!("avx512f,avx512bw,avx512dq,avx512vl,bmi2", body) }
    }

    intrinsics! {
        fn splat(value: f32) -> F32 { F32(_mm512_set1_ps(value)) }
        fn splat_int(value: i32) -> I32 { I32(_mm512_set1_epi32(value)) }

        fn load(from: &[f32]) -> F32 { F32(_mm512_maskz_loadu_ps(mask(from), from.as_ptr())) }
        fn load_f16(from: &[f16]) -> F32 {
            F32(_mm512_cvtph_ps(_mm256_maskz_loadu_epi16(mask(from), from.as_ptr().cast())))
        }
        fn load_i8(from: &[i8]) -> I32 { I32(_mm512_cvtepi8_epi32(_mm_maskz_loadu_epi8(mask(from), from.as_ptr()))) }
        fn load_u8(from: &[u8]) -> I32 {
            I32(_mm512_cvtepu8_epi32(_mm_maskz_loadu_epi8(mask(from), from.as_ptr().cast())))
        }
        fn load_i16(from: &[i16]) -> I32 {
            I32(_mm512_cvtepi16_epi32(_mm256_maskz_loadu_epi16(mask(from), from.as_ptr())))
        }
        fn store(value: F32, to: &mut [f32]) { _mm512_mask_storeu_ps(to.as_mut_ptr(), mask(to), value.0) }
        fn store_f16(value: F32, to: &mut [f16]) {
            let halves = _mm512_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(value.0);
            _mm256_mask_storeu_epi16(to.as_mut_ptr().cast(), mask(to), halves)
        }
        fn store_bytes(value: I32, to: &mut [u8]) {
            _mm_mask_storeu_epi8(to.as_mut_ptr().cast(), mask(to), _mm512_cvtepi32_epi8(value.0))
        }
        fn store_i16(value: I32, to: &mut [i16]) {
            _mm256_mask_storeu_epi16(to.as_mut_ptr(), mask(to), _mm512_cvtepi32_epi16(value.0))
        }
        fn store_rounded(rule: Requantize, steps: [F32; 2], to: [&mut [u8]; 2]) {
            // Far too low a value converts to `i32::MIN`, so only the upper bound needs floats.
            let low = rule.clamp.low as i32;
            let high = _mm512_set1_ps(rule.clamp.high);
            let first = _mm512_cvtps_epi32(_mm512_min_ps(steps[0].0, high));
            let second = _mm512_cvtps_epi32(_mm512_min_ps(steps[1].0, high));
            let words = _mm512_subs_epi16(_mm512_packs_epi32(first, second), _mm512_set1_epi16(low as i16));
            let bytes = _mm512_permutexvar_epi32(cast(Avx512::BY_QUARTER), _mm512_packus_epi16(words, words));
            let bytes = _mm256_add_epi8(_mm512_castsi512_si256(bytes), _mm256_set1_epi8((low + rule.zero_point) as i8));
            let halves: [__m128i; 2] = cast(bytes);
            _mm_mask_storeu_epi8(to[0].as_mut_ptr().cast(), mask(to[0]), halves[0]);
            _mm_mask_storeu_epi8(to[1].as_mut_ptr().cast(), mask(to[1]), halves[1]);
        }

        fn mul_add(a: F32, b: F32, c: F32) -> F32 { F32(_mm512_fmadd_ps(a.0, b.0, c.0)) }
        fn min(value: F32, bound: F32) -> F32 { F32(_mm512_min_ps(bound.0, value.0)) }
        fn max(value: F32, bound: F32) -> F32 { F32(_mm512_max_ps(bound.0, value.0)) }
        fn sqrt(value: F32) -> F32 { F32(_mm512_sqrt_ps(value.0)) }
        fn floor(value: F32) -> F32 { F32(_mm512_roundscale_ps::<9>(value.0)) }
        fn sum(value: F32) -> f32 { _mm512_reduce_add_ps(value.0) }

        fn less(a: F32, b: F32) -> u16 { _mm512_cmp_ps_mask::<_CMP_LT_OQ>(a.0, b.0) }
        fn equal(a: F32, b: F32) -> u16 { _mm512_cmp_ps_mask::<_CMP_EQ_OQ>(a.0, b.0) }
        fn mask_bits(mask: u16) -> u32 { mask.into() }
        fn select(mask: u16, then: F32, otherwise: F32) -> F32 { F32(_mm512_mask_blend_ps(mask, otherwise.0, then.0)) }

        fn round_to_int(value: F32) -> I32 { I32(_mm512_cvtps_epi32(value.0)) }
        fn to_float(value: I32) -> F32 { F32(_mm512_cvtepi32_ps(value.0)) }
        fn to_bits(value: F32) -> I32 { I32(_mm512_castps_si512(value.0)) }
        fn with_bits(bits: I32) -> F32 { F32(_mm512_castsi512_ps(bits.0)) }
        fn shift_left(value: I32, bits: u32) -> I32 { I32(_mm512_sll_epi32(value.0, _mm_cvtsi32_si128(bits as i32))) }
        fn shift_right(value: I32, bits: u32) -> I32 { I32(_mm512_sra_epi32(value.0, _mm_cvtsi32_si128(bits as i32))) }
        fn max_int(a: I32, b: I32) -> I32 { I32(_mm512_max_epi32(a.0, b.0)) }
        fn greatest_int(value: I32) -> i32 { _mm512_reduce_max_epi32(value.0) }
        fn shuffle_bytes(bytes: [u8; 16], places: [u8; 16]) -> [u8; 16] {
            cast(_mm_shuffle_epi8(cast(bytes), cast(places)))
        }
        fn dot_pairs(a: I32, b: I32, sum: I32) -> I32 { sum + I32(_mm512_madd_epi16(a.0, b.0)) }
    }
}
