//! Kernels from bytes to bytes: a table, and quantized sums and products.
//!
//! Signed bytes have their top bit flipped on the way in and out, so one kernel serves `i8` and `u8`.

use std::array::from_fn;

use super::kernel::Kernel;
use super::recipes::requantize;
use super::{Binary, Format, Operand, plain};
use crate::arch::{ByteKernels, PreparedTable};
use crate::math::ROUNDER;
use crate::parts::Part;
use crate::post::Clamp;
use crate::{Isa, Number, Quantized};

pub(crate) type Block<const N: usize = 32> = [u8; N];

/// Fills `out` block by block. The last one is padded.
#[inline(always)]
pub(crate) fn each_block(operands: [Operand; 2], out: &mut [u8], function: impl Fn(Block, Block) -> Block) {
    each_block_of(operands, out, function);
}

/// [`each_block`] for blocks of another size.
#[inline(always)]
pub(crate) fn each_block_of<const N: usize>(
    [a, b]: [Operand; 2],
    out: &mut [u8],
    function: impl Fn(Block<N>, Block<N>) -> Block<N>,
) {
    let (blocks, rest) = out.as_chunks_mut();
    let count = blocks.len();
    let whole_a = a.map(|a| &a.as_chunks().0[..count]);
    let whole_b = b.map(|b| &b.as_chunks().0[..count]);
    for at in 0..count {
        blocks[at] = function(whole_a.unwrap_or(blocks)[at], whole_b.unwrap_or(blocks)[at]);
    }
    if !rest.is_empty() {
        let padded = |operand: Operand| {
            let mut block = [0; N];
            block[..rest.len()].copy_from_slice(operand.map_or(rest, |bytes| &bytes[count * N..]));
            block
        };
        let last = function(padded(a), padded(b));
        rest.copy_from_slice(&last[..rest.len()]);
    }
}

pub(super) struct Table {
    entries: [u8; 256],
    prepared: PreparedTable,
}

impl Table {
    pub fn new(entries: [u8; 256]) -> Self {
        Self { entries, prepared: PreparedTable::new(&entries) }
    }

    pub fn run(&self, isa: Isa, operand: Operand, out: &mut [u8]) {
        if let Some(kernels) = ByteKernels::new(isa) {
            return kernels.look_up(&self.prepared, operand, out);
        }
        let entry = |index: u8| self.entries[usize::from(index)];
        match operand {
            Some(from) => out.iter_mut().zip(from).for_each(|(to, &index)| *to = entry(index)),
            None => out.iter_mut().for_each(|value| *value = entry(*value)),
        }
    }
}

/// How results are stored. The bounds are unsigned.
#[derive(Clone, Copy)]
pub(crate) struct Range {
    pub flip: u8,
    pub low: u8,
    pub high: u8,
}

/// `(a * weights[0] + b * weights[1] + bias) >> shift`.
#[derive(Clone, Copy)]
pub(crate) struct Add {
    pub weights: [i16; 2],
    pub bias: i32,
    pub shift: u32,
    pub range: Range,
}

impl Add {
    /// With this many bits after the point, rounding the weights moves a sum by under 1/16 step.
    const LEAST_SHIFT: u32 = 12;
    /// Keeps the shifted zero point within 31 bits.
    const MOST_SHIFT: u32 = 22;

    fn new(ratios: [f64; 2], [zero_a, zero_b, zero_point]: [i32; 3], range: Range) -> Option<Self> {
        let fixed = |shift: u32| ratios.map(|ratio| (ratio * f64::from(1 << shift)).round());
        let fits = |&shift: &u32| fixed(shift).iter().all(|weight| weight.abs() <= i16::MAX.into());
        let shift = (Self::LEAST_SHIFT..=Self::MOST_SHIFT).rev().find(fits)?;
        let weights = fixed(shift).map(|weight| weight as i16);
        let at_zero = zero_a * i32::from(weights[0]) + zero_b * i32::from(weights[1]);
        Some(Self { weights, bias: (zero_point << shift) + (1 << (shift - 1)) - at_zero, shift, range })
    }

    pub fn run(&self, isa: Isa, operands: [Operand; 2], out: &mut [u8]) {
        Part::BinaryInt8.assert_built();
        if let Some(kernels) = ByteKernels::new(isa) {
            return kernels.add(*self, operands, out);
        }
        let Self { weights, bias, shift, range: Range { flip, low, high } } = *self;
        let sum = |a: u8, b: u8| {
            let weighted = i32::from(a) * i32::from(weights[0]) + i32::from(b) * i32::from(weights[1]);
            (((weighted + bias) >> shift).clamp(0, 255) as u8).max(low).min(high)
        };
        each_block(operands, out, |a, b| from_fn(|at| sum(a[at] ^ flip, b[at] ^ flip) ^ flip));
    }
}

/// `(a - zero_points[0]) * (b - zero_points[1]) * scale + zero_points[2]`, with ties to even.
#[derive(Clone, Copy)]
pub(crate) struct Mul {
    pub zero_points: [i16; 3],
    pub scale: f32,
    pub range: Range,
}

impl Mul {
    /// Keeps scaled products under 2^22, as [`ROUNDER`] needs.
    const MOST_SCALE: f32 = 64.0;

    pub fn run(&self, isa: Isa, operands: [Operand; 2], out: &mut [u8]) {
        Part::BinaryInt8.assert_built();
        if let Some(kernels) = ByteKernels::new(isa) {
            return kernels.mul(*self, operands, out);
        }
        let Self { zero_points, scale, range: Range { flip, low, high } } = *self;
        let [zero_a, zero_b, zero_point] = zero_points.map(i32::from);
        let product = |a: u8, b: u8| {
            let steps = ((i32::from(a) - zero_a) * (i32::from(b) - zero_b)) as f32 * scale;
            let rounded = (steps + ROUNDER).to_bits() as i32 - ROUNDER.to_bits() as i32;
            ((rounded + zero_point).clamp(0, 255) as u8).max(low).min(high)
        };
        each_block(operands, out, |a, b| from_fn(|at| product(a[at] ^ flip, b[at] ^ flip) ^ flip));
    }
}

/// The kernel for a function of two quantized bytes, if it has one at these scales.
pub(super) fn binary(function: Binary, clamp: Clamp, [a, b]: [Format; 2], to: Format) -> Option<Kernel> {
    let flip: u8 = match to.number() {
        Number::I8 => 0x80,
        Number::U8 => 0,
        _ => return None,
    };
    let unsigned = |format| match format {
        Format::Quantized(Quantized { number, scale, zero_point }) if number == to.number() => {
            Some((f64::from(scale), zero_point + i32::from(flip)))
        }
        _ => None,
    };
    let (scale_a, zero_a) = unsigned(a)?;
    let (scale_b, zero_b) = unsigned(b)?;
    let (scale, zero_point) = unsigned(to)?;
    let steps = requantize(to, clamp)?.clamp;
    let zero_points = [zero_a, zero_b, zero_point];
    let [low, high] = [steps.low, steps.high].map(|steps| (steps as i32 + zero_point) as u8);
    let range = Range { flip, low, high };
    match function {
        Binary::Add => Add::new([scale_a / scale, scale_b / scale], zero_points, range).map(Kernel::AddBytes),
        Binary::Sub => {
            Add::new([scale_a / scale, -scale_b / scale], zero_points, range).map(Kernel::AddBytes)
        }
        Binary::Mul => {
            let zero_points = zero_points.map(|zero| zero as i16);
            let scale = (scale_a * scale_b / scale) as f32;
            (scale <= Mul::MOST_SCALE).then_some(Kernel::MulBytes(Mul { zero_points, scale, range }))
        }
        // Stored values of one format have the order of their real ones.
        _ if [a, b] == [to; 2] && scale > 0.0 && clamp == Clamp::NONE => {
            plain::byte_bound(function, to.number()).map(Kernel::Plain)
        }
        _ => None,
    }
}
