//! Passes over plain rows, before and after the product.

use half::f16;

use crate::post::{Clamp, Curve};
use crate::simd::Simd;
use crate::{Isa, dispatch};

/// `widths` are those of the residual's rows and of the output's.
#[inline(always)]
pub(super) fn add_residual<S: Simd>(
    s: S,
    residual: &[f32],
    clamp: Clamp,
    [width, units]: [usize; 2],
    out: &mut [f32],
) {
    for row in 0..out.len() / units {
        let residual = &residual[row * width..][..width];
        let out = &mut out[row * units..][..units];
        let whole = width / S::LANES * S::LANES;
        for at in 0..width / S::LANES {
            let residual = &residual[at * S::LANES..][..S::LANES];
            let out = &mut out[at * S::LANES..][..S::LANES];
            s.store(clamp.apply(s, s.load(out) + s.load(residual)), out);
        }
        for at in (whole..units).step_by(S::LANES) {
            s.store(clamp.apply(s, s.load(&out[at..]) + s.load(&residual[at.min(width)..])), &mut out[at..]);
        }
    }
}

#[inline(always)]
pub(super) fn apply_curve<S: Simd>(s: S, curve: Curve, units: usize, out: &mut [f32]) {
    for out in out.chunks_exact_mut(units) {
        for unit in (0..units).step_by(S::LANES) {
            s.store(curve.apply(s, s.load(&out[unit..]), unit), &mut out[unit..]);
        }
    }
}

pub fn widen_halves(isa: Isa, from: &[f16], to: &mut [f32]) {
    #[inline(always)]
    fn widen<S: Simd>(s: S, from: &[f16], to: &mut [f32]) {
        for (from, to) in from.chunks(S::LANES).zip(to.chunks_mut(S::LANES)) {
            s.store(s.load_f16(from), to);
        }
    }
    dispatch!(isa, |s| widen(s, from, to));
}

pub fn widen_bytes(from: &[i8], to: &mut [f32]) {
    to.iter_mut().zip(from).for_each(|(to, &from)| *to = from.into());
}

/// Puts each weight in the low half of a word, for [`Simd::dot_pairs`].
pub fn widen_to_words(from: &[i8], to: &mut [f32]) {
    to.iter_mut().zip(from).for_each(|(to, &from)| *to = f32::from_bits(u32::from(i16::from(from) as u16)));
}
