//! Transposes in SSE2 and AVX2 registers.

use std::arch::x86_64::*;

use super::Avx2;
use crate::Isa;
use crate::arch::transpose::{register, transpose_with};
use crate::copy::Block;
use crate::simd::Simd;

/// Whether it took the block. `from` starts at its first element.
pub(crate) fn transpose(isa: Isa, block: Block, from: &[u8], to: &mut [u8]) -> bool {
    match Avx2::new(isa).filter(|_| block.columns.len * block.run >= size_of::<__m256i>()) {
        Some(s) => s.enter(
            #[inline(always)]
            // SAFETY: `s` proves AVX2.
            || unsafe { transpose_with::<__m256i>(block, from, to) },
        ),
        // SAFETY: every x86-64 CPU has SSE2.
        None => unsafe { transpose_with::<__m128i>(block, from, to) },
    }
}

register!(
    __m128i, 1, |from, _apart| _mm_loadu_si128(from.cast()), |value, to| _mm_storeu_si128(to.cast(), value),
    1 => _mm_unpacklo_epi8 _mm_unpackhi_epi8, 2 => _mm_unpacklo_epi16 _mm_unpackhi_epi16,
    4 => _mm_unpacklo_epi32 _mm_unpackhi_epi32, _ => _mm_unpacklo_epi64 _mm_unpackhi_epi64
);

register!(
    __m256i, 2, |from, apart| _mm256_loadu2_m128i(from.add(apart).cast(), from.cast()),
    |value, to| _mm256_storeu_si256(to.cast(), value),
    1 => _mm256_unpacklo_epi8 _mm256_unpackhi_epi8, 2 => _mm256_unpacklo_epi16 _mm256_unpackhi_epi16,
    4 => _mm256_unpacklo_epi32 _mm256_unpackhi_epi32, _ => _mm256_unpacklo_epi64 _mm256_unpackhi_epi64
);
