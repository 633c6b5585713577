//! The commonest functions of floats and of bytes, eight elements at a time.

use super::epilogue::{Finish, Rows};
use super::{Loops, WIDTH};
use crate::Isa;
use crate::elementwise::bytes::{Add, Mul};
use crate::elementwise::{Binary, Operand, Unary};
use crate::math::ROUNDER;
use crate::post::Clamp;

/// Calls `run` with both operands, the output and a count of turns, at least one, that each has `turn` bytes for.
/// What is left is filled up in a buffer.
#[inline(always)]
fn in_turns(turn: usize, operands: [Operand; 2], out: &mut [u8], run: impl Fn([*const u8; 2], *mut u8, usize)) {
    let whole = out.len() / turn * turn;
    let (out, rest) = out.split_at_mut(whole);
    if whole > 0 {
        let to = out.as_mut_ptr();
        run(operands.map(|operand| operand.map_or(to.cast_const(), |bytes| bytes[..whole].as_ptr())), to, whole / turn);
    }
    if !rest.is_empty() {
        let [mut a, b] = operands.map(|operand| {
            let mut padded = [0u32; WIDTH];
            let bytes = operand.map_or(&*rest, |bytes| &bytes[whole..][..rest.len()]);
            bytemuck::cast_slice_mut(&mut padded)[..rest.len()].copy_from_slice(bytes);
            padded
        });
        let to = a.as_mut_ptr().cast::<u8>();
        run([to.cast_const(), b.as_ptr().cast()], to, 1);
        rest.copy_from_slice(&bytemuck::cast_slice(&a)[..rest.len()]);
    }
}

const FLOAT_TURN: usize = WIDTH * size_of::<f32>();

impl Loops {
    /// Whether it took this function of floats.
    pub fn unary(self, function: Unary, operand: Operand, out: &mut [u8]) -> bool {
        let finish = match function {
            Unary::Clamp(clamp) => Finish::Floats { clamp, addend: None, hard_swish: false },
            Unary::HardSwish => Finish::Floats { clamp: Clamp::NONE, addend: None, hard_swish: true },
            _ => return false,
        };
        // SAFETY: each turn is a row.
        in_turns(FLOAT_TURN, [operand; 2], out, |[from, _], to, turns| unsafe {
            self.finish(finish, from, turns, Rows { first: to, pitch: FLOAT_TURN });
        });
        true
    }

    /// Whether it took this function of floats.
    pub fn binary(self, function: Binary, clamp: Clamp, operands: [Operand; 2], out: &mut [u8]) -> bool {
        macro_rules! run {
            ($op:literal) => {
                // SAFETY: `self` proves NEON, and the loop keeps to its turns.
                in_turns(FLOAT_TURN, operands, out, |[a, b], to, turns| unsafe {
                    neon!(
                        "vdup.32 q8, r4",
                        "vdup.32 q9, r5",
                        "2:",
                        "vld1.32 {{q0, q1}}, [r0]!",
                        "vld1.32 {{q2, q3}}, [r1]!",
                        "subs r3, r3, #1",
                        concat!($op, " q0, q0, q2"), concat!($op, " q1, q1, q3"),
                        "vmax.f32 q0, q0, q8", "vmax.f32 q1, q1, q8",
                        "vmin.f32 q0, q0, q9", "vmin.f32 q1, q1, q9",
                        "vst1.32 {{q0, q1}}, [r2]!",
                        "bne 2b",
                        inout("r0") a => _,
                        inout("r1") b => _,
                        inout("r2") to => _,
                        inout("r3") turns => _,
                        in("r4") clamp.low.to_bits(),
                        in("r5") clamp.high.to_bits(),
                    );
                })
            };
        }
        match function {
            Binary::Add => run!("vadd.f32"),
            Binary::Sub => run!("vsub.f32"),
            Binary::Mul => run!("vmul.f32"),
            _ => return false,
        }
        true
    }
}

/// A table would take every register, so entries are looked up one by one.
pub(crate) struct PreparedTable([u8; 256]);

impl PreparedTable {
    pub fn new(entries: &[u8; 256]) -> Self {
        Self(*entries)
    }
}

/// Proves that the CPU has NEON.
#[derive(Clone, Copy)]
pub(crate) struct ByteKernels(Loops);

/// Fills `out` with `$body` of the operands. It gets them as unsigned bytes in d0 and d2, and four words in q8 to q11,
/// and leaves its results as `i32`s in q2 and q3.
macro_rules! on_bytes {
    ($operands:ident, $out:ident, $range:ident, $words:expr, [$($set_up:literal),*], [$($body:literal),* $(,)?]) => {{
        let words: [u32; 4] = $words;
        let bounds = [$range.flip, $range.low, $range.high];
        // SAFETY: `self` proves NEON, and the loop keeps to its turns.
        in_turns(WIDTH, $operands, $out, |[a, b], to, turns| unsafe {
            neon!(
                "vld4.32 {{d16[], d18[], d20[], d22[]}}, [r4]",
                "vld4.32 {{d17[], d19[], d21[], d23[]}}, [r4]",
                "vld3.8 {{d24[], d25[], d26[]}}, [r5]",
                $($set_up,)*
                "2:",
                "vld1.8 {{d0}}, [r0]!",
                "vld1.8 {{d2}}, [r1]!",
                "subs r3, r3, #1",
                "veor d0, d0, d24",
                "veor d2, d2, d24",
                $($body,)*
                "vqmovun.s32 d0, q2",
                "vqmovun.s32 d1, q3",
                "vqmovn.u16 d0, q0",
                "vmax.u8 d0, d0, d25",
                "vmin.u8 d0, d0, d26",
                "veor d0, d0, d24",
                "vst1.8 {{d0}}, [r2]!",
                "bne 2b",
                inout("r0") a => _,
                inout("r1") b => _,
                inout("r2") to => _,
                inout("r3") turns => _,
                in("r4") words.as_ptr(),
                in("r5") bounds.as_ptr(),
            );
        });
    }};
}

impl ByteKernels {
    pub fn new(isa: Isa) -> Option<Self> {
        Loops::new(isa).map(Self)
    }

    pub fn look_up(self, table: &PreparedTable, operand: Operand, out: &mut [u8]) {
        operand.into_iter().for_each(|from| out.copy_from_slice(&from[..out.len()]));
        out.iter_mut().for_each(|value| *value = table.0[usize::from(*value)]);
    }

    pub fn add(self, Add { weights, bias, shift, range }: Add, operands: [Operand; 2], out: &mut [u8]) {
        let [weight_a, weight_b] = weights.map(|weight| bytemuck::cast([weight; 2]));
        on_bytes!(operands, out, range, [weight_a, weight_b, bias as u32, shift], ["vneg.s32 q11, q11"], [
            "vmovl.u8 q0, d0", "vmovl.u8 q1, d2",
            "vmov q2, q10", "vmov q3, q10",
            "vmlal.s16 q2, d0, d16", "vmlal.s16 q3, d1, d16",
            "vmlal.s16 q2, d2, d18", "vmlal.s16 q3, d3, d18",
            "vshl.s32 q2, q2, q11", "vshl.s32 q3, q3, q11",
        ]);
    }

    pub fn mul(self, Mul { zero_points, scale, range }: Mul, operands: [Operand; 2], out: &mut [u8]) {
        let [zero_a, zero_b, zero_point] = zero_points;
        let zeros = u32::from_le_bytes([zero_a as u8, zero_b as u8, 0, 0]);
        let excess = ROUNDER.to_bits() - zero_point as u32;
        on_bytes!(operands, out, range, [zeros, scale.to_bits(), ROUNDER.to_bits(), excess], ["vdup.8 d17, d16[1]", "vdup.8 d16, d16[0]"], [
            "vsubl.u8 q0, d0, d16", "vsubl.u8 q1, d2, d17",
            "vmull.s16 q2, d0, d2", "vmull.s16 q3, d1, d3",
            "vcvt.f32.s32 q2, q2", "vcvt.f32.s32 q3, q3",
            "vmul.f32 q2, q2, q9", "vmul.f32 q3, q3, q9",
            "vadd.f32 q2, q2, q10", "vadd.f32 q3, q3, q10",
            "vsub.i32 q2, q2, q11", "vsub.i32 q3, q3, q11",
        ]);
    }
}
