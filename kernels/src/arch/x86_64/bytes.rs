//! The byte kernels for AVX2 and later.

use std::arch::x86_64::*;
use std::array::from_fn;

use bytemuck::cast;

use crate::elementwise::Operand;
use crate::elementwise::bytes::{Add, Block, Mul, Range, each_block, each_block_of};
use crate::{Isa, Level};

/// Proves that the CPU has AVX2.
#[derive(Clone, Copy)]
pub(crate) struct ByteKernels(Isa);

impl ByteKernels {
    pub fn new(isa: Isa) -> Option<Self> {
        (isa.level() >= Level::Avx2).then_some(Self(isa))
    }

    pub fn look_up(self, table: &PreparedTable, operand: Operand, out: &mut [u8]) {
        // Only the first CPUs with VNNI lack VBMI, so it has no level of its own.
        if self.0.level() == Level::Avx512Vnni && is_x86_feature_detected!("avx512vbmi") {
            // SAFETY: the level proves the rest of AVX-512.
            return unsafe { permute(table.entries, operand, out) };
        }
        // SAFETY: `self` proves AVX2.
        unsafe { look_up(&table.shuffles, operand, out) }
    }

    pub fn add(self, parameters: Add, operands: [Operand; 2], out: &mut [u8]) {
        // SAFETY: `self` proves AVX2.
        unsafe { add(parameters, operands, out) }
    }

    pub fn mul(self, parameters: Mul, operands: [Operand; 2], out: &mut [u8]) {
        // SAFETY: `self` proves AVX2.
        unsafe { mul(parameters, operands, out) }
    }
}

pub(crate) struct PreparedTable {
    entries: [u8; 256],
    shuffles: Shuffles,
}

/// Each half of a table in rows of 16 entries, every row XORed with the one before it.
type Shuffles = [[[u8; 16]; 8]; 2];

impl PreparedTable {
    pub fn new(entries: &[u8; 256]) -> Self {
        let change = |at: usize| entries[at] ^ if at % 128 < 16 { 0 } else { entries[at - 16] };
        let shuffles = from_fn(|half| from_fn(|row| from_fn(|column| change(half * 128 + row * 16 + column))));
        Self { entries: *entries, shuffles }
    }
}

/// A permutation of two vectors covers half of the table, and an index's top bit picks the half.
#[target_feature(enable = "avx512bw,avx512vbmi")]
fn permute(entries: [u8; 256], operand: Operand, out: &mut [u8]) {
    let halves: [[__m512i; 2]; 2] = cast(entries);
    each_block_of([operand; 2], out, |block: Block<64>, _| {
        let index = cast(block);
        let entry = |[first, second]: [__m512i; 2]| _mm512_permutex2var_epi8(first, index, second);
        cast(_mm512_mask_blend_epi8(_mm512_movepi8_mask(index), entry(halves[0]), entry(halves[1])))
    });
}

/// A shuffle gives 0 for a negative index. So as the index drops by 16 for each row, the rows up to
/// its own take part, and their XOR is its entry.
#[target_feature(enable = "avx2")]
fn look_up([lower, upper]: &Shuffles, operand: Operand, out: &mut [u8]) {
    each_block([operand; 2], out, |block, _| {
        let mut index = _mm256_and_si256(cast(block), _mm256_set1_epi8(0x7f));
        let mut low = _mm256_setzero_si256();
        let mut high = _mm256_setzero_si256();
        for (&lower, &upper) in lower.iter().zip(upper) {
            low = _mm256_xor_si256(low, _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(cast(lower)), index));
            high =
                _mm256_xor_si256(high, _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(cast(upper)), index));
            index = _mm256_sub_epi8(index, _mm256_set1_epi8(16));
        }
        cast(_mm256_blendv_epi8(low, high, cast(block)))
    });
}

impl Range {
    #[inline]
    #[target_feature(enable = "avx2")]
    fn unsigned(self, bytes: __m256i) -> __m256i {
        _mm256_xor_si256(bytes, _mm256_set1_epi8(self.flip as i8))
    }

    /// Packing undoes the order that unpacking made, since both work within halves of a vector.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn stored(self, low_words: __m256i, high_words: __m256i) -> Block {
        let raised =
            _mm256_max_epu8(_mm256_packus_epi16(low_words, high_words), _mm256_set1_epi8(self.low as i8));
        cast(self.unsigned(_mm256_min_epu8(raised, _mm256_set1_epi8(self.high as i8))))
    }
}

#[target_feature(enable = "avx2")]
fn add(Add { weights, bias, shift, range }: Add, operands: [Operand; 2], out: &mut [u8]) {
    let weights = _mm256_set1_epi32(cast(weights));
    let bias = _mm256_set1_epi32(bias);
    let shift = _mm256_set1_epi32(shift as i32);
    let zero = _mm256_setzero_si256();
    let sums = |pairs| _mm256_srav_epi32(_mm256_add_epi32(_mm256_madd_epi16(pairs, weights), bias), shift);
    let words = |pairs| {
        _mm256_packs_epi32(sums(_mm256_unpacklo_epi8(pairs, zero)), sums(_mm256_unpackhi_epi8(pairs, zero)))
    };
    each_block(operands, out, |a, b| {
        let a = range.unsigned(cast(a));
        let b = range.unsigned(cast(b));
        range.stored(words(_mm256_unpacklo_epi8(a, b)), words(_mm256_unpackhi_epi8(a, b)))
    });
}

#[target_feature(enable = "avx2")]
fn mul(Mul { zero_points, scale, range }: Mul, operands: [Operand; 2], out: &mut [u8]) {
    let [zero_a, zero_b, zero_point] = zero_points.map(|zero_point| _mm256_set1_epi16(zero_point));
    let scale = _mm256_set1_ps(scale);
    let zero = _mm256_setzero_si256();
    let steps = |products| _mm256_cvtps_epi32(_mm256_mul_ps(_mm256_cvtepi32_ps(products), scale));
    let words = |a, b| {
        let a = _mm256_sub_epi16(a, zero_a);
        let b = _mm256_sub_epi16(b, zero_b);
        let low = _mm256_mullo_epi16(a, b);
        let high = _mm256_mulhi_epi16(a, b);
        let first = steps(_mm256_unpacklo_epi16(low, high));
        let second = steps(_mm256_unpackhi_epi16(low, high));
        _mm256_adds_epi16(_mm256_packs_epi32(first, second), zero_point)
    };
    each_block(operands, out, |a, b| {
        let a = range.unsigned(cast(a));
        let b = range.unsigned(cast(b));
        let low = words(_mm256_unpacklo_epi8(a, zero), _mm256_unpacklo_epi8(b, zero));
        range.stored(low, words(_mm256_unpackhi_epi8(a, zero), _mm256_unpackhi_epi8(b, zero)))
    });
}
