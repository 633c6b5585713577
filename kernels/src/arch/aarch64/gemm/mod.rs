//! Tiles for NEON, alone or with the dot product and matrix multiply extensions.
//!
//! A tile of 5 by 16 holds 20 sums, four words of each row and a word of each column: 29 of 32 registers.

mod by_lane;
mod bytes;
mod halves;
mod lines;
mod matrix;
mod stream;

use std::arch::aarch64::*;

use by_lane::{Dots, Laned};
use bytemuck::{cast, pod_read_unaligned};

use super::neon::{F32, I32, Neon};
use crate::Isa;
use crate::arch::intrinsics::intrinsics;
use crate::gemm::mac::{Floats, Lanes, Pairs};
use crate::gemm::microkernel::{Microkernel, Scheme, Tiles, built, tiles};
use crate::gemm::nibbles::Blocks;
use crate::gemm::pack::{Halves, OffsetPairs, Quads, ScaledBytes, Singles, SymmetricPairs};
use crate::post::Requantize;
use crate::simd::{MOST_LANES, Simd};

const FLOATS: Tiles<Laned<Floats<Neon>>> = tiles!("f32 5x16 neon", Laned<Floats<Neon>>, [5 4 1], [1 2]);
const DOTS: Tiles<Laned<Dots<false>>> = tiles!("i8 5x16 dotprod", Laned<Dots<false>>, [5 4 1], [1 2]);
const WIDE: Tiles<Laned<Pairs<Neon, true>>> = tiles!("wide 3x16 neon", Laned<Pairs<Neon, true>>, [3 1], [1 2]);

static ROWS: [Option<Microkernel>; 14] = built([
    matrix::row(Scheme::Int8),
    matrix::row(Scheme::Uint8),
    DOTS.row::<Quads>(Scheme::Int8),
    DOTS.row::<Quads>(Scheme::Uint8),
    tiles!("i4 3x16 dotprod", Laned<Dots<true>>, [3 1], [1 2]).row::<Blocks>(Scheme::Int4),
    Microkernel { dot: lines::dot, ..FLOATS.row::<Singles>(Scheme::F32) },
    FLOATS.row::<Halves>(Scheme::F16),
    FLOATS.row::<ScaledBytes>(Scheme::WeightOnly),
    halves::ROW,
    bytes::TILES.row::<Quads>(Scheme::Int8),
    tiles!("i16 5x16 neon", Laned<Pairs<Neon, false>>, [5 3 1], [1 2]).row::<OffsetPairs>(Scheme::Uint8),
    WIDE.row::<SymmetricPairs>(Scheme::WideInt8),
    WIDE.row::<OffsetPairs>(Scheme::WideUint8),
    tiles!("i4 2x16 neon", bytes::Nibbles, [2 1], [1 2]).row::<Blocks>(Scheme::Int4),
]);

pub(crate) fn microkernels() -> impl Iterator<Item = &'static Microkernel> {
    ROWS.iter().flatten()
}

impl Neon {
    intrinsics! {
        fn transpose_four(rows: [int32x4_t; 4]) -> [int32x4_t; 4] {
            let [a, b, c, d] = rows;
            let [even, odd, next_even, next_odd]: [int64x2_t; 4] =
                [cast(vtrn1q_s32(a, b)), cast(vtrn2q_s32(a, b)), cast(vtrn1q_s32(c, d)), cast(vtrn2q_s32(c, d))];
            [
                cast(vzip1q_s64(even, next_even)),
                cast(vzip1q_s64(odd, next_odd)),
                cast(vzip2q_s64(even, next_even)),
                cast(vzip2q_s64(odd, next_odd)),
            ]
        }
    }
}

impl Lanes for Neon {
    fn of(_: Isa) -> Option<Self> {
        Some(Self)
    }

    intrinsics! {
        fn transpose(vectors: &mut [I32; MOST_LANES]) {
            let [a, b, c, d, e, f, g, h, ..] = *vectors;
            let top = [Neon.transpose_four([a.0, b.0, c.0, d.0]), Neon.transpose_four([e.0, f.0, g.0, h.0])];
            let bottom = [Neon.transpose_four([a.1, b.1, c.1, d.1]), Neon.transpose_four([e.1, f.1, g.1, h.1])];
            for row in 0..4 {
                vectors[row] = I32(top[0][row], top[1][row]);
                vectors[row + 4] = I32(bottom[0][row], bottom[1][row]);
            }
        }
        fn load_pairs(from: &[u8]) -> I32 {
            let bytes: int8x16_t = pod_read_unaligned(&from[..16]);
            I32(cast(vmovl_s8(vget_low_s8(bytes))), cast(vmovl_high_s8(bytes)))
        }
        fn load_unsigned_pairs(from: &[u8]) -> I32 {
            let bytes: uint8x16_t = pod_read_unaligned(&from[..16]);
            I32(cast(vmovl_u8(vget_low_u8(bytes))), cast(vmovl_high_u8(bytes)))
        }
        fn add_pairs(a: I32, b: I32, factor: i16) -> I32 {
            I32(cast(vmlaq_n_s16(cast(a.0), cast(b.0), factor)), cast(vmlaq_n_s16(cast(a.1), cast(b.1), factor)))
        }
        fn permute(vector: I32, places: I32) -> I32 {
            let table = uint8x16x2_t(cast(vector.0), cast(vector.1));
            let bytes = places * Neon.splat_int(0x0404_0404) + Neon.splat_int(0x0302_0100);
            I32(cast(vqtbl2q_u8(table, cast(bytes.0))), cast(vqtbl2q_u8(table, cast(bytes.1))))
        }
        fn load_words(from: &[u8]) -> I32 {
            let from = from[..32].as_ptr();
            I32(cast(vld1q_u8(from)), cast(vld1q_u8(from.add(16))))
        }
        fn split_nibbles(words: I32) -> [I32; 2] {
            let [first, second]: [int8x16_t; 2] = [cast(words.0), cast(words.1)];
            let low = [vshlq_n_s8::<4>(first), vshlq_n_s8::<4>(second)];
            [
                I32(cast(vshrq_n_s8::<4>(low[0])), cast(vshrq_n_s8::<4>(low[1]))),
                I32(cast(vshrq_n_s8::<4>(first)), cast(vshrq_n_s8::<4>(second))),
            ]
        }
        fn load_apart(from: &[f32]) -> [F32; 2] {
            let from = from[..16].as_ptr();
            let [low, high] = [vld2q_f32(from), vld2q_f32(from.add(8))];
            [F32(low.0, high.0), F32(low.1, high.1)]
        }
        fn load_fours(from: &[u8]) -> [I32; 4] {
            let from = from[..128].as_ptr().cast::<i32>();
            let [low, high] = [vld4q_s32(from), vld4q_s32(from.add(16))];
            [I32(low.0, high.0), I32(low.1, high.1), I32(low.2, high.2), I32(low.3, high.3)]
        }
        fn store_byte_rows(steps: [[<Neon as Simd>::F32; 2]; 2], rule: Requantize, rows: [&mut [u8]; 2]) {
            let [top, bottom] = rows;
            let [upper, lower] = if rule == Requantize::new(rule.zero_point, -128, 127) {
                [Neon.saturate_to_i8(rule.zero_point, steps[0]), Neon.saturate_to_i8(rule.zero_point, steps[1])]
            } else {
                [Neon.round_to_bytes(rule, steps[0]), Neon.round_to_bytes(rule, steps[1])]
            };
            vst1q_u8(top[..16].as_mut_ptr(), upper);
            vst1q_u8(bottom[..16].as_mut_ptr(), lower);
        }
    }
}
