//! Eight lanes: AVX2 with FMA and F16C.

use std::arch::x86_64::*;

use bytemuck::cast;
use half::f16;

use super::vector;
use crate::arch::intrinsics::{intrinsics, with_features};
use crate::simd::{Simd, padded, truncated};
use crate::post::Requantize;
use crate::{Isa, Level};

#[derive(Clone, Copy)]
pub struct Avx2(());

vector!(F32(__m256): Add add _mm256_add_ps, Sub sub _mm256_sub_ps, Mul mul _mm256_mul_ps, Div div _mm256_div_ps);
vector!(I32(__m256i): Add add _mm256_add_epi32, Sub sub _mm256_sub_epi32, Mul mul _mm256_mullo_epi32,
    BitAnd bitand _mm256_and_si256, BitOr bitor _mm256_or_si256, BitXor bitxor _mm256_xor_si256);

impl Avx2 {
    #[inline(always)]
    pub fn new(isa: Isa) -> Option<Self> {
        (isa.level() >= Level::Avx2).then_some(Self(()))
    }

    intrinsics! {
        fn first_lanes(count: usize) -> __m256i {
            _mm256_cmpgt_epi32(_mm256_set1_epi32(count as i32), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7))
        }
        fn narrow(value: __m256i) -> __m128i {
            _mm_packs_epi32(_mm256_castsi256_si128(value), _mm256_extracti128_si256::<1>(value))
        }
    }
}

impl Simd for Avx2 {
    const LANES: usize = 8;
    type F32 = F32;
    type I32 = I32;
    type Mask = F32;

    #[inline(always)]
    fn enter<R>(self, body: impl FnOnce() -> R) -> R {
        // SAFETY: `self` proves these features.
        unsafe { with_features!("avx2,fma,f16c,bmi2", body) }
    }

    intrinsics! {
        fn splat(value: f32) -> F32 { F32(_mm256_set1_ps(value)) }
        fn splat_int(value: i32) -> I32 { I32(_mm256_set1_epi32(value)) }

        fn load(from: &[f32]) -> F32 {
            F32(match from.len() {
                8.. => _mm256_loadu_ps(from.as_ptr()),
                len => _mm256_maskload_ps(from.as_ptr(), Avx2(()).first_lanes(len)),
            })
        }
        fn load_f16(from: &[f16]) -> F32 { F32(_mm256_cvtph_ps(cast(padded::<_, 8>(from)))) }
        fn load_i8(from: &[i8]) -> I32 { I32(_mm256_cvtepi8_epi32(_mm_cvtsi64_si128(cast(padded::<_, 8>(from))))) }
        fn load_u8(from: &[u8]) -> I32 { I32(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(cast(padded::<_, 8>(from))))) }
        fn load_i16(from: &[i16]) -> I32 { I32(_mm256_cvtepi16_epi32(cast(padded::<_, 8>(from)))) }
        // Masked stores are slow on AMD.
        fn store(value: F32, to: &mut [f32]) { truncated::<_, 8>(cast(value.0), to) }
        fn store_f16(value: F32, to: &mut [f16]) {
            truncated::<_, 8>(cast(_mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(value.0)), to)
        }
        fn store_bytes(value: I32, to: &mut [u8]) {
            let words = Avx2(()).narrow(value.0);
            let bytes = _mm_shuffle_epi8(words, _mm_set1_epi64x(0x0e0c_0a08_0604_0200));
            truncated(_mm_cvtsi128_si64(bytes).to_le_bytes(), to)
        }
        fn store_i16(value: I32, to: &mut [i16]) { truncated::<_, 8>(cast(Avx2(()).narrow(value.0)), to) }
        fn store_rounded(rule: Requantize, steps: [F32; 2], to: [&mut [u8]; 2]) {
            // Far too low a value converts to `i32::MIN`, so only the upper bound needs floats.
            let high = _mm256_set1_ps(rule.clamp.high);
            let first = _mm256_cvtps_epi32(_mm256_min_ps(steps[0].0, high));
            let second = _mm256_cvtps_epi32(_mm256_min_ps(steps[1].0, high));
            let low = _mm256_set1_epi16(rule.clamp.low as i16);
            let words = _mm256_max_epi16(_mm256_packs_epi32(first, second), low);
            let words = _mm256_add_epi16(words, _mm256_set1_epi16(rule.zero_point as i16));
            let bytes = _mm256_shuffle_epi8(words, _mm256_set1_epi64x(0x0e0c_0a08_0604_0200));
            let bytes = _mm_unpacklo_epi32(_mm256_castsi256_si128(bytes), _mm256_extracti128_si256::<1>(bytes));
            let halves: [f64; 2] = cast(bytes);
            truncated(halves[0].to_ne_bytes(), to[0]);
            truncated(halves[1].to_ne_bytes(), to[1]);
        }

        fn mul_add(a: F32, b: F32, c: F32) -> F32 { F32(_mm256_fmadd_ps(a.0, b.0, c.0)) }
        fn min(value: F32, bound: F32) -> F32 { F32(_mm256_min_ps(bound.0, value.0)) }
        fn max(value: F32, bound: F32) -> F32 { F32(_mm256_max_ps(bound.0, value.0)) }
        fn sqrt(value: F32) -> F32 { F32(_mm256_sqrt_ps(value.0)) }
        fn floor(value: F32) -> F32 { F32(_mm256_floor_ps(value.0)) }
        fn sum(value: F32) -> f32 {
            let four = _mm_add_ps(_mm256_castps256_ps128(value.0), _mm256_extractf128_ps::<1>(value.0));
            let two = _mm_add_ps(four, _mm_movehl_ps(four, four));
            _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)))
        }

        fn less(a: F32, b: F32) -> F32 { F32(_mm256_cmp_ps::<_CMP_LT_OQ>(a.0, b.0)) }
        fn equal(a: F32, b: F32) -> F32 { F32(_mm256_cmp_ps::<_CMP_EQ_OQ>(a.0, b.0)) }
        fn mask_bits(mask: F32) -> u32 { _mm256_movemask_ps(mask.0) as u32 }
        fn select(mask: F32, then: F32, otherwise: F32) -> F32 { F32(_mm256_blendv_ps(otherwise.0, then.0, mask.0)) }

        fn round_to_int(value: F32) -> I32 { I32(_mm256_cvtps_epi32(value.0)) }
        fn to_float(value: I32) -> F32 { F32(_mm256_cvtepi32_ps(value.0)) }
        fn to_bits(value: F32) -> I32 { I32(_mm256_castps_si256(value.0)) }
        fn with_bits(bits: I32) -> F32 { F32(_mm256_castsi256_ps(bits.0)) }
        fn shift_left(value: I32, bits: u32) -> I32 { I32(_mm256_sll_epi32(value.0, _mm_cvtsi32_si128(bits as i32))) }
        fn shift_right(value: I32, bits: u32) -> I32 { I32(_mm256_sra_epi32(value.0, _mm_cvtsi32_si128(bits as i32))) }
        fn max_int(a: I32, b: I32) -> I32 { I32(_mm256_max_epi32(a.0, b.0)) }
        fn greatest_int(value: I32) -> i32 {
            let four = _mm_max_epi32(_mm256_castsi256_si128(value.0), _mm256_extracti128_si256::<1>(value.0));
            let two = _mm_max_epi32(four, _mm_unpackhi_epi64(four, four));
            _mm_cvtsi128_si32(_mm_max_epi32(two, _mm_srli_epi64::<32>(two)))
        }
        fn shuffle_bytes(bytes: [u8; 16], places: [u8; 16]) -> [u8; 16] {
            cast(_mm_shuffle_epi8(cast(bytes), cast(places)))
        }
        fn dot_pairs(a: I32, b: I32, sum: I32) -> I32 { sum + I32(_mm256_madd_epi16(a.0, b.0)) }
    }
}
