//! Tiles of 4 by 8, whose sums stay in q8 to q15 for a whole run. The rows' words take q0 to q3, and weights the rest.

use std::marker::PhantomData;
use std::ops::Range;

use super::epilogue::{Finish, Rows};
use super::{Loops, WIDTH};
use crate::Isa;
use crate::arch::portable_gemm::{self, Bytes};
use crate::gemm::Output;
use crate::gemm::epilogue::{Columns, Target};
use crate::gemm::mac::{Floats, Flush, Ints, Mac, Pairs, Prefetcher, Word};
use crate::gemm::microkernel::{Microkernel, Scheme, Tiles, built, tiles};
use crate::gemm::nibbles::Blocks;
use crate::gemm::pack::{Halves, OffsetPairs, Quads, ScaledBytes, Singles, SymmetricPairs};
use crate::gemm::tile::{Job, tile};
use crate::post::Curve;
use crate::simd::{Portable, Simd};

const FLOATS: Tiles<Neon<Floats<Portable>>> = finishing("f32 4x8 neon");
const WIDE: Tiles<Neon<Pairs<Portable, true>>> = tiles!("wide 4x8 neon", Neon<Pairs<Portable, true>>, [4 1], [1 2]);

static ROWS: [Option<Microkernel>; 8] = built([
    FLOATS.row::<Singles>(Scheme::F32),
    FLOATS.row::<Halves>(Scheme::F16),
    FLOATS.row::<ScaledBytes>(Scheme::WeightOnly),
    finishing::<Bytes<false>>("i8 4x8 neon").row::<Quads>(Scheme::Int8),
    finishing::<Pairs<Portable, false>>("i16 4x8 neon").row::<OffsetPairs>(Scheme::Uint8),
    WIDE.row::<SymmetricPairs>(Scheme::WideInt8),
    WIDE.row::<OffsetPairs>(Scheme::WideUint8),
    tiles!("i4 4x8 neon", Neon<Bytes<true>>, [4 1], [1 2]).row::<Blocks>(Scheme::Int4),
]);

pub(crate) fn microkernels() -> impl Iterator<Item = &'static Microkernel> {
    ROWS.iter().chain(&portable_gemm::ROWS).flatten()
}

/// Tiles whose common epilogues are in NEON too.
const fn finishing<M: Mac<S = Portable>>(name: &'static str) -> Tiles<Neon<M>> {
    Tiles {
        name,
        table: &[
            (4, &[tile::<Neon<M>, 4, 1>, whole_tile::<M, 4>]),
            (1, &[tile::<Neon<M>, 1, 1>, whole_tile::<M, 1>]),
        ],
        mac: PhantomData,
    }
}

/// # Safety
/// As for [`tile`], with two vectors.
unsafe fn whole_tile<M: Mac<S = Portable>, const R: usize>(isa: Isa, job: &Job, panel: &[u32], rows: Range<usize>) {
    let m = Neon::<M>::of(isa).expect("the table gives a CPU its own kernels");
    let columns = Columns::<Neon<M>, 2>::load(m, job, job.columns.clone());
    let mut scales = [0.0; WIDTH];
    scales.chunks_mut(Portable::LANES).zip(columns.scales).for_each(|(to, vector)| Portable.store(vector, to));
    let Target { bytes, stride, output, .. } = job.target;
    let first = job.target.row + rows.start;
    let pitch = stride * output.bytes();
    let len = (rows.len() - 1) * pitch + job.columns.len() * output.bytes();
    let mut to = Rows { first: bytes.pointer(first * pitch + job.columns.start * output.bytes(), len), pitch };
    let Some(mut finish) = finish_of::<M>(job, &scales, first..first + rows.len(), to) else {
        // SAFETY: by the caller's promise.
        return unsafe { tile::<Neon<M>, R, 2>(isa, job, panel, rows) };
    };
    let runs = &job.block.runs;
    let mut ahead = Prefetcher { at: std::ptr::null(), step: 0 };
    for offsets in job.block.offsets[rows].as_chunks::<R>().0 {
        let starts = offsets.map(|offset| job.block.values.as_ptr().wrapping_add(offset as usize));
        let mut sums = [columns.start; R];
        let mut panel = panel.as_ptr().cast();
        // SAFETY: by the caller's promise. The output and the addend were checked to have these rows.
        unsafe {
            runs.walk(starts, |starts| m.accumulate(&mut sums, starts, (0, runs.words), &mut panel, &mut ahead));
            m.1.finish(finish, sums.as_ptr().cast(), R, to);
        }
        to.first = to.first.wrapping_add(R * pitch);
        if let Finish::Floats { addend: Some((addend, _)), .. } = &mut finish {
            addend.first = addend.first.wrapping_add(R * addend.pitch);
        }
    }
}

/// The epilogue of these rows of the output, if NEON has it.
fn finish_of<'a, M: Mac>(job: &Job, scales: &'a [f32; WIDTH], rows: Range<usize>, to: Rows) -> Option<Finish<'a>> {
    let Target { output, epilogue, .. } = job.target;
    match (output, epilogue.curve) {
        _ if job.columns.len() < WIDTH || !job.partial.is_empty() || !job.block.corrections.is_empty() => None,
        (Output::Bytes(rule), _) => Some(Finish::Bytes { scales, rule }),
        (Output::Floats(clamp), Curve::None | Curve::HardSwish) if M::WORD == Word::Float => {
            let addend = match epilogue.addend {
                Some(addend) if addend.width < job.columns.end => return None,
                addend => addend.map(|addend| {
                    let pitch = addend.width * size_of::<f32>();
                    let skipped = job.columns.start * size_of::<f32>();
                    let own = |all: &[u8]| Rows { first: all[rows.start * pitch + skipped..rows.end * pitch].as_ptr(), pitch };
                    (addend.values.map_or(to, own), addend.clamp)
                }),
            };
            Some(Finish::Floats { clamp, addend, hard_swish: epilogue.curve == Curve::HardSwish })
        }
        _ => None,
    }
}

/// `M`, with its inner loop in NEON.
#[derive(Clone, Copy)]
struct Neon<M>(M, Loops);

// The assembler keeps the lines that a tile's size calls for.

/// The first line, and for a tile of four rows the others.
macro_rules! each_row {
    ($first:expr, $($others:expr),*) => { concat!($first, "\n.if {rows} == 4\n", $($others, "\n",)* ".endif\n") };
}

/// The first lines for a tile of two vectors, and the second for a tile of one.
macro_rules! by_width {
    ($two:expr, $one:expr) => {
        concat!(".if {vectors} == 2\n", $two, "\n.else\n", $one, "\n.endif\n")
    };
}

macro_rules! move_sums {
    ($op:literal) => {
        each_row!(move_sums!($op, "q8", "q9"), move_sums!($op, "q10", "q11"), move_sums!($op, "q12", "q13"), move_sums!($op, "q14", "q15"))
    };
    ($op:literal, $left:literal, $right:literal) => {
        by_width!(concat!($op, " {{", $left, ", ", $right, "}}, [r12]!"), concat!($op, " {{", $left, "}}, [r12]!"))
    };
}

/// Adds two vectors of weights, times a lane of the low or the high half of each row's register.
macro_rules! multiply {
    ($op:literal, $weights:tt, low $lane:literal) => { multiply!($op, $weights, "d0" "d2" "d4" "d6", $lane) };
    ($op:literal, $weights:tt, high $lane:literal) => { multiply!($op, $weights, "d1" "d3" "d5" "d7", $lane) };
    ($op:literal, $weights:tt, $a:literal $b:literal $c:literal $d:literal, $lane:literal) => {
        each_row!(
            multiply!(@ $op, "q8" "q9", $weights, $a, $lane),
            multiply!(@ $op, "q10" "q11", $weights, $b, $lane),
            multiply!(@ $op, "q12" "q13", $weights, $c, $lane),
            multiply!(@ $op, "q14" "q15", $weights, $d, $lane)
        )
    };
    (@ $op:literal, $left:literal $right:literal, [$first:literal $second:literal], $row:literal, $lane:literal) => {
        concat!(
            $op, " ", $left, ", ", $first, ", ", $row, "[", $lane, "]\n",
            by_width!(concat!($op, " ", $right, ", ", $second, ", ", $row, "[", $lane, "]"), ""),
        )
    };
}

// Each of these loads the weights of a word, and adds their products.

macro_rules! float_word {
    ($half:ident $lane:literal) => {
        concat!(
            by_width!("vld1.32 {{q4, q5}}, [r4]!", "vld1.32 {{q4}}, [r4]!"),
            multiply!("vmla.f32", ["q4" "q5"], $half $lane),
        )
    };
}

macro_rules! pair_word {
    ($half:ident $early:literal $late:literal) => {
        concat!(
            by_width!("vld2.16 {{d8, d9, d10, d11}}, [r4]!", "vld2.16 {{d8, d10}}, [r4]!"),
            multiply!("vmlal.s16", ["d8" "d9"], $half $early),
            multiply!("vmlal.s16", ["d10" "d11"], $half $late),
        )
    };
}

macro_rules! quad_word {
    ($half:ident) => {
        concat!(
            by_width!(
                "vld4.8 {{d8, d10, d12, d14}}, [r4]!",
                "vld1.8 {{d8}}, [r4]!\n vld1.8 {{d10}}, [r4]!\n vuzp.8 d8, d10\n vuzp.8 d8, d12\n vuzp.8 d10, d14"
            ),
            "vmovl.s8 q4, d8\n vmovl.s8 q5, d10\n vmovl.s8 q6, d12\n vmovl.s8 q7, d14\n",
            multiply!("vmlal.s16", ["d8" "d9"], $half 0),
            multiply!("vmlal.s16", ["d10" "d11"], $half 1),
            multiply!("vmlal.s16", ["d12" "d13"], $half 2),
            multiply!("vmlal.s16", ["d14" "d15"], $half 3),
        )
    };
}

impl<M: Mac<S = Portable>> Mac for Neon<M> {
    type S = Portable;
    const WORD: Word = M::WORD;
    const FLUSH: Flush = M::FLUSH;

    fn of(isa: Isa) -> Option<Self> {
        Some(Self(M::of(isa)?, Loops::new(isa)?))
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
        let row = |index: usize| rows[index.min(R - 1)].wrapping_add(start);
        // Takes turns of so many words, and then single ones. `$widen` makes values of what was loaded.
        macro_rules! run {
            ($turn:literal, $load:expr, $widen:expr, [$first:expr, $($later:expr),*]) => {
                neon!(
                    move_sums!("vld1.32"),
                    "sub r12, r12, #{bytes}",
                    "subs r5, r5, #{turn}",
                    "blo 3f",
                    "2:",
                    $load, $widen, $first, $($later,)*
                    "subs r5, r5, #{turn}",
                    "bhs 2b",
                    "3:",
                    "adds r5, r5, #{turn}",
                    "beq 5f",
                    "4:",
                    each_row!("vld1.32 {{d0[0]}}, [r0]!", "vld1.32 {{d2[0]}}, [r1]!", "vld1.32 {{d4[0]}}, [r2]!", "vld1.32 {{d6[0]}}, [r3]!"),
                    $widen, $first,
                    "subs r5, r5, #1",
                    "bne 4b",
                    "5:",
                    move_sums!("vst1.32"),
                    turn = const $turn,
                    rows = const R,
                    vectors = const V,
                    bytes = const 16 * R * V,
                    inout("r0") row(0) => _,
                    inout("r1") row(1) => _,
                    inout("r2") row(2) => _,
                    inout("r3") row(3) => _,
                    inout("r4") *panel,
                    inout("r5") words => _,
                    inout("r12") sums.as_mut_ptr() => _,
                )
            };
        }
        macro_rules! four_words {
            () => {
                each_row!("vld1.8 {{q0}}, [r0]!", "vld1.8 {{q1}}, [r1]!", "vld1.8 {{q2}}, [r2]!", "vld1.8 {{q3}}, [r3]!")
            };
        }
        // SAFETY: `self` proves NEON. It reads what the caller promises, and writes the sums.
        unsafe {
            match M::WORD {
                Word::Float => run!(4, four_words!(), "", [float_word!(low 0), float_word!(low 1), float_word!(high 0), float_word!(high 1)]),
                Word::Quad { .. } => run!(
                    2,
                    each_row!("vld1.8 {{d0}}, [r0]!", "vld1.8 {{d2}}, [r1]!", "vld1.8 {{d4}}, [r2]!", "vld1.8 {{d6}}, [r3]!"),
                    each_row!("vmovl.s8 q0, d0", "vmovl.s8 q1, d2", "vmovl.s8 q2, d4", "vmovl.s8 q3, d6"),
                    [quad_word!(low), quad_word!(high)]
                ),
                _ => run!(4, four_words!(), "", [pair_word!(low 0 1), pair_word!(low 2 3), pair_word!(high 0 1), pair_word!(high 2 3)]),
            }
        }
    }
}
