//! Vectors of `f32` and `i32`, so that a kernel is written once for every instruction set.
//!
//! Write the kernel as an `#[inline(always)]` function of `S: Simd`, and enter it with `dispatch!`.
//! Everything that it calls must inline too, closures included, or it loses the instruction set.
//! Plain scalar loops inside a dispatch are vectorised by the compiler.

mod arithmetic;
mod portable;
#[cfg(test)]
mod tests;

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Sub};

pub use arithmetic::Arithmetic;
use half::f16;
pub use portable::Portable;

pub use crate::arch::BASELINE;
pub(crate) use crate::arch::{Fp16, opaque, opaque_pointer, prefetch_line};
use crate::post::Requantize;

/// The most lanes of any instruction set.
pub const MOST_LANES: usize = 16;

/// Repeats the body for each index below a constant, so that the arrays it indexes stay in registers.
macro_rules! unrolled {
    ($index:ident < $count:expr, $body:block) => { unrolled!(@ $index, $count, $body, 0 1 2 3 4 5 6 7) };
    (many $index:ident < $count:expr, $body:block) => {
        unrolled!(@ $index, $count, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18)
    };
    (@ $index:ident, $count:expr, $body:block, $($value:literal)*) => {{
        const { assert!($count <= [$($value),*].len(), "too many repeats to unroll") };
        $(if const { $value < $count } {
            // The index is 0 where it is never reached, or it would count as out of bounds.
            let $index: usize = const { if $value < $count { $value } else { 0 } };
            $body
        })*
    }};
}
pub(crate) use unrolled;

/// `dispatch!` for a fast path that is not worth a portable copy. The CPU must [have vectors].
///
/// [have vectors]: crate::Isa::has_vectors
macro_rules! dispatch_vectors {
    ($isa:expr, |$s:ident| $body:expr) => {
        $crate::dispatch!($isa, |$s| match $crate::simd::is_portable($s) {
            true => unreachable!("this path needs vectors"),
            false => $body,
        })
    };
}
pub(crate) use dispatch_vectors;

/// `dispatch!` for a body that gains nothing by the widest vectors, and so has no copy for them.
macro_rules! dispatch_short {
    ($isa:expr, |$s:ident| $body:expr) => {
        $crate::dispatch!($isa.for_rows_of(0), |$s| match $crate::simd::lanes($s) {
            $crate::simd::MOST_LANES => unreachable!("short rows take narrower vectors"),
            _ => $body,
        })
    };
}
pub(crate) use dispatch_short;

/// Both [`dispatch_short!`] and [`dispatch_vectors!`].
macro_rules! dispatch_short_vectors {
    ($isa:expr, |$s:ident| $body:expr) => {
        $crate::simd::dispatch_short!($isa, |$s| match $crate::simd::is_portable($s) {
            true => unreachable!("this path needs vectors"),
            false => $body,
        })
    };
}
pub(crate) use dispatch_short_vectors;

/// [`Simd::LANES`], where the type has no name.
#[inline(always)]
pub(crate) fn lanes<S: Simd>(_: S) -> usize {
    S::LANES
}

#[inline(always)]
pub(crate) fn is_portable<S: Simd>(_: S) -> bool {
    S::PORTABLE
}

/// An instruction set. A value of it proves that the CPU has it.
///
/// Loads and stores take slices of any length, and touch their first `LANES` elements at most.
/// Lanes past the end load as zero. Whole vectors are fastest where the compiler can see the length.
pub trait Simd: Copy + Send + Sync + 'static {
    const LANES: usize;
    /// How many vectors its registers hold.
    const REGISTERS: usize = 16;
    /// Its vectors are arrays, so each operation takes several times the code.
    const PORTABLE: bool = false;
    /// It loads and stores part of a vector as quickly as a whole one.
    const MASKED: bool = false;
    type F32: Copy
        + Add<Output = Self::F32>
        + Sub<Output = Self::F32>
        + Mul<Output = Self::F32>
        + Div<Output = Self::F32>;
    /// Its arithmetic wraps.
    type I32: Copy
        + Add<Output = Self::I32>
        + Sub<Output = Self::I32>
        + Mul<Output = Self::I32>
        + BitAnd<Output = Self::I32>
        + BitOr<Output = Self::I32>
        + BitXor<Output = Self::I32>;
    type Mask: Copy;

    /// Calls `body` in a function that may use this instruction set.
    fn enter<R>(self, body: impl FnOnce() -> R) -> R;

    fn splat(self, value: f32) -> Self::F32;
    fn splat_int(self, value: i32) -> Self::I32;

    fn load(self, from: &[f32]) -> Self::F32;
    fn load_f16(self, from: &[f16]) -> Self::F32;
    fn load_i8(self, from: &[i8]) -> Self::I32;
    fn load_u8(self, from: &[u8]) -> Self::I32;
    fn load_i16(self, from: &[i16]) -> Self::I32;
    fn store(self, value: Self::F32, to: &mut [f32]);
    /// Rounds to the nearest, ties to even.
    fn store_f16(self, value: Self::F32, to: &mut [f16]);
    /// Stores each lane's low byte, so it serves `i8` and `u8` values that are in range.
    fn store_bytes(self, value: Self::I32, to: &mut [u8]);
    /// The lanes must be in range.
    fn store_i16(self, value: Self::I32, to: &mut [i16]);

    /// `a * b + c`, fused where the CPU can: not for results that must match between CPUs.
    fn mul_add(self, a: Self::F32, b: Self::F32, c: Self::F32) -> Self::F32;
    /// Gives NaN when `value` is NaN. For a NaN `bound` the result depends on the CPU.
    fn min(self, value: Self::F32, bound: Self::F32) -> Self::F32;
    /// Treats NaN as [`Simd::min`] does.
    fn max(self, value: Self::F32, bound: Self::F32) -> Self::F32;
    fn sqrt(self, value: Self::F32) -> Self::F32;
    fn floor(self, value: Self::F32) -> Self::F32;
    fn sum(self, value: Self::F32) -> f32;

    fn less(self, a: Self::F32, b: Self::F32) -> Self::Mask;
    fn equal(self, a: Self::F32, b: Self::F32) -> Self::Mask;
    fn select(self, mask: Self::Mask, then: Self::F32, otherwise: Self::F32) -> Self::F32;
    /// A bit for each lane, the first one lowest.
    fn mask_bits(self, mask: Self::Mask) -> u32;

    /// The nearest integer, ties to even. The lanes must be under 2^22 in magnitude.
    fn round_to_int(self, value: Self::F32) -> Self::I32;
    fn to_float(self, value: Self::I32) -> Self::F32;
    fn to_bits(self, value: Self::F32) -> Self::I32;
    fn with_bits(self, bits: Self::I32) -> Self::F32;
    fn shift_left(self, value: Self::I32, bits: u32) -> Self::I32;
    /// Keeps the sign.
    fn shift_right(self, value: Self::I32, bits: u32) -> Self::I32;
    fn max_int(self, a: Self::I32, b: Self::I32) -> Self::I32;
    /// The greatest lane.
    fn greatest_int(self, value: Self::I32) -> i32;
    /// Takes each lane as two `i16`s: `sum + a.low * b.low + a.high * b.high`.
    fn dot_pairs(self, a: Self::I32, b: Self::I32, sum: Self::I32) -> Self::I32;
    /// The bytes at these places, which must be under 16.
    fn shuffle_bytes(self, bytes: [u8; 16], places: [u8; 16]) -> [u8; 16];

    #[inline(always)]
    fn load_i32(self, from: &[i32]) -> Self::I32 {
        self.to_bits(self.load(bytemuck::cast_slice(from)))
    }

    #[inline(always)]
    fn store_i32(self, value: Self::I32, to: &mut [i32]) {
        self.store(self.with_bits(value), bytemuck::cast_slice_mut(to));
    }

    /// Stores two vectors of steps as bytes by `rule`. Narrowing them together saves instructions.
    #[inline(always)]
    fn store_rounded(self, rule: Requantize, steps: [Self::F32; 2], [first, second]: [&mut [u8]; 2]) {
        self.store_bytes(rule.apply(self, steps[0]), first);
        self.store_bytes(rule.apply(self, steps[1]), second);
    }

    #[inline(always)]
    fn clamp(self, value: Self::F32, low: f32, high: f32) -> Self::F32 {
        self.min(self.max(value, self.splat(low)), self.splat(high))
    }

    /// Negative values times their slope.
    #[inline(always)]
    fn prelu(self, value: Self::F32, slopes: Self::F32) -> Self::F32 {
        self.select(self.less(value, self.splat(0.0)), value * slopes, value)
    }

    #[inline(always)]
    fn abs(self, value: Self::F32) -> Self::F32 {
        self.with_bits(self.to_bits(value) & self.splat_int(i32::MAX))
    }
}

/// The bytes of a cache line.
pub(crate) const LINE: usize = 64;

/// A hint that a small value will soon be used.
#[inline]
pub fn prefetch<T: ?Sized>(value: &T) {
    let start = (&raw const *value).cast::<u8>();
    let len = size_of_val(value).min(16 * LINE);
    (0..len.div_ceil(LINE)).for_each(|line| prefetch_line(start.wrapping_add(line * LINE)));
}

/// The first `N` elements, padded with zeros.
#[inline(always)]
#[allow(dead_code, reason = "not every architecture has vectors")]
pub(crate) fn padded<T: bytemuck::Pod, const N: usize>(from: &[T]) -> [T; N] {
    match from.first_chunk() {
        Some(whole) => *whole,
        None => {
            let mut lanes = [T::zeroed(); N];
            copy_short(from, &mut lanes[..from.len()]);
            lanes
        }
    }
}

/// Writes as many of the lanes as fit.
#[inline(always)]
#[allow(dead_code, reason = "as above")]
pub(crate) fn truncated<T: bytemuck::Pod, const N: usize>(lanes: [T; N], to: &mut [T]) {
    match to.first_chunk_mut() {
        Some(whole) => *whole = lanes,
        None => copy_short(&lanes[..to.len()], to),
    }
}

/// Copies under 8 elements without calling `memcpy`, which would spill every vector register.
#[inline(always)]
fn copy_short<T: Copy>(from: &[T], to: &mut [T]) {
    let mut done = 0;
    for piece in [4, 2, 1] {
        if from.len() & piece != 0 {
            to[done..done + piece].copy_from_slice(&from[done..done + piece]);
            done += piece;
        }
    }
}
