//! Tiles of 4 by 8, whose sums stay in q8 to q15 for a whole run. Weights take q0 and q1, and the rows' words q2.

use std::arch::asm;

use super::Level;
use crate::Isa;
use crate::arch::portable_gemm;
use crate::gemm::mac::{Floats, Flush, Ints, Mac, Pairs, Prefetcher, Word};
use crate::gemm::microkernel::{Microkernel, Scheme, Tiles, built, tiles};
use crate::gemm::pack::{Halves, OffsetPairs, ScaledBytes, Singles, SymmetricPairs};
use crate::simd::Portable;

const FLOATS: Tiles<Neon<Floats<Portable>>> = tiles!("f32 4x8 neon", Neon<Floats<Portable>>, [4 1], [1 2]);
const PAIRS: Tiles<Neon<Pairs<Portable, false>>> = tiles!("i16 4x8 neon", Neon<Pairs<Portable, false>>, [4 1], [1 2]);
const WIDE: Tiles<Neon<Pairs<Portable, true>>> = tiles!("wide 4x8 neon", Neon<Pairs<Portable, true>>, [4 1], [1 2]);

static ROWS: [Option<Microkernel>; 7] = built([
    FLOATS.row::<Singles>(Scheme::F32),
    FLOATS.row::<Halves>(Scheme::F16),
    FLOATS.row::<ScaledBytes>(Scheme::WeightOnly),
    PAIRS.row::<SymmetricPairs>(Scheme::Int8),
    PAIRS.row::<OffsetPairs>(Scheme::Uint8),
    WIDE.row::<SymmetricPairs>(Scheme::WideInt8),
    WIDE.row::<OffsetPairs>(Scheme::WideUint8),
]);

pub(crate) fn microkernels() -> impl Iterator<Item = &'static Microkernel> {
    ROWS.iter().chain(&portable_gemm::ROWS).flatten()
}

/// `M`, on floats or pairs, with its inner loop in NEON. A value proves that the CPU has it.
#[derive(Clone, Copy)]
struct Neon<M>(M);

impl<M: Mac<S = Portable>> Mac for Neon<M> {
    type S = Portable;
    const WORD: Word = M::WORD;
    const FLUSH: Flush = M::FLUSH;

    fn of(isa: Isa) -> Option<Self> {
        M::of(isa).filter(|_| isa.level() == Level::Neon).map(Self)
    }

    fn simd(self) -> Portable {
        Portable
    }

    #[inline(always)]
    fn mac(self, activations: Ints<Self>, weights: Ints<Self>, sums: Ints<Self>) -> Ints<Self> {
        self.0.mac(activations, weights, sums)
    }

    #[inline(always)]
    unsafe fn accumulate<const R: usize, const V: usize>(
        self,
        sums: &mut [[Ints<Self>; V]; R],
        rows: &[*const u8; R],
        (start, words): (usize, usize),
        panel: &mut *const i32,
        _: &mut Prefetcher,
    ) {
        const { assert!((R == 1 || R == 4) && V <= 2 && size_of::<Ints<Self>>() == 16) };
        if words == 0 {
            return;
        }
        let row = |index: usize| rows[index.min(R - 1)].wrapping_add(start);
        // The assembler keeps the lines that the tile's size and type call for.
        macro_rules! move_sums {
            ($instruction:literal) => {
                concat!(
                    move_sums!($instruction, "q8", "q9"),
                    ".if {rows} == 4\n",
                    move_sums!($instruction, "q10", "q11"),
                    move_sums!($instruction, "q12", "q13"),
                    move_sums!($instruction, "q14", "q15"),
                    ".endif",
                )
            };
            ($instruction:literal, $left:literal, $right:literal) => {
                concat!(
                    $instruction, " {{", $left, "}}, [r12]!\n",
                    ".if {vectors} == 2\n", $instruction, " {{", $right, "}}, [r12]!\n.endif\n",
                )
            };
        }
        // Adds to a row's two vectors. Its word is one lane of `$word` as a float, and two as a pair.
        macro_rules! multiply {
            ($left:literal, $right:literal, $word:literal, $float:literal, $early:literal, $late:literal) => {
                concat!(
                    ".if {floats}\n",
                    "vmla.f32 ", $left, ", q0, ", $word, $float, "\n",
                    ".if {vectors} == 2\n vmla.f32 ", $right, ", q1, ", $word, $float, "\n.endif\n",
                    ".else\n",
                    "vmlal.s16 ", $left, ", d0, ", $word, $early, "\n",
                    ".if {vectors} == 2\n vmlal.s16 ", $right, ", d2, ", $word, $early, "\n.endif\n",
                    "vmlal.s16 ", $left, ", d1, ", $word, $late, "\n",
                    ".if {vectors} == 2\n vmlal.s16 ", $right, ", d3, ", $word, $late, "\n.endif\n",
                    ".endif",
                )
            };
        }
        // SAFETY: `self` proves NEON. It reads what the caller promises, writes the sums, and uses only vector
        // registers that a call may change.
        unsafe {
            asm!(
                ".arch armv7-a",
                ".fpu neon",
                move_sums!("vld1.32"),
                "sub r12, r12, #{bytes}",
                "2:",
                ".if {floats} && {vectors} == 2",
                "vld1.32 {{q0, q1}}, [r4]!",
                ".elseif {floats}",
                "vld1.32 {{q0}}, [r4]!",
                ".else",
                "vld2.16 {{d0, d1}}, [r4]!",
                ".if {vectors} == 2",
                "vld2.16 {{d2, d3}}, [r4]!",
                ".endif",
                ".endif",
                "vld1.32 {{d4[0]}}, [r0]!",
                ".if {rows} == 4",
                "vld1.32 {{d5[0]}}, [r2]!",
                "vld1.32 {{d4[1]}}, [r1]!",
                "vld1.32 {{d5[1]}}, [r3]!",
                ".endif",
                "subs r5, r5, #1",
                multiply!("q8", "q9", "d4", "[0]", "[0]", "[1]"),
                ".if {rows} == 4",
                multiply!("q10", "q11", "d4", "[1]", "[2]", "[3]"),
                multiply!("q12", "q13", "d5", "[0]", "[0]", "[1]"),
                multiply!("q14", "q15", "d5", "[1]", "[2]", "[3]"),
                ".endif",
                "bne 2b",
                move_sums!("vst1.32"),
                rows = const R,
                vectors = const V,
                bytes = const 16 * R * V,
                floats = const matches!(M::WORD, Word::Float) as u8,
                inout("r0") row(0) => _,
                inout("r1") row(1) => _,
                inout("r2") row(2) => _,
                inout("r3") row(3) => _,
                inout("r4") *panel,
                inout("r5") words => _,
                inout("r12") sums.as_mut_ptr() => _,
                clobber_abi("C"),
                options(nostack),
            );
        }
    }
}
