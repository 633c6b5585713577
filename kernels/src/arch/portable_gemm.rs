//! Tiles for any CPU.

use crate::gemm::mac::{Floats, Flush, Ints, Lanes, Mac, Pairs, Word};
use crate::Isa;
use crate::gemm::microkernel::{Microkernel, Scheme, Tiles, built, tiles};
use crate::gemm::nibbles::Blocks;
use crate::gemm::pack::{Halves, OffsetPairs, ScaledBytes, Singles, SymmetricPairs};
use crate::simd::{MOST_LANES, Portable, Simd};

const FLOATS: Tiles<Floats<Portable>> = tiles!("f32 6x4 portable", Floats<Portable>, [6 1], [1]);
const PAIRS: Tiles<Pairs<Portable, false>> = tiles!("i16 3x4 portable", Pairs<Portable, false>, [3 1], [1]);
const WIDE: Tiles<Pairs<Portable, true>> = tiles!("wide 1x4 portable", Pairs<Portable, true>, [1], [1]);

pub(super) static ROWS: [Option<Microkernel>; 8] = built([
    FLOATS.row::<Singles>(Scheme::F32),
    FLOATS.row::<Halves>(Scheme::F16),
    FLOATS.row::<ScaledBytes>(Scheme::WeightOnly),
    PAIRS.row::<SymmetricPairs>(Scheme::Int8),
    PAIRS.row::<OffsetPairs>(Scheme::Uint8),
    WIDE.row::<SymmetricPairs>(Scheme::WideInt8),
    WIDE.row::<OffsetPairs>(Scheme::WideUint8),
    tiles!("i4 1x4 portable", Bytes<true>, [1], [1]).row::<Blocks>(Scheme::Int4),
]);

impl Lanes for Portable {
    fn of(_: Isa) -> Option<Self> {
        Some(Self)
    }
}

/// Four signed bytes at a time.
#[derive(Clone, Copy)]
pub(super) struct Bytes<const NIBBLES: bool>;

impl<const NIBBLES: bool> Mac for Bytes<NIBBLES> {
    type S = Portable;
    const WORD: Word = Word::Quad { offset: 0 };
    const FLUSH: Flush = if NIBBLES { Flush::Blocks } else { Flush::Never };

    fn of(_: Isa) -> Option<Self> {
        Some(Self)
    }

    fn simd(self) -> Portable {
        Portable
    }

    #[inline(always)]
    fn mac(self, activations: Ints<Self>, weights: Ints<Self>, sums: Ints<Self>) -> Ints<Self> {
        let mut left = [0; MOST_LANES];
        let mut right = [0; MOST_LANES];
        Portable.store_i32(activations, &mut left);
        Portable.store_i32(weights, &mut right);
        for (left, right) in left.iter_mut().zip(right).take(Portable::LANES) {
            let (a, b): ([i8; 4], [i8; 4]) = (bytemuck::cast(*left), bytemuck::cast(right));
            *left = (0..4).map(|at| i32::from(a[at]) * i32::from(b[at])).sum();
        }
        sums + Portable.load_i32(&left)
    }
}
