//! Quantizes floats to bytes while running, by the range of their row or image.

use bytemuck::cast_slice_mut;

use super::mac::{Lanes, Word};
use crate::parts::Part;
use crate::post::{Clamp, Requantize};
use crate::simd::{MOST_LANES, Simd, is_portable, lanes};
use crate::{Isa, dispatch};

/// The scale and zero point that fit some values, and zero, to signed bytes.
pub(crate) type Range = [f32; 2];

/// The values that stay in the first-level cache between finding their ranges and quantizing them.
const CACHED_VALUES: usize = 4 << 10;

/// The form that quantized values take.
#[derive(Clone, Copy)]
pub(crate) struct Quantizer {
    pub word: Word,
    /// A row's even values come before its odd ones. 32 divides its length.
    pub apart: bool,
}

pub(crate) fn range_of(isa: Isa, values: &[f32]) -> Range {
    Part::GemmDynamic.assert_built();
    let mut range = [[0.0; 2]];
    dispatch!(isa, |s| find_ranges(s, values, [values.len(), 0], &mut range));
    range[0]
}

impl Quantizer {
    /// A range with the zero point that the words hold.
    #[inline(always)]
    pub fn stored(self, [scale, zero]: Range) -> Range {
        [scale, zero + if let Word::Quad { offset } = self.word { f32::from(offset) } else { 0.0 }]
    }

    pub fn by_range(self, isa: Isa, range: Range, from: &[f32], to: &mut [u8]) {
        Part::GemmDynamic.assert_built();
        dispatch!(isa, |s| quantize(s, range, self, from, to));
    }

    /// Quantizes every `stride`th row of `width` values by its own range, and gives those as stored.
    pub fn by_rows(
        self,
        isa: Isa,
        from: &[f32],
        [width, stride]: [usize; 2],
        to: &mut [u8],
        ranges: &mut [Range],
    ) {
        Part::GemmDynamic.assert_built();
        let pitch = width * stride;
        let value_bytes = if self.word == Word::Pair { 2 } else { 1 };
        let cached_rows = (CACHED_VALUES >> width.ilog2().min(CACHED_VALUES.ilog2())).max(2);
        dispatch!(isa, |s| {
            let mut start = 0;
            for ranges in ranges.chunks_mut(if is_portable(s) { 1 } else { cached_rows.min(lanes(s)) }) {
                find_ranges(s, &from[start..], [width, pitch], ranges);
                for range in ranges {
                    let row = &from[start..][..width];
                    let to = &mut to[start * value_bytes..][..width * value_bytes];
                    quantize(s, *range, self, row, to);
                    *range = self.stored(*range);
                    start += pitch;
                }
            }
        });
    }
}

/// The ranges of up to a vector of rows, each in a lane, or on the portable path of one. A row that is not finite gets the scale NaN.
#[inline(always)]
fn find_ranges<S: Lanes>(s: S, values: &[f32], [width, pitch]: [usize; 2], ranges: &mut [Range]) {
    let [below, above] = if S::PORTABLE || ranges.len() == 1 {
        let [below, above] = reaches(s, &values[..width]);
        [s.splat_int(s.greatest_int(below)), s.splat_int(s.greatest_int(above))]
    } else {
        let mut sides = [[s.splat_int(0); MOST_LANES]; 2];
        for row in 0..ranges.len() {
            [sides[0][row], sides[1][row]] = reaches(s, &values[row * pitch..][..width]);
        }
        let mut greatest = [s.splat_int(0); 2];
        for side in 0..2 {
            greatest[side] = s.fold_each(
                sides[side],
                #[inline(always)]
                |a, b| s.max_int(a, b),
            );
        }
        greatest
    };
    let zero = s.splat(0.0);
    let steps = s.splat(255.0);
    let below = s.with_bits(below);
    let scale = s.with_bits(above) / steps + below / steps;
    // An infinite scale becomes NaN, which passes on to the results.
    let scale = scale + scale * zero;
    let zero_point = s.to_float(s.round_to_int(s.clamp(below / scale, 0.0, 255.0))) - s.splat(128.0);
    // Values too small to scale count as zeros.
    let is_tiny = s.less(scale, s.splat(f32::MIN_POSITIVE));
    let mut scales = [0.0; MOST_LANES];
    let mut zero_points = [0.0; MOST_LANES];
    s.store(s.select(is_tiny, zero, scale), &mut scales);
    s.store(s.select(is_tiny, zero, s.select(s.equal(scale, scale), zero_point, zero)), &mut zero_points);
    for (row, range) in ranges.iter_mut().enumerate() {
        *range = [scales[row], zero_points[row]];
    }
}

/// How far each lane's values reach below zero and above it, as bits. Those of positive floats have their
/// order, and put infinity and NaN last.
#[inline(always)]
fn reaches<S: Simd>(s: S, values: &[f32]) -> [S::I32; 2] {
    let sign = s.splat_int(i32::MIN);
    let mut below = [s.splat_int(0); 2];
    let mut above = below;
    let pairs = values.chunks_exact(2 * S::LANES);
    for rest in pairs.remainder().chunks(S::LANES) {
        let bits = s.to_bits(s.load(rest));
        below[0] = s.max_int(below[0], bits ^ sign);
        above[0] = s.max_int(above[0], bits);
    }
    for pair in pairs {
        for half in 0..2 {
            let bits = s.to_bits(s.load(&pair[half * S::LANES..]));
            below[half] = s.max_int(below[half], bits ^ sign);
            above[half] = s.max_int(above[half], bits);
        }
    }
    [s.max_int(below[0], below[1]), s.max_int(above[0], above[1])]
}

#[inline(always)]
fn quantize<S: Lanes>(s: S, [scale, zero]: Range, form: Quantizer, from: &[f32], to: &mut [u8]) {
    let factor = s.splat(if scale > 0.0 { scale.recip() } else { 0.0 });
    let zero = i32::from(zero as i8);
    let rule =
        Requantize { zero_point: 0, clamp: Clamp { low: (-128 - zero) as f32, high: (127 - zero) as f32 } };
    if let Word::Quad { offset } = form.word {
        let rule = Requantize { zero_point: zero + i32::from(offset), ..rule };
        if Part::GemmInt4.is_built() && form.apart {
            let (evens, odds) = to[..from.len()].split_at_mut(from.len() / 2);
            let halves = evens.chunks_exact_mut(S::LANES).zip(odds.chunks_exact_mut(S::LANES));
            for (from, to) in from.chunks_exact(2 * S::LANES).zip(halves) {
                let [evens, odds] = s.load_apart(from);
                s.store_rounded(rule, [evens * factor, odds * factor], to.into());
            }
            return;
        }
        let mut to = to[..from.len()].chunks_exact_mut(2 * S::LANES);
        let mut from = from.chunks_exact(2 * S::LANES);
        for (from, to) in from.by_ref().zip(to.by_ref()) {
            let steps = [s.load(from) * factor, s.load(&from[S::LANES..]) * factor];
            s.store_rounded(rule, steps, to.split_at_mut(S::LANES).into());
        }
        for (from, to) in from.remainder().chunks(S::LANES).zip(to.into_remainder().chunks_mut(S::LANES)) {
            s.store_bytes(rule.apply(s, s.load(from) * factor), to);
        }
    } else {
        let to = cast_slice_mut::<_, i16>(to);
        let whole = from.len() / S::LANES * S::LANES;
        for (from, to) in from.chunks_exact(S::LANES).zip(to.chunks_exact_mut(S::LANES)) {
            s.store_i16(rule.apply(s, s.load(from) * factor), to);
        }
        if whole < from.len() {
            s.store_i16(rule.apply(s, s.load(&from[whole..]) * factor), &mut to[whole..]);
        }
    }
}
