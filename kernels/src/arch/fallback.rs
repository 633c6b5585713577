//! What an architecture without a [`Simd`](crate::simd::Simd) type of its own gives, besides its levels, tiles and byte kernels.

use super::Tuning;
pub(crate) use super::no_fp16::Fp16;
use crate::Isa;
use crate::copy::Block;
use crate::depthwise::bytes::Kernel;
use crate::simd::Portable;
use crate::window::Window;

pub(crate) const TUNING: Tuning = Tuning::DEFAULT;

/// What every CPU of the architecture has.
pub const BASELINE: Portable = Portable;

/// Runs the body, compiled once for each instruction set, with `s` bound to the best [`Simd`](crate::simd::Simd).
macro_rules! dispatch {
    ($isa:expr, |$s:ident| $body:expr) => {{
        let _: $crate::Isa = $isa;
        let $s = $crate::simd::BASELINE;
        $crate::simd::Simd::enter($s, #[inline(always)] || $body)
    }};
}
pub(crate) use dispatch;

pub(crate) fn byte_depthwise(_: Isa, _signed: bool, _: &Window) -> Option<Kernel> {
    None
}

pub(crate) fn transpose(_: Isa, _: Block, _: &[u8], _: &mut [u8]) -> bool {
    false
}

#[inline(always)]
pub(crate) fn prefetch_line<T>(_: *const T) {}

#[inline(always)]
pub(crate) fn opaque(offset: usize) -> usize {
    offset
}

#[inline(always)]
pub(crate) fn opaque_pointer<T>(pointer: *const T) -> *const T {
    pointer
}

/// Denormals stay as they are.
pub(crate) const FLUSH_DENORMALS: u32 = 0;

pub(crate) fn update_float_control(_: impl Fn(u32) -> u32) -> u32 {
    0
}
